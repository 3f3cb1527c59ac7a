//! The one list of the kinds that the engine reconciles.

use std::marker::PhantomData;

use async_trait::async_trait;
use quorate_api::{Effect, TargetKind};
use serde_json::Value;

use crate::engine::kind::ClusterKind;
use crate::engine::preview::preview;
use crate::engine::reconcile::reconcile;
use crate::kinds::app::kind::AppKind;
use crate::kinds::connect::kind::ConnectKind;
use crate::kinds::kafka::kind::KafkaKind;
use crate::kinds::zookeeper::kind::ZooKeeperKind;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;
use crate::world::World;

pub fn cluster_kind(kind: TargetKind) -> &'static dyn AnyClusterKind {
    match kind {
        TargetKind::KafkaCluster => &PhantomData::<KafkaKind>,
        TargetKind::ZooKeeperEnsemble => &PhantomData::<ZooKeeperKind>,
        TargetKind::StatefulApp => &PhantomData::<AppKind>,
        TargetKind::KafkaConnect => &PhantomData::<ConnectKind>,
    }
}

#[async_trait]
pub trait AnyClusterKind: Sync {
    async fn reconcile(
        &self,
        world: &World,
        options: &Options,
        namespace: &str,
        name: &str,
    ) -> Result<Outcome, ApiError>;

    /// `before` is the resource as it is stored, and `after` as it would be.
    async fn preview(
        &self,
        io: &Reader,
        options: &Options,
        owner: &Owner,
        before: Option<&Value>,
        after: &Value,
    ) -> Result<Effect, ApiError>;
}

#[async_trait]
impl<K: ClusterKind> AnyClusterKind for PhantomData<K> {
    async fn reconcile(
        &self,
        world: &World,
        options: &Options,
        namespace: &str,
        name: &str,
    ) -> Result<Outcome, ApiError> {
        reconcile::<K>(world, options, namespace, name).await
    }

    async fn preview(
        &self,
        io: &Reader,
        options: &Options,
        owner: &Owner,
        before: Option<&Value>,
        after: &Value,
    ) -> Result<Effect, ApiError> {
        preview::<K>(io, options, owner, before, after).await
    }
}
