//! Formatting an empty disk, and never any other.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use quorate_node_spec::{CONTROLLER_PORT, Kafka, Permit, Purpose};

use super::java::Java;
use super::{LOG_DIRECTORY, PROPERTIES};

/// Kafka's tool writes several files. Formatting beside the real directory and renaming it makes that all or nothing.
const STAGING_DIRECTORY: &str = "/var/lib/kafka/data/formatting";
const STAGING_PROPERTIES: &str = "/quorate/run/formatting.properties";

pub fn is_formatted(directory: &Path) -> Result<bool> {
    let cannot_read = || format!("cannot read {}", directory.display());
    if directory.join("meta.properties").try_exists().with_context(cannot_read)? {
        return Ok(true);
    }
    match directory.read_dir().map(|mut entries| entries.next().is_some()) {
        Ok(true) => {
            bail!("{} holds data but no meta.properties: restore that file, or replace the volume", directory.display())
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).with_context(cannot_read),
        _ => Ok(false),
    }
}

pub fn format(java: &Java, server: &Kafka, permit: &Permit) -> Result<()> {
    eprintln!("quorate: formatting the empty disk for cluster {}", permit.cluster_id);
    if Path::new(STAGING_DIRECTORY).exists() {
        std::fs::remove_dir_all(STAGING_DIRECTORY).context("cannot clear an interrupted format")?;
    }
    // In a properties file the last line for a key wins.
    let redirect = crate::java::properties(&[("log.dirs".into(), STAGING_DIRECTORY.into())].into());
    std::fs::write(STAGING_PROPERTIES, std::fs::read_to_string(PROPERTIES)? + &redirect)?;
    let status = java.storage_tool().args(arguments(server, permit)).status().context("cannot run java")?;
    ensure!(status.success(), "Kafka's storage tool failed ({status}); its output is above");
    std::fs::rename(STAGING_DIRECTORY, LOG_DIRECTORY).context("cannot put the formatted directory in place")?;
    std::fs::File::open(quorate_node_spec::path::KAFKA_DATA)?.sync_all().context("cannot sync the volume")
}

fn arguments(server: &Kafka, permit: &Permit) -> Vec<String> {
    let mut arguments = vec![
        "format".to_owned(),
        format!("--config={STAGING_PROPERTIES}"),
        format!("--cluster-id={}", permit.cluster_id),
    ];
    arguments.extend(permit.release.iter().map(|release| format!("--release-version={release}")));
    match &permit.to {
        Purpose::Found(voters) => {
            let voters: Vec<_> = voters
                .iter()
                .map(|voter| format!("{}@{}:{CONTROLLER_PORT}:{}", voter.id, voter.host, voter.directory_id))
                .collect();
            arguments.push(format!("--initial-controllers={}", voters.join(",")));
        }
        Purpose::Join if server.controller => arguments.push("--no-initial-controllers".to_owned()),
        Purpose::Join => {}
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absent_or_empty_directory_is_unformatted() {
        let volume = tempfile::tempdir().unwrap();
        let log = volume.path().join("log");
        assert!(!is_formatted(&log).unwrap());
        std::fs::create_dir(&log).unwrap();
        assert!(!is_formatted(&log).unwrap());
        std::fs::create_dir(log.join("orders-0")).unwrap();
        assert!(is_formatted(&log).unwrap_err().to_string().contains("holds data"));
        std::fs::write(log.join("meta.properties"), "").unwrap();
        assert!(is_formatted(&log).unwrap());
    }
}
