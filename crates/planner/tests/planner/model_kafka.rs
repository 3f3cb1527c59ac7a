//! A model of Kafka's quorum and in-sync replicas.

use std::collections::BTreeMap;

use quorate_planner::kafka::{Kafka, Partition, Placement, Quorum, Replica, Topic};
use quorate_planner::{NodeId, Nodes};

use crate::checker::{Facts, ModelPartition};

/// Kafka keeps a dead node in the ISR for this long.
const TICKS_LISTED: u32 = 2;

#[derive(Default)]
pub struct ModelKafka {
    pub voters: Nodes,
    pub brokers: Nodes,
    pub leader: NodeId,
    /// Each is a topic of its own, `t<position>`. Here `in_sync` holds the replicas that are able to join the ISR.
    pub partitions: Vec<ModelPartition>,
    pub lagging: Nodes,
    /// As with a session that is shorter than a heartbeat.
    pub fences_every_broker: bool,
    pub unreachable: bool,
    /// The nodes that the operator cannot reach, though their peers can.
    pub cut_off: Nodes,
    pub allow_unprotected: bool,
    has_quorum: bool,
    listed_for: BTreeMap<NodeId, u32>,
}

impl ModelKafka {
    pub fn advance(&mut self, warm: &Nodes) {
        let electable: Vec<NodeId> =
            self.voters.iter().copied().filter(|voter| warm.contains(voter) && !self.lagging.contains(voter)).collect();
        self.has_quorum = electable.len() * 2 > self.voters.len();
        if self.has_quorum && !electable.contains(&self.leader) {
            self.leader = electable[0];
        }
        self.listed_for.retain(|_, ticks| {
            *ticks -= 1;
            *ticks > 0
        });
        self.listed_for.extend(warm.iter().map(|node| (*node, TICKS_LISTED)));
    }

    fn is_listed(&self, node: &NodeId) -> bool {
        self.listed_for.contains_key(node) && !self.lagging.contains(node)
    }

    fn in_sync(&self, model: &ModelPartition) -> Vec<NodeId> {
        model.in_sync.iter().copied().filter(|node| self.is_listed(node) && !self.fences_every_broker).collect()
    }

    pub fn observe(&self, running: &Nodes) -> Kafka {
        let voter = |id: &NodeId| Replica { id: *id, directory: 1, caught_up: self.is_listed(id) };
        let quorum =
            Quorum { leader: self.leader, voters: self.voters.iter().map(voter).collect(), observers: Vec::new() };
        let topic = |(index, model): (usize, &ModelPartition)| {
            let in_sync = self.in_sync(model);
            let partition =
                Partition { index: 0, leader: in_sync.first().copied(), replicas: model.replicas.clone(), in_sync };
            Topic { name: format!("t{index}"), min_in_sync: model.minimum, partitions: vec![partition] }
        };
        let unfenced = self.brokers.iter().copied().filter(|id| running.contains(id) || self.is_listed(id));
        let placement = Placement::new(
            unfenced.filter(|_| !self.fences_every_broker).collect(),
            self.partitions.iter().enumerate().map(topic).collect(),
        );
        let reached =
            |answers: bool| (answers && !self.unreachable).then_some(()).ok_or_else(|| "timed out".to_owned());
        Kafka {
            controllers: self.voters.clone(),
            brokers: self.brokers.clone(),
            losing_disks: Nodes::new(),
            empty: Nodes::new(),
            leaving: Nodes::new(),
            answers: self
                .voters
                .union(&self.brokers)
                .map(|id| (*id, reached(running.contains(id) && !self.cut_off.contains(id))))
                .collect(),
            quorum: reached(self.has_quorum).map(|()| quorum),
            placement: reached(self.has_quorum).map(|()| placement),
            allow_unprotected: self.allow_unprotected,
        }
    }

    pub fn facts(&self, warm: &Nodes) -> Facts {
        let listed = |model: &ModelPartition| ModelPartition { in_sync: self.in_sync(model), ..model.clone() };
        Facts {
            voters: self.voters.clone(),
            caught_up_voters: self.voters.iter().copied().filter(|id| self.is_listed(id)).collect(),
            partitions: self.partitions.iter().map(listed).collect(),
            down: self.voters.union(&self.brokers).copied().filter(|id| !warm.contains(id)).collect(),
            allow_unprotected: self.allow_unprotected,
        }
    }
}
