//! What every node is told, whatever server it runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Kafka;
use crate::app::App;
use crate::connect::Worker;
use crate::zookeeper::ZooKeeper;

/// A server's config, by key.
pub type Settings = BTreeMap<String, String>;

/// Labels that the operator copies from the Kubernetes node that a pod runs on.
pub type NodeLabels = BTreeMap<String, String>;

/// Where a node serves Prometheus metrics.
pub const METRICS_PORT: u16 = 9404;

/// What a node starts with, and keeps until its pod is replaced.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct NodeSpec {
    /// The node's DNS name is `<pod>.<domain>`.
    pub domain: String,
    /// The node label that names the node's zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_label: Option<String>,
    pub server: Server,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Server {
    Kafka(Kafka),
    ZooKeeper(ZooKeeper),
    App(App),
    Connect(Worker),
}

/// What a node reads anew at every start. Changing it restarts nothing.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct LiveSpec {
    /// `host:port` of the quorum's members.
    pub peers: Vec<String>,
    /// `id@host:port` of each voter, while a Kafka cluster's quorum is static.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub static_voters: Vec<String>,
    /// If set, a Kafka node starts only on volumes of this cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The keys of the node labels that the launcher waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_labels: Vec<String>,
    /// Settings that depend on the cluster's size. Every other source of settings overrides them.
    pub defaults: Settings,
    /// Live settings by server version, so that a node never starts on a value that only another version accepts.
    pub settings: BTreeMap<String, Settings>,
    /// An app's ZooKeeper servers, by [`App::zookeeper`]. That key is part of the revision, so a node switches to another
    /// ensemble only in a rolling restart.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub zookeeper: BTreeMap<String, String>,
    /// Whether an app's cluster has yet to form. Until it has, each node waits for a [`crate::app::Permit`].
    #[serde(rename = "founding", skip_serializing_if = "std::ops::Not::not")]
    pub bootstrapping: bool,
}
