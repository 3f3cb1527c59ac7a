//! An API server in memory, with no controllers behind it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use quorate_controller::ports::kubernetes::{
    ApiError, Kind, KubernetesDryRuns, KubernetesReads, KubernetesWrites, Verb, Write,
};
use serde_json::{Value, json};

#[derive(Default)]
pub struct ApiServer(Mutex<State>);

#[derive(Default)]
pub struct State {
    /// By kind, namespace and name.
    pub objects: BTreeMap<(String, String, String), Value>,
    /// The namespaces where every read gets a 403.
    pub forbidden: BTreeSet<String>,
    /// The same for kinds.
    pub forbidden_kinds: BTreeSet<Kind>,
    pub writes: Vec<Write>,
    version: u64,
}

fn refused(code: u16) -> ApiError {
    ApiError::Refused { code, message: format!("status {code}") }
}

impl ApiServer {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn find(&self, kind: Kind, namespace: &str, keep: impl Fn(&Value) -> bool) -> Result<Vec<Value>, ApiError> {
        let state = self.state();
        if state.forbidden.contains(namespace) || state.forbidden_kinds.contains(&kind) {
            return Err(refused(403));
        }
        let found = state.objects.iter().filter(|((of_kind, within, _), object)| {
            *of_kind == kind.to_string() && (namespace.is_empty() || within == namespace) && keep(object)
        });
        Ok(found.map(|(_, object)| object.clone()).collect())
    }
}

impl State {
    /// Creates or replaces.
    pub fn put(&mut self, namespace: &str, mut object: Value) -> Value {
        self.version += 1;
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let key = (text(&object["kind"]), namespace.to_owned(), text(&object["metadata"]["name"]));
        let metadata = &mut object["metadata"];
        (metadata["namespace"], metadata["resourceVersion"]) = (json!(namespace), json!(self.version.to_string()));
        if metadata["uid"].is_null() {
            let old = self.objects.get(&key).map(|old| old["metadata"]["uid"].clone());
            metadata["uid"] = old.unwrap_or_else(|| json!(format!("uid-{}", self.version)));
        }
        self.objects.insert(key, object.clone());
        object
    }
}

#[async_trait]
impl KubernetesReads for ApiServer {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        Ok(self.find(kind, namespace, |object| object["metadata"]["name"] == name)?.pop())
    }

    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let wanted = || selector.split(',').filter_map(|pair| pair.split_once('='));
        self.find(kind, namespace, |object| wanted().all(|(key, value)| object["metadata"]["labels"][key] == value))
    }

    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        _: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError> {
        let (field, value) = fields.split_once('=').unwrap();
        let pointer = format!("/{}", field.replace('.', "/"));
        Ok((self.find(kind, namespace, |object| object.pointer(&pointer).is_some_and(|it| it == value))?, None))
    }
}

#[async_trait]
impl KubernetesDryRuns for ApiServer {
    async fn dry_run(&self, namespace: &str, write: &Write) -> Result<Value, ApiError> {
        match &write.verb {
            Verb::Apply(body) | Verb::Create(body) => Ok(body.clone()),
            Verb::Patch(patch) => {
                let stored = self.find(write.kind, namespace, |object| object["metadata"]["name"] == write.name)?.pop();
                let mut object = stored.ok_or_else(|| refused(404))?;
                json_patch::merge(&mut object, patch);
                Ok(object)
            }
            _ => panic!("not modelled: {write}"),
        }
    }
}

#[async_trait]
impl KubernetesWrites for ApiServer {
    async fn write(&self, namespace: &str, write: &Write) -> Result<Value, ApiError> {
        let mut state = self.state();
        let key = (write.kind.to_string(), namespace.to_owned(), write.name.clone());
        let old = state.objects.get(&key).cloned();
        let unchanged = |version: &Value| match old.clone() {
            Some(old) if version.is_null() || *version == old["metadata"]["resourceVersion"] => Ok(old),
            Some(_) => Err(refused(409)),
            None => Err(refused(404)),
        };
        let applied = |body: &Value, old: Option<Value>| {
            let mut new = body.clone();
            if let Some(old) = old.filter(|old| !old["status"].is_null()) {
                new["status"] = old["status"].clone();
                new["metadata"]["generation"] = old["metadata"]["generation"].clone();
            }
            new
        };
        let new = match &write.verb {
            Verb::Create(body) if write.kind == Kind::Event => return Ok(body.clone()),
            Verb::Create(_) if old.is_some() => return Err(refused(409)),
            Verb::Create(body) | Verb::Apply(body) => Some(applied(body, old.clone())),
            Verb::ApplyUnlessChanged { body, version } => {
                Some(applied(body, Some(unchanged(&version.clone().into())?)))
            }
            Verb::Patch(patch) => {
                let mut object = unchanged(&patch["metadata"]["resourceVersion"])?;
                json_patch::merge(&mut object, patch);
                Some(object)
            }
            Verb::ReplaceStatus(body) => {
                let mut object = unchanged(&body["metadata"]["resourceVersion"])?;
                object["status"] = body["status"].clone();
                Some(object)
            }
            Verb::Delete { .. } | Verb::DeletePod { .. } | Verb::DeleteOrphaning { .. } => None,
            _ => panic!("not modelled: {write}"),
        };
        state.writes.push(write.clone());
        Ok(match new {
            Some(new) => state.put(namespace, new),
            None => state.objects.remove(&key).unwrap_or_default(),
        })
    }
}
