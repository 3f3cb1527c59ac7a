//! A producer on each listener and a consumer group. They are configured once, and must never notice a thing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message};

use super::NAME;
use super::certificates::Ca;
use super::manifests::{GROUP, PARTITIONS, SCRAM_USER, TLS_USER};
use super::model::{Exposure, Login, Model};
use super::objects::{Kind, Objects, items, text};
use super::task::{Task, locked};
use crate::login::delivers;
use crate::traffic::{config_for, read_back_with};
use crate::{TOPIC, block_on, eventually};

/// The default of Java's producer. A longer outage is a failed send.
const DELIVERY_TIMEOUT_MS: &str = "120000";
const BETWEEN_SENDS: Duration = Duration::from_millis(250);
const MIN_IN_SYNC: usize = 2;

/// One listener, as Strimzi's status gave it.
pub struct Endpoint {
    pub listener: String,
    pub bootstrap: String,
    login: Login,
    checks_host: bool,
}

impl Endpoint {
    /// With what the Secrets hold now, under Strimzi's names and keys. `user` must fit the listener.
    pub fn config_of(&self, objects: &Objects, user: &str) -> Result<ClientConfig> {
        let mut config = config_for(&self.bootstrap);
        config.set("ssl.ca.pem", Ca::Cluster.certificate(objects)?);
        config.set("ssl.endpoint.identification.algorithm", if self.checks_host { "https" } else { "none" });
        match self.login {
            Login::Scram => config
                .set("security.protocol", "sasl_ssl")
                .set("sasl.mechanism", "SCRAM-SHA-512")
                .set("sasl.username", user)
                .set("sasl.password", objects.secret(user, "password")?),
            Login::MutualTls => config
                .set("security.protocol", "ssl")
                .set("ssl.certificate.pem", objects.secret(user, "user.crt")?)
                .set("ssl.key.pem", objects.secret(user, "user.key")?),
        };
        Ok(config)
    }

    pub fn config(&self, objects: &Objects) -> Result<ClientConfig> {
        self.config_of(objects, if self.login == Login::Scram { SCRAM_USER } else { TLS_USER })
    }
}

#[derive(Default)]
struct Ledger {
    /// By listener.
    acknowledged: BTreeMap<String, Vec<String>>,
    consumed: BTreeSet<String>,
    failures: BTreeSet<String>,
}

impl Ledger {
    fn count(&self, listener: &str) -> usize {
        self.acknowledged.get(listener).map_or(0, Vec::len)
    }

    fn all_acknowledged(&self) -> BTreeSet<String> {
        self.acknowledged.values().flatten().cloned().collect()
    }
}

pub struct Clients {
    /// In the order of the spec, where the first is an internal one with SCRAM.
    pub endpoints: Vec<Endpoint>,
    /// That of the first listener, as it was at the start.
    first: ClientConfig,
    ledger: Arc<Mutex<Ledger>>,
    tasks: Vec<Task>,
}

impl Clients {
    pub(super) fn start(objects: &Objects) -> Result<Self> {
        let model = Model::read(objects, objects.get(Kind::KAFKA, NAME)?)?;
        let statuses = items(&model.kafka["status"]["listeners"]);
        let endpoints = Vec::from_iter(model.listeners.iter().zip(statuses).map(|(listener, status)| Endpoint {
            listener: listener.name.clone(),
            bootstrap: text(&status["bootstrapServers"]).to_owned(),
            login: listener.authentication,
            checks_host: listener.exposure != Exposure::NodePort,
        }));
        let first = endpoints.first().context("the Kafka's status has no listeners")?.config(objects)?;
        let (ledger, mut tasks) = (Arc::new(Mutex::new(Ledger::default())), Vec::new());
        for endpoint in &endpoints {
            let config = endpoint.config(objects)?;
            delivers(&config, TOPIC, "first").with_context(|| format!("on the listener {}", endpoint.listener))?;
            tasks.push(produce(endpoint.listener.clone(), config, ledger.clone())?);
        }
        tasks.push(consume(first.clone(), ledger.clone())?);
        Ok(Self { endpoints, first, ledger, tasks })
    }

    /// From now on, a partition that falls below `min.insync.replicas` counts as a failure.
    pub fn watch_in_sync(&mut self) -> Result<()> {
        let consumer: BaseConsumer = self.first.create()?;
        let ledger = self.ledger.clone();
        self.tasks.push(Task::repeat("the watch of the ISRs", Duration::from_millis(500), move || {
            let metadata = consumer.fetch_metadata(Some(TOPIC), Duration::from_secs(2))?;
            let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
            let short = partitions.filter(|partition| partition.isr().len() < MIN_IN_SYNC);
            let notes = short.map(|it| format!("partition {} had only {:?} in its ISR", it.id(), it.isr()));
            locked(&ledger).failures.extend(notes);
            Ok(())
        }));
        Ok(())
    }

    /// Waits until each producer has written to every partition again, and the group has read all that was
    /// acknowledged. Fails if a send has failed since the last call.
    pub fn are_served(&self) -> Result<()> {
        let round = usize::try_from(PARTITIONS)?;
        let counts = Vec::from_iter(self.endpoints.iter().map(|it| locked(&self.ledger).count(&it.listener)));
        eventually("each producer has written to every partition", || {
            let ledger = locked(&self.ledger);
            for (Endpoint { listener, .. }, before) in self.endpoints.iter().zip(&counts) {
                let has_failed = !ledger.failures.is_empty();
                ensure!(has_failed || ledger.count(listener) > before + round, "that on {listener} has not");
            }
            Ok(())
        })?;
        let failures = std::mem::take(&mut locked(&self.ledger).failures);
        ensure!(failures.is_empty(), "{failures:#?}");
        let acknowledged = locked(&self.ledger).all_acknowledged();
        eventually("the group has read every record", || {
            let unread = acknowledged.difference(&locked(&self.ledger).consumed).count();
            ensure!(unread == 0, "{unread} are unread");
            Ok(())
        })
    }

    /// Reads the topic from its start.
    pub fn have_lost_nothing(&self) -> Result<()> {
        let acknowledged = locked(&self.ledger).all_acknowledged();
        println!("      reading {} acknowledged records back", acknowledged.len());
        read_back_with(self.first.clone().set("group.id", format!("{GROUP}-audit")), acknowledged)
    }

    pub fn complaints(&self) -> Vec<String> {
        let failures = Vec::from_iter(locked(&self.ledger).failures.iter().cloned());
        self.tasks.iter().filter_map(Task::complaint).chain(failures).collect()
    }
}

fn produce(listener: String, mut config: ClientConfig, ledger: Arc<Mutex<Ledger>>) -> Result<Task> {
    config.set("acks", "all").set("enable.idempotence", "true").set("message.timeout.ms", DELIVERY_TIMEOUT_MS);
    let producer: FutureProducer = config.create()?;
    let (name, mut index) = (format!("the producer on {listener}"), 0);
    Ok(Task::repeat(&name, BETWEEN_SENDS, move || {
        index += 1;
        let (value, partition) = (format!("{listener}-{index}"), index % PARTITIONS);
        let record = FutureRecord::<(), _>::to(TOPIC).partition(partition).payload(&value);
        let failure = block_on(producer.send(record, Duration::ZERO)).err().map(|(error, _)| error);
        let mut ledger = locked(&ledger);
        match failure {
            None => ledger.acknowledged.entry(listener.clone()).or_default().push(value),
            Some(error) => {
                ledger.failures.insert(format!("a send on {listener} to partition {partition} failed: {error}"));
            }
        }
        Ok(())
    }))
}

fn consume(mut config: ClientConfig, ledger: Arc<Mutex<Ledger>>) -> Result<Task> {
    let consumer: BaseConsumer = config.set("group.id", GROUP).set("auto.offset.reset", "earliest").create()?;
    consumer.subscribe(&[TOPIC])?;
    Ok(Task::repeat("the consumer group", BETWEEN_SENDS, move || {
        while let Some(message) = consumer.poll(Duration::from_millis(20)) {
            let value = String::from_utf8_lossy(message?.payload().unwrap_or_default()).into_owned();
            locked(&ledger).consumed.insert(value);
        }
        Ok(())
    }))
}
