//! A Kafka cluster as it should be.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{KafkaClusterSpec, Notice, Pool, Restarts, Role, SecretSetting};
use quorate_kafka_config::{Settings, Version};
use quorate_node_spec::CONTROLLER_PORT;
use quorate_planner::{Blocker, NodeId};

use crate::engine::accepted::{Input, Intent};
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::{ClusterSpec, SecretReference};
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::companions::workload::Companion;
use crate::kinds::kafka::config::pool_settings::PoolSettings;
use crate::nodes::node_set::NodeSet;
use crate::objects::owner::Owner;

pub type KafkaIntent = Intent<KafkaClusterSpec>;
pub type KafkaInput = Input<KafkaClusterSpec>;
pub type KafkaSnapshot<'a> = Snapshot<'a, KafkaClusterSpec, Rendered>;

pub struct Rendered {
    /// The spec in force. Its pools also count the leaving nodes, which still run.
    pub intent: KafkaIntent,
    /// The nodes that the user's spec no longer asks for.
    pub leaving: BTreeSet<i32>,
    pub version: Version,
    pub pools: Vec<RenderedPool>,
    pub companions: Vec<Companion>,
    /// With the labels and annotations that every child gets.
    pub owner: Owner,
    /// The labels to copy from each pod's Kubernetes node: those that the user asked for, and the zone label.
    pub node_labels: BTreeSet<String>,
    pub warnings: Vec<Notice>,
}

pub struct RenderedPool {
    pub set: NodeSet,
    pub settings: PoolSettings,
    pub loggers: Settings,
}

impl Rendered {
    pub fn has(&self, which: CompanionKind) -> bool {
        self.companions.iter().any(|companion| companion.which == which)
    }

    pub fn nodes_with(&self, role: Role) -> BTreeSet<i32> {
        self.intent.spec.nodes_with(role)
    }

    pub fn staying_brokers(&self) -> BTreeSet<i32> {
        &self.nodes_with(Role::Broker) - &self.leaving
    }

    pub fn pod_names(&self) -> PodNames {
        let mut names = BTreeMap::new();
        for RenderedPool { set, .. } in &self.pools {
            names.extend(set.ids.clone().map(|id| (id, set.pod_name(id))));
        }
        PodNames(names)
    }

    /// The quorum's bootstrap servers: each controller, and then their Service, which still leads to the quorum after
    /// all of these controllers have been replaced.
    pub fn peers(&self) -> Vec<String> {
        let voting = self.pools.iter().map(|pool| &pool.set).filter(|set| set.votes);
        let mut hosts: Vec<String> = voting.flat_map(|set| set.ids.clone().map(|id| set.host(id))).collect();
        hosts.sort();
        hosts.push(self.owner.layout().host(&self.owner.layout().controllers_service()));
        hosts.iter().map(|host| format!("{host}:{CONTROLLER_PORT}")).collect()
    }

    /// Each controller as `controller.quorum.voters` lists it.
    pub fn static_voters(&self) -> Vec<String> {
        let mut hosts = BTreeMap::new();
        for RenderedPool { set, .. } in self.pools.iter().filter(|pool| pool.set.votes) {
            hosts.extend(set.ids.clone().map(|id| (id, set.host(id))));
        }
        hosts.iter().map(|(id, host)| format!("{id}@{host}:{CONTROLLER_PORT}")).collect()
    }

    /// Sets `whenDeleted: Delete` aside. While Strimzi may get the cluster back, nothing of it goes with this resource.
    pub fn retain_data(&mut self) {
        self.owner.deletes_all_data = false;
        for RenderedPool { set, .. } in &mut self.pools {
            set.owner.deletes_all_data = false;
            set.volumes.iter_mut().for_each(|volume| volume.storage.when_deleted = None);
        }
    }
}

/// Lets a message name a node by its pod, which is what the user sees in `kubectl`.
#[derive(Default)]
pub struct PodNames(BTreeMap<NodeId, String>);

impl PodNames {
    /// As in "pod orders-broker-100", or "node 100" if no pool has that id.
    pub fn of(&self, id: NodeId) -> String {
        self.0.get(&id).map_or_else(|| format!("node {id}"), |pod| format!("pod {pod}"))
    }

    pub fn message(&self, blocker: &Blocker) -> String {
        blocker.message(&self.0)
    }
}

impl ClusterSpec for KafkaClusterSpec {
    type Pool = Pool;

    fn restarts(&self) -> Option<&Restarts> {
        self.restarts.as_ref()
    }

    fn take_paused(&mut self) -> bool {
        std::mem::take(&mut self.paused)
    }

    fn retain_volumes_like(&mut self, newer: &Self) {
        retain_pools_like(&mut self.pools, &newer.pools);
    }

    fn secret_settings(&self) -> Vec<SecretReference> {
        let reference = |setting: &SecretSetting| SecretReference {
            key: setting.key.clone(),
            field: format!("spec.configFrom[{}]", setting.key),
            source: setting.secret_key_ref.clone(),
        };
        self.config_from.iter().map(reference).collect()
    }
}

/// Makes each pool's volumes `Retain` if its namesake in `newer` retains them.
pub fn retain_pools_like(pools: &mut [Pool], newer: &[Pool]) {
    for pool in pools {
        if let Some(newer) = newer.iter().find(|newer| newer.name == pool.name) {
            pool.storage.retain_like(&newer.storage);
        }
    }
}
