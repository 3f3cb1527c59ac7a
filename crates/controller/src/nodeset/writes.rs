//! The writes that a plan comes to.

use kube::ResourceExt;
use quorate_api::{Notice, keys};
use quorate_planner::{Plan, Record, Restart, RestartKind, Template};

use super::node::Node;
use super::resize::Resizes;
use super::roll::Fleet;
use super::{FIXED_ANNOTATION, FIXED_LABEL, NodeSet, claims};
use crate::act::{Action, Event};
use crate::children::Existing;
use crate::conditions::notice;
use crate::metrics::{Cause, Tally, Way};
use crate::world::{Kind, Verb, Write};

impl Fleet<'_> {
    /// To be carried out after the plan's record is stored. Also gives what they wait for, besides the plan.
    pub fn actions(&self, plan: &Plan, resizes: Resizes, existing: &Existing<'_>) -> (Vec<Action>, Vec<Notice>) {
        let (mut needed, mut optional, mut blockers) = (Vec::new(), Vec::new(), resizes.blockers);
        let mut guards =
            Vec::from_iter(self.sets.iter().flat_map(|set| set.claims_to_keep(self.live)).map(Action::Guard));
        let nodes = || self.nodes.values();
        let evictable: Vec<_> = plan.evictable.iter().filter_map(|id| self.nodes.get(id)?.pod).collect();
        if let Some(step) = self.budgets().map(|budgets| budgets.step(&evictable)) {
            let write = if step.opens || self.live.budgets.is_empty() { Action::Ensure } else { Action::Guard };
            // Only shutting an open gate is right whatever has happened since it was read.
            let rests_on_gate = step.opens || self.evictions_closed();
            let gate =
                if rests_on_gate { existing.apply_unless_changed(&step.gate) } else { existing.apply(&step.gate) };
            // In this order, so that no pod is ever without a budget.
            guards.extend(existing.apply(&step.rest).into_iter().chain(gate).map(write));
            optional.extend(step.labels);
            blockers.extend(
                (!step.is_settled)
                    .then(|| notice("BudgetOpening", "waiting for Kubernetes to count the pods that may be evicted")),
            );
        }
        needed.extend(nodes().filter_map(|node| claims::retire(node.claim?, false)));
        for set in &self.sets {
            let write = self.write_set(set, plan, existing);
            let is_orphaned = write.as_ref().is_some_and(|write| matches!(write.verb, Verb::Orphan { .. }));
            if is_orphaned { &mut needed } else { &mut optional }.extend(set.bequeath(self.live));
            needed.extend(write);
        }
        let restarts = plan
            .restarts
            .iter()
            .filter_map(|restart| Some(delete(self.nodes.get(&restart.node)?, restart, &plan.record)));

        let relabelled = nodes().filter_map(|node| node.set.pod_metadata().update(Kind::Pod, &node.pod?.metadata));
        optional.extend(self.sets.iter().flat_map(|set| set.claims_to_lose(self.live, self.is_complete)));
        optional.extend(
            nodes().filter_map(|node| {
                node.set.claim_metadata().update(Kind::PersistentVolumeClaim, &node.claim?.metadata)
            }),
        );
        let staying = || nodes().filter(|node| !self.leaving.contains(&node.id));
        let grown = staying().filter_map(Node::grow_claim).map(|write| (write, Way::Volume));
        let live = relabelled.map(|write| (write, Way::Metadata)).chain(grown);
        let live = live.flat_map(|(write, way)| Action::quietly(write).counted(Tally::on_one_node(way)));
        optional.extend(self.tidy(existing));
        blockers.extend(staying().filter_map(Node::awaited_growth));

        let actions = guards.into_iter().chain(needed.into_iter().map(Action::Ensure)).chain(restarts.flatten());
        (
            actions.chain(optional.into_iter().map(Action::quietly)).chain(live).chain(resizes.actions).collect(),
            blockers,
        )
    }

    fn write_set(&self, set: &NodeSet, plan: &Plan, existing: &Existing<'_>) -> Option<Write> {
        let (name, live) = (set.name(), self.live.sets.get(&set.name()));
        let set_plan = plan.sets.get(&name)?;
        // A StatefulSet's record of revisions goes with it, so it is made anew only while there is just one.
        let is_uniform = set_plan.template == Template::Adopt
            && plan.record.wave.is_empty()
            && self
                .nodes
                .range(set.ids.clone())
                .all(|(_, node)| node.pod.is_none() || node.outdated_parts().is_empty());
        // A forced restart waits for no write that it can do without.
        let restarts = plan.record.wave.range(set.ids.clone()).next().is_some()
            && plan.restarts.iter().all(|restart| restart.kind != RestartKind::Forced);
        match live {
            Some(live) if live.metadata.deletion_timestamp.is_some() => None,
            Some(live) if is_uniform && set.has_outgrown(live) => {
                Some(Write { kind: Kind::StatefulSet, name, verb: Verb::Orphan { uid: live.uid()? } })
            }
            _ => existing.apply_unless_changed(&set.statefulset(self.live, set_plan, restarts)),
        }
    }

    /// Removes config that no pod or template refers to, and all that belongs to a pool which is no longer wanted.
    fn tidy(&self, existing: &Existing<'_>) -> Vec<Write> {
        let in_use = |name: &str| self.sets.iter().any(|set| self.live.in_use(set, FIXED_ANNOTATION).contains(name));
        let mut writes = Vec::new();
        // The Secret first, as it is found by way of the ConfigMap.
        for kind in [Kind::StatefulSet, Kind::Secret, Kind::ConfigMap] {
            for (name, object) in existing.all(kind).filter(|(_, object)| existing.is_ours(object)) {
                let labels = &object["metadata"]["labels"];
                let Some(pool) = labels[keys::POOL].as_str() else { continue };
                writes.extend(match self.sets.iter().find(|set| set.pool == pool) {
                    Some(set) if labels[FIXED_LABEL].is_null() || name == set.fixed_config_name() => None,
                    Some(set) if in_use(name) => existing.apply(&set.earlier_fixed_config(kind, name, object)),
                    _ => existing.delete(kind, name),
                });
            }
        }
        writes
    }
}

/// The claim goes first, or the next pod would get it. Kubernetes keeps it until this one has gone.
fn delete(node: &Node<'_>, restart: &Restart, record: &Record) -> impl Iterator<Item = Action> + use<> {
    let pod = node.set.pod_name(node.id);
    let why = node.explain(&restart.reasons).join("; ");
    let wave: Vec<_> = record.wave.keys().collect();
    let mut events = vec![match restart.kind {
        RestartKind::Planned | RestartKind::Drain => {
            Event::normal("Restart", format!("Restarting pod {pod}, in the wave {wave:?}: {why}"))
        }
        RestartKind::Repair => Event::normal("Restart", format!("Replacing pod {pod}, which does not serve: {why}")),
        RestartKind::Forced => {
            Event::warning("ForcedRestart", format!("Restarting pod {pod} with no safety check: {why}"))
        }
    }];
    let risks = restart.warnings.iter();
    events.extend(
        risks.map(|warning| Event::warning("UnprotectedRestart", format!("Pod {pod} restarts although {warning}"))),
    );
    let claim = node.claim.filter(|_| restart.erases()).and_then(claims::delete);
    let deletion = Write { kind: Kind::Pod, name: pod, verb: Verb::Delete { uid: restart.pod_uid.clone() } };
    let cause = restart.reasons.iter().map(Cause::from).min().unwrap_or(Cause::Revision);
    claim.map(Action::Ensure).into_iter().chain(Action::Attempt(deletion, events).counted(Tally::Restart(cause)))
}
