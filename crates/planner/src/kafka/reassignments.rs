//! Which partitions must be reassigned, and how far each reassignment is. Kafka itself does not check that one is safe.

use std::collections::{BTreeMap, BTreeSet};

use super::balance::{Loads, Sizes};
use super::{Disk, Partition, Placement, Topic};
use crate::{Blocker, NodeId, Nodes};

/// Where replicas belong.
#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// The brokers that stay, each with its zone.
    pub brokers: BTreeMap<NodeId, Option<String>>,
    /// Their volumes, where the size is known.
    pub disks: BTreeMap<NodeId, Disk>,
    /// The topics that are to have another number of replicas.
    pub replicas: BTreeMap<String, usize>,
    pub spread: Option<Spread>,
    /// The canary's topic. The canary places its replicas itself, so it is only reassigned off brokers that leave.
    pub canary: Option<String>,
    pub batch_size: usize,
    /// The topics whose `min.insync.replicas` is lowered while they gain replicas, so that they go on taking writes.
    pub lowerable: BTreeSet<String>,
    /// Whether a partition may be reassigned although it takes no `acks=all` writes meanwhile.
    pub allow_unprotected: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Spread {
    /// Give these brokers their share.
    Onto(Nodes),
    Evenly,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reassignment {
    pub topic: String,
    pub partition: i32,
    pub from: Vec<NodeId>,
    pub to: Vec<NodeId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Kafka has yet to be told.
    Due,
    Copying,
    /// It is under way and no longer wanted, and the partition can do without the new replicas.
    ToCancel,
    /// Done, cancelled, or no longer applicable.
    Over,
}

impl Goal {
    fn all_stay(&self, brokers: &[NodeId]) -> bool {
        brokers.iter().all(|broker| self.brokers.contains_key(broker))
    }

    pub(super) fn is_canary(&self, topic: &Topic) -> bool {
        self.canary.as_ref() == Some(&topic.name)
    }

    fn replicas_of(&self, topic: &Topic, now: usize) -> usize {
        let most = if self.is_canary(topic) { self.brokers.len() } else { usize::MAX };
        self.replicas.get(&topic.name).copied().unwrap_or(now).min(most)
    }

    fn wants(&self, topic: &Topic, Reassignment { from, to, .. }: &Reassignment) -> bool {
        let has_purpose = !self.all_stay(from) || from.len() != to.len() || self.spread.is_some();
        let mut targets = to.iter().filter(|id| !from.contains(id)).filter_map(|id| self.disks.get(id));
        has_purpose
            && !targets.any(|disk| disk.is_critical())
            && self.all_stay(to)
            && self.replicas_of(topic, to.len()) == to.len()
    }
}

impl Placement {
    pub(super) fn partitions(&self) -> impl Iterator<Item = (&Topic, &Partition)> {
        self.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |partition| (topic, partition)))
    }

    /// How many replicas it has once any reassignment is over.
    fn replication_factor(&self, topic: &Topic, partition: &Partition) -> usize {
        partition
            .replicas
            .len()
            .saturating_sub(self.reassigning(topic, partition).map_or(0, |reassigning| reassigning.removing.len()))
    }

    /// The topics that have more replicas than there are to be brokers.
    pub fn too_wide(&self, goal: &Goal) -> Vec<&str> {
        let is_too_wide = |topic: &&Topic| {
            topic.partitions.iter().any(|partition| {
                goal.replicas_of(topic, self.replication_factor(topic, partition)) > goal.brokers.len()
            })
        };
        self.topics.iter().filter(is_too_wide).map(|topic| topic.name.as_str()).collect()
    }

    /// The partitions that are on a broker which is to go, or have the wrong number of replicas.
    fn misplaced<'a>(&'a self, goal: &'a Goal) -> impl Iterator<Item = (&'a Topic, &'a Partition)> {
        self.partitions().filter(|(topic, partition)| {
            let replication_factor = self.replication_factor(topic, partition);
            !goal.all_stay(&partition.replicas) || goal.replicas_of(topic, replication_factor) != replication_factor
        })
    }

    pub fn count_misplaced(&self, goal: &Goal) -> usize {
        self.misplaced(goal).count()
    }

    /// The partitions that are being reassigned, apart from those of the canary's topic.
    pub fn count_reassigning(&self, goal: &Goal) -> usize {
        self.reassigning
            .iter()
            .filter(|(topic, _)| goal.canary.as_ref() != Some(topic))
            .map(|(_, reassigning)| reassigning.len())
            .sum()
    }

    /// The next batch. Required reassignments come before those for balance. If the batch is empty, a blocker says
    /// whether any work is left.
    pub fn next_reassignments(&self, goal: &Goal, sizes: &Sizes, down: &Nodes) -> (Vec<Reassignment>, Option<Blocker>) {
        // A fenced broker's share would go to the others, and its zone could be left out.
        if let Some(node) = goal.brokers.keys().find(|id| !self.unfenced.contains(id)) {
            return (Vec::new(), Some(Blocker::BrokerFenced { node: *node }));
        }
        // A new batch would overwrite the throttles of the reassignments that are under way.
        let most = if self.count_reassigning(goal) > 0 { 0 } else { goal.batch_size };
        let (mut loads, mut batch, mut blocker) = (Loads::new(self, goal, sizes), Vec::new(), None);
        for (topic, partition) in
            self.misplaced(goal).filter(|(topic, partition)| self.reassigning(topic, partition).is_none())
        {
            if batch.len() >= most {
                break;
            }
            let wanted = goal.replicas_of(topic, partition.replicas.len());
            let to = loads.place(topic, partition, wanted, |replica| self.counts(partition, replica, down));
            let stops_writes = topic.has_fewer_replicas_than_min_isr(partition)
                && to.iter().any(|id| !partition.replicas.contains(id));
            if stops_writes && !goal.allow_unprotected && !goal.lowerable.contains(&topic.name) {
                blocker.get_or_insert_with(|| Blocker::MoveUnprotected {
                    partition: topic.name_of(partition),
                    replicas: partition.replicas.len(),
                });
            } else if let Some((node, disk)) = loads.overflow(topic, partition, &to) {
                blocker.get_or_insert_with(|| Blocker::DiskFull {
                    node,
                    partition: topic.name_of(partition),
                    percent: disk.percent(),
                });
            } else if to.len() == wanted && self.can_reassign(topic, partition, &to, down) {
                batch.push(loads.book(topic, partition, to));
            } else if to.len() == wanted {
                blocker.get_or_insert_with(|| Blocker::Unmovable { partition: topic.name_of(partition) });
            }
        }
        if let Some(spread) = goal.spread.as_ref().filter(|_| batch.is_empty()) {
            batch = loads.even_out(spread, most, down);
            let behind = goal.brokers.keys().find_map(|id| self.caught_up(*id).err());
            blocker = blocker.or(behind);
        }
        (batch, blocker)
    }

    /// Of the volumes that receive a replica, the fullest once all required reassignments are done.
    pub fn fullest_target(&self, goal: &Goal, sizes: &Sizes) -> Option<(NodeId, Disk)> {
        let mut loads = Loads::new(self, goal, sizes);
        for (topic, partition) in
            self.misplaced(goal).filter(|(topic, partition)| self.reassigning(topic, partition).is_none())
        {
            let to = loads.place(topic, partition, goal.replicas_of(topic, partition.replicas.len()), |_| true);
            loads.book(topic, partition, to);
        }
        let targets = loads.disks.into_iter().filter(|(id, disk)| goal.disks.get(id) != Some(disk));
        targets.max_by_key(|(_, disk)| disk.percent())
    }

    /// Whether the ISR stays large enough. The new replicas join it before the old ones go, so only those that stay can
    /// be missing.
    pub(super) fn can_reassign(&self, topic: &Topic, partition: &Partition, to: &[NodeId], down: &Nodes) -> bool {
        let counts = |replica: &&NodeId| self.counts(partition, **replica, down);
        let before = partition.replicas.iter().filter(counts).count();
        let after = to.iter().filter(|replica| counts(replica) || !partition.replicas.contains(replica)).count();
        partition.leader.is_some() && after >= topic.min_isr(partition).min(to.len()).min(before).max(1)
    }

    pub fn progress(&self, step: &Reassignment, goal: &Goal, down: &Nodes) -> Progress {
        let found = self.topic(&step.topic).and_then(|topic| {
            Some((topic, topic.partitions.iter().find(|partition| partition.index == step.partition)?))
        });
        let Some((topic, partition)) = found else { return Progress::Over };
        let Some(reassigning) = self.reassigning(topic, partition) else {
            let is_due = partition.replicas == step.from
                && goal.wants(topic, step)
                && self.can_reassign(topic, partition, &step.to, down);
            return if is_due { Progress::Due } else { Progress::Over };
        };
        // Quorate never cancels a reassignment of this partition that someone else began.
        let is_ours = reassigning.adding.iter().all(|id| step.to.contains(id))
            && reassigning.removing.iter().all(|id| !step.to.contains(id));
        match is_ours && !goal.wants(topic, step) && self.can_reassign(topic, partition, &step.from, down) {
            true => Progress::ToCancel,
            false => Progress::Copying,
        }
    }
}
