//! What differs between the systems that a `StatefulApp` can run: their settings, and how their state is read.

use std::collections::BTreeMap;

use async_trait::async_trait;
use quorate_api::{Scheme, StatefulAppSpec};
use quorate_node_spec::app::{Edit, Precedence, Variable};
use quorate_planner::app::Cluster;
use quorate_planner::{NodeId, Nodes};

use crate::kinds::app::api::Api;
use crate::kinds::app::indices::Indices;
use crate::ports::http::{HttpChange, HttpError, HttpReads};

#[async_trait]
pub trait Profile: Sync {
    fn stock(&self) -> Stock;

    /// The server's environment variables. The launcher fills in any placeholders, such as the pod's host name.
    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable>;

    /// Replacements in the image's config files, for settings that no variable can change.
    fn edits(&self) -> Vec<Edit> {
        Vec::new()
    }

    /// Logs in if the system needs that, and succeeds if this node itself reports that it has joined the cluster.
    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<Greeting, HttpError>;

    /// The cluster as this node sees it. [`Self::greet`] must have succeeded on `api`.
    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError>;

    /// The next request, if one is needed, towards excluding exactly the `leaving` nodes from voting.
    fn exclude(&self, _api: &Api, _view: &View, _leaving: &Nodes) -> Option<HttpChange> {
        None
    }

    /// The request, if one is needed, that makes it place replicas as `zoneAwareness` says.
    fn place_by_zone(&self, _api: &Api, _view: &View, _spec: &StatefulAppSpec) -> Option<HttpChange> {
        None
    }
}

/// What a node that has joined its cluster says of its own replicas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Greeting {
    Ready,
    Recovering,
}

/// Facts about the system's official image.
pub struct Stock {
    pub pool: &'static str,
    pub command: &'static [&'static str],
    pub user: i64,
    pub data_path: &'static str,
    /// Whether it writes to its own directories as it starts.
    pub writable_root: bool,
    pub scheme: Scheme,
    pub port: u16,
    /// The ports on which its nodes talk to each other.
    pub node_ports: &'static [(&'static str, i32)],
    /// For a message: how the user moves the data off a node, so that it can be scaled away.
    pub how_to_empty: &'static str,
    /// For a message: what the user does if the system does not let the operator in.
    pub how_to_authorize: &'static str,
}

pub struct Setup<'a> {
    pub spec: &'a StatefulAppSpec,
    /// Unique among apps.
    pub cluster_name: String,
    /// The headless Service's DNS name, which resolves to every node.
    pub peers: String,
    pub scheme: Scheme,
    pub port: u16,
    pub heap_mebibytes: u64,
}

#[derive(Debug, Default)]
pub struct View {
    pub cluster: Cluster,
    /// The nodes in Elasticsearch's or OpenSearch's voting exclusions.
    pub excluded: Nodes,
    /// Solr's placement plugin, as it was configured.
    pub placement: Option<serde_json::Value>,
    /// The settings of Elasticsearch's or OpenSearch's indices. No safety check needs them.
    pub indices: Option<Result<Indices, HttpError>>,
    /// The nodes that NiFi lists.
    pub connections: Option<BTreeMap<NodeId, Connection>>,
}

/// A node's state in NiFi's cluster. The greater it is, the surer that the node holds data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Connection {
    Offloaded,
    /// Disconnected, or between two states.
    Other,
    Connected,
}

pub fn variable(precedence: Precedence, name: &str, value: impl ToString) -> Variable {
    Variable { name: name.to_owned(), value: value.to_string(), precedence }
}
