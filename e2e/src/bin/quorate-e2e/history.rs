//! The history of restarts that Quorate did not choose, and what the history outlives.

use anyhow::{Result, ensure};
use quorate_api::history::EntryKind::{Crash, Deletion, Eviction, Gap, Restart, SpecChange};
use quorate_e2e::{Cluster, eventually, operator};
use serde_json::json;

use crate::shared::ONLY_POD;

pub fn it_outlives_the_operator_and_events_and_tells_what_others_did() -> Result<()> {
    let cluster = Cluster::create("history", &Cluster::single_node()?)?;
    cluster.has_recorded(SpecChange, "created")?;

    // The operator is killed while the pod that it has deleted is on its way.
    let before = cluster.processes()?;
    cluster.change(json!({"config": {"queued.max.requests": 432}}))?;
    eventually("the pod is deleted", || {
        ensure!(!cluster.restarted_since(&before)?.is_empty(), "it runs");
        Ok(())
    })?;
    operator::kill()?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    cluster.recorded_restarts(1)?;

    cluster.signal(ONLY_POD, "KILL")?;
    cluster.recorded_restarts(2)?;
    cluster.is_whole()?;
    eventually("the pod is evicted", || {
        ensure!(cluster.evict(ONLY_POD)?, "the PDB allows no eviction");
        Ok(())
    })?;
    let earlier = cluster.recorded_restarts(3)?;
    cluster.is_whole()?;

    operator::with(&["replicas=0"], || {
        cluster.kubectl(&["delete", "events", "--all"])?;
        cluster.delete_pods(&[ONLY_POD])?;
        ensure!(cluster.restarts_in_history()? == earlier, "it needs the operator or the events");
        Ok(())
    })?;
    let all = cluster.recorded_restarts(4)?;
    let expected = [
        (Restart, "config queued.max.requests changed"),
        (Crash, "the server exited"),
        (Eviction, "eviction API"),
        (Deletion, "before Quorate could see"),
    ];
    for (entry, (kind, words)) in all.iter().zip(expected) {
        ensure!(entry.kind == kind && entry.reason.contains(words) && entry.generation == Some(2), "{all:#?}");
    }
    let page = cluster.plugin("history", &[])?;
    ensure!(page.matches("not by Quorate").count() == 3, "{page}");

    let damage = json!({"data": {"cursor.json": "{"}}).to_string();
    cluster.kubectl(&["patch", "configmap", "demo.history", "--type=merge", "-p", &damage])?;
    cluster.has_recorded(Gap, "could not be read")?;
    ensure!(cluster.restarts_in_history()? == all, "the entries did not survive the damage");
    cluster.ready()
}
