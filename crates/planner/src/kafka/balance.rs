//! Where a replica goes: to another zone than its siblings, and then to the broker with the least.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Disk, Goal, Partition, Placement, Reassignment, Spread, Topic};
use crate::{NodeId, Nodes};

/// Bytes, by topic and partition.
pub type Sizes = BTreeMap<String, BTreeMap<i32, u64>>;

const LEAST_WEIGHT: u64 = 1 << 20;
/// Two brokers are even if they differ by less than this part of the fuller one.
const TOLERANCE: u64 = 10;

pub(super) struct Loads<'a> {
    placement: &'a Placement,
    goal: &'a Goal,
    sizes: &'a Sizes,
    /// What a replica weighs beside its bytes, so that empty ones spread too.
    tare: u64,
    /// Of the brokers that stay, with the booked moves.
    loads: BTreeMap<NodeId, u64>,
    /// How many partitions prefer each broker as their leader, with the booked moves.
    leads: BTreeMap<NodeId, usize>,
    /// With the replicas that are booked to arrive. Those that leave free nothing until the batch is over.
    pub disks: BTreeMap<NodeId, Disk>,
    booked: BTreeSet<(&'a str, i32)>,
}

impl<'a> Loads<'a> {
    pub fn new(placement: &'a Placement, goal: &'a Goal, sizes: &'a Sizes) -> Self {
        let all = || sizes.values().flat_map(BTreeMap::values);
        let mean = all().fold(0_u64, |sum, size| sum.saturating_add(*size)) / all().count().max(1) as u64;
        let tare = LEAST_WEIGHT.max(mean / 4);
        let mut leads = BTreeMap::new();
        for first in placement.partitions().filter_map(|(_, partition)| partition.replicas.first()) {
            *leads.entry(*first).or_default() += 1;
        }
        let mut this = Self {
            placement,
            goal,
            sizes,
            tare,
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
        self.bytes(topic, partition).saturating_add(self.tare).min(1 << 42)
    }

    fn fits(&self, broker: NodeId, bytes: u64) -> bool {
        self.disks.get(&broker).is_none_or(|disk| disk.fits(bytes))
    }

    /// A new replica among `to` that does not fit, and its disk as it would be.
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

    /// A full disk is no reason to give up a zone, so the answer may not fit.
    fn best_beside(&self, replicas: &[NodeId], bytes: u64) -> Option<NodeId> {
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
        // A newcomer takes the place of one that goes, and with it any claim to lead.
        let mut vacated = (0..).zip(&partition.replicas).filter(|(_, id)| !self.loads.contains_key(id));
        while let Some(newcomer) = self.best_beside(&kept, self.bytes(topic, partition)).filter(|_| kept.len() < wanted)
        {
            kept.insert(vacated.next().map_or(kept.len(), |(place, _)| kept.len().min(place)), newcomer);
        }
        // Or the same newcomer would come first each time, and lead all that a departing pool led.
        let newcomers = (0..kept.len()).filter(|place| !partition.replicas.contains(&kept[*place]));
        if let Some(successor) = newcomers.min_by_key(|place| self.leads.get(&kept[*place]))
            && !partition.replicas.contains(&kept[0])
        {
            kept.swap(0, successor);
        }
        kept
    }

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
        let mut moves = Vec::new();
        if *spread == Spread::Evenly {
            for (topic, partition) in self.placement.partitions() {
                let is_open = moves.len() < most && self.is_free(topic, partition, down);
                if let Some(to) = is_open.then(|| self.over_more_zones(topic, partition)).flatten() {
                    moves.push(self.book(topic, partition, to));
                }
            }
        }
        while let Some((topic, partition, to)) = (moves.len() < most).then(|| self.lightening(spread, down)).flatten() {
            moves.push(self.book(topic, partition, to));
        }
        moves
    }

    /// Only a partition that is whole is moved for the sake of balance.
    fn is_free(&self, topic: &Topic, partition: &Partition, down: &Nodes) -> bool {
        partition.replicas.iter().all(|id| self.loads.contains_key(id) && self.placement.counts(partition, *id, down))
            && partition.leader.is_some()
            && !topic.is_below_its_setting(partition)
            && !self.goal.is_canary(topic)
            && self.placement.moving(topic, partition).is_none()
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
        let target = self.best_beside(&partition.replicas, bytes).filter(|target| self.fits(*target, bytes))?;
        self.crowding(partition, source, target).is_lt().then(|| swapped(partition, source, target))
    }

    /// One replica from a full broker to an empty one. Each such move narrows their gap, so the moves come to an end.
    fn lightening(&self, spread: &Spread, down: &Nodes) -> Option<(&'a Topic, &'a Partition, Vec<NodeId>)> {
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
                        && self.is_free(topic, partition, down)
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
