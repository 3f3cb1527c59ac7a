//! Reads the offsets of some of a cluster's topics, and those of the groups on them.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::Role;
use quorate_clients::kafka::{ByPartition, LogPosition, TopicLayout};

use crate::connectors::mirror::lag::Offsets;
use crate::dependents::cluster::Cluster;
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::reader::Reader;

/// The leaders of its partitions coordinate the groups.
const GROUPS_TOPIC: &str = "__consumer_offsets";
const GROUPS_PER_REQUEST: usize = 50;

pub type IsTaken<'a> = &'a (dyn Fn(&str) -> bool + Sync);
type Partitions = BTreeSet<(String, i32)>;

/// Fails unless all of it could be read, as a part would understate the lag. With no `groups`, none is read.
pub async fn observe(
    io: &Reader,
    cluster: &Cluster,
    topics: IsTaken<'_>,
    groups: Option<IsTaken<'_>>,
) -> Result<Offsets, KafkaError> {
    let ids = cluster.status.nodes.iter().filter(|node| node.roles.contains(&Role::Broker)).map(|node| node.id);
    let brokers = BTreeMap::from_iter(ids.zip(cluster.brokers()));
    let any_broker = cluster.broker().map_err(|_| KafkaError::NoLeader("the cluster".to_owned()))?;
    let layouts = io.batches.topics(&any_broker).await?;

    let mut offsets = Offsets::default();
    for (leader, led) in by_leader(&layouts, topics, &brokers)? {
        let starts = log_offsets(io, leader, &led, LogPosition::Start).await?;
        let ends = log_offsets(io, leader, &led, LogPosition::End).await?;
        offsets.logs.extend(starts.into_iter().zip(ends.into_values()).map(|((key, start), end)| (key, start..end)));
    }
    let Some(groups) = groups else { return Ok(offsets) };

    for (coordinator, _) in by_leader(&layouts, &is_groups_topic, &brokers)? {
        let mut listed = Vec::from_iter(io.offsets.groups(coordinator).await?.into_keys());
        listed.retain(|group| groups(group));
        for some in listed.chunks(GROUPS_PER_REQUEST) {
            for (group, committed) in io.offsets.committed_offsets(coordinator, some).await? {
                let mut committed = committed?;
                committed.retain(|partition, _| offsets.logs.contains_key(partition));
                if !committed.is_empty() {
                    offsets.groups.insert(group, committed);
                }
            }
        }
    }
    Ok(offsets)
}

fn is_groups_topic(topic: &str) -> bool {
    topic == GROUPS_TOPIC
}

fn by_leader<'a>(
    layouts: &[TopicLayout],
    topics: IsTaken<'_>,
    brokers: &'a BTreeMap<i32, Endpoint>,
) -> Result<Vec<(&'a Endpoint, Partitions)>, KafkaError> {
    let mut led = BTreeMap::new();
    for topic in layouts.iter().filter(|topic| topics(&topic.name)) {
        for partition in &topic.partitions {
            let leader = partition.leader.and_then(|id| brokers.get_key_value(&id));
            let (id, at) = leader.ok_or_else(|| KafkaError::NoLeader(format!("{}-{}", topic.name, partition.index)))?;
            let (_, partitions) = led.entry(*id).or_insert_with(|| (at, Partitions::new()));
            partitions.insert((topic.name.clone(), partition.index));
        }
    }
    Ok(led.into_values().collect())
}

/// One for each partition.
async fn log_offsets(
    io: &Reader,
    leader: &Endpoint,
    partitions: &Partitions,
    position: LogPosition,
) -> Result<ByPartition<i64>, KafkaError> {
    let mut answers = io.offsets.log_offsets(leader, partitions, position).await?;
    let mut offsets = ByPartition::new();
    for partition in partitions {
        let offset = answers.remove(partition).transpose()?.flatten();
        offsets.insert(partition.clone(), offset.ok_or(KafkaError::Incomplete("an offset"))?);
    }
    Ok(offsets)
}
