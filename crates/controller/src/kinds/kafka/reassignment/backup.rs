//! Kafka would keep the throttles of a batch of moves for ever if the status were lost, so one claim has a copy of it.

use kube::ResourceExt;
use quorate_api::{PartitionReassignment, RebalanceStatus};
use serde_json::json;

use crate::nodes::inventory::Inventory;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pvcs;
use crate::ports::kubernetes::Write;
use crate::state::REASSIGNMENTS;

/// The first PVC gets the copy, and any other loses it.
pub fn back_up(sets: &NodeSets<'_>, record: &RebalanceStatus) -> Vec<Write> {
    let mut batch = (!record.moves.is_empty()).then(|| json!(record.moves).to_string());
    sets.nodes
        .values()
        .filter_map(Node::pvc)
        .filter_map(|pvc| pvcs::annotate(pvc, REASSIGNMENTS, batch.take()))
        .collect()
}

pub fn restore(inventory: &Inventory) -> Vec<PartitionReassignment> {
    inventory
        .pvcs
        .values()
        .find_map(|pvc| serde_json::from_str(pvc.annotations().get(REASSIGNMENTS)?).ok())
        .unwrap_or_default()
}
