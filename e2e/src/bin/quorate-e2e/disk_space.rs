//! Volumes that are filling up.

use anyhow::{Result, ensure};
use quorate_api::StatusReason;
use quorate_e2e::{Cluster, eventually, operator, plugin};
use serde_json::json;

pub fn a_scale_down_that_would_fill_a_volume_waits_for_a_larger_one() -> Result<()> {
    let mut manifest = Cluster::with_brokers(2)?;
    manifest["spec"]["pools"][1]["storage"]["size"] = json!("100Mi");
    let cluster = Cluster::create("filling", &manifest)?;
    cluster.ensure_topic("bulk", 2, 1)?;
    cluster.fill_topic("bulk", 2, 50)?;
    let (before, shrunk) = (cluster.processes()?, cluster.edited(|it| it["spec"]["pools"][1]["replicas"] = json!(1))?);
    let refusals = plugin::plan(&cluster.namespace, &[], &shrunk)?.0.remove(0).refusals;
    ensure!(refusals.iter().any(|it| it.message.contains("volume of pod demo-broker-100 to 10")), "{refusals:?}");
    cluster.change_pool(1, json!({"replicas": 1}))?;
    ensure!(cluster.condition("Stalled")?.contains("raise storage.size first"), "the fix is not named");
    cluster.untouched_since(&before)?;

    cluster.fill_topic("bulk", 2, 37)?;
    eventually("status and metrics warn", || {
        let warnings = cluster.status()?.warnings;
        ensure!(warnings.iter().any(|it| it.reason == StatusReason::DiskFilling), "{warnings:?}");
        ensure!(operator::metrics()?.contains("node_pod=\"demo-broker-100\"} 8"), "there is no such series");
        Ok(())
    })?;
    cluster.change_pool(1, json!({"replicas": 2, "storage": {"size": "400Mi"}}))?;
    cluster.ready()?;
    let live = cluster.foresee(|it| it["spec"]["pools"][1]["replicas"] = json!(1))?.live;
    ensure!(live.iter().any(|line| line.contains("pod demo-broker-100, ends at 4")), "{live:?}");
    cluster.change_pool(1, json!({"replicas": 1}))?;
    cluster.ready()?;
    ensure!(cluster.restarted_since(&before)? == ["demo-broker-101"], "a broker that stays restarted");
    Ok(())
}
