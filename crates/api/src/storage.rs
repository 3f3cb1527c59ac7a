//! A node's volumes.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DATA_VOLUME, WhenDeleted};

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// Only for a Kafka pool with `layout: Strimzi`: the name of the first volume, which has the metadata log, such as
    /// `data-0`. Fixed once the pool exists. Default: `data`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 40), pattern(r"^data(-[0-9]+)?$"))]
    pub name: Option<String>,

    /// The minimum size of each node's first volume, `data`, such as `500Gi`. Smaller ones are expanded.
    pub size: Quantity,

    /// The StorageClass of `data`. Fixed once a volume is bound. Default: the Kubernetes cluster's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub class: Option<String>,

    /// Further volumes, each a log directory (JBOD). Only Kafka brokers use them. Adding one needs a rolling restart. One
    /// that is removed has its replicas moved to the others first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["name".into()]))]
    pub volumes: Vec<StorageVolume>,

    /// Labels on the PVCs, changed in place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// Annotations on the PVCs, changed in place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,

    /// `Delete`: the PVCs and their data are deleted with the resource. Default: `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_deleted: Option<WhenDeleted>,

    /// `Delete`: the PVCs of a node that has been scaled away, or of a volume that has been removed, are deleted. Default:
    /// `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_scaled: Option<WhenDeleted>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct StorageVolume {
    /// Names each node's PVC, `<name>-<pod>`. `data`, and names that start with `quorate-`, are taken.
    #[schemars(length(max = 40), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// The minimum size, such as `500Gi`. Smaller ones are expanded.
    pub size: Quantity,

    /// The StorageClass. Fixed once a volume is bound. Default: the Kubernetes cluster's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub class: Option<String>,
}

impl Storage {
    pub fn first_volume(&self) -> &str {
        self.name.as_deref().unwrap_or(DATA_VOLUME)
    }

    pub fn goes_with_resource(&self) -> bool {
        self.when_deleted == Some(WhenDeleted::Delete)
    }

    /// Adopts a change from `Delete` to `Retain` in `newer`. That protects data, so it applies even if `newer` is
    /// refused.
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
