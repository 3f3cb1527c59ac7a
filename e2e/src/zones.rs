//! Zones that come and go, as under an autoscaler.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use crate::{block_on, client};

const ZONE: &str = "topology.kubernetes.io/zone";
/// A taint that keeps pods off a node, and a label that remembers its zone. The operator acts on neither.
const ABSENT: &str = "e2e.quorate.dev/absent-zone";

/// Brings its zone back when it is dropped.
#[must_use]
pub struct Zone(String);

impl Zone {
    /// The scheduler then knows no node in this zone. A taint alone would not do: a topology spread still counts the zone.
    /// Pods that run there go on running, but one that is recreated stays Pending if its volume is there.
    pub fn absent(name: &str) -> Result<Self> {
        let zone = Self(name.to_owned());
        ensure!(toggle(&format!("{ZONE}={name}"))? > 0, "no node is in the zone {name}");
        Ok(zone)
    }

    /// A run that was killed leaves its zones absent.
    pub fn restore_all() -> Result<()> {
        toggle(ABSENT).map(drop)
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        if let Err(error) = toggle(&format!("{ABSENT}={}", self.0)) {
            eprintln!("cannot bring the zone {} back: {error:#}", self.0);
        }
    }
}

/// Returns how many nodes it has taken out of their zone, or put back.
fn toggle(selector: &str) -> Result<usize> {
    let api = Api::<Node>::all(client());
    let nodes = block_on(api.list(&ListParams::default().labels(selector)))?.items;
    for node in &nodes {
        block_on(api.patch(&node.name_any(), &PatchParams::default(), &Patch::Merge(toggled(node))))?;
    }
    Ok(nodes.len())
}

/// One patch, so that the scheduler never sees an open node without a zone.
fn toggled(node: &Node) -> Value {
    let (zone, remembered) = (node.labels().get(ZONE), node.labels().get(ABSENT));
    let others = node.spec.iter().flat_map(|spec| &spec.taints).flatten().filter(|taint| taint.key != ABSENT);
    let own = zone.map(|_| json!({"key": ABSENT, "effect": "NoSchedule"}));
    let taints = Vec::from_iter(others.map(|taint| json!(taint)).chain(own));
    json!({"metadata": {"labels": {ZONE: remembered, ABSENT: zone}}, "spec": {"taints": taints}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_leaves_its_zone_and_returns_with_its_other_taints() {
        let [other, own] = ["other", ABSENT].map(|key| json!({"key": key, "effect": "NoSchedule"}));
        let node = |labels: Value, taints: Value| json!({"metadata": {"labels": labels}, "spec": {"taints": taints}});
        let patch = |node: Value| toggled(&serde_json::from_value(node).unwrap());
        assert_eq!(
            patch(node(json!({ZONE: "zone-c"}), json!([other]))),
            node(json!({ZONE: null, ABSENT: "zone-c"}), json!([other, own]))
        );
        assert_eq!(
            patch(node(json!({ABSENT: "zone-c"}), json!([other, own]))),
            node(json!({ZONE: "zone-c", ABSENT: null}), json!([other]))
        );
    }
}
