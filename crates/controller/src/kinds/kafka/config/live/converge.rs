//! Compares the recorded live settings with what each node reports, and plans the changes in between. Pure.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use quorate_api::{Notice, StatusReason};
use quorate_clients::kafka::{ConfigChanges, ConfigTarget};
use quorate_kafka_config::{Catalog, Convergence, Settings, Version, Wanted};
use quorate_planner::NodeId;

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::Chain;
use crate::kinds::kafka::config::live::ledger::{Keys, Ledger, NodeOverrides};
use crate::kinds::kafka::config::live::record::{LiveRecord, Removed};
use crate::kinds::kafka::config::live::view::{LivePool, LiveView, step};
use crate::kinds::kafka::config::live::{cluster_default, scout};
use crate::kinds::kafka::config::logging;
use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::servers::{Report, Servers};
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::nodes::node_sets::NodeSets;
use crate::ports::kafka::{Endpoint, KafkaChange};

#[derive(Default)]
pub struct LiveChanges {
    pub chains: Vec<Chain>,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    /// The keys that a node can only take or forget by restarting.
    pub needs_restart: BTreeMap<NodeId, BTreeSet<String>>,
    /// Whether the cluster's `min.insync.replicas` is about to change, which would void a safety check.
    pub min_isr_changes: bool,
    /// Whether `num.io.threads` is about to change. A broker that is stopped while that pool shrinks can hang in
    /// shutdown.
    pub resizes_handlers: bool,
}

/// `records` are by pool. They and the ledger are updated, and must be stored before any of the changes is made.
pub fn converge(
    rendered: &Rendered,
    records: &mut [LiveRecord],
    ledger: &mut Ledger,
    sets: &NodeSets<'_>,
    servers: &Servers,
    now: Timestamp,
) -> LiveChanges {
    let voting = rendered.pools.iter().zip(&*records).filter(|(pool, _)| pool.set.votes);
    let reaches_controllers =
        voting.flat_map(|(_, record)| record.versions()).all(Version::configures_single_controllers);
    let mut pools: Vec<LivePool<'_>> = (rendered.pools.iter().zip(records))
        .map(|(pool, record)| LivePool {
            name: &pool.set.pool,
            ids: pool.set.ids.clone(),
            roles: pool.settings.roles,
            is_addressable: pool.settings.roles.broker || reaches_controllers,
            from_file: pool.settings.file_keys(),
            record,
        })
        .collect();
    let view = LiveView::new(rendered, sets, servers, now);
    let mut changes = settings(&mut pools, &view, ledger);
    rendered.pools.iter().for_each(|pool| changes.log_levels(pool, &view));
    changes
}

pub fn settings(pools: &mut [LivePool<'_>], view: &LiveView<'_>, ledger: &mut Ledger) -> LiveChanges {
    let keys = pools.iter().flat_map(|pool| pool.record.live_keys(pool.roles));
    ledger.admit(pools.iter().flat_map(|pool| pool.ids.clone()), keys);
    let mut changes = LiveChanges { blockers: scout::advance(pools, view, ledger), ..LiveChanges::default() };

    let is_trying = pools.iter().any(|pool| pool.record.trial.is_some());
    // An inherited pod gets no override, so a default that is meant for the controllers would reach it too.
    let shared = (!is_trying && !view.has_inherited_pods).then(|| cluster_default::step(pools, view, ledger));
    if let (Some(shared), Some(in_force)) = (&shared, view.cluster_defaults) {
        // The broker that listed the defaults may lag, so a key stays in the ledger while any node still reports it.
        let is_reported = |key: &String| {
            view.reports.values().any(|it| it.config.get(key).is_some_and(|it| it.cluster_default.is_some()))
        };
        ledger.cluster.retain(|key| in_force.contains_key(key) || shared.alter.contains_key(key) || is_reported(key));
        ledger.cluster.extend(shared.alter.keys().cloned());
    }
    for pool in pools.iter_mut() {
        changes.converge_pool(pool, view, ledger, shared.as_ref().map(|shared| &shared.carried));
    }
    let shared = shared.unwrap_or_default().alter;
    changes.await_keys("the controllers", shared.keys());
    // A cluster-wide default changes only once every other node has its own override.
    if changes.chains.is_empty() {
        changes.resizes_handlers |= shared.contains_key("num.io.threads");
        changes.alter(view.broker, ConfigTarget::ClusterDefault, shared);
    }
    for pool in pools.iter() {
        let down = pool.ids.clone().filter(|id| step(pool, *id, view, ledger).is_none());
        down.for_each(|id| changes.reset_down_node(pool, id, view, ledger));
    }

    let mut defaults: Settings =
        pools.iter().flat_map(|pool| pool.record.cluster_defaults(view.version, pool.roles)).collect();
    defaults.retain(|key, value| view.cluster_defaults.is_some_and(|in_force| in_force.get(key) != Some(value)));
    changes.min_isr_changes = !defaults.is_empty();
    changes.await_keys("the cluster", defaults.keys());
    let defaults = defaults.into_iter().map(|(key, value)| (key, Some(value))).collect();
    changes.alter(view.broker, ConfigTarget::ClusterDefault, defaults);
    changes
}

impl LiveChanges {
    /// `carried` are the keys that reach controllers before 4.3 as cluster-wide defaults. `None` while that is not
    /// known.
    fn converge_pool(
        &mut self,
        pool: &mut LivePool<'_>,
        view: &LiveView<'_>,
        ledger: &mut Ledger,
        carried: Option<&Keys>,
    ) {
        // `left` collects the removed keys that some node may still have. During a trial that is all of them.
        let mut left = if pool.record.trial.is_some() { pool.record.removed.clone() } else { Removed::default() };
        pool.record.behind.retain(|id| pool.ids.contains(id) && pool.is_addressable);
        for id in pool.ids.clone() {
            let (Some(step), Some(report)) = (step(pool, id, view, ledger), view.reports.get(&id)) else {
                // A node that does not answer may still have any of them.
                left.removing.extend(pool.record.removed.removing.clone());
                left.pinned.extend(pool.record.removed.pinned.clone());
                continue;
            };
            // Kafka can ignore all of a node's overrides until the next alter, and a key then only seems to be removed.
            // So it counts as removed only when no alter is left.
            let removing = pool.record.removed.removing.iter();
            left.removing
                .extend(removing.filter(|key| !step.alter.is_empty() || step.not_in_effect.contains(*key)).cloned());
            left.pinned.extend(step.still_pinned.iter().filter(|_| pool.is_addressable).cloned());
            let wanted = pool.wanted_with(id, report.version.unwrap_or(view.version), ledger);
            self.warn_of_unknown(pool, wanted.settings.keys().filter(|key| !report.config.contains_key(*key)));
            self.await_keys(&view.pods.of(id), step.not_in_effect.difference(&step.needs_restart));
            if !pool.is_addressable {
                let stranded = step.alter.into_keys().filter(|key| carried.is_some_and(|all| !all.contains(key)));
                self.clear_controller(id, report, view, ledger);
                self.needs_restart.insert(id, stranded.chain(step.needs_restart).collect());
                continue;
            }

            let is_settled = step.alter.is_empty() && view.current.contains(&id);
            if is_settled && pool.record.scout() != Some(id) {
                pool.record.behind.remove(&id);
            }
            update_ledger(ledger.nodes.entry(id).or_default(), &wanted, &step, report, is_settled);
            self.resizes_handlers |= step.alter.contains_key("num.io.threads");
            // A broker validates its own changes. A dedicated controller's changes must go to the active controller.
            let at = if pool.roles.broker { Some(&report.endpoint) } else { view.leader };
            self.alter(at, ConfigTarget::Node(id), step.alter);
            self.needs_restart.insert(id, step.needs_restart);
        }
        left.pinned.retain(|key| !left.removing.contains(key));
        pool.record.removed = left;
    }

    /// After a rollback from Kafka 4.3, a dedicated controller's own overrides would hide the cluster's default for good.
    /// Only an active controller that still runs 4.3 can remove them.
    fn clear_controller(&mut self, id: NodeId, report: &Report, view: &LiveView<'_>, ledger: &mut Ledger) {
        let mut set = ledger.keys_of(id);
        set.retain(|key| report.config.get(key).is_some_and(|it| it.node_override.is_some()));
        let active = view.active_controller.and_then(|id| view.reports.get(&id)?.version);
        match active.filter(|_| !set.is_empty()).map(Version::configures_single_controllers) {
            Some(true) => {
                self.alter(view.leader, ConfigTarget::Node(id), set.iter().map(|key| (key.clone(), None)).collect())
            }
            Some(false) => {
                let (pod, keys) = (view.pods.of(id), Vec::from_iter(set.clone()).join(", "));
                let message = format!(
                    "the controller in {pod} has dynamic settings ({keys}) that Kafka can remove only from 4.3 on: raise spec.version again, wait for Ready, and lower it once more"
                );
                self.blockers.push(notice(StatusReason::LiveChangeFailed, message));
            }
            None => {}
        }
        ledger.nodes.insert(id, NodeOverrides { set, pinned: Keys::new() });
    }

    /// A node that is down starts with the overrides that Kafka has stored for it, and one of them may be why it is
    /// down. So they are replaced through the active controller.
    fn reset_down_node(&mut self, pool: &LivePool<'_>, id: NodeId, view: &LiveView<'_>, ledger: &Ledger) {
        let stored = ledger.nodes.get(&id).map(|overrides| overrides.set.clone()).unwrap_or_default();
        if stored.is_empty() || !pool.record.behind.contains(&id) || view.unregistered.contains(&id) {
            return;
        }
        if view.leader.is_none() && pool.roles.controller && view.crash_looping.contains(&id) {
            let (pod, keys) = (view.pods.of(id), Vec::from_iter(stored.clone()).join(", "));
            let message = format!(
                "{pod} fails to start, perhaps because of a live setting ({keys}), and with no quorum nothing can change that setting. Revert the spec, and follow \"A live setting has stopped the quorum\" in docs/guides/recovering.md"
            );
            self.blockers.push(notice(StatusReason::LiveChangeFailed, message));
        }
        let (catalog, mut wanted) = (Catalog::for_version(view.version), pool.wanted_with(id, view.version, ledger));
        // The default is set explicitly. Deleting the override could bring back an old value from the node's config
        // file.
        let default = |key: &String| {
            view.cluster_defaults.and_then(|all| all.get(key).cloned()).or_else(|| catalog.built_in(key))
        };
        let change = |key: String| {
            let value =
                wanted.settings.remove(&key).or_else(|| default(&key).filter(|_| !pool.from_file.contains(&key)));
            (key, value)
        };
        self.alter(view.leader, ConfigTarget::Node(id), stored.into_iter().map(change).collect());
    }

    fn log_levels(&mut self, pool: &RenderedPool, view: &LiveView<'_>) {
        for (id, report) in view.reports.range(pool.set.ids.clone()).filter(|(_, report)| report.version.is_some()) {
            let change = |(name, wanted): (&String, &String)| {
                let level = logging::level_to_set(wanted, report.loggers.get(name)?)?;
                Some((name.clone(), Some(level.to_owned())))
            };
            let levels: ConfigChanges = pool.loggers.iter().filter_map(change).collect();
            self.await_keys(&format!("the loggers of {}", view.pods.of(*id)), levels.keys());
            if !levels.is_empty() {
                let measurement = Measurement::Live {
                    change: LiveChangeKind::LogLevels,
                    nodes: 1,
                    keys: levels.keys().cloned().collect(),
                };
                let change = KafkaChange::Config { target: ConfigTarget::Loggers(*id), changes: levels };
                self.chains.push(Action::Kafka(report.endpoint.clone(), change).counted(measurement));
            }
        }
    }

    fn alter(&mut self, at: Option<&Endpoint>, target: ConfigTarget, changes: ConfigChanges) {
        if let Some(at) = at.filter(|_| !changes.is_empty()) {
            self.chains.push(vec![Action::Kafka(at.clone(), KafkaChange::Config { target, changes })]);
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

    fn warn_of_unknown<'a>(&mut self, pool: &LivePool<'_>, keys: impl Iterator<Item = &'a String>) {
        for key in keys {
            let message = format!("config[{key}]: the Kafka that the pool {} runs does not know the key", pool.name);
            let warning = notice(StatusReason::UnknownSetting, message);
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

/// Records the keys that are set or about to be. A key is dropped only once the node has caught up and is seen without
/// it.
fn update_ledger(entry: &mut NodeOverrides, wanted: &Wanted, step: &Convergence, report: &Report, is_settled: bool) {
    let is_stored = |key: &&String| report.config.get(*key).is_some_and(|it| it.node_override.is_some());
    if is_settled {
        entry.set.retain(|key| wanted.settings.contains_key(key) || step.needs_restart.contains(key));
        entry.pinned.clone_from(&step.still_pinned);
    }
    let altered = step.alter.iter().filter(|(_, value)| value.is_some()).map(|(key, _)| key);
    entry.set.extend(wanted.settings.keys().chain(&step.not_in_effect).filter(is_stored).chain(altered).cloned());
}
