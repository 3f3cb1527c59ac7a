//! What one topic needs in order to match its spec. Pure.

use std::collections::BTreeSet;

use quorate_clients::kafka::{ConfigChanges, TopicConfig};
use quorate_kafka_config::{Catalog, Settings, tiered};

use crate::topics::adoption;

pub struct WantedTopic<'a> {
    pub partitions: Option<i32>,
    pub config: &'a Settings,
    /// The keys that the resource has set before. Any other key on the topic is someone else's.
    pub earlier_keys: &'a BTreeSet<String>,
    /// Whether the resource would take over a topic that it did not create, and no person has confirmed that.
    pub needs_confirmation: bool,
}

pub struct FoundTopic {
    pub partitions: i32,
    pub config: TopicConfig,
    /// `false` only if it is known to be empty on the brokers' volumes.
    pub may_have_records: bool,
}

#[derive(Debug, PartialEq)]
pub enum TopicChange {
    Create,
    /// With no config changes and no `partitions`, the topic is already as specified.
    Update {
        config: ConfigChanges,
        partitions: Option<i32>,
    },
    /// Adopting the topic would make these changes, which can delete records or send keys to other partitions.
    Unconfirmed(Vec<String>),
}

pub fn diff(wanted: &WantedTopic<'_>, found: Option<&FoundTopic>, catalog: &Catalog) -> TopicChange {
    let Some(found) = found else { return TopicChange::Create };
    let config = config_changes(wanted, &found.config.own, catalog);
    let harms = adoption::harms(&config, &found.config, wanted.partitions.map(|wanted| (found.partitions, wanted)));
    let may_have_records = found.may_have_records || tiered::is_on(&found.config.own);
    if wanted.needs_confirmation && may_have_records && !harms.is_empty() {
        return TopicChange::Unconfirmed(harms);
    }
    TopicChange::Update { config, partitions: wanted.partitions.filter(|total| *total > found.partitions) }
}

fn config_changes(wanted: &WantedTopic<'_>, found: &Settings, catalog: &Catalog) -> ConfigChanges {
    let in_place = |key: &String| found.get(key).and_then(|value| catalog.topic_value(key, value));
    let set = wanted.config.iter().filter(|(key, value)| in_place(key).as_ref() != Some(value));
    let removed =
        wanted.earlier_keys.iter().filter(|key| !wanted.config.contains_key(*key) && found.contains_key(*key));
    set.map(|(key, value)| (key.clone(), Some(value.clone()))).chain(removed.map(|key| (key.clone(), None))).collect()
}

#[test]
fn only_what_the_resource_asks_for_or_once_set_is_changed() {
    let catalog = Catalog::for_version("4.3.1".parse().unwrap());
    let settings =
        |pairs: &[(&str, &str)]| Settings::from_iter(pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())));
    let own = settings(&[("retention.ms", "1000"), ("segment.ms", "5"), ("flush.ms", "7")]);
    let found = |may_have_records| FoundTopic {
        partitions: 3,
        config: TopicConfig { own: own.clone(), inherited: Settings::new() },
        may_have_records,
    };
    let (config, earlier_keys) = (settings(&[("retention.ms", "500")]), BTreeSet::from(["segment.ms".to_owned()]));
    let wanted = |partitions, needs_confirmation| WantedTopic {
        partitions,
        config: &config,
        earlier_keys: &earlier_keys,
        needs_confirmation,
    };
    let changes = ConfigChanges::from([("retention.ms".into(), Some("500".into())), ("segment.ms".into(), None)]);
    let update = |partitions| TopicChange::Update { config: changes.clone(), partitions };
    let unconfirmed = TopicChange::Unconfirmed(vec!["change retention.ms from 1000 to 500".into()]);
    let mut only_remote = found(false);
    only_remote.config.own.insert(tiered::TOPIC_ENABLE.into(), "true".into());
    assert_eq!(diff(&wanted(None, true), Some(&only_remote), catalog), unconfirmed);
    for (case, wanted, found, expected) in [
        ("it is missing", wanted(None, false), None, TopicChange::Create),
        ("it is held", wanted(Some(3), false), Some(found(true)), update(None)),
        ("it is to grow", wanted(Some(6), false), Some(found(true)), update(Some(6))),
        ("it is taken over with its records", wanted(None, true), Some(found(true)), unconfirmed),
        ("it is taken over empty", wanted(None, true), Some(found(false)), update(None)),
    ] {
        assert_eq!(diff(&wanted, found.as_ref(), catalog), expected, "{case}");
    }
}
