//! Whose names a Kafka cluster's objects, ports and directories have.
//!
//! Few of them can change under running clients, so a cluster that was taken over keeps Strimzi's for good. The names
//! here are those that the operator and the plugin must agree on.

use std::collections::BTreeMap;

use quorate_node_spec::{CONTROLLER_PORT, KafkaLayout, METRICS_PORT, REPLICATION_PORT};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ExposedService, Listener, Pool, Role};

/// Kubernetes' limit for the name of a container's port.
const LONGEST_PORT_NAME: usize = 15;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, Default, strum::Display)]
pub enum ClusterLayout {
    #[default]
    Quorate,
    Strimzi,
}

impl ClusterLayout {
    /// On a PVC of a cluster whose layout is not Quorate's own: the name of that layout.
    pub const ANNOTATION: &str = "quorate.dev/layout";
    /// On each pod, with the pod's name. Strimzi's Service for one broker selects by it.
    pub const STRIMZI_POD_NAME: &str = "strimzi.io/pod-name";
    /// On each pod. Strimzi does not take back a cluster in which no pod has it.
    pub const STRIMZI_VERSION: &str = "strimzi.io/kafka-version";

    /// The directories and the names of listeners, for a node that has only its first volume.
    pub fn of_node(self, first_volume: &str) -> KafkaLayout {
        match self {
            Self::Quorate => KafkaLayout::default(),
            Self::Strimzi => KafkaLayout::strimzi(first_volume),
        }
    }

    /// Kafka's name for the controllers' listener.
    pub fn controller_listener(self) -> String {
        self.of_node("").controller_listener
    }

    /// Kafka's name for a listener, in lower case as in `listener.name.<name>.`. Kafka itself shows it in upper case.
    pub fn listener_name(self, listener: &str, port: i32) -> String {
        self.of_node("").listener_name(listener, port)
    }

    /// The name of a port of the `kafka` container. `listeners` are the cluster's.
    pub fn port_name(self, port: i32, listeners: &[Listener]) -> String {
        let strimzis = (self == Self::Strimzi).then(|| strimzi_port_name(port, listeners)).flatten();
        strimzis.unwrap_or_else(|| format!("tcp-{port}"))
    }

    /// The Service of one broker of a pool on an exposed listener, or with `None` the one to bootstrap from.
    pub fn listener_service(self, cluster: &str, listener: &Listener, broker: Option<(&Pool, i32)>) -> String {
        let suffix = ExposedService::suffix(&listener.name, broker.map(|(_, id)| id));
        match (self, broker) {
            (Self::Quorate, _) => format!("{cluster}-{suffix}"),
            (Self::Strimzi, None) => format!("{cluster}-kafka-{suffix}"),
            (Self::Strimzi, Some((pool, id))) if is_strimzis_external(listener) => pool.pod_name(cluster, id),
            (Self::Strimzi, Some((pool, _))) => format!("{cluster}-{}-{suffix}", pool.name_in_pods()),
        }
    }

    /// The Route, Ingress or TLSRoute that leads to that Service.
    pub fn listener_route(self, cluster: &str, listener: &Listener, broker: Option<(&Pool, i32)>) -> String {
        match (self, broker) {
            (Self::Strimzi, None) if is_strimzis_external(listener) => format!("{cluster}-kafka-bootstrap"),
            _ => self.listener_service(cluster, listener, broker),
        }
    }

    /// More labels on a pool's pods. Strimzi's objects select by them, and so may users' policies and monitors.
    pub fn pod_labels(self, cluster: &str, pool: &Pool) -> BTreeMap<String, String> {
        if self == Self::Quorate {
            return BTreeMap::new();
        }
        let labels = [
            ("app.kubernetes.io/part-of", format!("strimzi-{cluster}")),
            ("strimzi.io/cluster", cluster.to_owned()),
            ("strimzi.io/kind", "Kafka".to_owned()),
            ("strimzi.io/name", format!("{cluster}-kafka")),
            ("strimzi.io/component-type", "kafka".to_owned()),
            ("strimzi.io/pool-name", pool.name_in_pods().to_owned()),
            ("strimzi.io/broker-role", pool.has(Role::Broker).to_string()),
            ("strimzi.io/controller-role", pool.has(Role::Controller).to_string()),
            // On the way back, these two lead Strimzi from a deleted pod to the pod set that is to create it again.
            ("strimzi.io/controller", "strimzipodset".to_owned()),
            ("strimzi.io/controller-name", format!("{cluster}-{}", pool.name_in_pods())),
        ];
        labels.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// Strimzi's one exposed listener of early releases, whose objects have kept their names from then.
fn is_strimzis_external(listener: &Listener) -> bool {
    listener.name == "external" && listener.port == 9094
}

/// `None` for a port that Strimzi could not have had.
fn strimzi_port_name(port: i32, listeners: &[Listener]) -> Option<String> {
    const OWN: [(u16, &str); 3] =
        [(CONTROLLER_PORT, "ctrlplane"), (REPLICATION_PORT, "replication"), (METRICS_PORT, "prometheus")];
    let name = match listeners.iter().find(|listener| listener.port == port) {
        None => OWN.iter().find(|(own, _)| i32::from(*own) == port)?.1,
        Some(listener) => match (listener.name.as_str(), port, &listener.expose) {
            ("plain", 9092, None) => "clients",
            ("tls", 9093, None) => "clientstls",
            (name, ..) if OWN.iter().any(|(_, own)| *own == name) => return None,
            (name, ..) => name,
        },
    };
    Some(format!("tcp-{name}")).filter(|name| name.len() <= LONGEST_PORT_NAME)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::ClusterLayout::{Quorate, Strimzi};
    use super::*;

    fn listener(name: &str, port: i32, is_exposed: bool) -> Listener {
        let expose = is_exposed.then(|| json!({"type": "NodePort"}));
        serde_json::from_value(json!({"name": name, "port": port, "expose": expose})).unwrap()
    }

    /// Node 6 of Strimzi's pool `brk`.
    fn pool() -> Pool {
        let pool = json!({
            "name": "brk-6", "formerPool": "brk", "roles": ["broker"], "replicas": 1, "firstNodeId": 6,
            "storage": {"size": "1Gi"},
        });
        serde_json::from_value(pool).unwrap()
    }

    #[test]
    fn services_and_routes_have_the_names_of_the_layout() {
        let pool = pool();
        for (layout, name, port, expected) in [
            (Quorate, "external", 9094, "c-external-bootstrap c-external-bootstrap c-external-6 c-external-6"),
            (Strimzi, "out", 9094, "c-kafka-out-bootstrap c-kafka-out-bootstrap c-brk-out-6 c-brk-out-6"),
            (Strimzi, "external", 9094, "c-kafka-external-bootstrap c-kafka-bootstrap c-brk-6 c-brk-6"),
            (
                Strimzi,
                "external",
                9095,
                "c-kafka-external-bootstrap c-kafka-external-bootstrap c-brk-external-6 c-brk-external-6",
            ),
        ] {
            let listener = listener(name, port, true);
            let names = [None, Some((&pool, 6))].map(|broker| {
                [layout.listener_service("c", &listener, broker), layout.listener_route("c", &listener, broker)]
            });
            assert_eq!(names.concat().join(" "), expected, "{layout}: {name} on {port}");
        }
    }

    #[test]
    fn a_port_has_the_name_that_strimzis_services_target() {
        for (name, port, is_exposed, expected) in [
            ("plain", 9092, false, "tcp-clients"),
            ("plain", 9092, true, "tcp-plain"),
            ("plain", 9095, false, "tcp-plain"),
            ("tls", 9093, false, "tcp-clientstls"),
            ("external", 9094, true, "tcp-external"),
            ("twelve-chars", 9096, false, "tcp-9096"),
            ("prometheus", 9097, false, "tcp-9097"),
        ] {
            let listeners = [listener(name, port, is_exposed)];
            assert_eq!(Strimzi.port_name(port, &listeners), expected);
            assert_eq!(Quorate.port_name(port, &listeners), format!("tcp-{port}"));
        }
        let own = [9090, 9091, 9404, 9999].map(|port| Strimzi.port_name(port, &[]));
        assert_eq!(own, ["tcp-ctrlplane", "tcp-replication", "tcp-prometheus", "tcp-9999"]);
    }

    #[test]
    fn kafka_knows_listeners_by_the_names_of_the_layout() {
        assert_eq!([Quorate, Strimzi].map(|layout| layout.listener_name("scram", 9093)), ["scram", "scram-9093"]);
        assert_eq!([Quorate, Strimzi].map(ClusterLayout::controller_listener), ["CONTROLLER", "CONTROLPLANE-9090"]);
    }

    #[test]
    fn a_pod_is_labelled_as_one_of_strimzis_pool() {
        let labels = Strimzi.pod_labels("c", &pool());
        let found = ["name", "pool-name", "controller-name", "broker-role", "controller-role"]
            .map(|key| labels[&format!("strimzi.io/{key}")].as_str());
        assert_eq!(found, ["c-kafka", "brk", "c-brk", "true", "false"]);
        assert!(Quorate.pod_labels("c", &pool()).is_empty());
    }
}
