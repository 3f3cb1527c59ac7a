//! What is known of each node when live settings are planned.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use quorate_kafka_config::{Catalog, ChangeCost, Convergence, Reported, Roles, Settings, Version, Wanted};
use quorate_planner::{NodeId, Nodes, PodState, Safety};

use crate::kinds::kafka::config::live::ledger::{Keys, Ledger, NodeOverrides};
use crate::kinds::kafka::config::live::record::LiveRecord;
use crate::kinds::kafka::desired::{PodNames, Rendered};
use crate::kinds::kafka::servers::{Report, Servers};
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::ports::kafka::Endpoint;

pub struct LivePool<'a> {
    pub name: &'a str,
    pub ids: Range<NodeId>,
    pub roles: Roles,
    /// Whether Kafka can store a dynamic setting for a single node of it. For dedicated controllers that needs 4.3.
    pub is_addressable: bool,
    /// The keys that only a node's config file sets.
    pub from_file: Keys,
    pub record: &'a mut LiveRecord,
}

/// What was observed.
pub struct LiveView<'a> {
    pub now: Timestamp,
    /// The spec's Kafka version, which a node may not run yet.
    pub version: Version,
    pub reports: &'a BTreeMap<NodeId, Report>,
    /// The nodes whose pods are ready.
    pub ready: Nodes,
    /// The ready nodes that answer, are not fenced and take live changes, each with its process.
    pub serving: BTreeMap<NodeId, String>,
    pub crash_looping: Nodes,
    /// Whether any node still runs in the pod that Strimzi made. Such a node gets nothing live, since it restarts anyway.
    pub has_inherited_pods: bool,
    /// The nodes that have left their pools, and that their StatefulSets still run.
    pub lingering: Nodes,
    /// The nodes that have yet to restart for a new revision.
    pub outdated: Nodes,
    /// The nodes that have caught up with the metadata log.
    pub current: Nodes,
    /// The brokers that are known not to be registered.
    pub unregistered: Nodes,
    pub active_controller: Option<NodeId>,
    pub leader: Option<&'a Endpoint>,
    /// A broker whose metadata is current, and the cluster's dynamic defaults as it has them.
    pub broker: Option<&'a Endpoint>,
    pub cluster_defaults: Option<&'a Settings>,
    pub pods: PodNames,
}

impl<'a> LiveView<'a> {
    pub fn new(rendered: &Rendered, sets: &NodeSets<'_>, servers: &'a Servers, now: Timestamp) -> Self {
        let (kafka, nodes) = (&servers.kafka, || sets.nodes.values());
        let ready: Nodes = nodes().filter(|node| node.serves()).map(|node| node.id).collect();
        let is_fenced =
            |id: &NodeId| kafka.brokers.contains(id) && kafka.placement.as_ref().is_ok_and(|all| !all.is_unfenced(*id));
        let takes_changes = servers.reports.iter().filter(|(_, report)| report.version.is_some());
        let serving = takes_changes.filter(|(id, _)| ready.contains(id) && !is_fenced(id));
        let crash_looping = nodes().filter(|node| {
            node.pod
                .is_some_and(|pod| matches!(pods::state(pod, node.set.server.container), PodState::FailingToStart(_)))
        });
        let is_outdated = |node: &&Node<'_>| !kafka.leaving.contains(&node.id) && !node.outdated_parts().is_empty();
        let replicas = kafka.quorum.iter().flat_map(|quorum| quorum.voters.iter().chain(&quorum.observers));
        let unknown =
            kafka.brokers.iter().filter(|id| servers.current_broker.is_some() && !servers.registered.contains_key(id));
        Self {
            now,
            version: rendered.version,
            reports: &servers.reports,
            serving: serving.map(|(id, report)| (*id, report.endpoint.process.clone())).collect(),
            crash_looping: crash_looping.map(|node| node.id).collect(),
            has_inherited_pods: sets.pods().any(pods::is_inherited),
            lingering: sets.lingering(),
            outdated: nodes().filter(is_outdated).map(|node| node.id).collect(),
            current: replicas.filter(|replica| replica.caught_up).map(|replica| replica.id).collect(),
            unregistered: unknown.copied().collect(),
            active_controller: kafka.leader(),
            leader: servers.leader.as_ref(),
            broker: servers.current_broker.as_ref().map(|(broker, _)| broker),
            cluster_defaults: servers.current_broker.as_ref().map(|(_, defaults)| defaults),
            pods: rendered.pod_names(),
            ready,
        }
    }
}

impl LivePool<'_> {
    /// The settings for one node, or with `None` for every node but the scout.
    pub fn wanted(&self, id: Option<NodeId>, version: Version) -> Wanted {
        self.record.wanted(id.is_some() && id == self.record.scout(), version, self.roles, self.from_file.clone())
    }

    /// Like [`Self::wanted`], with what the ledger adds: the removal of keys that this id had from an earlier spec, and
    /// an override for each cluster-wide default that is meant for the controllers alone.
    pub fn wanted_with(&self, id: NodeId, version: Version, ledger: &Ledger) -> Wanted {
        let (catalog, mut wanted) = (Catalog::for_version(version), self.wanted(Some(id), version));
        let is_live = |key: &&String| catalog.change_cost(key, self.roles) == ChangeCost::Live;
        let NodeOverrides { set, pinned } = ledger.nodes.get(&id).cloned().unwrap_or_default();
        wanted.removing.extend(set.iter().filter(is_live).cloned());
        wanted.pinned.extend(pinned.iter().filter(is_live).cloned());
        for key in
            ledger.cluster.iter().filter(is_live).filter(|key| self.is_addressable && !self.from_file.contains(*key))
        {
            let value = wanted.settings.remove(key).or_else(|| catalog.built_in(key));
            wanted.settings.extend(value.map(|value| (key.clone(), value)));
        }
        wanted
    }
}

/// Drops the keys that the node does not know, as when a later patch release added one. It would never report them as
/// set.
pub fn known_to(reported: &BTreeMap<String, Reported>, mut wanted: Wanted) -> Wanted {
    wanted.settings.retain(|key, _| reported.contains_key(key));
    wanted
}

/// The next change of a node's dynamic config. `None` if the node has not answered.
pub fn step(pool: &LivePool<'_>, id: NodeId, view: &LiveView<'_>, ledger: &Ledger) -> Option<Convergence> {
    let (report, version) = view.reports.get(&id).and_then(|report| Some((report, report.version?)))?;
    let wanted = known_to(&report.config, pool.wanted_with(id, version, ledger));
    let mut step = Catalog::for_version(version).converge(&wanted, &report.config);
    // The right value is not enough if it comes from a cluster default that is about to change.
    let inherits = |key: &String| {
        pool.is_addressable
            && ledger.cluster.contains(key)
            && report.config.get(key).is_some_and(|it| it.node_override.is_none())
    };
    for (key, value) in wanted.settings.into_iter().filter(|(key, _)| inherits(key)) {
        step.not_in_effect.insert(key.clone());
        step.alter.entry(key).or_insert(Some(value));
    }
    Some(step)
}
