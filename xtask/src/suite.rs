//! Checks, tests and benchmarks.

use std::panic::resume_unwind;
use std::process::Command;
use std::thread;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::cluster::Cluster;
use crate::process::{Checked, step};
use crate::{cluster, install, kafka_keys, paths, soak, tools};

pub fn test(full: bool, name: Option<&str>) -> Result<()> {
    cargo::require_c_toolchain()?;
    lint()?;
    cargo::build(Profile::Debug)?;
    step("Unit and property tests");
    cargo::command().args(["test", "--workspace"]).run()?;
    step("Checking that generated files are current");
    codegen().arg("--check").run()?;
    kafka_keys::check()?;

    let arguments = full.then_some("--include-ignored").into_iter().chain(name);
    let is_chosen = |part: &str| name.is_none_or(|name| name == part);
    with_cluster(Profile::Debug, |cluster| {
        thread::scope(|scope| {
            // The scenarios mostly wait.
            let simulation = is_chosen("simulator").then(|| scope.spawn(soak::simulate_aside));
            run_binary(cluster, Profile::Debug, "quorate-e2e", arguments)?;
            if is_chosen("chaos") {
                run_binary(cluster, Profile::Debug, soak::CHAOS, soak::BRIEF)?;
            }
            if let Some(simulation) = simulation {
                step("Simulating");
                println!("{}", simulation.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            Ok(())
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
    on_cluster(Profile::Release, "quorate-bench", case)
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

pub fn on_cluster<'a>(profile: Profile, binary: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<()> {
    with_cluster(profile, |cluster| run_binary(cluster, profile, binary, arguments))
}

fn run_binary<'a>(
    cluster: &'static dyn Cluster,
    profile: Profile,
    binary: &str,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    step(format!("Running {binary}"));
    cluster.command(cargo::binary(profile, binary))?.current_dir(paths::root()).args(arguments).run()
}

/// A cluster that was already running is left running.
fn with_cluster(profile: Profile, work: impl FnOnce(&'static dyn Cluster) -> Result<()>) -> Result<()> {
    let cluster = cluster::choose()?;
    let was_running = cluster.is_running();
    let outcome = install::install(cluster, profile).and_then(|()| work(cluster));
    if was_running || !cluster.is_running() {
        return outcome;
    }
    step("Taking the cluster down");
    outcome.and(cluster.stop())
}
