//! What is removed at the end: Strimzi's objects by a finish, and Quorate's by a revert. No PVC ever is.

use std::collections::BTreeSet;

use anyhow::Result;
use kube::api::DeleteParams;
use quorate_api::adoption::ca_secrets;
use quorate_api::keys;
use serde_json::Value;

use super::detach::former_owner;
use super::kinds::{self, Kind};
use super::object::Object;
use super::progress::say;
use super::scope::Scope;
use super::strimzi::{CLUSTER_LABEL, NAME_LABEL};

/// The ConfigMap that lists the principals which Quorate revokes once they have no `KafkaUser`.
pub fn principals_name(scope: &Scope) -> String {
    format!("{}-principals", scope.name)
}

/// Whether Strimzi made it, and neither Quorate nor a client needs it.
pub fn is_strimzis(object: &Value, cluster: &str) -> bool {
    let leads_to_kafka = object.kind() == kinds::SERVICE.name
        && !["cruise-control", "kafka-exporter"].iter().any(|it| object.name() == format!("{cluster}-{it}"));
    let is_ca = object.kind() == kinds::SECRET.name && ca_secrets(cluster).iter().any(|name| name == object.name());
    former_owner(object).is_some() && object.label(keys::CLUSTER).is_none() && !leads_to_kafka && !is_ca
}

/// Whether Quorate made it, given that it has Quorate's labels. What it has adopted still has Strimzi's too.
pub fn is_quorates(object: &Value, cluster: &str) -> bool {
    let is_ca = ca_secrets(cluster).iter().any(|name| name == object.name());
    object.label(CLUSTER_LABEL).is_none() && former_owner(object).is_none() && !is_ca
}

/// The [`Object::id`]s of the Secrets, ConfigMaps and ServiceAccounts that the pods of the namespace use.
pub async fn in_use(scope: &Scope) -> Result<BTreeSet<String>> {
    Ok(used_by(&scope.objects(kinds::POD).list("").await?, &scope.name))
}

/// The pods of Strimzi's Deployments do not count, since those go too.
fn used_by(pods: &[Value], cluster: &str) -> BTreeSet<String> {
    let companions = ["entity-operator", "cruise-control", "kafka-exporter"].map(|it| format!("{cluster}-{it}"));
    let mut used = BTreeSet::new();
    for pod in pods.iter().filter(|pod| companions.iter().all(|name| pod.label(NAME_LABEL) != Some(name.as_str()))) {
        collect_references("", &pod["spec"], &mut used);
    }
    used
}

/// `field` is the key under which `value` is found.
fn collect_references(field: &str, value: &Value, used: &mut BTreeSet<String>) {
    for item in value.items() {
        collect_references(field, item, used);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        let kind = match (field, key.as_str()) {
            (_, "secretName") | ("secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets", "name") => kinds::SECRET,
            ("configMap" | "configMapRef" | "configMapKeyRef", "name") => kinds::CONFIG_MAP,
            (_, "serviceAccountName") => kinds::SERVICE_ACCOUNT,
            _ => {
                collect_references(key, inner, used);
                continue;
            }
        };
        used.insert(format!("{}/{}", kind.name, inner.text()));
    }
}

pub async fn delete_unused(scope: &Scope, kind: Kind, objects: Vec<Value>, used: &BTreeSet<String>) -> Result<()> {
    let (kept, unused): (Vec<Value>, Vec<Value>) = objects.into_iter().partition(|it| used.contains(&it.id()));
    for object in kept {
        say(&format!("{} stays, as a pod uses it", object.id()))?;
    }
    scope.delete_all(kind, &unused, DeleteParams::background()).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::takeover::object::{ANNOTATIONS, LABELS};
    use crate::takeover::sample;

    #[test]
    fn a_finish_removes_only_what_strimzi_made_and_nobody_needs() {
        // Whether Strimzi owned it, and whether Quorate has adopted it.
        for (kind, name, was_owned, is_adopted, expected) in [
            ("Secret", "my-brk-0", true, false, true),
            ("Secret", "my-cluster-ca", true, false, false),
            ("Secret", "made-by-hand", false, false, false),
            ("Service", "my-kafka-bootstrap", true, true, false),
            ("Service", "my-brk-out-0", true, false, false),
            ("Service", "my-cruise-control", true, false, true),
            ("ConfigMap", "my-brk-0", true, false, true),
        ] {
            let mut object = sample::resource(kind, name, json!({}));
            if was_owned {
                object.set(ANNOTATIONS, "quorate.dev/former-owner", "Kafka/my");
            }
            if is_adopted {
                object.set(LABELS, keys::CLUSTER, "my");
            }
            assert_eq!((is_strimzis(&object, "my"), is_quorates(&object, "my")), (expected, false), "{kind} {name}");
        }
        assert!(is_quorates(&sample::object("Service", "my-controllers", json!({})), "my"));
    }

    #[test]
    fn every_way_in_which_a_pod_uses_an_object_counts() {
        let spec = json!({
            "serviceAccountName": "a",
            "hostname": "unused",
            "imagePullSecrets": [{"name": "b"}],
            "volumes": [
                {"name": "unused", "secret": {"secretName": "c"}},
                {"projected": {"sources": [{"secret": {"name": "d"}}, {"configMap": {"name": "e"}}]}},
            ],
            "initContainers": [{"name": "unused", "env": [{"valueFrom": {"secretKeyRef": {"name": "f"}}}]}],
        });
        let mut exporter = sample::object("Pod", "exporter", json!({"spec": {"serviceAccountName": "unused"}}));
        exporter.set(LABELS, NAME_LABEL, "my-kafka-exporter");
        let used = used_by(&[sample::object("Pod", "client", json!({"spec": spec})), exporter], "my");
        assert_eq!(
            Vec::from_iter(used),
            ["ConfigMap/e", "Secret/b", "Secret/c", "Secret/d", "Secret/f", "ServiceAccount/a"]
        );
    }
}
