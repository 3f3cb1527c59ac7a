//! The Kubernetes API.

use std::fmt;

use async_trait::async_trait;
use k8s_openapi::api::{apps, core, events, networking, policy};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{ApiResource, GroupVersionKind};
use quorate_api::{Problem, TargetKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Never served from a cache.
#[async_trait]
pub trait KubernetesReads: Send + Sync {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError>;
    /// An empty namespace means all of them.
    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError>;
    /// The next page of what a field selector finds, and the token for the page after it.
    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError>;
}

#[async_trait]
pub trait KubernetesDryRuns: Send + Sync {
    /// Returns the object as the write would leave it, and stores nothing.
    async fn dry_run(&self, namespace: &str, write: &Write) -> Result<Value, ApiError>;
}

#[async_trait]
pub trait KubernetesWrites: Send + Sync {
    /// Tried once: a retry could land after its safety check has expired.
    async fn write(&self, namespace: &str, write: &Write) -> Result<Value, ApiError>;
}

macro_rules! kinds {
    (
        clusters: $($cluster:ident),*;
        routes: $($route:ident => $plural:literal in $group:literal),*;
        strimzi: $($strimzi:ident => $strimzi_plural:literal of $spelling:literal in $api:literal / $version:literal),*;
        others: $($other:ident => $type:ty),* $(,)?
    ) => {
        /// It displays as Kubernetes spells it, unless it is Strimzi's. Labels and the rollouts' ConfigMap store that spelling.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::IntoStaticStr)]
        pub enum Kind {
            $($cluster,)*
            $($route,)*
            $($strimzi,)*
            $($other,)*
        }

        impl Kind {
            /// The kinds that run nodes, and that an override can target.
            pub const CLUSTERS: &[(Self, TargetKind)] = &[$((Self::$cluster, TargetKind::$cluster)),*];

            /// The kinds that lead from a proxy to a Service. They stay JSON, as their types would be much of the binary.
            pub const ROUTES: &[Self] = &[$(Self::$route),*];

            pub fn api_resource(self) -> ApiResource {
                match self {
                    $(Self::$cluster => ApiResource::erase::<quorate_api::$cluster>(&()),)*
                    $(Self::$route => {
                        let kind = GroupVersionKind::gvk($group, "v1", stringify!($route));
                        ApiResource::from_gvk_with_plural(&kind, $plural)
                    })*
                    $(Self::$strimzi => {
                        let kind = GroupVersionKind::gvk($api, $version, $spelling);
                        ApiResource::from_gvk_with_plural(&kind, $strimzi_plural)
                    })*
                    $(Self::$other => ApiResource::erase::<$type>(&()),)*
                }
            }
        }

        $(impl Typed for $type {
            const KIND: Kind = Kind::$other;
        })*
    };
}

kinds! {
    clusters: KafkaCluster, ZooKeeperEnsemble, StatefulApp, KafkaConnect;
    routes:
        TLSRoute => "tlsroutes" in "gateway.networking.k8s.io",
        Ingress => "ingresses" in "networking.k8s.io",
        Route => "routes" in "route.openshift.io";
    strimzi:
        StrimziKafka => "kafkas" of "Kafka" in "kafka.strimzi.io" / "v1",
        StrimziKafkaBeta => "kafkas" of "Kafka" in "kafka.strimzi.io" / "v1beta2",
        StrimziPodSet => "strimzipodsets" of "StrimziPodSet" in "core.strimzi.io" / "v1",
        StrimziPodSetBeta => "strimzipodsets" of "StrimziPodSet" in "core.strimzi.io" / "v1beta2";
    others:
        KafkaTopic => quorate_api::KafkaTopic,
        KafkaUser => quorate_api::KafkaUser,
        KafkaConnector => quorate_api::KafkaConnector,
        KafkaMirror => quorate_api::KafkaMirror,
        OperandOverride => quorate_api::OperandOverride,
        ChangePreview => quorate_api::ChangePreview,
        Deployment => apps::v1::Deployment,
        StatefulSet => apps::v1::StatefulSet,
        Service => core::v1::Service,
        ConfigMap => core::v1::ConfigMap,
        Secret => core::v1::Secret,
        PodDisruptionBudget => policy::v1::PodDisruptionBudget,
        NetworkPolicy => networking::v1::NetworkPolicy,
        Pod => core::v1::Pod,
        PersistentVolumeClaim => core::v1::PersistentVolumeClaim,
        Node => core::v1::Node,
        Namespace => core::v1::Namespace,
        Event => events::v1::Event,
}

/// The Rust type of a [`Kind`].
pub trait Typed: Serialize + DeserializeOwned {
    const KIND: Kind;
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
    /// Server-side apply that fails if the object no longer has this `resourceVersion`.
    ApplyUnlessChanged {
        body: Value,
        version: Option<String>,
    },
    Create(Value),
    /// A JSON merge patch.
    Patch(Value),
    /// Fails unless the body has the current `resourceVersion`.
    ReplaceStatus(Value),
    Delete {
        uid: String,
    },
    DeletePod {
        uid: String,
        /// For a deletion that is right only while the pod is as it was read.
        version: Option<String>,
        /// In place of the pod's own. This can also shorten the grace period of a pod that is terminating.
        grace_seconds: Option<u32>,
    },
    /// Deletes an object and leaves what it owns, as `--cascade=orphan` does.
    DeleteOrphaning {
        uid: String,
    },
    /// A strategic merge patch of a pod's `resize` subresource.
    Resize(Value),
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, name, verb } = self;
        match verb {
            Verb::Apply(_) | Verb::ApplyUnlessChanged { .. } => write!(f, "apply {kind} {name}"),
            Verb::Create(_) => write!(f, "create {kind} {name}"),
            Verb::Patch(_) => write!(f, "patch {kind} {name}"),
            Verb::ReplaceStatus(_) => write!(f, "write the status of {kind} {name}"),
            Verb::Delete { .. } | Verb::DeletePod { grace_seconds: None, .. } => write!(f, "delete {kind} {name}"),
            Verb::DeletePod { .. } => write!(f, "delete {kind} {name} with a short grace period"),
            Verb::DeleteOrphaning { .. } => write!(f, "recreate {kind} {name}"),
            Verb::Resize(_) => write!(f, "resize {kind} {name}"),
        }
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

/// Kubernetes' types are compiled once for each deserializer, and that code is much of the operator's memory. So large
/// types are only ever read from a `Value`, with the one that [`decode_resource`] needs.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, ApiError> {
    Ok(serde_path_to_error::deserialize(value).map_err(serde_path_to_error::Error::into_inner)?)
}

pub fn decode_text<T: DeserializeOwned>(json: &str) -> Option<T> {
    decode(&serde_json::from_str(json).ok()?).ok()
}

/// For what a user wrote, so the error names the field.
pub fn decode_resource<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| Problem::new(error.path().to_string(), error.inner().to_string()))
}

pub fn metadata_of(object: &Value) -> Result<ObjectMeta, ApiError> {
    decode(&object["metadata"])
}
