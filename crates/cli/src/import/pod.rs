//! A `pod` block, from Strimzi's templates or from pravega's pod policy.

use k8s_openapi::api::core::v1::{
    Affinity, EnvVar, LocalObjectReference, PodSecurityContext, SELinuxOptions, SeccompProfile, Toleration,
    TopologySpreadConstraint, Volume, VolumeMount,
};
use serde_json::{Map, Value, json};

use super::fields::Severity::Note;
use super::fields::{Fields, compact};
use super::source::own_keys;

/// What both operators have. Its selectors are still those of the source.
pub fn common(pod: &mut Fields) -> Value {
    let security = pod.kubernetes::<PodSecurityContext>("securityContext");
    json!({
        "affinity": pod.kubernetes::<Affinity>("affinity"),
        "topologySpreadConstraints": pod.kubernetes::<Vec<TopologySpreadConstraint>>("topologySpreadConstraints"),
        "tolerations": pod.kubernetes::<Vec<Toleration>>("tolerations"),
        "imagePullSecrets": pod.kubernetes::<Vec<LocalObjectReference>>("imagePullSecrets"),
        "securityContext": allowing_root(security, pod),
        "terminationGracePeriodSeconds": pod.number("terminationGracePeriodSeconds").filter(|seconds| *seconds > 0),
    })
}

/// Quorate's pods have `runAsNonRoot`, with which the kubelet would not start one that asks for root.
fn allowing_root(mut security: Value, at: &Fields) -> Value {
    if security["runAsUser"] == 0 && security["runAsNonRoot"].is_null() {
        at.say(Note, "securityContext.runAsUser", "is root, so runAsNonRoot is turned off");
        security["runAsNonRoot"] = false.into();
    }
    security
}

/// Strimzi's `template.pod`.
pub fn template(pod: &mut Fields) -> Value {
    let mut metadata = pod.child("metadata");
    let mut settings = common(pod);
    settings["labels"] = own_keys(&mut metadata, "labels").into();
    settings["annotations"] = own_keys(&mut metadata, "annotations").into();
    settings["priorityClassName"] = pod.text("priorityClassName").into();
    settings["volumes"] = pod.kubernetes::<Vec<Volume>>("volumes");
    settings
}

/// Strimzi's template for the main container.
pub fn container(container: &mut Fields) -> Value {
    let security = container_security(container.child("securityContext"));
    json!({
        "env": container.kubernetes::<Vec<EnvVar>>("env"),
        "volumeMounts": container.kubernetes::<Vec<VolumeMount>>("volumeMounts"),
        "securityContext": allowing_root(security, container),
    })
}

/// The fields that a pod's context has too. In the others, Quorate's containers are as restricted as they can be.
fn container_security(mut context: Fields) -> Value {
    for (key, quorates) in [("allowPrivilegeEscalation", "false"), ("readOnlyRootFilesystem", "true")] {
        context.discard_if(key, quorates);
        context.mention(key, &format!("is now {quorates}"));
    }
    context.child("capabilities").discard(&["drop"]);
    compact(json!({
        "runAsUser": context.number("runAsUser"),
        "runAsGroup": context.number("runAsGroup"),
        "runAsNonRoot": context.flag("runAsNonRoot"),
        "seccompProfile": context.kubernetes::<SeccompProfile>("seccompProfile"),
        "seLinuxOptions": context.kubernetes::<SELinuxOptions>("seLinuxOptions"),
    }))
}

/// Joins the results of [`template`] and [`container`] to the `labels` that the pods inherit from their resource.
pub fn assemble(mut pod: Value, container: &Value, mut labels: Map<String, Value>) -> Value {
    labels.extend(pod["labels"].as_object().cloned().unwrap_or_default());
    pod["labels"] = labels.into();
    for key in ["env", "volumeMounts"] {
        pod[key] = container[key].clone();
    }
    for (key, value) in container["securityContext"].as_object().into_iter().flatten() {
        pod["securityContext"][key.as_str()] = value.clone();
    }
    compact(pod)
}
