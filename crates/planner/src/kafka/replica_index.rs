//! A summary of each broker's partitions. Every plan checks every broker, and with this most checks read no partition.

use super::Topic;
use super::placement::Partition;
use crate::{NodeId, Nodes};

/// Node ids are mostly consecutive, so their low bits make a good hash. With a map, lookups would be most of a plan's
/// cost.
const BUCKETS: usize = 1024;
/// Which brokers share a partition is tracked for this many, as it takes quadratic memory. Any further broker counts as
/// sharing one with all.
const MOST_TRACKED: usize = 1024;

#[derive(Debug, Clone)]
pub(super) struct ReplicaIndex {
    /// Each broker's id and its place in `brokers`, by bucket.
    slots: Vec<Vec<(NodeId, usize)>>,
    brokers: Vec<BrokerSummary>,
}

#[derive(Debug, Clone)]
struct BrokerSummary {
    is_unfenced: bool,
    positions: Vec<Position>,
    is_in_sync: bool,
    /// How many replicas, besides this broker's, its tightest partition could lose and keep `min.insync.replicas`.
    /// Negative if a partition needs this broker.
    slack: isize,
    /// By slot: whether it shares a partition with that broker.
    shares: Vec<bool>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    topic: u32,
    partition: u32,
}

impl Position {
    pub fn of(self, topics: &[Topic]) -> (&Topic, &Partition) {
        let topic = &topics[self.topic as usize];
        (topic, &topic.partitions[self.partition as usize])
    }
}

impl ReplicaIndex {
    pub fn new(unfenced: &Nodes, topics: &[Topic]) -> Self {
        let mut replica_index = Self { slots: vec![Vec::new(); BUCKETS], brokers: Vec::new() };
        // Reserves a little over an even share for each broker, as growing the lists would take as long as all the
        // rest.
        let replica_count =
            |topic: &Topic| topic.partitions.len() * topic.partitions.first().map_or(0, |p| p.replicas.len());
        let room = topics.iter().map(replica_count).sum::<usize>() / unfenced.len().max(1) * 5 / 4;
        // Each replica's slot, and whether the partition can count on it.
        let mut replicas = Vec::new();
        for (topic, t) in topics.iter().zip(0..) {
            for (partition, p) in topic.partitions.iter().zip(0..) {
                replicas.clear();
                for id in &partition.replicas {
                    let slot = replica_index.slot(*id).unwrap_or_else(|| replica_index.enter(*id, unfenced, room));
                    let (broker, in_sync) = (&mut replica_index.brokers[slot], partition.in_sync.contains(id));
                    broker.positions.push(Position { topic: t, partition: p });
                    broker.is_in_sync &= in_sync;
                    replicas.push((slot, in_sync && broker.is_unfenced));
                }
                let counted = replicas.iter().filter(|(_, counts)| *counts).count();
                let surplus = counted.cast_signed() - topic.min_isr(partition).cast_signed();
                for &(slot, counts) in &replicas {
                    let broker = &mut replica_index.brokers[slot];
                    broker.slack = broker.slack.min(surplus - isize::from(counts));
                    for (other, _) in &replicas {
                        broker.shares.get_mut(*other).into_iter().for_each(|shares| *shares = true);
                    }
                }
            }
        }
        replica_index
    }

    fn slot(&self, node: NodeId) -> Option<usize> {
        self.slots[bucket(node)].iter().find(|(id, _)| *id == node).map(|(_, slot)| *slot)
    }

    #[cold]
    fn enter(&mut self, node: NodeId, unfenced: &Nodes, room: usize) -> usize {
        let slot = self.brokers.len();
        self.slots[bucket(node)].push((node, slot));
        let is_unfenced = unfenced.contains(&node);
        self.brokers.push(BrokerSummary {
            is_unfenced,
            positions: Vec::with_capacity(if is_unfenced { room } else { 0 }),
            is_in_sync: true,
            slack: isize::MAX,
            shares: vec![false; if slot < MOST_TRACKED { MOST_TRACKED } else { 0 }],
        });
        slot
    }

    fn get(&self, node: NodeId) -> Option<&BrokerSummary> {
        self.slot(node).map(|slot| &self.brokers[slot])
    }

    pub fn positions(&self, node: NodeId) -> &[Position] {
        self.get(node).map_or(&[], |broker| &broker.positions)
    }

    pub fn is_in_sync(&self, node: NodeId) -> bool {
        self.get(node).is_none_or(|broker| broker.is_in_sync)
    }

    /// Whether each of its partitions would keep `min.insync.replicas` even if it had a replica on every one of `gone`
    /// that shares any partition with `node`. If not, the caller must check the partitions one by one.
    pub fn is_surely_spare(&self, node: NodeId, gone: &Nodes) -> bool {
        self.get(node).is_none_or(|broker| {
            let others = gone.iter().filter(|other| **other != node).filter_map(|other| self.slot(*other));
            others.filter(|slot| broker.shares.get(*slot) != Some(&false)).count().cast_signed() <= broker.slack
        })
    }
}

fn bucket(node: NodeId) -> usize {
    node.cast_unsigned() as usize % BUCKETS
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ids_in_one_bucket_are_told_apart() {
        let partition = Partition { index: 0, leader: None, replicas: vec![1, 1025], in_sync: vec![1025] };
        let topic = Topic { name: String::new(), min_in_sync: 1, partitions: vec![partition] };
        let replica_index = ReplicaIndex::new(&[1, 1025].into(), &[topic]);
        assert_eq!([1, 1025].map(|node| replica_index.is_in_sync(node)), [false, true]);
        assert!(replica_index.positions(2049).is_empty());
    }

    #[test]
    fn brokers_past_the_tracked_ones_count_as_sharing() {
        let last = NodeId::try_from(MOST_TRACKED).unwrap() + 1;
        let on = |replicas: Vec<NodeId>| Partition { index: 0, leader: None, in_sync: replicas.clone(), replicas };
        let partitions = (0..last).step_by(2).map(|id| on(vec![id, id + 1])).collect();
        let topic = Topic { name: String::new(), min_in_sync: 1, partitions };
        let replica_index = ReplicaIndex::new(&(0..=last).collect(), &[topic]);
        assert!(replica_index.is_surely_spare(0, &[2].into()) && replica_index.is_surely_spare(last, &[].into()));
        assert!(!replica_index.is_surely_spare(0, &[last - 1].into()));
        assert!(!replica_index.is_surely_spare(last - 1, &[0].into()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_summary_agrees_with_the_partitions(
            shapes in vec((1..4usize, btree_set(0..8, 1..6), btree_set(0..8, 0..2)), 0..4),
            fenced in btree_set(0..8, 0..2),
            gone in btree_set(0..8, 0..4),
        ) {
            let topic = |(min_in_sync, replicas, behind): &(usize, Nodes, Nodes)| {
                let (in_sync, replicas) = (Vec::from_iter(replicas - behind), Vec::from_iter(replicas.clone()));
                let partitions = vec![Partition { index: 0, leader: None, replicas, in_sync }];
                Topic { name: String::new(), min_in_sync: *min_in_sync, partitions }
            };
            let topics: Vec<Topic> = shapes.iter().map(topic).collect();
            let replica_index = ReplicaIndex::new(&(&Nodes::from_iter(0..8) - &fenced), &topics);
            for node in 0..8 {
                let held = || shapes.iter().filter(|(_, replicas, _)| replicas.contains(&node));
                let keep_min_isr = |gone: &Nodes| held().all(|(minimum, replicas, behind)| {
                    let left = &(&(replicas - behind) - &fenced) - gone;
                    left.iter().filter(|id| **id != node).count() >= replicas.len().min(*minimum)
                });
                prop_assert_eq!(replica_index.positions(node).len(), held().count());
                prop_assert_eq!(replica_index.is_in_sync(node), held().all(|(.., behind)| !behind.contains(&node)));
                prop_assert!(!replica_index.is_surely_spare(node, &gone) || keep_min_isr(&gone));
                // Brokers that share no partition with it make no difference.
                let apart = (0..8).filter(|id| *id == node || held().all(|(_, replicas, _)| !replicas.contains(id)));
                prop_assert_eq!(replica_index.is_surely_spare(node, &apart.collect()), keep_min_isr(&Nodes::new()));
            }
        }
    }
}
