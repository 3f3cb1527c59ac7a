//! A cluster that grows ends as safe as one that began at that size.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_api::StatusReason;
use quorate_e2e::login::delivers;
use quorate_e2e::{Admin, Cluster, eventually, throughout};
use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::operator_upgrade::on_the_last_release;
use crate::topics::topic;

const PATIENCE: Duration = Duration::from_secs(60);
const WIDENED: [&str; 3] = ["__consumer_offsets", "__transaction_state", "follows"];

fn client(cluster: &Cluster) -> Result<ClientConfig> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap()?).set("log_level", "0").set("broker.address.family", "v4");
    Ok(config)
}

fn group(cluster: &Cluster) -> Result<(BaseConsumer, TopicPartitionList)> {
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset("follows", 0, Offset::Offset(1))?;
    Ok((client(cluster)?.set("group.id", "readers").create()?, offsets))
}

/// With a record, a committed offset and a transactional id.
fn small_and_used(namespace: &str, mut manifest: Value) -> Result<Cluster> {
    manifest["spec"]["config"] = json!({"offsets.topic.num.partitions": 3, "transaction.state.log.num.partitions": 2});
    manifest["spec"]["rebalance"] = json!({"maxMoves": 4});
    let cluster = Cluster::create(namespace, &manifest)?;
    topic(&cluster, "follows", json!({"partitions": 2}))?.condition("Ready")?;
    delivers(&client(&cluster)?, "follows", "kept")?;
    let (consumer, offsets) = group(&cluster)?;
    eventually("the offset is committed", || Ok(consumer.commit(&offsets, CommitMode::Sync)?))?;
    client(&cluster)?.set("transactional.id", "writer").create::<BaseProducer>()?.init_transactions(PATIENCE)?;
    Ok(cluster)
}

fn have_three_replicas(cluster: &Cluster, names: &[&str], minimum: usize) -> Result<()> {
    let topics = Admin::new(cluster)?.placement()?.topics;
    names.iter().try_for_each(|name| {
        let topic = topics.iter().find(|topic| topic.name == *name).with_context(|| format!("no {name}"))?;
        ensure!(topic.min_in_sync == minimum && topic.partitions.iter().all(|it| it.in_sync.len() == 3), "{topic:?}");
        Ok(())
    })
}

fn is_as_if_born_with_three(cluster: &Cluster) -> Result<()> {
    cluster.ready()?;
    have_three_replicas(cluster, &WIDENED, 2)?;
    cluster.ensure_topic("later", 1, -1)?;
    eventually("a new topic is as safe", || have_three_replicas(cluster, &["later"], 2))?;
    let (consumer, offsets) = group(cluster)?;
    ensure!(consumer.committed_offsets(offsets.clone(), PATIENCE)?.to_topic_map() == offsets.to_topic_map());
    ensure!(consumer.fetch_watermarks("follows", 0, PATIENCE)?.1 >= 1, "the record is lost");
    ensure!(cluster.status()?.warnings.is_empty(), "{:?}", cluster.status()?.warnings);
    Ok(())
}

fn grows_to_three(namespace: &str, brokers: i32) -> Result<()> {
    let cluster = small_and_used(namespace, Cluster::with_brokers(brokers)?)?;
    let effect = cluster.foresee(|resource| resource["spec"]["pools"][1]["replicas"] = json!(3))?;
    let foreseen = json!(effect).to_string();
    ensure!(foreseen.contains("new topics are to get 3 replicas"), "{foreseen}");
    cluster.change_pool(1, json!({"replicas": 3}))?;
    is_as_if_born_with_three(&cluster)?;
    let restarts = cluster.events("Restart")?;
    ensure!(restarts.len() == usize::try_from(brokers)? + 1, "{restarts:?}");
    Ok(())
}

pub fn from_one_broker_it_ends_as_if_born_with_three() -> Result<()> {
    grows_to_three("from-one", 1)
}

pub fn from_two_brokers_its_minimum_rises() -> Result<()> {
    grows_to_three("from-two", 2)
}

pub fn one_that_grew_under_the_last_release_gets_its_replicas_and_asks_for_the_restart() -> Result<()> {
    let (cluster, before) = on_the_last_release(|| {
        let mut manifest = Cluster::with_brokers(1)?;
        // That release has no such field.
        manifest["spec"]["restarts"]["probation"] = Value::Null;
        let cluster = small_and_used("grew-earlier", manifest)?;
        cluster.change_pool(1, json!({"replicas": 3}))?;
        cluster.ready()?;
        let before = cluster.processes()?;
        Ok((cluster, before))
    })?;
    eventually("its topics have their replicas", || {
        have_three_replicas(&cluster, &["__consumer_offsets", "follows"], 2)
    })?;
    cluster.change(json!({"restarts": {"probation": "0s"}}))?;
    cluster.ready()?;
    throughout(5, || cluster.untouched_since(&before))?;
    let warnings = cluster.status()?.warnings;
    ensure!(
        warnings
            .iter()
            .any(|it| it.reason == StatusReason::StaleDefaults && it.message.contains("quorate.dev/restart"))
    );
    cluster.annotate("kafkacluster/demo", "quorate.dev/restart=grown")?;
    cluster.has_restarted(&before, &["demo-broker-100", "demo-broker-101", "demo-broker-102", "demo-controller-0"])?;
    is_as_if_born_with_three(&cluster)
}
