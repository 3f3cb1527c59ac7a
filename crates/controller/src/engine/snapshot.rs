//! A cluster as it should be, beside what Kubernetes has of it. It is immutable, and holds no handle on the world.

use jiff::Timestamp;
use quorate_api::RollStatus;
use quorate_planner::Nodes;

use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::spec::ClusterSpec;
use crate::nodes::inventory::Inventory;
use crate::nodes::node_sets::NodeSets;
use crate::objects::existing::Existing;

pub struct Snapshot<'a, S: ClusterSpec, D> {
    pub now: Timestamp,
    pub context: &'a Context<'a, S>,
    pub existing: &'a Existing,
    /// The spec in force.
    pub input: &'a Input<S>,
    pub desired: &'a D,
    pub sets: NodeSets<'a>,
    /// The nodes whose pods are not ready, and those of the wave under way.
    pub down: Nodes,
}

impl<'a, S: ClusterSpec, D: Desired> Snapshot<'a, S, D> {
    pub fn new(
        now: Timestamp,
        context: &'a Context<'a, S>,
        existing: &'a Existing,
        input: &'a Input<S>,
        desired: &'a D,
        roll: &RollStatus,
    ) -> Self {
        let sets = NodeSets::new(desired.sets(), desired.spared(), &context.inventory, existing);
        Self { now, context, existing, input, desired, down: sets.down(roll), sets }
    }

    pub fn spec(&self) -> &'a S {
        &self.input.intent.spec
    }

    pub fn inventory(&self) -> &'a Inventory {
        &self.context.inventory
    }
}
