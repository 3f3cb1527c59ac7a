//! The pass that brings a cluster to its spec: resource → render → observe → plan → act → status.
//!
//! Everything outside the process is behind the traits of [`world`]; [`real`] implements them.

pub mod act;
mod admission;
pub mod app;
#[cfg(test)]
mod bad_input;
mod children;
mod conditions;
mod digest;
mod drift;
mod effects;
pub mod kafka;
mod metadata;
pub mod metrics;
mod network;
pub mod nodeset;
pub mod overrides;
mod owner;
mod pass;
mod platform;
mod pod;
pub mod preview;
pub mod real;
mod refused_volumes;
mod report;
mod secrets;
mod single;
mod tls;
pub mod world;
pub mod zookeeper;

pub use nodeset::node_labels::ExposedLabels;
pub use owner::Owner;
pub use platform::Platform;

/// How the operator was started.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Quorate's own image, which holds the launcher.
    pub image: String,
    pub exposed_node_labels: ExposedLabels,
    /// The operator's own. An override there reaches the whole fleet.
    pub namespace: String,
    /// The namespaces to act in. Empty: all.
    pub watched: Vec<String>,
    /// The namespaces whose pods may scrape metrics.
    pub monitoring_namespaces: Vec<String>,
    /// The ConfigMap, in the operator's namespace, that tracks how overrides spread.
    pub ledger: String,
    pub max_rolling_clusters: usize,
    pub platform: Platform,
    pub purpose: Purpose,
}

impl Options {
    fn watches(&self, namespace: &str) -> bool {
        self.watched.is_empty() || self.watched.iter().any(|watched| watched == namespace)
    }

    /// The namespaces to list in, each once. The empty name stands for all.
    fn scopes(&self) -> Vec<String> {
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
    fn is_preview(&self) -> bool {
        matches!(self, Self::Preview(_))
    }
}

/// How a pass left a resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Gone,
    /// Nothing will change unless the resource or the world does.
    Settled,
    /// Something is awaited that no watch reports. Equal values mean that nothing has moved.
    Waiting(String),
}
