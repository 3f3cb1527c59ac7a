//! Reads records back with plain fetches.
//!
//! A librdkafka consumer looks for a coordinator even when it is assigned by hand. That would make Kafka create
//! `__consumer_offsets` before the cluster has the size that its users mean it to have.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use quorate_clients::kafka::Uuid;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Canary, topic::Topic};

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

pub struct Written<'a> {
    pub topic: Uuid,
    pub partition: i32,
    pub offset: i64,
    pub value: &'a str,
}

/// Fetches from the partition's current leader, again and again, until the record is seen or the deadline passes.
pub async fn read_back(canary: &Canary, record: &Written<'_>, deadline: Instant) -> Result<()> {
    let mut failure = anyhow::anyhow!("no answer in time");
    let attempts = async {
        while let Err(error) = fetch_and_compare(canary, record).await {
            failure = error;
            sleep(BETWEEN_ATTEMPTS).await;
        }
    };
    let outcome = timeout_at(deadline, attempts).await;
    outcome.map_err(|_| failure)
}

async fn fetch_and_compare(canary: &Canary, record: &Written<'_>) -> Result<()> {
    let Written { topic, partition, offset, value } = *record;
    let view = canary.view.borrow().clone();
    let Topic::Own(layout) = &view.topic else { anyhow::bail!("the topic has gone") };
    let leader = layout.partitions.iter().find(|known| known.index == partition).and_then(|known| known.leader);
    let leader = view.brokers.iter().find(|broker| Some(broker.id) == leader).context("there is no leader")?;

    let fetched =
        canary.client.call(&leader.address, |leader| leader.fetch_value(topic, partition, offset).boxed()).await?;
    ensure!(fetched.context("the record is not there")? == value, "another record is in its place");
    Ok(())
}
