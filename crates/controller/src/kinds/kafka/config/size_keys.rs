//! The settings whose defaults follow the cluster's size.

use quorate_api::KafkaClusterSpec;
use quorate_kafka_config::{size_defaults, spelling};

pub const REPLICATION: &str = "default.replication.factor";

pub const MIN_INSYNC_REPLICAS: &str = "min.insync.replicas";

/// Those of these settings that Kafka reads only at its start.
pub fn restart_keys() -> impl Iterator<Item = String> {
    size_defaults(1).into_keys().filter(|key| key != MIN_INSYNC_REPLICAS)
}

/// Whether the user has set the key anywhere in the spec.
pub fn is_chosen(spec: &KafkaClusterSpec, key: &str) -> bool {
    spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]).any(|config| config.contains_key(key))
        || spec.config_from.iter().any(|setting| setting.key == key)
}

/// The key's default for this many brokers, or else the lowest value that the user has set. It never exceeds `brokers`.
/// `None` if the user's value cannot be read, as when it is in a Secret.
pub fn count(spec: &KafkaClusterSpec, key: &str, brokers: usize) -> Option<usize> {
    let configs = spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]);
    let chosen = configs.filter_map(|config| spelling::integer(&spelling::flattened(config.get(key)?)?));
    let count = match is_chosen(spec, key) {
        true => usize::try_from(chosen.min()?).ok()?,
        false => size_defaults(brokers).get(key)?.parse().ok()?,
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
