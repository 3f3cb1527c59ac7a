//! Clusters come into being.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{StatusReason, keys};
use quorate_e2e::{Admin, Cluster, TOPIC, Traffic, Witness, block_on, eventually};
use serde_json::json;

use crate::shared::{self, CONTROLLERS, ONLY_POD};

pub fn nine_nodes_form_with_safe_defaults() -> Result<()> {
    let cluster = shared::zones()?;
    drop(Traffic::start(&cluster)?.finish()?);
    let admin = Admin::new(&cluster)?;
    let topic = admin.placement()?.topics.into_iter().find(|topic| topic.name == TOPIC).context("no topic")?;
    ensure!(
        topic.min_in_sync == 2 && topic.partitions.iter().all(|partition| partition.replicas.len() == 3),
        "{topic:?}"
    );

    // A static quorum has no directory ids.
    let voters = admin.quorum()?.voters;
    ensure!(voters.len() == CONTROLLERS.len() && voters.iter().all(|voter| !voter.directory.is_nil()), "{voters:?}");
    let status = cluster.status()?;
    ensure!(status.facts.founders.is_empty() && status.facts.cluster_id.is_some(), "{status:?}");
    for node in &status.nodes {
        ensure!(
            !cluster.pod(&node.pod)?.annotations().contains_key("quorate.dev/permit"),
            "{} still has a permit",
            node.pod
        );
        let pvc = block_on(cluster.api::<PersistentVolumeClaim>().get(&format!("data-{}", node.pod)))?;
        let marks = [keys::CLUSTER_ID, keys::NODE_ID].map(|key| pvc.annotations().get(key).cloned());
        ensure!(marks == [status.facts.cluster_id.clone(), Some(node.id.to_string())], "{marks:?}");
    }
    eventually("the PDB allows one eviction of nine", || {
        let budget = cluster.kubectl(&[
            "get",
            "pdb",
            "orders",
            "-o",
            "jsonpath={.status.disruptionsAllowed}/{.status.expectedPods}",
        ])?;
        ensure!(budget == "1/9", "it allows {budget}");
        Ok(())
    })
}

pub fn kafkas_own_ports_refuse_another_ca() -> Result<()> {
    let cluster = shared::zones()?;
    let (own, stranger) = (Admin::new(&cluster)?, Admin::with_certificate_of(&cluster, &shared::single()?)?);
    for node in [0, 100] {
        own.connect(node)?;
        ensure!(stranger.connect(node).is_err(), "node {node} took a certificate of another CA");
    }
    Ok(())
}

pub fn combined_nodes_roll_one_by_one_with_a_soak() -> Result<()> {
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 10_000});
    let cluster = Cluster::create("combined", &manifest)?;
    let witness = Witness::start(&cluster)?;
    let leader = Admin::new(&cluster)?.quorum()?.leader;
    let before = cluster.processes()?;
    cluster.change(json!({"restarts": {"soak": "1h", "maxParallel": 3}, "config": {"queued.max.requests": 501}}))?;
    cluster.blocker("Soaking")?;
    ensure!(cluster.restarted_since(&before)?.len() == 1, "more than the scout went before the soak");
    cluster.change(json!({"restarts": {"soak": "2s"}}))?;
    cluster.ready()?;
    let roll = witness.finish()?;
    ensure!(
        roll.restarted() == [0, 1, 2] && roll.waves.len() == 3 && roll.waves[2] == [leader],
        "{roll:?}, led by {leader}"
    );
    Ok(())
}

pub fn a_pool_of_brokers_is_added_and_grows() -> Result<()> {
    let cluster = Cluster::create("growing", &Cluster::single_node_with_pinned_replication()?)?;
    let before = cluster.processes()?;
    let first = json!(cluster.get()?.spec.pools[0]);
    for replicas in [1, 2] {
        let more = json!({"name": "more", "roles": ["broker"], "replicas": replicas, "firstNodeId": 10, "storage": {"size": "1Gi"}});
        let foreseen = cluster.foresee(|it| it["spec"]["pools"] = json!([first, more]))?;
        ensure!(foreseen.restarts == 0 && foreseen.blockers.is_empty(), "{foreseen:?}");
        cluster.change(json!({"pools": [first, more]}))?;
        cluster.ready()?;
        cluster.ensure_topic("pair", 1, 2)?;
    }
    let admin = Admin::new(&cluster)?;
    ensure!(admin.placement()?.brokers.len() == 3);
    eventually("min.insync.replicas has risen", || admin.in_effect(&[0, 10, 11], "min.insync.replicas", "2"))?;
    // The topic has no KafkaTopic, so it keeps its two replicas, and now has none to spare.
    eventually("status warns of the topic", || {
        let warnings = cluster.status()?.warnings;
        let warning = warnings.iter().find(|it| it.reason == StatusReason::UnprotectedTopics);
        ensure!(warning.is_some_and(|it| it.message.contains("the topics pair have")), "{warnings:?}");
        Ok(())
    })?;
    cluster.untouched_since(&before)
}

pub fn a_cluster_returns_over_its_volumes() -> Result<()> {
    let manifest = Cluster::example("kafka-minimal.yaml")?;
    let cluster = Cluster::create("returning", &manifest)?;
    let records_are_there = Traffic::start(&cluster)?.finish()?;
    let id = cluster.status()?.facts.cluster_id;
    cluster.kubectl(&["delete", "kafkacluster", "demo"])?;
    eventually("the pods have gone", || {
        // With no quorum left, the last broker's controlled shutdown would take minutes.
        cluster.kubectl(&["delete", "pods", "--all", "--grace-period=5"])?;
        ensure!(cluster.kubectl(&["get", "statefulsets,pods", "-o", "name"])?.is_empty());
        Ok(())
    })?;
    // A spec with too few brokers for the existing data must be refused, not taken as a scale-down.
    let refusal = Cluster::apply("returning", &Cluster::single_node()?)?.condition("Stalled")?;
    ensure!(refusal.contains("1 broker would remain"), "{refusal}");
    Cluster::create("returning", &manifest)?;
    ensure!(cluster.status()?.facts.cluster_id == id, "the cluster id changed");
    records_are_there()
}

pub fn the_oldest_and_newest_versions_run() -> Result<()> {
    for (namespace, version) in [("oldest", "4.0.2"), ("newest", "4.4.0")] {
        let mut manifest = Cluster::single_node()?;
        manifest["spec"]["version"] = json!(version);
        let cluster = Cluster::create(namespace, &manifest)?;
        ensure!(cluster.log(ONLY_POD)?.contains(&format!("Kafka version: {version}")), "another version runs");
        let traffic = Traffic::start(&cluster)?;
        let before = cluster.processes()?;
        cluster.change(json!({"config": {"num.io.threads": 20, "log.retention.hours": 1}, "logging": {"loggers": {"kafka.request.logger": "ERROR"}}}))?;
        cluster.ready()?;
        cluster.untouched_since(&before)?;
        cluster.change(json!({"config": {"auto.create.topics.enable": false}}))?;
        cluster.has_restarted(&before, &[ONLY_POD])?;
        let admin = Admin::new(&cluster)?;
        admin.in_effect(&[0], "num.io.threads", "20")?;
        admin.in_effect(&[0], "auto.create.topics.enable", "false")?;
        drop(traffic.finish()?);
    }
    Ok(())
}

pub fn a_new_version_is_one_restart_and_can_be_taken_back() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["version"] = json!("4.0.2");
    let cluster = Cluster::create("upgraded", &manifest)?;
    let traffic = Traffic::start(&cluster)?;
    for (version, threads) in [("4.3.1", "12"), ("4.0.2", "6")] {
        let before = cluster.processes()?;
        cluster.change(json!({"version": version, "config": {"num.io.threads": threads}}))?;
        cluster.has_restarted(&before, &[ONLY_POD])?;
        ensure!(cluster.log(ONLY_POD)?.contains(&format!("Kafka version: {version}")), "another version runs");
        Admin::new(&cluster)?.in_effect(&[0], "num.io.threads", threads)?;
    }
    ensure!(cluster.events("Restart")?.len() == 2, "{:?}", cluster.events("Restart")?);
    traffic.finish().map(drop)
}
