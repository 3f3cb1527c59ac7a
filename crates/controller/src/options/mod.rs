//! How the operator was started.

pub(crate) mod cluster_domain;
pub(crate) mod exposed_labels;
pub(crate) mod platform;

use crate::options::cluster_domain::ClusterDomain;
use crate::options::exposed_labels::ExposedLabels;
use crate::options::platform::Platform;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Quorate's own image, which holds the launcher.
    pub image: String,
    pub exposed_node_labels: ExposedLabels,
    /// The operator's own namespace. An override there applies in all watched namespaces.
    pub namespace: String,
    /// The namespaces to act in. Empty: all.
    pub watched: Vec<String>,
    /// The namespaces whose pods may scrape metrics.
    pub monitoring_namespaces: Vec<String>,
    /// The ConfigMap, in the operator's namespace, that tracks how overrides spread.
    pub rollouts_config_map: String,
    pub max_rolling_clusters: usize,
    pub platform: Platform,
    pub cluster_domain: ClusterDomain,
    pub purpose: Purpose,
}

impl Options {
    pub(crate) fn watches(&self, namespace: &str) -> bool {
        self.watched.is_empty() || self.watched.iter().any(|watched| watched == namespace)
    }

    /// The namespaces to list in, each once. The empty name stands for all.
    pub(crate) fn scopes(&self) -> Vec<String> {
        let mut scopes = if self.watched.is_empty() { vec![String::new()] } else { self.watched.clone() };
        scopes.sort();
        scopes.dedup();
        scopes
    }
}

#[derive(Debug, Clone, Default)]
pub enum Purpose {
    #[default]
    Act,
    /// To see what would be done if these overrides were applied.
    Preview(Vec<serde_json::Value>),
}

impl Purpose {
    pub(crate) fn is_preview(&self) -> bool {
        matches!(self, Self::Preview(_))
    }
}
