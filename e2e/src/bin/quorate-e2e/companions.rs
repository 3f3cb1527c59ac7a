//! The canary and the admin server.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Admin, Cluster, Witness, eventually, throughout};
use serde_json::{Value, json};

use crate::{admin_api, shared};

pub fn the_admin_server_serves_and_goes_when_unwanted() -> Result<()> {
    let cluster = shared::single()?;
    let before = cluster.processes()?;
    cluster.change(json!({"adminServer": {}, "canary": {}}))?;
    cluster.ready()?;
    cluster.condition("Serving")?;
    admin_api::exercise(&cluster)?;
    admin_api::outlasts_rude_clients(&cluster)?;

    let certificate = |secret: &str| cluster.kubectl(&["get", "secret", secret, "-o", r"jsonpath={.data.tls\.key}"]);
    let keys = ["demo-operator", "demo-canary-tls", "demo-admin-server-tls"]
        .map(certificate)
        .into_iter()
        .collect::<Result<BTreeSet<_>>>()?;
    ensure!(keys.len() == 3, "a companion shares a key");

    cluster.change(json!({"adminServer": null, "canary": null}))?;
    cluster.ready()?;
    eventually("the companions' objects have gone", || {
        let all = cluster.kubectl(&["get", "deployments,services,networkpolicies,secrets,pods", "-o", "name"])?;
        ensure!(!all.contains("canary") && !all.contains("admin-server"), "{all}");
        Ok(())
    })?;
    ensure!(cluster.status()?.conditions.iter().all(|condition| condition.type_ != "Serving"), "Serving stayed");
    cluster.delete_topic("__quorate_canary")?;
    cluster.untouched_since(&before)
}

fn leads_a_partition_on_each_broker(cluster: &Cluster) -> Result<()> {
    eventually("each broker leads a partition of the canary's", || {
        let placement = Admin::new(cluster)?.placement()?;
        let topic = placement.topics.iter().find(|topic| topic.name == "__quorate_canary").context("no topic")?;
        let leaders: BTreeSet<i32> = topic.partitions.iter().filter_map(|partition| partition.leader).collect();
        ensure!(leaders == placement.brokers.iter().map(|broker| broker.id).collect(), "{topic:?}");
        let metrics = cluster.companion_page("canary", "/metrics")?;
        let measured = |id: &i32| {
            metrics.lines().any(|line| line.contains("_bucket{") && line.contains(&format!("broker=\"{id}\"")))
        };
        ensure!(leaders.iter().all(measured), "{metrics}");
        Ok(())
    })
}

pub fn a_canary_that_starts_failing_holds_the_next_wave() -> Result<()> {
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 10_000});
    manifest["spec"]["canary"] = json!({});
    let cluster = Cluster::create("watched", &manifest)?;
    cluster.condition("Serving")?;
    leads_a_partition_on_each_broker(&cluster)?;

    let before = cluster.processes()?;
    cluster.change(json!({"restarts": {"soak": "1h"}, "config": {"queued.max.requests": 501}}))?;
    cluster.blocker("Soaking")?;
    // Every replica stays in the ISR, so only a client can tell that no record fits.
    cluster.change(json!({"config": {"message.max.bytes": 1}}))?;
    cluster.blocker("CanaryFailing")?;
    cluster.change(json!({"restarts": null}))?;
    cluster.blocker("CanaryFailing")?;
    throughout(10, || {
        ensure!(cluster.restarted_since(&before)?.len() == 1, "the roll went on");
        Ok(())
    })?;
    let status: Value = serde_json::from_str(&cluster.companion_page("canary", "/status")?)?;
    ensure!(status["share"].as_f64().is_some_and(|share| share > 0.0 && share < 1.0), "{status}");
    ensure!(
        cluster
            .status()?
            .conditions
            .iter()
            .any(|condition| condition.type_ == "Serving" && condition.status == "False")
    );

    cluster.change(json!({"config": {"message.max.bytes": null}}))?;
    cluster.ready()?;
    ensure!(cluster.restarted_since(&before)?.len() == 3, "not every node restarted");
    cluster.condition("Serving").map(drop)
}

pub fn a_canary_follows_growth_and_a_broken_one_holds_nothing() -> Result<()> {
    let mut manifest = Cluster::single_node_with_pinned_replication()?;
    manifest["spec"]["canary"] = json!({});
    let cluster = Cluster::create("following", &manifest)?;
    cluster.condition("Serving")?;
    let before = cluster.processes()?;
    let more =
        json!({"name": "more", "roles": ["broker"], "replicas": 2, "firstNodeId": 10, "storage": {"size": "1Gi"}});
    cluster.change(json!({"pools": [manifest["spec"]["pools"][0], more]}))?;
    cluster.ready()?;
    leads_a_partition_on_each_broker(&cluster)?;
    cluster.untouched_since(&before)?;

    // The canary's topic began with one replica. Unless it has gained more, it blocks the restarts below.
    cluster.change(json!({"canary": {"pod": {"env": [{"name": "RECONCILE_INTERVAL_MS", "value": "soon"}]}}}))?;
    cluster.blocker("CompanionFailing")?;
    let working = cluster.restarted_since(&before)?;
    ensure!(working.is_empty(), "{working:?} made way for a pod that fails");
    cluster.kubectl(&["delete", "replicasets", "--all"])?;
    let before = cluster.processes()?;
    cluster.annotate("pod/demo-more-10", "quorate.dev/restart=1")?;
    cluster.annotate("pod/demo-more-11", "quorate.dev/restart=1")?;
    eventually("both brokers have restarted", || {
        let restarted = cluster.restarted_since(&before)?;
        ensure!(restarted.iter().filter(|pod| pod.starts_with("demo-more-")).count() == 2, "{restarted:?}");
        Ok(())
    })
}

pub fn a_canary_costs_a_roll_no_wave() -> Result<()> {
    let cluster = shared::zones()?;
    cluster.change(json!({"canary": {}}))?;
    cluster.condition("Serving")?;
    leads_a_partition_on_each_broker(&cluster)?;
    let witness = Witness::start(&cluster)?;
    cluster.change(json!({"config": {"queued.max.requests": 504}}))?;
    cluster.ready()?;
    let roll = witness.finish()?;
    ensure!(roll.restarted().len() == 9 && roll.waves.len() <= 5, "{roll:?}");
    cluster.change(json!({"canary": null}))?;
    cluster.ready()
}
