//! Bringing another ZooKeeper's data to the volume of a member that has yet to start.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err::{self as fs, File};

use super::DATABASE;

fn files_in(directory: &Path) -> Result<Vec<(String, PathBuf)>> {
    let file = |entry: io::Result<fs::DirEntry>| {
        entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
    };
    Ok(fs::read_dir(directory)?.map(file).collect::<io::Result<_>>()?)
}

pub(super) fn has_snapshot(database: &Path) -> Result<bool> {
    Ok(database.exists() && files_in(database)?.iter().any(|(name, _)| name.starts_with("snapshot.")))
}

/// Copies into a staging directory and renames that, so a crash leaves all the files or none. Refuses a used volume.
pub fn copy(sources: &[PathBuf], volume: &Path) -> Result<()> {
    let (target, staging) = (volume.join(DATABASE), volume.join("importing"));
    ensure!(
        !target.exists() && !volume.join("myid").exists(),
        "{} has been used: import into a new PVC",
        volume.display()
    );
    let mut files = Vec::new();
    for source in sources {
        let cure = || format!("{} has no {DATABASE}: name the old server's dataDir or dataLogDir", source.display());
        files.extend(files_in(&source.join(DATABASE)).with_context(cure)?);
    }
    let has = |prefix: &str| files.iter().any(|(name, _)| name.starts_with(prefix));
    ensure!(has("snapshot."), "there is no snapshot: name the old server's dataDir too");
    // ZooKeeper would start from the snapshots alone, and silently lack the latest writes.
    ensure!(has("log."), "there is no transaction log: name the old server's dataLogDir too");

    if staging.exists() {
        fs::remove_dir_all(&staging).context("cannot clear an interrupted import")?;
    }
    fs::create_dir(&staging)?;
    for (name, source) in &files {
        // Not `fs::copy`, which would keep a mode that may not suit the new user.
        let mut copy = File::create(staging.join(name))?;
        io::copy(&mut File::open(source)?, &mut copy)?;
        copy.sync_all()?;
    }
    File::open(&staging)?.sync_all()?;
    fs::rename(&staging, &target)?;
    File::open(volume)?.sync_all()?;
    eprintln!("quorate: imported {} files", files.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_data_is_imported_and_only_once() {
        let root = tempfile::tempdir().unwrap();
        let [data, log, volume] = ["data", "datalog", "volume"].map(|name| root.path().join(name));
        for (directory, name) in [(&data, "snapshot.0"), (&log, "log.1")] {
            fs::create_dir_all(directory.join(DATABASE)).unwrap();
            fs::write(directory.join(DATABASE).join(name), name).unwrap();
        }
        fs::create_dir(&volume).unwrap();
        let refusal = |sources: &[PathBuf]| copy(sources, &volume).unwrap_err().to_string();
        assert!(refusal(std::slice::from_ref(&data)).contains("no transaction log"));
        assert!(refusal(std::slice::from_ref(&log)).contains("no snapshot"));
        assert!(refusal(&[root.path().into()]).contains("has no version-2"));
        assert!(!has_snapshot(&volume.join(DATABASE)).unwrap());
        copy(&[data.clone(), log.clone()], &volume).unwrap();
        assert_eq!(fs::read_to_string(volume.join("version-2/log.1")).unwrap(), "log.1");
        assert!(refusal(&[data, log]).contains("has been used"));
    }
}
