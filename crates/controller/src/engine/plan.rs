//! Step 4: from what should be and what was observed to effects. It is synchronous, and has no handle on the world.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kube::ResourceExt;
use quorate_api::{NodeStatus, Notice, Restarts, Status, StatusReason, keys};
use quorate_planner::{Blocker, NodeId, Nodes};
use serde_json::json;

use crate::conditions::{notice, notice_of};
use crate::effects::classes::{Effects, independent};
use crate::effects::safety_check::SafetyCheck;
use crate::engine::context::Context;
use crate::engine::decision::Decision;
use crate::engine::desired::Desired;
use crate::engine::kind::{ClusterKind, KindPlan, StatusOf};
use crate::engine::observe::Observation;
use crate::engine::restarts::RestartPlanner;
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::ClusterSpec;
use crate::engine::stop::Rejection;
use crate::engine::validate::InForce;
use crate::nodes::inventory::Inventory;
use crate::nodes::node::Node;
use crate::nodes::node_labels::CopiedLabels;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pvcs;
use crate::nodes::rolling_restart::{self, RollingRestart};
use crate::objects::existing::Existing;
use crate::overrides::rollout::{self, OverrideRollout};
use crate::overrides::slots::{Progress, RolloutProgress};
use crate::ports::kubernetes::Write;
use crate::state::NODE_LABEL;

/// All that the earlier steps have found.
pub struct Findings<'a, K: ClusterKind> {
    pub context: &'a Context<'a, K::Spec>,
    pub existing: &'a Existing,
    /// The status as it was read.
    pub previous: &'a StatusOf<K>,
    pub overrides: OverrideRollout,
    pub in_force: InForce<K>,
    pub observation: Observation<K>,
}

/// `state` starts as the previous status, and becomes what the next reconcile must know.
pub fn plan<K: ClusterKind>(
    kind: &K,
    findings: Findings<'_, K>,
    mut state: StatusOf<K>,
) -> Decision<K::Role, K::Facts> {
    let Findings { context, existing, previous, mut overrides, in_force, observation } = findings;
    let InForce { input, mut desired, children, rejection } = in_force;
    let Observation { now, missing, labels, resizes, drains, servers } = observation;
    let check = safety_check(K::observed_at(&servers), &context.inventory);

    // Who is in the cluster.
    let everyone = Snapshot::new(now, context, existing, &input, &desired, &state.roll);
    let mut membership = K::plan_membership(&everyone, &servers, &mut state.facts);
    let retirements = retirements(&everyone.sets, &membership.retirable);
    let stopping = stopping_pods(&everyone.sets);
    let removed = desired.scale_down(&membership.needed);
    desired.sets_mut().into_iter().for_each(|set| set.labels.extend(membership.pod_labels.clone()));
    let snapshot = Snapshot::new(now, context, existing, &input, &desired, &state.roll);
    let sets = &snapshot.sets;

    // Who restarts, and what else the kind does.
    rolling_restart::take_token(&mut state.roll, context.annotations.get(keys::RESTART), &context.inventory);
    let planner = RestartPlanner {
        rolling: RollingRestart {
            sets,
            drains: &drains,
            resized_in_place: &resizes.in_place,
            now,
            is_preview: context.is_preview(),
        },
        existing,
        settings: input.intent.spec.restarts(),
        hold: hold(&rejection, context.requested.restarts(), &labels, &missing),
        membership_hold: membership.hold.take(),
        write_has_failed: previous.blockers.iter().any(|blocker| blocker.reason == StatusReason::ActionFailed),
        accepted_spec: input.children(desired.owner()),
        children: &children,
        removed: &removed,
    };
    let KindPlan { restarts, steps: kind_steps, seen } = kind.plan(&snapshot, servers, planner, &mut state);
    let mut steps = membership.steps;
    steps.merge(kind_steps);

    // The writes.
    let retirements = retirements.into_iter().filter(|(id, _)| removed.contains(id)).map(|(_, write)| write).collect();
    let (mut effects, awaited) = sets.effects(&restarts.plan, resizes, retirements, membership.is_complete, existing);
    // A kind's disruptions, such as leader elections, come before the next wave takes nodes down.
    effects.disrupt.splice(..0, std::mem::take(&mut steps.effects.disrupt));
    effects.merge(Effects {
        prepare: restarts.prepare,
        commit: (state != *previous).then(|| json!(state)),
        recover: independent(labels.patches).collect(),
        converge: independent(input.leftover(existing, context.owner)).collect(),
        ..Effects::default()
    });
    effects.merge(steps.effects);

    // What the status says. The first blocker becomes the reason of the conditions.
    let blockers = without_repeats([
        Vec::from_iter(sets.awaited_host().as_ref().map(notice_of)),
        labels.blockers,
        steps.causes,
        Vec::from_iter(rejection.unvalidated),
        sets.notices(&restarts.plan.blockers),
        steps.progress,
        stopping.into_iter().filter(|(id, _)| id.is_none_or(|id| removed.contains(&id))).map(|(_, why)| why).collect(),
        awaited,
        seen.companion_blockers.clone(),
    ]);
    let is_applied = context.accepted.as_ref() == Some(&input) && seen.companion_blockers.is_empty();
    let progress = RolloutProgress {
        whole: progress(&blockers, is_applied && restarts.is_over),
        companions: progress(&seen.companion_blockers, is_applied),
    };
    let applied_overrides =
        overrides.report(&input.intent.overrides, progress, &desired.rendered_pods(), &previous.overrides);
    effects.reserve = overrides.slots.action(context.options);
    let refused_overrides = rollout::refusals(&applied_overrides).collect();
    let warnings = [steps.warnings, desired.warnings().to_vec(), sets.shared_hosts(), refused_overrides].concat();
    let describe = |node: &Node<'_>| NodeStatus {
        roles: seen.roles.get(&node.id).cloned().unwrap_or_default(),
        votes: seen.votes.get(&node.id).copied(),
        leaving: desired.leaving().contains(&node.id),
        ..node.status(&restarts.plan, rolling_restart::zone_of(node, restarts.nodes.get(&node.id)))
    };
    let nodes = sets.nodes.values().map(describe).collect();

    Decision {
        effects,
        check: Some(check),
        status: Status {
            nodes,
            blockers,
            warnings,
            overrides: applied_overrides,
            facts: seen.facts,
            ..Default::default()
        },
        problems: rejection.problems,
        serving: seen.serving,
        gauges: Some(seen.gauges),
        paused: context.paused,
        pending: restarts.plan.pending,
        forecast: restarts.forecast,
    }
}

fn safety_check(read_at: Timestamp, inventory: &Inventory) -> SafetyCheck {
    SafetyCheck { read_at, pods: inventory.node_pods().map(|pod| (pod.name_any(), pod.uid())).collect() }
}

/// The writes that would retire these nodes' PVCs.
fn retirements(sets: &NodeSets<'_>, ids: &Nodes) -> Vec<(NodeId, Write)> {
    let nodes = ids.iter().rev().filter_map(|id| sets.nodes.get(id));
    nodes.flat_map(|node| node.pvcs().filter_map(|pvc| Some((node.id, pvcs::retire(pvc, true)?)))).collect()
}

/// The blocker for each node if it were scaled away now, and with no id for each pod that has been.
fn stopping_pods(sets: &NodeSets<'_>) -> Vec<(Option<NodeId>, Notice)> {
    let names = BTreeMap::from_iter(sets.nodes.values().map(|node| (node.pod_name(), node.id)));
    let removals = names.iter().map(|(pod, id)| {
        (Some(*id), notice(StatusReason::Scaling, format!("pod {pod} is no longer needed, and is being removed")))
    });
    let surplus = sets
        .inventory
        .pods
        .iter()
        .filter(|(name, pod)| pod.labels().contains_key(NODE_LABEL) && !names.contains_key(*name));
    let surplus = surplus.map(|(pod, _)| {
        (None, notice(StatusReason::PodTerminating, format!("pod {pod} is no longer wanted, and shuts down")))
    });
    removals.chain(surplus).collect()
}

/// Why planned restarts must wait, whatever the servers say.
fn hold(
    rejection: &Rejection,
    requested: Option<&Restarts>,
    labels: &CopiedLabels,
    missing: &BTreeSet<String>,
) -> Option<Blocker> {
    Blocker::firmest([
        (!rejection.is_empty()).then_some(Blocker::SpecRefused),
        requested.is_some_and(|restarts| restarts.hold).then_some(Blocker::Held),
        (!labels.blockers.is_empty()).then_some(Blocker::NodeLabelsMissing),
        missing.first().map(|what| Blocker::ReferenceMissing { what: what.clone() }),
    ])
}

fn without_repeats(lists: impl IntoIterator<Item = Vec<Notice>>) -> Vec<Notice> {
    let mut seen = BTreeSet::new();
    lists.into_iter().flatten().filter(|notice| seen.insert((notice.reason, notice.message.clone()))).collect()
}

/// How far a change of an override has got on this cluster.
fn progress(blockers: &[Notice], is_done: bool) -> Progress {
    match blockers.iter().any(|blocker| blocker.reason.is_failure()) {
        true => Progress::Failing,
        false if is_done => Progress::Back,
        false => Progress::Rolling,
    }
}
