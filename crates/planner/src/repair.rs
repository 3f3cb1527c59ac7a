//! Restarts that wait for no wave: forced ones, and those of pods that do not serve anyway.

use crate::node::Node;
use crate::view::ClusterView;
use crate::wave::Choice;
use crate::{Blocker, Member, Nodes, PodState, Reason, Restart, RestartKind, Silence, Warning};

pub(crate) fn restarts(view: &ClusterView<'_>) -> Choice {
    let (mut restarts, mut blockers) = Choice::default();
    let mut gone = view.gone();
    let is_forced = |node: &&Node<'_>| node.reasons.contains(&Reason::Forced);
    restarts
        .extend(view.nodes.values().filter(is_forced).filter_map(|node| node.restart(RestartKind::Forced, Vec::new())));
    gone.extend(restarts.iter().map(|restart| restart.node));
    if view.desired.policy.hold == Some(Blocker::NotInCharge) {
        return (restarts, blockers);
    }

    for node in view.nodes.values().filter(|node| !node.is_up() && !is_forced(node)) {
        let is_stranded = node.drain().is_some()
            && match node.state() {
                Some(PodState::FailingToStart(_)) => true,
                Some(PodState::Starting) => view.observed.safety.can_spare(node.id, &gone).is_ok(),
                _ => false,
            };
        let update = updated(view, node, &gone, &restarts);
        let recovery = recovery(view, node, &gone, &restarts).unwrap_or_else(|blocker| {
            blockers.push(blocker);
            None
        });
        let held = (update.is_some() || recovery.is_some()).then(|| Blocker::RepairHeld { pod: node.pod_name() });
        let repair = match update {
            Some(warnings) => node.restart(RestartKind::Repair, warnings),
            None if is_replacement_held(view, node) => {
                blockers.push(Blocker::Held);
                None
            }
            None if node.loses_disk() && is_out(view, node, &gone) => {
                node.restart(same_revision(view, node).unwrap_or(RestartKind::Recovery), Vec::new())
            }
            None => recovery.or_else(|| node.restart(RestartKind::Drain, Vec::new()).filter(|_| is_stranded)),
        };
        let Some(repair) = repair else { continue };
        if node.state() == Some(&PodState::Starting) && is_depended_on(view, node, &restarts) {
            blockers.push(Blocker::StillNeeded { pod: node.pod_name() });
            continue;
        }
        match node.can_lose_disk(view.observed, &gone) {
            Ok(()) => {
                gone.insert(node.id);
                restarts.push(repair);
            }
            Err(blocker) => blockers.extend([blocker].into_iter().chain(held)),
        }
    }
    (restarts, blockers)
}

/// Restarts a pod that is out of service already: one that hangs, one that the user asked to restart, one that crashes
/// until its volume has grown, and one that is unschedulable because of a requirement that no longer applies to it.
fn recovery(
    view: &ClusterView<'_>,
    node: &Node<'_>,
    gone: &Nodes,
    chosen: &[Restart],
) -> Result<Option<Restart>, Blocker> {
    let is_crashing = matches!(node.state(), Some(PodState::FailingToStart(_)));
    let calls_for_it = |reason: &Reason| match reason {
        Reason::Volume(_) => is_crashing,
        Reason::Hung | Reason::Placement => true,
        // The pod may be recovering its log, so only a request for this very pod restarts it.
        Reason::PodToken(_) => is_crashing || node.has_dropped_out(),
        _ => false,
    };
    if !node.reasons.iter().any(calls_for_it) || !is_crashing && another_is_recovering(view, node, chosen) {
        return Ok(None);
    }
    let warnings = match node.silence {
        Some(Silence::PartlyOut) if !is_crashing => view.observed.safety.can_spare(node.id, gone)?,
        _ => Vec::new(),
    };
    Ok(same_revision(view, node).and_then(|kind| node.restart(kind, warnings)))
}

/// The kind of restart that leaves the pod on its revision. A scout stays on the unproven one, or its failure would be
/// hidden and the next node would try it. `None` while a missing pod would get that template too.
fn same_revision(view: &ClusterView<'_>, node: &Node<'_>) -> Option<RestartKind> {
    let is_scout = node.live_pod().is_some_and(|pod| pod.revision == node.pool.revision)
        && !view.is_proven(node.pool, &node.pool.revision);
    if is_scout && view.nodes_of(node.pool).any(|other| other.live_pod().is_none()) {
        return None;
    }
    Some(if is_scout { RestartKind::Repair } else { RestartKind::Recovery })
}

/// Many nodes that hang at once point to a cause that no restart cures, so they are taken one at a time.
fn another_is_recovering(view: &ClusterView<'_>, node: &Node<'_>, chosen: &[Restart]) -> bool {
    let is_on_its_way = |other: &Node<'_>, member: &Member| match other.state() {
        None | Some(PodState::Terminating | PodState::Starting) => true,
        Some(_) => !other.is_replaced(member),
    };
    let mut recovering = view.record.wave.iter().filter(|(id, it)| **id != node.id && it.has_reason(&Reason::Hung));
    let is_chosen_already = view.is_undeleted(node) && view.record.wave[&node.id].has_reason(&Reason::Hung);
    chosen.iter().any(|restart| restart.reasons.contains(&Reason::Hung))
        || !is_chosen_already
            && recovering.any(|(id, member)| view.nodes.get(id).is_some_and(|other| is_on_its_way(other, member)))
}

/// A controller that waits to become a voter does not count as caught up. But it runs well, and may be a broker too, so
/// replacing its volume is no repair.
fn is_replacement_held(view: &ClusterView<'_>, node: &Node<'_>) -> bool {
    let only_lacks_its_vote =
        node.state() == Some(&PodState::Ready) && matches!(node.serving, Err(Blocker::VoterBehind { .. }));
    view.desired.policy.is_held_by_user && node.awaits_erasure() && only_lacks_its_vote
}

/// Whether stopping it costs the cluster nothing. A server that runs may still be in some of its ISRs, so it is
/// checked.
fn is_out(view: &ClusterView<'_>, node: &Node<'_>, gone: &Nodes) -> bool {
    let runs = matches!(node.state(), Some(PodState::Ready | PodState::SidecarUnready));
    node.serving.is_err() && (!runs || view.observed.safety.can_spare(node.id, gone).is_ok())
}

/// `Some` if an outdated pod that is not healthy is to be replaced now, with the warnings for that.
fn updated(view: &ClusterView<'_>, node: &Node<'_>, gone: &Nodes, chosen: &[Restart]) -> Option<Vec<Warning>> {
    let pod = node.live_pod().filter(|_| node.is_outdated() && !view.lacks_config(node.pool))?;
    let unproven = !view.is_proven(node.pool, &pod.revision);
    if !may_take_target(view, node, unproven, chosen) {
        return None;
    }
    // A drained pod that only waits to be scheduled is not broken, so it must not take a change that is being held.
    let is_held = view.desired.policy.hold.is_some() || view.desired.policy.window.is_some();
    let was_drained = view.record.wave.get(&node.id).is_some_and(Member::is_drained);
    if pod.state == PodState::Unschedulable && was_drained && is_held && !unproven {
        return None;
    }
    // A new pool has proven nothing yet, but may have the very revision that another runs on.
    let never_worked = view.desired.pools.iter().all(|pool| !view.is_proven(pool, &pod.revision));
    let checked = || view.observed.safety.can_spare(node.id, gone).ok();
    match pod.state {
        PodState::Unschedulable | PodState::FailingToStart(_) => Some(Vec::new()),
        PodState::Starting if unproven && (never_worked || view.has_proven(node.pool)) => Some(Vec::new()),
        // No check could pass until it has the new credentials. It may still serve reads, so such nodes go one at a time.
        PodState::Ready if view.observed.safety.is_locked_out(node.id) => {
            let stays = |other: &Node<'_>| other.state() == Some(&PodState::Ready) && !view.is_undeleted(other);
            let others_stay = view.nodes_of(node.pool).all(|other| other.id == node.id || stays(other));
            (chosen.is_empty() && others_stay).then(Vec::new)
        }
        // A setting that only the active controller reads can pass its probation and then fence every broker. A check
        // of the ISRs would block its revert for ever, so only the quorum is checked.
        PodState::Ready if node.stays_fenced => {
            (chosen.is_empty() && !is_depended_on(view, node, chosen)).then(Vec::new)
        }
        // A new pool's nodes take a while to join, which is no failure, so they obey `restarts.hold`.
        PodState::Ready if view.desired.policy.is_held_by_user && !view.has_proven(node.pool) => None,
        // The port is open, so the server may be doing useful work although it has not caught up. It needs the safety
        // check.
        PodState::Ready | PodState::SidecarUnready if unproven => checked(),
        // Its wave cannot end while the sidecar is unready, so no later wave could replace it.
        PodState::SidecarUnready if node.serving.is_ok() && holds_up_its_wave(view, node) => checked(),
        _ => None,
    }
}

/// Other unready pods do not count as gone here. Otherwise two of them could wait for each other for ever.
fn is_depended_on(view: &ClusterView<'_>, node: &Node<'_>, chosen: &[Restart]) -> bool {
    let going = view.nodes.values().filter(|other| other.live_pod().is_none() || view.is_undeleted(other));
    let gone = going.map(|other| other.id).chain(chosen.iter().map(|restart| restart.node));
    view.observed.safety.depends_on(node.id, &gone.collect())
}

fn holds_up_its_wave(view: &ClusterView<'_>, node: &Node<'_>) -> bool {
    view.record.wave.get(&node.id).is_some_and(|member| node.is_replaced(member))
}

/// A pod goes from a proven revision to an unproven one only as its pool's scout, or after the scout has become ready.
fn may_take_target(view: &ClusterView<'_>, node: &Node<'_>, unproven: bool, chosen: &[Restart]) -> bool {
    // In a pool that is all down, a single node could not catch up by itself, so there is no scout.
    let all_down = view.nodes_of(node.pool).all(|other| other.serving.is_err());
    if all_down || view.is_proven(node.pool, &node.pool.revision) {
        return true;
    }
    // A pod that crashes has nothing to lose, but one that waits for a Kubernetes node would serve once it had one.
    if !unproven && node.state() == Some(&PodState::Unschedulable) && view.awaits_probation(node) {
        return false;
    }
    let mut rivals = view.rival_scouts(node);
    if unproven {
        return rivals.all(|rival| rival.live_pod().is_some());
    }
    // The scout need only be ready, not caught up: the only complete replica may be on this failing pod.
    rivals.all(|rival| rival.state() == Some(&PodState::Ready) && !view.is_undeleted(rival))
        && !chosen.iter().any(|restart| node.pool.nodes.contains(&restart.node))
}

/// A pod that Kubernetes cannot create from the last proven template becomes the scout. Otherwise no change could fix
/// it.
pub(crate) fn choose_missing_scouts(view: &mut ClusterView<'_>) {
    let mut members = Vec::new();
    for pool in &view.desired.pools {
        // Asked once, as it looks at every node of the pool.
        let has_never_run = view.has_never_run(pool);
        let nodes = view.nodes_of(pool).filter(|node| node.pod.is_some() || !has_never_run);
        members.extend(nodes.filter_map(|node| Some((node.id, as_missing_scout(view, node)?))));
    }
    view.record.wave.extend(members);
}

/// The node's new entry in the wave. Its timer runs only while the pod is missing, not while it shuts down.
fn as_missing_scout(view: &ClusterView<'_>, node: &Node<'_>) -> Option<Member> {
    let member = view.record.wave.get(&node.id);
    if node.pod.is_some() {
        let was_missing = member.filter(|member| member.pod_uid.is_none())?;
        return Some(Member { since: None, ..was_missing.clone() });
    }
    let target = node.target().to_string();
    let mut reasons = member.map(|member| member.reasons.clone()).unwrap_or_default();
    if view.is_proven(node.pool, &node.pool.revision) || reasons.contains(&target) {
        return None;
    }
    let Some(member) = member.filter(|member| member.pod_uid.is_none() && member.since.is_some()) else {
        return Some(Member { pod_uid: None, reasons, since: Some(view.observed.now) });
    };
    let tried = view.nodes_of(node.pool).filter_map(Node::live_pod).any(|pod| pod.revision == node.pool.revision);
    reasons.push(target);
    (view.has_settled(member) && !tried).then(|| Member { reasons, ..member.clone() })
}
