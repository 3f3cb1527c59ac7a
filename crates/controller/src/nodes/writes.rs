//! The writes to PDBs, StatefulSets, pods and PVCs that carry out the planner's plan.

use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};
use quorate_planner::{Plan, RestartKind, Template};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::{Chain, Effects, chain, independent};
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::nodes::inventory::template_annotations;
use crate::nodes::node::Node;
use crate::nodes::node_set::NodeSet;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::resize::Resizes;
use crate::nodes::{pvcs, restart};
use crate::objects::existing::{Existing, label};
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::FIXED_CONFIG;

impl NodeSets<'_> {
    /// `retirements` mark the PVCs of nodes that stop for good. `is_complete` says that the cluster is seen to miss no data.
    /// Also returns what the writes wait for.
    pub fn effects(
        &self,
        plan: &Plan,
        resizes: Resizes,
        retirements: Vec<Write>,
        is_complete: bool,
        existing: &Existing,
    ) -> (Effects, Vec<Notice>) {
        let (mut effects, pdb_blocker) = self.pdb_effects(plan, existing);
        effects.protect.extend(independent(self.sets.iter().flat_map(|set| set.retain_pvcs(self.inventory))));

        // One chain: a PVC is marked before its StatefulSet forgets the node, and a template is written before a pod is deleted.
        let wanted = self.nodes.values().flat_map(|node| &node.volumes).filter(|volume| volume.spec.is_wanted());
        let unretirements = wanted.filter_map(|volume| pvcs::retire(volume.pvc?, false));
        let claims = self.nodes.values().flat_map(Node::claim_pvcs);
        let mut restarting = chain(retirements.into_iter().chain(claims).chain(unretirements));
        for set in &self.sets {
            self.write_statefulset(set, plan, existing, &mut restarting, &mut effects);
        }
        for restart in &plan.restarts {
            let Some(node) = self.nodes.get(&restart.node) else { continue };
            let deletion = restart::delete_pod(
                node,
                restart,
                self.pod_names(plan.record.wave.keys().copied()).unwrap_or_default(),
            );
            if restart.kind == RestartKind::Forced {
                effects.recover.push(deletion)
            } else {
                restarting.extend(deletion)
            }
        }
        if self.only_recovers(plan) {
            effects.recover.insert(0, restarting);
        } else {
            effects.disrupt.push(restarting);
        }

        let staying = || self.nodes.values().filter(|node| !self.leaving.contains(&node.id));
        effects
            .recover
            .extend(staying().flat_map(Node::grow_pvcs).map(|write| counted_as(LiveChangeKind::Volume, write)));
        effects.recover.extend(independent(self.nodes.values().filter_map(Node::label_with_name)));
        effects.converge.extend(self.housekeeping(is_complete, existing));
        let resizes = resizes.unless_on_probation(plan);
        effects.converge.extend(resizes.chains);

        let mut blockers = resizes.blockers;
        blockers.extend(pdb_blocker);
        blockers.extend(staying().filter_map(Node::awaited_growth));
        blockers.extend(self.sets.iter().filter_map(|set| set.awaited_deletion(self.inventory)));
        blockers.extend(self.sets.iter().filter_map(|set| self.awaited_statefulset(set)));
        (effects, blockers)
    }

    fn awaited_statefulset(&self, set: &NodeSet) -> Option<Notice> {
        let is_lasting = self.inventory.statefulsets.get(&set.name()).is_some_and(|live| {
            let has_adopted = live.status.as_ref().is_some_and(|status| status.observed_generation.is_some());
            let is_outdated = set.changes_volume_size(live) || set.corrects_class(self.inventory);
            has_adopted && live.metadata.deletion_timestamp.is_none() && !is_outdated
        });
        let message = || format!("the StatefulSet {} is being created, or recreated with no restart", set.name());
        (!is_lasting).then(|| notice(StatusReason::StatefulSetPending, message()))
    }

    fn write_statefulset(
        &self,
        set: &NodeSet,
        plan: &Plan,
        existing: &Existing,
        restarting: &mut Chain,
        effects: &mut Effects,
    ) {
        let write = self.statefulset_write(set, plan, existing);
        let copy = plan.sets.get(&set.name()).map(|plan| set.kept_state(self.inventory, plan).copy(set));
        let mut copy = copy.and_then(|copy| existing.ensure(&copy));
        if write.as_ref().is_some_and(|write| matches!(write.verb, Verb::DeleteOrphaning { .. })) {
            // The next StatefulSet learns of this one only from its PVCs. With further volumes it may be needed in the
            // middle of a rolling restart, and then from the copy of the kept template too.
            restarting.extend(chain(set.mark_pvcs_of_wrong_class(self.inventory)));
            restarting.extend(chain(copy.take_if(|_| set.volumes.len() > 1)));
        } else {
            effects.recover.extend(self.missing_pods(set, plan, write.is_some()));
        }
        // A new StatefulSet gets a chain of its own, so that its failure delays no repair in another pool.
        if self.is_new(set) {
            effects.disrupt.push(chain(write))
        } else {
            restarting.extend(chain(write))
        }
        effects.converge.extend(independent(copy));
        effects.recover.extend(set.replace_pvcs_of_wrong_class(self.inventory));
    }

    /// No pod is created on an unproven revision from a StatefulSet that is about to change, as the trial may be over.
    fn missing_pods(&self, set: &NodeSet, plan: &Plan, is_changing: bool) -> Vec<Chain> {
        let Some(running) = self.inventory.statefulsets.get(&set.name()) else { return Vec::new() };
        let revision = template_annotations(running).and_then(|annotations| annotations.get(keys::REVISION));
        let is_proven = plan.sets.get(&set.name()).zip(revision).is_some_and(|(plan, it)| plan.proven.contains(it));
        // Nothing else creates such a pool's pods, and a template that is to keep its revision is on no trial.
        let has_no_other = !set.layout().names_its_pods()
            && plan.sets.get(&set.name()).is_some_and(|plan| plan.template == Template::Adopt)
            && revision == Some(&set.revision.hash());
        let must_wait = is_changing && !is_proven && !has_no_other;
        if must_wait { Vec::new() } else { set.stand_in_for_statefulset(running, self.inventory) }
    }

    /// Deletes what is no longer needed, and keeps labels and annotations current.
    fn housekeeping(&self, is_complete: bool, existing: &Existing) -> Vec<Chain> {
        let mut writes = Vec::from_iter(self.sets.iter().flat_map(|set| set.release_pvcs(self.inventory, is_complete)));
        let mut relabelled = Vec::new();
        for node in self.nodes.values() {
            let mut of_pvcs = node.volumes.iter().filter_map(|volume| {
                node.set.pvc_metadata(volume.spec).update(Kind::PersistentVolumeClaim, &volume.pvc?.metadata)
            });
            // A node counts once as a live change: by its pod, or else by a PVC with labels or annotations of its own.
            let of_pod = node.pod.and_then(|pod| node.set.pod_metadata().update(Kind::Pod, &pod.metadata));
            let mut storage = node.set.volumes.iter().map(|volume| &volume.storage);
            let has_own = storage.any(|storage| !storage.labels.is_empty() || !storage.annotations.is_empty());
            relabelled.extend(of_pod.or_else(|| if has_own { of_pvcs.next() } else { None }));
            writes.extend(of_pvcs);
        }
        writes.extend(self.remove_unused(existing));
        let relabelled = relabelled.into_iter().map(|write| counted_as(LiveChangeKind::Metadata, write));
        independent(writes).chain(relabelled).collect()
    }

    fn pdb_effects(&self, plan: &Plan, existing: &Existing) -> (Effects, Option<Notice>) {
        let mut effects = Effects::default();
        let evictable: Vec<_> = plan.evictable.iter().filter_map(|id| self.nodes.get(id)?.pod).collect();
        let Some(step) = self.pdbs().map(|pdbs| pdbs.step(&evictable)) else { return (effects, None) };
        // Closing an open PDB is right whatever has happened since it was read. Any other write of it may be outdated.
        let needs_precondition = step.opens || self.evictions_closed();
        let write = if needs_precondition {
            existing.apply_unless_changed(&step.evictable)
        } else {
            existing.apply(&step.evictable)
        };
        let (opening, closing) = if step.opens { (write, None) } else { (None, write) };
        // A resource that was created paused has nothing to protect.
        let is_new = self.inventory.pdbs.is_empty() && self.inventory.pods.is_empty();
        let class = if is_new { &mut effects.prepare } else { &mut effects.protect };
        class.extend(independent(closing.into_iter().chain(existing.apply(&step.rest))));
        effects.converge.extend(independent(opening.into_iter().chain(step.labels)));
        let waits = notice(StatusReason::BudgetOpening, "waiting for Kubernetes to count the pods that may be evicted");
        (effects, (!step.is_settled).then_some(waits))
    }

    fn is_new(&self, set: &NodeSet) -> bool {
        !self.inventory.statefulsets.contains_key(&set.name())
            && self.nodes.range(set.ids.clone()).all(|(_, node)| node.pvc().is_none())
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

    fn statefulset_write(&self, set: &NodeSet, plan: &Plan, existing: &Existing) -> Option<Write> {
        let (name, running) = (set.name(), self.inventory.statefulsets.get(&set.name()));
        let set_plan = plan.sets.get(&name)?;
        // A new volume size needs a new StatefulSet. No pod is recreated in between, so that waits until the pool is up
        // to date.
        let is_uniform = set_plan.template == Template::Adopt
            && plan.record.wave.is_empty()
            && self
                .nodes
                .range(set.ids.clone())
                .all(|(_, node)| node.pod.is_none() || node.outdated_parts().is_empty());
        // Restarts are noted on the StatefulSet first, but a forced restart must not depend on that write.
        let restarts = plan.record.wave.range(set.ids.clone()).next().is_some()
            && plan.restarts.iter().all(|restart| restart.kind != RestartKind::Forced);
        let is_outdated = |running| {
            is_uniform && set.changes_volume_size(running)
                || set.corrects_class(self.inventory)
                || set.changes_claims(running, self.inventory, set_plan)
        };
        match running {
            Some(running) if running.metadata.deletion_timestamp.is_some() => None,
            Some(running) if is_outdated(running) => {
                Some(Write { kind: Kind::StatefulSet, name, verb: Verb::DeleteOrphaning { uid: running.uid()? } })
            }
            _ => existing.apply_unless_changed(&set.statefulset(self.inventory, set_plan, restarts)),
        }
    }

    /// Removes config that no pod or template refers to, and all that belongs to a pool which is no longer wanted.
    fn remove_unused(&self, existing: &Existing) -> Vec<Write> {
        let in_use = |name: &str| self.sets.iter().any(|set| self.inventory.in_use(set, FIXED_CONFIG).contains(name));
        let mut writes = Vec::new();
        // A Secret goes before its ConfigMap, since it is found only by way of that.
        for kind in [Kind::StatefulSet, Kind::Secret, Kind::ConfigMap] {
            for (name, metadata) in existing.all_metadata(kind).filter(|(name, _)| existing.is_ours(kind, name)) {
                let Some(pool) = label(metadata, keys::POOL) else { continue };
                writes.extend(match self.sets.iter().find(|set| set.pool == *pool) {
                    Some(set) if label(metadata, FIXED_CONFIG).is_none() || name == set.fixed_config_name() => None,
                    Some(set) if in_use(name) => {
                        set.earlier_fixed_config(kind, name, existing).and_then(|it| existing.apply(&it))
                    }
                    _ => existing.delete(kind, name),
                });
            }
        }
        writes
    }
}

fn counted_as(change: LiveChangeKind, write: Write) -> Chain {
    Action::Write(write).counted(Measurement::on_one_node(change))
}
