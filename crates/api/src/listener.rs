//! Who may connect to Kafka, and how. A listener's `expose` is in `expose.rs`.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{embedded, settings};
use crate::{Expose, ExposeKind, RawConfig, Tls};

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.tls) || !has(self.authentication) || self.authentication.type != 'MutualTls'")
    .message("MutualTls needs TLS: add tls: {} to the listener"))]
pub struct Listener {
    /// Names the listener in Kafka, and its port in Services.
    #[schemars(length(max = 15), pattern(r"^[a-z][a-z0-9]*(-[a-z0-9]+)*$"))]
    #[x_kube(validation = Rule::new("!(self in ['controller', 'replication'])")
        .message("controller and replication are Kafka's own listeners: choose another name"))]
    pub name: String,

    /// The port on every broker, and on the Service `<cluster>-bootstrap`.
    #[schemars(range(min = 1024, max = 65535))]
    #[x_kube(validation = Rule::new("self != 9090 && self != 9091")
        .message("9090 and 9091 are Kafka's own ports: choose another, such as 9092"))]
    pub port: i32,

    /// Present (`{}` is enough): the listener speaks TLS. A new certificate restarts nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<Tls>,

    /// Default: none, so every client is `User:ANONYMOUS`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Authentication>,

    /// A Service for each broker and one to bootstrap from, for clients that cannot reach the pods by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expose: Option<Expose>,

    /// `true`: brokers advertise full names, such as `….svc.cluster.local`. For a listener that is not exposed, or is a `ClusterIP`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub use_cluster_domain: bool,

    /// Kafka's settings for this listener alone, without `listener.name.<name>.` before them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// Who may reach the port, as in a NetworkPolicy's `from`. If absent or empty: everyone if it has `authentication` or `expose`, and otherwise
    /// the cluster's namespace and `allowedNamespaces`. With `authentication`, `tenants` always may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<NetworkPolicyPeer>>")]
    pub network_policy_peers: Vec<NetworkPolicyPeer>,
}

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.clientCaSecret) || self.type == 'MutualTls'")
    .message("clientCaSecret is for MutualTls: remove it"))]
pub struct Authentication {
    /// `Scram` (SCRAM-SHA-512), `MutualTls`, or `Custom` for SASL that the listener's `config` sets up.
    #[serde(rename = "type")]
    pub kind: AuthenticationKind,

    /// A Secret whose `ca.crt` is trusted for clients, beside Quorate's CA.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub client_ca_secret: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum AuthenticationKind {
    Scram,
    MutualTls,
    Custom,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Authorization {
    /// Principals that need no ACL, such as `admin` or `User:CN=admin`. Changing them needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 255), pattern(r"^[^;]*$")))]
    pub super_users: Vec<String>,

    /// An authorizer from `spec.plugins`, in place of Kafka's own. It must support `super.users` and the Admin API's ACLs, as one that
    /// extends `StandardAuthorizer` does. Changing it needs a rolling restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    pub class_name: Option<String>,
}

impl Authorization {
    /// Each as Kafka writes it, with `User:` before it. Sorted.
    pub fn super_principals(&self) -> Vec<String> {
        let principal = |name: &String| format!("User:{}", name.trim().strip_prefix("User:").unwrap_or(name.trim()));
        Vec::from_iter(self.super_users.iter().map(principal).collect::<std::collections::BTreeSet<_>>())
    }
}

impl Listener {
    /// The listener's field path, for messages.
    pub fn field(&self) -> String {
        format!("spec.listeners[{}]", self.name)
    }

    pub fn leaves_kubernetes(&self) -> bool {
        self.expose.as_ref().is_some_and(|expose| expose.kind != ExposeKind::ClusterIP)
    }

    pub fn authentication_kind(&self) -> Option<AuthenticationKind> {
        self.authentication.as_ref().map(|authentication| authentication.kind)
    }
}
