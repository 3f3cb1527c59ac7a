//! A container's first process never gets a signal that it has no handler for. A JVM has none for its first moments, so
//! a pod that was deleted just then would run for its whole grace period.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(20);

/// Returns once SIGTERM will be heard.
pub fn prepare(linger: Duration) -> Result<()> {
    sleep(linger);
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match First::of(&fs::read_to_string("/proc/1/status")?) {
            First::Listening => break,
            // It could become the server at any moment.
            First::Launcher => kill_process(Pid::INIT, Signal::TERM)?,
            First::Deaf => {}
        }
        sleep(Duration::from_millis(50));
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
enum First {
    Launcher,
    Deaf,
    Listening,
}

impl First {
    fn of(status: &str) -> Self {
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let caught = field("SigCgt:").and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(u64::MAX);
        match (field("Name:"), caught >> (Signal::TERM.as_raw() - 1) & 1) {
            (Some("launcher"), _) => Self::Launcher,
            (_, 0) => Self::Deaf,
            _ => Self::Listening,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_listens_once_it_catches_the_signal() {
        assert_eq!(First::of("Name:\tlauncher\nSigCgt:\t0000000000004440\n"), First::Launcher);
        assert_eq!(First::of("Name:\tjava\nSigCgt:\t2000000101001ccc\n"), First::Deaf);
        assert_eq!(First::of("Name:\tjava\nSigCgt:\t2000000101005ccf\n"), First::Listening);
    }
}
