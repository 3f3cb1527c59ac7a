use crate::{MIN_IN_SYNC, Settings};

const REPLICATION_KEYS: [&str; 4] = [
    "default.replication.factor",
    "offsets.topic.replication.factor",
    "share.coordinator.state.topic.replication.factor",
    "transaction.state.log.replication.factor",
];

const MIN_IN_SYNC_KEYS: [&str; 3] =
    [MIN_IN_SYNC, "share.coordinator.state.topic.min.isr", "transaction.state.log.min.isr"];

/// The safest replication that this many brokers can keep up while one of them restarts.
pub fn size_defaults(brokers: usize) -> Settings {
    let replicas = brokers.clamp(1, 3);
    let min_in_sync = (replicas - 1).max(1);
    (REPLICATION_KEYS.map(|key| (key, replicas)).into_iter())
        .chain(MIN_IN_SYNC_KEYS.map(|key| (key, min_in_sync)))
        .map(|(key, value)| (key.to_owned(), value.to_string()))
        .collect()
}
