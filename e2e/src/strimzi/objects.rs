//! The objects of one namespace, of any kind, as JSON.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Api;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, PostParams, Preconditions};
use serde_json::{Map, Value, json};

use crate::{block_on, client};

/// An `apiVersion` and a `kind`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind(pub &'static str, pub &'static str);

impl Kind {
    pub const KAFKA: Self = Self("kafka.strimzi.io/v1", "Kafka");
    pub const POOL: Self = Self("kafka.strimzi.io/v1", "KafkaNodePool");
    pub const TOPIC: Self = Self("kafka.strimzi.io/v1", "KafkaTopic");
    pub const USER: Self = Self("kafka.strimzi.io/v1", "KafkaUser");
    pub const POD_SET: Self = Self("core.strimzi.io/v1", "StrimziPodSet");
    pub const STRIMZIS: [Self; 5] = [Self::KAFKA, Self::POOL, Self::TOPIC, Self::USER, Self::POD_SET];

    pub const QUORATE_CLUSTER: Self = Self("quorate.dev/v1", "KafkaCluster");
    pub const QUORATE_TOPIC: Self = Self("quorate.dev/v1", "KafkaTopic");
    pub const QUORATE_USER: Self = Self("quorate.dev/v1", "KafkaUser");
    pub const QUORATES: [Self; 3] = [Self::QUORATE_CLUSTER, Self::QUORATE_TOPIC, Self::QUORATE_USER];

    pub const POD: Self = Self("v1", "Pod");
    pub const PVC: Self = Self("v1", "PersistentVolumeClaim");
    pub const SERVICE: Self = Self("v1", "Service");
    pub const SECRET: Self = Self("v1", "Secret");
    pub const CONFIG_MAP: Self = Self("v1", "ConfigMap");
    pub const ACCOUNT: Self = Self("v1", "ServiceAccount");
    pub const DEPLOYMENT: Self = Self("apps/v1", "Deployment");
    pub const STATEFUL_SET: Self = Self("apps/v1", "StatefulSet");
    pub const PDB: Self = Self("policy/v1", "PodDisruptionBudget");
    pub const POLICY: Self = Self("networking.k8s.io/v1", "NetworkPolicy");
    pub const ROLE: Self = Self("rbac.authorization.k8s.io/v1", "Role");
    pub const ROLE_BINDING: Self = Self("rbac.authorization.k8s.io/v1", "RoleBinding");
    pub const BUILT_IN: [Self; 12] = [
        Self::POD,
        Self::PVC,
        Self::SERVICE,
        Self::SECRET,
        Self::CONFIG_MAP,
        Self::ACCOUNT,
        Self::DEPLOYMENT,
        Self::STATEFUL_SET,
        Self::PDB,
        Self::POLICY,
        Self::ROLE,
        Self::ROLE_BINDING,
    ];

    pub const TLS_ROUTE: Self = Self("gateway.networking.k8s.io/v1", "TLSRoute");

    pub(super) fn resource(self) -> ApiResource {
        let (group, version) = self.0.split_once('/').unwrap_or(("", self.0));
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, self.1))
    }

    /// The `ownerReferences` of a child of `owner`, which is of this kind.
    pub(super) fn owners(self, owner: &Value) -> Value {
        json!([{
            "apiVersion": self.0,
            "kind": self.1,
            "name": name(owner),
            "uid": owner["metadata"]["uid"],
            "controller": self == Self::POD_SET,
            "blockOwnerDeletion": true,
        }])
    }

    fn typed(self, mut object: Value) -> Result<DynamicObject> {
        object["apiVersion"] = json!(self.0);
        object["kind"] = json!(self.1);
        Ok(serde_json::from_value(object)?)
    }
}

/// Empty unless the value is a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty unless the value is a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

pub fn is_going(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    !is_going(object) && conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

/// A list of that one condition, for the status of `resource`.
pub(super) fn conditions(resource: &Value, kind: &str) -> Value {
    json!([{"type": kind, "status": "True", "lastTransitionTime": resource["metadata"]["creationTimestamp"]}])
}

/// The `data` of a Secret.
pub(super) fn encoded(entries: &[(&str, &[u8])]) -> Value {
    let entries = entries.iter().map(|(key, bytes)| ((*key).to_owned(), json!(BASE64_STANDARD.encode(bytes))));
    Value::Object(entries.collect())
}

#[derive(Clone)]
pub struct Objects {
    pub namespace: String,
}

impl Objects {
    fn api(&self, kind: Kind) -> Api<DynamicObject> {
        Api::namespaced_with(client(), &self.namespace, &kind.resource())
    }

    pub fn find(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        Ok(block_on(self.api(kind).get_opt(name))?.map(|object| json!(object)))
    }

    pub fn get(&self, kind: Kind, name: &str) -> Result<Value> {
        self.find(kind, name)?.with_context(|| format!("there is no {} {name} of {}", kind.1, kind.0))
    }

    /// An empty selector lists all.
    pub fn list(&self, kind: Kind, selector: &str) -> Result<Vec<Value>> {
        let list = block_on(self.api(kind).list(&ListParams::default().labels(selector)))?;
        Ok(list.items.iter().map(|object| json!(object)).collect())
    }

    pub fn secret(&self, name: &str, key: &str) -> Result<String> {
        let secret = self.get(Kind::SECRET, name)?;
        let value = secret["data"][key].as_str().with_context(|| format!("the Secret {name} has no {key}"))?;
        Ok(String::from_utf8(BASE64_STANDARD.decode(value)?)?)
    }

    pub fn create(&self, kind: Kind, object: Value) -> Result<Value> {
        Ok(json!(block_on(self.api(kind).create(&PostParams::default(), &kind.typed(object)?))?))
    }

    /// Fails if the object has changed since it was read.
    pub(super) fn replace(&self, kind: Kind, object: Value) -> Result<Value> {
        let name = name(&object).to_owned();
        Ok(json!(block_on(self.api(kind).replace(&name, &PostParams::default(), &kind.typed(object)?))?))
    }

    pub fn edit(&self, kind: Kind, name: &str, change: impl Fn(&mut Value)) -> Result<()> {
        loop {
            let mut object = self.get(kind, name)?;
            change(&mut object);
            match block_on(self.api(kind).replace(name, &PostParams::default(), &kind.typed(object)?)) {
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    /// Writes the whole object, as Strimzi does. That drops the labels, annotations and owners that others have added.
    pub fn overwrite(&self, kind: Kind, mut wanted: Value) -> Result<Value> {
        let Some(found) = self.find(kind, name(&wanted))? else { return self.create(kind, wanted) };
        for key in ["resourceVersion", "finalizers"] {
            wanted["metadata"][key] = found["metadata"][key].clone();
        }
        let annotations = found["metadata"]["annotations"].as_object().into_iter().flat_map(Map::iter);
        for (key, value) in annotations.filter(|(key, _)| key.contains("kubernetes.io/")) {
            wanted["metadata"]["annotations"][key.as_str()] = value.clone();
        }
        if kind == Kind::PVC {
            wanted["spec"] = found["spec"].clone();
        }
        self.replace(kind, wanted)
    }

    /// Writes only a status that differs, and only if the object has not changed since it was read.
    pub fn set_status(&self, kind: Kind, object: &Value, status: Value) -> Result<()> {
        if object["status"] != status {
            let mut changed = object.clone();
            changed["status"] = status;
            block_on(self.api(kind).replace_status(name(object), &PostParams::default(), &kind.typed(changed)?))?;
        }
        Ok(())
    }

    /// Not a later object of the same name.
    pub fn delete(&self, kind: Kind, object: &Value) -> Result<()> {
        let uid = object["metadata"]["uid"].as_str().map(str::to_owned);
        let only_this = DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
        Ok(block_on(self.api(kind).delete(name(object), &only_this)).map(drop)?)
    }
}
