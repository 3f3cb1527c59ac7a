//! Kubernetes objects as JSON, since the plugin has no types for Strimzi's. A field that is absent reads as empty.

use serde_json::{Map, Value, json};

pub const LABELS: &str = "labels";
pub const ANNOTATIONS: &str = "annotations";

/// The starts of the keys by which Argo CD, Flux and Helm find the objects that they may prune.
const TRACKING: [&str; 6] = [
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io/",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
];

pub trait Object {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn kind(&self) -> &str;
    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn uid(&self) -> &str;
    /// Such as `Secret/orders-cluster-ca`.
    fn id(&self) -> String;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    /// Whether the annotation is `true`, in any letter case.
    fn has_flag(&self, key: &str) -> bool;
    /// The condition, if it holds.
    fn condition(&self, name: &str) -> Option<&Value>;
    /// Whether the status describes this generation.
    fn is_current(&self) -> bool;
    fn is_ready(&self) -> bool;
    fn is_being_deleted(&self) -> bool;
    /// `field` is [`LABELS`] or [`ANNOTATIONS`].
    fn set(&mut self, field: &str, key: &str, value: &str);
    fn unset(&mut self, field: &str, key: &str);
    /// Removes the labels and annotations whose keys start with one of these.
    fn unset_all(&mut self, starts: &[&str]);
    /// Removes the matching items from a list in `metadata`, and returns them.
    fn extract(&mut self, list: &str, matches: impl Fn(&Value) -> bool) -> Vec<Value>;
}

impl Object for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn kind(&self) -> &str {
        self["kind"].text()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].text()
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }

    fn id(&self) -> String {
        format!("{}/{}", self.kind(), self.name())
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"][LABELS][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"][ANNOTATIONS][key].as_str()
    }

    fn has_flag(&self, key: &str) -> bool {
        self.annotation(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn condition(&self, name: &str) -> Option<&Value> {
        self["status"]["conditions"].items().iter().find(|it| it["type"] == name && it["status"] == "True")
    }

    fn is_current(&self) -> bool {
        self["status"]["observedGeneration"] == self["metadata"]["generation"]
    }

    fn is_ready(&self) -> bool {
        self.condition("Ready").is_some() && !self.is_being_deleted()
    }

    fn is_being_deleted(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    fn set(&mut self, field: &str, key: &str, value: &str) {
        self["metadata"][field][key] = value.into();
    }

    fn unset(&mut self, field: &str, key: &str) {
        if let Some(entries) = entries(self, field) {
            entries.remove(key);
        }
    }

    fn unset_all(&mut self, starts: &[&str]) {
        for field in [LABELS, ANNOTATIONS] {
            if let Some(entries) = entries(self, field) {
                entries.retain(|key, _| !starts.iter().any(|start| key.starts_with(start)));
            }
        }
    }

    fn extract(&mut self, list: &str, matches: impl Fn(&Value) -> bool) -> Vec<Value> {
        let items = self["metadata"].get_mut(list).and_then(Value::as_array_mut);
        items.map(|items| items.extract_if(.., |item| matches(item)).collect()).unwrap_or_default()
    }
}

fn entries<'a>(object: &'a mut Value, field: &str) -> Option<&'a mut Map<String, Value>> {
    object.get_mut("metadata")?.get_mut(field)?.as_object_mut()
}

/// The list's items, to change them. Indexing would add the field if it is absent.
pub fn items_mut<'a>(object: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
}

pub fn remove(object: &mut Value, parent: &str, key: &str) -> Option<Value> {
    object.pointer_mut(parent)?.as_object_mut()?.remove(key)
}

pub fn named<'a>(objects: &'a [Value], name: &str) -> Option<&'a Value> {
    objects.iter().find(|object| object.name() == name)
}

/// A manifest that makes the object again. No GitOps tool takes the result for its own, and so none prunes it.
pub fn manifest_of(object: &Value) -> Value {
    let mut manifest = object.clone();
    remove(&mut manifest, "", "status");
    if let Some(metadata) = manifest["metadata"].as_object_mut() {
        metadata.retain(|key, _| ["name", "namespace", LABELS, ANNOTATIONS].contains(&key.as_str()));
    }
    manifest.unset_all(&TRACKING);
    manifest.unset(ANNOTATIONS, "kubectl.kubernetes.io/last-applied-configuration");
    manifest
}

/// The JSON merge patch that turns `old` into `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = json!({});
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        patch[key] = Value::Null;
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(*value)) {
        patch[key] = merge_patch(old.get(key).unwrap_or(&Value::Null), value);
    }
    patch
}

#[test]
fn a_patch_has_only_what_differs() {
    for (old, new, expected) in [
        (json!({"a": {"b": 1, "c": 2}}), json!({"a": {"b": 1, "d": 3}}), json!({"a": {"c": null, "d": 3}})),
        (json!({"a": [1, 2], "b": 1}), json!({"a": [1], "b": 1}), json!({"a": [1]})),
        (json!({}), json!({"a": {"b": 1}}), json!({"a": {"b": 1}})),
    ] {
        assert_eq!(merge_patch(&old, &new), expected);
    }
}
