//! A producer at `acks=all` whose every acknowledged record is read back.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::{Cluster, block_on, budget, eventually};

/// It has the cluster's default replication factor and `min.insync.replicas`.
pub const TOPIC: &str = "ledger";
const PARTITIONS: i32 = 12;

pub(crate) fn config(cluster: &Cluster) -> Result<ClientConfig> {
    let mut config = config_for(&cluster.bootstrap()?);
    if cluster.get()?.spec.listeners.first().is_some_and(|listener| listener.tls.is_some()) {
        config
            .set("security.protocol", "ssl")
            .set("ssl.ca.pem", cluster.secret(&format!("{}-ca-cert", cluster.name), "ca.crt")?);
    }
    Ok(config)
}

pub(crate) fn config_for(bootstrap: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap).set("log_level", "0").set("broker.address.family", "v4");
    // A pod's old address swallows packets.
    config.set("socket.connection.setup.timeout.ms", "3000").set("reconnect.backoff.max.ms", "1000");
    config
}

impl Cluster {
    /// For a client of its first listener.
    pub fn client_config(&self) -> Result<ClientConfig> {
        config(self)
    }

    /// `replicas` of -1 takes the cluster's default.
    pub fn ensure_topic(&self, name: &str, partitions: i32, replicas: i32) -> Result<()> {
        let admin: AdminClient<DefaultClientContext> = config(self)?.create()?;
        let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(replicas));
        match block_on(admin.create_topics([&topic], &AdminOptions::new()))?.pop().context("no answer")? {
            Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => Ok(()),
            Err((_, code)) => Err(anyhow!("cannot create {name}: {code}")),
        }
    }

    /// Writes that many mebibytes to each partition.
    pub fn fill_topic(&self, name: &str, partitions: i32, mebibytes: i32) -> Result<()> {
        let producer: FutureProducer = config(self)?.set("acks", "all").create()?;
        let payload = vec![0_u8; 1 << 18];
        (0..partitions * mebibytes * 4).try_for_each(|index| {
            let record = FutureRecord::<(), _>::to(name).partition(index % partitions).payload(&payload);
            block_on(producer.send(record, Duration::ZERO)).map(drop).map_err(|(error, _)| error.into())
        })
    }

    pub fn delete_topic(&self, name: &str) -> Result<()> {
        let admin: AdminClient<DefaultClientContext> = config(self)?.create()?;
        let answer = block_on(admin.delete_topics(&[name], &AdminOptions::new()))?.pop().context("no answer")?;
        answer.map(drop).map_err(|(_, code)| anyhow!("cannot delete {name}: {code}"))
    }
}

/// Set when dropped, so that a failed scenario leaves no thread running.
pub(crate) struct StopFlag(pub Arc<AtomicBool>);

impl Drop for StopFlag {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub struct Traffic {
    cluster: Cluster,
    stop: StopFlag,
    producer: JoinHandle<Vec<Result<String>>>,
}

impl Traffic {
    /// Returns once a record has been acknowledged.
    pub fn start(cluster: &Cluster) -> Result<Self> {
        cluster.ensure_topic(TOPIC, PARTITIONS, -1)?;
        let producer: FutureProducer = config(cluster)?
            .set("acks", "all")
            .set("enable.idempotence", "true")
            .set("message.timeout.ms", "600000")
            .create()?;
        let run = jiff::Timestamp::now().as_nanosecond();
        let send = move |index: i32| {
            let value = format!("{run}-{index}");
            let delivery = producer
                .send_result(FutureRecord::<(), _>::to(TOPIC).partition(index % PARTITIONS).payload(&value))
                .map_err(|(error, _)| error)?;
            anyhow::Ok(async move {
                delivery.await?.map(|_| value).map_err(|(error, _)| anyhow!("a record was not acknowledged: {error}"))
            })
        };
        let first = block_on(send(0)?)?;
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let producer = thread::spawn(move || {
            let mut deliveries = Vec::new();
            for index in (1..).take_while(|_| !stopped.load(Ordering::Relaxed)) {
                deliveries.push(send(index));
                thread::sleep(Duration::from_millis(200));
            }
            deliveries.into_iter().map(|delivery| block_on(delivery?)).chain([Ok(first)]).collect()
        });
        Ok(Self { cluster: cluster.clone(), stop: StopFlag(stop), producer })
    }

    /// Fails if any record was refused or lost. Returns a check that they are all still there.
    pub fn finish(self) -> Result<impl Fn() -> Result<()>> {
        let cluster = self.cluster.clone();
        let acknowledged: BTreeSet<_> = self.stop()?.into_iter().collect::<Result<_>>()?;
        println!("    {} records acknowledged", acknowledged.len());
        let check = move || read_back(&cluster, acknowledged.clone());
        check()?;
        Ok(check)
    }

    /// Each record that was acknowledged, and why each other was not.
    pub fn stop(self) -> Result<Vec<Result<String>>> {
        drop(self.stop);
        if budget::is_set() {
            eventually("every record has its answer", || self.producer.is_finished().then_some(()).context("not yet"))?;
        }
        self.producer.join().map_err(|_| anyhow!("the producer panicked"))
    }
}

pub fn read_back(cluster: &Cluster, missing: BTreeSet<String>) -> Result<()> {
    read_back_with(config(cluster)?.set("group.id", "unused"), missing)
}

pub(crate) fn read_back_with(config: &mut ClientConfig, mut missing: BTreeSet<String>) -> Result<()> {
    let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create()?;
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(TOPIC, 0, PARTITIONS - 1);
    partitions.set_all_offsets(Offset::Beginning)?;
    consumer.assign(&partitions)?;
    eventually("every acknowledged record is read back", || {
        while let Some(message) = consumer.poll(Duration::from_millis(100)) {
            missing.remove(String::from_utf8_lossy(message?.payload().unwrap_or_default()).as_ref());
        }
        ensure!(missing.is_empty(), "{} are missing, such as {:?}", missing.len(), missing.first());
        Ok(())
    })
}
