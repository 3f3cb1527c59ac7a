//! Leaving Kubernetes nodes: in waves of Quorate's own, or by evictions. Both obey the safety check, and no hold.

use crate::node::Node;
use crate::survey::Survey;
use crate::wave::{Choice, Wave};
use crate::{Member, NodeId, Nodes, PodState, Restart, RestartKind};

/// One zone's worth of the pods whose Kubernetes nodes are going away.
pub(crate) fn next(survey: &Survey<'_>, chosen: &[Restart]) -> Choice {
    let mut due: Vec<_> = survey.nodes.values().filter(|node| node.drain().is_some() && node.is_in_service()).collect();
    if due.is_empty() || !chosen.is_empty() {
        return Choice::default();
    }
    if let Some(hold) = survey.hold().filter(|hold| hold.stops_drains()) {
        return (Vec::new(), vec![hold]);
    }
    let is_begun = |id: &NodeId| {
        let is_drained = survey.record.wave.get(id).is_some_and(Member::is_drained);
        is_drained && survey.nodes.get(id).is_some_and(|node| survey.is_undeleted(node))
    };
    if awaited(survey).any(|id| !is_begun(&id)) {
        return Choice::default();
    }
    if due.iter().any(|node| is_begun(&node.id)) {
        due.retain(|node| is_begun(&node.id));
    }

    let mut wave = Wave::new(survey, RestartKind::Drain);
    let (leader, rest): (Vec<_>, Vec<_>) = due.into_iter().partition(|node| wave.leads(node));
    wave.fill(rest, false);
    if let Some(leader) = leader.first().filter(|_| wave.is_empty()) {
        wave.try_add(leader);
    }
    wave.into_choice()
}

/// None while a wave is on its way, so that an eviction never meets a restart.
pub(crate) fn evictable(survey: &Survey<'_>) -> Nodes {
    if awaited(survey).next().is_some() || survey.hold().is_some_and(|hold| hold.stops_drains()) {
        return Nodes::new();
    }
    let gone = survey.gone();
    let can_go = |node: &&Node<'_>| {
        node.is_in_service() && node.state() == Some(&PodState::Ready) && node.can_go(survey.observed, &gone).is_ok()
    };
    survey.nodes.values().filter(can_go).map(|node| node.id).collect()
}

/// The members of the wave that are worth waiting for. One that is broken only counts as down.
fn awaited<'a>(survey: &'a Survey<'_>) -> impl Iterator<Item = NodeId> + 'a {
    let is_broken = |id: &NodeId, member: &Member| {
        survey.nodes.get(id).is_some_and(|node| match node.state() {
            None => survey.has_settled(member),
            Some(PodState::Unschedulable | PodState::FailingToStart(_) | PodState::SidecarUnready) => {
                node.is_replaced(member)
            }
            Some(_) => node.lags && node.is_replaced(member),
        })
    };
    survey.record.wave.iter().filter(move |(id, member)| !is_broken(id, member)).map(|(id, _)| *id)
}
