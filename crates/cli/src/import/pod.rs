//! What Strimzi's pod template and pravega's pod policy have in common.

use k8s_openapi::api::core::v1::{
    Affinity, LocalObjectReference, PodSecurityContext, Toleration, TopologySpreadConstraint,
};
use quorate_api::keys;
use serde_json::{Value, json};

use super::fields::{Fields, Severity};

/// `cluster` is the name of the resource that the pods belong to.
pub fn common(pod: &mut Fields, cluster: &str) -> Value {
    let mut settings = json!({
        "affinity": pod.kubernetes::<Affinity>("affinity"),
        "topologySpreadConstraints": pod.kubernetes::<Vec<TopologySpreadConstraint>>("topologySpreadConstraints"),
        "tolerations": pod.kubernetes::<Vec<Toleration>>("tolerations"),
        "imagePullSecrets": pod.kubernetes::<Vec<LocalObjectReference>>("imagePullSecrets"),
        "securityContext": pod.kubernetes::<PodSecurityContext>("securityContext"),
        "terminationGracePeriodSeconds": pod.number("terminationGracePeriodSeconds").filter(|seconds| *seconds > 0),
    });
    for key in ["affinity", "topologySpreadConstraints"] {
        relabel(&mut settings[key], cluster);
        if settings[key].to_string().contains("\"strimzi.io/") {
            pod.say(Severity::Gap, key, "selects by a label of Strimzi's that the new pods do not have: change it");
        }
    }
    settings
}

/// A rule that kept the old pods apart by their operator's labels would match none of the new ones.
fn relabel(value: &mut Value, cluster: &str) {
    if let Some(selector) = value.get_mut("labelSelector") {
        if let Some(Value::Object(labels)) = selector.get_mut("matchLabels") {
            let renamed = |(key, value): (String, Value)| new_label(&key, &value, cluster).unwrap_or((key, value));
            *labels = std::mem::take(labels).into_iter().map(renamed).collect();
        }
        for rule in selector.get_mut("matchExpressions").and_then(Value::as_array_mut).into_iter().flatten() {
            if let (Some(key), Some([value])) = (rule["key"].as_str(), rule["values"].as_array().map(Vec::as_slice))
                && let Some((key, value)) = new_label(key, value, cluster)
            {
                (rule["key"], rule["values"]) = (key.into(), json!([value]));
            }
        }
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| relabel(value, cluster)),
        Value::Array(items) => items.iter_mut().for_each(|value| relabel(value, cluster)),
        _ => {}
    }
}

fn new_label(key: &str, value: &Value, cluster: &str) -> Option<(String, Value)> {
    let (key, value) = match (key, value.as_str()?) {
        ("strimzi.io/cluster", name) if name == cluster => (keys::CLUSTER, cluster),
        ("strimzi.io/name", name) if name.strip_suffix("-kafka") == Some(cluster) => (keys::CLUSTER, cluster),
        ("strimzi.io/kind", "Kafka") | ("strimzi.io/component-type", "kafka") => (keys::KIND, "KafkaCluster"),
        ("strimzi.io/pool-name", pool) => (keys::POOL, pool),
        ("kind", "ZookeeperMember") => (keys::KIND, "ZooKeeperEnsemble"),
        ("app" | "release", name) if name == cluster => (keys::CLUSTER, cluster),
        _ => return None,
    };
    Some((key.to_owned(), value.into()))
}
