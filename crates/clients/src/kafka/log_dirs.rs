//! What is on a broker's volumes, and moving replicas between them.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use kafka_protocol::messages::{AlterReplicaLogDirsRequest, DescribeLogDirsRequest};

use super::{ByPartition, Connection, Error, error::accepted, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiskSpace {
    pub total_bytes: u64,
    pub usable_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogDirDetail {
    Space,
    SpaceAndReplicas,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LogDir {
    pub path: String,
    /// `None` if the broker has taken the directory offline. It then lists nothing in it.
    pub space: Option<DiskSpace>,
    /// The bytes of each replica.
    pub replicas: ByPartition<u64>,
    /// The same for the copies that are being made of replicas in other directories. Kafka calls them future replicas.
    pub arriving: ByPartition<u64>,
}

/// Each is about the broker that is asked.
impl Connection {
    /// The bytes of each replica. It fails while a log directory is offline, as that one's replicas would be left out.
    pub async fn describe_sizes(&mut self) -> Result<ByPartition<u64>, Error> {
        let mut sizes = ByPartition::new();
        for mut directory in self.describe_log_dirs(LogDirDetail::SpaceAndReplicas).await? {
            directory.space.ok_or(Error::Incomplete("a log directory that is offline"))?;
            sizes.append(&mut directory.replicas);
        }
        Ok(sizes)
    }

    /// There is at least one.
    pub async fn describe_log_dirs(&mut self, detail: LogDirDetail) -> Result<Vec<LogDir>, Error> {
        // No list at all means every topic.
        let topics = (detail == LogDirDetail::Space).then(Vec::new);
        let answer = self.call(&DescribeLogDirsRequest::default().with_topics(topics)).await?;
        accepted(answer.error_code, None)?;
        if answer.results.is_empty() {
            return Err(Error::Incomplete("a log directory"));
        }
        answer.results.iter().map(log_dir).collect()
    }

    /// Starts to move each replica to the log directory with that path. The one that it is in cancels a move. For a
    /// replica that the broker has yet to get, the broker remembers the choice until it restarts.
    pub async fn move_replicas(&mut self, targets: &ByPartition<String>) -> Result<(), Error> {
        let mut by_path = BTreeMap::<&str, BTreeMap<&str, Vec<i32>>>::new();
        for ((topic, index), path) in targets {
            by_path.entry(path).or_default().entry(topic).or_default().push(*index);
        }
        let topic = |(name, indexes): (&str, Vec<i32>)| {
            AlterReplicaLogDirTopic::default().with_name(text(name).into()).with_partitions(indexes)
        };
        let directories = by_path.into_iter().map(|(path, topics)| {
            AlterReplicaLogDir::default().with_path(text(path)).with_topics(topics.into_iter().map(topic).collect())
        });
        let answer = self.call(&AlterReplicaLogDirsRequest::default().with_dirs(directories.collect())).await?;
        let is_absent = |code: i16| {
            [ResponseError::ReplicaNotAvailable, ResponseError::UnknownTopicOrPartition]
                .iter()
                .any(|it| it.code() == code)
        };
        let codes = answer.results.iter().flat_map(|topic| &topic.partitions).map(|result| result.error_code);
        codes.filter(|code| !is_absent(*code)).try_for_each(|code| accepted(code, None))
    }
}

fn log_dir(answer: &DescribeLogDirsResult) -> Result<LogDir, Error> {
    let mut directory = LogDir { path: answer.log_dir.to_string(), ..LogDir::default() };
    if answer.error_code == ResponseError::KafkaStorageError.code() {
        return Ok(directory);
    }
    accepted(answer.error_code, None)?;
    let bytes = |reported: i64| u64::try_from(reported).map_err(|_| Error::Incomplete("the volume's size"));
    directory.space =
        Some(DiskSpace { total_bytes: bytes(answer.total_bytes)?, usable_bytes: bytes(answer.usable_bytes)? });
    for topic in &answer.topics {
        for partition in &topic.partitions {
            let list = if partition.is_future_key { &mut directory.arriving } else { &mut directory.replicas };
            let size = partition.partition_size.try_into().unwrap_or_default();
            list.insert((topic.name.to_string(), partition.partition_index), size);
        }
    }
    Ok(directory)
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsPartition, DescribeLogDirsTopic};

    use super::*;

    #[test]
    fn a_copy_under_way_is_no_replica_and_only_a_storage_error_means_offline() {
        let partition = |index, is_future| {
            let partition = DescribeLogDirsPartition::default().with_partition_index(index);
            partition.with_partition_size(5).with_is_future_key(is_future)
        };
        let partitions = vec![partition(0, false), partition(1, true)];
        let topic = DescribeLogDirsTopic::default().with_name(text("t").into()).with_partitions(partitions);
        let answer = DescribeLogDirsResult::default().with_total_bytes(9).with_usable_bytes(1).with_topics(vec![topic]);
        let found = log_dir(&answer).unwrap();
        let only = |index| ByPartition::from([(("t".to_owned(), index), 5)]);
        assert_eq!((found.replicas, found.arriving), (only(0), only(1)));

        let failing = |error: ResponseError| log_dir(&DescribeLogDirsResult::default().with_error_code(error.code()));
        assert_eq!(failing(ResponseError::KafkaStorageError), Ok(LogDir::default()));
        assert!(failing(ResponseError::UnknownServerError).is_err());
    }
}
