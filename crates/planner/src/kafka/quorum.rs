//! The controllers' quorum.

use crate::majority::Voters;
use crate::{Blocker, NodeId, Nodes, Warning};

#[derive(Debug, Clone)]
pub struct Quorum {
    pub leader: NodeId,
    pub voters: Vec<Replica>,
    pub observers: Vec<Replica>,
}

/// KRaft identifies a replica by node id and directory id, so the same node on a new disk is another replica.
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

    /// Whether its voters are listed in each node's config, and not in the log. They then have no directory ids.
    pub fn is_static(&self) -> bool {
        !self.voters.is_empty() && self.voters.iter().all(|voter| voter.directory == 0)
    }

    pub fn votes(&self, node: NodeId) -> bool {
        self.voters.iter().any(|voter| voter.id == node)
    }

    pub(super) fn tally(&self) -> Voters {
        Voters(self.voters.iter().map(|voter| (voter.id, voter.caught_up)).collect())
    }

    pub(super) fn can_spare(&self, node: NodeId, gone: &Nodes, controllers: usize) -> Result<Option<Warning>, Blocker> {
        self.tally().can_spare(node, gone, controllers)
    }

    /// Adds `node` as a voter, after removing the entry of its old disk if there is one. Kafka does not check that a
    /// live majority remains after either step.
    pub(super) fn step_to_add_voter(&self, node: NodeId, down: &Nodes) -> Option<VoterChange> {
        let newcomer = self.observers.iter().find(|observer| observer.id == node && observer.caught_up)?;

        match self.voters.iter().find(|voter| voter.id == node) {
            Some(old) if old.directory == newcomer.directory || old.caught_up => None,
            Some(old) => self.tally().can_remove(node, down).is_ok().then_some(VoterChange::Remove(*old)),
            None => self.tally().can_add(node, down).then_some(VoterChange::Add(*newcomer)),
        }
    }

    /// Voters that are down are removed first. The leader goes last, as that costs an election.
    pub(super) fn step_to_remove_voter(
        &self,
        staying: &Nodes,
        down: &Nodes,
        losing_disks: &Nodes,
    ) -> Option<VoterChange> {
        let is_up = |voter: &Replica| voter.caught_up && !down.contains(&voter.id);
        let leaving = self.voters.iter().filter(|voter| !staying.contains(&voter.id));
        let next = leaving.min_by_key(|voter| {
            (voter.id == self.leader, is_up(voter), !losing_disks.contains(&voter.id), -voter.id)
        })?;
        let are_all_voters = staying.iter().all(|id| self.votes(*id));
        // A leaving controller is never added back. So one that is down is removed even if another leaving one is about
        // to lose its disk.
        let unreliable = if is_up(next) { losing_disks.clone() } else { losing_disks & staying };
        (are_all_voters && self.tally().can_remove(next.id, &(down | &unreliable)).is_ok())
            .then_some(VoterChange::Remove(*next))
    }
}
