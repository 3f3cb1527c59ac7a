//! Partition reassignments.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, ListPartitionReassignmentsRequest,
    alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic},
    list_partition_reassignments_request::ListPartitionReassignmentsTopics,
};

use super::placement::is_deleted;
use super::topics::broker_ids;
use super::{ByPartition, Connection, Error, TopicLayout, error::accepted, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reassignment {
    /// All of them, including those in `adding` and `removing`.
    pub replicas: Vec<i32>,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

/// Send all of these to a broker.
impl Connection {
    /// Starts to reassign each partition to those replicas. Every partition is tried; the first refusal is returned.
    pub async fn reassign(&mut self, topic: &str, targets: &BTreeMap<i32, Vec<i32>>) -> Result<(), Error> {
        let targets = targets.iter().map(|(index, replicas)| ((topic.to_owned(), *index), Some(replicas.clone())));
        self.reassign_all(&targets.collect()).await
    }

    /// The same for any topics. `None` cancels a reassignment. It is no error if that has finished, or if the partition
    /// has been deleted.
    pub async fn reassign_all(&mut self, targets: &ByPartition<Option<Vec<i32>>>) -> Result<(), Error> {
        let mut by_topic = BTreeMap::<&str, Vec<_>>::new();
        for ((topic, index), replicas) in targets {
            let partition = ReassignablePartition::default().with_partition_index(*index);
            by_topic.entry(topic).or_default().push(partition.with_replicas(replicas.as_deref().map(broker_ids)));
        }
        let topics = (by_topic.into_iter()).map(|(name, partitions)| {
            ReassignableTopic::default().with_name(text(name).into()).with_partitions(partitions)
        });
        let request = AlterPartitionReassignmentsRequest::default()
            .with_topics(topics.collect())
            .with_timeout_ms(self.server_timeout_ms());
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        (answer.responses.iter().flat_map(|topic| &topic.partitions))
            .filter(|result| {
                result.error_code != ResponseError::NoReassignmentInProgress.code() && !is_deleted(result.error_code)
            })
            .try_for_each(|result| accepted(result.error_code, result.error_message.as_ref()))
    }

    /// The target replicas of each partition that is being reassigned.
    pub async fn reassignments(&mut self, topic: &TopicLayout) -> Result<BTreeMap<i32, Vec<i32>>, Error> {
        let asked = ListPartitionReassignmentsTopics::default()
            .with_name(text(&topic.name).into())
            .with_partition_indexes(topic.partitions.iter().map(|partition| partition.index).collect());
        let targets = self.list_reassignments(Some(vec![asked])).await?.into_iter().map(|((_, index), moving)| {
            (index, moving.replicas.into_iter().filter(|id| !moving.removing.contains(id)).collect())
        });
        Ok(targets.collect())
    }

    /// The active controller answers, so this is never older than a change that has returned.
    pub async fn all_reassignments(&mut self) -> Result<ByPartition<Reassignment>, Error> {
        self.list_reassignments(None).await
    }

    async fn list_reassignments(
        &mut self,
        topics: Option<Vec<ListPartitionReassignmentsTopics>>,
    ) -> Result<ByPartition<Reassignment>, Error> {
        let request =
            ListPartitionReassignmentsRequest::default().with_topics(topics).with_timeout_ms(self.server_timeout_ms());
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let ids = |brokers: &[BrokerId]| brokers.iter().map(|id| id.0).collect();
        let mut all = ByPartition::new();
        for topic in &answer.topics {
            for moving in &topic.partitions {
                let (adding, removing) = (ids(&moving.adding_replicas), ids(&moving.removing_replicas));
                let reassignment = Reassignment { replicas: ids(&moving.replicas), adding, removing };
                all.insert((topic.name.to_string(), moving.partition_index), reassignment);
            }
        }
        Ok(all)
    }
}
