//! Many topics and users on one node.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DynamicObject, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use quorate_e2e::audit::Audit;
use quorate_e2e::login::{Login, delivers};
use quorate_e2e::{Admin, Cluster, block_on, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::{api, is_ready, sampling_memory, verdict};

const NAMESPACE: &str = "bench-batches";
const TOPICS: usize = 2000;
const USERS: usize = 500;
const READY_TARGET: Duration = Duration::from_secs(60);
const RESIDENT_TARGET_MIB: f64 = 80.0;
const SETTLING_SECONDS: u64 = 40;
/// Three resyncs.
const IDLE_SECONDS: u64 = 100;
const GIVE_UP: Duration = Duration::from_secs(900);

pub fn measure() -> Result<bool> {
    let mut manifest = Cluster::single_node()?;
    let listener = json!({"name": "apps", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}});
    manifest["spec"]["listeners"] = json!([listener]);
    manifest["spec"]["authorization"] = json!({});
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    let (topics, users) = (api(NAMESPACE, "KafkaTopic"), api(NAMESPACE, "KafkaUser"));

    let start = Instant::now();
    let ((created, topics_ready, users_ready), busy) = sampling_memory(|| {
        let creating = async {
            tokio::try_join!(create(&topics, "KafkaTopic", TOPICS, topic), create(&users, "KafkaUser", USERS, user))?;
            anyhow::Ok(start.elapsed())
        };
        let all = async { tokio::try_join!(creating, ready(&topics, TOPICS, start), ready(&users, USERS, start)) };
        block_on(async { tokio::time::timeout(GIVE_UP, all).await })?
    })?;

    let admin = Admin::new(&cluster)?;
    eventually("the broker has them all", || {
        let mut broker = admin.connect(0)?;
        let found = (block_on(broker.list_topics())?.len(), block_on(broker.describe_passwords())?.len());
        ensure!(found == (TOPICS, USERS), "it has {found:?}");
        Ok(())
    })?;
    let last = format!("n{}", USERS - 1);
    delivers(&Login::read(NAMESPACE, &last)?.librdkafka()?, &last, "it works")?;
    let served = start.elapsed();
    cluster.ready()?;
    // The cluster's warning names the new topics only at its next resync.
    throughout(SETTLING_SECONDS, || Ok(()))?;

    let (audit, changes) = (Audit::from_now()?, operator::log()?.lines().count());
    let ((), idle) = sampling_memory(|| throughout(IDLE_SECONDS, || Ok(())))?;
    let writes = audit.writes()?.into_iter().filter(|write| write.resource != "leases");
    let writes = writes.inspect(|write| println!("    {write:?}")).count();
    // Every request that changes Kafka is logged.
    let logged = operator::log()?.lines().count() - changes;

    let resident = busy.max(idle);
    let (fast, small) = (topics_ready.max(users_ready) < READY_TARGET, resident < RESIDENT_TARGET_MIB);
    let quiet = writes + logged == 0;
    println!(
        "{TOPICS} topics Ready after {topics_ready:.1?}, {USERS} users after {users_ready:.1?} (under {READY_TARGET:?}: {})",
        verdict(fast)
    );
    println!("creating the resources took {created:.1?} of that; the last user's record was taken after {served:.1?}");
    println!("operator RSS, highest sample: {resident:.1} MiB (under {RESIDENT_TARGET_MIB}: {})", verdict(small));
    println!(
        "in {IDLE_SECONDS} s at rest: {writes} writes to Kubernetes, {logged} lines logged (none: {})",
        verdict(quiet)
    );
    for kind in ["KafkaTopic", "KafkaUser"] {
        block_on(api(NAMESPACE, kind).delete_collection(&Default::default(), &Default::default()))?;
    }
    Ok(fast && small && quiet)
}

fn topic(_: &str) -> Value {
    json!({"cluster": {"name": "demo"}, "partitions": 1, "config": {"retention.ms": 1.8e6, "segment.index.bytes": 4096}})
}

fn user(name: &str) -> Value {
    let acls = json!([{"topic": name, "operations": ["Read", "Write"]}, {"group": name, "operations": ["Read"]}]);
    json!({"cluster": {"name": "demo"}, "authentication": {"type": "Scram"}, "acls": acls, "quotas": {"producerByteRate": "1Mi"}})
}

pub async fn create(api: &Api<DynamicObject>, kind: &str, count: usize, spec: impl Fn(&str) -> Value) -> Result<()> {
    let one = async |name: String| {
        let manifest =
            json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec(&name)});
        api.create(&PostParams::default(), &serde_json::from_value(manifest)?).await?;
        anyhow::Ok(())
    };
    stream::iter(0..count).map(|index| one(format!("n{index}"))).buffer_unordered(8).try_collect().await
}

pub async fn ready(api: &Api<DynamicObject>, count: usize, start: Instant) -> Result<Duration> {
    let mut events = watcher(api.clone(), watcher::Config::default()).default_backoff().applied_objects().boxed();
    let mut ready = BTreeSet::new();
    while ready.len() < count {
        let Ok(resource) = events.next().await.context("the watch ended")? else { continue };
        if is_ready(&resource) {
            ready.insert(resource.name_any());
        }
    }
    Ok(start.elapsed())
}
