//! The pass that brings a cluster to its spec: resource → render → observe → plan → act → status.
//!
//! Everything outside the process is behind the traits of [`world`]; [`real`] implements them.

pub mod act;
mod children;
mod conditions;
mod digest;
pub mod kafka;
pub mod nodeset;
pub mod real;
pub mod world;

pub use nodeset::node_labels::ExposedLabels;

/// How the operator was started.
#[derive(Debug, Clone)]
pub struct Options {
    /// Quorate's own image, which holds the launcher.
    pub image: String,
    pub exposed_node_labels: ExposedLabels,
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
