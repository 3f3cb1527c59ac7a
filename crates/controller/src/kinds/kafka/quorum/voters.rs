//! Adds and removes voters, one at a time. `quorate_planner` says which change is safe.
//!
//! A new controller joins as an observer. So does one that lost its disk, and an initial controller that started too late.

use quorate_api::RebalanceStatus;
use quorate_planner::Plan;
use quorate_planner::kafka::{Replica, VoterChange};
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
        // The broker in the same process may lose touch with the quorum, and then could not have its throttles removed.
        VoterChange::Remove(Replica { id, .. }) if servers.kafka.leaving.contains(&id) && is_throttled(id, batch) => {
            return None;
        }
        VoterChange::Remove(Replica { id, directory, .. }) => {
            KafkaChange::RemoveVoter { id, directory: Uuid::from_u128(directory) }
        }
        VoterChange::Add(Replica { id, directory, .. }) => {
            let node = sets.nodes.get(&id).filter(|node| !is_about_to_stop(node, plan))?;
            KafkaChange::AddVoter { id, directory: Uuid::from_u128(directory), host: node.set.host(id) }
        }
    };
    Some(Action::Kafka(servers.leader.clone()?, change))
}

/// The plan counts every controller without a vote as down, so only the wave shows that one is about to restart.
fn is_about_to_stop(node: &Node<'_>, plan: &Plan) -> bool {
    let uid = node.pod.and_then(|pod| pod.metadata.uid.as_ref());
    plan.record.wave.get(&node.id).is_some_and(|member| member.pod_uid.as_ref() == uid)
}
