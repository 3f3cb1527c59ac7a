//! kubectl, helm, and the program that reaches into containers.

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::own_cluster;

/// The program's output, or an error with what it complained of.
pub fn run(program: &str, arguments: &[&str], input: &str) -> Result<String> {
    own_cluster::require()?;
    let shell = Shell::new()?;
    let output = shell.cmd(program).args(arguments).stdin(input).ignore_status().output()?;
    ensure!(output.status.success(), "{program} {}: {}", arguments.join(" "), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn kubectl(arguments: &[&str]) -> Result<String> {
    run("kubectl", arguments, "")
}

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set: use `cargo xtask run`"))
}

pub fn is_on_kind() -> bool {
    variable("QUORATE_BACKEND").is_ok_and(|backend| backend == "kind")
}

pub fn is_in_guest() -> bool {
    variable("QUORATE_BACKEND").is_ok_and(|backend| backend == "guest")
}

pub fn clusterctl(arguments: &[&str]) -> Result<String> {
    run(&variable("QUORATE_CLUSTERCTL")?, arguments, "")
}

/// A path in the checkout.
pub fn project_file(path: &str) -> Result<String> {
    Ok(format!("{}/{path}", variable("QUORATE_ROOT")?))
}
