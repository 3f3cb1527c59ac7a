//! Asks `quorate_planner` which nodes restart next. `docs/concepts/restarts.md` has its rules.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kube::ResourceExt;
use quorate_api::{Restarts, RollStatus, Unprotected, keys};
use quorate_planner::{
    Blocker, Desired, Forecast, NodeId, Nodes, Observed, Plan, PodState, Policy, Pool, Reason, Safety,
};

use crate::digest::digest;
use crate::memory::draining::Drains;
use crate::nodes::inventory::Inventory;
use crate::nodes::node::Node;
use crate::nodes::node_set::NodeSet;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::{crashes, drain, pods, roll_record};

/// A restart token is stored in the status, so a longer one is hashed.
const LONGEST_TOKEN: usize = 200;

/// What only the kind can tell about a node.
#[derive(Default)]
pub struct NodeFacts {
    /// If set, it is used instead of the zone that was copied onto its pod.
    pub zone: Option<String>,
    /// Its reasons to restart, apart from its revision and its annotations.
    pub reasons: Vec<Reason>,
    /// Why its server can never start in this pod, although Kubernetes sees nothing wrong.
    pub failure: Option<String>,
}

/// What the planner is told, whatever the kind.
pub struct RollingRestart<'a> {
    pub sets: &'a NodeSets<'a>,
    pub drains: &'a Drains,
    /// The nodes that reach their revision by an in-place resize.
    pub resized_in_place: &'a Nodes,
    pub now: Timestamp,
    pub is_preview: bool,
}

impl RollingRestart<'_> {
    /// Stores what the planner must remember in `roll`. The forecast is computed only for a preview.
    pub fn plan(
        &self,
        policy: Policy,
        safety: &dyn Safety,
        facts: &BTreeMap<NodeId, NodeFacts>,
        roll: &mut RollStatus,
    ) -> (Plan, Forecast) {
        let NodeSets { sets, inventory, nodes, leaving, unconfigured } = self.sets;
        let pool = |set: &&NodeSet| Pool {
            name: set.name(),
            pods: set.layout().pods,
            nodes: set.ids.clone(),
            votes: set.votes,
            revision: set.revision.hash(),
        };
        let desired = Desired { pools: sets.iter().map(pool).collect(), leaving: leaving.clone(), policy };

        // A preview writes no ConfigMap, and plans as if it had.
        let observe = |set: &NodeSet| set.observe(inventory, !self.is_preview && unconfigured.contains(&set.name()));
        let pods = nodes.values().filter_map(|node| Some((node.id, self.pod(node, facts.get(&node.id), roll)?)));
        let observed = Observed {
            now: self.now.into(),
            pods_read_at: inventory.read_at.into(),
            sets: sets.iter().map(|set| (set.name(), observe(set))).collect(),
            pods: pods.collect(),
            used: self.sets.used(),
            evictions_closed: self.sets.evictions_closed(),
            record: roll_record::recall(roll),
            safety,
        };
        let plan = quorate_planner::plan(&desired, &observed);
        let scaled_away = self.served_outside_the_pools(roll);
        roll_record::store(&plan.record, roll);
        roll.served.extend(scaled_away);
        (plan, if self.is_preview { quorate_planner::forecast(&desired, &observed) } else { Forecast::default() })
    }

    /// A pod that was scaled away may still run when its pool grows again. If it then hangs, the planner must still
    /// know that it has served.
    fn served_outside_the_pools(&self, roll: &RollStatus) -> Vec<String> {
        let planned = BTreeSet::from_iter(self.sets.pods().filter_map(ResourceExt::uid));
        let others = self.sets.inventory.node_pods().filter_map(ResourceExt::uid).filter(|uid| !planned.contains(uid));
        let others = BTreeSet::from_iter(others);
        let is_other = |process: &&String| process.split_once('/').is_some_and(|(uid, _)| others.contains(uid));
        roll.served.iter().filter(is_other).cloned().collect()
    }

    fn pod(&self, node: &Node<'_>, facts: Option<&NodeFacts>, roll: &RollStatus) -> Option<quorate_planner::Pod> {
        let (pod, container) = (node.pod?, node.set.server.container);
        let uid = pod.uid()?;
        let mut requests = facts.map(|facts| facts.reasons.clone()).unwrap_or_default();
        requests.extend(roll.token.clone().filter(|_| roll.token_pods.contains(&uid)).map(Reason::ClusterToken));
        requests.extend(pod.annotations().get(keys::RESTART).map(|token| Reason::PodToken(short_token(token))));
        requests.extend(node.reason_to_remount(self.now));
        requests.extend(node.reason_to_schedule_again(self.sets.inventory));
        requests.extend(self.is_to_be_replaced(node).then_some(Reason::Replace));
        requests.extend(drain::reason_to_leave(self.drains, pod, node.serves(), self.now));
        requests.extend(pods::asks_for(pod, keys::FORCE_RESTART).then_some(Reason::Forced));
        let (server_restarts, sidecar_restarts) = pods::restart_counts(pod, container);
        let failure = facts.and_then(|facts| facts.failure.clone());
        let is_spared = failure.is_none() && node.lacks_only_leaving_volumes();
        Some(quorate_planner::Pod {
            uid,
            server_restarts,
            sidecar_restarts,
            revision: pod.annotations().get(keys::REVISION).cloned().unwrap_or_default(),
            resizes: is_spared || self.resized_in_place.contains(&node.id),
            pvc_is_being_deleted: node.pvc_is_being_deleted(),
            state: failure.map_or_else(|| pods::state(pod, container), PodState::FailingToStart),
            crash_loop: pods::container(pod, container).and_then(|it| crashes::recent_crash_loop(it, self.now)),
            zone: zone_of(node, facts),
            requests,
        })
    }

    fn is_to_be_replaced(&self, node: &Node<'_>) -> bool {
        // Until the StatefulSet has the new size, a new volume would be as small as the old one.
        let running = self.sets.inventory.statefulsets.get(&node.set.name());
        let is_early = node.serves()
            && node.awaited_growth().is_some()
            && running.is_none_or(|it| node.set.changes_volume_size(it));
        node.volumes_to_replace().next().is_some() && !is_early || node.pvc_is_being_deleted()
    }
}

pub fn zone_of(node: &Node<'_>, facts: Option<&NodeFacts>) -> Option<String> {
    facts.and_then(|facts| facts.zone.clone()).or_else(|| node.zone())
}

/// A new value of `quorate.dev/restart` restarts the pods that exist now, and no later one.
pub fn take_token(roll: &mut RollStatus, token: Option<&String>, inventory: &Inventory) {
    let uids: Vec<String> = inventory.node_pods().filter_map(ResourceExt::uid).collect();
    match token.map(|token| short_token(token)) {
        Some(token) if roll.token.as_ref() != Some(&token) => (roll.token, roll.token_pods) = (Some(token), uids),
        _ => roll.token_pods.retain(|uid| uids.contains(uid)),
    }
}

pub fn policy(restarts: Option<&Restarts>, max_parallel: usize, hold: Option<Blocker>, now: Timestamp) -> Policy {
    let closed_until = restarts.and_then(|restarts| restarts.closed_until(now));
    Policy {
        max_parallel,
        soak: restarts.and_then(Restarts::soak_duration).unwrap_or_default(),
        probation: restarts.unwrap_or(&Restarts::default()).probation_duration().unwrap_or_default(),
        hold,
        is_held_by_user: restarts.is_some_and(|restarts| restarts.hold),
        window: closed_until.map(|until| Blocker::OutsideWindow { until: until.to_string() }),
    }
}

/// Whether to restart a node although no order protects its data. By default, only if fewer than three nodes
/// (`holders`) hold data.
pub fn allows_unprotected(restarts: Option<&Restarts>, holders: usize) -> bool {
    restarts.and_then(|restarts| restarts.unprotected).map_or(holders < 3, |policy| policy == Unprotected::Allow)
}

pub fn short_token(token: &str) -> String {
    if token.len() > LONGEST_TOKEN { digest(&token.into()) } else { token.to_owned() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_restarts_the_pods_that_existed_when_it_was_new() {
        let mut roll = RollStatus::default();
        // One reconcile after another: the token, the uids of the pods, and those that are still to restart.
        let steps = [
            (None, "ab", ""),
            (Some("1"), "ab", "ab"),
            (Some("1"), "bc", "b"),
            (None, "bc", "b"),
            (Some("1"), "cd", ""),
            (Some("2"), "cd", "cd"),
        ];
        for (token, uids, expected) in steps {
            let mut inventory = Inventory::default();
            for uid in uids.chars().map(|uid| uid.to_string()) {
                let pod = json!({"metadata": {"uid": uid, "labels": {"quorate.dev/node": "true"}}});
                inventory.pods.insert(uid, serde_json::from_value(pod).unwrap());
            }
            take_token(&mut roll, token.map(str::to_owned).as_ref(), &inventory);
            assert_eq!(roll.token_pods.concat(), expected, "{token:?} on {uids}");
        }
    }

    #[test]
    fn unprotected_restarts_are_allowed_by_default_only_below_three_nodes() {
        let cases = [
            (None, 2, true),
            (None, 3, false),
            (Some(Unprotected::Block), 2, false),
            (Some(Unprotected::Allow), 3, true),
        ];
        for (unprotected, holders, expected) in cases {
            let restarts = Restarts { unprotected, ..Restarts::default() };
            assert_eq!(allows_unprotected(Some(&restarts), holders), expected, "{unprotected:?} with {holders}");
        }
    }
}
