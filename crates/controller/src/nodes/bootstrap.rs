//! The part of bootstrapping a new cluster that is the same for every kind.
//!
//! The initial nodes are recorded in the status, each with the uid of its PVC, before any of them gets a format permit.
//! So a PVC that is replaced later can never bootstrap a second cluster. The record is cleared once the cluster has a
//! leader.

use quorate_api::{InitialNode, Notice, StatusReason};
use quorate_planner::NodeId;

use crate::conditions::notice;
use crate::nodes::node_sets::NodeSets;
use crate::ports::kubernetes::Write;

/// The annotations to write on pods and PVCs, and why a node may not start.
#[derive(Default)]
pub struct Permits {
    pub writes: Vec<Write>,
    pub blockers: Vec<Notice>,
}

impl NodeSets<'_> {
    /// These nodes, each with the uid of its PVC, to record in the status. Empty until each of them has a PVC.
    pub fn initial_nodes(&self, ids: impl IntoIterator<Item = NodeId>) -> Vec<InitialNode> {
        ids.into_iter().map(|id| self.nodes.get(&id)?.initial_node()).collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether all the initial nodes have had their PVCs replaced, so that nothing is left of that bootstrap.
    pub fn is_bootstrap_erased(&self, initial: &[InitialNode]) -> bool {
        let is_replaced = |initial_node: &InitialNode| {
            self.nodes.get(&initial_node.id).is_some_and(|node| node.has_other_pvc_than(initial_node))
        };
        !initial.is_empty() && initial.iter().all(is_replaced)
    }

    /// The blocker, if too few of the initial nodes are left to elect a leader.
    pub fn lost_initial_nodes(&self, initial: &[InitialNode]) -> Option<Notice> {
        let is_lost = |initial_node: &&InitialNode| {
            self.nodes.get(&initial_node.id).is_none_or(|node| node.has_other_pvc_than(initial_node))
        };
        let lost = Vec::from_iter(initial.iter().filter(is_lost).map(|initial_node| initial_node.id));
        let pods = self.pod_names(lost.clone()).filter(|_| 2 * lost.len() >= initial.len())?;
        let remedy = "bring them back, or delete the resource and its PVCs, and apply it again";
        Some(notice(
            StatusReason::FounderLost,
            format!("{pods} were to bootstrap the cluster, and they or their PVCs are gone: {remedy}"),
        ))
    }
}
