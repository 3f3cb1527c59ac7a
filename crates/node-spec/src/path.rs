//! Where things are inside a node's main container.

/// The launcher in Quorate's image.
pub const IMAGE_LAUNCHER: &str = "/quorate-launcher";
/// Where the init container `install-launcher` copies the launcher to.
pub const LAUNCHER_DIR: &str = "/quorate/bin";
pub const LAUNCHER: &str = "/quorate/bin/launcher";
/// Prometheus' JMX exporter in Quorate's image.
pub const IMAGE_JMX_AGENT: &str = "/jmx_prometheus_javaagent.jar";
/// Where `install-launcher` copies the JMX exporter to.
pub const JMX_AGENT: &str = "/quorate/bin/jmx_prometheus_javaagent.jar";
/// The program that installs plugins, in Quorate's image.
pub const IMAGE_PLUGIN_INSTALLER: &str = "/quorate-plugin-installer";
/// Where `install-launcher` copies that program to.
pub const PLUGIN_INSTALLER: &str = "/quorate/bin/plugin-installer";
/// Has a directory of jars for each plugin.
pub const PLUGINS: &str = "/quorate/plugins";
/// Has a directory for each plugin whose URL is in a Secret.
pub const PLUGIN_URLS: &str = "/quorate/plugin-urls";
/// In the main container, `install-launcher`'s copy of the kubelet's file is mounted over it.
pub const HOSTS: &str = "/etc/hosts";
/// The immutable ConfigMap, with the settings that need a restart.
pub const FIXED: &str = "/quorate/fixed";
/// The immutable Secret that goes with that ConfigMap, if there are secret settings.
pub const SECRET: &str = "/quorate/secret";
/// The mutable ConfigMap.
pub const LIVE: &str = "/quorate/live";
/// The pod's own metadata, from the downward API.
pub const POD: &str = "/quorate/pod";
/// The Secret with the node's certificates.
pub const TLS: &str = "/quorate/tls";
/// What the launcher writes for the server. It is in memory, as it holds secrets.
pub const RUN: &str = "/quorate/run";
/// Where a Kafka node's volume is mounted in the default [`crate::KafkaLayout`].
pub const KAFKA_DATA: &str = "/var/lib/kafka/data";
