//! Where a spec makes the brokers look for their remote segments. Pure.

use std::collections::BTreeSet;

use quorate_api::checks::kafka::{SecretValues, check};
use quorate_api::{KafkaClusterSpec, Role};
use quorate_kafka_config::tiered;

/// The settings that decide it, of all the brokers. They can come from `tieredStorage`, `config` or `configFrom`, so this
/// has no `Debug`.
#[derive(PartialEq, Default)]
pub struct Location(BTreeSet<(String, String)>);

#[derive(Debug, PartialEq)]
pub enum Move {
    /// Tiered storage is turned off.
    Removed,
    /// These keys change.
    Relocated(BTreeSet<String>),
}

impl Location {
    /// Empty if the spec has no tiered storage.
    pub fn of(spec: &KafkaClusterSpec, secrets: &SecretValues) -> Self {
        // The cluster's name matters only to problems.
        let Ok(checked) = check("", spec, secrets) else { return Self::default() };
        let settings = &checked.settings;
        let brokers = spec.pools.iter().zip(&settings.pools).filter(|(pool, _)| pool.has(Role::Broker));
        let all = brokers.flat_map(|(_, of_pool)| of_pool).chain(&settings.secret);
        let locating = all.filter(|(key, _)| tiered::locates_data(key));
        let location = Self(locating.map(|(key, value)| (key.clone(), value.clone())).collect());
        if location.value(tiered::ENABLE) == Some("true") { location } else { Self::default() }
    }

    /// The highest, if the pools differ.
    fn value(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    pub fn is_tiered(&self) -> bool {
        !self.0.is_empty()
    }

    /// How many partitions the brokers expect of the metadata topic. `None` if they do not use it.
    pub fn metadata_partitions(&self) -> Option<usize> {
        let class = self.value(tiered::METADATA_CLASS_NAME);
        if !self.is_tiered() || class.is_some_and(|class| !class.ends_with(".TopicBasedRemoteLogMetadataManager")) {
            return None;
        }
        match self.value(tiered::METADATA_PARTITIONS) {
            Some(count) => count.trim().parse().ok(),
            None => Some(tiered::DEFAULT_METADATA_PARTITIONS),
        }
    }

    /// `None` if whatever is stored here is still found at `new`.
    pub fn move_to(&self, new: &Self) -> Option<Move> {
        if self.is_tiered() && !new.is_tiered() {
            return Some(Move::Removed);
        }
        let changed = self.0.symmetric_difference(&new.0).map(|(key, _)| key.clone());
        // That count is compared with the topic itself.
        let keys = BTreeSet::from_iter(changed.filter(|key| key != tiered::METADATA_PARTITIONS));
        (self.is_tiered() && !keys.is_empty()).then_some(Move::Relocated(keys))
    }
}

/// Of one broker, with these fields in its spec.
#[cfg(test)]
pub fn location(mut spec: serde_json::Value) -> Location {
    let pool = serde_json::json!({"name": "p", "roles": ["broker"], "replicas": 1, "storage": {"size": "1Gi"}});
    (spec["version"], spec["pools"], spec["listeners"]) = ("4.3.1".into(), vec![pool].into(), serde_json::json!([]));
    Location::of(&serde_json::from_value(spec).expect("it is a spec"), &SecretValues::new())
}

#[test]
fn only_another_class_or_place_is_a_move_however_the_spec_gives_them() {
    use serde_json::{Value, json};

    let with = |class: &str, config: Value| json!({"tieredStorage": {"className": class, "config": config}});
    let relocated = |key: &str| Some(Move::Relocated([key.to_owned()].into()));
    let by_hand = json!({tiered::ENABLE: "TRUE", tiered::CLASS_NAME: "a.Store", "rsm.config.bucket": "one"});
    let old = location(with("a.Store", json!({"bucket": "one"})));
    for (new, expected) in [
        (with("a.Store", json!({"bucket": "one", "chunk.size": 4096})), None),
        (json!({"config": by_hand}), None),
        (with("b.Store", json!({"bucket": "one"})), relocated(tiered::CLASS_NAME)),
        (with("a.Store", json!({"bucket": "two"})), relocated("rsm.config.bucket")),
        (with("a.Store", json!({"bucket": "one", "key.prefix": "a"})), relocated("rsm.config.key.prefix")),
        (json!({}), Some(Move::Removed)),
        (json!({"config": {tiered::ENABLE: false, tiered::CLASS_NAME: "a.Store"}}), Some(Move::Removed)),
    ] {
        assert_eq!(old.move_to(&location(new.clone())), expected, "{new}");
    }
    assert_eq!(location(json!({})).move_to(&old), None);
}
