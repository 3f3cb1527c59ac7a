//! What "safe" means for Kafka.

mod placement;
mod quorum;

use std::collections::BTreeMap;

pub use self::placement::{Partition, Placement, Topic};
pub use self::quorum::{Quorum, Replica, VoterChange};
use crate::{Blocker, NodeId, Nodes, Safety, Warning};

/// A Kafka cluster as it was observed. Each `Err` holds the reason why not.
pub struct Kafka {
    pub controllers: Nodes,
    pub brokers: Nodes,
    /// Whether each node's own process answered.
    pub answers: BTreeMap<NodeId, Result<(), String>>,
    pub quorum: Result<Quorum, String>,
    pub placement: Result<Placement, String>,
    /// Whether a partition with no replica to spare may lose one for a restart.
    pub allow_unprotected: bool,
}

impl Kafka {
    fn quorum(&self) -> Result<&Quorum, Blocker> {
        self.quorum.as_ref().map_err(|cause| Blocker::NotObserved { what: "the quorum".into(), cause: cause.clone() })
    }

    fn placement(&self) -> Result<&Placement, Blocker> {
        self.placement
            .as_ref()
            .map_err(|cause| Blocker::NotObserved { what: "the partitions".into(), cause: cause.clone() })
    }

    /// Whether `node` could erase nothing by starting on an empty disk. `holders` are the nodes whose disks have been used.
    pub fn may_join(&self, node: NodeId, holders: &Nodes) -> Result<(), Blocker> {
        self.quorum()?;
        if !self.brokers.contains(&node)
            || self.brokers.iter().all(|broker| *broker == node || !holders.contains(broker))
        {
            return Ok(());
        }
        self.placement()?.can_lose_disk(node)
    }

    /// The next step that gives a controller with a new disk its vote back.
    pub fn voter_change(&self, down: &Nodes) -> Option<VoterChange> {
        let quorum = self.quorum.as_ref().ok()?;
        let answering = self.controllers.iter().filter(|id| matches!(self.answers.get(id), Some(Ok(()))));
        answering.copied().find_map(|id| quorum.step_to_seat(id, down))
    }
}

impl Safety for Kafka {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        let answer = self.answers.get(&node).cloned().unwrap_or_else(|| Err("it was not asked".into()));
        answer.map_err(|cause| Blocker::NotObserved { what: format!("node {node}"), cause })?;
        if self.controllers.contains(&node) {
            self.quorum()?.caught_up(node)?;
        }
        if self.brokers.contains(&node) {
            self.placement()?.caught_up(node)?;
        }
        Ok(())
    }

    fn leader(&self) -> Option<NodeId> {
        self.quorum.as_ref().ok().map(|quorum| quorum.leader)
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        // A broker needs the quorum too: without it, leadership cannot leave the broker.
        let quorum = self.quorum()?;
        let mut warnings = Vec::new();
        if self.controllers.contains(&node) {
            warnings.extend(quorum.can_spare(node, gone, self.controllers.len())?);
        }
        if self.brokers.contains(&node) {
            warnings.extend(self.placement()?.can_spare(node, gone, self.allow_unprotected)?);
        }
        Ok(warnings)
    }
}
