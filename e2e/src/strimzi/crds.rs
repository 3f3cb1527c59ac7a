//! CRDs under Strimzi's names, which take any spec and any status.

use anyhow::Result;
use serde_json::{Value, json};

use super::objects::{Kind, Objects, items, name, text};
use crate::eventually;
use crate::shell::{kubectl, run};

/// They go when this is dropped, since `kafkatopics` and `kafkausers` are ambiguous while they exist.
pub(super) struct Crds(());

impl Crds {
    /// First removes those that an interrupted run has left, with their resources.
    pub fn install() -> Result<Self> {
        remove()?;
        let crds = Self(());
        run("kubectl", &["create", "-f", "-"], &manifests())?;
        eventually("the CRDs are served", || {
            run("kubectl", &["wait", "--for=condition=Established", "-f", "-"], &manifests())
        })?;
        Ok(crds)
    }
}

impl Drop for Crds {
    fn drop(&mut self) {
        if let Err(error) = remove() {
            eprintln!("cannot remove the CRDs of the Strimzi fixture: {error:#}");
        }
    }
}

fn remove() -> Result<()> {
    let topics = full_name(Kind::TOPIC);
    // No topic operator is left to take its finalizers off.
    if !kubectl(&["get", "crd", &topics, "--ignore-not-found", "-o", "name"])?.is_empty() {
        let listed: Value = serde_json::from_str(&kubectl(&["get", &topics, "-A", "-o", "json"])?)?;
        for topic in items(&listed["items"]) {
            let objects = Objects { namespace: text(&topic["metadata"]["namespace"]).to_owned() };
            objects.edit(Kind::TOPIC, name(topic), |topic| topic["metadata"]["finalizers"] = json!([]))?;
        }
    }
    run("kubectl", &["delete", "--ignore-not-found", "--timeout=60s", "-f", "-"], &manifests()).map(drop)
}

fn full_name(kind: Kind) -> String {
    let resource = kind.resource();
    format!("{}.{}", resource.plural, resource.group)
}

fn manifests() -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Kind::STRIMZIS.map(definition)}).to_string()
}

fn definition(kind: Kind) -> Value {
    let resource = kind.resource();
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({
        "name": resource.version,
        "served": true,
        "storage": true,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": open, "status": open}}},
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": full_name(kind)},
        "spec": {
            "group": resource.group,
            "names": {"kind": resource.kind, "plural": resource.plural},
            "scope": "Namespaced",
            "versions": [version],
        },
    })
}
