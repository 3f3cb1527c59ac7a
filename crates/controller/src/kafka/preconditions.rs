//! What a broker needs before it restarts, besides Kafka's own safety: its addresses, and the ACLs that it will enforce.

use std::collections::BTreeMap;

use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, NodeId, Nodes, Reason, Safety, Silence, Warning};

use super::authorization;
use super::restarts::Roll;

pub(super) struct Preconditions<'a> {
    roll: &'a Roll<'a>,
    kafka: &'a Kafka,
    /// The controllers that have yet to get an authorizer.
    lacking: Nodes,
    /// The brokers that have yet to get an address, each with its listener.
    unaddressed: BTreeMap<NodeId, String>,
}

impl<'a> Preconditions<'a> {
    pub fn new(roll: &'a Roll<'a>) -> Self {
        let (kafka, lacking) = (&roll.servers.kafka, authorization::lacking(roll.rendered, roll.fleet));
        Self { roll, kafka, lacking, unaddressed: roll.addresses.awaited.clone() }
    }

    /// Until then nothing can let the canary in.
    pub fn has_acls(&self) -> bool {
        self.lacking.is_empty() && (!self.roll.awaits_acls || self.roll.fleet.forecasts)
    }
}

impl Safety for Preconditions<'_> {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        self.kafka.caught_up(node)?;
        if self.kafka.brokers.contains(&node) { self.roll.users.knows_every_user(node) } else { Ok(()) }
    }

    /// Once only the active controller lacks an authorizer it must not go last, since the brokers wait for it.
    fn leader(&self) -> Option<NodeId> {
        self.kafka.leader().filter(|leader| self.lacking != Nodes::from([*leader]))
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        if let Some(listener) = self.unaddressed.get(&node) {
            return Err(Blocker::ListenerUnready { listener: listener.clone() });
        }
        let expires =
            self.roll.certificates.get(&node).into_iter().flatten().any(|reason| matches!(reason, Reason::Expiry(_)));
        if !self.has_acls() && !self.kafka.controllers.contains(&node) && !expires {
            return Err(Blocker::AwaitingAuthorizer);
        }
        self.kafka.can_spare(node, gone)
    }

    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        self.kafka.can_erase(node, gone)
    }

    fn leans_on(&self, node: NodeId, gone: &Nodes) -> bool {
        self.kafka.leans_on(node, gone)
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.kafka.silence(node)
    }

    fn once_restarted<'a>(&'a self, nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        Some(Box::new(Self { lacking: &self.lacking - nodes, unaddressed: BTreeMap::new(), ..*self }))
    }
}
