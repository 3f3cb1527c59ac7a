//! One record through each partition, again and again.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use futures::future::join_all;
use futures::stream::{self, StreamExt};
use quorate_clients::kafka::{Partition, TopicLayout};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout_at};

use crate::producer::{Producer, Producers};
use crate::reader::{Written, read_back};
use crate::{Canary, status::Round, topic::Topic};

/// Rounds overlap, so that one slow broker does not pause the others.
const MOST_ROUNDS_UNDER_WAY: usize = 32;

pub async fn run(canary: &Canary) {
    let producers = Producers::default();
    let mut ticks = interval(canary.settings.reconcile_interval_ms);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    stream::poll_fn(|context| ticks.poll_tick(context).map(Some))
        .for_each_concurrent(MOST_ROUNDS_UNDER_WAY, |_| async {
            let finished = round(canary, &producers).await;
            let mut history = canary.history.lock().await;
            match finished {
                Some(round) => history.record(round, Instant::now()),
                None => history.withdraw_last_round(),
            }
        })
        .await;
}

/// `None` if the round says nothing about Kafka, as when the topic is someone else's or is recreated meanwhile.
async fn round(canary: &Canary, producers: &Producers) -> Option<Round> {
    let started = Instant::now();
    let deadline = started + canary.settings.delivery_timeout_ms;
    let mut view = canary.view.subscribe();
    let seen = timeout_at(deadline, view.wait_for(|view| !matches!(view.topic, Topic::Unseen))).await;
    let layout = match seen.ok().and_then(Result::ok).map(|view| view.topic.clone()).unwrap_or_default() {
        Topic::Own(layout) => layout,
        Topic::Foreign => return None,
        Topic::Unseen => return Some(Round { started, produced: 1, delivered: 0, failing_brokers: [].into() }),
    };
    let producer = match producers.current(canary, &layout).await {
        Ok(producer) => producer,
        Err(error) => {
            tracing::error!("cannot start a producer: {error:#}");
            return None;
        }
    };

    let outcomes = join_all(layout.partitions.iter().map(async |partition| {
        let broker = partition.leader.or(partition.replicas.first().copied()).unwrap_or(-1);
        let outcome = deliver(canary, &producer, &layout, partition, broker).await;
        let failure = outcome.err()?;
        tracing::warn!(broker, partition = partition.index, "a record was {failure:#}");
        Some(broker)
    }));
    let replaced = view.wait_for(|view| !matches!(&view.topic, Topic::Own(now) if now.id == layout.id));
    let outcomes = tokio::select! {
        outcomes = outcomes => outcomes,
        _ = async { drop(replaced.await) } => return None,
    };
    Some(Round {
        started,
        produced: outcomes.len(),
        delivered: outcomes.iter().filter(|failing| failing.is_none()).count(),
        failing_brokers: outcomes.into_iter().flatten().collect(),
    })
}

async fn deliver(
    canary: &Canary,
    producer: &Producer,
    layout: &TopicLayout,
    partition: &Partition,
    broker: i32,
) -> Result<()> {
    let sent = Instant::now();
    let deadline = sent + canary.settings.delivery_timeout_ms;
    let value = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_string();
    let outcome = async {
        let offset = timeout_at(deadline, producer.send(&layout.name, partition.index, &value)).await;
        let offset = offset.context("no answer in time").flatten();
        canary.metrics.produce.record(broker, offset.is_ok().then(|| sent.elapsed()));
        let offset = offset.context("not acknowledged")?;
        let record = Written { topic: layout.id, partition: partition.index, offset, value: &value };
        read_back(canary, &record, deadline).await.context("not read back")
    };
    let outcome = outcome.await;
    canary.metrics.end_to_end.record(broker, outcome.is_ok().then(|| sent.elapsed()));
    outcome
}
