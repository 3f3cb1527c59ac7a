//! Comparing the recorded live settings with what each node reports, and the changes that close the gap. Pure.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Notice, StatusReason};
use quorate_clients::kafka::{AlterMode, ConfigTarget};
use quorate_kafka_config::{Catalog, Effect, Settings};
use quorate_planner::NodeId;

use super::live_record::{LiveRecord, Removed};
use super::observe::Servers;
use super::render::{Rendered, RenderedPool};
use crate::act::Action;
use crate::conditions::notice;
use crate::effects::Chain;
use crate::metrics::{Tally, Way};
use crate::world::{Endpoint, KafkaChange};

#[derive(Default)]
pub(super) struct LiveChanges {
    pub chains: Vec<Chain>,
    pub blockers: Vec<Notice>,
    /// Removed keys that a node can only forget by restarting.
    pub needs_restart: BTreeMap<NodeId, BTreeSet<String>>,
    /// Whether the partitions' minimum is about to change, which would void a safety check.
    pub minimum_changes: bool,
    /// A broker that is stopped while its request handlers shrink can hang in shutdown.
    pub resizes_handlers: bool,
}

/// `records` are by pool. Removals that are complete are struck from them.
pub(super) fn converge(rendered: &Rendered, records: &mut [LiveRecord], servers: &Servers) -> LiveChanges {
    let mut changes = LiveChanges::default();
    let mut defaults = Settings::new();
    for (pool, record) in rendered.pools.iter().zip(records) {
        record.removed = changes.converge_pool(pool, record, servers);
        defaults.extend(record.with_effect(rendered.version, pool, Effect::ClusterDefault));
    }
    if let Some((broker, in_force)) = &servers.informed {
        defaults.retain(|key, value| in_force.get(key) != Some(value));
        changes.minimum_changes = !defaults.is_empty();
        changes.await_keys("the cluster", defaults.keys());
        changes.alter(
            Some(broker),
            ConfigTarget::ClusterDefault,
            defaults.into_iter().map(|(key, value)| (key, Some(value))).collect(),
        );
    }
    changes
}

impl LiveChanges {
    fn converge_pool(&mut self, pool: &RenderedPool, record: &LiveRecord, servers: &Servers) -> Removed {
        let mut left = Removed::default();
        for id in pool.set.ids.clone() {
            let Some((report, version)) = servers.reports.get(&id).and_then(|report| Some((report, report.version?)))
            else {
                // A silent node may still have any of them.
                left.removing.extend(record.removed.removing.clone());
                left.pinned.extend(record.removed.pinned.clone());
                continue;
            };
            let step = Catalog::for_version(version).converge(&record.wanted(version, pool), &report.config);
            // A node that has dropped its overrides looks done with every key, until the alter revives them.
            let unfinished = record
                .removed
                .removing
                .iter()
                .filter(|key| !step.alter.is_empty() || step.not_in_effect.contains(*key));
            left.removing.extend(unfinished.cloned());
            self.resizes_handlers |= step.alter.contains_key("num.io.threads");
            left.pinned.extend(step.still_pinned);

            // A broker validates its own changes. Those of a controller are taken only by the active one.
            let at = if pool.settings.roles.broker { Some(&report.endpoint) } else { servers.leader.as_ref() };
            self.await_keys(&format!("node {id}"), step.not_in_effect.difference(&step.needs_restart));
            self.alter(at, ConfigTarget::Node(id), step.alter);
            self.needs_restart.insert(id, step.needs_restart);

            let differing =
                pool.loggers.iter().filter(|(name, level)| report.loggers.get(*name).is_some_and(|now| now != *level));
            let levels: BTreeMap<_, _> = differing.map(|(name, level)| (name.clone(), Some(level.clone()))).collect();
            self.await_keys(&format!("the loggers of node {id}"), levels.keys());
            let keys: Vec<String> = levels.keys().cloned().collect();
            if !keys.is_empty() {
                let change =
                    KafkaChange::Config { target: ConfigTarget::Loggers(id), changes: levels, mode: AlterMode::Apply };
                let tally = Tally::Live { way: Way::LogLevels, nodes: 1, keys };
                self.chains.push(Action::Kafka(report.endpoint.clone(), change).counted(tally));
            }
        }
        left.pinned.retain(|key| !left.removing.contains(key));
        left
    }

    fn alter(&mut self, at: Option<&Endpoint>, target: ConfigTarget, changes: BTreeMap<String, Option<String>>) {
        if let Some(at) = at.filter(|_| !changes.is_empty()) {
            self.chains
                .push(vec![Action::Kafka(at.clone(), KafkaChange::Config { target, changes, mode: AlterMode::Apply })]);
        }
    }

    fn await_keys<'a>(&mut self, place: &str, keys: impl Iterator<Item = &'a String>) {
        let keys: Vec<&str> = keys.map(String::as_str).collect();
        if !keys.is_empty() {
            self.blockers.push(notice(
                StatusReason::LiveChangePending,
                format!("not yet in effect on {place}: {}", keys.join(", ")),
            ));
        }
    }
}
