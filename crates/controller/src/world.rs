//! All that a pass can read or change.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{Problem, TargetKind};
use quorate_clients::kafka::{AlterMode, ConfigEntry, ConfigTarget, ControllerView, Placement, Quorum};
use quorate_clients::{http, zookeeper};
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

pub use crate::drift::Rewrites;
pub use crate::kafka::batch::{BatchChange, KafkaBatches};
pub use crate::tls::{Expiries, Handshakes, Port};

#[derive(Clone)]
pub struct World {
    pub kubernetes: Arc<dyn Kubernetes>,
    pub kafka: Arc<dyn KafkaAdmin>,
    pub batches: Arc<dyn KafkaBatches>,
    pub zookeeper: Arc<dyn ZooKeeper>,
    pub http: Arc<dyn Http>,
    pub handshakes: Arc<dyn Handshakes>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub rewrites: Arc<Rewrites>,
    pub expiries: Arc<Expiries>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub trait Entropy: Send + Sync {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error>;
    fn token(&self) -> String;
}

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    KafkaCluster,
    KafkaTopic,
    KafkaUser,
    ZooKeeperEnsemble,
    StatefulApp,
    OperandOverride,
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
    /// The same, checked and not stored.
    DryRun(Value),
    Create(Value),
    /// A JSON merge patch.
    Patch(Value),
    /// Fails unless the body has the current `resourceVersion`.
    ReplaceStatus(Value),
    Delete {
        uid: String,
    },
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Apply(_) => "apply",
            Verb::DryRun(_) => "check",
            Verb::Create(_) => "create",
            Verb::Patch(_) => "patch",
            Verb::ReplaceStatus(_) => "write the status of",
            Verb::Delete { .. } => "delete",
        };
        write!(f, "{verb} {:?} {}", self.kind, self.name)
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

#[async_trait]
pub trait Http: Send + Sync {
    async fn send(&self, request: &http::Request) -> Result<Vec<u8>, HttpError>;

    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        self.send(&change.request).await.map(drop)
    }

    async fn get(&self, url: &str) -> Result<Value, HttpError> {
        serde_json::from_slice(&self.send(&http::Request::get(url.to_owned())).await?).map_err(|_| HttpError::Malformed)
    }
}

pub type HttpError = http::Error;

/// Has no `Debug`, as it holds credentials.
pub struct HttpChange {
    pub purpose: String,
    pub request: http::Request,
}

/// An address is `host:port`.
#[async_trait]
pub trait ZooKeeper: Send + Sync {
    async fn health(&self, address: &str) -> Result<zookeeper::Health, zookeeper::Error>;
    async fn membership(&self, address: &str) -> Result<zookeeper::Membership, zookeeper::Error>;
    async fn change(&self, change: &ZooKeeperChange) -> Result<(), zookeeper::Error>;
}

/// Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct ZooKeeperChange {
    pub address: String,
    /// `user:password`.
    pub login: Option<String>,
    pub change: zookeeper::Change,
}

impl fmt::Display for ZooKeeperChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.change {
            zookeeper::Change::Add { id, .. } => write!(f, "make member {id} a voter"),
            zookeeper::Change::Remove { id, .. } => write!(f, "remove member {id} from the voters"),
            zookeeper::Change::CreatePath(path) => write!(f, "create {path} in ZooKeeper"),
        }
    }
}

pub type KafkaError = quorate_clients::kafka::Error;

#[async_trait]
pub trait KafkaAdmin: Send + Sync {
    async fn describe_controller(&self, at: &Endpoint) -> Result<ControllerView, KafkaError>;
    async fn quorum(&self, at: &Endpoint) -> Result<Quorum, KafkaError>;
    async fn placement(&self, at: &Endpoint) -> Result<Placement, KafkaError>;
    async fn node_config(
        &self,
        at: &Endpoint,
        node: i32,
        keys: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, KafkaError>;
    async fn cluster_defaults(&self, at: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError>;
    async fn loggers(&self, at: &Endpoint, node: i32) -> Result<BTreeMap<String, String>, KafkaError>;
    async fn change(&self, at: &Endpoint, change: &KafkaChange) -> Result<(), KafkaError>;
}

#[derive(Clone)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    /// Differs for each process behind the name, so that no connection to an earlier one is used again.
    pub process: String,
    pub credentials: Arc<Credentials>,
}

/// In PEM.
#[derive(Clone, Default)]
pub struct Credentials {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum KafkaChange {
    /// `None` deletes a key.
    Config {
        target: ConfigTarget,
        changes: BTreeMap<String, Option<String>>,
        mode: AlterMode,
    },
    ElectPreferredLeaders(Vec<(String, i32)>),
    AddVoter {
        id: i32,
        directory: Uuid,
        host: String,
    },
    RemoveVoter {
        id: i32,
        directory: Uuid,
    },
}

impl fmt::Display for KafkaChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Config { target, changes, .. } => {
                let keys = changes.keys().cloned().collect::<Vec<_>>().join(", ");
                match target {
                    ConfigTarget::Node(id) => write!(f, "change {keys} on node {id}"),
                    ConfigTarget::Loggers(id) => write!(f, "change the log level of {keys} on node {id}"),
                    ConfigTarget::ClusterDefault => write!(f, "change the cluster's default for {keys}"),
                }
            }
            Self::ElectPreferredLeaders(partitions) => {
                write!(f, "give {} partitions back to their preferred leaders", partitions.len())
            }
            Self::AddVoter { id, .. } => write!(f, "make controller {id} a voter"),
            Self::RemoveVoter { id, .. } => write!(f, "remove the lost disk of controller {id} from the voters"),
        }
    }
}
