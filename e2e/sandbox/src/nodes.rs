//! Six nodes in three zones.

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use oci_spec::image::Arch;
use serde_json::json;

use crate::network::NODE_ADDRESS;

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// Large, so that requests fit for production always schedule.
pub const ALLOCATABLE: [(&str, &str); 4] =
    [("cpu", "64"), ("memory", "256Gi"), ("ephemeral-storage", "1Ti"), ("pods", "110")];

/// Each one's name and zone.
pub fn all() -> impl Iterator<Item = (String, char)> {
    ['a', 'b', 'c'].into_iter().flat_map(|zone| [1, 2].map(|number| (format!("node-{zone}{number}"), zone)))
}

pub async fn register(client: &Client) -> Result<()> {
    let nodes = Api::<Node>::all(client.clone());
    let resources = std::collections::BTreeMap::from(ALLOCATABLE);
    let now = jiff::Timestamp::now();
    for (name, zone) in all() {
        let node = json!({
            "metadata": {"name": name, "labels": {
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": Arch::default(),
                "topology.kubernetes.io/region": "region-1",
                ZONE_LABEL: format!("zone-{zone}"),
            }},
            "status": {
                "capacity": resources,
                "allocatable": resources,
                "addresses": [
                    {"type": "InternalIP", "address": NODE_ADDRESS},
                    {"type": "Hostname", "address": name},
                ],
                "conditions": [{
                    "type": "Ready",
                    "status": "True",
                    "reason": "KubeletReady",
                    "lastHeartbeatTime": now,
                    "lastTransitionTime": now,
                }],
            },
        });
        let node = serde_json::from_value(node)?;
        nodes.create(&PostParams::default(), &node).await?;
        untaint(&nodes, &name).await?;
    }
    Ok(())
}

/// Admission taints a new node, and the controller that would undo it is off.
pub async fn untaint(nodes: &Api<Node>, name: &str) -> Result<()> {
    nodes.patch(name, &PatchParams::default(), &Patch::Merge(json!({"spec": {"taints": null}}))).await?;
    Ok(())
}
