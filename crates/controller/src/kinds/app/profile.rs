//! What each system supplies.

use async_trait::async_trait;
use quorate_api::{Scheme, StatefulAppSpec};
use quorate_node_spec::app::{Edit, Precedence, Variable};
use quorate_planner::Nodes;
use quorate_planner::app::Cluster;

use crate::kinds::app::api::Api;
use crate::ports::http::{HttpChange, HttpError, HttpReads};

#[async_trait]
pub trait Profile: Sync {
    fn stock(&self) -> Stock;

    /// Their values may hold placeholders.
    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable>;

    fn edits(&self) -> Vec<Edit> {
        Vec::new()
    }

    /// Succeeds if the node's own process has joined the cluster.
    async fn greet(&self, http: &dyn HttpReads, api: &mut Api) -> Result<(), HttpError>;

    /// The cluster as a node that was greeted sees it.
    async fn observe(&self, http: &dyn HttpReads, api: &Api) -> Result<View, HttpError>;

    /// The request, if one is needed, that keeps these nodes and no others from voting.
    fn exclude(&self, _api: &Api, _view: &View, _leaving: &Nodes) -> Option<HttpChange> {
        None
    }

    /// The request, if one is needed, that makes it place replicas as `zoneAwareness` says.
    fn place_by_zone(&self, _api: &Api, _view: &View, _spec: &StatefulAppSpec) -> Option<HttpChange> {
        None
    }
}

/// The stock image.
pub struct Stock {
    pub pool: &'static str,
    pub command: &'static [&'static str],
    pub user: i64,
    pub data_path: &'static str,
    /// Whether it writes to its own directories as it starts.
    pub writable_root: bool,
    pub scheme: Scheme,
    pub port: u16,
    /// Where its nodes reach each other.
    pub node_ports: &'static [(&'static str, i32)],
    /// What a user does before a node can be scaled away.
    pub how_to_empty: &'static str,
}

pub struct Setup<'a> {
    pub spec: &'a StatefulAppSpec,
    /// Unique among apps.
    pub cluster_name: String,
    /// Resolves to every node.
    pub peers: String,
    pub scheme: Scheme,
    pub port: u16,
    pub heap_mebibytes: u64,
}

#[derive(Debug, Default)]
pub struct View {
    pub cluster: Cluster,
    /// The nodes that are kept from voting.
    pub excluded: Nodes,
    /// Solr's placement plugin, as it was configured.
    pub placement: Option<serde_json::Value>,
}

pub fn variable(precedence: Precedence, name: &str, value: impl ToString) -> Variable {
    Variable { name: name.to_owned(), value: value.to_string(), precedence }
}
