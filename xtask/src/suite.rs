//! Checks, tests and benchmarks.

use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::process::{Checked, step};
use crate::{cluster, install, kafka_keys, paths, tools};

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
    on_cluster(Profile::Debug, "quorate-e2e", arguments)
}

pub fn bench(case: Option<&str>) -> Result<()> {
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

/// A cluster that was already running is left running.
fn on_cluster<'a>(profile: Profile, binary: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let cluster = cluster::choose()?;
    let was_running = cluster.is_running();
    let outcome = install::install(cluster, profile).and_then(|()| {
        step(format!("Running {binary}"));
        cluster.command(cargo::binary(profile, binary))?.current_dir(paths::root()).args(arguments).run()
    });
    if was_running || !cluster.is_running() {
        return outcome;
    }
    step("Taking the cluster down");
    outcome.and(cluster.stop())
}
