//! When a member may start on an empty volume, and whether it may vote before it has any data.

use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, Notice, StatusReason, ZooKeeperFacts, keys};
use quorate_node_spec::zookeeper::{PeerType, Permit, server_line};
use quorate_planner::{NodeId, Nodes};
use serde_json::json;

use crate::conditions::notice;
use crate::kinds::zookeeper::members::{Disk, Members, State};
use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::bootstrap::Permits;
use crate::nodes::node::Node;
use crate::nodes::pvcs;
use crate::state::ZOOKEEPER_VOTERS;

/// The voters of the newest membership that is recorded on any PVC. That record outlasts the resource's status.
fn voters_on_pvcs(snapshot: &EnsembleSnapshot<'_>) -> Option<Vec<NodeId>> {
    let marks =
        snapshot.inventory().pvcs.values().filter_map(|pvc| {
            serde_json::from_str::<(i64, Vec<NodeId>)>(pvc.annotations().get(ZOOKEEPER_VOTERS)?).ok()
        });
    marks.max().map(|(_, voters)| voters)
}

/// Whether the ensemble has ever run. A member whose ZooKeeper has started without a permit shows that it has, since
/// its volume must have been restored with data on it.
pub fn is_bootstrapped(facts: &ZooKeeperFacts, snapshot: &EnsembleSnapshot<'_>, members: &Members) -> bool {
    let has_run = snapshot.sets.nodes.values().any(Node::is_marked) || !in_state(members, State::Idle).is_empty();
    facts.founders.is_empty() && (!facts.voters.is_empty() || has_run)
}

fn in_state(members: &Members, state: State) -> Nodes {
    members.states.iter().filter(|(_, found)| **found == state).map(|(id, _)| *id).collect()
}

/// Records the initial members of a new ensemble once every member waits on a new volume, and clears that at the first
/// leader.
pub fn bootstrap(facts: &mut ZooKeeperFacts, snapshot: &EnsembleSnapshot<'_>, members: &Members) {
    if let Ok(quorum) = &members.ensemble.quorum {
        (facts.voters, facts.founders) = (quorum.voters.iter().copied().collect(), Vec::new());
        return;
    }
    let (empty, imported) =
        (in_state(members, State::Waiting(Disk::Empty)), in_state(members, State::Waiting(Disk::Imported)));
    if facts.voters.is_empty() && facts.founders.is_empty() {
        facts.voters = voters_on_pvcs(snapshot).unwrap_or_default();
    }

    if snapshot.sets.is_bootstrap_erased(&facts.founders) {
        facts.founders.clear();
    }
    let is_new = facts.founders.is_empty() && !is_bootstrapped(facts, snapshot, members);
    if is_new {
        facts.founders = snapshot.sets.initial_nodes(initial_members(&snapshot.desired.wanted, &empty, &imported));
    }
}

/// The members that bootstrap a new ensemble. There are none until every wanted member has reported what is on its
/// disk.
fn initial_members(wanted: &Nodes, empty: &Nodes, imported: &Nodes) -> Nodes {
    if !wanted.is_subset(&(empty | imported)) {
        return Nodes::new();
    }
    // Empty members could outvote those with imported data. So only the latter bootstrap, and the others join later.
    if imported.is_empty() { wanted.clone() } else { imported.clone() }
}

/// A waiting member gets a permit if it is an initial member of a new ensemble, if the user lets it recover a lost
/// quorum, or if its disk is empty and the ensemble has a leader. Also records the voters on the PVCs of the members
/// that serve.
pub fn permits(facts: &ZooKeeperFacts, snapshot: &EnsembleSnapshot<'_>, members: &Members) -> Permits {
    let mut permits = Permits { blockers: members.refusals.clone(), ..Permits::default() };
    let has_quorum = members.ensemble.quorum.is_ok();
    let voters: Nodes = match (facts.founders.is_empty(), facts.voters.is_empty()) {
        (false, _) => facts.founders.iter().map(|initial_node| initial_node.id).collect(),
        (true, false) => facts.voters.iter().copied().collect(),
        (true, true) => snapshot.desired.wanted.clone(),
    };
    let lines = || voters.iter().map(|id| server_line(*id, &snapshot.set().host(*id), PeerType::Participant)).collect();
    let is_bootstrapped = is_bootstrapped(facts, snapshot, members);
    let recovering = if has_quorum || !is_bootstrapped { Nodes::new() } else { recovering(snapshot, members, &voters) };

    for node in snapshot.sets.nodes.values() {
        let state = members.states.get(&node.id).copied();
        let bootstraps = node.is_among(&facts.founders) || recovering.contains(&node.id);
        // Only an empty member may join. One with imported data could win an election, and replace the ensemble's data.
        let joining = has_quorum
            && state == Some(State::Waiting(Disk::Empty))
            && (snapshot.desired.wanted.contains(&node.id) || voters.contains(&node.id));
        let waits = matches!(state, Some(State::Waiting(_)));
        permits
            .writes
            .extend(node.permit((waits && (bootstraps || joining)).then(|| Permit { voters: lines(), bootstraps })));
        let mark = members
            .version
            .filter(|_| state.and_then(State::role).is_some())
            .map(|version| json!((version, &voters)).to_string());
        if mark.is_some() && node.pvc().is_some_and(|pvc| pvc.annotations().get(ZOOKEEPER_VOTERS) != mark.as_ref()) {
            permits.writes.extend(node.mark([(ZOOKEEPER_VOTERS.to_owned(), mark)].into()));
        }
        // `quorate.dev/recover` accepts one loss of data. It is removed once there is a leader, so that it does not
        // cover the next.
        if has_quorum {
            permits.writes.extend(node.annotate(keys::RECOVER, None));
        }
        let pvc = node.set.pvc_name(node.id);
        if waits && node.pvc().is_none() {
            let labels = format!("{}=ZooKeeperEnsemble and {}={}", keys::KIND, keys::CLUSTER, node.set.owner.name);
            permits.blockers.push(notice(
                StatusReason::ClaimUnknown,
                format!("the PVC {pvc} lacks this ensemble's labels, so its member may not start: label it {labels}"),
            ));
        } else if is_bootstrapped && state == Some(State::Waiting(Disk::Imported)) {
            let message = format!(
                "the PVC {pvc} holds imported data, but the ensemble has data of its own: delete the PVC and its pod"
            );
            permits.blockers.push(notice(StatusReason::PermitWithheld, message));
        }
    }
    // Retires the PVCs of former members. Scaling down normally does that, but misses one if the write that stopped the
    // member landed late.
    let has_left = |id: &NodeId| has_quorum && !voters.contains(id) && !snapshot.sets.nodes.contains_key(id);
    let left = snapshot
        .inventory()
        .pvcs_of(&snapshot.set().layout(), DATA_VOLUME)
        .filter(|(id, pvc)| has_left(id) && pvc.annotations().contains_key(ZOOKEEPER_VOTERS));
    permits.writes.extend(left.filter_map(|(_, pvc)| pvcs::retire(pvc, true)));
    permits.blockers.extend(snapshot.sets.lost_initial_nodes(&facts.founders));
    permits.blockers.extend(lost(snapshot, members, &voters).filter(|_| is_bootstrapped && !has_quorum));
    permits
}

fn is_told_to_recover(node: &Node<'_>) -> bool {
    node.pod
        .and_then(|pod| pod.annotations().get(keys::RECOVER))
        .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// The empty voters that the user has allowed to vote, with `quorate.dev/recover`.
fn recovering(snapshot: &EnsembleSnapshot<'_>, members: &Members, voters: &Nodes) -> Nodes {
    let told: Nodes =
        voters.iter().copied().filter(|id| snapshot.sets.nodes.get(id).is_some_and(is_told_to_recover)).collect();
    let empty = in_state(members, State::Waiting(Disk::Empty));
    let answering = Nodes::from_iter(members.states.keys().copied());
    may_recover(voters, &told, &empty, &answering)
}

/// None may while a voter does not answer, since it could hold the latest writes. Nor may any if the user has annotated
/// a majority, which could elect a leader with no data.
fn may_recover(voters: &Nodes, annotated: &Nodes, empty: &Nodes, answering: &Nodes) -> Nodes {
    if voters.is_subset(answering) && annotated.len() <= voters.len() / 2 { annotated & empty } else { Nodes::new() }
}

/// The blocker for an ensemble with no leader in which some voters have empty disks. It says what the user can do.
fn lost(snapshot: &EnsembleSnapshot<'_>, members: &Members, voters: &Nodes) -> Option<Notice> {
    let empty = voters & &in_state(members, State::Waiting(Disk::Empty));
    let (with_data, majority) = (voters - &empty, voters.len() / 2 + 1);
    let emptied = snapshot.sets.pod_names(empty.clone()).unwrap_or_default();
    let holding = snapshot.sets.pod_names(with_data.clone()).unwrap_or_default();
    if with_data.len() >= majority {
        let message = format!(
            "the members {emptied} have empty disks and do not vote; they join once {majority} of the members {holding} run"
        );
        return (!empty.is_empty()).then(|| notice(StatusReason::PermitWithheld, message));
    }
    let pods: Vec<String> =
        empty.iter().take(majority - with_data.len()).map(|id| snapshot.set().pod_name(*id)).collect();
    let otherwise = match with_data.is_empty() {
        true => "or delete the ensemble and its PVCs to start with no data".to_owned(),
        false => format!(
            "or go on from what the members {holding} hold, which may lack the latest writes: with every member's pod running, `kubectl annotate pod {} {}=true`",
            pods.join(" "),
            keys::RECOVER
        ),
    };
    Some(notice(
        StatusReason::QuorumLost,
        format!(
            "the members {emptied} have lost their disks, so no leader can be elected. Restore those volumes, {otherwise}"
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(ids: Vec<NodeId>) -> Nodes {
        ids.into_iter().collect()
    }

    #[test]
    fn imported_data_is_never_outvoted_in_a_bootstrap() {
        let wanted = Nodes::from([1, 2, 3]);
        for (case, empty, imported, expected) in [
            ("every disk is empty", vec![1, 2, 3], vec![], vec![1, 2, 3]),
            ("one has imported data", vec![2, 3], vec![1], vec![1]),
            ("one has not answered", vec![1, 2], vec![], vec![]),
            ("one has imported data, and another has not answered", vec![2], vec![1], vec![]),
        ] {
            assert_eq!(initial_members(&wanted, &nodes(empty), &nodes(imported)), nodes(expected), "{case}");
        }
    }

    #[test]
    fn empty_voters_recover_only_as_a_minority_and_when_every_voter_answers() {
        let (voters, empty) = (Nodes::from([1, 2, 3]), Nodes::from([2, 3]));
        for (case, annotated, answering, expected) in [
            ("none is annotated", vec![], vec![1, 2, 3], vec![]),
            ("an empty voter is annotated", vec![2], vec![1, 2, 3], vec![2]),
            ("the voter with data is annotated", vec![1], vec![1, 2, 3], vec![]),
            ("a majority is annotated", vec![2, 3], vec![1, 2, 3], vec![]),
            ("the voter with data does not answer", vec![2], vec![2, 3], vec![]),
        ] {
            assert_eq!(may_recover(&voters, &nodes(annotated), &empty, &nodes(answering)), nodes(expected), "{case}");
        }
    }
}
