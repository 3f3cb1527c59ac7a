//! Where a replica goes: to a zone that has no other replica of its partition, and there to the least loaded broker.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Disk, Goal, Partition, Placement, Reassignment, Spread, Topic};
use crate::{NodeId, Nodes};

/// Bytes, by topic and partition.
pub type Sizes = BTreeMap<String, BTreeMap<i32, u64>>;

const LEAST_WEIGHT: u64 = 1 << 20;
/// Two brokers count as balanced if their loads differ by less than the higher one divided by this.
const TOLERANCE: u64 = 10;

pub(super) struct Loads<'a> {
    placement: &'a Placement,
    goal: &'a Goal,
    sizes: &'a Sizes,
    /// Added to each replica's size, so that empty replicas are spread too.
    overhead: u64,
    /// The load of each broker that stays, including the reassignments chosen so far.
    loads: BTreeMap<NodeId, u64>,
    /// How many partitions have each broker as their preferred leader, including the reassignments chosen so far.
    leads: BTreeMap<NodeId, usize>,
    /// Disk use, including the replicas that are to arrive. Those that leave free no space until the batch is over.
    pub disks: BTreeMap<NodeId, Disk>,
    booked: BTreeSet<(&'a str, i32)>,
}

impl<'a> Loads<'a> {
    pub fn new(placement: &'a Placement, goal: &'a Goal, sizes: &'a Sizes) -> Self {
        let all = || sizes.values().flat_map(BTreeMap::values);
        let mean = all().fold(0_u64, |sum, size| sum.saturating_add(*size)) / all().count().max(1) as u64;
        let overhead = LEAST_WEIGHT.max(mean / 4);
        let mut leads = BTreeMap::new();
        for first in placement.partitions().filter_map(|(_, partition)| partition.replicas.first()) {
            *leads.entry(*first).or_default() += 1;
        }
        let mut this = Self {
            placement,
            goal,
            sizes,
            overhead,
            loads: BTreeMap::new(),
            leads,
            disks: goal.disks.clone(),
            booked: BTreeSet::new(),
        };
        let load = |id: &NodeId| placement.on(*id).map(|(topic, partition)| this.weight(topic, partition)).sum();
        this.loads = goal.brokers.keys().map(|id| (*id, load(id))).collect();
        this
    }

    fn bytes(&self, topic: &Topic, partition: &Partition) -> u64 {
        self.sizes.get(&topic.name).and_then(|sizes| sizes.get(&partition.index)).copied().unwrap_or_default()
    }

    /// Capped, so that no sum of them overflows.
    fn weight(&self, topic: &Topic, partition: &Partition) -> u64 {
        self.bytes(topic, partition).saturating_add(self.overhead).min(1 << 42)
    }

    fn fits(&self, broker: NodeId, bytes: u64) -> bool {
        self.disks.get(&broker).is_none_or(|disk| disk.fits(bytes))
    }

    /// A broker in `to` that has no room for its new replica, and how full its disk would be.
    pub fn overflow(&self, topic: &Topic, partition: &Partition, to: &[NodeId]) -> Option<(NodeId, Disk)> {
        let bytes = self.bytes(topic, partition);
        let broker = to.iter().find(|id| !partition.replicas.contains(id) && !self.fits(**id, bytes))?;
        Some((*broker, self.disks.get(broker)?.with(bytes)))
    }

    /// How many of the other replicas share the broker's zone. A broker without one is a zone of its own.
    fn neighbours(&self, broker: NodeId, replicas: &[NodeId]) -> usize {
        let zone = |id: &NodeId| self.goal.brokers.get(id).and_then(Option::as_ref);
        replicas
            .iter()
            .filter(|other| **other != broker && zone(other).is_some() && zone(other) == zone(&broker))
            .count()
    }

    /// The best broker for one more replica. Spreading over zones comes before free space, so the replica may not fit
    /// there.
    fn best_broker(&self, replicas: &[NodeId], bytes: u64) -> Option<NodeId> {
        let free = self.loads.iter().filter(|(id, _)| !replicas.contains(id));
        free.min_by_key(|(id, load)| (self.neighbours(**id, replicas), !self.fits(**id, bytes), **load))
            .map(|(id, _)| *id)
    }

    /// `wanted` replicas on brokers that stay, keeping as many as can be kept. Fewer if there are too few brokers.
    pub fn place(
        &self,
        topic: &Topic,
        partition: &Partition,
        wanted: usize,
        counts: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let mut kept: Vec<NodeId> =
            partition.replicas.iter().copied().filter(|id| self.loads.contains_key(id)).collect();
        while kept.len() > wanted {
            let dispensable = |id: &&NodeId| {
                (!counts(**id), self.neighbours(**id, &kept), kept.first() != Some(id), self.loads.get(id))
            };
            let worst = kept.iter().max_by_key(dispensable).copied();
            kept.retain(|id| Some(*id) != worst);
        }
        // A new replica takes the list position of one that leaves, and so may become the preferred leader.
        let mut vacated = (0..).zip(&partition.replicas).filter(|(_, id)| !self.loads.contains_key(id));
        while let Some(newcomer) = self.best_broker(&kept, self.bytes(topic, partition)).filter(|_| kept.len() < wanted)
        {
            kept.insert(vacated.next().map_or(kept.len(), |(place, _)| kept.len().min(place)), newcomer);
        }
        // Of the new replicas, the one that leads least goes first. Otherwise one broker would lead all that a removed
        // pool led.
        let newcomers = (0..kept.len()).filter(|place| !partition.replicas.contains(&kept[*place]));
        if let Some(successor) = newcomers.min_by_key(|place| self.leads.get(&kept[*place]))
            && !partition.replicas.contains(&kept[0])
        {
            kept.swap(0, successor);
        }
        kept
    }

    /// Adds a reassignment to the batch, so that later choices take it into account.
    pub fn book(&mut self, topic: &'a Topic, partition: &Partition, to: Vec<NodeId>) -> Reassignment {
        let weight = self.weight(topic, partition);
        for id in &partition.replicas {
            self.loads.entry(*id).and_modify(|load| *load -= weight);
        }
        for id in &to {
            self.loads.entry(*id).and_modify(|load| *load += weight);
        }
        let bytes = self.bytes(topic, partition);
        for id in to.iter().filter(|id| !partition.replicas.contains(id)) {
            self.disks.entry(*id).and_modify(|disk| *disk = disk.with(bytes));
        }
        if let Some((old, new)) = partition.replicas.first().zip(to.first()) {
            self.leads.entry(*old).and_modify(|leads| *leads -= 1);
            *self.leads.entry(*new).or_default() += 1;
        }
        self.booked.insert((&topic.name, partition.index));
        Reassignment { topic: topic.name.clone(), partition: partition.index, from: partition.replicas.clone(), to }
    }

    pub fn even_out(&mut self, spread: &Spread, most: usize, down: &Nodes) -> Vec<Reassignment> {
        let mut batch = Vec::new();
        if *spread == Spread::Evenly {
            for (topic, partition) in self.placement.partitions() {
                let is_open = batch.len() < most && self.may_move_for_balance(topic, partition, down);
                if let Some(to) = is_open.then(|| self.over_more_zones(topic, partition)).flatten() {
                    batch.push(self.book(topic, partition, to));
                }
            }
        }
        while let Some((topic, partition, to)) =
            (batch.len() < most).then(|| self.next_for_balance(spread, down)).flatten()
        {
            batch.push(self.book(topic, partition, to));
        }
        batch
    }

    /// A partition is reassigned for balance only if all its replicas are in the ISR, and nothing else is reassigning
    /// it.
    fn may_move_for_balance(&self, topic: &Topic, partition: &Partition, down: &Nodes) -> bool {
        partition.replicas.iter().all(|id| self.loads.contains_key(id) && self.placement.counts(partition, *id, down))
            && partition.leader.is_some()
            && !topic.has_fewer_replicas_than_min_isr(partition)
            && !self.goal.is_canary(topic)
            && self.placement.reassigning(topic, partition).is_none()
            && !self.booked.contains(&(topic.name.as_str(), partition.index))
    }

    /// Whether giving `source`'s replica to `target` spreads the partition over its zones better, as well, or worse.
    fn crowding(&self, partition: &Partition, source: NodeId, target: NodeId) -> std::cmp::Ordering {
        let after = self.neighbours(target, &swapped(partition, source, target));
        after.cmp(&self.neighbours(source, &partition.replicas))
    }

    fn over_more_zones(&self, topic: &Topic, partition: &Partition) -> Option<Vec<NodeId>> {
        let crowded = partition.replicas.iter().filter(|id| self.neighbours(**id, &partition.replicas) > 0);
        let source = *crowded.max_by_key(|id| (self.neighbours(**id, &partition.replicas), self.loads.get(id)))?;
        let bytes = self.bytes(topic, partition);
        let target = self.best_broker(&partition.replicas, bytes).filter(|target| self.fits(*target, bytes))?;
        self.crowding(partition, source, target).is_lt().then(|| swapped(partition, source, target))
    }

    /// One replica from a heavily loaded broker to a lightly loaded one. Each such step narrows their gap, so balancing
    /// ends.
    fn next_for_balance(&self, spread: &Spread, down: &Nodes) -> Option<(&'a Topic, &'a Partition, Vec<NodeId>)> {
        let mut brokers: Vec<(u64, NodeId)> = self.loads.iter().map(|(id, load)| (*load, *id)).collect();
        brokers.sort_unstable();
        let targets = brokers.iter().filter(|(_, id)| !matches!(spread, Spread::Onto(new) if !new.contains(id)));
        let pairs = targets.flat_map(|target| brokers.iter().rev().map(move |source| (source, target)));
        pairs.filter(|((full, _), (empty, _))| full.saturating_sub(*empty) > full / TOLERANCE).find_map(
            |(&(full, source), &(empty, target))| {
                let gap = full - empty;
                let fitting = self.placement.on(source).filter(|(topic, partition)| {
                    !partition.replicas.contains(&target)
                        && self.weight(topic, partition) <= gap / 3 * 2
                        && self.fits(target, self.bytes(topic, partition))
                        && self.crowding(partition, source, target).is_le()
                        && self.may_move_for_balance(topic, partition, down)
                });
                let (topic, partition) = fitting.min_by_key(|(topic, partition)| {
                    let weight = self.weight(topic, partition);
                    (weight > gap / 2, Reverse(weight))
                })?;
                Some((topic, partition, swapped(partition, source, target)))
            },
        )
    }
}

fn swapped(partition: &Partition, source: NodeId, target: NodeId) -> Vec<NodeId> {
    partition.replicas.iter().map(|id| if *id == source { target } else { *id }).collect()
}
