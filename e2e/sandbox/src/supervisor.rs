//! Starts and stops the cluster, from the host's side.

use std::fs::{self, File};
use std::io::BufReader;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Signal, kill_process};

use crate::state::{Settings, State};
use crate::{images, namespaces};

const START_TIMEOUT: Duration = Duration::from_secs(180);
/// It includes fetching the servers.
const GUEST_START_TIMEOUT: Duration = Duration::from_secs(600);

pub fn is_ready(state: &State) -> bool {
    is_alive(state) && state.ready_marker().exists()
}

fn is_alive(state: &State) -> bool {
    File::open(state.alive_lock()).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

pub fn start(state: &State, settings: &Settings) -> Result<()> {
    let _turn = take_turn(state)?;
    if is_ready(state) {
        return Ok(());
    }
    end_processes(state)?;
    fs::remove_dir_all(&state.dir)?;
    fs::create_dir_all(state.logs())?;
    fs::write(state.settings_file(), serde_json::to_vec(settings)?)?;

    let log_path = state.logs().join("sandbox.log");
    let log = File::create(&log_path)?;
    let mut supervisor = Command::new("setsid")
        .args(namespaces::own_command(state, "supervise")?)
        .current_dir(&state.dir)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()
        .context("cannot run setsid")?;
    let deadline = Instant::now() + if settings.guest_root.is_some() { GUEST_START_TIMEOUT } else { START_TIMEOUT };
    while !is_ready(state) {
        if supervisor.try_wait()?.is_some() || Instant::now() > deadline {
            end_processes(state)?;
            bail!(
                "the sandbox did not start. Its logs are in {}\n{}",
                state.logs().display(),
                fs::read_to_string(log_path)?
            );
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

pub fn stop(state: &State) -> Result<()> {
    let _turn = take_turn(state)?;
    end_processes(state)?;
    for entry in fs::read_dir(&state.dir)? {
        let path = entry?.path();
        if !path.is_dir() {
            fs::remove_file(path)?;
        } else if path != state.logs() {
            fs::remove_dir_all(path)?;
        }
    }
    Ok(())
}

/// Keeps concurrent starts and stops apart.
fn take_turn(state: &State) -> Result<File> {
    fs::create_dir_all(&state.dir)?;
    let lock = File::create(state.dir.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn end_processes(state: &State) -> Result<()> {
    // Without the lock, the recorded id may belong to a stranger by now.
    if !is_alive(state) {
        return Ok(());
    }
    ensure!(!namespaces::is_inside(state), "the sandbox cannot be stopped from inside it");
    kill_process(namespaces::owner(state)?, Signal::KILL)?;
    Ok(File::open(state.alive_lock())?.lock_shared()?)
}

pub fn supervise(state: &State) -> Result<()> {
    let settings = state.settings()?;
    let alive = File::create(state.alive_lock())?;
    alive.lock()?;
    let mut owner = namespaces::create(state)?
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run unshare")?;
    fs::write(state.owner_pid_file(), owner.id().to_string())?;
    let requests = BufReader::new(owner.stdout.take().context("no pipe")?);
    let replies = owner.stdin.take().context("no pipe")?;
    let served = images::serve_fetches(&settings, requests, replies);
    let status = owner.wait()?;
    ensure!(
        status.code().is_none() || state.network_identity_file().exists(),
        "cannot create namespaces. As an ordinary user, the sandbox needs unprivileged user \
         namespaces, which this system may restrict"
    );
    served
}
