use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use quorate_clients::kafka::{
    AlterMode, ByPartition, ConfigChanges, ConfigEntry, ConfigTarget, Connection, ControllerView, LogDir, LogDirDetail,
    MetadataLevel, NewTopic, Placement, Pool, Quorum, Reassignment, RegisteredBroker, ResponseError, Results, Target,
};
use quorate_node_spec::CONTROLLER_PORT;

use crate::adapters::lease::LeaseDeadline;
use crate::adapters::spans::traced;
use crate::ports::kafka::{Endpoint, KafkaChange, KafkaDryRuns, KafkaError, KafkaReads, KafkaWrites};

const TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough to span the reconciles of a rolling restart, which follow each other closely.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

pub struct Connections {
    pool: Pool,
    pub lease: LeaseDeadline,
}

impl Connections {
    pub fn new(lease: LeaseDeadline) -> Self {
        Self { pool: Pool::new(TIMEOUT, MAX_IDLE_TIME), lease }
    }

    /// The pool may send `request` twice. That is harmless for every request of the operator's, even for adding or
    /// removing a voter, which names the voter's directory id.
    pub async fn call<T>(
        &self,
        name: &str,
        at: &Endpoint,
        request: impl for<'a> Fn(&'a mut Connection) -> BoxFuture<'a, Result<T, KafkaError>>,
    ) -> Result<T, KafkaError> {
        let target = Target { host: &at.host, port: at.port, process: &at.process, credentials: &at.credentials };
        traced(("kafka", name, &at.host), self.pool.call(target, request)).await
    }
}

#[async_trait]
impl KafkaReads for Connections {
    async fn describe_controller(&self, at: &Endpoint) -> Result<ControllerView, KafkaError> {
        self.call("describe_controller", at, |connection| connection.describe_controller().boxed()).await
    }

    async fn quorum(&self, at: &Endpoint) -> Result<Quorum, KafkaError> {
        self.call("quorum", at, |connection| connection.describe_quorum().boxed()).await
    }

    async fn placement(&self, at: &Endpoint) -> Result<Placement, KafkaError> {
        self.call("placement", at, |connection| connection.describe_placement().boxed()).await
    }

    async fn node_config(
        &self,
        at: &Endpoint,
        node: i32,
        keys: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, KafkaError> {
        self.call("node_config", at, |connection| {
            let keys = keys.to_vec();
            async move { connection.describe_node_config(node, &keys).await }.boxed()
        })
        .await
    }

    async fn cluster_defaults(&self, at: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        self.call("cluster_defaults", at, |connection| connection.describe_cluster_defaults().boxed()).await
    }

    async fn dynamic_config(
        &self,
        at: &Endpoint,
        node: Option<i32>,
    ) -> Result<BTreeMap<String, Option<String>>, KafkaError> {
        self.call("dynamic_config", at, |connection| connection.describe_dynamic_config(node).boxed()).await
    }

    async fn loggers(&self, at: &Endpoint, node: i32) -> Result<BTreeMap<String, String>, KafkaError> {
        self.call("loggers", at, |connection| connection.describe_loggers(node).boxed()).await
    }

    async fn reassignments(&self, at: &Endpoint) -> Result<ByPartition<Reassignment>, KafkaError> {
        self.call("reassignments", at, |connection| connection.all_reassignments().boxed()).await
    }

    async fn sizes(&self, at: &Endpoint) -> Result<ByPartition<u64>, KafkaError> {
        self.call("sizes", at, |connection| connection.describe_sizes().boxed()).await
    }

    async fn log_dirs(&self, at: &Endpoint, detail: LogDirDetail) -> Result<Vec<LogDir>, KafkaError> {
        self.call("log_dirs", at, |connection| connection.describe_log_dirs(detail).boxed()).await
    }

    async fn await_metadata(&self, at: &Endpoint, offset: i64) -> Result<(), KafkaError> {
        self.call("await_metadata", at, |connection| connection.await_metadata(offset).boxed()).await
    }

    async fn brokers(&self, at: &Endpoint) -> Result<Vec<RegisteredBroker>, KafkaError> {
        self.call("brokers", at, |connection| connection.describe_brokers().boxed()).await
    }

    async fn metadata_level(&self, at: &Endpoint) -> Result<MetadataLevel, KafkaError> {
        self.call("metadata_level", at, |connection| connection.describe_metadata_level().boxed()).await
    }

    async fn coordinators_are_loading(&self, at: &Endpoint) -> Result<bool, KafkaError> {
        self.call("coordinators_are_loading", at, |connection| connection.coordinators_are_loading().boxed()).await
    }
}

#[async_trait]
impl KafkaDryRuns for Connections {
    async fn validate_config(&self, at: &Endpoint, node: i32, changes: &ConfigChanges) -> Result<(), KafkaError> {
        self.call("validate_config", at, |connection| {
            let changes = changes.clone();
            async move { connection.alter_config(ConfigTarget::Node(node), &changes, AlterMode::ValidateOnly).await }
                .boxed()
        })
        .await
    }

    async fn validate_new_topics(&self, at: &Endpoint, topics: &[NewTopic<'static>]) -> Result<Results, KafkaError> {
        self.call("validate_new_topics", at, |connection| {
            let topics = topics.to_vec();
            async move { connection.validate_new_topics(&topics).await }.boxed()
        })
        .await
    }

    async fn validate_topic_configs(
        &self,
        at: &Endpoint,
        topics: &[(String, ConfigChanges)],
    ) -> Result<Results, KafkaError> {
        self.call("validate_topic_configs", at, |connection| {
            let topics = topics.to_vec();
            async move { connection.alter_topic_configs(&topics, AlterMode::ValidateOnly).await }.boxed()
        })
        .await
    }

    async fn validate_metadata_level(&self, at: &Endpoint, level: i16) -> Result<(), KafkaError> {
        self.call("validate_metadata_level", at, |connection| {
            connection.raise_metadata_level(level, AlterMode::ValidateOnly).boxed()
        })
        .await
    }
}

#[async_trait]
impl KafkaWrites for Connections {
    async fn change(&self, at: &Endpoint, change: &KafkaChange) -> Result<(), KafkaError> {
        if !self.lease.holds() {
            return Err(KafkaError::Closed);
        }
        self.call("change", at, |connection| make(connection, change.clone()).boxed()).await
    }
}

async fn make(connection: &mut Connection, change: KafkaChange) -> Result<(), KafkaError> {
    match change {
        KafkaChange::Config { target, changes } => connection.alter_config(target, &changes, AlterMode::Apply).await,
        KafkaChange::ElectPreferredLeaders(partitions) => connection.elect_preferred_leaders(&partitions).await,
        KafkaChange::AddVoter { id, directory, listener, host } => {
            connection.add_voter(id, directory, &listener, &host, CONTROLLER_PORT).await
        }
        KafkaChange::RemoveVoter { id, directory } => connection.remove_voter(id, directory).await,
        KafkaChange::ConfigureTopics(topics) => {
            let results = connection.alter_topic_configs(&topics, AlterMode::Apply).await?;
            let mut refusals = results.into_iter().filter_map(Result::err);
            refusals.find(|error| error.refusal() != Some(ResponseError::UnknownTopicOrPartition)).map_or(Ok(()), Err)
        }
        KafkaChange::Reassign(targets) => connection.reassign_all(&targets).await,
        KafkaChange::MoveReplicas(targets) => connection.move_replicas(&targets).await,
        KafkaChange::Unregister(id) => connection.unregister_broker(id).await,
        KafkaChange::RaiseMetadata { level } => connection.raise_metadata_level(level, AlterMode::Apply).await,
        KafkaChange::MakeQuorumDynamic => connection.make_quorum_dynamic().await,
    }
}
