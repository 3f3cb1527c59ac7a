//! Volumes that come from a backup, or from another operator.

use anyhow::{Context, Result, ensure};
use quorate_e2e::backup::{Backup, DATA_AND_RESOURCES, EVERYTHING};
use quorate_e2e::login::{Login, delivers};
use quorate_e2e::shell::run;
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Admin, Cluster, Traffic, eventually, throughout};
use serde_json::{Value, json};

use crate::topics::{member, topic};

const BROKER: &str = "demo-broker-100";

/// A controller and a broker, and an ensemble of one.
fn start(namespace: &str, listeners: Value) -> Result<[Cluster; 2]> {
    let pool = |name: &str, first: i32| json!({"name": name, "roles": [name], "firstNodeId": first, "replicas": 1, "storage": {"size": "1Gi"}});
    let (mut kafka, mut zookeeper) = (Cluster::single_node()?, Cluster::example("zookeeper.yaml")?);
    kafka["spec"]["pools"] = json!([pool("controller", 0), pool("broker", 100)]);
    kafka["spec"]["listeners"] = listeners;
    zookeeper["spec"]["replicas"] = json!(1);
    Ok([Cluster::apply(namespace, &kafka)?, Cluster::apply(namespace, &zookeeper)?])
}

/// Restores a backup of `demo` and `zk` into another namespace, and fails if a server starts there.
pub fn copy_stays_down(backup: &Backup, [kafka, zk]: [&Cluster; 2], namespace: &str, kinds: &[&str]) -> Result<()> {
    backup.restore(namespace, kinds)?;
    for (original, pods) in [(kafka, &["demo-controller-0", BROKER][..]), (zk, &["zk-zookeeper-1"])] {
        let copy = Cluster { namespace: namespace.into(), ..original.clone() };
        eventually("every node says that it is a copy", || {
            let stalled = copy.condition("Stalled")?;
            let status: Value = copy.status_as()?;
            let mut blockers = status["blockers"].as_array().into_iter().flatten();
            let blocker = blockers.find(|blocker| blocker["reason"] == "VolumeCopied").context(stalled.clone())?;
            ensure!(blocker["message"] == stalled && pods.iter().all(|pod| stalled.contains(pod)), "{stalled}");
            ensure!(stalled.contains(&format!("{}/{}", original.namespace, original.name)), "{stalled}");
            Ok(())
        })?;
        // A server writes to its volume as it starts.
        throughout(5, || {
            pods.iter().try_for_each(|pod| {
                let paths = [backup.files_of(pod), copy.volume_path(pod)?].map(|path| path.display().to_string());
                run("diff", &["-r", &paths[0], &paths[1]], "").map(drop)
            })
        })?;
    }
    Ok(())
}

/// Plays the load balancer.
fn assign(cluster: &Cluster, host: &str) -> Result<()> {
    let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": host}]}}}).to_string();
    ["demo-outside-100", "demo-outside-bootstrap"].iter().try_for_each(|service| {
        eventually("the Service has its address", || {
            cluster
                .kubectl(&["patch", "service", service, "--subresource=status", "--type=merge", "-p", &status])
                .map(drop)
        })
    })
}

pub fn a_backup_runs_under_its_own_name_only_and_never_at_the_originals_address() -> Result<()> {
    let listeners = json!([
        {"name": "plain", "port": 9092},
        {"name": "passwords", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}},
        {"name": "outside", "port": 9094, "expose": {"type": "LoadBalancer", "allowInsecure": true}},
    ]);
    let [kafka, zk] = &start("original", listeners)?;
    assign(kafka, "original.test")?;
    [kafka, zk].into_iter().try_for_each(Cluster::ready)?;
    let payments = topic(kafka, "payments", json!({}))?;
    let user = member("KafkaUser", kafka, "original", "checkout", json!({"authentication": {"type": "Scram"}}))?;
    [&payments, &user].iter().try_for_each(|resource| resource.condition("Ready").map(drop))?;
    let (login, id) = (Login::read("original", "checkout")?.librdkafka()?, kafka.status()?.facts.cluster_id);
    let (records_are_there, znodes) = (Traffic::start(kafka)?.finish()?, Writer::start(zk)?.stop()?);
    let backup = Backup::take("original")?;

    let (before, traffic) = ([kafka.processes()?, zk.processes()?], Traffic::start(kafka)?);
    copy_stays_down(&backup, [kafka, zk], "drill", &DATA_AND_RESOURCES)?;
    copy_stays_down(&backup, [kafka, zk], "drill-with-pods", &EVERYTHING)?;
    drop(traffic.finish()?);
    [kafka, zk].iter().zip(&before).try_for_each(|(cluster, before)| cluster.untouched_since(before))?;

    // The manual's steps, and then the same with pods, which bring the original's address along.
    for (kinds, address) in [(&DATA_AND_RESOURCES[..], "first.test"), (&EVERYTHING, "second.test")] {
        crate::shared::remove_all()?;
        backup.restore("original", kinds)?;
        kafka.blocker("AddressPending")?;
        eventually("the controller runs", || kafka.pod_is_ready("demo-controller-0"))?;
        // Longer than a launcher waits before it falls back on the address on its volume.
        throughout(35, || {
            let paths = [backup.files_of(BROKER), kafka.volume_path(BROKER)?]
                .map(|path| path.join("log").display().to_string());
            run("diff", &["-r", &paths[0], &paths[1]], "").map(drop).context("the broker has started")
        })?;
        assign(kafka, address)?;
        [kafka, zk].into_iter().try_for_each(Cluster::is_whole)?;
        let advertised = Admin::new(kafka)?.setting(100, "advertised.listeners")?.effective.unwrap_or_default();
        ensure!(advertised.contains(&format!("OUTSIDE://{address}:9094")), "{advertised}");
        ensure!(kafka.status()?.facts.cluster_id == id, "the cluster id changed");
        [&payments, &user].iter().try_for_each(|resource| resource.condition("Ready").map(drop))?;
        delivers(&login, "payments", "with the old password")?;
        records_are_there()?;
        znodes.is_whole(zk)?;
    }
    Ok(())
}

pub fn a_volume_with_strimzis_data_is_not_formatted() -> Result<()> {
    const POD: &str = "demo-node-0";
    let mut manifest = Cluster::single_node()?;
    // Its first pod waits for this label, which leaves the time to fill its volume.
    manifest["metadata"]["annotations"] = json!({"quorate.dev/downward-node-labels": "topology.kubernetes.io/none"});
    let cluster = Cluster::apply("strimzi", &manifest)?;
    cluster.blocker("NodeLabelMissing")?;
    let theirs = eventually("it has a volume", || cluster.volume_path(POD))?.join("kafka-log0");
    std::fs::create_dir_all(theirs.join("orders-0"))?;
    std::fs::write(theirs.join("meta.properties"), "version=1\nnode.id=0\n")?;
    cluster.delete_pods(&[POD])?;
    ensure!(cluster.blocker("UnknownData")?.contains("/kafka-log0"));
    cluster.annotate("kafkacluster/demo", "quorate.dev/downward-node-labels-")?;
    eventually("it is Stalled for that alone", || {
        cluster.condition("Stalled")?.find("/kafka-log0").context("not yet")
    })?;
    throughout(10, || cluster.is_unformatted(POD))?;
    ensure!(theirs.join("meta.properties").exists(), "the data has gone");

    // The fix that the blocker suggests.
    cluster.lose_disk(POD)?;
    cluster.is_whole()
}
