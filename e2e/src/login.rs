//! Clients that know nothing but a `KafkaUser`'s Secret.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use xshell::{Shell, TempDir};

use crate::shell::{run, variable};
use crate::{block_on, client, eventually};

const LONGEST_ATTEMPT: Duration = Duration::from_secs(15);

/// The Secret as it was when it was read, without its PKCS#12 stores, which are not text.
#[derive(Clone)]
pub struct Login(pub BTreeMap<String, String>);

impl Login {
    pub fn read(namespace: &str, name: &str) -> Result<Self> {
        let data = block_on(Api::<Secret>::namespaced(client(), namespace).get(name))?.data.unwrap_or_default();
        let texts = data.into_iter().filter(|(key, _)| !key.ends_with(".p12"));
        texts.map(|(key, value)| Ok((key, String::from_utf8(value.0)?))).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, key: &str) -> Result<&str> {
        Ok(self.0.get(key).with_context(|| format!("the Secret has no {key}"))?)
    }

    pub fn librdkafka(&self) -> Result<ClientConfig> {
        Ok(quiet(serde_json::from_str::<BTreeMap<String, String>>(self.get("librdkafka.json")?)?.into_iter().collect()))
    }

    /// With `librdkafka.properties`, from the directory where the Secret is mounted.
    pub fn produce_from_files(&self, topic: &str, value: &str) -> Result<()> {
        let (mounted, before) = (self.mount()?, std::env::current_dir()?);
        let lines = self.get("librdkafka.properties")?.lines().filter_map(|line| line.split_once('='));
        let config = quiet(lines.map(|(key, value)| (key.to_owned(), value.to_owned())).collect());
        std::env::set_current_dir(mounted.path())?;
        let outcome = delivers(&config, topic, value);
        std::env::set_current_dir(before)?;
        outcome
    }

    /// Runs one of Kafka's tools, such as `ConsoleProducer`.
    pub fn java(&self, tool: &str, arguments: &[&str], input: &str) -> Result<String> {
        let mounted = self.mount()?;
        let (jars, tool) = (format!("{}/*", variable("QUORATE_KAFKA_JARS")?), format!("org.apache.kafka.tools.{tool}"));
        let config = mounted.path().join("client.properties").display().to_string();
        let java = ["-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &jars, &tool];
        let connection = ["--bootstrap-server", self.get("bootstrap-servers")?, "--command-config", &config];
        run("java", &[&java, &connection[..], arguments].concat(), input)
    }

    fn mount(&self) -> Result<TempDir> {
        let directory = Shell::new()?.create_temp_dir()?;
        self.0.iter().try_for_each(|(key, value)| std::fs::write(directory.path().join(key), value))?;
        Ok(directory)
    }
}

fn quiet(mut config: ClientConfig) -> ClientConfig {
    config.set("log_level", "0").set("broker.address.family", "v4");
    config
}

/// Keeps the first delivery report or client error.
#[derive(Default)]
struct First(Mutex<Option<Result<(), String>>>);

impl First {
    fn slot(&self) -> std::sync::MutexGuard<'_, Option<Result<(), String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for First {
    fn error(&self, error: KafkaError, reason: &str) {
        self.slot().get_or_insert(Err(format!("{error}: {reason}")));
    }
}

impl ProducerContext for First {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        self.slot().get_or_insert(result.as_ref().map(drop).map_err(|(error, _)| error.to_string()));
    }
}

/// On a new connection, to partition 0.
fn produce(config: &ClientConfig, topic: &str, value: &str) -> Result<Result<(), String>> {
    let producer: BaseProducer<First> = config.create_with_context(First::default())?;
    producer
        .send(BaseRecord::<str, _>::to(topic).partition(0).key("key").payload(value))
        .map_err(|(error, _)| error)?;
    let start = Instant::now();
    while start.elapsed() < LONGEST_ATTEMPT {
        producer.poll(Duration::from_millis(20));
        if let Some(outcome) = producer.context().slot().clone() {
            return Ok(outcome);
        }
    }
    bail!("the record was neither taken nor refused")
}

pub fn delivers(config: &ClientConfig, topic: &str, value: &str) -> Result<()> {
    eventually(&format!("{topic} takes a record"), || produce(config, topic, value)?.map_err(anyhow::Error::msg))
}

/// Waits until a record is refused with these words.
pub fn is_refused(config: &ClientConfig, topic: &str, words: &str) -> Result<()> {
    eventually(&format!("{topic} refuses a record with {words:?}"), || {
        let cause = produce(config, topic, "refused")?.err().context("it was taken")?;
        ensure!(cause.contains(words), "{cause}");
        Ok(())
    })
}
