//! Which broker holds which partition, and how well.

use std::collections::BTreeMap;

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
    /// Kafka caps the minimum at the number of replicas.
    fn minimum(&self, partition: &Partition) -> usize {
        self.min_in_sync.min(partition.replicas.len()).max(1)
    }

    fn has_no_spare(&self, partition: &Partition) -> bool {
        partition.replicas.len() <= self.minimum(partition)
    }

    fn name_of(&self, partition: &Partition) -> String {
        format!("{}-{}", self.name, partition.index)
    }
}

#[derive(Debug, Clone)]
pub struct Placement {
    unfenced: Nodes,
    topics: Vec<Topic>,
    /// Positions in `topics`, so that checking a broker costs only its own partitions.
    held_by: BTreeMap<NodeId, Vec<(usize, usize)>>,
}

impl Placement {
    pub fn new(unfenced: Nodes, mut topics: Vec<Topic>) -> Self {
        // Kafka lists them in no fixed order, and a blocker should name the same partition each time.
        topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut held_by: BTreeMap<NodeId, Vec<(usize, usize)>> = BTreeMap::new();
        for (t, topic) in topics.iter_mut().enumerate() {
            topic.partitions.sort_unstable_by_key(|partition| partition.index);
            for (p, partition) in topic.partitions.iter().enumerate() {
                for replica in &partition.replicas {
                    held_by.entry(*replica).or_default().push((t, p));
                }
            }
        }
        Self { unfenced, topics, held_by }
    }

    fn on(&self, node: NodeId) -> impl Iterator<Item = (&Topic, &Partition)> {
        self.held_by.get(&node).into_iter().flatten().map(|&(t, p)| (&self.topics[t], &self.topics[t].partitions[p]))
    }

    /// The topics that no order of restarts can keep writable.
    pub fn unprotected_topics(&self) -> impl Iterator<Item = &str> {
        let unprotected =
            self.topics.iter().filter(|topic| topic.partitions.iter().any(|partition| topic.has_no_spare(partition)));
        unprotected.map(|topic| topic.name.as_str())
    }

    pub fn has_partition_with(&self, replicas: usize) -> bool {
        self.topics.iter().flat_map(|topic| &topic.partitions).any(|partition| partition.replicas.len() == replicas)
    }

    /// The partitions that prefer `node` as their leader, and could have it.
    pub fn owed_to(&self, node: NodeId) -> impl Iterator<Item = (String, i32)> {
        let owed = self.on(node).filter(move |(_, partition)| {
            partition.replicas.first() == Some(&node)
                && partition.leader != Some(node)
                && partition.in_sync.contains(&node)
        });
        owed.map(|(topic, partition)| (topic.name.clone(), partition.index))
    }

    pub(super) fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        if !self.unfenced.contains(&node) {
            return Err(Blocker::BrokerFenced { node });
        }
        match self.on(node).find(|(_, partition)| !partition.in_sync.contains(&node)) {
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
        let mut warning = None;
        for (topic, partition) in self.on(node) {
            let others = || partition.replicas.iter().copied().filter(|replica| *replica != node);
            let counts = |replica: &NodeId| {
                partition.in_sync.contains(replica) && self.unfenced.contains(replica) && !gone.contains(replica)
            };
            let left = others().filter(counts).count();
            let minimum = topic.minimum(partition);
            if left >= minimum {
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

    pub(super) fn can_lose_disk(&self, node: NodeId) -> Result<(), Blocker> {
        // An only replica has no other copy to erase.
        let mut shared = self.on(node).filter(|(_, partition)| partition.replicas.len() > 1);
        let led_elsewhere = |partition: &Partition| {
            partition.leader.is_some_and(|leader| leader != node && self.unfenced.contains(&leader))
        };
        match shared.find(|(_, partition)| partition.in_sync.contains(&node) || !led_elsewhere(partition)) {
            Some((topic, partition)) => Err(Blocker::LastCopy { node, partition: topic.name_of(partition) }),
            None => Ok(()),
        }
    }
}
