//! The Kubernetes nodes that are being drained, as a watch reports them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::{Node, Taint};
use kube::ResourceExt;

/// The cluster autoscaler's, and Karpenter's since and before 1.0.
const REMOVAL_TAINTS: [&str; 3] =
    ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];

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
        taints.retain(|taint| REMOVAL_TAINTS.contains(&taint.key.as_str()) && taint.effect != "PreferNoSchedule");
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
