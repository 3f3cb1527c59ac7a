//! The Services, routes and Secrets that a takeover adopts from Strimzi, as the plugin and the operator both name them.

use std::collections::BTreeMap;

use crate::keys;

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

    /// Quorate's own Secret, with the CA as it last read it and those that it has replaced. No name of Strimzi's has a dot.
    pub fn copy_secret(self, cluster: &str) -> String {
        format!("{cluster}.{self}-ca")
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
fn the_cas_are_where_strimzi_keeps_them_and_no_copy_takes_such_a_name() {
    assert_eq!(ca_secrets("my"), ["my-cluster-ca-cert", "my-cluster-ca", "my-clients-ca-cert", "my-clients-ca"]);
    assert_eq!(StrimziCa::BOTH.map(|ca| ca.copy_secret("my")), ["my.cluster-ca", "my.clients-ca"]);
}
