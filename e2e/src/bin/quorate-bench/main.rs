//! Measures a release build. `docs/performance.md` has the method.

mod batches;
mod clients;
mod connectors;
mod exporter;
mod fleet;
mod nodes;
mod partitions;
mod pauses;
mod planner;
mod workers;

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use quorate_e2e::{Cluster, client, operator, shell};

#[derive(Parser)]
struct Flags {
    /// Default: all.
    case: Option<Case>,

    /// The size of the fleet, to try another than the one that the targets are for.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
    clusters: u16,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Case {
    /// The planner alone, with 300 brokers and 200,000 partitions.
    Planner,
    /// Three controllers and six brokers.
    Nodes,
    /// 5,000 partitions on one node.
    Partitions,
    /// 2,000 topics and 500 users.
    Batches,
    /// The exporter, with 1,000 groups over 10,000 partitions.
    Exporter,
    /// Rolling restarts of three workers of Kafka Connect.
    Workers,
    /// 200 connectors.
    Connectors,
    /// 200 clusters with a fake Kafka.
    Fleet,
}

fn main() -> Result<()> {
    let (flags, mut met) = (Flags::parse(), true);
    // The smaller first, as a process keeps some of the memory that it has used.
    for case in Case::value_variants().iter().filter(|case| flags.case.is_none_or(|chosen| chosen == **case)) {
        let start = Instant::now();
        met &= match case {
            Case::Planner => planner::measure(),
            Case::Nodes => alone(nodes::measure),
            Case::Partitions => alone(partitions::measure),
            Case::Batches => alone(batches::measure),
            Case::Exporter => alone(exporter::measure),
            Case::Workers => alone(workers::measure),
            Case::Connectors => alone(connectors::measure),
            Case::Fleet => alone(|| fleet::measure(flags.clusters.into())),
        }?;
        println!("    the case took {:.0?}", start.elapsed());
    }
    ensure!(met, "a target was missed");
    Ok(())
}

fn alone(case: impl FnOnce() -> Result<bool>) -> Result<bool> {
    Cluster::remove_all_but(&[])?;
    let others = shell::kubectl(&["get", "kafkaclusters", "-A", "-o", "name"])?;
    ensure!(others.is_empty(), "other clusters would change the figures, so delete these first: {others}");
    let met = case()?;
    Cluster::remove_all_but(&[])?;
    Ok(met)
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

/// Of at least one time.
fn median_and_slowest(mut times: Vec<Duration>) -> (Duration, Duration) {
    times.sort();
    (times[times.len() / 2], times[times.len() - 1])
}

fn api(namespace: &str, kind: &str) -> Api<DynamicObject> {
    Api::namespaced_with(client(), namespace, &ApiResource::from_gvk(&GroupVersionKind::gvk("quorate.dev", "v1", kind)))
}

fn is_ready(resource: &DynamicObject) -> bool {
    let mut conditions = resource.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// Also gives the operator's resident size in MiB, the highest of a sample each second meanwhile.
fn sampling_memory<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<(T, f64)> {
    std::thread::scope(|scope| {
        let (work, mut peak) = (scope.spawn(work), operator::resident_kib()?);
        while !work.is_finished() {
            std::thread::sleep(Duration::from_secs(1));
            peak = peak.max(operator::resident_kib()?);
        }
        Ok((work.join().map_err(|_| anyhow!("the measurement panicked"))??, peak as f64 / 1024.0))
    })
}
