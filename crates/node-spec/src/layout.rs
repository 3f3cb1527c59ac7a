//! Where a Kafka node keeps its data, and what it calls its listeners. Neither can change in a rolling restart,
//! so a cluster that another operator created has to keep that operator's names.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::path;

/// The name of the controllers' listener in the default layout.
pub const CONTROLLER_LISTENER: &str = "CONTROLLER";

/// The name of the one volume in the default layout. A permit or an answer that names no volume means this one.
pub(crate) const DEFAULT_VOLUME: &str = "data";

/// In [`path::LIVE`]: a JSON list of the volumes that have left the spec. At its next start a broker stops using those
/// that have no partitions.
pub const LEAVING_VOLUMES: &str = "leaving-volumes.json";

/// Each further volume is mounted in here, under its name.
const FURTHER_VOLUMES: &str = "/var/lib/kafka/volumes";
/// Strimzi mounts every volume in here, under its name.
const STRIMZI_VOLUMES: &str = "/var/lib/kafka";
/// The name of Strimzi's log directory is this, and then the node id.
pub const STRIMZI_LOG_DIRECTORY: &str = "kafka-log";

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct KafkaLayout {
    /// One for each entry of `log.dirs`. The first also holds the metadata log, and the launcher's own files.
    pub volumes: Vec<KafkaVolume>,
    /// Kafka's `controller.listener.names`.
    pub controller_listener: String,
    /// Kafka's `inter.broker.listener.name`.
    pub replication_listener: String,
    /// Whether the cluster was Strimzi's. Its listeners' names then end in their ports, and its volumes may have been in
    /// use before any launcher saw them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_strimzi: bool,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct KafkaVolume {
    /// Its name in the pod. A [`crate::Permit`] and [`crate::EmptyVolumes`] refer to it by this.
    pub name: String,
    pub mount_path: String,
    /// The name of Kafka's log directory on the volume, in which `{id}` stands for the node id. The volume's root will not
    /// do, as Kafka fails on its `lost+found`.
    pub log_directory: String,
    /// The name of the directory that the launcher formats, and then renames to the log directory.
    pub staging_directory: String,
}

impl Default for KafkaLayout {
    fn default() -> Self {
        Self {
            volumes: vec![KafkaVolume::new(DEFAULT_VOLUME, path::KAFKA_DATA.into())],
            controller_listener: CONTROLLER_LISTENER.into(),
            replication_listener: "REPLICATION".into(),
            from_strimzi: false,
        }
    }
}

impl KafkaLayout {
    pub fn strimzi(first_volume: &str) -> Self {
        Self {
            volumes: vec![KafkaVolume::strimzi(first_volume)],
            controller_listener: "CONTROLPLANE-9090".into(),
            replication_listener: "REPLICATION-9091".into(),
            from_strimzi: true,
        }
    }

    /// Where a volume of `storage.volumes` goes.
    pub fn further_volume(&self, name: &str) -> KafkaVolume {
        if self.from_strimzi { KafkaVolume::strimzi(name) } else { KafkaVolume::further(name) }
    }

    /// Kafka's name for a clients' listener, in the lower case that its settings have.
    pub fn listener_name(&self, listener: &str, port: impl Display) -> String {
        if self.from_strimzi { format!("{listener}-{port}") } else { listener.to_owned() }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The names of the listeners through which the nodes and the operator reach each other.
    pub fn internal_listeners(&self) -> [&str; 2] {
        [self.controller_listener.as_str(), self.replication_listener.as_str()]
    }
}

impl KafkaVolume {
    fn new(name: &str, mount_path: String) -> Self {
        Self { name: name.into(), mount_path, log_directory: "log".into(), staging_directory: "formatting".into() }
    }

    fn strimzi(name: &str) -> Self {
        let log_directory = format!("{STRIMZI_LOG_DIRECTORY}{{id}}");
        Self { log_directory, ..Self::new(name, format!("{STRIMZI_VOLUMES}/{name}")) }
    }

    /// A volume of `storage.volumes`, in the default layout.
    pub fn further(name: &str) -> Self {
        Self::new(name, format!("{FURTHER_VOLUMES}/{name}"))
    }

    pub fn log_path(&self, node_id: i32) -> PathBuf {
        Path::new(&self.mount_path).join(self.log_directory.replace("{id}", &node_id.to_string()))
    }

    pub fn staging_path(&self) -> PathBuf {
        Path::new(&self.mount_path).join(&self.staging_directory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every cluster without a layout of its own depends on these.
    #[test]
    fn the_default_layout_never_changes() {
        let layout = KafkaLayout::default();
        assert_eq!(layout.internal_listeners(), ["CONTROLLER", "REPLICATION"]);
        let [volume] = layout.volumes.as_slice() else { panic!("{layout:?}") };
        assert_eq!(volume.name, "data");
        assert_eq!(volume.log_path(7), Path::new("/var/lib/kafka/data/log"));
        assert_eq!(volume.staging_path(), Path::new("/var/lib/kafka/data/formatting"));
        assert_eq!(KafkaVolume::further("more").log_path(7), Path::new("/var/lib/kafka/volumes/more/log"));
    }

    #[test]
    fn strimzis_layout_has_its_directories_and_its_names_for_listeners() {
        let layout = KafkaLayout::strimzi("data-0");
        assert_eq!(layout.internal_listeners(), ["CONTROLPLANE-9090", "REPLICATION-9091"]);
        assert_eq!(layout.listener_name("scram", 9093), "scram-9093");
        assert_eq!(layout.volumes[0].log_path(7), Path::new("/var/lib/kafka/data-0/kafka-log7"));
        assert_eq!(layout.further_volume("more").log_path(7), Path::new("/var/lib/kafka/more/kafka-log7"));
    }
}
