//! When a Kafka node may restart. `quorate_planner` checks the ISRs and the quorum. This adds what a broker needs in order
//! to come back: its addresses, its SCRAM users, and the ACLs that it will enforce.

use std::collections::BTreeMap;

use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, NodeId, Nodes, Safety, Silence, Warning};

use crate::kinds::kafka::security::scram::ScramComparison;

#[derive(Clone)]
pub struct KafkaSafety<'a> {
    pub kafka: &'a Kafka,
    pub users: &'a ScramComparison,
    /// The controllers that have yet to get an authorizer.
    pub without_authorizer: Nodes,
    /// Whether the users' ACLs have yet to be stored.
    pub awaits_acls: bool,
    /// The brokers that have yet to get an address, each with its listener.
    pub unaddressed: BTreeMap<NodeId, String>,
    /// The nodes whose certificates are about to expire.
    pub expiring: Nodes,
}

impl KafkaSafety<'_> {
    /// Until then a broker with an authorizer would refuse every client, the canary included.
    pub fn has_acls(&self) -> bool {
        self.without_authorizer.is_empty() && !self.awaits_acls
    }
}

impl Safety for KafkaSafety<'_> {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        self.kafka.caught_up(node)?;
        if self.kafka.brokers.contains(&node) { self.users.knows_every_user(node) } else { Ok(()) }
    }

    /// The active controller usually restarts last. Once it alone lacks an authorizer it must not, as the brokers wait for it.
    fn leader(&self) -> Option<NodeId> {
        self.kafka.leader().filter(|leader| self.without_authorizer != Nodes::from([*leader]))
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        if let Some(listener) = self.unaddressed.get(&node) {
            return Err(Blocker::ListenerUnready { listener: listener.clone() });
        }
        if !self.has_acls() && !self.kafka.controllers.contains(&node) && !self.expiring.contains(&node) {
            return Err(Blocker::AwaitingAuthorizer);
        }
        self.kafka.can_spare(node, gone)
    }

    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        self.kafka.can_erase(node, gone)
    }

    fn depends_on(&self, node: NodeId, gone: &Nodes) -> bool {
        self.kafka.depends_on(node, gone)
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.kafka.silence(node)
    }

    fn once_restarted<'a>(&'a self, nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        Some(Box::new(Self {
            without_authorizer: &self.without_authorizer - nodes,
            unaddressed: BTreeMap::new(),
            ..self.clone()
        }))
    }
}
