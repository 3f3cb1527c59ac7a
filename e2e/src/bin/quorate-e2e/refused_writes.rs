//! What goes on when Kubernetes refuses a write, a child is changed or deleted, or a rule becomes stricter.

use anyhow::{Result, ensure};
use quorate_e2e::{Cluster, Traffic, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::shared::{self, ONLY_POD};

fn object(cluster: &Cluster, name: &str) -> Result<Value> {
    Ok(serde_json::from_str(&cluster.kubectl(&["get", name, "-o", "json"])?)?)
}

fn evictions_allowed(cluster: &Cluster, expected: i64) -> Result<()> {
    eventually(&format!("the PDB allows {expected} evictions"), || {
        let status = object(cluster, "pdb/demo")?["status"].take();
        ensure!(status["disruptionsAllowed"] == expected, "{status}");
        Ok(())
    })
}

pub fn the_pdb_closes_and_a_forced_restart_works_while_config_maps_are_refused() -> Result<()> {
    let cluster = Cluster::create("quota", &Cluster::with_brokers(3)?)?;
    let traffic = Traffic::start(&cluster)?;
    cluster.is_whole()?;
    let (before, count) =
        (cluster.processes()?, cluster.kubectl(&["get", "configmaps", "-o", "name"])?.lines().count());
    cluster.kubectl(&["create", "quota", "full", &format!("--hard=count/configmaps={count}")])?;
    // Under a hold no wave begins, so the PDB still allows an eviction.
    cluster.change(json!({"config": {"queued.max.requests": 300}, "restarts": {"hold": true}}))?;
    ensure!(cluster.blocker("ActionFailed")?.contains("quota"), "the cause is not named");
    evictions_allowed(&cluster, 1)?;
    cluster.untouched_since(&before)?;

    cluster.signal("demo-broker-101", "STOP")?;
    evictions_allowed(&cluster, 0)?;
    ensure!(!cluster.evict("demo-broker-102")?, "a second broker was evicted");
    cluster.signal("demo-broker-101", "CONT")?;
    cluster.annotate("pod/demo-broker-101", "quorate.dev/force-restart=true")?;
    eventually("the forced pod is back, on the revision that it can start with", || {
        ensure!(cluster.restarted_since(&before)? == ["demo-broker-101"], "it has not restarted alone");
        cluster.pod_is_ready("demo-broker-101")
    })?;
    traffic.finish().map(drop)
}

pub fn additions_by_hand_are_removed_and_deleted_children_come_back() -> Result<()> {
    let cluster = shared::single()?;
    cluster.is_whole()?;
    let before = cluster.processes()?;
    let edits = [
        ("pdb/demo.rest", json!([{"op": "add", "path": "/spec/minAvailable", "value": 0}])),
        ("networkpolicy/demo", json!([{"op": "add", "path": "/spec/ingress/-", "value": {}}])),
    ];
    for (name, edit) in edits {
        let wanted = object(&cluster, name)?["spec"].take();
        cluster.kubectl(&["patch", name, "--type=json", "-p", &edit.to_string()])?;
        eventually(&format!("{name} is as it was"), || {
            let found = object(&cluster, name)?["spec"].take();
            ensure!(found == wanted, "{found}");
            Ok(())
        })?;
    }

    // The operator comes back with no open connection, and with no name by which to reach the node.
    let children = ["configmap/demo-accepted-spec", "configmap/demo-node-live", "service/demo-nodes"];
    operator::with(&["replicas=0"], || cluster.kubectl(&[&["delete"], &children[..]].concat()))?;
    eventually("they are back", || cluster.kubectl(&[&["get"], &children[..]].concat()))?;
    cluster.is_whole()?;
    cluster.untouched_since(&before)
}

pub fn a_stricter_rule_switches_nothing_off_and_a_reconcile_that_stops_closes_the_pdb() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["zoneAwareness"] = json!({});
    let cluster = Cluster::create("stricter", &manifest)?;
    cluster.is_whole()?;
    let before = cluster.processes()?;
    operator::with(&["exposedNodeLabels={example.com/other}"], || {
        ensure!(cluster.condition("Stalled")?.contains("--exposed-node-labels"), "the fix is not named");
        cluster.kubectl(&["delete", "pdb/demo", "secret/demo-operator"])?;
        evictions_allowed(&cluster, 1)?;
        throughout(3, || cluster.untouched_since(&before))?;
        cluster.annotate(&format!("pod/{ONLY_POD}"), "quorate.dev/force-restart=true")?;
        eventually("the node is back", || {
            ensure!(cluster.restarted_since(&before)? == [ONLY_POD], "it has not restarted");
            cluster.pod_is_ready(ONLY_POD)
        })
    })?;
    cluster.is_whole()?;

    // Without its CA a cluster cannot be observed at all.
    let mut ca = object(&cluster, "secret/demo-internal-ca")?;
    cluster.kubectl(&["delete", "secret/demo-internal-ca"])?;
    ensure!(cluster.condition("Stalled")?.contains("demo-internal-ca"), "the Secret is not named");
    evictions_allowed(&cluster, 0)?;
    (ca["metadata"]["uid"], ca["metadata"]["resourceVersion"]) = (Value::Null, Value::Null);
    quorate_e2e::shell::run("kubectl", &["create", "-f", "-"], &ca.to_string())?;
    cluster.ready()?;
    evictions_allowed(&cluster, 1)
}
