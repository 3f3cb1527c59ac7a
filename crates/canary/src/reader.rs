//! Reads records back with plain fetches.
//!
//! A librdkafka consumer looks for a coordinator even when it is assigned by hand. That would make Kafka create
//! `__consumer_offsets` before the cluster has the size that its users mean it to have.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_clients::kafka::{Address, Connection, Uuid};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Canary, topic::Topic};

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

pub struct Written<'a> {
    pub topic: Uuid,
    pub partition: i32,
    pub offset: i64,
    pub value: &'a str,
}

/// At most one idle connection for each broker.
#[derive(Default)]
pub struct Reader(Mutex<BTreeMap<Address, Connection>>);

impl Reader {
    /// Follows the partition's leader until the record is seen, or the time is up.
    pub async fn read_back(&self, canary: &Canary, record: &Written<'_>, deadline: Instant) -> Result<()> {
        let mut failure = anyhow::anyhow!("no answer in time");
        let attempts = async {
            while let Err(error) = self.attempt(canary, record).await {
                failure = error;
                sleep(BETWEEN_ATTEMPTS).await;
            }
        };
        let outcome = timeout_at(deadline, attempts).await;
        outcome.map_err(|_| failure)
    }

    async fn attempt(&self, canary: &Canary, record: &Written<'_>) -> Result<()> {
        let view = canary.view.borrow().clone();
        let Topic::Own(layout) = &view.topic else { anyhow::bail!("the topic has gone") };
        let leader = layout.partitions.iter().find(|known| known.index == record.partition).and_then(|it| it.leader);
        let leader = view.brokers.iter().find(|broker| Some(broker.id) == leader).context("there is no leader")?;

        let idle = self.0.lock().await.remove(&leader.address);
        let mut connection = match idle {
            Some(connection) => connection,
            None => canary.kafka.connect(&leader.address).await?,
        };
        let fetched = connection.fetch_value(record.topic, record.partition, record.offset).await;
        if !fetched.as_ref().is_err_and(|error| error.breaks_connection()) {
            let mut idle = self.0.lock().await;
            idle.retain(|address, _| view.brokers.iter().any(|broker| broker.address == *address));
            idle.insert(leader.address.clone(), connection);
        }
        ensure!(fetched?.context("the record is not there")? == record.value, "another record is in its place");
        Ok(())
    }
}
