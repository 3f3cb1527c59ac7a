//! Measures a release build with three controllers and six brokers. `docs/performance.md` has the method.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_api::Role;
use quorate_e2e::{Admin, Cluster, Witness, block_on, operator, shell};
use serde_json::json;

const KEY: &str = "max.connections";
const CHANGES: usize = 20;
const LIVE_CHANGE_TARGET: Duration = Duration::from_secs(5);
const RESIDENT_TARGET_MIB: f64 = 30.0;

fn main() -> Result<()> {
    Cluster::remove_all_but(&[])?;
    let others = shell::kubectl(&["get", "kafkaclusters", "-A", "-o", "name"])?;
    ensure!(others.is_empty(), "the figures are for one cluster, so delete these first: {others}");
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
    let resident = operator::resident_kib()? as f64 / 1024.0;
    Cluster::remove_all_but(&[])?;

    let verdict = |met: bool| if met { "met" } else { "MISSED" };
    let (fast, small) = (slowest < LIVE_CHANGE_TARGET, resident < RESIDENT_TARGET_MIB);
    println!(
        "live change on nine nodes: median {median:.2?}, slowest of {CHANGES} {slowest:.2?} (under {LIVE_CHANGE_TARGET:?}: {})",
        verdict(fast)
    );
    println!("roll of nine nodes: {waves} waves, {rolled:.0?}");
    println!("operator RSS after both: {resident:.1} MiB (under {RESIDENT_TARGET_MIB}: {})", verdict(small));
    ensure!(fast && small, "a target was missed");
    Ok(())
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
