//! The fields that ZooKeeper and the apps share: each is one set of nodes.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::embedded;
use crate::sizing::COMPRESSED_HEAP_MEBIBYTES;
use crate::{PodSettings, Restarts, Sizing, Storage, ZoneAwareness};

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

    /// The JVM's heap, such as `1Gi`. Default: half of the memory limit (or else the request), at most 31Gi; 1Gi if neither is set.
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

    /// Labels on every object that Quorate creates, pods and PVCs included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,

    /// Annotations on every object that Quorate creates, pods and PVCs included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_annotations: BTreeMap<String, String>,

    /// `true`: the operator changes nothing, and only reports.
    #[serde(default)]
    pub paused: bool,
}

impl SetSpec {
    pub fn sizing(&self) -> Sizing<'_> {
        Sizing {
            storage: Some(&self.storage),
            resources: self.resources.as_ref(),
            heap: self.heap.as_ref(),
            largest_default_heap_mebibytes: COMPRESSED_HEAP_MEBIBYTES,
        }
    }
}
