//! Looks up what a request names. A topic, partition or group that does not exist is a 404.

use quorate_clients::kafka::{ByGroup, ByPartition, Client, Error, Group, LogPosition, Partition, TopicLayout};

use crate::error::{ApiError, Code, Result};
use crate::names::{GroupId, TopicName};

pub async fn topic(client: &Client, name: &TopicName) -> Result<TopicLayout> {
    client.describe_topics(&[name.as_str().to_owned()]).await?.pop().ok_or_else(|| no_such_topic(name))
}

pub fn no_such_topic(name: &TopicName) -> ApiError {
    Code::NotFound.with(format!("there is no topic {}; see /api/v1/topics", name.as_str()))
}

pub fn partition(topic: &TopicLayout, index: i32) -> Result<&Partition> {
    topic.partitions.iter().find(|partition| partition.index == index).ok_or_else(|| {
        let last = topic.partitions.len() - 1;
        Code::NotFound.with(format!("{} has no partition {index}; give 0 to {last}", topic.name))
    })
}

pub async fn group(client: &Client, id: &GroupId) -> Result<Group> {
    result_for(id, client.describe_groups([id.as_str().to_owned()].into()).await)?.ok_or_else(|| {
        Code::NotFound.with(format!("there is no consumer group {:?}; see /api/v1/consumer-groups", id.as_str()))
    })
}

pub async fn committed_offsets(client: &Client, id: &GroupId) -> Result<ByPartition<i64>> {
    result_for(id, client.committed_offsets([id.as_str().to_owned()].into()).await)
}

/// Fails unless every partition's leader answers. A partition is left out if it has no record at or after the time
/// asked for.
pub async fn offsets(
    client: &Client,
    partitions: &[(&str, &Partition)],
    position: LogPosition,
) -> Result<ByPartition<i64>> {
    let mut offsets = ByPartition::new();
    for (partition, result) in client.list_offsets(partitions, position).await? {
        offsets.extend(result?.map(|offset| (partition, offset)));
    }
    Ok(offsets)
}

fn result_for<T>(id: &GroupId, mut results: ByGroup<T>) -> Result<T> {
    Ok(results.remove(id.as_str()).ok_or(Error::Incomplete("the group"))??)
}
