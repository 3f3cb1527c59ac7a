//! An API server outage and network partitions, on request.

use std::fs;

use anyhow::{Result, ensure};

use crate::state::State;
use crate::{inspect, namespaces, network};

/// In the directory of a pod that is cut off. It goes with the pod.
const ISOLATED: &str = "isolated";

pub fn begin_outage(state: &State) -> Result<()> {
    Ok(fs::write(state.outage_marker(), "")?)
}

#[tokio::main(flavor = "current_thread")]
pub async fn isolate(state: &State, namespace: &str, pod: &str) -> Result<()> {
    ensure!(namespaces::is_inside(state), "not in the sandbox");
    let dir = inspect::pod_dir(state, namespace, pod)?;
    ensure!(dir.exists(), "{pod} has gone");
    if !dir.join(ISOLATED).exists() {
        network::isolate(&dir).await?;
        fs::write(dir.join(ISOLATED), "")?;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
pub async fn heal(state: &State) -> Result<()> {
    ensure!(namespaces::is_inside(state), "not in the sandbox");
    if state.outage_marker().exists() {
        fs::remove_file(state.outage_marker())?;
    }
    for entry in fs::read_dir(state.pods())? {
        let dir = entry?.path();
        if dir.join(ISOLATED).exists() {
            network::rejoin(&dir).await?;
            fs::remove_file(dir.join(ISOLATED))?;
        }
    }
    Ok(())
}
