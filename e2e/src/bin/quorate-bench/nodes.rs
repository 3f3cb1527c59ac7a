//! Three controllers and six brokers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_api::Role;
use quorate_e2e::{Admin, Cluster, Witness, block_on, operator, shell, throughout};
use serde_json::json;

use crate::verdict;

const KEY: &str = "max.connections";
const CHANGES: usize = 20;
const LIVE_CHANGE_TARGET: Duration = Duration::from_secs(5);
const RESIDENT_TARGET_MIB: f64 = 30.0;
const COMPANION_TARGET_MIB: f64 = 20.0;
const IDLE_SECONDS: u64 = 60;

pub fn measure() -> Result<bool> {
    let cluster = Cluster::create("bench", &Cluster::in_zones()?)?;

    let mut latencies = (0..CHANGES).map(|round| live_change(&cluster, 100_000 + round)).collect::<Result<Vec<_>>>()?;
    latencies.sort();
    let (median, slowest) = (latencies[CHANGES / 2], latencies[CHANGES - 1]);

    let witness = Witness::start(&cluster)?;
    let start = Instant::now();
    cluster.change(json!({"config": {"queued.max.requests": 501}}))?;
    cluster.ready()?;
    let rolled = start.elapsed();
    let waves = witness.finish()?.waves.len();
    let companions = idle_companions(&cluster)?;
    let resident = operator::resident_kib()? as f64 / 1024.0;

    let (fast, small) = (slowest < LIVE_CHANGE_TARGET, resident < RESIDENT_TARGET_MIB);
    println!(
        "live change on nine nodes: median {median:.2?}, slowest of {CHANGES} {slowest:.2?} (under {LIVE_CHANGE_TARGET:?}: {})",
        verdict(fast)
    );
    println!("roll of nine nodes: {waves} waves, {rolled:.0?}");
    println!("operator RSS at the end: {resident:.1} MiB (under {RESIDENT_TARGET_MIB}: {})", verdict(small));
    for (name, resident) in companions {
        println!(
            "{name} RSS: {resident:.1} MiB (under {COMPANION_TARGET_MIB}: {})",
            verdict(resident < COMPANION_TARGET_MIB)
        );
    }
    Ok(fast && small && companions.iter().all(|(_, resident)| *resident < COMPANION_TARGET_MIB))
}

/// Each one's resident size in MiB, after the admin server has listed the topics and both have run for a while.
fn idle_companions(cluster: &Cluster) -> Result<[(&'static str, f64); 2]> {
    cluster.change(json!({"canary": {}, "adminServer": {}}))?;
    cluster.ready()?;
    cluster.condition("Serving")?;
    let token = cluster.kubectl(&[
        "get",
        "secret",
        "orders-admin-server",
        "-o",
        "go-template={{.data.token | base64decode}}",
    ])?;
    let topics =
        reqwest::Client::builder().no_proxy().build()?.get("http://orders-admin-server.bench.svc:8080/api/v1/topics");
    block_on(async { topics.bearer_auth(token).send().await?.error_for_status() })?;
    throughout(IDLE_SECONDS, || cluster.ready())?;
    let resident = |name: &'static str| -> Result<_> {
        let selector = format!("quorate.dev/companion={name}");
        let pod = cluster.kubectl(&["get", "pods", "-l", &selector, "-o", "jsonpath={.items[0].metadata.name}"])?;
        Ok((
            name,
            shell::clusterctl(&["rss", &pod, "-n", &cluster.namespace, "-c", name])?.trim().parse::<f64>()? / 1024.0,
        ))
    };
    Ok([resident("canary")?, resident("admin-server")?])
}

/// From before the spec is written until the last node reports the value in effect.
fn live_change(cluster: &Cluster, value: usize) -> Result<Duration> {
    let admin = Admin::new(cluster)?;
    let nodes = [admin.nodes(Role::Controller), admin.nodes(Role::Broker)].concat();
    let connections = nodes.into_iter().map(|id| Ok((id, admin.connect(id)?))).collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    cluster.edit(|resource| resource["spec"]["config"][KEY] = json!(value))?;
    for (id, mut connection) in connections {
        while block_on(connection.describe_node_config(id, &[KEY.into()]))?
            .remove(KEY)
            .context("not described")?
            .effective
            != Some(value.to_string())
        {
            ensure!(start.elapsed().as_secs() < 120, "node {id} never took the value");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    let elapsed = start.elapsed();
    cluster.ready()?;
    Ok(elapsed)
}
