//! What the kinds have in common.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::embedded;
use crate::{PodSettings, Restarts, Sizing, WhenDeleted};

// The fields of a kind that is one set of nodes.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct SetSpec {
    /// The number of nodes.
    #[schemars(range(min = 1, max = 1000))]
    pub replicas: i32,

    /// Each node's volume.
    pub storage: Storage,

    /// Requests and limits of the main container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<ResourceRequirements>")]
    pub resources: Option<ResourceRequirements>,

    /// The JVM's heap, such as `1Gi`. Default: half of the memory limit (or else the request), at most 6Gi; 1Gi if neither is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heap: Option<Quantity>,

    /// Additions to each pod, as on a Kafka pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<PodSettings>")]
    pub pod: Option<PodSettings>,

    /// Present (`{}` is enough): spreads the nodes over the zones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_awareness: Option<ZoneAwareness>,

    /// `true`: its nodes may share a Kubernetes node, as on a laptop. Default: a new one waits for a Kubernetes node of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared_hosts: bool,

    /// How nodes are restarted when they must be. They go one at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restarts: Option<Restarts>,

    /// Labels on every child, pods and claims included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,

    /// Annotations on every child, pods and claims included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_annotations: BTreeMap<String, String>,

    /// `true`: the operator changes nothing, and only reports.
    #[serde(default)]
    pub paused: bool,
}

impl SetSpec {
    pub fn sizing(&self) -> Sizing<'_> {
        Sizing { storage: &self.storage, resources: self.resources.as_ref(), heap: self.heap.as_ref() }
    }
}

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

/// Whether a resource in `home` that lists `allowed` admits `namespace`.
pub fn admits(home: &str, allowed: &[String], namespace: &str) -> bool {
    home == namespace || allowed.iter().any(|allowed| allowed == namespace || allowed == EVERY_NAMESPACE)
}

pub const EVERY_NAMESPACE: &str = "*";

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// The least size of each volume, such as `500Gi`. Smaller ones are grown.
    pub size: Quantity,

    /// The StorageClass. Fixed once a volume is bound. Default: the Kubernetes cluster's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub class: Option<String>,

    /// `Delete`: the claims and their data go when the resource does. Default: `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_deleted: Option<WhenDeleted>,

    /// `Delete`: the claim of a node that has been scaled away goes with it. Default: `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_scaled: Option<WhenDeleted>,
}

impl Storage {
    pub fn goes_with_resource(&self) -> bool {
        self.when_deleted == Some(WhenDeleted::Delete)
    }

    /// Keeps whatever `newer` would keep. That needs no validation, and must not wait for it.
    pub fn retain_like(&mut self, newer: &Self) {
        if self.goes_with_resource() && !newer.goes_with_resource() {
            self.when_deleted = newer.when_deleted;
        }
        if self.goes_with_node() && !newer.goes_with_node() {
            self.when_scaled = newer.when_scaled;
        }
    }

    pub fn goes_with_node(&self) -> bool {
        self.when_scaled == Some(WhenDeleted::Delete)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ZoneAwareness {
    /// The node label that names the zone. The operator's `--exposed-node-labels` must allow it.
    #[serde(default = "zone_label")]
    #[schemars(length(max = 317))]
    pub node_label: String,
}

fn zone_label() -> String {
    "topology.kubernetes.io/zone".to_owned()
}
