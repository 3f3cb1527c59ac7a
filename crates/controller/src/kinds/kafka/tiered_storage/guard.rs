//! Asks Kafka which topics have remote segments, and refuses a spec under which the brokers would not find them.

use quorate_api::{KafkaClusterSpec, Problem, StatusReason, keys};
use quorate_kafka_config::tiered::{self, METADATA_PARTITIONS, METADATA_TOPIC, TOPIC_ENABLE};

use crate::conditions::notice;
use crate::engine::stop::Stop;
use crate::kinds::kafka::desired::{KafkaInput, Rendered};
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::tiered_storage::location::{Location, Move};
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;
use crate::nodes::revision::{Revision, RevisionPart};
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kubernetes::decode_text;
use crate::reader::Reader;
use crate::state::REVISION_PARTS;
use crate::text::listed;

const FIELD: &str = "spec.tieredStorage";
const TOPICS_PER_REQUEST: usize = 1000;

struct Topics {
    tiered: Vec<String>,
    /// `None` if the metadata topic does not exist.
    metadata_partitions: Option<usize>,
}

/// Where the brokers' last proven revision keeps remote segments, compared with the new spec. Of several pools, the last
/// of these counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proven {
    Nowhere,
    SamePlace,
    Elsewhere,
}

/// From the accepted spec to a new one.
pub struct LocationChange {
    old: Location,
    new: Location,
    old_allows_orphans: bool,
    new_allows_orphans: bool,
    proven: Proven,
}

fn allows_orphans(spec: &KafkaClusterSpec) -> bool {
    spec.tiered_storage.as_ref().is_some_and(|storage| storage.allow_orphaned_data)
}

impl LocationChange {
    /// `None` if nothing changes that locates remote segments.
    pub fn new(accepted: &KafkaInput, input: &KafkaInput, rendered: &Rendered, inventory: &Inventory) -> Option<Self> {
        if accepted == input {
            return None;
        }
        let [old, new] = [accepted, input].map(|input| Location::of(&input.intent.spec, &input.secrets));
        let brokers = rendered.pools.iter().filter(|pool| pool.settings.roles.broker);
        (old != new).then(|| Self {
            old,
            new,
            old_allows_orphans: allows_orphans(&accepted.intent.spec),
            new_allows_orphans: allows_orphans(&input.intent.spec),
            proven: brokers.map(|pool| proven(&pool.set, inventory)).max().unwrap_or(Proven::Nowhere),
        })
    }

    pub async fn check(&self, io: &Reader, servers: &Servers) -> Result<(), Stop> {
        let topics = match &servers.current_broker {
            Some((broker, _)) => read_topics(io, broker).await.map_err(|error| error.to_string()),
            None => Err("no broker answers".to_owned()),
        };
        match topics {
            Ok(topics) => self.refusal(&topics).map_or(Ok(()), |problem| Err(problem.into())),
            Err(_) if self.may_go_unobserved() => Ok(()),
            Err(cause) => {
                let message = format!(
                    "the change of {FIELD} waits until Kafka says which topics have remote data: {cause}. To go on without that, set {FIELD}.allowOrphanedData"
                );
                Err(Stop::unvalidated(notice(StatusReason::NotValidated, message)))
            }
        }
    }

    /// A wrong class can keep every broker from starting, and its revert or its fix must not wait for one.
    fn may_go_unobserved(&self) -> bool {
        match self.old.move_to(&self.new) {
            _ if !self.old.is_tiered() || self.proven != Proven::Elsewhere => true,
            Some(Move::Removed) => self.old_allows_orphans,
            _ => self.new_allows_orphans,
        }
    }

    fn refusal(&self, topics: &Topics) -> Option<Problem> {
        if let Some((wanted, existing)) = self.new.metadata_partitions().zip(topics.metadata_partitions)
            && wanted != existing
        {
            let message =
                format!("{METADATA_TOPIC} has {existing} partitions, and no broker runs with {wanted}: set {existing}");
            return Some(Problem::new(format!("spec.config[{METADATA_PARTITIONS}]"), message));
        }
        let names = listed(&topics.tiered)?;
        let message = match self.old.move_to(&self.new)? {
            Move::Removed => format!(
                "cannot be removed while the topics {names} have {TOPIC_ENABLE}: put it back. Then delete those topics, or turn {TOPIC_ENABLE} off on them, which deletes their remote data"
            ),
            Move::Relocated(_) if self.new_allows_orphans || self.proven == Proven::SamePlace => return None,
            Move::Relocated(keys) => format!(
                "a change of {} would orphan the remote data of the topics {names}: revert it. Or, once that data is where the new settings look for it, set {FIELD}.allowOrphanedData",
                listed(keys)?
            ),
        };
        Some(Problem::new(FIELD, message))
    }
}

fn proven(set: &NodeSet, inventory: &Inventory) -> Proven {
    let revisions = set.proven_revisions(inventory);
    let is_new = !inventory.statefulsets.contains_key(&set.name());
    if revisions.as_ref().map_or(is_new, |revisions| revisions.is_empty()) {
        return Proven::Nowhere;
    }
    let parts = set.kept_template(inventory).zip(revisions).and_then(|(kept, revisions)| {
        kept.annotations.get(keys::REVISION).filter(|revision| revisions.contains(*revision))?;
        decode_text::<Revision>(kept.annotations.get(REVISION_PARTS)?)
    });
    parts.map_or(Proven::Elsewhere, |parts| compare(&parts, &set.revision))
}

fn compare(proven: &Revision, new: &Revision) -> Proven {
    let switches = [RevisionPart::Config(tiered::ENABLE), RevisionPart::ConfigFrom(tiered::ENABLE)];
    if !switches.into_iter().any(|part| proven.has(part)) {
        return Proven::Nowhere;
    }
    let mut keys = proven.differences(new).into_iter().filter_map(RevisionPart::setting_in);
    if keys.any(tiered::locates_data) { Proven::Elsewhere } else { Proven::SamePlace }
}

async fn read_topics(io: &Reader, broker: &Endpoint) -> Result<Topics, KafkaError> {
    let all = io.batches.topics(broker).await?;
    let metadata_partitions = all.iter().find(|topic| topic.name == METADATA_TOPIC).map(|it| it.partitions.len());
    let asked = Vec::from_iter(all.into_iter().map(|topic| (topic.name, vec![TOPIC_ENABLE.to_owned()])));
    let mut tiered = Vec::new();
    for asked in asked.chunks(TOPICS_PER_REQUEST) {
        for ((name, _), config) in asked.iter().zip(io.batches.topic_configs(broker, asked).await?) {
            if tiered::is_on(&config?.own) {
                tiered.push(name.clone());
            }
        }
    }
    Ok(Topics { tiered, metadata_partitions })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Proven::{Elsewhere, Nowhere, SamePlace};
    use super::*;
    use crate::kinds::kafka::tiered_storage::location::location;

    fn bucket(name: &str) -> Value {
        json!({"tieredStorage": {"className": "a.Store", "config": {"bucket": name}}})
    }

    fn allowing(mut spec: Value) -> Value {
        spec["tieredStorage"]["allowOrphanedData"] = json!(true);
        spec
    }

    fn change(old: Value, new: Value, proven: Proven) -> LocationChange {
        let [old_allows_orphans, new_allows_orphans] =
            [&old, &new].map(|spec| spec["tieredStorage"]["allowOrphanedData"] == true);
        LocationChange { old: location(old), new: location(new), old_allows_orphans, new_allows_orphans, proven }
    }

    #[test]
    fn remote_data_is_orphaned_only_on_request_and_a_revert_needs_no_broker() {
        let (removed, orphan) = (Some("cannot be removed while the topics orders"), Some("rsm.config.bucket would"));
        // The refusal while a topic is tiered, and whether the change goes on while no broker answers.
        for (case, old, new, proven, words, goes_unobserved) in [
            ("turned on", json!({}), bucket("a"), Nowhere, None, true),
            ("removed", bucket("a"), json!({}), Elsewhere, removed, false),
            ("removed, with the risk taken", allowing(bucket("a")), json!({}), Elsewhere, removed, true),
            ("removed before it was proven", bucket("a"), json!({}), Nowhere, removed, true),
            ("moved", bucket("a"), bucket("b"), Elsewhere, orphan, false),
            ("moved, with the risk taken", bucket("a"), allowing(bucket("b")), Elsewhere, None, true),
            ("moved as the risk is withdrawn", allowing(bucket("a")), bucket("b"), Elsewhere, orphan, false),
            ("moved back to what was proven", allowing(bucket("b")), bucket("a"), SamePlace, None, true),
        ] {
            let change = change(old, new, proven);
            let refusal = change.refusal(&Topics { tiered: vec!["orders".into()], metadata_partitions: Some(50) });
            assert_eq!(refusal.is_some(), words.is_some(), "{case}");
            assert!(refusal.is_none_or(|it| it.message.contains(words.unwrap_or_default())), "{case}");
            assert_eq!(change.refusal(&Topics { tiered: Vec::new(), metadata_partitions: Some(50) }), None, "{case}");
            assert_eq!(change.may_go_unobserved(), goes_unobserved, "{case}");
        }
    }

    #[test]
    fn the_metadata_topic_keeps_its_partitions_whatever_the_risk_taken() {
        for (wanted, existing, is_refused) in [(5, None, false), (5, Some(5), false), (5, Some(50), true)] {
            let mut new = allowing(bucket("a"));
            new["config"] = json!({METADATA_PARTITIONS: wanted});
            let topics = Topics { tiered: Vec::new(), metadata_partitions: existing };
            assert_eq!(change(bucket("a"), new, Elsewhere).refusal(&topics).is_some(), is_refused, "{existing:?}");
        }
    }

    #[test]
    fn a_proven_revision_is_compared_by_the_settings_that_locate_data() {
        let revision = |settings: &[(&str, &str)]| {
            let mut revision = Revision::default();
            settings.iter().for_each(|(key, value)| revision.add(RevisionPart::Config(key), value));
            revision
        };
        let on = (tiered::ENABLE, "true");
        let new = revision(&[on, ("rsm.config.bucket", "a")]);
        for (proven, expected) in [
            (revision(&[]), Nowhere),
            (revision(&[on, ("rsm.config.bucket", "a"), ("rsm.config.chunk.size", "1")]), SamePlace),
            (revision(&[on, ("rsm.config.bucket", "b")]), Elsewhere),
        ] {
            assert_eq!(compare(&proven, &new), expected);
        }
    }
}
