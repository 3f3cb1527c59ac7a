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
    /// Whether the users' ACLs are stored. Until then a broker with an authorizer would refuse every client, the canary
    /// included.
    pub fn has_acls(&self) -> bool {
        self.without_authorizer.is_empty() && !self.awaits_acls
    }
}

impl Safety for KafkaSafety<'_> {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        self.kafka.caught_up(node)?;
        if self.kafka.brokers.contains(&node) { self.users.knows_every_user(node) } else { Ok(()) }
    }

    /// The planner restarts the leader last. But if only the leader lacks an authorizer, the brokers are waiting for
    /// its restart, so no leader is named.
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

#[test]
fn a_broker_waits_for_its_address_and_for_the_acls_unless_its_certificate_expires() {
    let servers = crate::kinds::kafka::servers::Servers::with_one_partition(&[1, 2, 3], &[1, 2, 3]);
    let users = ScramComparison::default();
    let ready = KafkaSafety {
        kafka: &servers.kafka,
        users: &users,
        without_authorizer: Nodes::new(),
        awaits_acls: false,
        unaddressed: BTreeMap::new(),
        expiring: Nodes::new(),
    };
    let unaddressed = KafkaSafety { unaddressed: BTreeMap::from([(1, "out".to_owned())]), ..ready.clone() };
    let no_authorizer = KafkaSafety { without_authorizer: Nodes::from([0]), ..ready.clone() };
    let no_acls = KafkaSafety { awaits_acls: true, ..ready.clone() };
    let expiring = KafkaSafety { expiring: Nodes::from([1]), ..no_acls.clone() };
    for (case, safety, expected) in [
        ("nothing is missing", &ready, None),
        ("no address", &unaddressed, Some(Blocker::ListenerUnready { listener: "out".into() })),
        ("a controller has no authorizer", &no_authorizer, Some(Blocker::AwaitingAuthorizer)),
        ("the ACLs are not stored", &no_acls, Some(Blocker::AwaitingAuthorizer)),
        ("its certificate expires", &expiring, None),
    ] {
        assert_eq!(safety.can_spare(1, &Nodes::new()).err(), expected, "{case}");
    }
    assert_eq!((ready.leader(), no_authorizer.leader()), (Some(0), None));
}
