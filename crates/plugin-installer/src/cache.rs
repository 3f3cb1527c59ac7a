//! The downloads that a node keeps on its volume, so that it can start while their server is away.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;
use sha2::{Digest, Sha256};

/// A directory in which each file is named after its checksum.
pub struct Cache(pub PathBuf);

pub fn checksum(file: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut buffer) = (fs::File::open(file)?, Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            length => hash.update(&buffer[..length]),
        }
    }
}

impl Cache {
    /// A file that is damaged counts as missing.
    pub fn get(&self, sha256: &str) -> Option<PathBuf> {
        let path = self.0.join(sha256);
        checksum(&path).ok().filter(|found| found == sha256)?;
        // The time only decides what is pruned first.
        let _ = std::fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(path)
    }

    pub fn put(&self, sha256: &str, file: &Path) -> io::Result<()> {
        let path = self.0.join(sha256);
        fs::create_dir_all(&self.0)?;
        let written = fs::copy(file, &path).and_then(|_| fs::File::open(&path)?.sync_all());
        if written.is_err() {
            let _ = fs::remove_file(&path);
        }
        written
    }

    /// Keeps the files in use, and for a revert the most recently used others, up to `spare_bytes`.
    pub fn prune(&self, in_use: &[&str], spare_bytes: u64) -> io::Result<()> {
        let mut others = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            if in_use.iter().all(|sha256| entry.file_name() != *sha256) {
                let metadata = entry.metadata()?;
                others.push((Reverse(metadata.modified()?), metadata.len(), entry.path()));
            }
        }
        others.sort();
        let mut total = 0;
        for (_, bytes, path) in others {
            total += bytes;
            if total > spare_bytes {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[test]
fn pruning_spares_what_is_in_use_and_what_was_used_last() -> io::Result<()> {
    let directory = tempfile::tempdir()?;
    let names = ["in-use", "oldest", "older", "previous"];
    for (seconds, name) in (0..).zip(names) {
        let file = std::fs::File::create(directory.path().join(name))?;
        file.set_len(10)?;
        file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds))?;
    }
    Cache(directory.path().to_owned()).prune(&["in-use"], 25)?;
    assert_eq!(names.map(|name| directory.path().join(name).exists()), [true, false, true, true]);
    Ok(())
}
