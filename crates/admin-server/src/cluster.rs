//! Finds the broker that each question is for.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use quorate_clients::kafka::{ByPartition, Connection, Error, Group, LogPosition, Partition, TopicLayout};
use quorate_companion::Kafka;
use tokio::time::sleep;

use crate::error::{Code, Result};
use crate::names::{GroupId, TopicName};

const COORDINATOR_ATTEMPTS: u32 = 40;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);

pub async fn topic(broker: &mut Connection, name: &TopicName) -> Result<TopicLayout> {
    let missing = || Code::NotFound.with(format!("there is no topic {}; see /api/v1/topics", name.as_str()));
    broker.describe_topic(name.as_str()).await?.ok_or_else(missing)
}

pub fn partition(topic: &TopicLayout, index: i32) -> Result<&Partition> {
    topic.partitions.iter().find(|partition| partition.index == index).ok_or_else(|| {
        let last = topic.partitions.len() - 1;
        Code::NotFound.with(format!("{} has no partition {index}; give 0 to {last}", topic.name))
    })
}

/// The group, and a connection to its coordinator.
pub async fn group(kafka: &Kafka, broker: &mut Connection, id: &GroupId) -> Result<(Group, Connection)> {
    let mut attempt = 1;
    loop {
        match ask_coordinator(kafka, broker, id.as_str()).await {
            Ok((Some(group), coordinator)) => return Ok((group, coordinator)),
            Ok((None, _)) => {
                let message = format!("there is no consumer group {:?}; see /api/v1/consumer-groups", id.as_str());
                return Err(Code::NotFound.with(message));
            }
            // A coordinator that has just been elected loads its groups first.
            Err(error) if attempt < COORDINATOR_ATTEMPTS && error.refusal().is_some_and(|why| why.is_retriable()) => {
                attempt += 1;
                sleep(BETWEEN_ATTEMPTS).await;
            }
            Err(error) => return Err(error.into()),
        }
    }
}

async fn ask_coordinator(
    kafka: &Kafka,
    broker: &mut Connection,
    id: &str,
) -> std::result::Result<(Option<Group>, Connection), Error> {
    let mut coordinator = kafka.connect(&broker.find_coordinator(id).await?).await?;
    Ok((coordinator.describe_group(id).await?, coordinator))
}

pub struct Offsets {
    pub found: ByPartition<i64>,
    failure: Option<crate::error::ApiError>,
}

impl Offsets {
    /// Fails unless every partition's leader answered.
    pub fn complete(self) -> Result<ByPartition<i64>> {
        self.failure.map_or(Ok(self.found), Err)
    }
}

/// Asks each partition's leader.
pub async fn offsets<'a>(
    kafka: &Kafka,
    broker: &mut Connection,
    partitions: impl IntoIterator<Item = (&'a str, &'a Partition)>,
    position: LogPosition,
) -> Result<Offsets> {
    let mut by_leader = BTreeMap::<Option<i32>, Vec<_>>::new();
    for (topic, partition) in partitions {
        by_leader.entry(partition.leader).or_default().push((topic.to_owned(), partition.index));
    }
    let brokers = broker.describe_brokers().await?;
    let mut questions = Vec::new();
    for (leader, led) in by_leader {
        let address = brokers.iter().find(|broker| Some(broker.id) == leader).map(|broker| broker.address.clone());
        questions.push(async move {
            let Some(address) = address else {
                let (topic, index) = &led[0];
                return Err(Code::KafkaUnavailable.with(format!("{topic}-{index} has no leader; start its brokers")));
            };
            Ok(kafka.connect(&address).await?.list_offsets(&led, position).await?)
        });
    }
    let mut offsets = Offsets { found: ByPartition::new(), failure: None };
    for answer in join_all(questions).await {
        match answer {
            Ok(found) => offsets.found.extend(found),
            Err(error) => offsets.failure = Some(error),
        }
    }
    Ok(offsets)
}
