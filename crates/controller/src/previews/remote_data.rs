//! The changes that cost segments which tiered storage has moved to a remote store. Pure.

use quorate_api::checks::kafka::SecretValues;
use quorate_api::{Destructive, DestructiveReason, KafkaClusterSpec};
use quorate_clients::kafka::{ConfigChanges, TopicConfig};
use quorate_kafka_config::tiered::{self, TOPIC_ENABLE};

use crate::kinds::kafka::tiered_storage::location::{Location, Move};
use crate::text::listed;

pub fn of_topic(found: &TopicConfig, changes: &ConfigChanges) -> Option<Destructive> {
    let stays_on = changes.get(TOPIC_ENABLE)?.as_deref() == Some("true");
    let message = format!("{TOPIC_ENABLE} is turned off, so Kafka deletes every record that only the remote store has");
    (tiered::is_on(&found.own) && !stays_on)
        .then(|| Destructive::new(DestructiveReason::RemoteDataDeleted, [TOPIC_ENABLE], message))
}

/// Without `allowOrphanedData` such a change is refused, unless no topic has remote data.
pub fn of_cluster(old: &KafkaClusterSpec, new: &KafkaClusterSpec) -> Option<Destructive> {
    new.tiered_storage.as_ref().filter(|storage| storage.allow_orphaned_data)?;
    // A preview reads no Secret, so the name of one stands for its value.
    let [old, new] = [old, new].map(|spec| {
        let names = spec.config_from.iter().map(|it| (it.key.clone(), format!("{:?}", it.secret_key_ref)));
        Location::of(spec, &SecretValues::from_iter(names))
    });
    let Move::Relocated(keys) = old.move_to(&new)? else { return None };
    let message = format!("{} changes, so the brokers no longer find remote data in its old place", listed(&keys)?);
    Some(Destructive::new(DestructiveReason::RemoteDataOrphaned, &keys, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tiered_topic_loses_its_remote_data_when_the_switch_is_turned_off_or_removed() {
        for (now, key, value, is_lost) in [
            ("TRUE", TOPIC_ENABLE, Some("false"), true),
            ("true", TOPIC_ENABLE, None, true),
            ("true", "remote.log.copy.disable", Some("true"), false),
            ("false", TOPIC_ENABLE, Some("true"), false),
            ("false", TOPIC_ENABLE, None, false),
        ] {
            let found = TopicConfig { own: [(TOPIC_ENABLE.to_owned(), now.to_owned())].into(), ..Default::default() };
            let changes = ConfigChanges::from([(key.to_owned(), value.map(str::to_owned))]);
            assert_eq!(of_topic(&found, &changes).is_some(), is_lost, "{now}, then {key} {value:?}");
        }
    }

    #[test]
    fn a_move_that_is_allowed_is_destructive() {
        let spec = |bucket: &str, allows: bool| -> KafkaClusterSpec {
            let storage = json!({"className": "a.Store", "config": {"bucket": bucket}, "allowOrphanedData": allows});
            let pool = json!({"name": "p", "roles": ["broker"], "replicas": 1, "storage": {"size": "1Gi"}});
            let spec = json!({"version": "4.3.1", "pools": [pool], "listeners": [], "tieredStorage": storage});
            serde_json::from_value(spec).unwrap()
        };
        for (bucket, allows, is_lost) in [("b", true, true), ("a", true, false), ("b", false, false)] {
            assert_eq!(of_cluster(&spec("a", false), &spec(bucket, allows)).is_some(), is_lost, "{bucket} {allows}");
        }
    }
}
