//! Running other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub trait Checked {
    /// Runs with the terminal attached, and fails unless the program succeeds.
    fn run(&mut self) -> Result<()>;
    /// Returns standard output. The rest is shown only on failure.
    fn read(&mut self) -> Result<String>;
    fn succeeds(&mut self) -> bool;
}

impl Checked for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed: {status}", describe(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| cannot_start(self))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success(),
            "`{}` failed: {}\n{stdout}{}",
            describe(self),
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(stdout.trim_end().to_owned())
    }

    fn succeeds(&mut self) -> bool {
        let status = self.stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// Leaves out the variables that are given to `env`, which would bury the rest.
fn describe(command: &Command) -> String {
    let is_variable = |name: &str| name.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_');
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let mut words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    words.retain(|word| !word.split_once('=').is_some_and(|(name, _)| is_variable(name)));
    words.join(" ")
}

/// Announces a step. Standard output is left to the command's result.
pub fn step(what: impl std::fmt::Display) {
    eprintln!("==> {what}");
}
