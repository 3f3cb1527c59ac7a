//! Writing and reading records whose values matter.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::{block_on, eventually};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, PartialEq)]
pub struct Record {
    pub key: String,
    pub value: String,
    pub millis: i64,
}

fn consumer(config: &ClientConfig, group: &str) -> Result<BaseConsumer> {
    let mut config = config.clone();
    config.set("group.id", group).set("enable.auto.commit", "false").set("enable.partition.eof", "true");
    Ok(config.set("fetch.wait.max.ms", "50").create()?)
}

/// Reads from `start` until every partition is at its end, or it has `most` records.
fn poll(consumer: &BaseConsumer, topic: &str, partitions: &[i32], start: Offset, most: usize) -> Result<Vec<Record>> {
    let mut assignment = TopicPartitionList::new();
    partitions.iter().try_for_each(|partition| assignment.add_partition_offset(topic, *partition, start))?;
    consumer.assign(&assignment)?;

    let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
    let (began, mut unfinished, mut records) = (Instant::now(), BTreeSet::from_iter(partitions), Vec::new());
    while !unfinished.is_empty() && records.len() < most {
        ensure!(began.elapsed() < PATIENCE, "the partitions {unfinished:?} of {topic} were not read to their end");
        match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(message)) => records.push(Record {
                key: text(message.key()),
                value: text(message.payload()),
                millis: message.timestamp().to_millis().unwrap_or_default(),
            }),
            Some(Err(KafkaError::PartitionEOF(ended))) => unfinished.retain(|partition| **partition != ended),
            Some(Err(error)) => return Err(error).with_context(|| format!("cannot read {topic}")),
            None => {}
        }
    }
    Ok(records)
}

/// All that the topic has now, in order within each partition. It fails if there is no such topic.
pub fn read(config: &ClientConfig, topic: &str) -> Result<Vec<Record>> {
    let consumer = consumer(config, "unused")?;
    let metadata = consumer.fetch_metadata(Some(topic), PATIENCE)?;
    let partitions = metadata.topics().first().context("no metadata")?.partitions();
    let partitions = Vec::from_iter(partitions.iter().map(|partition| partition.id()));
    ensure!(!partitions.is_empty(), "there is no topic {topic}");
    poll(&consumer, topic, &partitions, Offset::Beginning, usize::MAX)
}

/// Goes on from the group's offset for at most `most` records, commits, and returns their values.
pub fn consume(config: &ClientConfig, group: &str, topic: &str, partition: i32, most: usize) -> Result<Vec<String>> {
    // A cluster's first group has to wait while Kafka creates the offsets topic.
    eventually(&format!("{group} has read {topic}"), || {
        let consumer = consumer(config, group)?;
        let records = poll(&consumer, topic, &[partition], Offset::Stored, most)?;
        if !records.is_empty() {
            consumer.commit_consumer_state(CommitMode::Sync)?;
        }
        Ok(records.into_iter().map(|record| record.value).collect())
    })
}

/// Each is a partition and a value. They keep their order.
pub fn write(config: &ClientConfig, topic: &str, records: &[(i32, String)]) -> Result<()> {
    let producer: FutureProducer = config.clone().set("enable.idempotence", "true").create()?;
    let mut deliveries = Vec::new();
    for (partition, value) in records {
        let record = FutureRecord::<(), _>::to(topic).partition(*partition).payload(value);
        deliveries.push(producer.send_result(record).map_err(|(error, _)| error)?);
    }
    for delivery in deliveries {
        block_on(delivery)?.map_err(|(error, _)| anyhow!("a record was not acknowledged: {error}"))?;
    }
    Ok(())
}

/// In each of the topic's partitions.
pub fn delete_before(config: &ClientConfig, topic: &str, partitions: i32, offset: i64) -> Result<()> {
    let admin: AdminClient<DefaultClientContext> = config.create()?;
    let mut starts = TopicPartitionList::new();
    (0..partitions).try_for_each(|partition| starts.add_partition_offset(topic, partition, Offset::Offset(offset)))?;
    let answer = block_on(admin.delete_records(&starts, &AdminOptions::new()))?;
    for partition in answer.elements() {
        partition.error()?;
    }
    Ok(())
}
