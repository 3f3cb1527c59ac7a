//! The settings of tiered storage.

use crate::Settings;
use crate::catalog::listed;
use crate::defaults::replication;

pub const ENABLE: &str = "remote.log.storage.system.enable";
pub const CLASS_NAME: &str = "remote.log.storage.manager.class.name";
pub const CLASS_PATH: &str = "remote.log.storage.manager.class.path";
/// Starts each setting of the plugin that stores the segments.
pub const PLUGIN_PREFIX: &str = "rsm.config.";

/// The topic in which Kafka keeps track of the remote segments.
pub const METADATA_TOPIC: &str = "__remote_log_metadata";
pub const METADATA_CLASS_NAME: &str = "remote.log.metadata.manager.class.name";
pub const METADATA_PARTITIONS: &str = "rlmm.config.remote.log.metadata.topic.num.partitions";
pub const DEFAULT_METADATA_PARTITIONS: usize = 50;
pub const METADATA_REPLICATION: &str = "rlmm.config.remote.log.metadata.topic.replication.factor";
pub const METADATA_MIN_ISR: &str = "rlmm.config.remote.log.metadata.topic.min.isr";
pub const METADATA_RETENTION: &str = "rlmm.config.remote.log.metadata.topic.retention.ms";
const METADATA_PREFIX: &str = "rlmm.config.";

/// A topic's own switch. It has no default on the server.
pub const TOPIC_ENABLE: &str = "remote.storage.enable";

const MANAGED: &[&str] = &[
    ENABLE,
    CLASS_NAME,
    CLASS_PATH,
    "remote.log.storage.manager.impl.prefix",
    "remote.log.metadata.manager.impl.prefix",
    "remote.log.metadata.manager.listener.name",
];
const CLIENTS: [&str; 4] = ["common.client.", "producer.", "consumer.", "admin."];
const MANAGED_ON_CLIENTS: &[&str] =
    &["bootstrap.servers", "security.protocol", "ssl.key.password", "ssl.keystore.", "ssl.truststore."];

/// Kafka knows nothing of a plugin's keys, so these two lists go by how plugins name them.
const LOCATING_WORDS: [&str; 6] = ["backend", "bucket", "container", "dir", "prefix", "root"];
const SECRET_ENDINGS: [&str; 8] = [
    "account.key",
    "connection.string",
    "credentials.json",
    "password",
    "secret",
    "secret.access.key",
    "secret.key",
    "token",
];

/// Whether a topic with these settings of its own is tiered.
pub fn is_on(topic: &Settings) -> bool {
    topic.get(TOPIC_ENABLE).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// Whether Quorate sets the key on a cluster that has `tieredStorage`.
pub fn is_managed(key: &str) -> bool {
    let of_client = key
        .strip_prefix("rlmm.config.remote.log.metadata.")
        .and_then(|rest| CLIENTS.iter().find_map(|client| rest.strip_prefix(*client)));
    listed(MANAGED, key) || of_client.is_some_and(|setting| listed(MANAGED_ON_CLIENTS, setting))
}

/// Whether a broker hands the key to the plugin, or to the metadata manager.
pub fn is_passed_on(key: &str) -> bool {
    key.starts_with(PLUGIN_PREFIX) || key.starts_with(METADATA_PREFIX)
}

/// Whether another value would make the brokers look for their remote segments elsewhere.
pub fn locates_data(key: &str) -> bool {
    let Some(of_plugin) = key.strip_prefix(PLUGIN_PREFIX) else {
        return [ENABLE, CLASS_NAME, METADATA_CLASS_NAME, METADATA_PARTITIONS].contains(&key);
    };
    let words = Vec::from_iter(of_plugin.split(['.', '-', '_']));
    !words.contains(&"cache") && words.iter().any(|word| LOCATING_WORDS.contains(word))
}

pub fn looks_secret(key: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// The replication of [`METADATA_TOPIC`]. Kafka's own default needs three brokers.
pub fn size_defaults(brokers: usize) -> Settings {
    let (replicas, min_in_sync) = replication(brokers);
    let defaults = [(METADATA_REPLICATION, replicas), (METADATA_MIN_ISR, min_in_sync)];
    defaults.into_iter().map(|(key, value)| (key.to_owned(), value.to_string())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_is_known_for_what_it_does() {
        let kinds = |key: &str| {
            let all = [(is_managed(key), "managed"), (locates_data(key), "locates"), (looks_secret(key), "secret")];
            Vec::from_iter(all.into_iter().filter_map(|(is, kind)| is.then_some(kind))).join(" ")
        };
        for (key, expected) in [
            (CLASS_NAME, "managed locates"),
            (CLASS_PATH, "managed"),
            (METADATA_PARTITIONS, "locates"),
            (METADATA_REPLICATION, ""),
            ("rlmm.config.remote.log.metadata.common.client.ssl.keystore.location", "managed"),
            ("rlmm.config.remote.log.metadata.consumer.bootstrap.servers", "managed"),
            ("rlmm.config.remote.log.metadata.producer.linger.ms", ""),
            ("rsm.config.storage.s3.bucket.name", "locates"),
            ("rsm.config.key.prefix", "locates"),
            ("rsm.config.dir", "locates"),
            ("rsm.config.fetch.chunk.cache.dir", ""),
            ("rsm.config.chunk.size", ""),
            ("rsm.config.storage.aws.access.key.id", ""),
            ("rsm.config.storage.aws.secret.access.key", "secret"),
            ("log.dir", ""),
        ] {
            assert_eq!(kinds(key), expected, "{key}");
        }
    }

    #[test]
    fn the_metadata_topic_can_be_created_and_can_spare_a_broker() {
        for (brokers, expected) in [(1, ["1", "1"]), (2, ["2", "1"]), (3, ["3", "2"]), (9, ["3", "2"])] {
            let defaults = size_defaults(brokers);
            assert_eq!([METADATA_REPLICATION, METADATA_MIN_ISR].map(|key| defaults[key].as_str()), expected);
        }
    }
}
