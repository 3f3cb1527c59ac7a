//! A pool's mutable ConfigMap: the live settings that have been validated, and the keys on their way out.

use std::collections::{BTreeMap, BTreeSet};

use quorate_kafka_config::{Catalog, Effect, Settings, Version, Wanted, size_defaults};
use quorate_node_spec::{LiveSpec, file};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::logging;
use super::render::{Rendered, RenderedPool, VERSION_ANNOTATION};
use crate::act::{Action, Event};
use crate::children::{Child, Existing};
use crate::metrics::{Tally, Way};
use crate::nodeset::live::Live;
use crate::world::Kind;

const REMOVED_FILE: &str = "removed.json";

/// Keys that have left the spec. Without this, they could not be told from keys that someone set by hand.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(default)]
pub(super) struct Removed {
    /// Not yet back at their defaults on every node.
    pub removing: BTreeSet<String>,
    /// Held at their defaults on nodes that started with them in their file.
    pub pinned: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub(super) struct LiveRecord {
    /// By Kafka version.
    pub settings: BTreeMap<String, Settings>,
    pub removed: Removed,
}

/// A pool's record, as it is and as it would be.
pub(super) struct RecordChange {
    pub before: Option<LiveRecord>,
    pub after: LiveRecord,
}

impl RecordChange {
    pub fn postpone(&mut self) {
        if let Some(before) = &self.before {
            self.after = before.clone();
        }
    }
}

/// `changes` are by pool.
pub(super) fn news(rendered: &Rendered, changes: &[RecordChange]) -> Vec<Action> {
    let (mut keys, mut nodes) = (BTreeSet::new(), 0);
    for (pool, RecordChange { before, after }) in rendered.pools.iter().zip(changes) {
        let changed = before.as_ref().map(|before| after.changed_since(before)).unwrap_or_default();
        nodes += if changed.is_empty() { 0 } else { pool.set.ids.len() };
        keys.extend(changed);
    }
    let keys = Vec::from_iter(keys);
    let event = Event::normal("LiveChange", format!("Applying with no restart: {}", keys.join(", ")));
    let news = Action::Publish(event).counted(Tally::Live { way: Way::Settings, nodes, keys });
    if nodes > 0 { news } else { Vec::new() }
}

impl LiveRecord {
    pub fn read(existing: &Existing<'_>, pool: &RenderedPool) -> Option<Self> {
        fn parse<T: DeserializeOwned>(config: &serde_json::Value, name: &str) -> Option<T> {
            serde_json::from_str(config["data"][name].as_str()?).ok()
        }
        let config = existing.get(Kind::ConfigMap, &pool.set.live_config_name())?;
        Some(Self {
            settings: parse::<LiveSpec>(config, file::LIVE)?.settings,
            removed: parse(config, REMOVED_FILE).unwrap_or_default(),
        })
    }

    /// What the record becomes if the rendered settings pass. There is an entry for each version that a node may start on.
    pub fn next(&self, rendered: &Rendered, pool: &RenderedPool, live: &Live) -> Self {
        let mut wanted = size_defaults(rendered.staying_brokers().len());
        wanted.extend(pool.settings.plain.clone());
        wanted.retain(|key, _| !pool.settings.secret.contains_key(key));
        let entry = |version: Version| {
            let catalog = Catalog::for_version(version);
            let earlier = self.settings.get(&version.to_string());
            let value = |(key, value): (&String, &String)| {
                let live = matches!(catalog.effect(key, pool.settings.roles), Effect::Live | Effect::ClusterDefault);
                let value = if catalog.accepts(key, value) {
                    Some(value)
                } else {
                    earlier.and_then(|earlier| earlier.get(key))
                };
                Some((key.clone(), value.filter(|_| live)?.clone()))
            };
            (version.to_string(), wanted.iter().filter_map(value).collect())
        };
        let in_use = live.in_use(&pool.set, VERSION_ANNOTATION);
        let versions = in_use.iter().filter_map(|version| version.parse().ok()).chain([rendered.version]);
        let mut next = Self { settings: versions.map(entry).collect(), removed: self.removed.clone() };

        let kept = next.set_keys();
        next.removed.removing.extend(self.set_keys());
        next.removed.removing.retain(|key| !kept.contains(key));
        next.removed.pinned.retain(|key| !kept.contains(key));
        next
    }

    /// The keys that differ for a version that both records have.
    fn changed_since(&self, earlier: &Self) -> Vec<String> {
        let both = self.settings.iter().filter_map(|(version, now)| Some((earlier.settings.get(version)?, now)));
        both.flat_map(|(then, now)| crate::metadata::changes(then, now).into_keys()).collect()
    }

    fn set_keys(&self) -> BTreeSet<String> {
        self.settings.values().flat_map(Settings::keys).cloned().collect()
    }

    /// The keys to ask a node about.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.set_keys().into_iter().chain(self.removed.removing.clone()).chain(self.removed.pinned.clone())
    }

    pub fn with_effect(&self, version: Version, pool: &RenderedPool, effect: Effect) -> Settings {
        let mut settings = self.settings.get(&version.to_string()).cloned().unwrap_or_default();
        settings.retain(|key, _| Catalog::for_version(version).effect(key, pool.settings.roles) == effect);
        settings
    }

    pub fn wanted(&self, version: Version, pool: &RenderedPool) -> Wanted {
        let live_here = |keys: &BTreeSet<String>| {
            keys.iter()
                .filter(|key| Catalog::for_version(version).effect(key, pool.settings.roles) == Effect::Live)
                .cloned()
                .collect()
        };
        Wanted {
            settings: self.with_effect(version, pool, Effect::Live),
            removing: live_here(&self.removed.removing),
            pinned: live_here(&self.removed.pinned),
            from_file: pool.settings.fixed.keys().chain(pool.settings.secret.keys()).cloned().collect(),
        }
    }

    pub fn config_map(&self, rendered: &Rendered, pool: &RenderedPool) -> Child {
        let live = LiveSpec {
            zookeeper: Settings::new(),
            founding: false,
            peers: rendered.peers(),
            node_labels: rendered.intent.node_labels.iter().cloned().collect(),
            defaults: size_defaults(rendered.staying_brokers().len()),
            settings: self.settings.clone(),
        };
        let others =
            vec![(file::LOGGING, logging::file(&pool.loggers)), (REMOVED_FILE, json!(self.removed).to_string())];
        pool.set.live_config(&live, others)
    }
}
