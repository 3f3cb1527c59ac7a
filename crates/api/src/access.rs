//! Who can reach a resource, and how: TLS, metrics and namespaces.

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::embedded;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Tls {
    /// A Secret with `tls.crt` and `tls.key`, as cert-manager writes it. Default: a certificate from Quorate's CA.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub secret_name: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    /// Who may scrape, as in a NetworkPolicy's `from`, besides its own namespace and the chart's `monitoring.namespaces`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<NetworkPolicyPeer>>")]
    pub network_policy_peers: Vec<NetworkPolicyPeer>,
}

/// Whether `namespace` may use a resource that is in the namespace `home`, and has `allowed` as its
/// `allowedNamespaces`.
pub fn admits(home: &str, allowed: &[String], namespace: &str) -> bool {
    home == namespace || allowed.iter().any(|allowed| allowed == namespace || allowed == EVERY_NAMESPACE)
}

pub const EVERY_NAMESPACE: &str = "*";
