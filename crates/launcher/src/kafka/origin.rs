//! Finds out which cluster wrote a volume.
//!
//! The metadata log names the controllers, and Kafka connects to those in preference to the ones in its config. A cluster
//! that is restored from a backup also has its original's certificates, so its nodes would join the original.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::Result;
use fs_err::{self as fs, File};
use quorate_node_spec::{CONTROLLER_PORT, Refusal};

use super::METADATA_LOG;
use crate::volume;

const CHUNK: u64 = 64 << 10;
/// How much of a chunk is searched again with the next. It is longer than a domain, so none is missed at a boundary.
const OVERLAP: usize = 256;

/// Refuses a volume whose metadata log names only the controllers of another cluster.
pub fn copy_of(log_directory: &Path, own_domain: &str) -> Result<Option<Refusal>> {
    let mut files = match fs::read_dir(log_directory.join(METADATA_LOG)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?,
    };
    files.retain(|file| file.extension().is_some_and(|extension| extension == "checkpoint" || extension == "log"));
    // Snapshots first, and then segments, oldest first. A snapshot and the first segment both begin with the voters, so a
    // node on its own volume reads only one chunk.
    files.sort_by_key(|file| (file.extension().map(ToOwned::to_owned), file.clone()));
    let mut found = Vec::new();
    for file in files {
        scan(&file, own_domain, &mut found)?;
        if found.iter().any(|domain| domain == own_domain) {
            break;
        }
    }
    Ok(volume::copy_of(own_domain, found))
}

/// Adds the domains that are new to `found`, and stops at `own`.
fn scan(path: &Path, own: &str, found: &mut Vec<String>) -> io::Result<()> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    while file.by_ref().take(CHUNK).read_to_end(&mut bytes)? > 0 && !found.iter().any(|domain| domain == own) {
        for domain in controller_domains(&bytes) {
            if !found.contains(&domain) {
                found.push(domain);
            }
        }
        bytes.drain(..bytes.len().saturating_sub(OVERLAP));
    }
    Ok(())
}

/// Searches the raw bytes. Kafka never compresses the metadata log, and writes an endpoint as its host and then its port in two bytes.
fn controller_domains(bytes: &[u8]) -> impl Iterator<Item = String> {
    let end = [b".svc".as_slice(), &CONTROLLER_PORT.to_be_bytes()].concat();
    let ends = bytes.windows(end.len()).enumerate().filter(move |(_, window)| *window == end);
    ends.filter_map(|(at, _)| {
        let mut labels = bytes[..at].rsplit(|byte| *byte == b'.').map(str::from_utf8);
        let (namespace, service, _pod) = (labels.next()?.ok()?, labels.next()?.ok()?, labels.next()?);
        Some(format!("{service}.{namespace}.svc"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: &str = "demo-nodes.from-release.svc";

    fn copy(domain: &str) -> Option<Refusal> {
        Some(Refusal::Copy { domain: domain.into() })
    }

    #[test]
    fn a_volume_of_the_last_release_is_known_under_its_own_name_only() -> Result<()> {
        for node in ["controller", "broker"] {
            let log = Path::new(crate::RELEASED_VOLUMES).join(node).join("log");
            assert_eq!(copy_of(&log, RELEASED)?, None);
            for other in ["demo-nodes.drill.svc", "other-nodes.from-release.svc", "o-nodes.from-release.svc"] {
                assert_eq!(copy_of(&log, other)?, copy(RELEASED), "{node} as {other}");
            }
        }
        Ok(())
    }

    #[test]
    fn only_controllers_count_wherever_they_stand_and_a_cluster_that_has_moved_stays() -> Result<()> {
        let endpoint =
            |domain: &str, port: u16| [format!("\x20pod-0.{domain}").as_bytes(), &port.to_be_bytes()].concat();
        let (ours, theirs) = (endpoint("a-nodes.ns.svc", 9090), endpoint("b-nodes.ns.svc", 9090));
        let chunk = usize::try_from(CHUNK)?;
        for (case, snapshot, segment, expected) in [
            ("it has fetched nothing yet", vec![], vec![], None),
            ("a setting names another cluster", vec![], endpoint("b-nodes.ns.svc", 9092), None),
            ("it ran under both names", theirs.clone(), ours, None),
            ("a copy", theirs.clone(), endpoint("a-nodes.ns.svc", 9091), copy("b-nodes.ns.svc")),
            ("across two chunks", vec![], [vec![0; chunk - 15], theirs].concat(), copy("b-nodes.ns.svc")),
        ] {
            let log = volume::with_files(&["__cluster_metadata-0/"])?;
            std::fs::write(log.path().join(METADATA_LOG).join("0-0.checkpoint"), snapshot)?;
            std::fs::write(log.path().join(METADATA_LOG).join("0.log"), segment)?;
            assert_eq!(copy_of(log.path(), "a-nodes.ns.svc")?, expected, "{case}");
        }
        assert_eq!(copy_of(volume::with_files(&[])?.path(), "a-nodes.ns.svc")?, None);
        Ok(())
    }
}
