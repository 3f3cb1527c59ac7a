//! How a pool shrinks, whatever its kind.
//!
//! A node that the spec has dropped is *leaving*. It keeps running while its kind still needs it, for its vote or its data.
//! A StatefulSet can only lose its highest ids, so a needed node also keeps those below it.

use std::ops::Range;

use quorate_planner::{NodeId, Nodes};

use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;

impl NodeSet {
    /// Removes the leaving nodes that can stop, and returns them.
    pub fn shrink(&mut self, leaving: &Nodes, needed: &Nodes) -> Range<NodeId> {
        let end = self.ids.end;
        self.ids.end = end_after_shrinking(self.ids.clone(), leaving, needed);
        self.ids.end..end
    }

    /// One more than the highest id that runs. While the StatefulSet is being recreated, only its pods can tell.
    pub fn running_end(&self, inventory: &Inventory) -> NodeId {
        let staying = inventory.pods_of(&self.layout()).filter(|(_, pod)| pod.metadata.deletion_timestamp.is_none());
        inventory
            .running_end(&self.name())
            .or_else(|| staying.map(|(id, _)| id.saturating_add(1)).max())
            .unwrap_or_default()
    }
}

fn end_after_shrinking(ids: Range<NodeId>, leaving: &Nodes, needed: &Nodes) -> NodeId {
    ids.clone().rev().take_while(|id| leaving.contains(id) && !needed.contains(id)).last().unwrap_or(ids.end)
}

#[test]
fn a_pool_loses_its_highest_ids_down_to_the_first_that_is_needed() {
    let leaving = Nodes::from([12, 13, 14]);
    for (needed, end) in [(vec![], 12), (vec![10, 11], 12), (vec![12], 13), (vec![13], 14), (vec![14], 15)] {
        assert_eq!(end_after_shrinking(10..15, &leaving, &needed.iter().copied().collect()), end, "{needed:?}");
    }
}
