//! The Kafka cluster and the ensemble, and what was last asked of them.

use anyhow::{Result, ensure};
use fastrand::Rng;
use kube::ResourceExt;
use quorate_api::Role;
use quorate_e2e::{Admin, Cluster, eventually};
use serde_json::json;

pub const CONTROLLER_POOL: usize = 0;
pub const BROKER_POOL: usize = 1;
pub const LIVE_KEY: &str = "log.cleaner.backoff.ms";
pub const RESTART_KEY: &str = "queued.max.requests";
pub const REPLACE: &str = "quorate.dev/replace";

#[derive(Debug, Clone, Copy)]
pub enum Target {
    Kafka,
    ZooKeeper,
}

pub struct Servers {
    pub kafka: Cluster,
    pub zookeeper: Cluster,
    pub controllers: usize,
    pub brokers: usize,
    pub members: usize,
    pub live_value: u32,
    pub restart_value: u32,
}

impl Servers {
    pub fn create() -> Result<Self> {
        let (replicas, live_value, restart_value) = (3, 15_000, 500);
        let mut kafka = Cluster::in_zones()?;
        let spec = &mut kafka["spec"];
        for pool in [CONTROLLER_POOL, BROKER_POOL] {
            spec["pools"][pool]["replicas"] = json!(replicas);
        }
        (spec["config"][LIVE_KEY], spec["config"][RESTART_KEY]) = (json!(live_value), json!(restart_value));
        let mut zookeeper = Cluster::example("zookeeper.yaml")?;
        zookeeper["spec"]["replicas"] = json!(replicas);
        zookeeper["spec"]["resources"] = json!({"requests": {"cpu": "500m", "memory": "1Gi"}});
        let (kafka, zookeeper) = (Cluster::apply("chaos", &kafka)?, Cluster::apply("chaos", &zookeeper)?);
        kafka.is_whole()?;
        zookeeper.is_whole()?;
        Ok(Self {
            kafka,
            zookeeper,
            controllers: replicas,
            brokers: replicas,
            members: replicas,
            live_value,
            restart_value,
        })
    }

    pub fn get(&self, target: Target) -> &Cluster {
        match target {
            Target::Kafka => &self.kafka,
            Target::ZooKeeper => &self.zookeeper,
        }
    }

    /// Does `action` to up to `count` pods, and names them. One that has just gone or ended makes way for another.
    pub fn pick(
        &self,
        target: Target,
        rng: &mut Rng,
        count: usize,
        action: impl Fn(&Cluster, &str) -> Result<()>,
    ) -> Result<String> {
        let cluster = self.get(target);
        eventually("a pod is hit", || {
            let mut pods: Vec<_> = cluster.pods()?.iter().map(ResourceExt::name_any).collect();
            rng.shuffle(&mut pods);
            let mut misses = Vec::new();
            let is_hit = |pod: &String| action(cluster, pod).map_err(|miss| misses.push(miss.to_string())).is_ok();
            let hit: Vec<_> = pods.into_iter().filter(is_hit).take(count).collect();
            ensure!(!hit.is_empty(), "{misses:?}");
            Ok(hit.join(", "))
        })
    }

    /// Waits until both are Ready, and the servers themselves report the last spec.
    pub fn settle(&self, round: u32) -> Result<()> {
        let clusters = [(&self.kafka, self.controllers + self.brokers), (&self.zookeeper, self.members)];
        for (cluster, _) in clusters {
            // Raise the generation, so that a Ready from before the last annotation or fault does not count.
            cluster.change(json!({"commonLabels": {"round": round.to_string()}}))?;
        }
        for (cluster, nodes) in clusters {
            cluster.ready()?;
            eventually("no pod is left over, or waits for a new volume", || {
                let pods = cluster.pods()?;
                ensure!(pods.len() == nodes, "{} has {} pods, not {nodes}", cluster.name, pods.len());
                let waiting = pods.iter().find(|pod| pod.annotations().contains_key(REPLACE));
                ensure!(waiting.is_none(), "{:?} was not replaced", waiting.map(ResourceExt::name_any));
                Ok(())
            })?;
            cluster.is_whole()?;
        }
        eventually("the servers run the last spec", || self.run_the_last_spec())
    }

    fn run_the_last_spec(&self) -> Result<()> {
        let admin = Admin::new(&self.kafka)?;
        let (brokers, voters, members) = (admin.nodes(Role::Broker), admin.quorum()?.voters, self.zookeeper.voters()?);
        ensure!(voters.len() == self.controllers, "Kafka's voters are {voters:?}");
        ensure!(members.len() == self.members, "ZooKeeper's voters are {members:?}");
        admin.in_effect(&brokers, LIVE_KEY, &self.live_value.to_string())?;
        admin.in_effect(&brokers, RESTART_KEY, &self.restart_value.to_string())
    }
}
