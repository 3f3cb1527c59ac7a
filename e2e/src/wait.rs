//! Waiting on conditions, not clocks.

use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::runtime::Runtime;

use crate::{budget, own_cluster};

/// Long enough for a full roll on two busy cores. `QUORATE_PATIENCE` gives other seconds.
const PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(500);

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime starts"));
    RUNTIME.block_on(future)
}

pub fn client() -> kube::Client {
    static CLIENT: LazyLock<kube::Client> = LazyLock::new(|| {
        own_cluster::require().expect("the cluster is xtask's");
        block_on(kube::Client::try_default()).expect("xtask's kubeconfig is valid")
    });
    CLIENT.clone()
}

/// Tries until `check` passes, and reports its last failure if it never does, or not within the time budget.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let patience = std::env::var("QUORATE_PATIENCE")
        .ok()
        .and_then(|seconds| seconds.parse().ok())
        .map_or(PATIENCE, Duration::from_secs);
    loop {
        match check() {
            Err(error) if budget::overrun().is_some() => {
                return Err(error.context(format!("the time budget ran out while waiting until {what}")));
            }
            Err(_) if start.elapsed() < patience => sleep(POLL),
            outcome => return outcome.with_context(|| format!("gave up waiting until {what}")),
        }
    }
}

/// For showing that something does not happen, which only time can.
pub fn throughout(seconds: u64, mut check: impl FnMut() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed().as_secs() < seconds {
        sleep(POLL * 2);
        check()?;
    }
    Ok(())
}
