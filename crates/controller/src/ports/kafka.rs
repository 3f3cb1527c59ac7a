//! Kafka's Admin API, as far as a cluster's reconcile uses it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use quorate_clients::kafka::{
    ByPartition, ConfigChanges, ConfigEntry, ConfigTarget, ControllerView, LogDir, LogDirDetail, MetadataLevel,
    NewTopic, Placement, Quorum, Reassignment, RegisteredBroker, Results,
};
use uuid::Uuid;

pub type Credentials = quorate_clients::kafka::Credentials;
pub type KafkaError = quorate_clients::kafka::Error;

#[async_trait]
pub trait KafkaReads: Send + Sync {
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
    /// Every key that is set dynamically for the node that is asked, or with `None` for the whole cluster. A value that
    /// Kafka hides is `None`.
    async fn dynamic_config(
        &self,
        at: &Endpoint,
        node: Option<i32>,
    ) -> Result<BTreeMap<String, Option<String>>, KafkaError>;
    async fn loggers(&self, at: &Endpoint, node: i32) -> Result<BTreeMap<String, String>, KafkaError>;
    async fn reassignments(&self, at: &Endpoint) -> Result<ByPartition<Reassignment>, KafkaError>;
    async fn sizes(&self, at: &Endpoint) -> Result<ByPartition<u64>, KafkaError>;
    async fn log_dirs(&self, at: &Endpoint, detail: LogDirDetail) -> Result<Vec<LogDir>, KafkaError>;
    /// Returns once the node has applied the metadata log up to this offset.
    async fn await_metadata(&self, at: &Endpoint, offset: i64) -> Result<(), KafkaError>;
    async fn brokers(&self, at: &Endpoint) -> Result<Vec<RegisteredBroker>, KafkaError>;
    async fn metadata_level(&self, at: &Endpoint) -> Result<MetadataLevel, KafkaError>;
    async fn coordinators_are_loading(&self, at: &Endpoint) -> Result<bool, KafkaError>;
}

/// Kafka validates the request, and applies nothing.
#[async_trait]
pub trait KafkaDryRuns: Send + Sync {
    async fn validate_config(&self, at: &Endpoint, node: i32, changes: &ConfigChanges) -> Result<(), KafkaError>;
    async fn validate_new_topics(&self, at: &Endpoint, topics: &[NewTopic<'static>]) -> Result<Results, KafkaError>;
    async fn validate_topic_configs(
        &self,
        at: &Endpoint,
        topics: &[(String, ConfigChanges)],
    ) -> Result<Results, KafkaError>;
    async fn validate_metadata_level(&self, at: &Endpoint, level: i16) -> Result<(), KafkaError>;
}

#[async_trait]
pub trait KafkaWrites: Send + Sync {
    async fn change(&self, at: &Endpoint, change: &KafkaChange) -> Result<(), KafkaError>;
}

#[derive(Clone, Default)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    /// Differs for each process behind the name, so that no connection to an earlier one is used again.
    pub process: String,
    pub credentials: Arc<Credentials>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum KafkaChange {
    /// `None` deletes a key.
    Config {
        target: ConfigTarget,
        changes: BTreeMap<String, Option<String>>,
    },
    ElectPreferredLeaders(Vec<(String, i32)>),
    AddVoter {
        id: i32,
        directory: Uuid,
        /// Kafka's name for the controllers' listener.
        listener: String,
        host: String,
    },
    RemoveVoter {
        id: i32,
        directory: Uuid,
    },
    /// A topic that has been deleted is fine.
    ConfigureTopics(Vec<(String, ConfigChanges)>),
    /// `None` cancels the partition's reassignment.
    Reassign(ByPartition<Option<Vec<i32>>>),
    /// To the log directory with that path, on the broker that is asked.
    MoveReplicas(ByPartition<String>),
    Unregister(i32),
    RaiseMetadata {
        level: i16,
    },
    MakeQuorumDynamic,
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
                write!(f, "elect the preferred leaders of {} partitions", partitions.len())
            }
            Self::AddVoter { id, .. } => write!(f, "add controller {id} to the voters"),
            Self::RemoveVoter { id, .. } => write!(f, "remove controller {id} from the voters"),
            Self::ConfigureTopics(topics) => {
                write!(f, "change the throttles or min.insync.replicas of {} topics", topics.len())
            }
            Self::Reassign(partitions) => write!(f, "reassign {} partitions", partitions.len()),
            Self::MoveReplicas(replicas) => write!(f, "choose the log directories of {} replicas", replicas.len()),
            Self::Unregister(id) => write!(f, "unregister broker {id}"),
            Self::RaiseMetadata { level, .. } => write!(f, "raise metadata.version to level {level}"),
            Self::MakeQuorumDynamic => f.write_str("make the quorum dynamic"),
        }
    }
}
