//! Between Kubernetes and the planner: what it is told about sets of nodes, and the writes that its plan comes to.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{RollStatus, keys};
use quorate_planner::{Desired, NodeId, Observed, Plan, Policy, Pool, Reason, Record, Restart, RestartKind, Safety};

use super::live::Live;
use super::node::Node;
use super::record::{recall, store};
use super::{FIXED_ANNOTATION, FIXED_LABEL, NodeSet, pods, statefulset};
use crate::act::{Action, Event};
use crate::children::Existing;
use crate::world::{Kind, Verb, Write};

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
    sets: Vec<&'a NodeSet>,
    live: &'a Live,
    pub nodes: BTreeMap<NodeId, Node<'a>>,
}

impl<'a> Fleet<'a> {
    pub fn new(sets: Vec<&'a NodeSet>, live: &'a Live) -> Self {
        let node = |set: &'a NodeSet, id| Node {
            id,
            set,
            pod: live.pods.get(&set.pod_name(id)),
            claim: live.claims.get(&set.claim_name(id)),
        };
        let nodes = sets.iter().flat_map(|set| set.ids.clone().map(move |id| (id, node(set, id)))).collect();
        Self { sets, live, nodes }
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Pod> {
        self.nodes.values().filter_map(|node| node.pod)
    }

    /// A new token is owed by the pods that exist now, and by no later one.
    pub fn take_token(&self, roll: &mut RollStatus, token: Option<&String>) {
        let uids: Vec<String> = self.pods().filter_map(ResourceExt::uid).collect();
        match token.map(|token| short_token(token)) {
            Some(token) if roll.token.as_ref() != Some(&token) => (roll.token, roll.token_pods) = (Some(token), uids),
            _ => roll.token_pods.retain(|uid| uids.contains(uid)),
        }
    }

    /// Plans, and leaves the planner's record in `roll`.
    pub fn plan(
        &self,
        policy: Policy,
        safety: &dyn Safety,
        mut findings: BTreeMap<NodeId, Findings>,
        roll: &mut RollStatus,
        now: Timestamp,
    ) -> Plan {
        let pool = |set: &&NodeSet| Pool {
            name: set.name(),
            nodes: set.ids.clone(),
            votes: set.votes,
            revision: set.revision.hash(),
        };
        let pods = self.nodes.values().filter_map(|node| {
            Some((node.id, observe_pod(node, roll, findings.remove(&node.id).unwrap_or_default())?))
        });
        let observed = Observed {
            now: now.into(),
            sets: self.live.sets.iter().map(|(name, set)| (name.clone(), statefulset::observe(set))).collect(),
            pods: pods.collect(),
            record: recall(roll),
            safety,
        };
        let plan = quorate_planner::plan(&Desired { pools: self.sets.iter().map(pool).collect(), policy }, &observed);
        store(&plan.record, roll);
        plan
    }

    /// To be carried out after the plan's record is stored.
    pub fn actions(&self, plan: &Plan, existing: &Existing<'_>) -> Vec<Action> {
        let sets =
            self.sets.iter().filter_map(|set| existing.apply(&set.statefulset(self.live, plan.sets.get(&set.name())?)));
        let pods =
            self.nodes.values().filter_map(|node| node.set.pod_metadata().update(Kind::Pod, &node.pod?.metadata));
        let claims = self
            .nodes
            .values()
            .filter_map(|node| node.set.claim_metadata().update(Kind::PersistentVolumeClaim, &node.claim?.metadata));
        let restarts = plan
            .restarts
            .iter()
            .filter_map(|restart| Some(delete(self.nodes.get(&restart.node)?, restart, &plan.record)));

        sets.map(Action::Ensure)
            .chain(restarts)
            .chain(pods.chain(claims).chain(self.tidy(existing)).map(Action::quietly))
            .collect()
    }

    /// Removes config that no pod or template refers to, and all that belongs to a pool which is no longer wanted.
    fn tidy(&self, existing: &Existing<'_>) -> Vec<Write> {
        let in_use: BTreeSet<String> =
            self.sets.iter().flat_map(|set| self.live.in_use(set, FIXED_ANNOTATION)).collect();
        let mut writes = Vec::new();
        // The Secret first, as it is found by way of the ConfigMap.
        for kind in [Kind::StatefulSet, Kind::Secret, Kind::ConfigMap] {
            for (name, object) in existing.all(kind).filter(|(_, object)| existing.is_ours(object)) {
                let labels = &object["metadata"]["labels"];
                let Some(pool) = labels[keys::POOL].as_str() else { continue };
                writes.extend(match self.sets.iter().find(|set| set.pool == pool) {
                    Some(set) if labels[FIXED_LABEL].is_null() || name == set.fixed_config_name() => None,
                    Some(set) if in_use.contains(name) => existing.apply(&set.earlier_fixed_config(kind, name, object)),
                    _ => existing.delete(kind, name),
                });
            }
        }
        writes
    }
}

fn short_token(token: &str) -> String {
    if token.len() > LONGEST_TOKEN { crate::digest::digest(&token.into()) } else { token.to_owned() }
}

fn observe_pod(node: &Node<'_>, roll: &RollStatus, findings: Findings) -> Option<quorate_planner::Pod> {
    let pod = node.pod?;
    let uid = pod.uid()?;
    let mut requests = findings.requests;
    requests.extend(roll.token.clone().filter(|_| roll.token_pods.contains(&uid)).map(Reason::ClusterToken));
    requests.extend(pod.annotations().get(keys::RESTART).map(|token| Reason::PodToken(short_token(token))));
    requests.extend(
        pod.annotations()
            .get(keys::FORCE_RESTART)
            .filter(|value| !value.trim().eq_ignore_ascii_case("false"))
            .map(|_| Reason::Forced),
    );
    Some(quorate_planner::Pod {
        uid,
        revision: pod.annotations().get(keys::REVISION).cloned().unwrap_or_default(),
        state: pods::state(pod, node.set.server.container),
        zone: findings.zone,
        requests,
    })
}

fn delete(node: &Node<'_>, restart: &Restart, record: &Record) -> Action {
    let pod = node.set.pod_name(node.id);
    let why = node.explain(&restart.reasons).join("; ");
    let wave: Vec<_> = record.wave.keys().collect();
    let mut events = vec![match restart.kind {
        RestartKind::Planned => Event::normal("Restart", format!("Restarting pod {pod}, in the wave {wave:?}: {why}")),
        RestartKind::Repair => Event::normal("Restart", format!("Replacing pod {pod}, which does not serve: {why}")),
        RestartKind::Forced => {
            Event::warning("ForcedRestart", format!("Restarting pod {pod} with no safety check: {why}"))
        }
    }];
    events.extend(
        restart
            .warnings
            .iter()
            .map(|warning| Event::warning("UnprotectedRestart", format!("Pod {pod} restarts although {warning}"))),
    );
    Action::Attempt(Write { kind: Kind::Pod, name: pod, verb: Verb::Delete { uid: restart.pod_uid.clone() } }, events)
}
