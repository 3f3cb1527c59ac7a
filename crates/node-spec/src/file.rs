//! The names of the files in the directories of [`crate::path`].

/// In `FIXED`: a [`crate::NodeSpec`].
pub const NODE: &str = "node.json";

/// In `SECRET`: the [`crate::Settings`] that come from `configFrom`, or the passwords of ZooKeeper's users.
pub const SECRET_SETTINGS: &str = "settings.json";

/// In `LIVE`: a [`crate::LiveSpec`].
pub const LIVE: &str = "live.json";
/// In `LIVE`: the uid of the resource. A resource that is restored from a backup has a new one.
pub const RESOURCE_UID: &str = "resource-uid";
/// In `LIVE`: the log levels. The server reloads this file when it changes.
pub const LOGGING: &str = "log4j2.properties";
/// In `LIVE`: the user's rules for the JMX exporter, which reloads this file when it changes.
pub const METRIC_RULES: &str = "metric-rules.json";

/// In `POD`: [`crate::annotation::PERMIT`].
pub const PERMIT: &str = "permit";
/// In `POD`: [`crate::annotation::NODE_LABELS`].
pub const NODE_LABELS: &str = "node-labels";
/// In `POD`: [`crate::annotation::ADDRESSES`].
pub const ADDRESSES: &str = "addresses";
/// In `POD`: [`crate::annotation::ADDRESSES_FOR`].
pub const ADDRESSES_FOR: &str = "addresses-for";
/// In `POD`: every annotation, for the user's own containers.
pub const ANNOTATIONS: &str = "annotations";
/// In `POD`: the pod's name, which ends in the node id.
pub const POD_NAME: &str = "name";
pub const POD_NAMESPACE: &str = "namespace";
pub const POD_UID: &str = "uid";

/// In `TLS`: the certificate for traffic between nodes, its key, and the CA.
pub const CERTIFICATE: &str = "tls.crt";
pub const KEY: &str = "tls.key";
pub const CA: &str = "ca.crt";
/// The same as PKCS#12 stores, in a Connect worker's `TLS` and in clients' Secrets. The names are Strimzi's, so that its
/// clients need no change.
pub const KEYSTORE: &str = "user.p12";
pub const KEYSTORE_PASSWORD: &str = "user.password";
pub const TRUSTSTORE: &str = "ca.p12";
pub const TRUSTSTORE_PASSWORD: &str = "ca.password";
/// In `TLS`: [`crate::Principals`].
pub const PRINCIPALS: &str = "principals.json";

/// In `TLS`: a listener's key and certificates. The server reloads it.
pub fn keystore(listener: &str) -> String {
    format!("keystore-{listener}.pem")
}

/// In `TLS`: the CAs of a listener's clients.
pub fn truststore(listener: &str) -> String {
    format!("truststore-{listener}.pem")
}

/// In [`crate::path::LAUNCHER_DIR`]: what becomes the main container's `/etc/hosts`.
pub const HOSTS: &str = "hosts";

/// In a plugin's directory under [`crate::path::PLUGIN_URLS`].
pub const PLUGIN_URL: &str = "url";
