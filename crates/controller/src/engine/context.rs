//! What a reconcile has read before it renders anything.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::engine::accepted::Input;
use crate::engine::spec::ClusterSpec;
use crate::engine::stop::Stop;
use crate::nodes::inventory::Inventory;
use crate::nodes::pvcs;
use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{Kind, decode_resource};
use crate::reader::Reader;

#[derive(Deserialize)]
struct Resource<S> {
    metadata: ObjectMeta,
    spec: S,
}

pub struct Context<'a, S: ClusterSpec> {
    pub options: &'a Options,
    pub owner: &'a Owner,
    pub labels: Labels,
    pub annotations: Labels,
    pub paused: bool,
    /// The resource's own spec, which may yet be refused.
    pub requested: S,
    /// The last spec that was accepted.
    pub accepted: Option<Input<S>>,
    pub inventory: Inventory,
}

impl<'a, S: ClusterSpec> Context<'a, S> {
    /// Reads the resource's children, its accepted spec, and the `secrets` that are named.
    pub async fn read(
        io: &Reader,
        options: &'a Options,
        owner: &'a Owner,
        resource: &Value,
        mut secrets: Vec<(Kind, String)>,
    ) -> Result<(Self, Existing), Stop> {
        let Resource::<S> { metadata, spec: mut requested } = decode_resource(resource)?;
        let mut existing = Existing::new(io, owner);
        let inventory = Inventory::read(io, &mut existing).await?;
        secrets.push((Kind::Secret, owner.layout().accepted_spec()));
        existing.look_up(io, secrets).await?;
        pvcs::owned_by_earlier_resource(&inventory, owner).map_or(Ok(()), Err)?;
        let context = Self {
            options,
            owner,
            labels: metadata.labels.unwrap_or_default(),
            annotations: metadata.annotations.unwrap_or_default(),
            paused: requested.take_paused(),
            accepted: Input::read(&existing, owner, &requested),
            requested,
            inventory,
        };
        Ok((context, existing))
    }

    pub fn accepted_spec(&self) -> Option<&S> {
        self.accepted.as_ref().map(|accepted| &accepted.intent.spec)
    }

    /// The annotations, for acting on requests such as `replace-ca`. `None` while paused, as the result could not be
    /// stored.
    pub fn requests(&self) -> Option<&Labels> {
        (!self.paused).then_some(&self.annotations)
    }

    pub fn is_preview(&self) -> bool {
        self.options.purpose.is_preview()
    }
}
