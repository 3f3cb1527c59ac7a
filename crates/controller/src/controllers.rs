//! Everything that the operator runs a reconcile for.

use quorate_api::TargetKind;

use crate::kinds::registry::cluster_kind;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::ports::kubernetes::ApiError;
use crate::world::World;
use crate::{connectors, overrides, previews, topics, users};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Controller {
    Cluster(TargetKind),
    OperandOverride,
    ChangePreview,
    /// All the topics of the cluster that is named.
    Topics,
    /// All the users of the cluster that is named.
    Users,
    /// All the connectors and mirrors of the `KafkaConnect` that is named.
    Connectors,
}

impl Controller {
    /// Its name in logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster(kind) => kind.into(),
            Self::OperandOverride => "OperandOverride",
            Self::ChangePreview => "ChangePreview",
            Self::Topics => "Topics",
            Self::Users => "Users",
            Self::Connectors => "Connectors",
        }
    }

    /// `round` counts the earlier reconciles of this resource.
    pub async fn reconcile(
        self,
        world: &World,
        options: &Options,
        namespace: &str,
        name: &str,
        round: usize,
    ) -> Result<Outcome, ApiError> {
        match self {
            Self::Cluster(kind) => cluster_kind(kind).reconcile(world, options, namespace, name).await,
            Self::OperandOverride => Box::pin(overrides::reconcile::reconcile(world, options, namespace, name)).await,
            Self::ChangePreview => Box::pin(previews::reconcile::reconcile(world, options, namespace, name)).await,
            Self::Topics => Box::pin(topics::reconcile::reconcile(world, options, namespace, name)).await,
            Self::Users => Box::pin(users::reconcile::reconcile(world, options, namespace, name, round)).await,
            Self::Connectors => Box::pin(connectors::reconcile::reconcile(world, options, namespace, name)).await,
        }
    }
}
