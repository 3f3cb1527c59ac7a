//! Checks, tests and benchmarks.

use std::panic::resume_unwind;
use std::process::Command;
use std::thread;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::cluster::{Cluster, Guest};
use crate::process::{Checked, step};
use crate::{cluster, connect_fixtures, dist, install, kafka_keys, paths, released, soak, tools};

const SCENARIOS: &str = "quorate-e2e";
const BENCHMARKS: &str = "quorate-bench";

#[derive(clap::Args)]
pub struct Selection {
    /// Include the slow scenarios, and chaos
    #[arg(long)]
    full: bool,
    /// Run only the smoke test on a real kubelet, inside QEMU
    #[arg(long, conflicts_with = "full")]
    kubelet: bool,
    /// Go on after a scenario has failed
    #[arg(long)]
    keep_going: bool,
    /// Run only the scenarios whose names contain this, or only `simulator` or `chaos`
    name: Option<String>,
}

pub fn test(Selection { full, kubelet, keep_going, name }: Selection) -> Result<()> {
    let name = name.as_deref();
    if kubelet {
        Guest::require_host()?;
        return with_cluster(&Guest, Profile::Debug, |guest| {
            binary(guest, Profile::Debug, SCENARIOS)?.args(name).args(keep_going.then_some("--keep-going")).run()
        });
    }
    let (simulates, makes_chaos) =
        (name.is_none_or(|name| name == "simulator"), name.map_or(full, |name| name == "chaos"));
    let arguments: Vec<_> = full.then_some("--include-ignored").into_iter().chain(name).collect();

    cargo::require_c_toolchain()?;
    lint()?;
    cargo::build(Profile::Debug)?;
    let scenarios = match name {
        Some("simulator" | "chaos") => String::new(),
        _ => Command::new(cargo::binary(Profile::Debug, SCENARIOS)).arg("--list").args(&arguments).read()?,
    };
    step("Unit and property tests");
    cargo::command().args(["test", "--workspace"]).run()?;
    step("Checking that generated files are current");
    codegen().arg("--check").run()?;
    kafka_keys::check()?;
    if full && scenarios.contains(released::SCENARIOS) {
        released::build()?;
    }
    if full && scenarios.contains(dist::SCENARIOS) {
        dist::prepare_scenarios()?;
    }
    if full && scenarios.contains(connect_fixtures::SCENARIOS) {
        connect_fixtures::prepare()?;
    }

    with_cluster(cluster::choose()?, Profile::Debug, |cluster| {
        thread::scope(|scope| {
            // The scenarios mostly wait.
            let simulation = simulates.then(|| scope.spawn(soak::simulate_aside));
            let mut outcome = Ok(());
            if !scenarios.is_empty() {
                let mut run = binary(cluster, Profile::Debug, SCENARIOS)?;
                outcome = run.args(arguments).args(keep_going.then_some("--keep-going")).run();
            }
            if makes_chaos && (outcome.is_ok() || keep_going) {
                outcome = outcome.and(binary(cluster, Profile::Debug, soak::CHAOS)?.args(soak::BRIEF).run());
            }
            if let Some(simulation) = simulation {
                step("Simulating");
                let report = simulation.join().unwrap_or_else(|panic| resume_unwind(panic));
                let printed = report.map(|report| println!("{report}"));
                outcome = match (outcome, printed) {
                    (Err(first), Err(second)) => Err(second.context(first)),
                    (first, second) => first.and(second),
                };
            }
            outcome
        })
    })
}

pub fn bench(case: Option<&str>) -> Result<()> {
    if case.is_none_or(|case| case == "waves") {
        soak::simulate(&["roll"])?;
    }
    if case == Some("waves") {
        return Ok(());
    }
    if case.is_none_or(|case| ["workers", "connectors"].contains(&case)) {
        connect_fixtures::prepare()?;
    }
    cargo::build_optimised(&[BENCHMARKS])?;
    on_cluster(Profile::Release, BENCHMARKS, case)
}

pub fn codegen() -> Command {
    let mut codegen = Command::new(cargo::binary(Profile::Debug, "quorate-codegen"));
    codegen.arg(paths::root());
    codegen
}

fn lint() -> Result<()> {
    step("Lints");
    cargo::command().args(["fmt", "--all", "--check"]).run()?;
    cargo::command().args(["clippy", "--workspace", "--all-targets"]).args(["--", "-D", "warnings"]).run()?;
    Command::new(tools::bin("helm")?).arg("lint").arg(paths::root().join("charts/quorate")).run()
}

pub fn on_cluster<'a>(profile: Profile, name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<()> {
    with_cluster(cluster::choose()?, profile, |cluster| binary(cluster, profile, name)?.args(arguments).run())
}

fn binary(cluster: &'static dyn Cluster, profile: Profile, name: &str) -> Result<Command> {
    step(format!("Running {name}"));
    let mut command = cluster.command(cargo::binary(profile, name))?;
    command.current_dir(paths::root());
    Ok(command)
}

/// A cluster that was already running is left running.
fn with_cluster(
    cluster: &'static dyn Cluster,
    profile: Profile,
    work: impl FnOnce(&'static dyn Cluster) -> Result<()>,
) -> Result<()> {
    let was_running = cluster.is_running();
    let outcome = install::install(cluster, profile).and_then(|()| work(cluster));
    if was_running || !cluster.is_running() {
        return outcome;
    }
    step("Taking the cluster down");
    outcome.and(cluster.stop())
}
