//! Reading a live pod.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};
use kube::ResourceExt;
use quorate_api::{ClusterLayout, keys};
use quorate_planner::{PodState, Restart};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::nodes::crashes::{self, Lifetime};
use crate::ports::kubernetes::{Kind, Verb, Write};

pub fn json_annotation<T: DeserializeOwned>(pod: &Pod, key: &str) -> Option<T> {
    serde_json::from_str(pod.annotations().get(key)?).ok()
}

/// Whether Strimzi created the pod. It then has no launcher, and none of the files that Quorate mounts.
pub fn is_inherited(pod: &Pod) -> bool {
    !pod.annotations().contains_key(keys::REVISION) && pod.labels().contains_key(ClusterLayout::STRIMZI_POD_NAME)
}

pub fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}

pub fn container<'a>(pod: &'a Pod, name: &str) -> Option<&'a ContainerStatus> {
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|container| container.name == name)
}

/// The Kubernetes node that the pod is bound to.
pub fn scheduled_on(pod: &Pod) -> Option<&str> {
    condition(pod, "PodScheduled").filter(|scheduled| scheduled.status == "True")?;
    pod.spec.as_ref()?.node_name.as_deref()
}

/// Identifies the process in the main container. `None` if none runs, or the pod is terminating.
pub fn process(pod: &Pod, main: &str) -> Option<String> {
    let container = container(pod, main).filter(|_| pod.metadata.deletion_timestamp.is_none())?;
    container.state.as_ref()?.running.as_ref()?;
    Some(format!("{}/{}", pod.metadata.uid.as_ref()?, container.restart_count))
}

/// Whether it is terminating, or the kubelet has stopped it for good.
pub fn has_ended(pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    pod.metadata.deletion_timestamp.is_some() || matches!(phase, Some("Failed" | "Succeeded"))
}

/// The restart count of the main container, and the sum of all the others'.
pub fn restart_counts(pod: &Pod, main: &str) -> (i32, i32) {
    let all = pod.status.iter().flat_map(|status| [&status.container_statuses, &status.init_container_statuses]);
    let others = all.flatten().flatten().filter(|container| container.name != main);
    (
        container(pod, main).map_or(0, |server| server.restart_count),
        others.fold(0, |sum, container| container.restart_count.saturating_add(sum)),
    )
}

pub fn has_failing_container(pod: &Pod) -> bool {
    let mut containers = pod.status.iter().flat_map(|status| &status.container_statuses).flatten();
    init_failure(pod).is_some() || containers.any(|it| crashes::failure(it, Lifetime::Endless).is_some())
}

fn init_failure(pod: &Pod) -> Option<String> {
    let containers = pod.status.as_ref()?.init_container_statuses.as_ref()?;
    containers.iter().find_map(|container| crashes::failure(container, Lifetime::Finite))
}

/// Whether an annotation that asks for something is there, and does not say `false`.
pub fn asks_for(pod: &Pod, key: &str) -> bool {
    pod.annotations().get(key).is_some_and(|value| !value.trim().eq_ignore_ascii_case("false"))
}

/// Adds or removes a finalizer. The patch replaces the whole list, so it has a precondition.
pub fn set_finalizer(pod: &Pod, finalizer: &str, is_wanted: bool) -> Option<Write> {
    let (ours, mut all): (Vec<_>, Vec<_>) =
        pod.finalizers().iter().map(String::as_str).partition(|it| *it == finalizer);
    all.extend(is_wanted.then_some(finalizer));
    let patch = json!({"metadata": {"resourceVersion": pod.metadata.resource_version, "finalizers": all}});
    (ours.is_empty() == is_wanted).then(|| Write { kind: Kind::Pod, name: pod.name_any(), verb: Verb::Patch(patch) })
}

/// For a pod that is deleted, and whose main container has ended: when that was, at the latest.
pub fn stopped_at(pod: &Pod, main: &str) -> Option<Timestamp> {
    let deleted = pod.metadata.deletion_timestamp.as_ref()?.0;
    let ended = container(pod, main).and_then(|it| it.state.as_ref()?.terminated.as_ref()?.finished_at.as_ref());
    // A kubelet that is done with a pod sets its grace period to 0.
    ended.map(|at| at.0).or((pod.metadata.deletion_grace_period_seconds == Some(0)).then_some(deleted))
}

/// `usual_grace` replaces the pod's own grace period, unless the restart has one.
pub fn deletion(restart: &Restart, version: Option<String>, usual_grace: Option<u32>) -> Verb {
    let grace_seconds = restart.grace.and_then(|grace| grace.as_secs().try_into().ok()).or(usual_grace);
    Verb::DeletePod { uid: restart.pod_uid.clone(), version, grace_seconds }
}

/// Whether its `Ready` condition is true, which it can be while the pod is terminating.
pub fn reads_ready(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

pub fn state(pod: &Pod, main: &str) -> PodState {
    if pod.metadata.deletion_timestamp.is_some() {
        return PodState::Terminating;
    }
    if condition(pod, "PodScheduled").is_some_and(|scheduled| scheduled.reason.as_deref() == Some("Unschedulable")) {
        return PodState::Unschedulable;
    }
    let server = container(pod, main);
    if reads_ready(pod) {
        return PodState::Ready;
    }
    let mut all = pod
        .status
        .iter()
        .flat_map(|status| [&status.container_statuses, &status.init_container_statuses])
        .flatten()
        .flatten();
    // When a kubelet falls silent its pods turn unready, but their containers still read ready.
    if server.is_some_and(|server| server.ready) && all.any(|container| !container.ready) {
        return PodState::SidecarUnready;
    }
    // A failing sidecar is no reason to call a running server failed.
    let init = init_failure(pod).filter(|_| process(pod, main).is_none());
    let failure = init.or_else(|| crashes::failure(server?, Lifetime::Endless));
    failure.map_or(PodState::Starting, PodState::FailingToStart)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn state_of(ready: bool, containers: Value, init: Value) -> PodState {
        let status = |list: Value| -> Vec<Value> {
            let one = |entry: &Value| {
                let state = if entry[1] == "running" {
                    json!({"running": {}})
                } else {
                    json!({"waiting": {"reason": entry[1]}})
                };
                json!({"name": entry[0], "state": state, "ready": entry[2], "restartCount": 0, "image": "", "imageID": ""})
            };
            list.as_array().unwrap().iter().map(one).collect()
        };
        let conditions = json!([{"type": "Ready", "status": if ready { "True" } else { "False" }}]);
        let status = json!({"conditions": conditions, "containerStatuses": status(containers), "initContainerStatuses": status(init)});
        state(&serde_json::from_value(json!({"metadata": {"uid": "u"}, "status": status})).unwrap(), "kafka")
    }

    #[test]
    fn only_what_keeps_the_server_from_running_is_a_failure() {
        let crashing = PodState::FailingToStart("CrashLoopBackOff".into());
        assert_eq!(state_of(false, json!([["kafka", "CrashLoopBackOff", false]]), json!([])), crashing);
        assert_eq!(
            state_of(false, json!([["kafka", "PodInitializing", false]]), json!([["init", "CrashLoopBackOff", false]])),
            crashing
        );
        let sidecar = json!(["proxy", "CrashLoopBackOff", false]);
        assert_eq!(state_of(false, json!([sidecar, ["kafka", "running", true]]), json!([])), PodState::SidecarUnready);
        assert_eq!(state_of(false, json!([["kafka", "running", false]]), json!([sidecar])), PodState::Starting);
        assert_eq!(state_of(true, json!([["kafka", "running", true]]), json!([])), PodState::Ready);
    }

    #[test]
    fn a_pod_on_a_silent_kubelet_does_not_serve() {
        assert_eq!(state_of(false, json!([["kafka", "running", true]]), json!([])), PodState::Starting);
    }
}
