//! Adds and removes voters, one at a time. `quorate_planner` says which change is safe.
//!
//! A new controller joins as an observer. So does one that lost its disk, and an initial controller that started too late.

use quorate_api::RebalanceStatus;
use quorate_planner::kafka::{Replica, VoterChange};
use quorate_planner::{NodeId, Nodes, Plan};
use uuid::Uuid;

use crate::effects::action::Action;
use crate::kinds::kafka::reassignment::throttles::is_throttled;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::ports::kafka::KafkaChange;

pub fn change(sets: &NodeSets<'_>, servers: &Servers, plan: &Plan, batch: &RebalanceStatus) -> Option<Action> {
    let down = &plan.down - &plan.lagging;
    let change = match servers.kafka.voter_change(&down).filter(|_| sets.evictions_closed())? {
        VoterChange::Remove(Replica { id, .. }) if keeps_vote(id, &servers.kafka.leaving, batch) => {
            return None;
        }
        VoterChange::Remove(Replica { id, directory, .. }) => {
            KafkaChange::RemoveVoter { id, directory: Uuid::from_u128(directory) }
        }
        VoterChange::Add(Replica { id, directory, .. }) => {
            let node = sets
                .nodes
                .get(&id)
                .filter(|node| !is_about_to_stop(node, plan) && !sets.beyond_statefulsets().contains(&id))?;
            let listener = node.set.owner.cluster_layout.controller_listener();
            KafkaChange::AddVoter { id, directory: Uuid::from_u128(directory), listener, host: node.set.host(id) }
        }
    };
    Some(Action::Kafka(servers.leader.clone()?, change))
}

/// When a node with both roles loses its vote, its broker may lose touch with the quorum too. Its reassignment
/// throttles could then not be removed, so that is done first.
fn keeps_vote(id: NodeId, leaving: &Nodes, batch: &RebalanceStatus) -> bool {
    leaving.contains(&id) && is_throttled(id, batch)
}

/// Whether the pod is about to be deleted. `plan.down` cannot tell, as it has every controller that is not a voter yet.
fn is_about_to_stop(node: &Node<'_>, plan: &Plan) -> bool {
    let uid = node.pod.and_then(|pod| pod.metadata.uid.as_ref());
    plan.record.wave.get(&node.id).is_some_and(|member| member.pod_uid.as_ref() == uid)
}

#[test]
fn a_leaving_voter_keeps_its_vote_until_its_throttles_are_removed() {
    let step = quorate_api::PartitionReassignment {
        topic: "t".into(),
        partition: 0,
        from: vec![1],
        to: vec![2],
        minimum: None,
    };
    let (batch, no_batch) = (RebalanceStatus { moves: vec![step], ..Default::default() }, RebalanceStatus::default());
    for (case, id, record, expected) in [
        ("it leaves, and is in the batch", 1, &batch, true),
        ("it leaves, and the batch is over", 1, &no_batch, false),
        ("it leaves, and is not in the batch", 3, &batch, false),
        ("it stays, and the vote is that of its lost disk", 2, &batch, false),
    ] {
        assert_eq!(keeps_vote(id, &Nodes::from([1, 3]), record), expected, "{case}");
    }
}
