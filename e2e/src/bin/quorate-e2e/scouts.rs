//! A revision that is new or held stays on the node that was chosen for it.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use quorate_api::keys;
use quorate_e2e::{Cluster, Witness, eventually, throughout};
use serde_json::{Value, json};

const DEFAULT_PROBATION_SECONDS: u64 = 150;

fn with_the_default_probation(namespace: &str) -> Result<Cluster> {
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["restarts"] = json!({"probation": null});
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 10_000});
    Cluster::create(namespace, &manifest)
}

pub fn a_server_that_exits_after_a_minute_reaches_one_node() -> Result<()> {
    let cluster = with_the_default_probation("late-failure")?;
    let (before, witness) = (cluster.processes()?, Witness::start(&cluster)?);
    // The JVM's own timer, in minutes.
    cluster.change_pool(0, json!({"pod": {"env": [{"name": "KAFKA_OPTS", "value": "-XX:SelfDestructTimer=1"}]}}))?;
    let waiting = cluster.blocker("OnProbation")?;
    let hit = cluster.restarted_since(&before)?;
    ensure!(matches!(&hit[..], [pod] if waiting.contains(pod) && waiting.contains("in about 1")), "{hit:?}: {waiting}");
    throughout(DEFAULT_PROBATION_SECONDS + 15, || {
        ensure!(cluster.restarted_since(&before)? == hit, "the change spread");
        Ok(())
    })?;
    let waiting = cluster.blocker("OnProbation")?;
    ensure!(waiting.contains("restart count"), "{waiting}");

    cluster.change_pool(0, json!({"pod": null}))?;
    cluster.has_restarted(&before, &[&hit[0]])?;
    witness.finish().map(drop)
}

pub fn a_good_revision_spreads_after_its_probation() -> Result<()> {
    let cluster = with_the_default_probation("probation")?;
    let (before, witness) = (cluster.processes()?, Witness::start(&cluster)?);
    let change = |resource: &mut Value| resource["spec"]["config"]["queued.max.requests"] = json!(501);
    let foreseen = cluster.foresee(change)?;
    ensure!(u64::from(foreseen.probation_seconds) == DEFAULT_PROBATION_SECONDS, "{foreseen:?}");
    let start = Instant::now();
    cluster.edit(change)?;
    cluster.blocker("OnProbation")?;
    throughout(DEFAULT_PROBATION_SECONDS - 10, || {
        ensure!(cluster.restarted_since(&before)?.len() == 1, "the change spread early");
        Ok(())
    })?;
    cluster.ready()?;
    println!("    the roll took {} s", start.elapsed().as_secs());
    ensure!(witness.finish()?.restarted() == [0, 1, 2]);
    Ok(())
}

pub fn a_held_revision_reaches_no_pod_when_its_statefulset_loses_its_record() -> Result<()> {
    let zk = Cluster::create("held", &Cluster::example("zookeeper.yaml")?)?;
    let (set, pod) = (zk.kubectl(&["get", "statefulsets", "-o", "name"])?.trim().to_owned(), zk.member_pod(1));
    let revision = || zk.pod(&pod)?.annotations().get(keys::REVISION).cloned().context("no revision");
    let proven = revision()?;
    zk.change(json!({"restarts": {"hold": true}, "config": {"maxClientCnxns": 201}}))?;
    zk.blocker("Held")?;

    let orphan = ["delete", &set, "--cascade=orphan"];
    let damage = ["annotate", "--overwrite", &set, "quorate.dev/kept-template={"];
    for harm in [&orphan[..], &damage] {
        zk.kubectl(harm)?;
        eventually("the StatefulSet has its record again", || {
            let set: Value = serde_json::from_str(&zk.kubectl(&["get", &set, "-o", "json"])?)?;
            let kept = set["metadata"]["annotations"]["quorate.dev/kept-template"].as_str().context("none")?;
            ensure!(kept.len() > 1 && set["status"]["observedGeneration"] == set["metadata"]["generation"]);
            Ok(())
        })?;
        zk.delete_pods(&[&pod])?;
        eventually("the pod is back", || zk.pod_is_ready(&pod))?;
        ensure!(revision()? == proven, "after {harm:?}, a lost pod took the held revision");
    }
    zk.change(json!({"restarts": null}))?;
    zk.ready()?;
    ensure!(revision()? != proven, "the change was lost");
    Ok(())
}
