//! Kafka's offsets, from which a mirror's lag follows.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use quorate_clients::kafka::{ByGroup, ByPartition, LogPosition};

use crate::ports::kafka::{Endpoint, KafkaError};

/// Each call is one request.
#[async_trait]
pub trait KafkaOffsetReads: Send + Sync {
    /// Ask the partitions' leader.
    async fn log_offsets(
        &self,
        at: &Endpoint,
        partitions: &BTreeSet<(String, i32)>,
        position: LogPosition,
    ) -> Result<ByPartition<Result<Option<i64>, KafkaError>>, KafkaError>;

    /// The state of each consumer group that this broker coordinates.
    async fn groups(&self, at: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError>;

    /// Ask the groups' coordinator.
    async fn committed_offsets(
        &self,
        at: &Endpoint,
        groups: &[String],
    ) -> Result<ByGroup<ByPartition<i64>>, KafkaError>;
}
