//! `tieredStorage`, with the `LocalTieredStorage` of Kafka's own tests on a volume that the brokers share.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_api::DestructiveReason;
use quorate_e2e::plugin::plan;
use quorate_e2e::plugin_server::{PluginServer, checksum};
use quorate_e2e::shell::{clusterctl, run};
use quorate_e2e::{Admin, Cluster, block_on, eventually};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::plugins::two_nodes;
use crate::topics::topic;
use crate::users::login;

const NAMESPACE: &str = "tiered";
const JAR: &str = "tiering.jar";
const TOPIC: &str = "archive";
/// One for each broker to lead.
const PARTITIONS: [i32; 2] = [0, 1];
const PODS: [&str; 2] = ["demo-broker-100", "demo-controller-0"];
const RECORDS_IN_A_ROUND: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

fn manifest(server: &PluginServer) -> Result<Value> {
    let mut manifest = two_nodes()?;
    let spec = &mut manifest["spec"];
    spec["authorization"] = json!({});
    spec["sharedHosts"] = json!(true);
    spec["plugins"] = json!([{"name": "tiering", "url": server.url(JAR), "sha256": checksum(JAR)?}]);
    spec["tieredStorage"] = json!({
        "plugin": "tiering",
        "className": "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
        "config": {"dir": "/remote"},
    });
    spec["config"] = json!({
        "log.initial.task.delay.ms": 1000,
        "log.retention.check.interval.ms": 1000,
        "remote.log.manager.task.interval.ms": 1000,
        "rlmm.config.remote.log.metadata.topic.num.partitions": 2,
        "offsets.topic.num.partitions": 1,
    });
    for pool in spec["pools"].as_array_mut().context("no pools")? {
        pool["pod"] = json!({
            "volumes": [{"name": "remote", "persistentVolumeClaim": {"claimName": "remote"}}],
            "volumeMounts": [{"name": "remote", "mountPath": "/remote"}],
        });
    }
    Ok(manifest)
}

fn start(server: &PluginServer) -> Result<Cluster> {
    let cluster = Cluster::apply(NAMESPACE, &manifest(server)?)?;
    let claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "remote"},
        "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "64Mi"}}},
    });
    run("kubectl", &["apply", "-n", NAMESPACE, "-f", "-"], &claim.to_string())?;
    cluster.ready()?;
    Ok(cluster)
}

struct Archive<'a> {
    cluster: &'a Cluster,
    client: ClientConfig,
    /// What each partition has, in order.
    written: Vec<String>,
}

impl Archive<'_> {
    /// Writes records, waits until no broker has them any longer, and reads every record that was ever written.
    fn round(&mut self, name: &str) -> Result<()> {
        let first_offset = self.written.len();
        let producer: FutureProducer = self.client.clone().set("enable.idempotence", "true").create()?;
        for index in 0..RECORDS_IN_A_ROUND {
            let value = format!("{name} {index}");
            for partition in PARTITIONS {
                let record = FutureRecord::<(), _>::to(TOPIC).partition(partition).payload(&value);
                block_on(producer.send(record, PATIENCE)).map_err(|(error, _)| error)?;
            }
            self.written.push(value);
        }
        println!("  waiting for the local segments from offset {first_offset} on to go");
        eventually("only the remote store has the records", || self.has_no_local_records())?;
        eventually("every record is read back", || PARTITIONS.into_iter().try_for_each(|it| self.reads_back(it)))
    }

    /// A segment is named after its first offset, so only an empty one may be left.
    fn has_no_local_records(&self) -> Result<()> {
        let empty = format!("{:020}.log", self.written.len());
        for pod in PODS {
            let volume = self.cluster.volume(pod)?;
            for partition in PARTITIONS {
                let files = clusterctl(&["volume", &volume, "--", "ls", &format!("log/{TOPIC}-{partition}")])?;
                let segments = Vec::from_iter(files.lines().filter(|file| file.ends_with(".log")));
                ensure!(segments == [empty.as_str()], "{pod} has {segments:?} of partition {partition}");
            }
        }
        Ok(())
    }

    fn reads_back(&self, partition: i32) -> Result<()> {
        let consumer: BaseConsumer =
            self.client.clone().set("group.id", "reader").set("enable.auto.commit", "false").create()?;
        let mut from = TopicPartitionList::new();
        from.add_partition_offset(TOPIC, partition, Offset::Offset(0))?;
        consumer.assign(&from)?;
        let (start, mut read) = (Instant::now(), Vec::new());
        while read.len() < self.written.len() && start.elapsed() < PATIENCE {
            if let Some(message) = consumer.poll(Duration::from_millis(100)) {
                read.push(String::from_utf8_lossy(message?.payload().unwrap_or_default()).into_owned());
            }
        }
        ensure!(read == self.written, "partition {partition} has {read:?}");
        Ok(())
    }
}

fn each_broker_leads_a_partition(cluster: &Cluster) -> Result<()> {
    eventually("each broker leads a partition", || {
        let layout = block_on(Admin::new(cluster)?.broker()?.describe_topic(TOPIC))?.context("no topic")?;
        let leaders = BTreeSet::from_iter(layout.partitions.iter().map(|partition| partition.leader));
        ensure!(leaders.len() == PODS.len(), "{layout:?}");
        Ok(())
    })
}

fn losses_are_refused_or_foreseen(cluster: &Cluster, topic_config: &Value) -> Result<()> {
    let changes = [
        (json!(null), "cannot be removed while the topics archive"),
        (json!({"plugin": "tiering", "className": "com.example.Other"}), "would orphan the remote data"),
    ];
    for (storage, words) in changes {
        let edited = cluster.edited(|resource| resource["spec"]["tieredStorage"] = storage.clone())?;
        let (effects, _) = plan(NAMESPACE, &[], &edited)?;
        ensure!(effects.iter().any(|effect| format!("{:?}", effect.refusals).contains(words)), "{effects:?}");
    }

    let mut config = topic_config.clone();
    (config["remote.storage.enable"], config["remote.log.delete.on.disable"]) = (json!(false), json!(true));
    let stored = cluster.kubectl(&["get", "kafkatopic", TOPIC, "-o", "json"])?;
    let mut edited: Value = serde_json::from_str(&stored)?;
    edited["spec"]["config"] = config;
    let (effects, _) = plan(NAMESPACE, &[], &edited.to_string())?;
    let reasons = Vec::from_iter(effects.iter().flat_map(|effect| &effect.destructive).map(|loss| loss.reason));
    ensure!(reasons == [DestructiveReason::RemoteDataDeleted], "{effects:?}");
    Ok(())
}

pub fn records_outlast_their_local_segments_a_roll_a_new_ca_and_a_new_volume() -> Result<()> {
    println!("starting two brokers with the plugin from a URL");
    clusterctl(&["load-plugin-image"])?;
    let server = PluginServer::start()?;
    let cluster = start(&server)?;
    let config = json!({"remote.storage.enable": true, "local.retention.ms": 1000, "retention.ms": -1});
    topic(&cluster, TOPIC, json!({"partitions": PARTITIONS.len(), "config": config}))?.condition("Ready")?;
    let acls = json!([{"topic": TOPIC, "operations": ["Read", "Write"]}, {"group": "reader", "operations": ["Read"]}]);
    let client = login(&cluster, "archivist", json!({"authentication": {"type": "Scram"}, "acls": acls}))?;
    let mut archive = Archive { cluster: &cluster, client: client.librdkafka()?, written: Vec::new() };
    archive.round("first")?;

    println!("planning what would orphan or delete the remote data");
    losses_are_refused_or_foreseen(&cluster, &config)?;

    println!("a rolling restart, which takes the plugin from an image");
    drop(server);
    let before = cluster.processes()?;
    cluster.change(json!({"plugins": [{"name": "tiering", "image": "quorate-tiering:dev"}]}))?;
    cluster.has_restarted(&before, &PODS)?;
    archive.round("restarted")?;

    println!("new certificates from a new internal CA, after which the old one is dropped");
    let (old, restarts) = (Admin::new(&cluster)?, cluster.events("Restart")?.len());
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-ca=1")?;
    eventually("both rolls have begun their last wave", || {
        ensure!(cluster.events("Restart")?.len() >= restarts + 2 * PODS.len(), "they have not");
        Ok(())
    })?;
    eventually("no broker takes the old CA's certificates", || {
        cluster.ready()?;
        let new = Admin::new(&cluster)?;
        ensure!([0, 100].into_iter().all(|node| new.connect(node).is_ok() && old.connect(node).is_err()), "one does");
        Ok(())
    })?;
    archive.round("renewed")?;

    println!("a new volume for one broker");
    let (before, volume) = (cluster.processes()?, cluster.volume(PODS[0])?);
    cluster.annotate(&format!("pod/{}", PODS[0]), "quorate.dev/replace=true")?;
    cluster.has_restarted(&before, &PODS[..1])?;
    ensure!(cluster.volume(PODS[0])? != volume, "it kept its volume");
    each_broker_leads_a_partition(&cluster)?;
    archive.round("replaced")
}
