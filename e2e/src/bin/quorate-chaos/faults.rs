//! What goes wrong. Nothing here erases a disk, so any loss is Quorate's or the servers'.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_e2e::shell::{clusterctl, kubectl, variable};
use quorate_e2e::{Closed, Cluster, eventually, operator};

use crate::servers::Servers;
use crate::servers::Target::{self, Kafka, ZooKeeper};

/// How long a drain waits for its first eviction. The PDBs allow none while the last fault heals.
const FIRST_EVICTION: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Kill(Target),
    KillOperator,
    Drain,
    Partition(Target),
    PartitionOperator,
    ApiOutage,
}

impl Fault {
    pub fn supported() -> Result<Vec<Self>> {
        let mut faults = vec![Self::Kill(Kafka), Self::Kill(ZooKeeper), Self::KillOperator, Self::Drain];
        if variable("QUORATE_BACKEND")? == "sandbox" {
            faults.extend([
                Self::Partition(Kafka),
                Self::Partition(ZooKeeper),
                Self::PartitionOperator,
                Self::ApiOutage,
            ]);
        }
        Ok(faults)
    }

    /// Returns once the fault is over, which may be long before the servers have recovered.
    pub fn inflict(self, servers: &Servers, rng: &mut Rng, length: Duration) -> Result<String> {
        match self {
            Self::Kill(target) => {
                let count = rng.choice([1, 1, 1, 2, 2, usize::MAX]).unwrap_or(1);
                servers.pick(target, rng, count, |cluster, pod| cluster.signal(pod, "KILL"))
            }
            Self::KillOperator => operator::kill().and_then(|()| operator::leader()),
            Self::Drain => drain(servers, rng, length),
            Self::Partition(target) => lasting(length, || {
                let count = rng.usize(1..=2);
                servers.pick(target, rng, count, |cluster, pod| isolate(&cluster.namespace, pod))
            }),
            Self::PartitionOperator => lasting(length, || {
                let pod = eventually("the operator leads", operator::leader)?;
                isolate(operator::NAMESPACE, &pod).map(|()| pod)
            }),
            Self::ApiOutage => lasting(length, || {
                clusterctl(&["fault", "outage"])?;
                eventually("the API server is down", || {
                    ensure!(api_server_is_ready().is_err(), "it answers");
                    Ok("down".to_owned())
                })
            }),
        }
    }
}

fn isolate(namespace: &str, pod: &str) -> Result<()> {
    clusterctl(&["fault", "isolate", pod, "-n", namespace]).map(drop)
}

fn api_server_is_ready() -> Result<()> {
    kubectl(&["get", "--raw", "/readyz"]).map(drop)
}

fn lasting(length: Duration, begin: impl FnOnce() -> Result<String>) -> Result<String> {
    let begun = begin().inspect(|_| sleep(length));
    eventually("the fault is healed", || clusterctl(&["fault", "heal"]))?;
    eventually("the API server is ready", api_server_is_ready)?;
    Ok(format!("{} for {} s", begun?, length.as_secs()))
}

/// Evicts what the PDBs allow in that time. `kubectl drain` would wait for the rest, and hold up the next fault.
fn drain(servers: &Servers, rng: &mut Rng, length: Duration) -> Result<String> {
    let placed = || -> Result<Vec<(String, &Cluster, String)>> {
        let mut placed = Vec::new();
        for cluster in [&servers.kafka, &servers.zookeeper] {
            let place = |pod: Pod| Some((pod.spec.as_ref()?.node_name.clone()?, cluster, pod.name_any()));
            let staying = cluster.pods()?.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
            placed.extend(staying.filter_map(place));
        }
        Ok(placed)
    };
    let (host, ..) = rng.choice(placed()?).context("no pod has a node")?;
    let (_closed, start, mut evicted) = (Closed::cordoned([host.clone()])?, Instant::now(), Vec::new());
    let left = loop {
        let mut left = Vec::new();
        for (_, cluster, pod) in placed()?.into_iter().filter(|(found, ..)| *found == host) {
            // An error is a pod that has just gone.
            if cluster.evict(&pod).unwrap_or(false) { evicted.push(pod) } else { left.push(pod) }
        }
        if left.is_empty() || start.elapsed() > if evicted.is_empty() { FIRST_EVICTION } else { length } {
            break left;
        }
        sleep(Duration::from_secs(1));
    };
    Ok(format!("{host}: evicted {evicted:?}, refused {left:?}"))
}

/// Replaces the operator's pod to reset its crash back-off, which would grow until most faults found no operator running.
pub fn forgive_the_operator() -> Result<()> {
    kubectl(&["delete", "pods", "--all", "-n", operator::NAMESPACE])?;
    eventually("the operator leads", operator::leader).map(drop)
}
