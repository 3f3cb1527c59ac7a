//! One `OperandOverride`.

use anyhow::{Context, Result, ensure};
use kube::Api;
use quorate_api::{OperandOverride, OperandOverrideStatus};
use serde_json::{Value, json};

use crate::cluster::{SUITE_LABEL, message_if_true};
use crate::shell::{kubectl, run};
use crate::{block_on, client, eventually};

pub struct Override {
    namespace: String,
    name: String,
}

impl Override {
    pub fn apply(namespace: &str, name: &str, spec: Value) -> Result<Self> {
        let metadata = json!({"name": name, "labels": {SUITE_LABEL: "true"}});
        let manifest =
            json!({"apiVersion": "quorate.dev/v1", "kind": "OperandOverride", "metadata": metadata, "spec": spec});
        run("kubectl", &["apply", "-n", namespace, "-f", "-"], &manifest.to_string())?;
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }

    pub fn delete(&self) -> Result<()> {
        kubectl(&["delete", "operandoverride", &self.name, "-n", &self.namespace]).map(drop)
    }

    /// The status, once it describes the current generation.
    pub fn status(&self) -> Result<OperandOverrideStatus> {
        let resource = block_on(Api::<OperandOverride>::namespaced(client(), &self.namespace).get(&self.name))?;
        let status = resource.status.context("no status")?;
        ensure!(
            Some(status.observed_generation) == resource.metadata.generation,
            "the operator has not seen this generation"
        );
        Ok(status)
    }

    /// Waits until the condition holds, and returns its message.
    pub fn condition(&self, kind: &str) -> Result<String> {
        eventually(&format!("the override {} is {kind}", self.name), || {
            let status = self.status()?;
            message_if_true(&status.conditions, kind).with_context(|| format!("{:#}", json!(status)))
        })
    }
}
