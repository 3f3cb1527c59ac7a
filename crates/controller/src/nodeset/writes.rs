//! The writes that a plan comes to.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};
use quorate_planner::{Plan, PodState, Record, Restart, RestartKind, Template};

use super::node::Node;
use super::resize::Resizes;
use super::roll::Fleet;
use super::{FIXED_ANNOTATION, FIXED_LABEL, NodeSet, claims, pods};
use crate::act::{Action, Event};
use crate::children::Existing;
use crate::conditions::notice;
use crate::effects::{Chain, Effects, chain, independent};
use crate::metrics::{Cause, Tally, Way};
use crate::world::{Kind, Verb, Write};

impl Fleet<'_> {
    /// Also gives what they wait for, besides the plan.
    pub fn effects(
        &self,
        plan: &Plan,
        resizes: Resizes,
        retirements: Vec<Write>,
        existing: &Existing<'_>,
    ) -> (Effects, Vec<Notice>) {
        let resizes = resizes.unless_on_probation(plan);
        let (mut effects, mut blockers) = self.pdb_effects(plan, existing);
        // Kubernetes miscounts a PDB over pods that lose their StatefulSet, so that waits until the PDB is closed.
        let awaits_pdb = !effects.protect.is_empty() && self.sets.iter().any(|set| self.disowns_pods(set));
        let nodes = || self.nodes.values();
        effects.protect.extend(independent(self.sets.iter().flat_map(|set| set.claims_to_keep(self.live))));

        // A PVC is marked before a StatefulSet forgets its node, and a template is written before a pod is deleted.
        let mut roll =
            chain(retirements.into_iter().chain(nodes().filter_map(|node| claims::retire(node.claim?, false))));
        let mut optional = Vec::new();
        for set in &self.sets {
            let write = self.write_set(set, plan, existing);
            match write.as_ref().is_some_and(|write| matches!(write.verb, Verb::Orphan { .. })) {
                true => {
                    roll.extend(chain([set.bequeath(self.live), set.mark_claims_of_wrong_class(self.live)].concat()))
                }
                false => optional.extend(set.bequeath(self.live)),
            }
            // A new set waits for the objects that it needs, and holds up no repair of another.
            if self.is_new(set) {
                effects.disrupt.push(chain(write))
            } else {
                roll.extend(chain(write))
            }
            let copy = plan.sets.get(&set.name()).map(|plan| set.fallback(self.live, plan).copy(set));
            optional.extend(copy.and_then(|copy| existing.keep_up(&copy)));
            effects.recover.extend(set.replace_claims_of_wrong_class(self.live));
        }
        for restart in &plan.restarts {
            let Some(node) = self.nodes.get(&restart.node) else { continue };
            let deletion = delete(node, restart, &plan.record);
            if restart.kind == RestartKind::Forced { effects.recover.push(deletion) } else { roll.extend(deletion) }
        }
        if self.only_recovers(plan) && !awaits_pdb {
            effects.recover.insert(0, roll)
        } else {
            effects.disrupt.push(roll)
        }

        let staying = || nodes().filter(|node| !self.leaving.contains(&node.id));
        let counted = |way| move |write| Action::Write(write).counted(Tally::on_one_node(way));
        effects.recover.extend(staying().filter_map(Node::grow_claim).map(counted(Way::Volume)));
        blockers.splice(..0, resizes.blockers);
        blockers.extend(staying().filter_map(Node::awaited_growth));
        blockers.extend(self.sets.iter().filter_map(|set| set.awaited_deletion(self.live)));

        optional.extend(self.sets.iter().flat_map(|set| set.claims_to_lose(self.live, self.is_complete)));
        optional.extend(
            nodes().filter_map(|node| {
                node.set.claim_metadata().update(Kind::PersistentVolumeClaim, &node.claim?.metadata)
            }),
        );
        optional.extend(self.tidy(existing));
        let relabelled = nodes().filter_map(|node| node.set.pod_metadata().update(Kind::Pod, &node.pod?.metadata));
        effects
            .converge
            .extend(independent(optional).chain(relabelled.map(counted(Way::Metadata))).chain(resizes.chains));
        (effects, blockers)
    }

    fn pdb_effects(&self, plan: &Plan, existing: &Existing<'_>) -> (Effects, Vec<Notice>) {
        let mut effects = Effects::default();
        let evictable: Vec<_> = plan.evictable.iter().filter_map(|id| self.nodes.get(id)?.pod).collect();
        let Some(step) = self.budgets().map(|budgets| budgets.step(&evictable)) else { return (effects, Vec::new()) };
        // Only closing an open PDB is right whatever has happened since it was read.
        let rests_on_gate = step.opens || self.evictions_closed();
        let gate = if rests_on_gate { existing.apply_unless_changed(&step.gate) } else { existing.apply(&step.gate) };
        let (opening, closing) = if step.opens { (gate, None) } else { (None, gate) };
        // A resource that was created paused has nothing to protect.
        let is_new = self.live.budgets.is_empty() && self.live.pods.is_empty();
        let class = if is_new { &mut effects.prepare } else { &mut effects.protect };
        class.extend(independent(closing.into_iter().chain(existing.apply(&step.rest))));
        effects.converge.extend(independent(opening.into_iter().chain(step.labels)));
        let waits = notice(StatusReason::BudgetOpening, "waiting for Kubernetes to count the pods that may be evicted");
        (effects, Vec::from_iter((!step.is_settled).then_some(waits)))
    }

    fn is_new(&self, set: &NodeSet) -> bool {
        !self.live.sets.contains_key(&set.name())
            && self.nodes.range(set.ids.clone()).all(|(_, node)| node.claim.is_none())
    }

    /// Whether the plan stops no node that serves, and starts none on an object that has yet to be written.
    fn only_recovers(&self, plan: &Plan) -> bool {
        let can_start = |set: &&NodeSet| {
            let keeps_template = plan.sets.get(&set.name()).is_some_and(|plan| plan.template == Template::Keep);
            keeps_template || self.is_new(set) || !self.unconfigured.contains(&set.name())
        };
        plan.restarts
            .iter()
            .all(|restart| matches!(restart.kind, RestartKind::Repair | RestartKind::Recovery | RestartKind::Forced))
            && self.sets.iter().all(can_start)
    }

    fn write_set(&self, set: &NodeSet, plan: &Plan, existing: &Existing<'_>) -> Option<Write> {
        let (name, live) = (set.name(), self.live.sets.get(&set.name()));
        let set_plan = plan.sets.get(&name)?;
        // Without a StatefulSet no pod comes back, so a new size waits until the set is at rest.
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
            Some(live) if is_uniform && set.has_outgrown(live) || set.corrects_class(self.live) => {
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

/// The PVC goes first, or the next pod would get it. Kubernetes keeps it until this one has gone. A broker's goes only once
/// that has stopped, and until then a finalizer keeps the next pod away.
fn delete(node: &Node<'_>, restart: &Restart, record: &Record) -> Chain {
    let pod = node.set.pod_name(node.id);
    let why = node.explain(&restart.reasons).join("; ");
    let wave: Vec<_> = record.wave.keys().collect();
    let mut events = vec![match restart.kind {
        RestartKind::Planned | RestartKind::Drain => {
            Event::normal("Restart", format!("Restarting pod {pod}, in the wave {wave:?}: {why}"))
        }
        RestartKind::Repair | RestartKind::Recovery => {
            Event::normal("Restart", format!("Replacing pod {pod}, which does not serve: {why}"))
        }
        RestartKind::Forced => {
            Event::warning("ForcedRestart", format!("Restarting pod {pod} with no safety check: {why}"))
        }
    }];
    let risks = restart.warnings.iter();
    events.extend(
        risks.map(|warning| Event::warning("UnprotectedRestart", format!("Pod {pod} restarts although {warning}"))),
    );
    let erasure = match node.claim.filter(|_| restart.erases()) {
        Some(_) if node.set.stops_before_erasure && !node.claim_is_going() => {
            node.pod.and_then(|pod| pods::set_finalizer(pod, keys::REPLACE_VOLUME, true))
        }
        claim => claim.and_then(claims::delete),
    };
    // A pod that crashes goes with no check, so the deletion must not land once its server has started after all.
    let crashes = |pod: &&Pod| matches!(pods::state(pod, node.set.server.container), PodState::FailingToStart(_));
    let unchecked = node.pod.filter(|_| restart.kind != RestartKind::Forced && !restart.erases()).filter(crashes);
    let verb = pods::deletion(restart, unchecked.and_then(ResourceExt::resource_version));
    let deletion = Write { kind: Kind::Pod, name: pod, verb };
    let cause = restart.reasons.iter().map(Cause::from).min().unwrap_or(Cause::Revision);
    let news = events.into_iter().map(Action::Publish).chain([Action::Count(Tally::Restart(cause))]);
    erasure.into_iter().chain([deletion]).map(Action::Write).chain(news).collect()
}
