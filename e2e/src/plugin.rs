//! `kubectl quorate`, as kubectl finds it on `PATH`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use quorate_api::Effect;
use serde_json::Value;
use xshell::Shell;

use crate::shell::run;
use crate::{Cluster, budget, own_cluster};

pub struct Answer {
    pub exit: i32,
    pub output: String,
    pub complaints: String,
}

pub fn ask(arguments: &[&str], input: &str) -> Result<Answer> {
    own_cluster::require()?;
    let shell = Shell::new()?;
    let done = shell.cmd("kubectl").arg("quorate").args(arguments).stdin(input).ignore_status().output()?;
    let [output, complaints] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Answer { exit: done.status.code().context("it was killed")?, output, complaints })
}

/// A command that takes long. Its output and its complaints are printed as they come. It is killed when this is dropped.
pub struct Running {
    process: Child,
    lines: Receiver<String>,
    said: String,
}

impl Running {
    pub fn start(arguments: &[&str]) -> Result<Self> {
        own_cluster::require()?;
        let (reader, writer) = std::io::pipe()?;
        // kubectl replaces itself with the plugin, so this is the plugin's own process.
        let process = Command::new("kubectl")
            .arg("quorate")
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(reader).lines().map_while(Result::ok) {
                println!("      | {line}");
                drop(sender.send(line));
            }
        });
        Ok(Self { process, lines, said: String::new() })
    }

    /// `None` once it has ended.
    fn next_line(&mut self) -> Result<Option<String>> {
        while budget::overrun().is_none() {
            match self.lines.recv_timeout(Duration::from_millis(500)) {
                Ok(line) => {
                    self.said.extend([line.as_str(), "\n"]);
                    return Ok(Some(line));
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        bail!("the time budget ran out while the plugin was at {:?}", self.said.lines().next_back().unwrap_or_default())
    }

    /// Waits for a line that starts so.
    pub fn reaches(&mut self, start: &str) -> Result<()> {
        while let Some(line) = self.next_line()? {
            if line.starts_with(start) {
                return Ok(());
            }
        }
        bail!("the plugin ended before {start}, with {:?}", self.said.lines().next_back().unwrap_or_default())
    }

    /// Waits until it ends with this code, and returns all that it printed.
    pub fn exits_with(mut self, code: i32) -> Result<String> {
        while self.next_line()?.is_some() {}
        let status = self.process.wait()?;
        let last = self.said.lines().next_back().unwrap_or_default();
        ensure!(status.code() == Some(code), "the plugin ended with {status}, not {code}: {last}");
        Ok(std::mem::take(&mut self.said))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

/// The effects, and the exit code.
pub fn plan(namespace: &str, flags: &[&str], manifests: &str) -> Result<(Vec<Effect>, i32)> {
    let plan = Plan::of(&[&["-n", namespace, "-f", "-"], flags].concat(), manifests)?;
    Ok((plan.effects, plan.exit))
}

#[derive(Debug)]
pub struct Plan {
    pub effects: Vec<Effect>,
    pub unchanged: usize,
    pub exit: i32,
}

impl Plan {
    pub fn of(arguments: &[&str], input: &str) -> Result<Self> {
        let answer = ask(&[&["plan", "-o", "json"], arguments].concat(), input)?;
        let mut printed: Value = serde_json::from_str(&answer.output).context(answer.complaints)?;
        Ok(Self {
            effects: serde_json::from_value(printed["effects"].take())?,
            unchanged: serde_json::from_value(printed["unchanged"].take())?,
            exit: answer.exit,
        })
    }

    pub fn effect(&self, name: &str) -> Result<&Effect> {
        self.effects.iter().find(|effect| effect.name == name).with_context(|| format!("no {name} in {self:?}"))
    }
}

pub fn waves(effect: &Effect) -> Vec<BTreeSet<String>> {
    effect.waves.iter().map(|wave| wave.iter().map(|restart| restart.pod.clone()).collect()).collect()
}

impl Cluster {
    /// A command about this resource, which must succeed.
    pub fn plugin(&self, command: &str, flags: &[&str]) -> Result<String> {
        run("kubectl", &[&["quorate", command, &self.name, "-n", &self.namespace], flags].concat(), "")
    }

    /// The resource as `kubectl get` prints it, with a change.
    pub fn edited(&self, change: impl Fn(&mut Value)) -> Result<String> {
        let mut manifest = serde_json::from_str(&self.kubectl(&["get", &self.kind, &self.name, "-o", "json"])?)?;
        change(&mut manifest);
        Ok(manifest.to_string())
    }

    pub fn foresee(&self, change: impl Fn(&mut Value)) -> Result<Effect> {
        let (mut effects, exit) = plan(&self.namespace, &[], &self.edited(change)?)?;
        ensure!(exit == 0 && effects.len() == 1, "{effects:?}");
        Ok(effects.remove(0))
    }
}
