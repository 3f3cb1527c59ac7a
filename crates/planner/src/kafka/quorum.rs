//! The controllers' quorum.

use crate::{Blocker, NodeId, Nodes, Warning};

#[derive(Debug, Clone)]
pub struct Quorum {
    pub leader: NodeId,
    pub voters: Vec<Replica>,
    pub observers: Vec<Replica>,
}

/// A node together with its disk: the same node on another disk is another replica.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Replica {
    pub id: NodeId,
    pub directory: u128,
    pub caught_up: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VoterChange {
    Remove(Replica),
    Add(Replica),
}

impl Quorum {
    pub(super) fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        let caught_up = self.voters.iter().any(|voter| voter.id == node && voter.caught_up);
        caught_up.then_some(()).ok_or(Blocker::VoterBehind { node })
    }

    /// The other voters that cannot be counted on, and the number that can.
    fn without(&self, node: NodeId, gone: &Nodes) -> (Vec<NodeId>, usize) {
        let others = self.voters.iter().filter(|voter| voter.id != node);
        let (present, absent): (Vec<&Replica>, Vec<&Replica>) =
            others.partition(|voter| voter.caught_up && !gone.contains(&voter.id));
        (absent.iter().map(|voter| voter.id).collect(), present.len())
    }

    pub(super) fn can_spare(&self, node: NodeId, gone: &Nodes, controllers: usize) -> Result<Option<Warning>, Blocker> {
        let (absent, left) = self.without(node, gone);
        let voters = self.voters.len();
        let majority = voters / 2 + 1;
        if left >= majority {
            Ok(None)
        // A quorum that is small only until a controller regains its vote is worth the wait.
        } else if voters <= 2 && voters >= controllers && absent.is_empty() {
            Ok(Some(Warning::SmallQuorum { voters }))
        } else {
            Err(Blocker::QuorumAtRisk { node, left, majority, absent })
        }
    }

    /// Kafka checks neither step against the voters that are really there.
    pub(super) fn step_to_seat(&self, node: NodeId, down: &Nodes) -> Option<VoterChange> {
        let newcomer = self.observers.iter().find(|observer| observer.id == node && observer.caught_up)?;
        let (absent, left) = self.without(node, down);
        let others = absent.len() + left;
        match self.voters.iter().find(|voter| voter.id == node) {
            Some(old) if old.directory == newcomer.directory || old.caught_up => None,
            Some(old) => (left > others / 2).then_some(VoterChange::Remove(*old)),
            None => (left + 1 > others.div_ceil(2)).then_some(VoterChange::Add(*newcomer)),
        }
    }
}
