//! Which cluster wrote a volume. The metadata log names the controllers, and a node dials those before any that its
//! config names. So a copy would join its original, whose certificates it has too.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result};
use quorate_node_spec::{CONTROLLER_PORT, Refusal};

use super::METADATA_LOG;
use crate::volume;

const CHUNK: u64 = 64 << 10;
/// More than a domain takes, so that none is missed between two chunks.
const OVERLAP: usize = 256;

pub fn copy_of(log_directory: &Path, own_domain: &str) -> Result<Option<Refusal>> {
    let directory = log_directory.join(METADATA_LOG);
    let cannot_read = || format!("cannot read {}", directory.display());
    let mut files = match directory.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries.and_then(|all| all.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()),
    }
    .with_context(cannot_read)?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "checkpoint" || extension == "log"));
    // A snapshot and the first segment begin with the voters, so a node on its own volume reads one chunk.
    files.sort_by_key(|file| (file.extension().map(ToOwned::to_owned), file.clone()));
    let mut found = Vec::new();
    for file in files {
        scan(&file, own_domain, &mut found).with_context(cannot_read)?;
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

/// Kafka never compresses this log, and writes an endpoint as its host and then its port in two bytes.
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
