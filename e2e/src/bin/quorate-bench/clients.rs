//! What a producer and a consumer group notice while something happens to their cluster.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Cluster, block_on, eventually};
use rdkafka::Message;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use tokio::task::JoinSet;

const TOPIC: &str = "latency";
const PARTITIONS: i32 = 12;
const BETWEEN_RECORDS: Duration = Duration::from_millis(50);
const CONSUMERS: usize = 2;

/// By the number that is the record's value.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<BTreeMap<i32, Record>>>);

#[derive(Clone, Copy)]
struct Record {
    sent: Instant,
    acknowledged: Option<Instant>,
    consumed: Option<Instant>,
}

impl Journal {
    fn records(&self) -> MutexGuard<'_, BTreeMap<i32, Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, number: i32, change: impl FnOnce(&mut Record)) {
        self.records().entry(number).and_modify(change);
    }
}

/// They run until this is dropped.
pub struct Clients {
    journal: Journal,
    _tasks: JoinSet<()>,
}

pub struct Latency {
    /// How long each record took to be acknowledged, shortest first.
    sends: Vec<Duration>,
    /// The longest that an acknowledged record waited for the group.
    pub longest_pause: Duration,
}

impl Clients {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        cluster.ensure_topic(TOPIC, PARTITIONS, -1)?;
        let (config, journal) = (cluster.client_config()?, Journal::default());
        let tasks = block_on(async {
            let mut tasks = JoinSet::new();
            let producer = config.clone().set("acks", "all").set("enable.idempotence", "true").create()?;
            tasks.spawn(produce(producer, journal.clone()));
            for _ in 0..CONSUMERS {
                let consumer: StreamConsumer =
                    config.clone().set("group.id", TOPIC).set("auto.offset.reset", "earliest").create()?;
                consumer.subscribe(&[TOPIC])?;
                tasks.spawn(consume(consumer, journal.clone()));
            }
            anyhow::Ok(tasks)
        })?;
        Ok(Self { journal, _tasks: tasks })
    }

    /// Covers the records that are sent while `work` runs. Fails if one of them is refused or never arrives.
    pub fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Latency)> {
        let start = Instant::now();
        let outcome = work()?;
        let period = start..Instant::now();
        let times = eventually("every record is acknowledged and consumed", || {
            let records = self.journal.records();
            let sent = records.values().filter(|record| period.contains(&record.sent));
            sent.map(|record| {
                let acknowledged = record.acknowledged.context("one is not acknowledged")?;
                let consumed = record.consumed.context("one is not consumed")?;
                Ok((acknowledged - record.sent, consumed.saturating_duration_since(acknowledged)))
            })
            .collect::<Result<Vec<_>>>()
        })?;
        let (mut sends, waits): (Vec<_>, Vec<_>) = times.into_iter().unzip();
        ensure!(!sends.is_empty(), "no record was sent");
        sends.sort();
        Ok((outcome, Latency { sends, longest_pause: waits.into_iter().max().unwrap_or_default() }))
    }
}

impl Latency {
    pub fn percentile(&self, percent: usize) -> Duration {
        self.sends[(self.sends.len() * percent).div_ceil(100) - 1]
    }

    pub fn slowest(&self) -> Duration {
        self.percentile(100)
    }
}

impl std::fmt::Display for Latency {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (count, median, p99, slowest) =
            (self.sends.len(), self.percentile(50), self.percentile(99), self.slowest());
        write!(formatter, "{count} sends, median {median:.0?}, p99 {p99:.0?}, slowest {slowest:.0?}; ")?;
        write!(formatter, "the group's longest pause {:.0?}", self.longest_pause)
    }
}

/// Sends on a schedule, so that a slow record does not hold back, and so hide, those after it.
async fn produce(producer: FutureProducer, journal: Journal) {
    let mut ticks = tokio::time::interval(BETWEEN_RECORDS);
    for number in 0.. {
        let sent = ticks.tick().await.into_std();
        journal.records().insert(number, Record { sent, acknowledged: None, consumed: None });
        let (producer, journal) = (producer.clone(), journal.clone());
        tokio::spawn(async move {
            let value = number.to_string();
            let record = FutureRecord::<(), _>::to(TOPIC).partition(number % PARTITIONS).payload(&value);
            if producer.send(record, Duration::ZERO).await.is_ok() {
                journal.update(number, |record| record.acknowledged = Some(Instant::now()));
            }
        });
    }
}

async fn consume(consumer: StreamConsumer, journal: Journal) {
    loop {
        // An error only says that a broker is away.
        let Ok(message) = consumer.recv().await else { continue };
        if let Some(number) = message.payload_view::<str>().and_then(|value| value.ok()?.parse().ok()) {
            journal.update(number, |record| record.consumed = record.consumed.or(Some(Instant::now())));
        }
    }
}
