//! The API server: objects, versions and preconditions. There is one namespace, and one cluster in it.

use std::collections::BTreeMap;

use quorate_controller::ports::kubernetes::{ApiError, Kind, Verb, Write};
use serde_json::{Value, json};

pub const LONG_AGO: &str = "2026-01-01T00:00:00Z";

#[derive(Clone, Default)]
pub struct Store {
    objects: BTreeMap<Kind, BTreeMap<String, Value>>,
    version: u64,
}

fn refused(code: u16, message: &str) -> ApiError {
    ApiError::Refused { code, message: message.into() }
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

pub fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

pub fn is_going(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn has_finalizer(object: &Value) -> bool {
    !object["metadata"]["finalizers"][0].is_null()
}

/// The number at the end of a pod's or a PVC's name.
pub fn node_of(name: &str) -> i32 {
    name.rsplit('-').next().and_then(|id| id.parse().ok()).unwrap_or(-1)
}

impl Store {
    pub fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.objects.get(&kind)?.get(name)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&String, &Value)> {
        self.objects.get(&kind).into_iter().flatten()
    }

    pub fn names(&self, kind: Kind) -> Vec<String> {
        self.all(kind).map(|(name, _)| name.clone()).collect()
    }

    pub fn remove(&mut self, kind: Kind, name: &str) -> Option<Value> {
        self.objects.get_mut(&kind)?.remove(name)
    }

    /// Creates or replaces. What the server owns is kept, and an object that is as it was keeps its version.
    pub fn put(&mut self, kind: Kind, name: &str, mut object: Value) -> &Value {
        self.version += 1;
        let all = self.objects.entry(kind).or_default();
        object["metadata"]["name"] = json!(name);
        let (uid, generation) = match all.get(name) {
            Some(old) => {
                object["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"].clone();
                let generation = old["metadata"]["generation"].as_i64().unwrap_or_default();
                (old["metadata"]["uid"].clone(), generation + i64::from(old["spec"] != object["spec"]))
            }
            None => (json!(format!("uid-{}", self.version)), 1),
        };
        (object["metadata"]["uid"], object["metadata"]["generation"]) = (uid, json!(generation));
        if all.get(name) != Some(&object) {
            object["metadata"]["resourceVersion"] = json!(self.version.to_string());
            all.insert(name.to_owned(), object);
        }
        &all[name]
    }

    pub fn edit(&mut self, kind: Kind, name: &str, change: impl FnOnce(&mut Value)) {
        if let Some(mut object) = self.get(kind, name).cloned() {
            change(&mut object);
            self.put(kind, name, object);
        }
    }

    pub fn set_status(&mut self, kind: Kind, name: &str, status: Value) {
        if self.get(kind, name).is_some_and(|object| object["status"] != status) {
            self.edit(kind, name, |object| object["status"] = status);
        }
    }

    pub fn begin_deletion(&mut self, kind: Kind, name: &str) {
        self.edit(kind, name, |object| object["metadata"]["deletionTimestamp"] = json!(LONG_AGO));
    }

    /// It validates nothing.
    pub fn dry_run(&self, Write { kind, name, verb }: &Write) -> Result<Value, ApiError> {
        match verb {
            Verb::Resize(patch) => {
                let pod = self.get(*kind, name).filter(|pod| pod["metadata"]["uid"] == patch["metadata"]["uid"]);
                Ok(resized(
                    pod.cloned().ok_or_else(|| {
                        refused(if self.get(*kind, name).is_some() { 409 } else { 404 }, "it is gone")
                    })?,
                    patch,
                ))
            }
            _ => Ok(Value::Null),
        }
    }

    pub fn write(&mut self, Write { kind, name, verb }: &Write) -> Result<Value, ApiError> {
        let (kind, old) = (*kind, self.get(*kind, name));
        let existing = |expected: &Value| {
            let old = old.ok_or_else(|| refused(404, "not found"))?;
            let holds = |field: &str| expected[field].is_null() || expected[field] == old["metadata"][field];
            if holds("uid") && holds("resourceVersion") { Ok(old.clone()) } else { Err(refused(409, "it has changed")) }
        };
        let new = match verb {
            Verb::Create(body) if kind == Kind::Event => return Ok(body.clone()),
            Verb::Create(_) if old.is_some() => return Err(refused(409, "it exists")),
            Verb::Create(body) => body.clone(),
            Verb::Apply(body) => applied(old, body)?,
            Verb::ApplyUnlessChanged { body, version } => {
                applied(Some(&existing(&json!({"resourceVersion": version}))?), body)?
            }
            Verb::Patch(patch) => {
                let mut object = existing(&patch["metadata"])?;
                json_patch::merge(&mut object, patch);
                object
            }
            Verb::ReplaceStatus(body) => {
                let mut object = existing(&body["metadata"])?;
                object["status"] = body["status"].clone();
                object
            }
            Verb::Resize(patch) => resized(existing(&patch["metadata"])?, patch),
            Verb::Delete { uid } | Verb::DeletePod { uid, .. } | Verb::DeleteOrphaning { uid } => {
                let version = if let Verb::DeletePod { version, .. } = verb { version.as_ref() } else { None };
                let mut object = existing(&json!({"uid": uid, "resourceVersion": version}))?;
                if !matches!(
                    (kind, verb),
                    (Kind::Pod | Kind::PersistentVolumeClaim, _) | (_, Verb::DeleteOrphaning { .. })
                ) {
                    return Ok(self.remove(kind, name).unwrap_or_default());
                }
                object["metadata"]["deletionTimestamp"] = json!(LONG_AGO);
                if let Verb::DeletePod { grace_seconds: Some(grace_seconds), .. } = verb {
                    object["metadata"]["deletionGracePeriodSeconds"] = json!(grace_seconds);
                }
                object
            }
        };
        Ok(self.put(kind, name, new).clone())
    }
}

/// Quorate is the only manager of what it applies.
fn applied(old: Option<&Value>, body: &Value) -> Result<Value, ApiError> {
    let mut new = body.clone();
    if let Some(spec) = new.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|_, value| !value.is_null());
    }
    let Some(old) = old else { return Ok(new) };
    if old["spec"]["volumeClaimTemplates"] != new["spec"]["volumeClaimTemplates"]
        || old["immutable"] == true && old["data"] != new["data"]
    {
        return Err(refused(422, "that field is immutable"));
    }
    if !old["status"].is_null() {
        new["status"] = old["status"].clone();
    }
    if is_going(old) {
        new["metadata"]["deletionTimestamp"] = json!(LONG_AGO);
    }
    Ok(new)
}

fn resized(mut pod: Value, patch: &Value) -> Value {
    json_patch::merge(&mut pod["spec"]["containers"][0], &patch["spec"]["containers"][0]);
    pod
}
