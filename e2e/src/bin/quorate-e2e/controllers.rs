//! The quorum changes, one voter at a time.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use quorate_e2e::{Admin, Cluster, Traffic, eventually, operator};
use serde_json::{Value, json};

fn pool(name: &str, roles: &[&str], first: i32, replicas: i32) -> Value {
    json!({"name": name, "roles": roles, "firstNodeId": first, "replicas": replicas, "storage": {"size": "1Gi"}})
}

fn create(namespace: &str, pools: Value) -> Result<Cluster> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["pools"] = pools;
    // Starting JVMs can starve a controller for two seconds.
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 6000});
    Cluster::create(namespace, &manifest)
}

fn has_voters(cluster: &Cluster, ids: impl IntoIterator<Item = i32>) -> Result<()> {
    cluster.ready()?;
    let voters: BTreeSet<i32> = Admin::new(cluster)?.quorum()?.voters.iter().map(|voter| voter.id).collect();
    ensure!(voters == BTreeSet::from_iter(ids), "the voters are {voters:?}");
    Ok(())
}

pub fn the_quorum_grows_shrinks_and_moves_to_a_new_pool() -> Result<()> {
    let broker = pool("broker", &["broker"], 100, 1);
    let cluster = create("quorum", json!([pool("old", &["controller"], 0, 1), broker]))?;
    let (traffic, original) = (Traffic::start(&cluster)?, cluster.processes()?);
    for replicas in [3, 5] {
        let before = cluster.processes()?;
        cluster.change_pool(0, json!({"replicas": replicas}))?;
        has_voters(&cluster, 0..replicas)?;
        cluster.untouched_since(&before)?;
    }
    let before = cluster.processes()?;
    cluster.change_pool(0, json!({"replicas": 3}))?;
    operator::kill()?;
    has_voters(&cluster, 0..3)?;
    ensure!(cluster.restarted_since(&before)? == ["demo-old-3", "demo-old-4"] && cluster.pods()?.len() == 4);

    cluster.change(json!({"pools": [pool("new", &["controller"], 2, 3), broker]}))?;
    ensure!(cluster.condition("Stalled")?.contains("would both have node 2"));
    cluster.change(json!({"pools": [pool("new", &["controller"], 10, 3), broker]}))?;
    cluster.blocker("Scaling")?;
    operator::kill()?;
    has_voters(&cluster, 10..13)?;
    eventually("nothing of the old pool is left but its PVCs", || {
        let left =
            cluster.kubectl(&["get", "statefulsets,pods,configmaps", "-l", "quorate.dev/pool=old", "-o", "name"])?;
        ensure!(left.is_empty(), "{left}");
        Ok(())
    })?;

    // The broker started when only the first controller existed, and must find a leader that it has never heard of.
    let leader = Admin::new(&cluster)?.quorum()?.leader;
    cluster.signal(&cluster.pod_of(leader)?, "KILL")?;
    eventually("the broker reaches the next leader", || cluster.ensure_topic("afterwards", 1, 1))?;
    has_voters(&cluster, 10..13)?;
    ensure!(cluster.restarted_since(&original)? == ["demo-old-0"], "{:?}", cluster.restarted_since(&original)?);
    let before = cluster.processes()?;
    cluster.annotate("pod/demo-broker-100", "quorate.dev/restart=1")?;
    cluster.has_restarted(&before, &["demo-broker-100"])?;
    traffic.finish().map(drop)
}

pub fn a_pool_with_both_roles_hands_over_to_another_and_back() -> Result<()> {
    let [first, second] = [("first", 0), ("second", 10)].map(|(name, id)| pool(name, &["controller", "broker"], id, 1));
    let cluster = create("handover", json!([first]))?;
    let traffic = Traffic::start(&cluster)?;
    // The first pool returns on the PVC that it left behind.
    for (pool, id) in [(second, 10), (first, 0)] {
        cluster.change(json!({"pools": [pool]}))?;
        has_voters(&cluster, [id])?;
        ensure!(cluster.pods()?.len() == 1, "{:?}", cluster.hosts()?);
    }
    let refusals = cluster.events("Refused")?;
    ensure!(refusals.is_empty(), "{refusals:?}");
    traffic.finish().map(drop)
}
