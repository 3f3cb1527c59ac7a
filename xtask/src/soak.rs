//! Long runs of random changes and faults.

use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::process::{Checked, step};
use crate::suite;

pub const SIMULATOR: &str = "quorate-simulator";
pub const CHAOS: &str = "quorate-chaos";
/// The run that `test --full` makes.
pub const BRIEF: [&str; 2] = ["--brief", "--seed=1"];

pub fn real(minutes: Option<u32>, seed: Option<u64>) -> Result<()> {
    let flags = [minutes.map(|minutes| format!("--minutes={minutes}")), seed.map(|seed| format!("--seed={seed}"))];
    suite::on_cluster(Profile::Debug, CHAOS, flags.iter().flatten().map(String::as_str))
}

pub fn simulated(schedules: Option<u64>, seed: Option<u64>) -> Result<()> {
    let (schedules, seed) = (schedules.unwrap_or(100_000), seed.unwrap_or_default());
    simulator(&[&["run", &format!("--schedules={schedules}"), &format!("--seed={seed}")]])
}

/// Runs each of these commands. Only the crates that a pass spends its time in are optimised, so that the rest of a
/// debug build serves.
pub fn simulator(commands: &[&[&str]]) -> Result<()> {
    step("Simulating");
    let hot = ["api", "controller", "kafka-config", "planner", "simulator"];
    let options = hot.map(|name| format!("--config=profile.dev.package.quorate-{name}.opt-level=1"));
    cargo::command().args(["build", "--workspace", "--bin", SIMULATOR]).args(options).run()?;
    commands.iter().try_for_each(|command| Command::new(cargo::binary(Profile::Debug, SIMULATOR)).args(*command).run())
}
