//! What a pass can ask of Kubernetes.

use std::fmt;

use async_trait::async_trait;
use quorate_api::{Problem, TargetKind};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads are never served from a cache.
#[async_trait]
pub trait Kubernetes: Send + Sync {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError>;
    /// An empty namespace means all of them.
    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError>;
    /// The next few that a field selector finds, and the token for the rest.
    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError>;
    /// Tried once: a write that is repeated later could land after its safety check has expired.
    async fn write(&self, namespace: &str, write: &Write) -> Result<Value, ApiError>;
}

/// It displays as Kubernetes spells it, and labels and the ledger store that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Kind {
    KafkaCluster,
    KafkaTopic,
    KafkaUser,
    ZooKeeperEnsemble,
    StatefulApp,
    OperandOverride,
    ChangePreview,
    Deployment,
    StatefulSet,
    Service,
    ConfigMap,
    Secret,
    PodDisruptionBudget,
    NetworkPolicy,
    Pod,
    PersistentVolumeClaim,
    Node,
    Namespace,
    Event,
}

impl Kind {
    /// The kinds that run nodes, and that an override can target.
    pub const CLUSTERS: [(Self, TargetKind); 3] = [
        (Self::KafkaCluster, TargetKind::KafkaCluster),
        (Self::ZooKeeperEnsemble, TargetKind::ZooKeeperEnsemble),
        (Self::StatefulApp, TargetKind::StatefulApp),
    ];
}

/// Has no `Debug`, as a body may be a Secret.
#[derive(Clone)]
pub struct Write {
    pub kind: Kind,
    pub name: String,
    pub verb: Verb,
}

#[derive(Clone)]
pub enum Verb {
    /// Server-side apply.
    Apply(Value),
    /// The same, unless the object has changed since it had this `resourceVersion`.
    ApplyTo {
        body: Value,
        version: Value,
    },
    /// The same, checked and not stored.
    DryRun(Value),
    Create(Value),
    /// A JSON merge patch.
    Patch(Value),
    /// The same, checked strictly and not stored.
    DryPatch(Value),
    /// Fails unless the body has the current `resourceVersion`.
    ReplaceStatus(Value),
    Delete {
        uid: String,
    },
    DeletePod {
        uid: String,
        /// For a deletion that is right only while the pod is as it was read.
        version: Option<String>,
        /// In place of its own. This can also shorten that of a pod which is already being deleted.
        grace_seconds: Option<u32>,
    },
    /// Deletes an object, and leaves what it owns.
    Orphan {
        uid: String,
    },
    /// A strategic merge patch of a pod's resources.
    Resize {
        patch: Value,
        dry_run: bool,
    },
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Apply(_) | Verb::ApplyTo { .. } => "apply",
            Verb::DryRun(_) | Verb::DryPatch(_) => "check",
            Verb::Create(_) => "create",
            Verb::Patch(_) => "patch",
            Verb::ReplaceStatus(_) => "write the status of",
            Verb::Delete { .. } | Verb::DeletePod { grace_seconds: None, .. } => "delete",
            Verb::DeletePod { .. } => "hurry",
            Verb::Orphan { .. } => "make anew",
            Verb::Resize { .. } => "resize",
        };
        write!(f, "{verb} {} {}", self.kind, self.name)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String },
    /// A write may or may not have landed.
    #[error("no answer from the API server: {0}")]
    Unanswered(String),
    #[error("cannot read an object: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl ApiError {
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused { code: 409, .. })
    }
}

pub(crate) fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, ApiError> {
    Ok(T::deserialize(value)?)
}

/// For what a user wrote, so the error names the field.
pub(crate) fn decode_resource<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| Problem::new(error.path().to_string(), error.inner().to_string()))
}
