//! What the planner decides.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::{Blocker, NodeId, Nodes, Reason, Record, Warning};

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// To be stored, by compare-and-swap, before any template changes or any pod is deleted.
    pub record: Record,
    /// By pool name.
    pub sets: BTreeMap<String, SetPlan>,
    /// The pods to delete now.
    pub restarts: Vec<Restart>,
    /// The nodes that have just been seen back, and are due for a preferred leader election.
    pub returned: Nodes,
    /// The nodes that cannot be counted on, the wave included.
    pub down: Nodes,
    /// Those of `down` that are only missing from an ISR, and are not about to restart. They still count as voters.
    pub lagging: Nodes,
    /// The nodes of which any one may be evicted.
    pub evictable: Nodes,
    pub pending: BTreeMap<NodeId, Vec<Reason>>,
    pub blockers: Vec<Blocker>,
}

impl Plan {
    /// Whether every node is up to date and back.
    pub fn is_over(&self) -> bool {
        self.pending.is_empty() && self.down.is_empty() && self.blockers.is_empty()
    }

    /// Whether a new revision must not reach another node yet, not even in place.
    pub fn is_on_probation(&self) -> bool {
        self.blockers.iter().any(|blocker| matches!(blocker, Blocker::OnProbation { .. }))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SetPlan {
    pub template: Template,
    /// The proven revisions, without those that are neither desired nor in use.
    pub proven: BTreeSet<String>,
}

/// What a pod gets when Kubernetes creates it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Template {
    /// The desired revision, which the template then keeps.
    Adopt,
    /// The desired revision, only until the scout's pod exists.
    Trial,
    /// The revision that was last adopted.
    Keep,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Restart {
    pub node: NodeId,
    pub pod_uid: String,
    pub kind: RestartKind,
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
    /// Replaces the pod's own grace period, for a server that is not expected to shut down by itself.
    pub grace: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RestartKind {
    /// Part of a wave that passed the safety check.
    Planned,
    /// The pod is outdated or to be replaced, and was not serving.
    Repair,
    /// Its Kubernetes node is going away. It comes back on whatever revision is proven.
    Drain,
    /// The pod was not serving, and needs a new start. It is no scout: it comes back on whatever revision is proven.
    Recovery,
    Forced,
}

impl Restart {
    /// Whether the node's volume is to be deleted too. That is never done unchecked.
    pub fn erases(&self) -> bool {
        self.kind != RestartKind::Forced && self.reasons.contains(&Reason::Replace)
    }
}
