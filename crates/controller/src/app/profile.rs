//! What each system supplies.

use async_trait::async_trait;
use quorate_api::{AppSystem, Scheme, StatefulAppSpec};
use quorate_node_spec::app::{Edit, Precedence, Variable};
use quorate_planner::Nodes;
use quorate_planner::app::Cluster;

use super::api::Api;
use super::{nifi, search, solr};
use crate::world::{HttpChange, HttpError};

pub(super) fn of(system: AppSystem) -> &'static dyn Profile {
    match system {
        AppSystem::Solr => &solr::Solr,
        AppSystem::NiFi => &nifi::NiFi,
        AppSystem::Elasticsearch => &search::ELASTICSEARCH,
        AppSystem::OpenSearch => &search::OPENSEARCH,
    }
}

#[async_trait]
pub(super) trait Profile: Sync {
    fn stock(&self) -> Stock;

    /// Their values may hold placeholders.
    fn variables(&self, setup: &Setup<'_>) -> Vec<Variable>;

    fn edits(&self) -> Vec<Edit> {
        Vec::new()
    }

    /// Succeeds if the node's own process has joined the cluster.
    async fn greet(&self, api: &mut Api<'_>) -> Result<(), HttpError>;

    /// The cluster as a node that was greeted sees it.
    async fn observe(&self, api: &Api<'_>) -> Result<View, HttpError>;

    /// The request, if one is needed, that keeps these nodes and no others from voting.
    fn exclude(&self, _api: &Api<'_>, _view: &View, _leaving: &Nodes) -> Option<HttpChange> {
        None
    }

    /// The request, if one is needed, that makes it place replicas as `zoneAwareness` says.
    fn place_by_zone(&self, _api: &Api<'_>, _view: &View, _spec: &StatefulAppSpec) -> Option<HttpChange> {
        None
    }
}

/// The stock image.
pub(super) struct Stock {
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

pub(super) struct Setup<'a> {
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
pub(super) struct View {
    pub cluster: Cluster,
    /// The nodes that are kept from voting.
    pub excluded: Nodes,
    /// Solr's placement plugin, as it was configured.
    pub placement: Option<serde_json::Value>,
}

pub(super) fn variable(precedence: Precedence, name: &str, value: impl ToString) -> Variable {
    Variable { name: name.to_owned(), value: value.to_string(), precedence }
}
