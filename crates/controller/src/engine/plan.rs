//! Step 4: from what should be and what was observed to effects. It is synchronous, and has no handle on the world.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kube::ResourceExt;
use quorate_api::{NodeStatus, Notice, Restarts, Status, StatusReason, keys};
use quorate_planner::{Blocker, NodeId, Nodes};
use serde_json::json;

use crate::conditions::notice;
use crate::effects::classes::{Effects, independent};
use crate::effects::safety_check::SafetyCheck;
use crate::engine::context::Context;
use crate::engine::decision::Decision;
use crate::engine::desired::Desired;
use crate::engine::history::recorder::Recorder;
use crate::engine::kind::{ClusterKind, KindPlan, Membership, Seen, StatusOf};
use crate::engine::observe::Observation;
use crate::engine::restarts::{PlannedRestarts, RestartPlanner};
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
    /// Whether another operator has, or may have, a hand in the pods.
    pub is_shared: bool,
}

/// `state` starts as the previous status, and becomes what the next reconcile must know.
pub fn plan<K: ClusterKind>(
    kind: &K,
    mut findings: Findings<'_, K>,
    mut state: StatusOf<K>,
) -> Decision<K::Role, K::Facts> {
    let (mut membership, scale_down) = plan_membership(&mut findings, &mut state);

    let Findings { context, existing, previous, mut overrides, in_force, observation, is_shared } = findings;
    let InForce { input, desired, children, rejection } = in_force;
    let Observation { now, missing, labels, resizes, drains, servers } = observation;
    let check = safety_check(K::observed_at(&servers), &context.inventory);
    let snapshot = Snapshot::new(now, context, existing, &input, &desired, &state.roll);
    let sets = &snapshot.sets;
    let history = Recorder::open(&snapshot, &state.roll, rejection.is_empty());

    // Who restarts, and what else the kind does.
    rolling_restart::take_token(&mut state.roll, context.annotations.get(keys::RESTART), &context.inventory);
    let hold = hold(&rejection, context.requested.restarts(), &labels, &missing);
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
        hold: Blocker::firmest([is_shared.then_some(Blocker::NotInCharge), hold]),
        membership_hold: membership.hold.take(),
        write_has_failed: previous.blockers.iter().any(|blocker| blocker.reason == StatusReason::ActionFailed),
        accepted_spec: input.children(desired.owner()),
        children: &children,
        history: history.as_ref(),
        removed: &scale_down.removed,
    };
    let KindPlan { restarts, steps: kind_steps, seen } = kind.plan(&snapshot, servers, planner, &mut state);
    let mut steps = membership.steps;
    steps.merge(kind_steps);
    let nodes = describe_nodes(sets, desired.leaving(), &restarts, &seen);

    // The writes.
    let (node_effects, awaited) =
        sets.effects(&restarts.plan, resizes, scale_down.retirements, membership.is_complete, existing);
    let engine_effects = Effects {
        prepare: restarts.prepare,
        commit: (state != *previous).then(|| json!(state)),
        recover: independent(labels.patches).collect(),
        converge: independent(input.delete_unused_secret(existing, context.owner)).collect(),
        ..Effects::default()
    };
    let mut effects = merge_effects(node_effects, engine_effects, steps.effects);

    // What the status says. The first blocker becomes the reason of the conditions.
    let blockers = without_repeats([
        sets.notices(sets.awaited_host().as_ref()),
        labels.blockers,
        steps.causes,
        Vec::from_iter(rejection.unvalidated),
        sets.notices(&restarts.plan.blockers),
        steps.progress,
        scale_down.blockers,
        awaited,
        seen.companion_blockers.clone(),
    ]);
    let is_stored = context.accepted.as_ref() == Some(&input);
    let progress = rollout_progress(&blockers, &seen.companion_blockers, is_stored, restarts.is_over);
    let applied_overrides =
        overrides.report(&input.intent.overrides, progress, &desired.rendered_pods(), &previous.overrides);
    effects.reserve = overrides.slots.action(context.options);
    let refused_overrides = rollout::refusals(&applied_overrides).collect();
    let unknown_volumes = sets.nodes.values().filter_map(Node::unknown_volume).collect();
    let warnings =
        [steps.warnings, desired.warnings().to_vec(), sets.placement_warnings(), unknown_volumes, refused_overrides]
            .concat();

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
        is_ready_while_deferred: input.intent.spec.restarts().is_some_and(|restarts| restarts.ready_while_deferred),
        history,
        pending: restarts.plan.pending,
        forecast: restarts.forecast,
        takeover: seen.takeover,
    }
}

/// The nodes that this reconcile takes out of their StatefulSets.
struct ScaleDown {
    removed: Nodes,
    /// Marks their PVCs as retired.
    retirements: Vec<Write>,
    /// Names the pods that are being removed.
    blockers: Vec<Notice>,
}

/// Has the kind decide who joins and who may leave, and takes the nodes that can stop out of the desired pools.
fn plan_membership<K: ClusterKind>(findings: &mut Findings<'_, K>, state: &mut StatusOf<K>) -> (Membership, ScaleDown) {
    let (context, existing, now) = (findings.context, findings.existing, findings.observation.now);
    let (input, desired) = (&findings.in_force.input, &mut findings.in_force.desired);
    let everyone = Snapshot::new(now, context, existing, input, &*desired, &state.roll);
    let membership = K::plan_membership(&everyone, &findings.observation.servers, &mut state.facts);
    let retirements = retirements(&everyone.sets, &membership.retirable);
    let stopping = stopping_pods(&everyone.sets);

    let removed = desired.scale_down(&membership.needed);
    desired.sets_mut().into_iter().for_each(|set| set.labels.extend(membership.pod_labels.clone()));
    let retirements = retirements.into_iter().filter(|(id, _)| removed.contains(id)).map(|(_, write)| write).collect();
    let blockers =
        stopping.into_iter().filter(|(id, _)| id.is_none_or(|id| removed.contains(&id))).map(|(_, why)| why).collect();
    (membership, ScaleDown { removed, retirements, blockers })
}

fn merge_effects(mut of_nodes: Effects, of_engine: Effects, mut of_kind: Effects) -> Effects {
    // A kind's disruptions, such as leader elections, come before the next wave takes nodes down.
    of_nodes.disrupt.splice(..0, std::mem::take(&mut of_kind.disrupt));
    of_nodes.merge(of_engine);
    of_nodes.merge(of_kind);
    of_nodes
}

fn describe_nodes<R: Clone, F>(
    sets: &NodeSets<'_>,
    leaving: &Nodes,
    restarts: &PlannedRestarts,
    seen: &Seen<R, F>,
) -> Vec<NodeStatus<R>> {
    let describe = |node: &Node<'_>| NodeStatus {
        roles: seen.roles.get(&node.id).cloned().unwrap_or_default(),
        votes: seen.votes.get(&node.id).copied(),
        leaving: leaving.contains(&node.id),
        ..node.status(&restarts.plan, rolling_restart::zone_of(node, restarts.nodes.get(&node.id)))
    };
    sets.nodes.values().map(describe).collect()
}

fn safety_check(read_at: Timestamp, inventory: &Inventory) -> SafetyCheck {
    SafetyCheck { read_at, pods: inventory.node_pods().map(|pod| (pod.name_any(), pod.uid())).collect() }
}

/// The writes that would retire these nodes' PVCs. That of the first volume is the last, as it alone says that the node is
/// still a member.
fn retirements(sets: &NodeSets<'_>, ids: &Nodes) -> Vec<(NodeId, Write)> {
    let nodes = ids.iter().rev().filter_map(|id| sets.nodes.get(id));
    nodes.flat_map(|node| node.pvcs().rev().filter_map(|pvc| Some((node.id, pvcs::retire(pvc, true)?)))).collect()
}

/// The blocker that each node would have if it were scaled away now, and with no id one for each pod that has been already.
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
        (None, notice(StatusReason::PodTerminating, format!("pod {pod} has been scaled away, and is shutting down")))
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

/// How far a change of an override has got on this cluster. `is_stored` says that it is in the accepted spec already.
fn rollout_progress(
    blockers: &[Notice],
    companion_blockers: &[Notice],
    is_stored: bool,
    restarts_are_over: bool,
) -> RolloutProgress {
    let is_applied = is_stored && companion_blockers.is_empty();
    RolloutProgress {
        whole: progress(blockers, is_applied && restarts_are_over),
        companions: progress(companion_blockers, is_applied),
    }
}

fn progress(blockers: &[Notice], is_done: bool) -> Progress {
    match blockers.iter().any(|blocker| blocker.reason.is_failure()) {
        true => Progress::Failing,
        false if is_done => Progress::Back,
        false => Progress::Rolling,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_that_an_expiring_certificate_overrules_hides_no_other() {
        let missing = || Some(Blocker::ReferenceMissing { what: "a Secret".into() });
        // Whether the spec is refused, `restarts.hold` is set, a node label is missing, and a Secret is missing.
        let cases = [
            ((false, false, false, false), None),
            ((false, true, false, false), Some(Blocker::Held)),
            ((true, true, false, false), Some(Blocker::SpecRefused)),
            ((true, true, true, true), Some(Blocker::NodeLabelsMissing)),
            ((true, true, false, true), missing()),
        ];
        for (case, expected) in cases {
            let (is_refused, is_held, lacks_label, lacks_secret) = case;
            let why = |applies: bool| applies.then(|| notice(StatusReason::NotValidated, "why"));
            let rejection = Rejection { problems: Vec::new(), unvalidated: why(is_refused) };
            let restarts = Restarts { hold: is_held, ..Restarts::default() };
            let labels = CopiedLabels { patches: Vec::new(), blockers: Vec::from_iter(why(lacks_label)) };
            let secrets = BTreeSet::from_iter(lacks_secret.then(|| "a Secret".to_owned()));
            assert_eq!(hold(&rejection, Some(&restarts), &labels, &secrets), expected, "{case:?}");
        }
    }

    #[test]
    fn an_override_is_rolled_out_once_it_is_stored_and_all_that_it_restarts_is_back() {
        use Progress::{Back, Failing, Rolling};

        let of = |blockers: &[Notice], companions: &[Notice], is_stored: bool, restarts_are_over: bool| {
            let progress = rollout_progress(blockers, companions, is_stored, restarts_are_over);
            (progress.whole, progress.companions)
        };
        let (node, companion) = ([notice(StatusReason::PodFailing, "")], [notice(StatusReason::CompanionFailing, "")]);
        assert_eq!(of(&[], &[], true, true), (Back, Back));
        assert_eq!(of(&[], &[], false, true), (Rolling, Rolling));
        assert_eq!(of(&[], &[], true, false), (Rolling, Back));
        assert_eq!(of(&node, &[], true, false), (Failing, Back));
        assert_eq!(of(&companion, &companion, true, true), (Failing, Failing));
    }
}
