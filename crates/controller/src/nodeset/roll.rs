//! Between Kubernetes and the planner: what it is told about sets of nodes.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{Restarts, RollStatus, Unprotected, keys};
use quorate_planner::{Blocker, Desired, Forecast, NodeId, Nodes, Observed, Plan, Policy, Pool, Reason, Safety};

use super::budget::Budgets;
use super::live::Live;
use super::node::Node;
use super::record::{recall, store};
use super::resize::Resizes;
use super::{NodeSet, pods};
use crate::children::Existing;
use crate::world::World;

/// Tokens are the user's text, and end up in status.
const LONGEST_TOKEN: usize = 200;

/// What only the servers can tell about a node.
#[derive(Default)]
pub(crate) struct Findings {
    pub zone: Option<String>,
    pub requests: Vec<Reason>,
}

/// All the sets of one resource.
pub(crate) struct Fleet<'a> {
    pub(super) sets: Vec<&'a NodeSet>,
    pub(super) live: &'a Live,
    pub nodes: BTreeMap<NodeId, Node<'a>>,
    /// The nodes to which no change is rolled out.
    pub leaving: Nodes,
    /// Whether anything that landed on a node just before it left would have been missed by now.
    pub is_complete: bool,
    /// Whether a plan comes with all the waves that would follow.
    pub forecasts: bool,
    /// The sets whose desired revision's config has yet to be written.
    pub(super) unconfigured: BTreeSet<String>,
}

impl<'a> Fleet<'a> {
    pub fn new(sets: Vec<&'a NodeSet>, live: &'a Live, existing: &Existing<'_>) -> Self {
        let nodes = sets.iter().flat_map(|set| set.ids.clone().map(move |id| (id, Node::new(set, id, live)))).collect();
        let lacks_config =
            |set: &&&NodeSet| set.fixed_config().iter().any(|child| existing.get(child.kind, &child.name).is_none());
        let unconfigured = sets.iter().filter(lacks_config).map(|set| set.name()).collect();
        Self { sets, live, nodes, leaving: Nodes::new(), is_complete: true, forecasts: false, unconfigured }
    }

    /// Whether its StatefulSet is to shrink, or to be deleted and made anew.
    pub(super) fn disowns_pods(&self, set: &NodeSet) -> bool {
        self.live.sets.get(&set.name()).is_some_and(|live| {
            let shrinks = self.live.running_end(&set.name()).is_some_and(|end| end > set.ids.end);
            shrinks || set.has_outgrown(live) || set.corrects_class(self.live)
        })
    }

    pub(super) fn budgets(&self) -> Option<Budgets<'a>> {
        let is_lasting = |set: &&NodeSet| {
            self.live.sets.get(&set.name()).is_some_and(|live| {
                let has_adopted = live.status.as_ref().is_some_and(|status| status.observed_generation.is_some());
                has_adopted && live.metadata.deletion_timestamp.is_none() && !self.disowns_pods(set)
            })
        };
        let is_surplus = |pod: &Pod| self.pods().all(|own| own.metadata.uid != pod.metadata.uid);
        let are_owned = self.sets.iter().all(is_lasting) && !self.live.node_pods().any(is_surplus);
        self.sets.first().map(|set| Budgets { set, live: self.live, are_owned })
    }

    /// Until then, an eviction could void any safety check.
    pub fn evictions_closed(&self) -> bool {
        self.budgets().is_some_and(|budgets| budgets.are_closed())
    }

    /// Asks Kubernetes what it can change in place.
    pub async fn resizes(&self, world: &World, existing: &Existing<'_>, paused: bool) -> Resizes {
        let mut resizes = Resizes::default();
        for set in &self.sets {
            let nodes = self.nodes.range(set.ids.clone()).filter(|(id, _)| !self.leaving.contains(id));
            resizes.add(world, &nodes.map(|(_, node)| node).collect::<Vec<_>>(), existing, paused).await;
        }
        resizes
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Pod> {
        self.nodes.values().filter_map(|node| node.pod)
    }

    /// The nodes whose pods are not ready, and the wave.
    pub fn down(&self, roll: &RollStatus) -> Nodes {
        let unready = self.nodes.values().filter(|node| !node.serves()).map(|node| node.id);
        unready.chain(roll.wave.iter().map(|member| member.id)).collect()
    }

    /// The nodes on whose claims a server has been seen running.
    pub fn used(&self) -> Nodes {
        self.nodes.values().filter(|node| node.is_marked()).map(|node| node.id).collect()
    }

    /// The nodes that have left their pools, and that their StatefulSets still run.
    pub fn lingering(&self) -> Nodes {
        self.sets.iter().flat_map(|set| set.ids.end..self.live.running_end(&set.name()).unwrap_or_default()).collect()
    }

    /// The nodes whose claims are being deleted.
    pub fn doomed(&self) -> Nodes {
        self.nodes.values().filter(|node| node.claim_is_going()).map(|node| node.id).collect()
    }

    /// A new token is owed by the pods that exist now, and by no later one.
    pub fn take_token(&self, roll: &mut RollStatus, token: Option<&String>) {
        let uids: Vec<String> = self.live.node_pods().filter_map(ResourceExt::uid).collect();
        match token.map(|token| short_token(token)) {
            Some(token) if roll.token.as_ref() != Some(&token) => (roll.token, roll.token_pods) = (Some(token), uids),
            _ => roll.token_pods.retain(|uid| uids.contains(uid)),
        }
    }

    /// Plans, and leaves the planner's record in `roll`.
    pub fn plan(
        &self,
        world: &World,
        policy: Policy,
        safety: &dyn Safety,
        mut findings: BTreeMap<NodeId, Findings>,
        resizes: &Resizes,
        roll: &mut RollStatus,
    ) -> (Plan, Forecast) {
        let pool = |set: &&NodeSet| Pool {
            name: set.name(),
            nodes: set.ids.clone(),
            votes: set.votes,
            revision: set.revision.hash(),
        };
        let pods = self.nodes.values().filter_map(|node| {
            let pod = observe_pod(world, self.live, node, roll, findings.remove(&node.id).unwrap_or_default())?;
            Some((node.id, quorate_planner::Pod { resizes: resizes.in_place.contains(&node.id), ..pod }))
        });
        // A preview writes no config, and plans as if it had.
        let observe =
            |set: &NodeSet| set.observe(self.live, !self.forecasts && self.unconfigured.contains(&set.name()));
        let observed = Observed {
            now: world.clock.now().into(),
            pods_read_at: self.live.read_at.into(),
            sets: self.sets.iter().map(|set| (set.name(), observe(set))).collect(),
            pods: pods.collect(),
            used: self.used(),
            evictions_closed: self.evictions_closed(),
            record: recall(roll),
            safety,
        };
        let desired = Desired { pools: self.sets.iter().map(pool).collect(), leaving: self.leaving.clone(), policy };
        let plan = quorate_planner::plan(&desired, &observed);
        store(&plan.record, roll);
        (plan, if self.forecasts { quorate_planner::forecast(&desired, &observed) } else { Forecast::default() })
    }
}

/// One node at a time.
pub(crate) fn policy(world: &World, restarts: Option<&Restarts>, hold: Option<Blocker>) -> Policy {
    let closed_until = restarts.and_then(|restarts| restarts.closed_until(world.clock.now()));
    Policy {
        max_parallel: 1,
        soak: restarts.and_then(Restarts::soak_duration).unwrap_or_default(),
        probation: restarts.unwrap_or(&Restarts::default()).probation_duration().unwrap_or_default(),
        hold,
        is_held_by_user: restarts.is_some_and(|restarts| restarts.hold),
        window: closed_until.map(|until| Blocker::OutsideWindow { until: until.to_string() }),
    }
}

/// `holders` is the number of nodes that are to hold data.
pub(crate) fn allows_unprotected(restarts: Option<&Restarts>, holders: usize) -> bool {
    restarts.and_then(|restarts| restarts.unprotected).map_or(holders < 3, |policy| policy == Unprotected::Allow)
}

pub(crate) fn short_token(token: &str) -> String {
    if token.len() > LONGEST_TOKEN { crate::digest::digest(&token.into()) } else { token.to_owned() }
}

fn observe_pod(
    world: &World,
    live: &Live,
    node: &Node<'_>,
    roll: &RollStatus,
    findings: Findings,
) -> Option<quorate_planner::Pod> {
    let pod = node.pod?;
    let uid = pod.uid()?;
    let mut requests = findings.requests;
    requests.extend(roll.token.clone().filter(|_| roll.token_pods.contains(&uid)).map(Reason::ClusterToken));
    requests.extend(pod.annotations().get(keys::RESTART).map(|token| Reason::PodToken(short_token(token))));
    requests.extend(node.reason_to_remount(world.clock.now()));
    requests.extend(node.reason_to_schedule_again(live));
    // The new volume would be as small as the old.
    let is_early = node.serves()
        && node.awaited_growth().is_some()
        && live.sets.get(&node.set.name()).is_none_or(|set| node.set.has_outgrown(set));
    requests
        .extend((pods::asks_for(pod, keys::REPLACE) && !is_early || node.claim_is_going()).then_some(Reason::Replace));
    requests.extend(world.hosts.reason_to_leave(pod, node.serves(), world.clock.now()));
    requests.extend(pods::asks_for(pod, keys::FORCE_RESTART).then_some(Reason::Forced));
    let (server_restarts, sidecar_restarts) = pods::restart_counts(pod, node.set.server.container);
    Some(quorate_planner::Pod {
        uid,
        server_restarts,
        sidecar_restarts,
        revision: pod.annotations().get(keys::REVISION).cloned().unwrap_or_default(),
        resizes: false,
        claim_is_going: node.claim_is_going(),
        state: pods::state(pod, node.set.server.container),
        zone: findings.zone,
        requests,
    })
}
