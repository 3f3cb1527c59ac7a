//! What "safe" means for Kafka.

mod balance;
mod disk;
mod placement;
mod quorum;
mod reassignments;
mod replica_index;
mod volumes;

use std::collections::BTreeMap;

pub use self::balance::Sizes;
pub use self::disk::{Disk, FULL_PERCENT};
pub use self::placement::{Partition, Placement, Reassigning, Topic};
pub use self::quorum::{Quorum, Replica, VoterChange};
pub use self::reassignments::{Goal, Progress, Reassignment, Spread};
pub use self::volumes::{PartitionId, Stuck, Volume, VolumeMove, Volumes};
use crate::safety::{answer_of, observed, without_risk};
use crate::{Blocker, NodeId, Nodes, Safety, Silence, Warning};

/// A Kafka cluster as it was observed. Each `Err` says why that part could not be read.
pub struct Kafka {
    pub controllers: Nodes,
    pub brokers: Nodes,
    /// The nodes of either role that are being scaled away.
    pub leaving: Nodes,
    /// The nodes whose launchers report that their first volume is empty.
    pub empty: Nodes,
    /// The nodes whose PVCs are being deleted. No voter is removed if the quorum would then depend on one of them.
    pub losing_disks: Nodes,
    /// Whether each node's own process answered.
    pub answers: BTreeMap<NodeId, Result<(), String>>,
    pub quorum: Result<Quorum, String>,
    pub placement: Result<Placement, String>,
    /// Whether a broker may restart although that takes a partition with no spare replica below `min.insync.replicas`.
    pub allow_unprotected: bool,
}

impl Kafka {
    fn quorum(&self) -> Result<&Quorum, Blocker> {
        observed("the quorum", &self.quorum)
    }

    fn placement(&self) -> Result<&Placement, Blocker> {
        observed("the partitions", &self.placement)
    }

    /// Whether `node` can start on an empty disk without becoming a leader, which would make others truncate their
    /// logs. `nodes_with_data` are the nodes whose disks have been used.
    pub fn may_join(&self, node: NodeId, nodes_with_data: &Nodes) -> Result<(), Blocker> {
        self.quorum()?;
        self.may_start_without_replicas(node, nodes_with_data)
    }

    /// Whether `node` can do without the record of its votes. A dynamic quorum gives an empty disk no vote until it has
    /// caught up. A static one would let it help to elect a leader that lacks committed records.
    pub fn may_lose_vote(&self, node: NodeId) -> Result<(), Blocker> {
        let quorum = self.quorum()?;
        if quorum.is_static() && quorum.votes(node) { Err(Blocker::StaticQuorum { node }) } else { Ok(()) }
    }

    /// The part of [`Self::may_join`] that is about partitions. It is enough for a node that still has its metadata log.
    pub fn may_start_without_replicas(&self, node: NodeId, nodes_with_data: &Nodes) -> Result<(), Blocker> {
        let another_broker_has_data = self.brokers.intersection(nodes_with_data).any(|broker| *broker != node)
            || self.placement.as_ref().is_ok_and(Placement::has_remains);
        if !self.brokers.contains(&node) || !another_broker_has_data {
            return Ok(());
        }
        self.placement()?.can_start_empty(node, &self.empty)
    }

    /// Whether every partition of a broker on an empty disk has a replica elsewhere. `may_have_topics` is false only if
    /// there were none when the brokers last answered.
    pub fn has_other_replicas(
        &self,
        node: NodeId,
        nodes_with_data: &Nodes,
        may_have_topics: bool,
    ) -> Result<(), Blocker> {
        let lost = |partition| Err(Blocker::DataLost { node, partition });
        match &self.placement {
            _ if !self.brokers.contains(&node) => Ok(()),
            Ok(placement) => placement.held_only_by(node, nodes_with_data).map_or(Ok(()), |name| lost(Some(name))),
            Err(_) if may_have_topics && self.brokers.is_disjoint(nodes_with_data) => lost(None),
            // If another broker has data, `may_join` refuses until the partitions are observed.
            Err(_) => Ok(()),
        }
    }

    /// The next voter to add or remove. Every controller that stays becomes a voter before one that leaves is removed.
    pub fn voter_change(&self, down: &Nodes) -> Option<VoterChange> {
        let quorum = self.quorum.as_ref().ok().filter(|quorum| !quorum.is_static())?;
        let staying = &self.controllers - &self.leaving;
        // A node with both roles can lose touch with the quorum once it is no voter, so its replicas are reassigned
        // first.
        let has_handed_over = |change: &VoterChange| {
            let (VoterChange::Remove(voter) | VoterChange::Add(voter)) = change;
            !self.brokers.contains(&voter.id) || self.placement.as_ref().is_ok_and(|all| all.replicas_on(voter.id) == 0)
        };
        let answering = staying.iter().filter(|id| matches!(self.answers.get(id), Some(Ok(()))));
        answering
            .copied()
            .find_map(|id| quorum.step_to_add_voter(id, down))
            .or_else(|| quorum.step_to_remove_voter(&staying, down, &self.losing_disks).filter(has_handed_over))
    }

    /// Whether a node that is being scaled away has no replica left, and is no longer a voter.
    pub fn can_leave(&self, node: NodeId) -> Result<(), Blocker> {
        let replicas = self.brokers.contains(&node).then(|| self.placement().map(|all| all.replicas_on(node)));
        match (replicas.unwrap_or(Ok(0)), self.quorum()?.votes(node)) {
            (Ok(1), _) => Err(Blocker::HoldsData { node, what: "1 replica".into() }),
            (Ok(replicas @ 2..), _) => Err(Blocker::HoldsData { node, what: format!("{replicas} replicas") }),
            (_, true) => Err(Blocker::HoldsData { node, what: "a vote".into() }),
            (observed, false) => observed.map(drop),
        }
    }

    /// A controller that stays counts even before it is added as a voter. One that leaves counts only until it is
    /// removed.
    fn is_voter(&self, node: NodeId) -> Result<bool, Blocker> {
        Ok(self.controllers.contains(&node) && (!self.leaving.contains(&node) || self.quorum()?.votes(node)))
    }

    fn quorum_can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Option<Warning>, Blocker> {
        // A broker's restart needs the quorum too: only the active controller can move leadership off it.
        let quorum = self.quorum()?;
        match self.is_voter(node)? {
            true => quorum.can_spare(node, gone, self.controllers.difference(&self.leaving).count()),
            false => Ok(None),
        }
    }
}

impl Safety for Kafka {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        answer_of("node", node, &self.answers)?;
        if self.is_voter(node)? {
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
        let mut warnings = Vec::from_iter(self.quorum_can_spare(node, gone)?);
        if self.brokers.contains(&node) {
            warnings.extend(self.placement()?.can_spare(node, gone, self.allow_unprotected)?);
        }
        Ok(warnings)
    }

    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        self.may_lose_vote(node)?;
        without_risk(node, self.quorum_can_spare(node, gone)?)?;
        if self.brokers.contains(&node) { self.placement()?.can_erase(node, gone) } else { Ok(()) }
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.answers.get(&node)?.as_ref().err()?;
        let Ok(quorum) = &self.quorum else { return Some(Silence::Unconfirmed) };
        let mut replicas = quorum.voters.iter().chain(&quorum.observers);
        let is_fetching = replicas.any(|replica| replica.id == node && replica.caught_up);
        let is_fenced = match &self.placement {
            Ok(placement) => !placement.is_unfenced(node),
            // Only a broker can describe the partitions. A lone one counts as fenced once it stops fetching metadata.
            Err(_) => !is_fetching && self.brokers.len() == 1,
        };
        let roles = [(&self.controllers, !is_fetching), (&self.brokers, is_fenced)];
        let out: Vec<bool> = roles.iter().filter(|(nodes, _)| nodes.contains(&node)).map(|(_, out)| *out).collect();
        // Just after an election, healthy voters have not fetched yet either, so the quorum may still need this one.
        let may_be_needed = quorum.votes(node) && quorum.can_spare(node, &Nodes::new(), 0) != Ok(None);
        Some(match (out.contains(&true), out.contains(&false) || may_be_needed) {
            (false, _) => Silence::Unconfirmed,
            (true, true) => Silence::PartlyOut,
            (true, false) => Silence::Out,
        })
    }

    /// A node with both roles votes long before its pod is ready, which needs its broker's port to be open.
    fn depends_on(&self, node: NodeId, gone: &Nodes) -> bool {
        let needs_replica = |all: &Placement| all.caught_up(node).is_ok() && all.can_spare(node, gone, true).is_err();
        // With no quorum the ISRs are not updated, and may list a dead broker for ever. So they count only with one.
        self.quorum()
            .is_ok_and(|quorum| quorum.tally().depend_on(node, gone) || self.placement().is_ok_and(needs_replica))
    }
}
