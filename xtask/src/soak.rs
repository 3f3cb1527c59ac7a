//! Long runs of random changes and faults.

use anyhow::{Result, bail};

use crate::cargo::Profile;
use crate::suite;

pub const CHAOS: &str = "quorate-chaos";
/// The run that `test` makes.
pub const BRIEF: [&str; 2] = ["--brief", "--seed=1"];

pub fn real(minutes: Option<u32>, seed: Option<u64>) -> Result<()> {
    let flags = [minutes.map(|minutes| format!("--minutes={minutes}")), seed.map(|seed| format!("--seed={seed}"))];
    suite::on_cluster(Profile::Debug, CHAOS, flags.iter().flatten().map(String::as_str))
}

pub fn simulated(_schedules: Option<u64>, _seed: Option<u64>) -> Result<()> {
    bail!("only real servers can be soaked: add --real")
}
