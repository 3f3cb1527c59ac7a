//! Adopting a topic that has records must not delete any, or change a key's partition, unless the user has confirmed
//! that.

use std::collections::BTreeSet;

use futures::future::join_all;
use quorate_api::{StatusReason, keys};
use quorate_clients::kafka::{ConfigChanges, TopicConfig};
use quorate_kafka_config::tiered::{self, TOPIC_ENABLE};

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::Cluster;
use crate::reader::Reader;

const POLICY: &str = "cleanup.policy";
/// A lower value lets Kafka delete records sooner. A negative one is no limit.
const RETENTION: [&str; 4] = ["retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms"];

/// Describes each harmful change, with its old and new value. `partitions` are the current and the wanted number.
pub fn harms(drift: &ConfigChanges, found: &TopicConfig, partitions: Option<(i32, i32)>) -> Vec<String> {
    let limit = |text: &str| text.trim().parse::<i64>().ok().filter(|limit| *limit >= 0).unwrap_or(i64::MAX);
    let policies = |text: &str| BTreeSet::from_iter(text.split(',').map(|policy| policy.trim().to_owned()));
    let harm = |(key, wanted): (&String, &Option<String>)| {
        let now = found.own.get(key).or(found.inherited.get(key))?;
        let is_harmful = match wanted {
            _ if key == TOPIC_ENABLE => tiered::is_on(&found.own),
            _ if key != POLICY && !RETENTION.contains(&key.as_str()) => false,
            Some(wanted) if key == POLICY => policies(wanted) != policies(now),
            Some(wanted) => limit(wanted) < limit(now),
            None => true,
        };
        is_harmful
            .then(|| format!("change {key} from {now} to {}", wanted.as_deref().unwrap_or("the cluster's default")))
    };
    let added = partitions.filter(|(now, wanted)| wanted > now);
    let added = added.map(|(now, wanted)| {
        format!("raise its partitions from {now} to {wanted}, which sends keys to other partitions")
    });
    drift.iter().filter_map(harm).chain(added).collect()
}

/// `None` if a broker does not answer. Any topic may then have records.
pub async fn topics_with_records(io: &Reader, cluster: &Cluster) -> Option<BTreeSet<String>> {
    let (brokers, mut topics) = (cluster.brokers(), BTreeSet::new());
    for sizes in join_all(brokers.iter().map(|broker| io.kafka.sizes(broker)).collect::<Vec<_>>()).await {
        topics.extend(sizes.ok()?.into_iter().filter(|(_, bytes)| *bytes > 0).map(|((topic, _), _)| topic));
    }
    Some(topics)
}

pub fn unconfirmed(harms: &[String]) -> Phase {
    let message = format!(
        "the topic exists, and may have records. Taking it over would {}: set the spec to the topic's current values, or annotate this resource with {}=true",
        harms.join(", and "),
        keys::ADOPT
    );
    Phase::Stalled(notice(StatusReason::AdoptionUnconfirmed, message))
}

#[test]
fn only_what_deletes_records_or_moves_keys_is_a_harm() {
    let settings = |pairs: &[(&str, &str)]| pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
    let found = TopicConfig {
        own: settings(&[("retention.ms", "1000"), (POLICY, "delete, compact"), (TOPIC_ENABLE, "true")]),
        inherited: settings(&[("retention.bytes", "-1"), ("segment.ms", "1000")]),
    };
    for (key, value, is_harmful) in [
        ("retention.ms", Some("999"), true),
        ("retention.ms", Some("1001"), false),
        ("retention.ms", Some("-1"), false),
        ("retention.ms", None, true),
        ("retention.bytes", Some("1000000"), true),
        (POLICY, Some("compact,delete"), false),
        (POLICY, Some("compact"), true),
        ("segment.ms", Some("1"), false),
        (TOPIC_ENABLE, Some("false"), true),
    ] {
        let drift = [(key.to_owned(), value.map(str::to_owned))].into();
        assert_eq!(harms(&drift, &found, Some((3, 3))).len(), usize::from(is_harmful), "{key} {value:?}");
    }
    assert_eq!(
        harms(&[].into(), &found, Some((1, 3))),
        ["raise its partitions from 1 to 3, which sends keys to other partitions"]
    );
}
