//! A copy of the current batch of reassignments, in an annotation on one PVC. If the status were lost without it,
//! nothing would remove that batch's throttles.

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
