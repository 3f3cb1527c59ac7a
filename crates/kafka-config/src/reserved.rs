//! Settings that Kafka would take, and Quorate does not.

use quorate_node_spec::KafkaLayout;

use crate::catalog::{listed, split_listener};

const CONFIGURES_INTERNAL_LISTENERS: &str = "configures the internal listeners, which Quorate manages; remove it";

/// Keys, each group with its objection: the rest of a sentence that starts with the key. An entry that ends with a dot
/// stands for every key under it.
const RESERVED: &[(&[&str], &str)] = &[
    (
        &[
            "zookeeper.",
            "broker.id.generation.enable",
            "control.plane.listener.name",
            "controlled.shutdown.max.retries",
            "controlled.shutdown.retry.backoff.ms",
            "inter.broker.protocol.version",
            "leader.imbalance.per.broker.percentage",
            "password.encoder.",
            "reserved.broker.max.id",
        ],
        "belongs to ZooKeeper mode, which Kafka 4 no longer has; remove it",
    ),
    (&["broker.id", "node.id", "process.roles"], "is set by Quorate from the node's pool; remove it"),
    (&["broker.rack"], "is set by Quorate; use zoneAwareness instead"),
    (
        &["advertised.listeners", "listener.security.protocol.map", "listeners"],
        "is set by Quorate; use spec.listeners instead",
    ),
    (
        &[
            "controller.listener.names",
            "early.start.listeners",
            "inter.broker.listener.name",
            "security.inter.broker.protocol",
        ],
        CONFIGURES_INTERNAL_LISTENERS,
    ),
    (
        &["controller.quorum.auto.join.enable", "controller.quorum.bootstrap.servers", "controller.quorum.voters"],
        "decides who is in the quorum, which Quorate derives from the controller pools; remove it",
    ),
    (
        &["cordoned.log.dirs", "log.dir", "log.dirs", "metadata.log.dir"],
        "is managed by Quorate; use the pool's storage instead",
    ),
    (
        &[
            "principal.builder.class",
            "ssl.client.auth",
            "ssl.endpoint.identification.algorithm",
            "ssl.engine.factory.class",
            "ssl.key.password",
            "ssl.keystore.",
            "ssl.principal.mapping.rules",
            "ssl.truststore.",
        ],
        "would also change the mutual TLS between the nodes, which Quorate manages; remove it, or \
         put listener.name.<your listener>. before it",
    ),
    (
        &["allow.everyone.if.no.acl.found", "super.users"],
        "could lock the nodes and Quorate out, so Quorate manages it; remove it",
    ),
    (
        &["authorizer.class.name"],
        "could lock the nodes and Quorate out, so Quorate manages it; remove it, and use authorization.className",
    ),
];

/// The lowest values allowed. Below them a node would reject its peers, and also the operator's request to undo the change.
const ACCESS_FLOORS: &[(&str, i64)] = &[
    ("max.connection.creation.rate", 1),
    ("max.connections", 10),
    ("max.connections.per.ip", 5),
    ("socket.request.max.bytes", 1 << 20),
];

pub(crate) fn key_objection(key: &str) -> Option<&'static str> {
    if split_listener(key).is_some_and(|(listener, _)| is_internal_listener(listener)) {
        return Some(CONFIGURES_INTERNAL_LISTENERS);
    }
    let reserved = RESERVED.iter().find(|(keys, _)| listed(keys, key));
    reserved.map(|(_, objection)| *objection)
}

/// Kafka writes a listener's name in lower case in a key.
fn is_internal_listener(listener: &str) -> bool {
    KafkaLayout::default().internal_listeners().iter().any(|name| name.to_lowercase() == listener)
}

/// `value` is in its canonical spelling. The objection never quotes it, as it may come from a Secret.
pub(crate) fn value_objection(key: &str, value: &str) -> Option<String> {
    if key == "controlled.shutdown.enable" && value == "false" {
        return Some("must stay on, or every restart would leave partitions without a leader; remove it".into());
    }
    let (_, floor) = ACCESS_FLOORS.iter().find(|(name, _)| *name == key)?;
    (value.parse::<i64>().ok()? < *floor)
        .then(|| format!("is so low that a node could shut out its peers and Quorate; use at least {floor}"))
}
