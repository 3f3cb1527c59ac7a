//! One of Quorate's resources, of any kind.

use anyhow::{Context, Result, ensure};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cluster::SUITE_LABEL;
use crate::shell::{kubectl, run};
use crate::{block_on, client, eventually};

pub struct Resource {
    kind: String,
    namespace: String,
    name: String,
}

impl Resource {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn apply(kind: &str, namespace: &str, name: &str, spec: Value) -> Result<Self> {
        let metadata = json!({"name": name, "labels": {SUITE_LABEL: "true"}});
        let manifest = json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": metadata, "spec": spec});
        run("kubectl", &["apply", "-n", namespace, "-f", "-"], &manifest.to_string())?;
        Ok(Self::new(kind, namespace, name))
    }

    fn api(&self) -> Api<DynamicObject> {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("quorate.dev", "v1", &self.kind));
        Api::namespaced_with(client(), &self.namespace, &kind)
    }

    fn get(&self) -> Result<Value> {
        Ok(json!(block_on(self.api().get(&self.name))?))
    }

    pub fn edit(&self, change: impl Fn(&mut Value)) -> Result<()> {
        loop {
            let mut resource = self.get()?;
            change(&mut resource);
            match block_on(self.api().replace(&self.name, &PostParams::default(), &serde_json::from_value(resource)?)) {
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    pub fn delete(&self) -> Result<()> {
        kubectl(&["delete", &self.kind, &self.name, "-n", &self.namespace]).map(drop)
    }

    /// The status, once it describes the current generation.
    pub fn status<S: DeserializeOwned>(&self) -> Result<S> {
        let resource = self.get()?;
        let is_current = resource["status"]["observedGeneration"] == resource["metadata"]["generation"];
        ensure!(is_current, "the operator has not seen this generation");
        Ok(S::deserialize(&resource["status"])?)
    }

    /// Waits until the condition holds, and returns its message.
    pub fn condition(&self, kind: &str) -> Result<String> {
        eventually(&format!("the {} {} is {kind}", self.kind, self.name), || {
            let status: Value = self.status()?;
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let holding = conditions.find(|condition| condition["type"] == kind && condition["status"] == "True");
            Ok(holding
                .and_then(|condition| condition["message"].as_str())
                .with_context(|| format!("{status:#}"))?
                .to_owned())
        })
    }
}
