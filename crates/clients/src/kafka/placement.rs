use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    DescribeConfigsRequest, ElectLeadersRequest, MetadataRequest, describe_configs_request::DescribeConfigsResource,
    elect_leaders_request::TopicPartitions, metadata_response::MetadataResponsePartition,
};

use super::{Connection, Error, connection::within, error::accepted, text};

pub(super) const TOPIC_RESOURCE: i8 = 2;
const PREFERRED_ELECTION: i8 = 0;
const MIN_IN_SYNC: &str = "min.insync.replicas";
const TOPICS_PER_REQUEST: usize = 1000;

/// Where every partition lives, as one broker sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placement {
    /// Unfenced brokers only, by id.
    pub brokers: Vec<Broker>,
    /// By name.
    pub topics: Vec<Topic>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    pub rack: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Topic {
    pub name: String,
    /// `min.insync.replicas` as configured, so it can exceed the number of replicas. `usize::MAX` if Kafka cannot tell.
    pub min_in_sync: usize,
    pub partitions: Vec<Partition>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    pub index: i32,
    pub leader: Option<i32>,
    /// The preferred leader comes first.
    pub replicas: Vec<i32>,
    /// The ISR, without offline replicas: Kafka can list a replica as both.
    pub in_sync: Vec<i32>,
    /// Replicas whose broker is down, or whose log directory has failed.
    pub offline: Vec<i32>,
}

impl Connection {
    /// Ask a broker. A gap in the answer is an error: a partition left out would look safe.
    pub async fn describe_placement(&mut self) -> Result<Placement, Error> {
        within(self.deadline(), self.read_placement()).await
    }

    /// Ask the active controller or any broker. Every partition is tried; the first refusal is
    /// returned. One that already has its preferred leader, or has been deleted, is fine.
    pub async fn elect_preferred_leaders(&mut self, partitions: &[(String, i32)]) -> Result<(), Error> {
        let mut by_topic = BTreeMap::<&str, Vec<i32>>::new();
        for (topic, index) in partitions {
            by_topic.entry(topic).or_default().push(*index);
        }
        let topics = by_topic
            .into_iter()
            .map(|(topic, indexes)| TopicPartitions::default().with_topic(text(topic).into()).with_partitions(indexes));
        let request = ElectLeadersRequest::default()
            .with_election_type(PREFERRED_ELECTION)
            .with_topic_partitions(Some(topics.collect()))
            .with_timeout_ms(self.server_timeout_ms());
        let answer = self.call(&request).await?;
        accepted(answer.error_code, None)?;
        let not_needed = ResponseError::ElectionNotNeeded.code();
        (answer.replica_election_results.iter())
            .flat_map(|topic| &topic.partition_result)
            .filter(|result| result.error_code != not_needed && !is_deleted(result.error_code))
            .try_for_each(|result| accepted(result.error_code, result.error_message.as_ref()))
    }

    async fn read_placement(&mut self) -> Result<Placement, Error> {
        let request = MetadataRequest::default().with_topics(None).with_allow_auto_topic_creation(false);
        let metadata = self.call(&request).await?;
        accepted(metadata.error_code, None)?;

        let mut listed = Vec::new();
        for topic in metadata.topics {
            if is_deleted(topic.error_code) {
                continue;
            }
            accepted(topic.error_code, None)?;
            let name = topic.name.ok_or(Error::Incomplete("a topic's name"))?;
            listed.push((name.0.to_string(), partitions(&topic.partitions)?));
        }
        listed.sort_by(|a, b| a.0.cmp(&b.0));

        let mut minimums = BTreeMap::new();
        for batch in listed.chunks(TOPICS_PER_REQUEST) {
            let names: Vec<_> = batch.iter().map(|(name, _)| name.as_str()).collect();
            minimums.extend(self.describe_min_in_sync(&names).await?);
        }
        let mut topics = Vec::new();
        for (name, partitions) in listed {
            let minimum = minimums.remove(&name);
            if let Some(min_in_sync) = minimum.ok_or(Error::Incomplete("a topic's settings"))? {
                topics.push(Topic { name, min_in_sync, partitions });
            }
        }

        let mut brokers: Vec<_> = (metadata.brokers.iter())
            .map(|broker| Broker { id: broker.node_id.0, rack: broker.rack.as_ref().map(ToString::to_string) })
            .collect();
        brokers.sort_by_key(|broker| broker.id);
        Ok(Placement { brokers, topics })
    }

    /// Each topic's `min.insync.replicas`, or `None` for one that has been deleted.
    async fn describe_min_in_sync(&mut self, topics: &[&str]) -> Result<Vec<(String, Option<usize>)>, Error> {
        let resources = topics.iter().map(|topic| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(text(*topic))
                .with_configuration_keys(Some(vec![text(MIN_IN_SYNC)]))
        });
        let request = DescribeConfigsRequest::default().with_resources(resources.collect());
        let answer = self.call(&request).await?;
        let minimums = answer.results.iter().map(|result| {
            let name = result.resource_name.to_string();
            if is_deleted(result.error_code) {
                return Ok((name, None));
            }
            // Kafka cannot parse this topic's settings. That must block restarts of its own brokers only.
            if result.error_code == ResponseError::UnknownServerError.code() {
                return Ok((name, Some(usize::MAX)));
            }
            accepted(result.error_code, result.error_message.as_ref())?;
            let minimum = (result.configs.iter())
                .find(|entry| entry.name.as_str() == MIN_IN_SYNC)
                .and_then(|entry| entry.value.as_ref()?.trim().parse().ok())
                .ok_or(Error::Incomplete("a topic's min.insync.replicas"))?;
            Ok((name, Some(minimum)))
        });
        minimums.collect()
    }
}

/// A partition's own error code only says that it has no reachable leader; its lists still hold.
pub(super) fn partitions(listed: &[MetadataResponsePartition]) -> Result<Vec<Partition>, Error> {
    let mut partitions: Vec<_> = (listed.iter())
        .map(|partition| Partition {
            index: partition.partition_index,
            leader: Some(partition.leader_id.0).filter(|id| *id >= 0),
            replicas: partition.replica_nodes.iter().map(|id| id.0).collect(),
            in_sync: (partition.isr_nodes.iter())
                .filter(|id| !partition.offline_replicas.contains(id))
                .map(|id| id.0)
                .collect(),
            offline: partition.offline_replicas.iter().map(|id| id.0).collect(),
        })
        .collect();
    partitions.sort_by_key(|partition| partition.index);
    let whole = (partitions.iter().zip(0..)).all(|(p, n)| p.index == n && !p.replicas.is_empty());
    if partitions.is_empty() || !whole {
        return Err(Error::Incomplete("a partition's replicas"));
    }
    Ok(partitions)
}

pub(super) fn is_deleted(code: i16) -> bool {
    code == ResponseError::UnknownTopicOrPartition.code()
}
