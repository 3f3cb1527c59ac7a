//! The arithmetic of a quorum, whatever system keeps it.

use crate::{Blocker, NodeId, Nodes, Warning};

/// Each voter, and whether it has caught up.
pub(crate) struct Voters(pub Vec<(NodeId, bool)>);

impl Voters {
    /// The other voters that cannot be counted on, and the number that can.
    pub fn without(&self, node: NodeId, gone: &Nodes) -> (Vec<NodeId>, usize) {
        let others = self.0.iter().filter(|(id, _)| *id != node);
        let (present, absent): (Vec<_>, Vec<_>) = others.partition(|(id, caught_up)| *caught_up && !gone.contains(id));
        (absent.into_iter().map(|&(id, _)| id).collect(), present.len())
    }

    /// `meant` is the number of voters that there should be.
    pub fn can_spare(&self, node: NodeId, gone: &Nodes, meant: usize) -> Result<Option<Warning>, Blocker> {
        let (absent, left) = self.without(node, gone);
        let voters = self.0.len();
        let majority = voters / 2 + 1;
        if left >= majority {
            Ok(None)
        // A quorum that is small only until a node gets its vote is worth the wait.
        } else if voters <= 2 && voters >= meant && absent.is_empty() {
            Ok(Some(Warning::SmallQuorum { voters }))
        } else {
            Err(Blocker::QuorumAtRisk { node, left, majority, absent })
        }
    }

    /// Whether the node's vote is needed because another's is missing.
    pub fn depend_on(&self, node: NodeId, gone: &Nodes) -> bool {
        self.0.contains(&(node, true)) && self.can_spare(node, gone, 0).is_err()
    }

    /// Whether the quorum that results from taking the node's vote has a caught-up majority.
    pub fn can_remove(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        let (absent, left) = self.without(node, gone);
        let majority = (absent.len() + left) / 2 + 1;
        if left >= majority { Ok(()) } else { Err(Blocker::QuorumAtRisk { node, left, majority, absent }) }
    }

    /// The same for giving a vote to a node that has caught up.
    pub fn can_add(&self, node: NodeId, gone: &Nodes) -> bool {
        let (absent, left) = self.without(node, gone);
        left + 1 > (absent.len() + left).div_ceil(2)
    }
}
