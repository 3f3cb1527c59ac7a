//! Long runs of random changes and faults.

use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::process::{Checked, step};
use crate::suite;

const SIMULATOR: &str = "quorate-simulator";
const PROFILE: &str = "simulator";
pub const CHAOS: &str = "quorate-chaos";
/// The run that `test --full` makes.
pub const BRIEF: [&str; 2] = ["--brief", "--seed=1"];

pub fn real(minutes: Option<u32>, seed: Option<u64>) -> Result<()> {
    let flags = [minutes.map(|minutes| format!("--minutes={minutes}")), seed.map(|seed| format!("--seed={seed}"))];
    suite::on_cluster(Profile::Debug, CHAOS, flags.iter().flatten().map(String::as_str))
}

pub fn simulated(schedules: Option<u64>, seed: Option<u64>) -> Result<()> {
    let (schedules, seed) = (schedules.unwrap_or(100_000), seed.unwrap_or_default());
    simulate(&["run", &format!("--schedules={schedules}"), &format!("--seed={seed}")])
}

pub fn simulate(arguments: &[&str]) -> Result<()> {
    step("Simulating");
    build().run()?;
    simulator().args(arguments).run()
}

/// For `test`, which runs this beside the scenarios. So it builds on one core, and gives its output at the end.
pub fn simulate_aside() -> Result<String> {
    build().arg("--jobs=1").read()?;
    let outputs = ["run", "sabotage", "roll"].into_iter().map(|command| simulator().arg(command).read());
    Ok(outputs.collect::<Result<Vec<_>>>()?.join("\n"))
}

fn build() -> Command {
    let mut build = cargo::command();
    build.args(["build", "--profile", PROFILE, "--workspace", "--bin", SIMULATOR]);
    build
}

fn simulator() -> Command {
    Command::new(cargo::output(PROFILE).join(SIMULATOR))
}
