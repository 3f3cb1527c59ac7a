//! What "safe" means for an app with sharded data: one node restarts at a time, and only while the cluster is healthy.

use std::collections::BTreeMap;

pub use crate::blocker::Degradation;
use crate::majority::Voters;
use crate::safety::{answer_of, observed, without_risk};
use crate::{Blocker, NodeId, Nodes, Safety, Silence, Warning};

const MOST_SHARDS_NAMED: usize = 5;

/// An app as it was observed. Each `Err` says why that part could not be read.
pub struct App {
    /// The nodes that the spec asks for.
    pub wanted: Nodes,
    /// During an upgrade, the nodes that have the new image.
    pub upgraded: Nodes,
    /// Whether each node's own process answered. The cluster goes on listing a dead one for a while.
    pub answers: BTreeMap<NodeId, Result<(), String>>,
    /// The nodes that gave no reply at all, not even an error.
    pub unresponsive: Nodes,
    /// The nodes that say that they have no ZooKeeper session, and whose login is no longer the spec's.
    pub locked_out: Nodes,
    pub cluster: Result<Cluster, String>,
    /// Whether a shard may be without a leader during a restart.
    pub allow_unprotected: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cluster {
    /// The nodes that are connected.
    pub members: Nodes,
    /// The nodes that say that their replicas are not ready, whatever the cluster lists.
    pub recovering: Nodes,
    pub leader: Option<NodeId>,
    /// Empty unless the nodes elect the leader among themselves.
    pub voters: Nodes,
    pub shards: BTreeMap<String, Vec<Replica>>,
    /// What a node holds besides shards.
    pub data_held: BTreeMap<NodeId, String>,
    /// Any other problem that the system reports.
    pub complaint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Replica {
    /// `None` if it is unassigned, or on a node that this resource does not run.
    pub node: Option<NodeId>,
    /// Whether it is up to date, on a node that is connected.
    pub active: bool,
    /// Not so for Solr's PULL replicas and OpenSearch's search replicas.
    pub can_lead: bool,
    /// The node that it is being relocated to. It serves from `node` until that is done.
    pub moving_to: Option<NodeId>,
}

impl Cluster {
    /// A shard with no replica is left out, since no restart can make it worse.
    fn served_shards(&self) -> impl Iterator<Item = (&String, &Vec<Replica>)> {
        self.shards.iter().filter(|(_, copies)| !copies.is_empty())
    }
}

impl App {
    fn cluster(&self) -> Result<&Cluster, Blocker> {
        observed("the cluster", &self.cluster)
    }

    /// Whether every node is connected, and every copy of every shard is active.
    pub fn is_whole(&self) -> Result<(), Blocker> {
        let cluster = self.cluster()?;
        // A lone node has nowhere to put a second copy.
        let is_alone = self.wanted.len() == 1 && cluster.members == self.wanted;
        let is_well = |copies: &[Replica]| {
            // An older node cannot recover a shard from a newer one, so this copy stays unassigned until the next node
            // is upgraded.
            let is_ahead = copies
                .iter()
                .filter(|copy| copy.active)
                .all(|copy| copy.node.is_some_and(|node| self.upgraded.contains(&node)));
            copies.iter().any(|copy| copy.active)
                && copies.iter().all(|copy| copy.active || (is_alone || is_ahead) && copy.node.is_none())
        };
        let absent = self.wanted.difference(&cluster.members).next().copied().map(Degradation::NotConnected);
        let unwell = || cluster.served_shards().find(|(_, copies)| !is_well(copies)).map(|(shard, _)| shard.clone());
        absent
            .or_else(|| unwell().map(Degradation::InactiveReplica))
            .or_else(|| cluster.recovering.first().copied().map(Degradation::Recovering))
            .or_else(|| cluster.complaint.clone().map(Degradation::Reported))
            .map_or(Ok(()), |cause| Err(cause.into()))
    }

    /// Whether a node that is being scaled away holds no data. The caller checks whether it is still a voter.
    pub fn can_leave(&self, node: NodeId) -> Result<(), Blocker> {
        self.holds_nothing(node)?;
        // An unassigned copy may be on this node's disk, so the whole cluster must be healthy too.
        self.is_whole()
    }

    fn holds_nothing(&self, node: NodeId) -> Result<(), Blocker> {
        let cluster = self.cluster()?;
        let is_here = |copy: &Replica| copy.node == Some(node) || copy.moving_to == Some(node);
        let held = cluster.shards.iter().filter(|(_, copies)| copies.iter().any(is_here));
        let mut held: Vec<String> =
            held.map(|(shard, _)| shard.clone()).chain(cluster.data_held.get(&node).cloned()).collect();
        if held.len() > MOST_SHARDS_NAMED {
            let more = held.split_off(MOST_SHARDS_NAMED).len();
            held.push(format!("and {more} more"));
        }
        if !held.is_empty() {
            return Err(Blocker::HoldsData { node, what: held.join(", ") });
        }
        // A replica that was deleted while its node was down is still on that node's disk.
        let orphan = cluster.shards.iter().find(|(_, copies)| copies.is_empty());
        orphan.map_or(Ok(()), |(shard, _)| Err(Degradation::NoReplica(shard.clone()).into()))
    }
}

/// Whether no active replica on another node could take over. That includes a shard with no active replica, whose data
/// may be on this node.
fn is_needed_by(copies: &[Replica], node: NodeId) -> bool {
    let active = || copies.iter().filter(|copy| copy.active);
    // A shard that has no leader anyway can only lose its reads.
    let has_leader = active().any(|copy| copy.can_lead);
    active().filter(|copy| copy.can_lead || !has_leader).all(|copy| copy.node == Some(node))
}

impl Safety for App {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        answer_of("node", node, &self.answers)?;
        let cluster = self.cluster()?;
        if !cluster.members.contains(&node) {
            return Err(Degradation::NotConnected(node).into());
        }
        if cluster.recovering.contains(&node) {
            return Err(Degradation::Recovering(node).into());
        }
        let behind =
            cluster.shards.iter().find(|(_, copies)| copies.iter().any(|copy| copy.node == Some(node) && !copy.active));
        behind.map_or(Ok(()), |(shard, _)| Err(Degradation::InactiveReplica(shard.clone()).into()))
    }

    fn leader(&self) -> Option<NodeId> {
        self.cluster.as_ref().ok()?.leader
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        // Stopping a node that never joined costs nothing, and the cluster cannot become healthy until it is replaced.
        if self.cluster()?.members.contains(&node) {
            self.is_whole()?;
        }
        if let Some(other) = gone.iter().find(|other| **other != node) {
            return Err(Degradation::Down(*other).into());
        }
        let cluster = self.cluster()?;
        let mut warnings = Vec::new();
        if cluster.voters.contains(&node) {
            let voters = Voters(cluster.voters.iter().map(|voter| (*voter, cluster.members.contains(voter))).collect());
            // These systems keep an odd number of voters: one below three nodes, and at least three from there on.
            warnings.extend(voters.can_spare(node, gone, if self.wanted.len() < 3 { 1 } else { 3 })?);
        }
        match cluster.served_shards().find(|(_, copies)| is_needed_by(copies, node)).map(|(shard, _)| shard.clone()) {
            Some(shard) if self.allow_unprotected => warnings.push(Warning::UnprotectedShard { shard }),
            Some(shard) => return Err(Blocker::ShardUnprotected { node, shard }),
            None => {}
        }
        Ok(warnings)
    }

    /// The node must hold no data at all, since not every system rebuilds a lost copy by itself.
    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        self.holds_nothing(node)?;
        without_risk(node, self.can_spare(node, gone)?)
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.answers.get(&node)?.as_ref().err()?;
        let has_left = self.cluster.as_ref().is_ok_and(|cluster| !cluster.members.contains(&node));
        Some(if has_left { Silence::Out } else { Silence::Unconfirmed })
    }

    fn is_locked_out(&self, node: NodeId) -> bool {
        self.locked_out.contains(&node) && self.cluster.iter().all(|cluster| !cluster.members.contains(&node))
    }

    fn is_unresponsive(&self, node: NodeId) -> bool {
        self.unresponsive.contains(&node)
    }

    fn once_restarted<'a>(&'a self, nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        let mut cluster = self.cluster.clone().ok()?;
        cluster.members.extend(nodes);
        cluster.recovering.retain(|node| !nodes.contains(node));
        let (wanted, upgraded, answers) = (self.wanted.clone(), self.upgraded.clone(), self.answers.clone());
        Some(Box::new(Self {
            wanted,
            upgraded,
            answers,
            unresponsive: &self.unresponsive - nodes,
            locked_out: &self.locked_out - nodes,
            cluster: Ok(cluster),
            ..*self
        }))
    }
}
