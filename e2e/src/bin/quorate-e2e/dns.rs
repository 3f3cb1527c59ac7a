//! DNS that is behind.

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Cluster, Witness, eventually};
use serde_json::json;

use crate::shared::{self, ONLY_POD};

/// In the sandbox, answers for this namespace are cached for 30 s.
const CACHED: &str = "cached-dns";

pub fn a_node_finds_itself_without_dns() -> Result<()> {
    let cluster = shared::single()?;
    cluster.change(json!({"paused": true}))?;
    eventually("the pause is seen", || cluster.status())?;
    cluster.kubectl(&["delete", "service", "demo-nodes", "demo-controllers"])?;
    let old = cluster.pod(ONLY_POD)?.metadata.uid;
    cluster.delete_pods(&[ONLY_POD])?;
    // Its port opens only once its broker has registered with its own controller.
    eventually("the new pod is ready", || {
        (cluster.pod(ONLY_POD)?.metadata.uid != old).then_some(()).context("it is the old one")?;
        cluster.pod_is_ready(ONLY_POD)
    })?;
    cluster.change(json!({"paused": false}))?;
    cluster.ready()
}

pub fn a_roll_under_a_dns_cache_loses_nothing() -> Result<()> {
    let cluster = Cluster::create(CACHED, &Cluster::example("kafka-minimal.yaml")?)?;
    let witness = Witness::start(&cluster)?;
    cluster.change(json!({"config": {"queued.max.requests": 501}}))?;
    cluster.ready()?;
    let roll = witness.finish()?;
    ensure!(roll.waves.len() == 3 && roll.restarted() == [0, 1, 2], "{roll:?}");
    Ok(())
}
