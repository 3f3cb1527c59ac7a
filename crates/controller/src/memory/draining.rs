//! The Kubernetes nodes that are being drained, as a watch reports them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::{Node, Taint};
use kube::ResourceExt;

const CLUSTER_AUTOSCALER_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
/// Since and before Karpenter 1.0.
const KARPENTER_TAINTS: [&str; 2] = ["karpenter.sh/disrupted", "karpenter.sh/disruption"];

/// Karpenter taints a node before its replacement exists, and takes the taint back if none comes up. It deletes the
/// Node once there is room for its pods.
fn means_removal(taint: &Taint, node: &Node) -> bool {
    let is_karpenters = KARPENTER_TAINTS.contains(&taint.key.as_str()) && node.metadata.deletion_timestamp.is_some();
    (is_karpenters || taint.key == CLUSTER_AUTOSCALER_TAINT) && taint.effect != "PreferNoSchedule"
}

/// The Kubernetes nodes that are cordoned or tainted for removal, by name, each with those taints.
pub type Drains = BTreeMap<String, Vec<Taint>>;

/// It may lag behind the API server. That is safe, since every restart that follows from it is checked.
#[derive(Default)]
pub struct DrainingNodes(Mutex<Drains>);

impl DrainingNodes {
    fn closed(&self) -> MutexGuard<'_, Drains> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether anything has changed.
    pub fn note(&self, node: &Node) -> bool {
        let spec = node.spec.clone().unwrap_or_default();
        let mut taints = spec.taints.unwrap_or_default();
        taints.retain(|taint| means_removal(taint, node));
        match spec.unschedulable == Some(true) || !taints.is_empty() {
            true => self.closed().insert(node.name_any(), taints.clone()) != Some(taints),
            false => self.forget(&node.name_any()),
        }
    }

    pub(crate) fn snapshot(&self) -> Drains {
        self.closed().clone()
    }

    pub fn forget(&self, name: &str) -> bool {
        self.closed().remove(name).is_some()
    }
}

#[test]
fn karpenters_taint_counts_only_once_the_node_is_being_deleted() {
    let cases = [
        (CLUSTER_AUTOSCALER_TAINT, false, true),
        ("karpenter.sh/disrupted", false, false),
        ("karpenter.sh/disrupted", true, true),
        ("other", true, false),
    ];
    for (key, is_deleted, expected) in cases {
        let metadata =
            serde_json::json!({"name": "n", "deletionTimestamp": is_deleted.then_some("2030-01-01T00:00:00Z")});
        let node =
            serde_json::json!({"metadata": metadata, "spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}});
        assert_eq!(
            DrainingNodes::default().note(&serde_json::from_value(node).unwrap()),
            expected,
            "{key}, {is_deleted}"
        );
    }
}
