//! One `OperandOverride`.

use anyhow::Result;
use quorate_api::OperandOverrideStatus;
use serde_json::Value;

use crate::Resource;

pub struct Override(Resource);

impl Override {
    pub fn apply(namespace: &str, name: &str, spec: Value) -> Result<Self> {
        Resource::apply("OperandOverride", namespace, name, spec).map(Self)
    }

    pub fn delete(&self) -> Result<()> {
        self.0.delete()
    }

    pub fn status(&self) -> Result<OperandOverrideStatus> {
        self.0.status()
    }

    pub fn condition(&self, kind: &str) -> Result<String> {
        self.0.condition(kind)
    }
}
