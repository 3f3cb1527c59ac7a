//! What the controller tells the launcher.
//!
//! A pod keeps its launcher until it restarts, so changes here are additive: new fields have defaults, unknown fields
//! are ignored, and no path, key or file name is ever reused for something else.

pub mod app;
mod properties;
mod refusal;
pub mod zookeeper;

use std::collections::BTreeMap;

pub use properties::properties;
pub use refusal::Refusal;
use serde::{Deserialize, Serialize};

pub type Settings = BTreeMap<String, String>;

/// Where things are inside a node's main container.
pub mod path {
    /// The launcher in Quorate's image.
    pub const IMAGE_LAUNCHER: &str = "/quorate-launcher";
    /// Where `install-launcher` puts it.
    pub const LAUNCHER_DIR: &str = "/quorate/bin";
    pub const LAUNCHER: &str = "/quorate/bin/launcher";
    /// Prometheus' JMX exporter in Quorate's image, and beside the launcher.
    pub const IMAGE_JMX_AGENT: &str = "/jmx_prometheus_javaagent.jar";
    pub const JMX_AGENT: &str = "/quorate/bin/jmx_prometheus_javaagent.jar";
    /// The immutable ConfigMap.
    pub const FIXED: &str = "/quorate/fixed";
    /// The immutable Secret beside it, if there are secret settings.
    pub const SECRET: &str = "/quorate/secret";
    /// The mutable ConfigMap.
    pub const LIVE: &str = "/quorate/live";
    /// The pod's annotations.
    pub const POD: &str = "/quorate/pod";
    /// The certificate for the server's own ports.
    pub const TLS: &str = "/quorate/tls";
    /// What the launcher writes for the server. It is in memory, as it holds secrets.
    pub const RUN: &str = "/quorate/run";
    pub const KAFKA_DATA: &str = "/var/lib/kafka/data";
}

/// File names within those directories.
pub mod file {
    /// A [`super::NodeSpec`], in `FIXED`.
    pub const NODE: &str = "node.json";
    /// [`super::Settings`], in `SECRET`.
    pub const SECRET_SETTINGS: &str = "settings.json";
    /// A [`super::LiveSpec`], in `LIVE`.
    pub const LIVE: &str = "live.json";
    /// In `LIVE`: the uid of the resource, which a restored copy does not share with its original.
    pub const RESOURCE_UID: &str = "resource-uid";
    /// In `LIVE`. The server watches it.
    pub const LOGGING: &str = "log4j2.properties";
    /// In `POD`: the annotations of the same name.
    pub const PERMIT: &str = "permit";
    pub const NODE_LABELS: &str = "node-labels";
    /// In `POD`: every annotation, for the user's own containers.
    pub const ANNOTATIONS: &str = "annotations";
    /// In `POD`: the pod's name, which ends in the node id.
    pub const POD_NAME: &str = "name";
    pub const POD_NAMESPACE: &str = "namespace";
    pub const POD_UID: &str = "uid";
    /// In `TLS`.
    pub const CERTIFICATE: &str = "tls.crt";
    pub const KEY: &str = "tls.key";
    pub const CA: &str = "ca.crt";
    /// [`super::Principals`], in `TLS`.
    pub const PRINCIPALS: &str = "principals.json";
    /// In `POD`: the annotations of the same name.
    pub const ADDRESSES: &str = "addresses";
    pub const ADDRESSES_FOR: &str = "addresses-for";

    /// In `TLS`: a listener's key and certificates. The server reloads it.
    pub fn keystore(listener: &str) -> String {
        format!("keystore-{listener}.pem")
    }

    /// In `TLS`: the CAs of a listener's clients.
    pub fn truststore(listener: &str) -> String {
        format!("truststore-{listener}.pem")
    }
}

/// Annotations on a node's pod, as JSON.
pub mod annotation {
    /// A [`super::Permit`].
    pub const PERMIT: &str = "quorate.dev/permit";
    /// [`super::Settings`]: the copied node labels, in one piece so that they arrive together.
    pub const NODE_LABELS: &str = "quorate.dev/node-labels";
    /// [`super::Settings`]: the `host:port` to advertise, by listener.
    pub const ADDRESSES: &str = "quorate.dev/addresses";
    /// Plain text: the uid of the pod that was given those addresses. A restored pod has another.
    pub const ADDRESSES_FOR: &str = "quorate.dev/addresses-for";
}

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
    ZooKeeper(zookeeper::ZooKeeper),
    App(app::App),
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Kafka {
    /// Picks this node's entry in [`LiveSpec::settings`].
    pub version: String,
    pub controller: bool,
    pub broker: bool,
    pub heap_mebibytes: u64,
    /// Where clients connect.
    pub listeners: Vec<Listener>,
    /// The user's settings that need a restart.
    pub settings: Settings,
    /// Present: ACLs are enforced, on all but these principals, the nodes and the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub super_users: Option<Vec<String>>,
    /// Whether to serve them, through the agent that `install --jmx-agent` copies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metrics: bool,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Listener {
    pub name: String,
    pub port: u16,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tls: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Authentication>,
    /// Whether it advertises an address from [`annotation::ADDRESSES`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exposed: bool,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq)]
pub enum Authentication {
    Scram,
    MutualTls,
    Custom,
}

/// The names that Kafka's own ports give to certificates. A key in each keeps any other listener from giving the same.
#[derive(Serialize, Deserialize, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Principals {
    pub mapping_rules: String,
    pub super_users: Vec<String>,
}

/// Where a node serves Prometheus metrics.
pub const METRICS_PORT: u16 = 9404;

/// While a Kafka node waits on an empty disk, its launcher answers every HTTP request here with [`EMPTY_DISK`]. One that
/// refuses its volume answers with [`Refusal::line`].
pub const WAITING_PORT: u16 = 9089;
pub const EMPTY_DISK: &str = "quorate: the disk is empty";

pub const CANARY_TOPIC: &str = "__quorate_canary";

/// Kafka's own listeners. Both are mutual TLS.
pub const CONTROLLER_LISTENER: &str = "CONTROLLER";
pub const CONTROLLER_PORT: u16 = 9090;
pub const REPLICATION_LISTENER: &str = "REPLICATION";
pub const REPLICATION_PORT: u16 = 9091;

/// What a node reads anew at every start.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct LiveSpec {
    /// `host:port` of the quorum's members.
    pub peers: Vec<String>,
    /// The node labels to wait for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_labels: Vec<String>,
    /// Settings that follow the cluster's size. Every other source wins over them.
    pub defaults: Settings,
    /// Live settings by server version, so that a node never starts on a value that only another version takes.
    pub settings: BTreeMap<String, Settings>,
    /// An app's ZooKeeper servers, by [`app::App::zookeeper`], so that a new address reaches a node only with its revision.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub zookeeper: Settings,
    /// Whether an app's cluster has yet to form, so that its nodes wait for a permit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub founding: bool,
}

/// Leave to format an empty disk.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Permit {
    pub cluster_id: String,
    /// The release whose metadata format the cluster has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    pub to: Purpose,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// Start a new quorum with these voters.
    Found(Vec<Voter>),
    /// Join the quorum that exists, with no vote.
    Join,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Voter {
    pub id: i32,
    pub host: String,
    pub directory_id: String,
}

/// A principal as it may be shown: without the key, if it is one of Quorate's own.
pub fn without_key(principal: &str) -> &str {
    principal.find('@').filter(|_| principal.starts_with("User:quorate-")).map_or(principal, |at| &principal[..=at])
}
