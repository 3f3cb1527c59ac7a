//! Kafka's brokers and partitions. Each partition takes a write in every tick that it can.

use std::collections::{BTreeMap, BTreeSet};

use quorate_kafka_config::Release;
use quorate_node_spec::{Permit, Settings};

use crate::excuses::Excuse;
use crate::machine::{Machine, Phase};
use crate::sabotage::Sabotage;
use crate::universe::{NodeId, Universe};

/// Kafka lists a dead broker in the ISR for this many ticks.
const SESSION: u32 = 2;

#[derive(Clone, Default)]
pub struct Brokers {
    pub cluster_id: String,
    pub metadata_level: i16,
    /// Each with the last tick at which it ran, and the process that did.
    pub registered: BTreeMap<NodeId, (u32, u32)>,
    pub unfenced: BTreeSet<NodeId>,
    pub partitions: Vec<Partition>,
    /// What brokers that are cut off from the quorum go on answering.
    pub stale_views: BTreeMap<NodeId, (BTreeSet<NodeId>, Vec<Partition>)>,
    /// The tick at which each broker has loaded the coordinators of its last election.
    pub loaded_at: BTreeMap<NodeId, u32>,
    pub defaults: Settings,
    pub overrides: BTreeMap<NodeId, Settings>,
    pub topic_settings: BTreeMap<String, Settings>,
}

#[derive(Clone, Default)]
pub struct Partition {
    pub topic: &'static str,
    pub index: i32,
    pub minimum: usize,
    pub replicas: Vec<NodeId>,
    pub in_sync: Vec<NodeId>,
    pub leader: Option<NodeId>,
    /// The broker that led until an election in this tick. No record has been written since.
    pub handed_over_by: Option<NodeId>,
    pub acknowledged: u64,
    pub moving: Option<Reassigning>,
}

#[derive(Clone)]
pub struct Reassigning {
    pub from: Vec<NodeId>,
    pub to: Vec<NodeId>,
    /// The tick at which the new replicas have caught up.
    pub copied_at: u32,
}

impl Partition {
    pub fn name(&self) -> String {
        format!("{}-{}", self.topic, self.index)
    }

    pub fn settle_on(&mut self, replicas: Vec<NodeId>) {
        self.in_sync.retain(|id| replicas.contains(id));
        (self.replicas, self.moving) = (replicas, None);
    }
}

impl Brokers {
    pub fn found(&mut self, permit: &Permit) {
        if self.cluster_id.is_empty() {
            self.cluster_id.clone_from(&permit.cluster_id);
            self.metadata_level =
                permit.release.as_ref().and_then(|it| it.parse::<Release>().ok()?.level()).unwrap_or_default();
        }
    }

    /// A broker opens its port when it is first unfenced.
    pub fn has_opened(&self, id: NodeId, machine: &Machine) -> bool {
        self.unfenced.contains(&id) && self.registered.get(&id).is_some_and(|(_, process)| *process == machine.restarts)
    }
}

impl Universe {
    pub fn step_brokers(&mut self) {
        self.brokers
            .stale_views
            .retain(|id, _| self.machines.get(id).is_some_and(|machine| machine.runs() && machine.behind > 0));
        if self.quorum.leader.is_none() {
            return;
        }
        let Self { brokers, machines, tick, .. } = self;
        for (id, machine) in machines.iter().filter(|(_, machine)| machine.is_broker() && machine.runs()) {
            // A new process has lost whatever it had not flushed.
            if brokers
                .registered
                .insert(*id, (*tick, machine.restarts))
                .is_none_or(|earlier| earlier != (*tick - 1, machine.restarts))
            {
                brokers
                    .partitions
                    .iter_mut()
                    .for_each(|partition| drop_from_sync(partition, |other| other == *id && machine.behind > 0));
            }
        }
        let crashed =
            |id: &NodeId| machines.get(id).is_some_and(|machine| machine.restarts > 0 || machine.phase == Phase::Hung);
        let is_listed = |id: &NodeId, seen: u32| seen == *tick || crashed(id) && seen + SESSION > *tick;
        brokers.unfenced =
            brokers.registered.iter().filter(|(id, (seen, _))| is_listed(id, *seen)).map(|(id, _)| *id).collect();

        let mut partitions = std::mem::take(&mut self.brokers.partitions);
        partitions.iter_mut().enumerate().for_each(|(key, partition)| self.step_partition(key, partition));
        // A replica that has failed fetches again once its partition has a new leader epoch, or it is no follower.
        for (id, machine) in &mut self.machines {
            machine.failed_replica.take_if(|key| {
                let partition = &partitions[*key];
                partition.moving.is_some()
                    || !partition.replicas.contains(id)
                    || partition.leader.is_none_or(|it| it == *id)
            });
        }
        self.brokers.partitions = partitions;
    }

    pub fn elect_preferred_leaders(&mut self, names: &[(String, i32)]) {
        let brokers = &mut self.brokers;
        for partition in brokers.partitions.iter_mut().filter(|it| names.contains(&(it.topic.to_owned(), it.index))) {
            let can_lead = |id: &&NodeId| partition.in_sync.contains(id) && brokers.unfenced.contains(id);
            if let Some(preferred) = partition.replicas.first().filter(can_lead).copied() {
                partition.handed_over_by = partition.leader.replace(preferred);
                brokers.loaded_at.insert(preferred, self.tick + self.dice.u32(..3));
            }
        }
    }

    /// As in Kafka, the first replica that runs takes the lead, whatever its log lacks.
    pub fn elect_uncleanly(&mut self, name: &str) {
        let Some(key) = self.brokers.partitions.iter().position(|it| it.name() == name && it.leader.is_none()) else {
            return;
        };
        let mut replicas = self.brokers.partitions[key].replicas.iter().copied();
        let Some(leader) = replicas.find(|id| self.brokers.unfenced.contains(id) && !self.is_offline(*id, key)) else {
            return;
        };
        let log = self.log_of(leader, key);
        let partition = &mut self.brokers.partitions[key];
        if log < partition.acknowledged {
            self.ledger.excuse(Excuse::UncleanElection);
        }
        (partition.in_sync, partition.acknowledged) = (vec![leader], log.min(partition.acknowledged));
    }

    fn step_partition(&mut self, key: usize, partition: &mut Partition) {
        partition.handed_over_by = None;
        let is = |id: NodeId, state: fn(&Machine) -> bool| self.machines.get(&id).is_some_and(state);
        let log = |id: NodeId| self.log_of(id, key);
        let acknowledged = partition.acknowledged;
        // Only a leader sees that a follower lags.
        let is_led = partition.leader.is_some_and(|leader| is(leader, Machine::runs));
        let fetches = |id: NodeId| {
            self.machines.get(&id).is_some_and(|it| it.follows() && it.failed_replica != Some(key))
                && !self.is_offline(id, key)
        };
        let is_short = |id: NodeId| log(id) < acknowledged && !self.is_sabotaged(Sabotage::Fsync);
        drop_from_sync(partition, |id| {
            !self.brokers.unfenced.contains(&id) || is(id, Machine::runs) && (is_led && !fetches(id) || is_short(id))
        });
        let can_lead = |id: &NodeId| partition.in_sync.contains(id) && self.brokers.unfenced.contains(id);
        partition.leader =
            partition.leader.filter(can_lead).or_else(|| partition.replicas.iter().copied().find(can_lead));
        let Some(leader) = partition.leader.filter(|leader| is(*leader, Machine::runs)) else { return };
        if log(leader) < acknowledged {
            return self.fail(format!("broker {leader} leads {} without its acknowledged records", partition.name()));
        }

        let is_copied = |id: &NodeId| {
            partition.moving.as_ref().is_none_or(|moving| moving.from.contains(id) || moving.copied_at <= self.tick)
        };
        let joining =
            partition.replicas.iter().filter(|id| !partition.in_sync.contains(id) && fetches(**id) && is_copied(id));
        partition.in_sync.extend(joining.copied().collect::<Vec<_>>());
        let is_writable = partition.in_sync.len() >= partition.minimum.min(partition.replicas.len());
        partition.acknowledged += u64::from(is_writable && partition.in_sync.iter().all(|id| is(*id, Machine::runs)));
        for id in partition.in_sync.iter().copied().filter(|id| is(*id, Machine::runs)).collect::<Vec<_>>() {
            self.write_log(id, key, partition.acknowledged);
        }

        // Kafka waits for the new replicas, and for all of them if there are to be fewer.
        let has_arrived = |moving: &Reassigning| {
            moving.to.iter().all(|id| {
                partition.in_sync.contains(id) || moving.from.contains(id) && moving.to.len() >= moving.from.len()
            })
        };
        if let Some(moving) = partition.moving.clone().filter(has_arrived) {
            partition.settle_on(moving.to);
        }
        let others = self.brokers.unfenced.iter().copied().filter(|id| !partition.replicas.contains(id));
        for id in Vec::from_iter(others) {
            self.delete_replica(id, key);
        }
    }
}

/// As in Kafka, the ISR never becomes empty: its last member stays, even if it is down.
fn drop_from_sync(partition: &mut Partition, is_out: impl Fn(NodeId) -> bool) {
    let (out, kept): (Vec<NodeId>, Vec<NodeId>) = partition.in_sync.iter().partition(|id| is_out(**id));
    partition.in_sync = if kept.is_empty() {
        Vec::from_iter(partition.leader.filter(|id| out.contains(id)).or(out.first().copied()))
    } else {
        kept
    };
}
