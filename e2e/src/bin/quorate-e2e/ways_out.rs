//! When a node is down already, the natural fix works.

use std::time::Instant;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use quorate_e2e::{Cluster, Traffic, eventually};
use serde_json::json;

/// Freezes the pod's server, does `then`, and gives the seconds until the pod has been replaced.
fn seconds_to_replace(cluster: &Cluster, pod: &str, then: impl Fn() -> Result<String>) -> Result<u64> {
    let (before, uid, start) = (cluster.processes()?, cluster.pod(pod)?.uid(), Instant::now());
    cluster.signal(pod, "STOP")?;
    then()?;
    eventually("the frozen pod is replaced", || {
        ensure!(cluster.pod(pod)?.uid() != uid, "it is still there");
        Ok(())
    })?;
    let seconds = start.elapsed().as_secs();
    cluster.has_restarted(&before, &[pod])?;
    cluster.is_whole()?;
    Ok(seconds)
}

pub fn a_hung_broker_is_restarted_by_itself_on_request_and_by_force() -> Result<()> {
    let cluster = Cluster::create("frozen", &Cluster::example("kafka-minimal.yaml")?)?;
    let traffic = Traffic::start(&cluster)?;
    let by_itself = seconds_to_replace(&cluster, "demo-node-0", || cluster.blocker("Unresponsive"))?;
    let on_request = seconds_to_replace(&cluster, "demo-node-1", || cluster.plugin("restart", &["--node", "1"]))?;
    let forced =
        seconds_to_replace(&cluster, "demo-node-2", || cluster.plugin("restart", &["--node", "2", "--force"]))?;
    println!("    replaced after {by_itself} s by itself, {on_request} s on request, and {forced} s by force");
    ensure!(by_itself <= 120 && on_request < by_itself && forced <= 120);
    let (restarts, forced) = (cluster.events("Restart")?, cluster.events("ForcedRestart")?);
    ensure!(restarts.len() == 2 && restarts[0].contains("stopped answering"), "{restarts:?}");
    ensure!(forced.len() == 1, "{forced:?}");
    traffic.finish().map(drop)
}

pub fn a_hung_zookeeper_member_is_restarted() -> Result<()> {
    let zk = Cluster::create("frozen-member", &Cluster::example("zookeeper.yaml")?)?;
    let seconds = seconds_to_replace(&zk, &zk.member_pod(1), || zk.blocker("Unresponsive"))?;
    println!("    replaced after {seconds} s");
    ensure!(seconds <= 120);
    Ok(())
}

pub fn a_mistyped_storage_class_is_corrected_until_a_volume_is_bound() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["pools"][0]["storage"]["class"] = json!("gp33");
    let cluster = Cluster::apply("mistyped", &manifest)?;
    cluster.blocker("PodUnschedulable")?;
    cluster.change_pool(0, json!({"storage": {"size": "10Gi"}}))?;
    cluster.ready()?;

    cluster.change_pool(0, json!({"storage": {"size": "10Gi", "class": "gp33"}}))?;
    let refusal = cluster.condition("Stalled")?;
    ensure!(refusal.contains("storage.class") && refusal.contains("data-demo-node-0 has a volume"), "{refusal}");
    Ok(())
}
