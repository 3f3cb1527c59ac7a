//! One record through one listener.

use std::error::Error;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rdkafka::client::OAuthToken;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::RDKafkaErrorCode as Code;
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

use crate::traffic::config_for;
use crate::{Cluster, block_on};

const TOPIC: &str = "probe";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
struct Bearer(String);

impl ClientContext for Bearer {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(&self, _: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        let lifetime_ms = jiff::Timestamp::now().as_millisecond() + 3_600_000;
        Ok(OAuthToken { token: self.0.clone(), principal_name: "probe".into(), lifetime_ms })
    }
}

impl ConsumerContext for Bearer {}

pub struct Probe {
    config: ClientConfig,
    token: Bearer,
}

impl Cluster {
    pub fn bootstrap_of(&self, listener: &str) -> Result<String> {
        let listeners = self.status()?.facts.listeners;
        Ok(listeners.into_iter().find(|known| known.name == listener).context("status has no such listener")?.bootstrap)
    }

    /// A client of the listener that trusts `ca`.
    pub fn probe(&self, listener: &str, ca: &str) -> Result<Probe> {
        let mut config = config_for(&self.bootstrap_of(listener)?);
        config.set("security.protocol", "ssl").set("ssl.ca.pem", ca);
        Ok(Probe { config, token: Bearer(String::new()) })
    }
}

impl Probe {
    pub fn with_certificate(mut self, (certificate, key): &(String, String)) -> Self {
        self.config.set("ssl.certificate.pem", certificate).set("ssl.key.pem", key);
        self
    }

    pub fn with_token(mut self, token: String) -> Self {
        self.config.set("security.protocol", "sasl_ssl").set("sasl.mechanism", "OAUTHBEARER");
        Self { token: Bearer(token), ..self }
    }

    fn consumer(&self) -> Result<BaseConsumer<Bearer>> {
        Ok(self
            .config
            .clone()
            .set("group.id", "unused")
            .set("enable.auto.commit", "false")
            .create_with_context(self.token.clone())?)
    }

    /// Returns what the brokers advertise.
    pub fn carries_a_record(&self) -> Result<Vec<String>> {
        let producer: FutureProducer<Bearer> =
            self.config.clone().set("message.timeout.ms", "60000").create_with_context(self.token.clone())?;
        let value = jiff::Timestamp::now().to_string();
        let sent = block_on(producer.send(FutureRecord::<(), _>::to(TOPIC).partition(0).payload(&value), PATIENCE));
        let (mut from, consumer) = (TopicPartitionList::new(), self.consumer()?);
        from.add_partition_offset(TOPIC, 0, Offset::Offset(sent.map_err(|(error, _)| anyhow!(error))?.offset))?;
        consumer.assign(&from)?;
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if let Some(Ok(message)) = consumer.poll(Duration::from_millis(100))
                && message.payload() == Some(value.as_bytes())
            {
                let metadata = consumer.fetch_metadata(Some(TOPIC), PATIENCE)?;
                return Ok(metadata
                    .brokers()
                    .iter()
                    .map(|broker| format!("{}:{}", broker.host(), broker.port()))
                    .collect());
            }
        }
        bail!("the record did not come back")
    }

    /// Succeeds once the broker has rejected the client. A dead listener looks the same, so also check a client that is let in.
    pub fn is_refused(&self) -> Result<()> {
        let (consumer, start) = (self.consumer()?, Instant::now());
        while start.elapsed() < PATIENCE {
            if consumer.fetch_metadata(None, Duration::from_millis(500)).is_ok() {
                bail!("it was let in");
            }
            let code = consumer.poll(Duration::from_millis(100)).and_then(|polled| polled.err()?.rdkafka_error_code());
            // Under TLS 1.3 a client learns of its certificate's refusal only as a closed connection.
            if matches!(code, Some(Code::Authentication | Code::SSL | Code::BrokerTransportFailure)) {
                return Ok(());
            }
        }
        bail!("it was neither let in nor turned away")
    }
}
