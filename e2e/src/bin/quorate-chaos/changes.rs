//! What a user asks for, with no regard for what is under way.

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use crate::servers::Target::{self, Kafka, ZooKeeper};
use crate::servers::{BROKER_POOL, CONTROLLER_POOL, LIVE_KEY, REPLACE, RESTART_KEY, Servers};

#[derive(Debug, Clone, Copy)]
pub enum Change {
    LiveKey,
    RestartKey(Target),
    RestartToken(Target),
    ScaleBrokers,
    ScaleControllers,
    ScaleMembers,
    Cpu(Target),
    Rebalance,
    ReplaceVolume(Target),
}

impl Change {
    pub const ALL: [Self; 13] = [
        Self::LiveKey,
        Self::RestartKey(Kafka),
        Self::RestartKey(ZooKeeper),
        Self::RestartToken(Kafka),
        Self::RestartToken(ZooKeeper),
        Self::ScaleBrokers,
        Self::ScaleControllers,
        Self::ScaleMembers,
        Self::Cpu(Kafka),
        Self::Cpu(ZooKeeper),
        Self::Rebalance,
        Self::ReplaceVolume(Kafka),
        Self::ReplaceVolume(ZooKeeper),
    ];

    /// None of these rolls Kafka, which takes minutes.
    pub const CHEAP: [Self; 6] = [
        Self::LiveKey,
        Self::RestartKey(ZooKeeper),
        Self::ScaleBrokers,
        Self::Cpu(Kafka),
        Self::Cpu(ZooKeeper),
        Self::Rebalance,
    ];

    pub fn make(self, servers: &mut Servers, rng: &mut Rng) -> Result<String> {
        let number = rng.u32(501..2000);
        let set = |servers: &Servers, target, key: &str| {
            servers.get(target).change(json!({"config": {key: number}})).map(|()| format!("{key}={number}"))
        };
        let token = |servers: &Servers, target, key: &str| {
            let (cluster, annotation) = (servers.get(target), format!("quorate.dev/{key}={number}"));
            cluster.annotate(&format!("{}/{}", cluster.kind, cluster.name), &annotation).map(|()| annotation)
        };
        let cpu = format!("{number}m");
        Ok(match self {
            Self::LiveKey => {
                servers.live_value = number;
                set(servers, Kafka, LIVE_KEY)?
            }
            Self::RestartKey(Kafka) => {
                servers.restart_value = number;
                set(servers, Kafka, RESTART_KEY)?
            }
            Self::RestartKey(ZooKeeper) => set(servers, ZooKeeper, "maxClientCnxns")?,
            Self::RestartToken(target) => token(servers, target, "restart")?,
            Self::Rebalance => token(servers, Kafka, "rebalance")?,
            Self::ScaleBrokers => {
                servers.kafka.change_pool(BROKER_POOL, json!({"replicas": toggle(&mut servers.brokers, 4)}))?;
                format!("to {}", servers.brokers)
            }
            Self::ScaleControllers => {
                servers.kafka.change_pool(CONTROLLER_POOL, json!({"replicas": toggle(&mut servers.controllers, 5)}))?;
                format!("to {}", servers.controllers)
            }
            Self::ScaleMembers => {
                servers.zookeeper.change(json!({"replicas": toggle(&mut servers.members, 5)}))?;
                format!("to {}", servers.members)
            }
            Self::Cpu(Kafka) => {
                let pool = if rng.bool() { CONTROLLER_POOL } else { BROKER_POOL };
                servers
                    .kafka
                    .edit(|kafka| kafka["spec"]["pools"][pool]["resources"]["requests"]["cpu"] = json!(cpu))?;
                format!("{cpu} in pool {pool}")
            }
            Self::Cpu(ZooKeeper) => {
                servers.zookeeper.change(json!({"resources": {"requests": {"cpu": cpu}}}))?;
                cpu
            }
            Self::ReplaceVolume(target) => servers.pick(target, rng, 1, |cluster, pod| {
                cluster.annotate(&format!("pod/{pod}"), &format!("{REPLACE}=true"))
            })?,
        })
    }
}

/// Between three, which a majority and the topic's replicas need, and `most`.
fn toggle(replicas: &mut usize, most: usize) -> usize {
    *replicas = if *replicas == most { 3 } else { most };
    *replicas
}
