//! When a pod is to leave its Kubernetes node.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Pod, Taint, Toleration};
use quorate_planner::Reason;

use crate::memory::draining::Drains;
use crate::nodes::pods;

/// A server that recovers its log looks like one that hangs. After this long unready, a drain stops waiting for it.
const PATIENCE: SignedDuration = SignedDuration::from_mins(30);

/// The PDBs let no broken pod be evicted, so Quorate itself moves such a pod as soon as its node is cordoned.
pub fn reason_to_leave(drains: &Drains, pod: &Pod, serves: bool, now: Timestamp) -> Option<Reason> {
    let host = pods::scheduled_on(pod)?;
    let tolerations = pod.spec.as_ref()?.tolerations.as_deref().unwrap_or_default();
    let repels = |taint: &Taint| !tolerations.iter().any(|toleration| tolerates(toleration, taint));
    let is_repelled = drains.get(host)?.iter().any(repels);
    let unready = pods::condition(pod, "Ready").filter(|ready| ready.status != "True");
    let unready_since = unready.and_then(|it| it.last_transition_time.as_ref());
    let hangs = unready_since.is_some_and(|since| now.duration_since(since.0) > PATIENCE);
    (is_repelled && serves || hangs || pods::has_failing_container(pod)).then(|| Reason::Drain(host.to_owned()))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let fits = |wanted: &Option<String>, found: &str| {
        wanted.as_deref().is_none_or(|wanted| wanted.is_empty() || wanted == found)
    };
    let takes_value = toleration.operator.as_deref() == Some("Exists") || toleration.value == taint.value;
    fits(&toleration.key, &taint.key) && fits(&toleration.effect, &taint.effect) && takes_value
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::memory::draining::DrainingNodes;

    fn leaves(node: Value, tolerations: Value, waiting: &str) -> bool {
        leaves_after(1, node, tolerations, waiting)
    }

    fn leaves_after(minutes: i64, node: Value, tolerations: Value, waiting: &str) -> bool {
        let hosts = DrainingNodes::default();
        hosts.note(&serde_json::from_value(json!({"metadata": {"name": "n"}, "spec": node})).unwrap());
        let container = json!({"name": "c", "state": {"waiting": {"reason": waiting}}, "ready": false, "restartCount": 0, "image": "", "imageID": ""});
        let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": Timestamp::UNIX_EPOCH});
        let status = json!({"conditions": [{"type": "PodScheduled", "status": "True"}, ready], "containerStatuses": [container]});
        let pod = json!({"spec": {"nodeName": "n", "containers": [], "tolerations": tolerations}, "status": status});
        reason_to_leave(
            &hosts.snapshot(),
            &serde_json::from_value(pod).unwrap(),
            waiting.is_empty(),
            Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes),
        )
        .is_some()
    }

    #[test]
    fn a_taint_moves_any_pod_that_it_repels_and_a_cordon_only_a_failing_one() {
        let tainted = |key| json!({"taints": [{"key": key, "effect": "NoSchedule"}]});
        let (cordoned, none) = (json!({"unschedulable": true}), json!([]));
        assert!(leaves(tainted("ToBeDeletedByClusterAutoscaler"), json!([{"key": "other", "operator": "Exists"}]), ""));
        assert!(!leaves(tainted("ToBeDeletedByClusterAutoscaler"), json!([{"operator": "Exists"}]), ""));
        assert!(!leaves(tainted("other"), none.clone(), "CrashLoopBackOff"));
        assert!(!leaves(cordoned.clone(), none.clone(), "ContainerCreating"));
        assert!(!leaves(tainted("ToBeDeletedByClusterAutoscaler"), none.clone(), "ContainerCreating"));
        assert!(leaves_after(31, cordoned.clone(), none.clone(), "ContainerCreating"));
        assert!(leaves(cordoned, none, "CrashLoopBackOff"));
    }
}
