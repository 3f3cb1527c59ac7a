//! The settings whose defaults follow the cluster's size.

use quorate_api::KafkaClusterSpec;
use quorate_kafka_config::{Settings, size_defaults, spelling, tiered};

pub const REPLICATION: &str = "default.replication.factor";

pub const MIN_INSYNC_REPLICAS: &str = "min.insync.replicas";

/// Those of these settings that Kafka reads only at its start.
pub fn restart_keys() -> impl Iterator<Item = String> {
    size_defaults(1).into_keys().filter(|key| key != MIN_INSYNC_REPLICAS)
}

/// The defaults for this many brokers.
pub fn defaults(spec: &KafkaClusterSpec, brokers: usize) -> Settings {
    let mut defaults = size_defaults(brokers);
    if spec.tiered_storage.is_some() {
        defaults.extend(tiered::size_defaults(brokers));
    }
    defaults
}

/// Whether the user has set the key anywhere in the spec.
pub fn is_chosen(spec: &KafkaClusterSpec, key: &str) -> bool {
    spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]).any(|config| config.contains_key(key))
        || spec.config_from.iter().any(|setting| setting.key == key)
}

/// The key's default for this many brokers, or else the lowest value that the user has set. It never exceeds `brokers`.
/// `None` if the user's value cannot be read, as when it is in a Secret, or if the cluster has no use for the key.
pub fn count(spec: &KafkaClusterSpec, key: &str, brokers: usize) -> Option<usize> {
    let default = defaults(spec, brokers).remove(key)?;
    let configs = spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]);
    let chosen = configs.filter_map(|config| spelling::integer(&spelling::flattened(config.get(key)?)?));
    let count = match is_chosen(spec, key) {
        true => usize::try_from(chosen.min()?).ok()?,
        false => default.parse().ok()?,
    };
    Some(count.min(brokers))
}

#[test]
fn the_users_value_wins_over_the_default_and_neither_exceeds_the_brokers() {
    for (config, brokers, expected) in [
        (serde_json::json!({}), 1, 1),
        (serde_json::json!({}), 5, 3),
        (serde_json::json!({"default.replication.factor": 4}), 5, 4),
        (serde_json::json!({"default.replication.factor": 4}), 2, 2),
    ] {
        let spec = serde_json::json!({"version": "4.3.1", "config": config, "pools": [], "listeners": []});
        let spec: KafkaClusterSpec = serde_json::from_value(spec).unwrap();
        assert_eq!(count(&spec, REPLICATION, brokers), Some(expected), "{config} with {brokers} brokers");
    }
}

#[test]
fn the_metadata_topic_of_tiered_storage_follows_the_size_only_with_that_field() {
    for (storage, expected) in [(serde_json::json!({"className": "a.Store"}), Some(2)), (serde_json::Value::Null, None)]
    {
        let spec = serde_json::json!({"version": "4.3.1", "tieredStorage": storage, "pools": [], "listeners": []});
        assert_eq!(count(&serde_json::from_value(spec).unwrap(), tiered::METADATA_REPLICATION, 2), expected);
    }
}
