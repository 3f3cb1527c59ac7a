//! The Services, routes and Secrets that a takeover adopts from Strimzi, as the plugin and the operator both name them.

use std::collections::BTreeMap;

use crate::keys;

/// In the subject of Strimzi's CAs, and of the certificates of its own components.
pub const ORGANIZATION: &str = "io.strimzi";
/// The common name of the operator's certificate.
pub const OPERATOR_COMMON_NAME: &str = "cluster-operator";

/// The common name of every node's certificate.
pub fn node_common_name(cluster: &str) -> String {
    format!("{cluster}-kafka")
}

/// Strimzi's own super users. Nodes keep them all, so that its components work for as long as they run, and on the way back.
pub fn super_users(cluster: &str) -> Vec<String> {
    let components = ["kafka", "entity-topic-operator", "entity-user-operator", "kafka-exporter", "cruise-control"];
    let names = components.into_iter().map(|name| format!("{cluster}-{name}")).chain([OPERATOR_COMMON_NAME.to_owned()]);
    names.map(|name| format!("User:CN={name},O={ORGANIZATION}")).collect()
}

/// One of the two CAs of a Strimzi cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum StrimziCa {
    /// Signs for the nodes, the operator and the listeners.
    Cluster,
    /// Signs for users.
    Clients,
}

impl StrimziCa {
    pub const BOTH: [Self; 2] = [Self::Cluster, Self::Clients];

    /// The Secret with `ca.crt`.
    pub fn certificate_secret(self, cluster: &str) -> String {
        format!("{cluster}-{self}-ca-cert")
    }

    /// The Secret with `ca.key`.
    pub fn key_secret(self, cluster: &str) -> String {
        format!("{cluster}-{self}-ca")
    }
}

/// The Secrets of Strimzi's that the operator needs for as long as the cluster exists.
pub fn ca_secrets(cluster: &str) -> Vec<String> {
    StrimziCa::BOTH.into_iter().flat_map(|ca| [ca.certificate_secret(cluster), ca.key_secret(cluster)]).collect()
}

/// The labels by which the operator takes a Service or a route for its own.
pub fn cluster_labels(cluster: &str) -> BTreeMap<String, String> {
    labels("KafkaCluster", cluster)
}

/// The same for the Secret of the `KafkaUser` with this `metadata.name`.
pub fn user_secret_labels(user: &str) -> BTreeMap<String, String> {
    labels("KafkaUser", user)
}

fn labels(kind: &str, name: &str) -> BTreeMap<String, String> {
    [(keys::KIND.to_owned(), kind.to_owned()), (keys::CLUSTER.to_owned(), name.to_owned())].into()
}

#[test]
fn the_cas_are_where_strimzi_keeps_them() {
    assert_eq!(ca_secrets("my"), ["my-cluster-ca-cert", "my-cluster-ca", "my-clients-ca-cert", "my-clients-ca"]);
}
