//! Formatting an empty disk, and never any other.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quorate_node_spec::{CONTROLLER_PORT, Kafka, Permit, Purpose, Refusal};

use super::java::Java;
use super::{LOG_DIRECTORY, METADATA_LOG, PROPERTIES};

const META: &str = "meta.properties";
/// Kafka's tool writes several files. Formatting beside the real directory and renaming it makes that all or nothing.
const STAGING_DIRECTORY: &str = "/var/lib/kafka/data/formatting";
const STAGING_PROPERTIES: &str = "/quorate/run/formatting.properties";

pub fn is_formatted(directory: &Path) -> Result<bool> {
    directory.join(META).try_exists().with_context(|| format!("cannot read {}", directory.display()))
}

/// For a volume that is not formatted. Other operators and images keep Kafka's data in directories of their own.
pub fn unknown_data(volume: &Path) -> Result<Option<Refusal>> {
    let own = |path: &str| Path::new(path).file_name().and_then(OsStr::to_str).unwrap_or_default().to_owned();
    let log = volume.join(own(LOG_DIRECTORY));
    // The formatted directory is renamed to this one, so anything at all is in the way here.
    if log.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(Some(Refusal::UnknownData { path: log.display().to_string() }));
    }
    crate::volume::unknown_data(volume, &own(STAGING_DIRECTORY), is_kafkas)
}

fn is_kafkas(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let is_offset = |stem: &str| stem.len() == 20 && stem.bytes().all(|byte| byte.is_ascii_digit());
    [META, METADATA_LOG, "bootstrap.checkpoint", "partition.metadata", "leader-epoch-checkpoint"].contains(&name)
        || name.ends_with("-offset-checkpoint")
        || name.split_once('.').is_some_and(|(stem, _)| is_offset(stem))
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
    fn a_volume_is_empty_only_if_nothing_on_it_looks_like_kafkas_data() -> Result<()> {
        let cases: [(&str, &[&str], Option<&str>); 12] = [
            ("new", &["lost+found/"], None),
            ("wiped", &["log/", "quorate-node-labels.json", "quorate-addresses.json"], None),
            ("a format that was cut short", &["formatting/meta.properties"], None),
            ("a sidecar's files", &["dumps/java_pid1.hprof", "gc.log", "plugins/a/b.jar"], None),
            ("the storage's own snapshots", &[".snapshot/hourly/log/meta.properties"], None),
            ("Strimzi", &["lost+found/", "kafka-log0/meta.properties", "kafka-log0/.lock"], Some("kafka-log0")),
            ("Bitnami", &["data/__cluster_metadata-0/"], Some("data")),
            ("at the top", &["meta.properties"], Some("")),
            ("only segments", &["a/b/orders-0/00000000000000000042.log"], Some("a/b/orders-0")),
            ("only checkpoints", &["old/replication-offset-checkpoint"], Some("old")),
            ("what fsck saved", &["lost+found/#12/partition.metadata"], Some("lost+found/#12")),
            ("no meta.properties", &["log/orders-0/"], Some("log")),
        ];
        for (case, files, expected) in cases {
            let volume = crate::volume::with_files(files)?;
            assert!(!is_formatted(&volume.path().join("log"))?, "{case}");
            let found = unknown_data(volume.path())?.map(|refusal| match refusal {
                Refusal::UnknownData { path } => path.into(),
                other => panic!("{other:?}"),
            });
            assert_eq!(found, expected.map(|directory| volume.path().join(directory)), "{case}");
        }
        assert!(is_formatted(&Path::new(crate::RELEASED_VOLUMES).join("broker/log"))?);
        Ok(())
    }
}
