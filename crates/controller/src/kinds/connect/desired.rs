//! A Connect cluster as it should be, and what the engine needs to know of it.

use std::collections::BTreeSet;

use quorate_api::{KafkaConnectSpec, Notice, Restarts, SecretSetting};
use quorate_planner::Nodes;

use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::{CheckedChild, Desired};
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::{ClusterSpec, SecretReference};
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::Kind;

pub type ConnectContext<'a> = Context<'a, KafkaConnectSpec>;
/// Its secret settings are those of `configFrom`, and those of the connection to Kafka.
pub type ConnectInput = Input<KafkaConnectSpec>;
pub type ConnectSnapshot<'a> = Snapshot<'a, KafkaConnectSpec, WorkerPool>;

impl ClusterSpec for KafkaConnectSpec {
    type Pool = ();
    const HAS_CREDENTIALS: bool = true;

    fn restarts(&self) -> Option<&Restarts> {
        self.restarts.as_ref()
    }

    fn take_paused(&mut self) -> bool {
        std::mem::take(&mut self.paused)
    }

    /// Workers have no volumes.
    fn retain_volumes_like(&mut self, _: &Self) {}

    fn secret_settings(&self) -> Vec<SecretReference> {
        let reference = |setting: &SecretSetting| SecretReference {
            key: setting.key.clone(),
            field: format!("spec.configFrom[{}]", setting.key),
            source: setting.secret_key_ref.clone(),
        };
        self.config_from.iter().map(reference).collect()
    }
}

pub struct WorkerPool {
    pub set: NodeSet,
    /// `None` while the workers have no credentials. No worker is added then, and none restarts.
    pub bootstrap_servers: Option<String>,
    pub leaving: Nodes,
    pub services: [Child; 2],
    pub policy: Child,
    /// What is written for the workers elsewhere, and must not be somebody else's.
    pub other_names: Vec<(Kind, String)>,
    pub node_labels: BTreeSet<String>,
    pub warnings: Vec<Notice>,
}

impl Desired for WorkerPool {
    fn owner(&self) -> &Owner {
        &self.set.owner
    }

    fn sets(&self) -> Vec<&NodeSet> {
        vec![&self.set]
    }

    fn sets_mut(&mut self) -> Vec<&mut NodeSet> {
        vec![&mut self.set]
    }

    fn leaving(&self) -> &Nodes {
        &self.leaving
    }

    fn spared(&self) -> Nodes {
        self.leaving.clone()
    }

    fn scale_down(&mut self, needed: &Nodes) -> Nodes {
        let removed = Nodes::from_iter(self.set.shrink(&self.leaving, needed));
        self.leaving.retain(|id| !removed.contains(id));
        removed
    }

    fn node_labels(&self) -> &BTreeSet<String> {
        &self.node_labels
    }

    fn warnings(&self) -> &[Notice] {
        &self.warnings
    }

    fn network(&self, _: &Options, _: &Inventory, _: &Existing) -> Vec<Child> {
        self.services.iter().chain([&self.policy]).cloned().collect()
    }

    fn checked_children(&self, _: &Options) -> Vec<CheckedChild> {
        vec![("networkPolicyPeers of spec.console or spec.metrics".to_owned(), self.policy.clone())]
    }

    fn other_names(&self) -> Vec<(Kind, String)> {
        self.other_names.clone()
    }
}
