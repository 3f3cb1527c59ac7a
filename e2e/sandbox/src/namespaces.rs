//! The network, mount and process namespaces that keep the cluster apart from the host.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, WaitOptions, geteuid, wait};

use crate::state::State;
use crate::supervisor;

const OWN_NETWORK: &str = "/proc/self/ns/net";

pub fn own_command(state: &State, task: &str) -> Result<[OsString; 4]> {
    // Not `current_exe`, which names a deleted file once Cargo has rebuilt this program.
    let program = std::env::args_os().next().context("no program name")?;
    Ok([std::path::absolute(program)?.into(), "--state".into(), state.dir.clone().into(), task.into()])
}

/// The command that owns the namespaces. Ending it ends everything in them.
pub fn create(state: &State) -> Result<Command> {
    let mut unshare = Command::new("unshare");
    if !geteuid().is_root() {
        unshare.args(["--user", "--map-root-user"]);
    }
    unshare
        .args(["--net", "--mount", "--pid", "--mount-proc"])
        .args(["--fork", "--kill-child"])
        .args(own_command(state, "init")?);
    Ok(unshare)
}

/// Process 1: runs the cluster and reaps orphans, which the async runtime cannot do.
pub fn init(state: &State) -> Result<()> {
    // The cluster rewires the network and mounts over /etc, which must never reach the host.
    ensure!(std::process::id() == 1, "not in new namespaces");
    let identity = fs::read_link(OWN_NETWORK)?;
    fs::write(state.network_identity_file(), identity.as_os_str().as_encoded_bytes())?;
    let [program, arguments @ ..] = own_command(state, "cluster")?;
    let cluster = Pid::from_child(&Command::new(program).args(arguments).spawn()?);
    while wait(WaitOptions::empty())?.is_none_or(|(ended, _)| ended != cluster) {}
    bail!("the cluster has ended")
}

pub fn is_inside(state: &State) -> bool {
    let recorded = fs::read_to_string(state.network_identity_file()).map(PathBuf::from);
    matches!((recorded, fs::read_link(OWN_NETWORK)), (Ok(recorded), Ok(own)) if recorded == own)
}

pub fn owner(state: &State) -> Result<Pid> {
    let pid = fs::read_to_string(state.owner_pid_file())?.parse()?;
    Pid::from_raw(pid).context("no process owns the sandbox")
}

pub fn enter(state: &State, command: &[OsString]) -> Result<()> {
    ensure!(supervisor::is_ready(state), "the sandbox is not running");
    if is_inside(state) {
        return Err(Command::new("env").args(command).exec().into());
    }
    let owned = format!("/proc/{}/ns", owner(state)?.as_raw_nonzero());
    let mut nsenter = Command::new("nsenter");
    if fs::read_link(format!("{owned}/user"))? != fs::read_link("/proc/self/ns/user")? {
        nsenter.args([&format!("--user={owned}/user"), "--preserve-credentials"]);
    }
    let error = nsenter
        .arg(format!("--net={owned}/net"))
        .arg(format!("--mount={owned}/mnt"))
        .arg(format!("--pid={owned}/pid_for_children"))
        // nsenter's own --wd would leave the directory in the host's mount namespace.
        .args(["env", "--chdir"])
        .arg(std::env::current_dir()?)
        .args(command)
        .exec();
    Err(error).context("cannot run nsenter")
}
