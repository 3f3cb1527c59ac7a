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

    /// `meant` is the number of voters that the spec asks for.
    pub fn can_spare(&self, node: NodeId, gone: &Nodes, meant: usize) -> Result<Option<Warning>, Blocker> {
        let (absent, left) = self.without(node, gone);
        let voters = self.0.len();
        let majority = voters / 2 + 1;
        if left >= majority {
            Ok(None)
        // One or two voters restart with a warning, unless more are about to be added: then waiting avoids the outage.
        } else if voters <= 2 && voters >= meant && absent.is_empty() {
            Ok(Some(Warning::SmallQuorum { voters }))
        } else {
            Err(Blocker::QuorumAtRisk { node, left, majority, absent })
        }
    }

    /// Whether the quorum needs this voter because another one is down.
    pub fn depend_on(&self, node: NodeId, gone: &Nodes) -> bool {
        self.0.contains(&(node, true)) && self.can_spare(node, gone, 0).is_err()
    }

    /// Whether the quorum has a caught-up majority once the node is removed as a voter.
    pub fn can_remove(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        let (absent, left) = self.without(node, gone);
        let majority = (absent.len() + left) / 2 + 1;
        if left >= majority { Ok(()) } else { Err(Blocker::QuorumAtRisk { node, left, majority, absent }) }
    }

    /// The same for adding a node that has caught up as a voter.
    pub fn can_add(&self, node: NodeId, gone: &Nodes) -> bool {
        let (absent, left) = self.without(node, gone);
        left + 1 > (absent.len() + left).div_ceil(2)
    }
}
