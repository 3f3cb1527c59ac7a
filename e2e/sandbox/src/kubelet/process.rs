//! A container's processes, under bubblewrap.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

use super::env::Env;
use super::launch::Launch;
use super::pod::Running;

pub enum Exit {
    Code(i32),
    NeverStarted,
}

pub struct Process {
    bwrap: Child,
    /// Bubblewrap's reports: one JSON object on each line.
    reports: PathBuf,
}

impl Process {
    pub(super) fn spawn(pod: &Running<'_>, launch: &Launch, log: File) -> Result<Self> {
        let kubelet = &pod.worker.kubelet;
        let reports = launch.termination_log.with_extension("reports");
        let inherited = File::create(&reports)?;
        fcntl_setfd(&inherited, FdFlags::empty())?;
        let bwrap = Command::new(&kubelet.nsenter)
            .arg(format!("--net={}", pod.network.namespace.display()))
            .arg(kubelet.settings.tool("bwrap"))
            .args(["--json-status-fd", &inherited.as_raw_fd().to_string()])
            .args(&launch.bwrap_arguments)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        Ok(Self { bwrap, reports })
    }

    /// Waits until the container's own program runs. `None` if it has ended already.
    pub async fn main(&mut self) -> Result<Option<Main>> {
        while self.bwrap.try_wait()?.is_none() {
            if let Some(pid) = self.reported("child-pid") {
                // Until it has left bubblewrap's code, its root may still be the host's.
                let name = fs::read_to_string(format!("/proc/{pid}/comm"));
                if name.is_ok_and(|name| name != "bwrap\n") {
                    return Ok(Pid::from_raw(pid).map(Main));
                }
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(None)
    }

    pub async fn exit(&mut self) -> Result<Exit> {
        self.bwrap.wait().await?;
        let code = self.reported("exit-code");
        Ok(code.map_or(Exit::NeverStarted, Exit::Code))
    }

    fn reported(&self, key: &str) -> Option<i32> {
        fs::read_to_string(&self.reports).ok()?.lines().find_map(|line| {
            let report: serde_json::Value = serde_json::from_str(line).ok()?;
            report[key].as_i64()?.try_into().ok()
        })
    }
}

/// Process 1 of a container.
#[derive(Clone, Copy)]
pub struct Main(Pid);

impl Main {
    pub fn id(self) -> String {
        self.0.as_raw_nonzero().to_string()
    }

    pub fn signal(self, signal: Signal) {
        // It may have ended by itself.
        let _ = kill_process(self.0, signal);
    }

    /// Runs a command in the container. Dropping the future kills it.
    pub async fn exec(self, nsenter: &Path, env: &Env, command: &[String]) -> Result<()> {
        let child = Command::new(nsenter)
            .args(["--target", &self.id(), "--preserve-credentials"])
            .args(["--user", "--mount", "--net", "--pid", "--uts", "--ipc"])
            .args(["--root", "--wd", "--"])
            .args(command)
            .env_clear()
            .envs(env)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let leader = Pid::from_raw(child.id().context("no process")?.try_into()?);
        let mut group = KillGroupOnDrop(leader);
        let output = child.wait_with_output().await?;
        group.0 = None;
        let said = [output.stdout, output.stderr].concat();
        let (status, said) = (output.status, String::from_utf8_lossy(&said));
        ensure!(status.success(), "{status}: {}", said.trim());
        Ok(())
    }
}

struct KillGroupOnDrop(Option<Pid>);

impl Drop for KillGroupOnDrop {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
