//! The settings whose defaults follow the cluster's size.

use quorate_api::KafkaClusterSpec;
use quorate_kafka_config::{size_defaults, spelling};

pub const REPLICATION: &str = "default.replication.factor";

pub const MIN_INSYNC_REPLICAS: &str = "min.insync.replicas";

/// The settings to ask each node about.
pub fn restart_keys() -> impl Iterator<Item = String> {
    size_defaults(1).into_keys().filter(|key| key != MIN_INSYNC_REPLICAS)
}

pub fn is_chosen(spec: &KafkaClusterSpec, key: &str) -> bool {
    spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]).any(|config| config.contains_key(key))
        || spec.config_from.iter().any(|setting| setting.key == key)
}

/// What a key that follows the cluster's size comes to with this many brokers, or the least that the user has set it to.
pub fn count(spec: &KafkaClusterSpec, key: &str, brokers: usize) -> Option<usize> {
    let configs = spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]);
    let chosen = configs.filter_map(|config| spelling::integer(&spelling::flattened(config.get(key)?)?));
    let count = match is_chosen(spec, key) {
        true => usize::try_from(chosen.min()?).ok()?,
        false => size_defaults(brokers).get(key)?.parse().ok()?,
    };
    Some(count.min(brokers))
}
