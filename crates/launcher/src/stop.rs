//! The pod's `preStop` hook.
//!
//! A container's first process never gets a signal that it has no handler for. A JVM has none for its first moments, so
//! a pod that was deleted just then would run for its whole grace period.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use fs_err as fs;
use rustix::process::{Pid, Signal, kill_process};

const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Sleeps for `linger`, and then waits until the first process has a handler for SIGTERM.
pub fn prepare(linger: Duration) -> Result<()> {
    sleep(linger);
    let start = Instant::now();
    while start.elapsed() < LONGEST_WAIT {
        match FirstProcess::of(&fs::read_to_string("/proc/1/status")?) {
            FirstProcess::HandlesSigterm => break,
            // The launcher could execute the JVM, and so lose its handler, before the kubelet's signal arrives.
            FirstProcess::Launcher => kill_process(Pid::INIT, Signal::TERM)?,
            FirstProcess::IgnoresSigterm => {}
        }
        sleep(Duration::from_millis(50));
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
enum FirstProcess {
    Launcher,
    IgnoresSigterm,
    HandlesSigterm,
}

impl FirstProcess {
    /// From `/proc/1/status`, in which `SigCgt` is the mask of the signals that have handlers.
    fn of(status: &str) -> Self {
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let caught = field("SigCgt:").and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(u64::MAX);
        match (field("Name:"), caught >> (Signal::TERM.as_raw() - 1) & 1) {
            (Some("launcher"), _) => Self::Launcher,
            // These wait for signals with no handler, and pass them on. Solr's image has `tini`.
            (Some("tini" | "dumb-init" | "catatonit"), _) => Self::HandlesSigterm,
            (_, 0) => Self::IgnoresSigterm,
            _ => Self::HandlesSigterm,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_listens_once_it_catches_the_signal() {
        assert_eq!(FirstProcess::of("Name:\ttini\nSigCgt:\t0000000000000000\n"), FirstProcess::HandlesSigterm);
        assert_eq!(FirstProcess::of("Name:\tlauncher\nSigCgt:\t0000000000004440\n"), FirstProcess::Launcher);
        assert_eq!(FirstProcess::of("Name:\tjava\nSigCgt:\t2000000101001ccc\n"), FirstProcess::IgnoresSigterm);
        assert_eq!(FirstProcess::of("Name:\tjava\nSigCgt:\t2000000101005ccf\n"), FirstProcess::HandlesSigterm);
    }
}
