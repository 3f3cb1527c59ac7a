//! Writes a resource's status by compare-and-swap, so that a reconcile which read an outdated resource goes no further.

use serde_json::{Value, json};

use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Verb, Write, metadata_of};
use crate::world::World;

pub struct StatusWriter<'a> {
    world: &'a World,
    owner: &'a Owner,
    /// As it is stored, with this writer's own writes.
    resource: Value,
}

impl<'a> StatusWriter<'a> {
    pub fn new(world: &'a World, owner: &'a Owner, resource: Value) -> Self {
        Self { world, owner, resource }
    }

    pub fn resource(&self) -> &Value {
        &self.resource
    }

    pub fn status(&self) -> &Value {
        &self.resource["status"]
    }

    pub async fn store(&mut self, status: &Value) -> Result<(), ApiError> {
        if status == self.status() { Ok(()) } else { self.swap(status.clone()).await }
    }

    /// Stores nothing new, and fails if the spec or the status has changed since it was read.
    pub async fn confirm(&mut self) -> Result<(), ApiError> {
        self.swap(self.status().clone()).await
    }

    async fn swap(&mut self, status: Value) -> Result<(), ApiError> {
        let Owner { kind, name, namespace, uid, .. } = self.owner;
        let metadata =
            json!({"name": name, "uid": uid, "resourceVersion": metadata_of(&self.resource)?.resource_version});
        let api_version = kind.api_resource().api_version;
        let body = json!({"apiVersion": api_version, "kind": kind.to_string(), "metadata": metadata, "status": status});
        let write = Write { kind: *kind, name: name.clone(), verb: Verb::ReplaceStatus(body) };
        self.resource = self.world.writer.kubernetes.write(namespace, &write).await?;
        Ok(())
    }
}
