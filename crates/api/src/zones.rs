//! Spreading nodes over zones.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
