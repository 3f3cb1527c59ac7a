//! Moving pods off Kubernetes nodes, either in waves that Quorate deletes or by evictions. Both must pass the safety
//! check, and neither waits for `restarts.hold`.

use crate::node::Node;
use crate::view::ClusterView;
use crate::wave::{Choice, Wave};
use crate::{Member, NodeId, Nodes, PodState, Restart, RestartKind};

/// The next wave among the pods whose Kubernetes nodes are being removed: at most one zone's.
pub(crate) fn next(view: &ClusterView<'_>, chosen: &[Restart]) -> Choice {
    let mut due = Vec::from_iter(movable(view).filter(|node| node.drain().is_some() && node.is_in_service()));
    if due.is_empty() || !chosen.is_empty() {
        return Choice::default();
    }
    if let Some(hold) = view.hold().filter(|hold| !hold.allows_drains()) {
        return (Vec::new(), vec![hold]);
    }
    let is_begun = |id: &NodeId| {
        let is_drained = view.record.wave.get(id).is_some_and(Member::is_drained);
        is_drained && view.nodes.get(id).is_some_and(|node| view.is_undeleted(node))
    };
    if expected_wave_members(view).any(|id| !is_begun(&id)) {
        return Choice::default();
    }
    if due.iter().any(|node| is_begun(&node.id)) {
        due.retain(|node| is_begun(&node.id));
    }

    let mut wave = Wave::new(view, RestartKind::Drain);
    let (leader, rest): (Vec<_>, Vec<_>) = due.into_iter().partition(|node| wave.leads(node));
    wave.fill(rest, false);
    if let Some(leader) = leader.first().filter(|_| wave.is_empty()) {
        wave.try_add(leader);
    }
    wave.into_choice()
}

/// The pods that the PDB may let go: each is Ready, and the quorum and every ISR could do without it, taken alone.
/// There are none while a wave is under way, so that an eviction never meets a restart.
pub(crate) fn evictable(view: &ClusterView<'_>) -> Nodes {
    if expected_wave_members(view).next().is_some() || view.hold().is_some_and(|hold| !hold.allows_drains()) {
        return Nodes::new();
    }
    let gone = view.gone();
    let can_go = |node: &&Node<'_>| {
        node.is_in_service() && node.state() == Some(&PodState::Ready) && node.can_go(view.observed, &gone).is_ok()
    };
    movable(view).filter(can_go).map(|node| node.id).collect()
}

/// Leaves out an adopted pod that would come back on an unproven revision, which only the scout may try.
fn movable<'a>(view: &'a ClusterView<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    view.nodes.values().filter(move |node| !node.is_adopted() || view.keeps_proven(node.pool))
}

/// The members of the wave that a drain waits for. One that has failed to come back still counts as down, but is not
/// waited for.
fn expected_wave_members<'a>(view: &'a ClusterView<'_>) -> impl Iterator<Item = NodeId> + 'a {
    let is_broken = |id: &NodeId, member: &Member| {
        view.nodes.get(id).is_some_and(|node| match node.state() {
            None => view.has_settled(member),
            Some(PodState::Unschedulable | PodState::FailingToStart(_) | PodState::SidecarUnready) => {
                node.is_replaced(member)
            }
            Some(_) => node.lags && node.is_replaced(member),
        })
    };
    view.record.wave.iter().filter(move |(id, member)| !is_broken(id, member)).map(|(id, _)| *id)
}
