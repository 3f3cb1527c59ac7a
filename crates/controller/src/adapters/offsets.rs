use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures::FutureExt;
use quorate_clients::kafka::{ByGroup, ByPartition, LogPosition};

use crate::adapters::kafka::Connections;
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kafka_offsets::KafkaOffsetReads;

#[async_trait]
impl KafkaOffsetReads for Connections {
    async fn log_offsets(
        &self,
        at: &Endpoint,
        partitions: &BTreeSet<(String, i32)>,
        position: LogPosition,
    ) -> Result<ByPartition<Result<Option<i64>, KafkaError>>, KafkaError> {
        self.call("log_offsets", at, |connection| connection.list_offsets(partitions.clone(), position).boxed()).await
    }

    async fn groups(&self, at: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        self.call("groups", at, |connection| connection.list_groups().boxed()).await
    }

    async fn committed_offsets(
        &self,
        at: &Endpoint,
        groups: &[String],
    ) -> Result<ByGroup<ByPartition<i64>>, KafkaError> {
        let groups = BTreeSet::from_iter(groups.to_vec());
        self.call("committed_offsets", at, |connection| connection.committed_offsets(groups.clone()).boxed()).await
    }
}
