//! `/topics/{name}/records`.

use std::ops::Range;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, Query, State};
use quorate_clients::kafka::LogPosition;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList, types::RDKafkaErrorCode};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, oneshot};
use utoipa::{IntoParams, ToSchema};

use crate::error::{ApiError, Code, Result};
use crate::record::{Record, Uncommitted};
use crate::{Server, lookup, names::TopicName, paging};

const CLIENT_ID: &str = "quorate-admin-server";
const LARGEST_PAGE: usize = 1 << 20;
const LONGEST_READ: Duration = Duration::from_secs(10);

/// Each consumer has its own threads and buffers.
static CONSUMERS: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Browse {
    partition: i32,
    /// The partition's first if left out, or if that one has expired.
    #[param(minimum = 0)]
    offset: Option<i64>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// `uncommitted` adds the records of open and aborted transactions, and marks them.
    #[param(inline)]
    isolation: Option<Isolation>,
}

#[derive(Clone, Copy, PartialEq, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Isolation {
    #[default]
    Committed,
    Uncommitted,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    items: Vec<Record>,
    start_offset: i64,
    end_offset: i64,
    /// Pass this as `offset`. Null at the partition's end, or where an open transaction begins.
    next: Option<i64>,
}

struct Read {
    topic: String,
    partition: i32,
    offsets: Range<i64>,
    limit: usize,
}

/// Read a partition's committed records.
#[utoipa::path(
    get, path = "/topics/{name}/records", params(("name" = String, Path), Browse),
    responses((status = OK, body = Records))
)]
pub async fn browse_records(
    State(server): State<Server>,
    Path(name): Path<TopicName>,
    Query(browse): Query<Browse>,
) -> Result<Json<Records>> {
    let limit = paging::limit(browse.limit)?;
    let client = server.kafka.client();
    let topic = lookup::topic(&client, &name).await?;
    let partition = [(name.as_str(), lookup::partition(&topic, browse.partition)?)];
    let mut bounds = [0; 2];
    for (bound, position) in bounds.iter_mut().zip([LogPosition::Start, LogPosition::End]) {
        let found = lookup::offsets(&client, &partition, position).await?;
        *bound = found.into_values().next().unwrap_or(0);
    }
    let [start_offset, end_offset] = bounds;
    let offset = browse.offset.unwrap_or(start_offset);
    if !(0..=end_offset).contains(&offset) {
        return Err(Code::Invalid.with(format!("there is no offset {offset}; give {start_offset} to {end_offset}")));
    }
    let offsets = offset.max(start_offset)..end_offset;
    if offsets.is_empty() {
        return Ok(Json(Records { items: Vec::new(), start_offset, end_offset, next: None }));
    }

    let read = Read { topic: topic.name.clone(), partition: browse.partition, offsets, limit };
    let credentials = server.kafka.credentials().map_err(internal)?;
    let config = server.kafka.client_config(&credentials, CLIENT_ID);
    let permit = CONSUMERS.acquire().await.map_err(internal)?;
    let (answer, answered) = oneshot::channel();
    // The permit lasts until the consumer has closed, which the caller need not wait for.
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let isolation = browse.isolation.unwrap_or_default();
        let consumer = read.consumer(config.clone(), isolation);
        let mut page = consumer.as_ref().map_err(internal).and_then(|consumer| read.page(consumer));
        if isolation == Isolation::Uncommitted {
            page = page.and_then(|(mut records, next)| read.mark(config, &mut records).map(|()| (records, next)));
        }
        drop(answer.send(page));
    });
    let (items, next) = answered.await.map_err(internal)??;
    Ok(Json(Records { items, start_offset, end_offset, next }))
}

impl Read {
    fn consumer(&self, mut config: ClientConfig, isolation: Isolation) -> KafkaResult<BaseConsumer> {
        let consumer: BaseConsumer = config
            // librdkafka wants one even for manual assignment. The group is never joined or committed to.
            .set("group.id", CLIENT_ID)
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true")
            .set("auto.offset.reset", "earliest")
            .set(
                "isolation.level",
                if isolation == Isolation::Committed { "read_committed" } else { "read_uncommitted" },
            )
            .set("fetch.wait.max.ms", "100")
            .set("fetch.queue.backoff.ms", "10")
            .set("queued.min.messages", self.limit.to_string())
            .set("queued.max.messages.kbytes", "1024")
            .set("max.partition.fetch.bytes", "262144")
            .create()?;
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(&self.topic, self.partition, Offset::Offset(self.offsets.start))?;
        consumer.assign(&assignment)?;
        Ok(consumer)
    }

    /// A consumer is not told what became of a record's transaction, so a second one reads what is committed.
    fn mark(&self, config: ClientConfig, records: &mut [Record]) -> Result<()> {
        let unavailable = || Code::KafkaUnavailable.with("cannot tell which records are committed; try again");
        let consumer = self.consumer(config, Isolation::Committed).map_err(internal)?;
        let deadline = Instant::now() + LONGEST_READ;
        let (_, stable) =
            consumer.fetch_watermarks(&self.topic, self.partition, LONGEST_READ).map_err(|_| unavailable())?;
        let mut committed = -1;
        for record in records {
            while committed < record.offset && record.offset < stable {
                match consumer.poll(deadline.checked_duration_since(Instant::now()).ok_or_else(unavailable)?) {
                    Some(Ok(message)) => committed = message.offset(),
                    Some(Err(KafkaError::PartitionEOF(_))) => committed = i64::MAX,
                    _ => {}
                }
            }
            record.uncommitted = match record.offset {
                offset if offset >= stable => Some(Uncommitted::Pending),
                offset => (offset != committed).then_some(Uncommitted::Aborted),
            };
        }
        Ok(())
    }

    /// The records, and where the next page starts.
    fn page(&self, consumer: &BaseConsumer) -> Result<(Vec<Record>, Option<i64>)> {
        let deadline = Instant::now() + LONGEST_READ;
        let (mut records, mut weight, mut next) = (Vec::new(), 0, self.offsets.start);
        let mut failure = None;
        while records.len() < self.limit && weight < LARGEST_PAGE && next < self.offsets.end {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
            match consumer.poll(left) {
                Some(Ok(message)) => {
                    let record = Record::new(&message);
                    (weight, next) = (weight + record.weight(), record.offset + 1);
                    records.push(record);
                }
                // Transaction markers and compaction leave offsets without records.
                Some(Err(KafkaError::PartitionEOF(_))) => return Ok((records, None)),
                Some(Err(error)) if error.rdkafka_error_code() == Some(RDKafkaErrorCode::TopicAuthorizationFailed) => {
                    return Err(
                        Code::Forbidden.with("Kafka refused; its ACLs must let the admin server read the topic")
                    );
                }
                // librdkafka reports what it goes on to recover from, such as another broker being down.
                Some(Err(error)) => failure = Some(error.to_string()),
                None => {}
            }
        }
        let position = consumer.position().ok().and_then(|all| all.elements().first()?.offset().to_raw());
        // Aborted records may fill all the time that a page has.
        next = next.max(position.unwrap_or_default());
        if next == self.offsets.start {
            let cause = failure.unwrap_or_else(|| "no answer in time".into());
            return Err(Code::KafkaUnavailable.with(format!("cannot read: {cause}; check the leader, and try again")));
        }
        Ok((records, (next < self.offsets.end).then_some(next)))
    }
}

fn internal(error: impl std::fmt::Display) -> ApiError {
    tracing::error!("cannot run a consumer: {error:#}");
    Code::Internal.with("cannot run a consumer; the admin server's log says why")
}
