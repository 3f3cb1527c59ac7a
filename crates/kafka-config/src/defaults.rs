use crate::{MIN_IN_SYNC, Settings};

const REPLICATION_KEYS: [&str; 4] = [
    "default.replication.factor",
    "offsets.topic.replication.factor",
    "share.coordinator.state.topic.replication.factor",
    "transaction.state.log.replication.factor",
];

const MIN_IN_SYNC_KEYS: [&str; 3] =
    [MIN_IN_SYNC, "share.coordinator.state.topic.min.isr", "transaction.state.log.min.isr"];

/// The safest replication factor and `min.insync.replicas` that this many brokers can keep up while one of them restarts.
pub(crate) fn replication(brokers: usize) -> (usize, usize) {
    let replicas = brokers.clamp(1, 3);
    (replicas, (replicas - 1).max(1))
}

/// The replication of new and internal topics, for this many brokers.
pub fn size_defaults(brokers: usize) -> Settings {
    let (replicas, min_in_sync) = replication(brokers);
    (REPLICATION_KEYS.map(|key| (key, replicas)).into_iter())
        .chain(MIN_IN_SYNC_KEYS.map(|key| (key, min_in_sync)))
        .map(|(key, value)| (key.to_owned(), value.to_string()))
        .collect()
}

/// What makes a change of leader cost clients less than it does with Kafka's own defaults.
pub fn restart_defaults() -> Settings {
    // A follower that hears of a new leader before that leader does is refused, and by default waits a second. Every
    // `acks=all` write to the partition waits with it.
    Settings::from([("replica.fetch.backoff.ms".to_owned(), "100".to_owned())])
}
