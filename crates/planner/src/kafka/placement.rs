//! Each partition's replicas and ISR, and the safety checks that follow from them.

use std::collections::{BTreeMap, BTreeSet};

use super::PartitionId;
use super::replica_index::ReplicaIndex;
use crate::{Blocker, NodeId, Nodes, Warning};

#[derive(Debug, Clone)]
pub struct Topic {
    pub name: String,
    pub min_in_sync: usize,
    pub partitions: Vec<Partition>,
}

#[derive(Debug, Clone)]
pub struct Partition {
    pub index: i32,
    pub leader: Option<NodeId>,
    pub replicas: Vec<NodeId>,
    pub in_sync: Vec<NodeId>,
}

impl Topic {
    /// Kafka caps a partition's effective `min.insync.replicas` at its number of replicas.
    pub(super) fn min_isr(&self, partition: &Partition) -> usize {
        self.min_in_sync.min(partition.replicas.len()).max(1)
    }

    /// Adding a replica to such a partition raises its effective `min.insync.replicas`, which stops `acks=all` writes
    /// until the new replica is in the ISR.
    pub(super) fn has_fewer_replicas_than_min_isr(&self, partition: &Partition) -> bool {
        partition.replicas.len() < self.min_in_sync
    }

    fn has_no_spare(&self, partition: &Partition) -> bool {
        partition.replicas.len() <= self.min_isr(partition)
    }

    pub(super) fn name_of(&self, partition: &Partition) -> String {
        format!("{}-{}", self.name, partition.index)
    }
}

/// A reassignment that is under way. Until it ends, the partition lists both the old and the new replicas.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reassigning {
    pub adding: Vec<NodeId>,
    pub removing: Vec<NodeId>,
}

#[derive(Debug, Clone)]
pub struct Placement {
    pub(super) unfenced: Nodes,
    pub(super) topics: Vec<Topic>,
    /// By topic and partition.
    pub(super) reassigning: BTreeMap<String, BTreeMap<i32, Reassigning>>,
    replica_index: ReplicaIndex,
    /// For each broker that has lost only some of its volumes, the names of the partitions on the others.
    remains: BTreeMap<NodeId, BTreeSet<String>>,
    /// For each broker that is to lose only some of its volumes, the partitions that are known to be on the others.
    unaffected: BTreeMap<NodeId, BTreeSet<PartitionId>>,
}

impl Placement {
    pub fn new(unfenced: Nodes, mut topics: Vec<Topic>) -> Self {
        // Kafka lists them in no fixed order, and a blocker should name the same partition each time.
        topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        topics.iter_mut().for_each(|topic| topic.partitions.sort_unstable_by_key(|partition| partition.index));
        Self {
            replica_index: ReplicaIndex::new(&unfenced, &topics),
            unfenced,
            topics,
            reassigning: BTreeMap::new(),
            remains: BTreeMap::new(),
            unaffected: BTreeMap::new(),
        }
    }

    /// The broker waits on an empty volume, and still has these partitions, each named like `orders-3`.
    pub fn note_remains(&mut self, node: NodeId, partitions: BTreeSet<String>) {
        self.remains.insert(node, partitions);
    }

    /// Replacing the volumes that the broker is to lose leaves these partitions alone.
    pub fn note_unaffected(&mut self, node: NodeId, partitions: BTreeSet<PartitionId>) {
        self.unaffected.insert(node, partitions);
    }

    /// Takes a broker with a failed volume out of the ISR of each partition that is not `online` on another. Kafka does
    /// the same, but only once the broker has told the controller.
    pub fn note_failed_volume(&mut self, node: NodeId, online: &BTreeSet<&PartitionId>) {
        for topic in &mut self.topics {
            for partition in topic.partitions.iter_mut().filter(|partition| partition.in_sync.contains(&node)) {
                if !online.contains(&(topic.name.clone(), partition.index)) {
                    partition.in_sync.retain(|replica| *replica != node);
                }
            }
        }
        self.replica_index = ReplicaIndex::new(&self.unfenced, &self.topics);
    }

    /// The partitions that have no replica but the one on this broker.
    pub fn sole_replicas(&self, node: NodeId) -> BTreeSet<PartitionId> {
        let sole = self.on(node).filter(|(_, partition)| partition.replicas.len() == 1);
        sole.map(|(topic, partition)| (topic.name.clone(), partition.index)).collect()
    }

    pub(super) fn has_remains(&self) -> bool {
        self.remains.values().any(|partitions| !partitions.is_empty())
    }

    /// For a broker that has lost only some of its volumes: whether it still has the partition.
    fn remains_on(&self, node: NodeId, topic: &Topic, partition: &Partition) -> Option<bool> {
        Some(self.remains.get(&node)?.contains(&topic.name_of(partition)))
    }

    /// The partitions of a broker that waits on an empty volume, without those on its other volumes.
    fn lost_by(&self, node: NodeId) -> impl Iterator<Item = (&Topic, &Partition)> {
        self.on(node).filter(move |(topic, partition)| self.remains_on(node, topic, partition) != Some(true))
    }

    pub fn with_reassigning(self, reassigning: BTreeMap<String, BTreeMap<i32, Reassigning>>) -> Self {
        Self { reassigning, ..self }
    }

    /// The topics with a partition reassignment under way, whoever began it.
    pub fn reassigning_topics(&self) -> impl Iterator<Item = &String> {
        self.reassigning.keys()
    }

    pub(super) fn reassigning(&self, topic: &Topic, partition: &Partition) -> Option<&Reassigning> {
        self.reassigning.get(&topic.name)?.get(&partition.index)
    }

    pub fn is_unfenced(&self, node: NodeId) -> bool {
        self.unfenced.contains(&node)
    }

    pub fn replicas_on(&self, node: NodeId) -> usize {
        self.replica_index.positions(node).len()
    }

    /// Whether the replica is in the ISR, on a broker that is unfenced and not among `gone`.
    pub(super) fn counts(&self, partition: &Partition, replica: NodeId, gone: &Nodes) -> bool {
        partition.in_sync.contains(&replica) && self.unfenced.contains(&replica) && !gone.contains(&replica)
    }

    pub(super) fn on(&self, node: NodeId) -> impl Iterator<Item = (&Topic, &Partition)> {
        self.replica_index.positions(node).iter().map(|position| position.of(&self.topics))
    }

    /// The topics that no order of restarts can keep writable.
    pub fn unprotected_topics(&self) -> impl Iterator<Item = &str> {
        let unprotected =
            self.topics.iter().filter(|topic| topic.partitions.iter().any(|partition| topic.has_no_spare(partition)));
        unprotected.map(|topic| topic.name.as_str())
    }

    pub fn has_topics(&self) -> bool {
        !self.topics.is_empty()
    }

    /// By name.
    pub fn topics(&self) -> &[Topic] {
        &self.topics
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.binary_search_by(|topic| topic.name.as_str().cmp(name)).ok().map(|at| &self.topics[at])
    }

    pub fn has_partition_with(&self, replicas: usize) -> bool {
        self.topics.iter().flat_map(|topic| &topic.partitions).any(|partition| partition.replicas.len() == replicas)
    }

    /// The partitions whose preferred leader is `node`, and for which it is in the ISR but does not lead.
    pub fn owed_to(&self, node: NodeId) -> impl Iterator<Item = (String, i32)> {
        let owed = self.on(node).filter(move |(_, partition)| {
            partition.replicas.first() == Some(&node)
                && partition.leader != Some(node)
                && partition.in_sync.contains(&node)
        });
        owed.map(|(topic, partition)| (topic.name.clone(), partition.index))
    }

    /// The partitions without a leader although all their brokers run. A broker on a new disk is unfenced before it has
    /// reported its log directory, and the controller then holds no further election by itself.
    pub fn overlooked(&self) -> impl Iterator<Item = (String, i32)> {
        let overlooked = self
            .partitions()
            .filter(|(_, it)| it.leader.is_none() && it.replicas.iter().all(|id| self.is_unfenced(*id)));
        overlooked.map(|(topic, partition)| (topic.name.clone(), partition.index))
    }

    pub(super) fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        if !self.unfenced.contains(&node) {
            return Err(Blocker::BrokerFenced { node });
        }
        if self.replica_index.is_in_sync(node) {
            return Ok(());
        }
        // A replica that a reassignment is still adding is expected to be out of the ISR.
        let is_arriving = |topic, partition| {
            self.reassigning(topic, partition).is_some_and(|reassigning| reassigning.adding.contains(&node))
        };
        match self
            .on(node)
            .find(|(topic, partition)| !partition.in_sync.contains(&node) && !is_arriving(topic, partition))
        {
            Some((topic, partition)) => Err(Blocker::ReplicaBehind { node, partition: topic.name_of(partition) }),
            None => Ok(()),
        }
    }

    pub(super) fn can_spare(
        &self,
        node: NodeId,
        gone: &Nodes,
        allow_unprotected: bool,
    ) -> Result<Option<Warning>, Blocker> {
        // The index does not cover reassignments.
        let positions = match self.reassigning.is_empty() {
            true => self.replica_index.in_doubt(node, gone),
            false => self.replica_index.positions(node),
        };
        let partitions = positions.iter().map(|position| position.of(&self.topics));
        let mut warning = None;
        // Stopping a running broker costs nothing to a partition whose ISR it has left. A fenced broker may be about to
        // lead it.
        let matters = |partition: &Partition| partition.in_sync.contains(&node) || !self.is_unfenced(node);
        for (topic, partition) in partitions.filter(|(_, partition)| matters(partition)) {
            let others = || partition.replicas.iter().copied().filter(|replica| *replica != node);
            let counts = |replica: &NodeId| self.counts(partition, *replica, gone);
            let left = others().filter(counts).count();
            let minimum = topic.min_isr(partition);
            if left >= minimum {
                self.survives_reassignment(topic, partition, node, gone)?;
                continue;
            }
            let name = || topic.name_of(partition);
            let absent: Vec<NodeId> = others().filter(|replica| !counts(replica)).collect();
            if topic.has_no_spare(partition) && !allow_unprotected {
                return Err(Blocker::PartitionUnprotected {
                    node,
                    partition: name(),
                    replicas: partition.replicas.len(),
                });
            } else if !absent.is_empty() {
                return Err(Blocker::PartitionAtRisk { node, partition: name(), left, minimum, absent });
            }
            warning.get_or_insert_with(|| Warning::UnprotectedPartition { partition: name() });
        }
        Ok(warning)
    }

    /// Checks the ISR that will be left when a reassignment ends. Kafka drops the old replicas once the new ones are in
    /// the ISR, even if those that stay are not.
    fn survives_reassignment(
        &self,
        topic: &Topic,
        partition: &Partition,
        node: NodeId,
        gone: &Nodes,
    ) -> Result<(), Blocker> {
        // The reassignment cannot end while the broker of a new replica is down.
        let can_end = |reassigning: &&Reassigning| !reassigning.adding.contains(&node);
        let Some(Reassigning { adding, removing }) = self.reassigning(topic, partition).filter(can_end) else {
            return Ok(());
        };
        let target = Vec::from_iter(partition.replicas.iter().copied().filter(|id| !removing.contains(id)));
        let is_absent = |id: &NodeId| *id != node && !adding.contains(id) && !self.counts(partition, *id, gone);
        let absent = Vec::from_iter(target.iter().copied().filter(is_absent));
        let left = target.iter().filter(|id| **id != node).count() - absent.len();
        let minimum = topic.min_in_sync.min(target.len());
        if left >= minimum || absent.is_empty() || !target.contains(&node) {
            return Ok(());
        }
        Err(Blocker::PartitionAtRisk { node, partition: topic.name_of(partition), left, minimum, absent })
    }

    pub(super) fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        let has_other_replica = |partition: &Partition| {
            partition.replicas.iter().any(|replica| *replica != node && self.counts(partition, *replica, gone))
        };
        let is_unaffected = |topic: &Topic, partition: &Partition| {
            self.unaffected.get(&node).is_some_and(|all| all.contains(&(topic.name.clone(), partition.index)))
        };
        let mut affected = self.on(node).filter(|(topic, partition)| !is_unaffected(topic, partition));
        affected.find(|(_, partition)| !has_other_replica(partition)).map_or(Ok(()), |(topic, partition)| {
            Err(Blocker::Irreplaceable {
                node,
                what: format!("what may be the last replica of {}", topic.name_of(partition)),
            })
        })
    }

    /// A partition of `node` that has no replica on any of the `nodes_with_data`, nor on another broker that runs.
    pub(super) fn held_only_by(&self, node: NodeId, nodes_with_data: &Nodes) -> Option<String> {
        let is_elsewhere = |topic: &Topic, partition: &Partition| {
            let has_data = |id: NodeId| nodes_with_data.contains(&id) || self.is_unfenced(id);
            let mut others = partition.replicas.iter().copied().filter(|id| *id != node);
            others.any(|id| self.remains_on(id, topic, partition).unwrap_or_else(|| has_data(id)))
        };
        let (topic, partition) = self.lost_by(node).find(|(topic, partition)| !is_elsewhere(topic, partition))?;
        Some(topic.name_of(partition))
    }

    pub(super) fn can_start_empty(&self, node: NodeId, empty: &Nodes) -> Result<(), Blocker> {
        let holders = |topic: &Topic, partition: &Partition| {
            let has_data = |id: &NodeId| self.remains_on(*id, topic, partition).unwrap_or(!empty.contains(id));
            Vec::from_iter(partition.replicas.iter().copied().filter(|id| *id != node && has_data(id)))
        };
        // A partition with no data on any other broker has nothing left to truncate.
        let shared = || self.lost_by(node).filter(|(topic, partition)| !holders(topic, partition).is_empty());
        let is_lost = |topic: &Topic, partition: &Partition| {
            partition.leader.is_none() && holders(topic, partition).into_iter().all(|id| self.is_unfenced(id))
        };
        let has_reported = empty.contains(&node) || self.remains.contains_key(&node);
        if let Some((topic, partition)) = shared().find(|(topic, partition)| has_reported && is_lost(topic, partition))
        {
            return Err(Blocker::LeaderLost { node, partition: topic.name_of(partition) });
        }
        let led_elsewhere = |partition: &Partition| {
            partition.leader.is_some_and(|leader| leader != node && self.unfenced.contains(&leader))
        };
        match shared().find(|(_, partition)| partition.in_sync.contains(&node) || !led_elsewhere(partition)) {
            Some((topic, partition)) => Err(Blocker::LastCopy { node, partition: topic.name_of(partition) }),
            None => Ok(()),
        }
    }
}
