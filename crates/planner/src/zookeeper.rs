//! What "safe" means for ZooKeeper, and in what order voters are added and removed.

use std::collections::BTreeMap;

use crate::majority::Voters;
use crate::safety::{answer_of, observed};
use crate::{Blocker, NodeId, Nodes, Safety, Silence, Warning};

/// An ensemble as it was observed. Each `Err` says why that part could not be read.
pub struct Ensemble {
    /// The members that the spec asks for.
    pub wanted: Nodes,
    /// The members whose PVCs are being deleted. No voter is removed if the quorum would then depend on one of them.
    pub losing_disks: Nodes,
    /// Whether each member's own process says that it is in sync.
    pub in_sync: BTreeMap<NodeId, Result<bool, String>>,
    pub quorum: Result<Quorum, String>,
}

pub struct Quorum {
    pub leader: NodeId,
    pub voters: Nodes,
    /// The synced voters by the leader's count, itself included. Those that did not answer the operator are subtracted.
    pub synced_voters: usize,
    /// Whether the leader counts more voters in sync than told the operator so.
    pub counts_silent_voters: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Add(NodeId),
    Remove(NodeId),
}

impl Ensemble {
    fn quorum(&self) -> Result<&Quorum, Blocker> {
        observed("the quorum", &self.quorum)
    }

    fn follows(&self, node: NodeId) -> bool {
        self.in_sync.get(&node) == Some(&Ok(true))
    }

    fn tally(&self) -> Result<Voters, Blocker> {
        let quorum = self.quorum()?;
        // A follower that is cut off believes for some seconds that it is in sync, and the leader does not say which.
        if quorum.voters.iter().filter(|id| self.follows(**id)).count() > quorum.synced_voters {
            let cause = "more of them report that they are synced than the leader counts".to_owned();
            return Err(Blocker::NotObserved { what: "the followers".into(), cause });
        }
        Ok(Voters(quorum.voters.iter().map(|id| (*id, self.follows(*id))).collect()))
    }

    /// The next voter to add or remove. ZooKeeper itself checks only that a majority is connected, not that it is
    /// synced.
    pub fn step(&self, down: &Nodes) -> Result<Option<Step>, Blocker> {
        let quorum = self.quorum()?;
        if quorum.voters == self.wanted {
            return Ok(None);
        }
        let voters = self.tally()?;
        let is_up = |id: NodeId| self.follows(id) && !down.contains(&id);
        if let Some(joiner) =
            self.wanted.difference(&quorum.voters).find(|id| is_up(**id) && voters.can_add(**id, down))
        {
            return Ok(Some(Step::Add(*joiner)));
        }
        let gone = down | &self.losing_disks;
        // Members that are down are removed first. The leader goes last, as that costs an election.
        let cost = |id: &&NodeId| (**id == quorum.leader, self.follows(**id) && !gone.contains(id), -**id);
        let leaving = quorum.voters.difference(&self.wanted).min_by_key(cost);
        leaving.map(|id| voters.can_remove(*id, &gone).map(|()| Step::Remove(*id))).transpose()
    }
}

impl Safety for Ensemble {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        let in_sync = answer_of("member", node, &self.in_sync)?;
        self.quorum()?;
        in_sync.then_some(()).ok_or(Blocker::VoterBehind { node })
    }

    fn leader(&self) -> Option<NodeId> {
        self.quorum.as_ref().ok().map(|quorum| quorum.leader)
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        if !self.quorum()?.voters.contains(&node) {
            return Ok(Vec::new());
        }
        self.tally()?.can_spare(node, gone, self.wanted.len()).map(Vec::from_iter)
    }

    fn depends_on(&self, node: NodeId, gone: &Nodes) -> bool {
        // If there is a leader and the counts disagree, some follower is down, so this one may be needed.
        let may_be_needed = self.quorum.is_ok() && self.follows(node);
        self.tally().map_or(may_be_needed, |voters| voters.depend_on(node, gone))
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.in_sync.get(&node)?.as_ref().err()?;
        let is_dropped = self.quorum.as_ref().is_ok_and(|it| !it.voters.contains(&node) || !it.counts_silent_voters);
        // The leader only counts its followers and does not name them, so stopping this member still needs the safety
        // check.
        Some(if is_dropped { Silence::PartlyOut } else { Silence::Unconfirmed })
    }

    fn once_restarted<'a>(&'a self, nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        let now = self.quorum.as_ref().ok()?;
        let joiners = &(nodes & &self.wanted) - &now.voters;
        let mut in_sync = self.in_sync.clone();
        in_sync.extend(joiners.iter().map(|id| (*id, Ok(true))));
        let quorum =
            Quorum { voters: &now.voters | &joiners, synced_voters: now.synced_voters + joiners.len(), ..*now };
        Some(Box::new(Self {
            wanted: self.wanted.clone(),
            losing_disks: &self.losing_disks - nodes,
            in_sync,
            quorum: Ok(quorum),
        }))
    }
}
