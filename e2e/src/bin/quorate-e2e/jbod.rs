//! Brokers with several volumes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_clients::kafka::{LogDir, LogDirDetail};
use quorate_e2e::shell::is_on_kind;
use quorate_e2e::{Admin, Cluster, Traffic, block_on, eventually, operator};
use rdkafka::producer::{FutureProducer, Producer};
use serde_json::{Value, json};

const FIRST: &str = "demo-broker-100";
const SECOND: &str = "demo-broker-101";
const BROKERS: [i32; 2] = [100, 101];
const VOLUME: &str = "more";

/// It has one replica.
const SINGLE: &str = "single";
const PARTITIONS: i32 = 4;
const MEBIBYTES: i32 = 2;

/// With the further volume in that size, or without it.
fn storage(further: Option<&str>) -> Value {
    let volumes = Vec::from_iter(further.map(|size| json!({"name": VOLUME, "size": size})));
    json!({"size": "1Gi", "whenScaled": "Delete", "volumes": volumes})
}

fn fill_single(cluster: &Cluster) -> Result<()> {
    cluster.ensure_topic(SINGLE, PARTITIONS, 1)?;
    cluster.fill_topic(SINGLE, PARTITIONS, MEBIBYTES)
}

/// Kafka would bring a lost partition back empty, with no error.
fn single_is_whole(cluster: &Cluster) -> Result<()> {
    let producer: FutureProducer = cluster.client_config()?.create()?;
    for partition in 0..PARTITIONS {
        let ask = || Ok(producer.client().fetch_watermarks(SINGLE, partition, Duration::from_secs(5))?);
        let (start, end) = eventually("the partition has a leader", ask)?;
        ensure!(start == 0 && end >= i64::from(MEBIBYTES) * 4, "{SINGLE}-{partition} has the offsets {start}..{end}");
    }
    Ok(())
}

/// `None` if the broker does not use that volume.
fn further_log_dir(cluster: &Cluster, broker: i32) -> Result<Option<LogDir>> {
    let mut connection = Admin::new(cluster)?.connect(broker)?;
    let all = block_on(connection.describe_log_dirs(LogDirDetail::SpaceAndReplicas))?;
    Ok(all.into_iter().find(|directory| directory.path.contains(&format!("/{VOLUME}/"))))
}

fn has_a_sole_replica_on_it(cluster: &Cluster, broker: i32) -> Result<()> {
    let directory = further_log_dir(cluster, broker)?.context("the volume is not in use")?;
    ensure!(directory.replicas.keys().any(|(topic, _)| topic == SINGLE), "broker {broker} has {directory:?}");
    Ok(())
}

fn read(cluster: &Cluster, object: &str, path: &str) -> Result<String> {
    cluster.kubectl(&["get", object, "-o", &format!("jsonpath={{{path}}}")])
}

/// On Kafka 4.0, which cannot cordon a log directory.
pub fn a_volume_is_added_filled_grown_and_removed_with_nothing_lost() -> Result<()> {
    let mut manifest = Cluster::with_brokers(2)?;
    manifest["spec"]["version"] = json!("4.0.2");
    let cluster = Cluster::create("jbod", &manifest)?;
    let traffic = Traffic::start(&cluster)?;
    fill_single(&cluster)?;

    add_beyond_a_quota(&cluster)?;
    add_while_a_pod_is_lost(&cluster)?;
    change_without_a_restart(&cluster)?;

    println!("    removing the volume");
    cluster.change_pool(1, json!({"storage": storage(None)}))?;
    cluster.blocker("RemovingVolume")?;
    eventually("its PVCs have gone", || {
        let pvcs = cluster.kubectl(&["get", "pvc", "-o", "name"])?;
        ensure!(!pvcs.contains(VOLUME), "there are {pvcs}");
        Ok(())
    })?;
    cluster.is_whole()?;
    for broker in BROKERS {
        ensure!(further_log_dir(&cluster, broker)?.is_none(), "broker {broker} still uses it");
        let throttle = Admin::new(&cluster)?.setting(broker, "replica.alter.log.dirs.io.max.bytes.per.second")?;
        ensure!(throttle.node_override.is_none(), "broker {broker} is still throttled: {throttle:?}");
    }
    single_is_whole(&cluster)?;
    traffic.finish().map(drop)
}

fn add_beyond_a_quota(cluster: &Cluster) -> Result<()> {
    println!("    adding a volume that a quota has no room for");
    let before = cluster.processes()?;
    cluster.kubectl(&["create", "quota", "full", "--hard=persistentvolumeclaims=1"])?;
    eventually("the quota counts", || {
        ensure!(!read(cluster, "quota/full", ".status.used")?.is_empty(), "it has no status");
        Ok(())
    })?;
    cluster.change_pool(1, json!({"storage": storage(Some("1Gi"))}))?;
    let refusal = cluster.blocker("Refused")?;
    ensure!(refusal.contains("storage.volumes") && refusal.contains("quota"), "{refusal}");
    cluster.change_pool(1, json!({"storage": storage(None)}))?;
    cluster.is_whole()?;
    cluster.kubectl(&["delete", "quota", "full"])?;
    cluster.untouched_since(&before)
}

/// While the first pod lacks the volume, Kubernetes' StatefulSet controller never gets as far as the second.
fn add_while_a_pod_is_lost(cluster: &Cluster) -> Result<()> {
    println!("    adding a volume, under a hold and to the second broker alone");
    let before = cluster.processes()?;
    cluster.change(json!({"restarts": {"hold": true}}))?;
    cluster.change_pool(1, json!({"storage": storage(Some("1Gi"))}))?;
    cluster.blocker("Held")?;
    cluster.untouched_since(&before)?;
    cluster.annotate(&format!("pod/{SECOND}"), "quorate.dev/force-restart=true")?;
    let uses_it = |broker: i32| further_log_dir(cluster, broker)?.map(drop).context("the volume is not in use");
    eventually("the second broker uses it", || uses_it(101))?;
    eventually("the new revision is proven, so that the StatefulSet keeps its claim", || {
        let revision = read(cluster, &format!("pod/{SECOND}"), r".metadata.annotations.quorate\.dev/revision")?;
        let proven = read(cluster, "statefulset/demo-broker", r".metadata.annotations.quorate\.dev/proven-revisions")?;
        ensure!(proven.contains(&revision), "only {proven} are proven");
        let claims = read(cluster, "statefulset/demo-broker", ".spec.volumeClaimTemplates[*].metadata.name")?;
        ensure!(claims == format!("data {VOLUME}"), "it claims {claims}");
        Ok(())
    })?;

    println!("    losing that broker's pod");
    cluster.delete_pods(&[SECOND])?;
    eventually("it is back", || cluster.pod_is_ready(SECOND).and_then(|()| uses_it(101)))?;
    ensure!(cluster.restarted_since(&before)? == [SECOND], "the hold did not keep the first broker running");

    println!("    ending the hold");
    cluster.change(json!({"restarts": {"hold": null}}))?;
    eventually("the first broker uses it", || uses_it(100))?;
    cluster.is_whole()?;
    single_is_whole(cluster)
}

fn change_without_a_restart(cluster: &Cluster) -> Result<()> {
    println!("    rebalancing");
    let before = cluster.processes()?;
    cluster.plugin("rebalance", &[])?;
    eventually("each broker has spread its replicas", || {
        ensure!(!cluster.status()?.facts.rebalance.evens_volumes, "it is under way");
        BROKERS.into_iter().try_for_each(|broker| has_a_sole_replica_on_it(cluster, broker))
    })?;
    cluster.ready()?;

    println!("    growing the volume, and labelling the PVCs");
    // kind's volumes cannot grow.
    let size = if is_on_kind() { "1Gi" } else { "2Gi" };
    let mut changed = storage(Some(size));
    (changed["labels"], changed["annotations"]) = (json!({"backup": "daily"}), json!({"owner": "the data team"}));
    cluster.change_pool(1, json!({"storage": changed}))?;
    for (volume, size) in [("data", "1Gi"), (VOLUME, size)] {
        eventually("the PVC has changed", || {
            let paths = [".status.capacity.storage", ".metadata.labels.backup", ".metadata.annotations.owner"];
            let found = paths.map(|path| read(cluster, &format!("pvc/{volume}-{SECOND}"), path).unwrap_or_default());
            ensure!(found == [size, "daily", "the data team"], "{volume} has {found:?}");
            Ok(())
        })?;
    }
    cluster.ready()?;
    cluster.untouched_since(&before)
}

pub fn a_failed_volume_is_reported_and_a_replacement_spares_the_others() -> Result<()> {
    let mut manifest = Cluster::with_brokers(2)?;
    manifest["spec"]["pools"][1]["storage"] = storage(Some("1Gi"));
    let cluster = Cluster::create("failed-volume", &manifest)?;
    let (traffic, before) = (Traffic::start(&cluster)?, cluster.processes()?);

    println!("    failing a volume");
    // Kafka notices when it next writes a checkpoint there.
    cluster.files_on(VOLUME, SECOND)?.rename("log", "unreachable")?;
    let message = cluster.blocker("VolumeFailed")?;
    ensure!(message.contains(&format!("replace demo --node 101 --volume {VOLUME}")), "{message}");
    cluster.pod_is_ready(SECOND)?;
    eventually("the metric counts it, and its broker is behind", || {
        let is_it = |line: &str| line.starts_with("quorate_volumes_failed") && line.contains("\"failed-volume\"");
        let metrics = operator::metrics()?;
        let counted = metrics.lines().any(|line| is_it(line) && line.ends_with(&format!("\"{SECOND}\"}} 1")));
        ensure!(counted, "there is no such series");
        ensure!(cluster.status()?.nodes.iter().any(|node| node.id == 101 && !node.caught_up), "it counts as caught up");
        Ok(())
    })?;
    cluster.untouched_since(&before)?;

    println!("    replacing it");
    replace(&cluster, SECOND)?;
    let directory = further_log_dir(&cluster, 101)?.context("the new volume is not in use")?;
    ensure!(!directory.replicas.is_empty(), "the new volume has no replicas");

    println!("    replacing a volume that has a partition's only replica");
    fill_single(&cluster)?;
    has_a_sole_replica_on_it(&cluster, 100)?;
    replace(&cluster, FIRST)?;
    single_is_whole(&cluster)?;
    traffic.finish().map(drop)
}

fn replace(cluster: &Cluster, pod: &str) -> Result<()> {
    let (first, further) = (cluster.volume(pod)?, cluster.named_volume(VOLUME, pod)?);
    cluster.plugin("replace", &["--node", pod, "--volume", VOLUME])?;
    eventually("the pod has a new volume", || {
        let now = cluster.named_volume(VOLUME, pod)?;
        ensure!(!now.is_empty() && now != further, "it has {now:?}");
        Ok(())
    })?;
    cluster.is_whole()?;
    ensure!(cluster.volume(pod)? == first, "the first volume was replaced too");
    Ok(())
}
