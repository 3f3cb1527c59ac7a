//! A pool's mutable ConfigMap: the live settings that have been validated, and the keys that are being removed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::Timestamp;
use quorate_api::KafkaFacts;
use quorate_kafka_config::{Catalog, ChangeCost, Roles, Settings, Version, Wanted, restart_defaults, size_defaults};
use quorate_node_spec::{LiveSpec, file};
use quorate_planner::{NodeId, Nodes};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::effects::action::Action;
use crate::effects::event::Event;
use crate::kinds::kafka::config::live::ledger::Keys;
use crate::kinds::kafka::config::{logging, size_keys};
use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::nodes::inventory::Inventory;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::metadata;
use crate::state::{LIVE_ROLLOUT_FILE, REMOVED_FILE, VERSION_ANNOTATION};

type ByVersion = BTreeMap<String, Settings>;

/// Keys that have left the spec. Without this, they could not be told from keys that someone set by hand.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(default)]
pub struct Removed {
    /// Not yet back at their defaults on every node.
    pub removing: BTreeSet<String>,
    /// Overridden with their defaults, on nodes whose config file still had them when they started.
    pub pinned: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct LiveRecord {
    /// By Kafka version.
    pub settings: ByVersion,
    pub removed: Removed,
    pub trial: Option<Trial>,
    /// The nodes that have not been seen with their settings since those last changed.
    pub behind: Nodes,
    /// The default replication factor that a node gets at its next start.
    pub replication: Option<usize>,
    /// Whether that has risen, and nodes have yet to restart for it.
    pub has_grown: bool,
}

/// A change that only its scout may have so far.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Trial {
    /// The settings that the other nodes keep, and that any node starts with. They are stored in the launcher's file.
    #[serde(skip)]
    proven: ByVersion,
    pub scout: Option<NodeId>,
    pub serving: Option<Serving>,
    /// Since when no node of the pool has served.
    pub all_down_since: Option<Timestamp>,
}

/// The scout's process has been seen serving with the change since then.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Serving {
    pub process: String,
    pub since: Timestamp,
}

#[derive(Serialize, Deserialize, Default, PartialEq)]
#[serde(default)]
struct Rollout {
    /// With the settings that are being tried.
    trial: Option<(Trial, ByVersion)>,
    behind: Nodes,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_grown: bool,
}

/// A pool's record, as it is and as it would be.
pub struct RecordChange {
    pub before: Option<LiveRecord>,
    pub after: LiveRecord,
}

impl RecordChange {
    /// Keeps the live settings as they are recorded, until the new ones can be validated.
    pub fn postpone(&mut self) {
        if let Some(before) = &self.before {
            self.after = LiveRecord { has_grown: self.after.has_grown, ..before.clone() };
        }
    }
}

/// The event and the metric for the live keys that change. `changes` are by pool.
pub fn announcements(rendered: &Rendered, changes: &[RecordChange]) -> Vec<Action> {
    let (mut keys, mut nodes) = (BTreeSet::new(), 0);
    for (pool, RecordChange { before, after }) in rendered.pools.iter().zip(changes) {
        let changed = before
            .as_ref()
            .map(|before| Vec::from_iter(changed_keys(&before.settings, &after.settings)))
            .unwrap_or_default();
        nodes += if changed.is_empty() { 0 } else { pool.set.ids.len() };
        keys.extend(changed);
    }
    let keys = Vec::from_iter(keys);
    let event = Event::normal("LiveChange", format!("Applying with no restart: {}", keys.join(", ")));
    let announcements =
        Action::Publish(event).counted(Measurement::Live { change: LiveChangeKind::Settings, nodes, keys });
    if nodes > 0 { announcements } else { Vec::new() }
}

/// The keys that differ for a version that both have.
fn changed_keys<'a>(earlier: &'a ByVersion, later: &'a ByVersion) -> impl Iterator<Item = String> {
    let both = later.iter().filter_map(|(version, now)| Some((earlier.get(version)?, now)));
    both.flat_map(|(then, now)| metadata::changes(then, now).into_keys())
}

fn with_cost(all: &ByVersion, version: Version, roles: Roles, cost: ChangeCost) -> Settings {
    let mut settings = all.get(&version.to_string()).cloned().unwrap_or_default();
    settings.retain(|key, _| Catalog::for_version(version).change_cost(key, roles) == cost);
    settings
}

impl LiveRecord {
    pub fn read(existing: &Existing, pool: &RenderedPool) -> Option<Self> {
        let name = pool.set.layout().live_config();
        let LiveSpec { settings: proven, defaults, .. } = existing.json_file(&name, file::LIVE)?;
        let replication = defaults.get(size_keys::REPLICATION).and_then(|replicas| replicas.parse().ok());
        let Rollout { trial, behind, has_grown } = existing.json_file(&name, LIVE_ROLLOUT_FILE).unwrap_or_default();
        let (trial, settings) = match trial {
            Some((trial, tried)) => (Some(Trial { proven, ..trial }), tried),
            None => (None, proven),
        };
        Some(Self {
            settings,
            removed: existing.json_file(&name, REMOVED_FILE).unwrap_or_default(),
            trial,
            behind,
            replication,
            has_grown,
        })
    }

    /// What the record becomes if the rendered settings are valid. It has an entry for each Kafka version that a node
    /// may start on.
    pub fn next(&self, rendered: &Rendered, pool: &RenderedPool, inventory: &Inventory) -> Self {
        let mut wanted = size_defaults(rendered.staying_brokers().len());
        wanted.extend(pool.settings.all.clone());
        wanted.retain(|key, _| !pool.settings.secret.contains_key(key));
        let entry = |version: Version| {
            let catalog = Catalog::for_version(version);
            let earlier = self.settings.get(&version.to_string());
            let value = |(key, value): (&String, &String)| {
                let is_live = matches!(
                    catalog.change_cost(key, pool.settings.roles),
                    ChangeCost::Live | ChangeCost::ClusterDefault
                );
                let value = if catalog.accepts(key, value) {
                    Some(value)
                } else {
                    earlier.and_then(|earlier| earlier.get(key))
                };
                Some((key.clone(), value.filter(|_| is_live)?.clone()))
            };
            (version.to_string(), wanted.iter().filter_map(value).collect())
        };
        let in_use = inventory.in_use(&pool.set, VERSION_ANNOTATION);
        let versions = in_use.iter().filter_map(|version| version.parse().ok()).chain([rendered.version]);
        self.with_settings(versions.map(entry).collect(), pool.settings.roles)
    }

    pub fn with_settings(&self, settings: ByVersion, roles: Roles) -> Self {
        let mut next = Self { settings, ..self.clone() };
        let kept = next.set_keys();
        next.removed.removing.extend(self.set_keys());
        next.removed.removing.retain(|key| !kept.contains(key));
        next.removed.pinned.retain(|key| !kept.contains(key));

        if next.settings != self.settings {
            let proven = |(version, now): (&String, &Settings)| {
                let known = self.proven().get(version).cloned();
                (version.clone(), known.unwrap_or_else(|| self.proven_for_new_version(version, now, &next.settings)))
            };
            next.trial = Some(Trial {
                proven: next.settings.iter().map(proven).collect(),
                scout: self.scout(),
                serving: None,
                all_down_since: None,
            });
            // Nothing is left to try, as after a revert. A scout that had the change is still in `behind`, and so is
            // reset.
            if next.keys_on_trial(roles).is_empty() {
                next.trial = None;
            }
        }
        next
    }

    /// The proven settings for a version that is new to the record. They leave out the values on trial, or every node
    /// would start with those when it is upgraded.
    fn proven_for_new_version(&self, version: &str, wanted: &Settings, all: &ByVersion) -> Settings {
        let (mut settings, catalog) = (wanted.clone(), version.parse().map(Catalog::for_version));
        for key in changed_keys(self.proven(), all) {
            let earlier = self.proven().values().rev().find_map(|proven| proven.get(&key));
            match earlier.filter(|value| catalog.as_ref().is_ok_and(|catalog| catalog.accepts(&key, value))) {
                Some(value) => settings.insert(key, value.clone()),
                None => settings.remove(&key),
            };
        }
        settings
    }

    /// The proven settings count too: a revert must need no validation, since the trial may have stopped the quorum.
    pub fn has_validated(&self, version: &str, settings: &Settings) -> bool {
        [&self.settings, self.proven()].iter().any(|all| all.get(version) == Some(settings))
    }

    fn proven(&self) -> &ByVersion {
        self.trial.as_ref().map_or(&self.settings, |trial| &trial.proven)
    }

    pub fn scout(&self) -> Option<NodeId> {
        self.trial.as_ref()?.scout
    }

    /// Lets the change go to all the `nodes`.
    pub fn end_trial(&mut self, nodes: Range<NodeId>) {
        if self.trial.take().is_some() {
            self.behind.extend(nodes);
        }
    }

    pub fn keys_on_trial(&self, roles: Roles) -> Vec<String> {
        let live = self.live_keys(roles);
        let changed: Keys = changed_keys(self.proven(), &self.settings).filter(|key| live.contains(key)).collect();
        changed.into_iter().collect()
    }

    pub fn versions(&self) -> impl Iterator<Item = Version> {
        self.settings.keys().filter_map(|version| version.parse().ok())
    }

    /// The keys that are set per node, including those that are being removed.
    pub fn live_keys(&self, roles: Roles) -> Keys {
        let is_live = |key: &String| {
            self.versions().any(|version| Catalog::for_version(version).change_cost(key, roles) == ChangeCost::Live)
        };
        self.keys().filter(is_live).collect()
    }

    fn set_keys(&self) -> BTreeSet<String> {
        self.settings.values().flat_map(Settings::keys).cloned().collect()
    }

    /// The keys to ask a node about.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.set_keys().into_iter().chain(self.removed.removing.clone()).chain(self.removed.pinned.clone())
    }

    /// The settings that Kafka has only cluster-wide, such as `min.insync.replicas`. No scout can try them first.
    pub fn cluster_defaults(&self, version: Version, roles: Roles) -> Settings {
        with_cost(&self.settings, version, roles, ChangeCost::ClusterDefault)
    }

    pub fn wanted(&self, is_scout: bool, version: Version, roles: Roles, from_file: Keys) -> Wanted {
        let live_here = |keys: &Keys| {
            keys.iter()
                .filter(|key| Catalog::for_version(version).change_cost(key, roles) == ChangeCost::Live)
                .cloned()
                .collect()
        };
        Wanted {
            settings: with_cost(
                if is_scout { &self.settings } else { self.proven() },
                version,
                roles,
                ChangeCost::Live,
            ),
            removing: live_here(&self.removed.removing),
            pinned: live_here(&self.removed.pinned),
            from_file,
        }
    }

    /// `defaults` are added to the defaults for the cluster's size.
    pub fn config_map(
        &self,
        rendered: &Rendered,
        pool: &RenderedPool,
        facts: &KafkaFacts,
        defaults: Settings,
        metric_rules: Option<&str>,
    ) -> Child {
        let live = LiveSpec {
            zookeeper: Settings::new(),
            bootstrapping: false,
            peers: rendered.peers(),
            static_voters: if facts.has_static_quorum() { rendered.static_voters() } else { Vec::new() },
            cluster_id: facts.cluster_id.clone().filter(|_| facts.takeover.is_some()),
            node_labels: rendered.intent.node_labels.iter().cloned().collect(),
            defaults: size_keys::defaults(&rendered.intent.spec, rendered.staying_brokers().len())
                .into_iter()
                .chain(restart_defaults())
                .chain(defaults)
                .collect(),
            settings: self.proven().clone(),
        };
        let rollout = Rollout {
            trial: self.trial.clone().map(|trial| (trial, self.settings.clone())),
            behind: self.behind.clone(),
            has_grown: self.has_grown,
        };
        let mut others =
            vec![(file::LOGGING, logging::file(&pool.loggers)), (REMOVED_FILE, json!(self.removed).to_string())];
        others.extend((rollout != Rollout::default()).then(|| (LIVE_ROLLOUT_FILE, json!(rollout).to_string())));
        others.extend(metric_rules.map(|rules| (file::METRIC_RULES, rules.to_owned())));
        pool.set.live_config(&live, others)
    }
}
