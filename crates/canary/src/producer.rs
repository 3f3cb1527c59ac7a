//! The librdkafka producer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use quorate_clients::kafka::{Credentials, TopicLayout, Uuid};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::RDKafkaErrorCode;
use tokio::sync::Mutex;

use crate::Canary;

const UNTIL_METADATA_ARRIVES: Duration = Duration::from_millis(250);

/// The producer is recreated when any of this changes, since librdkafka would notice that late or never.
#[derive(PartialEq)]
struct Basis {
    credentials: Credentials,
    topic: Uuid,
    partitions: usize,
}

#[derive(Default)]
pub struct Producers(Mutex<Option<(Basis, Arc<Producer>)>>);

impl Producers {
    pub async fn current(&self, canary: &Canary, layout: &TopicLayout) -> Result<Arc<Producer>> {
        let credentials = canary.kafka.credentials()?;
        let basis = Basis { credentials, topic: layout.id, partitions: layout.partitions.len() };
        let mut kept = self.0.lock().await;
        if let Some((_, producer)) = kept.as_ref().filter(|(old, _)| *old == basis) {
            return Ok(producer.clone());
        }
        let timeout = canary.settings.delivery_timeout_ms.as_millis().to_string();
        let client = (canary.kafka.client_config(&basis.credentials, &canary.settings.client_id))
            .set("acks", "all")
            .set("linger.ms", "0")
            .set("message.timeout.ms", &timeout)
            .set("request.timeout.ms", &timeout)
            .set("socket.timeout.ms", &timeout)
            // A leader that has gone silent sends no error that would prompt a refresh.
            .set("topic.metadata.refresh.interval.ms", "3000")
            .set("metadata.max.age.ms", "900000")
            .create()?;
        let producer = Arc::new(Producer(Some(client)));
        *kept = Some((basis, producer.clone()));
        Ok(producer)
    }
}

/// Holds `None` only while it is being dropped.
pub struct Producer(Option<FutureProducer>);

impl Producer {
    /// Returns the record's offset. The caller limits the time.
    pub async fn send(&self, topic: &str, partition: i32, value: &str) -> Result<i64> {
        let client = self.0.as_ref().ok_or_else(|| anyhow::anyhow!("the producer is closed"))?;
        loop {
            let record = FutureRecord::<(), _>::to(topic).partition(partition).payload(value);
            match client.send(record, Duration::ZERO).await {
                Ok(delivery) => return Ok(delivery.offset),
                // Some brokers learn of a new partition later than others.
                Err((error, _)) if error.rdkafka_error_code() == Some(RDKafkaErrorCode::UnknownPartition) => {
                    tokio::time::sleep(UNTIL_METADATA_ARRIVES).await;
                }
                Err((error, _)) => return Err(error.into()),
            }
        }
    }
}

impl Drop for Producer {
    /// Closing joins librdkafka's threads, which must stall neither `/healthz` nor an exit.
    fn drop(&mut self) {
        let client = self.0.take();
        std::thread::spawn(move || drop(client));
    }
}
