//! A node's volume.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::WhenDeleted;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// The minimum size of each volume, such as `500Gi`. Smaller ones are expanded.
    pub size: Quantity,

    /// The StorageClass. Fixed once a volume is bound. Default: the Kubernetes cluster's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub class: Option<String>,

    /// `Delete`: the PVCs and their data are deleted with the resource. Default: `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_deleted: Option<WhenDeleted>,

    /// `Delete`: the PVC of a node that has been scaled away is deleted. Default: `Retain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_scaled: Option<WhenDeleted>,
}

impl Storage {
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
