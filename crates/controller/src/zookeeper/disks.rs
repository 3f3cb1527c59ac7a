//! Who may start on a new disk, and whether it may vote before it has any data.

use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, ZooKeeperFacts, keys};
use quorate_node_spec::zookeeper::{Permit, Seat, server_line};
use quorate_planner::{NodeId, Nodes};
use serde_json::json;

use super::Scene;
use super::observe::{Disk, Members, State};
use crate::conditions::notice;
use crate::nodeset::claims;
use crate::nodeset::node::Node;
use crate::world::Write;

/// On a used claim: the membership's version and its voters, as JSON. It outlasts the resource and its status.
const VOTERS: &str = "quorate.dev/voters";

fn voters_on_claims(scene: &Scene<'_>) -> Option<Vec<NodeId>> {
    let marks = scene
        .live
        .claims
        .values()
        .filter_map(|claim| serde_json::from_str::<(i64, Vec<NodeId>)>(claim.annotations().get(VOTERS)?).ok());
    marks.max().map(|(_, voters)| voters)
}

/// A member that runs without a permit has a restored volume.
pub(super) fn is_founded(memory: &ZooKeeperFacts, scene: &Scene<'_>, members: &Members) -> bool {
    let has_run = scene.fleet.nodes.values().any(Node::is_marked) || !in_state(members, State::Idle).is_empty();
    memory.founders.is_empty() && (!memory.voters.is_empty() || has_run)
}

fn in_state(members: &Members, state: State) -> Nodes {
    members.states.iter().filter(|(_, found)| **found == state).map(|(id, _)| *id).collect()
}

/// Names the founders of a new ensemble once every member waits on a new disk, and dismisses them at the first leader.
pub(super) fn remember(memory: &mut ZooKeeperFacts, scene: &Scene<'_>, members: &Members) {
    if let Ok(quorum) = &members.ensemble.quorum {
        (memory.voters, memory.founders) = (quorum.voters.iter().copied().collect(), Vec::new());
        return;
    }
    let (empty, imported) =
        (in_state(members, State::Waiting(Disk::Empty)), in_state(members, State::Waiting(Disk::Imported)));
    if memory.voters.is_empty() && memory.founders.is_empty() {
        memory.voters = voters_on_claims(scene).unwrap_or_default();
    }
    // With all their claims gone, nothing of that founding is left.
    if memory
        .founders
        .iter()
        .all(|founder| scene.fleet.nodes.get(&founder.id).is_some_and(|node| node.has_other_claim_than(founder)))
    {
        memory.founders.clear();
    }
    let is_new = memory.founders.is_empty() && !is_founded(memory, scene, members);
    if is_new && scene.wanted.iter().all(|id| empty.contains(id) || imported.contains(id)) {
        // Empty founders could outvote the member that brings the data, so they join it later.
        let founders = if imported.is_empty() { &scene.wanted } else { &imported };
        let founder = |id: &NodeId| scene.fleet.nodes.get(id)?.founder();
        memory.founders = founders.iter().map(founder).collect::<Option<_>>().unwrap_or_default();
    }
}

#[derive(Default)]
pub(super) struct Permits {
    pub writes: Vec<Write>,
    pub blockers: Vec<Notice>,
}

pub(super) fn permits(memory: &ZooKeeperFacts, scene: &Scene<'_>, members: &Members) -> Permits {
    let mut permits = Permits { blockers: members.refusals.clone(), ..Permits::default() };
    let has_quorum = members.ensemble.quorum.is_ok();
    let voters: Nodes = match (memory.founders.is_empty(), memory.voters.is_empty()) {
        (false, _) => memory.founders.iter().map(|founder| founder.id).collect(),
        (true, false) => memory.voters.iter().copied().collect(),
        (true, true) => scene.wanted.clone(),
    };
    let lines = || voters.iter().map(|id| server_line(*id, &scene.set.host(*id), Seat::Voter)).collect();
    let is_founded = is_founded(memory, scene, members);
    let recovering = if has_quorum || !is_founded { Nodes::new() } else { recovering(scene, members, &voters) };

    for node in scene.fleet.nodes.values() {
        let state = members.states.get(&node.id).copied();
        let founding = node.is_among(&memory.founders) || recovering.contains(&node.id);
        // Data from elsewhere could win an election against the ensemble's own.
        let joining = has_quorum
            && state == Some(State::Waiting(Disk::Empty))
            && (scene.wanted.contains(&node.id) || voters.contains(&node.id));
        let waits = matches!(state, Some(State::Waiting(_)));
        permits
            .writes
            .extend(node.permit((waits && (founding || joining)).then(|| Permit { voters: lines(), founding })));
        let mark = members
            .version
            .filter(|_| state.and_then(State::role).is_some())
            .map(|version| json!((version, &voters)).to_string());
        if mark.is_some() && node.claim.is_some_and(|claim| claim.annotations().get(VOTERS) != mark.as_ref()) {
            permits.writes.extend(node.mark([(VOTERS.to_owned(), mark)].into()));
        }
        // It has served its purpose, and must not speak for the next loss.
        if has_quorum {
            permits.writes.extend(node.annotate(keys::RECOVER, None));
        }
        let claim = node.set.claim_name(node.id);
        if waits && node.claim.is_none() {
            let labels = format!("{}=ZooKeeperEnsemble and {}={}", keys::KIND, keys::CLUSTER, node.set.owner.name);
            permits.blockers.push(notice(
                StatusReason::ClaimUnknown,
                format!("the claim {claim} is not this ensemble's: label it {labels}"),
            ));
        } else if is_founded && state == Some(State::Waiting(Disk::Imported)) {
            let message = format!(
                "the claim {claim} holds imported data, but the ensemble has data of its own: delete the claim and its pod"
            );
            permits.blockers.push(notice(StatusReason::PermitWithheld, message));
        }
    }
    // A member can stop with its claim unretired, if the write that stopped it landed late.
    let has_left = |id: &NodeId| has_quorum && !voters.contains(id) && !scene.fleet.nodes.contains_key(id);
    let left = claims::of_set(scene.live, &scene.set.name())
        .filter(|(id, claim)| has_left(id) && claim.annotations().contains_key(VOTERS));
    permits.writes.extend(left.filter_map(|(_, claim)| claims::retire(claim, true)));
    permits.blockers.extend(scene.lost_founders(&memory.founders));
    permits.blockers.extend(lost(scene, members, &voters).filter(|_| is_founded && !has_quorum));
    permits
}

fn is_told_to_recover(node: &Node<'_>) -> bool {
    node.pod
        .and_then(|pod| pod.annotations().get(keys::RECOVER))
        .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// The empty voters that a person has allowed to vote. They stay a minority, so that a member with data wins.
fn recovering(scene: &Scene<'_>, members: &Members, voters: &Nodes) -> Nodes {
    let told: Nodes =
        voters.iter().copied().filter(|id| scene.fleet.nodes.get(id).is_some_and(is_told_to_recover)).collect();
    let empty = in_state(members, State::Waiting(Disk::Empty));
    // A voter that is away may hold the latest writes.
    let all_answer = voters.iter().all(|id| members.states.contains_key(id));
    if all_answer && told.len() <= voters.len() / 2 { &told & &empty } else { Nodes::new() }
}

/// What to do when too few voters have their data to elect a leader.
fn lost(scene: &Scene<'_>, members: &Members, voters: &Nodes) -> Option<Notice> {
    let empty = voters & &in_state(members, State::Waiting(Disk::Empty));
    let (holders, majority) = (voters - &empty, voters.len() / 2 + 1);
    let emptied = Vec::from_iter(&empty);
    if holders.len() >= majority {
        let message = format!(
            "the members {emptied:?} have empty disks and do not vote; they join once {majority} of the members {:?} run",
            Vec::from_iter(&holders)
        );
        return (!empty.is_empty()).then(|| notice(StatusReason::PermitWithheld, message));
    }
    let pods: Vec<String> = empty.iter().take(majority - holders.len()).map(|id| scene.set.pod_name(*id)).collect();
    let otherwise = match holders.is_empty() {
        true => "or delete the ensemble and its claims to start with no data".to_owned(),
        false => format!(
            "or go on from what the members {:?} hold, which may lack the latest writes: with every member's pod running, `kubectl annotate pod {} {}=true`",
            Vec::from_iter(&holders),
            pods.join(" "),
            keys::RECOVER
        ),
    };
    Some(notice(
        StatusReason::QuorumLost,
        format!(
            "the members {emptied:?} have lost their disks, so no leader can be elected. Restore those volumes, {otherwise}"
        ),
    ))
}
