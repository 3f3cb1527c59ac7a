//! The reconciles that bring resources to their specs. `docs/architecture.md` is the guide.
//!
//! Blank lines divide the modules into layers, and a module imports only from the layers above it here.
//! `tests/architecture.rs` checks that.

mod digest;
mod outcome;
mod text;

mod conditions;
pub mod ports;
pub mod state;

mod drift;
mod layout;
mod options;

mod memory;

mod reader;

mod objects;

mod metrics;

mod world;

pub mod adapters;
mod effects;

mod overrides;

mod nodes;

mod pki;

mod engine;

mod kinds;

mod dependents;

mod topics;
mod users;

mod connectors;

mod previews;

mod controllers;

pub use controllers::Controller;
pub use memory::draining::DrainingNodes;
pub use metrics::figures::Metrics;
pub use options::cluster_domain::ClusterDomain;
pub use options::exposed_labels::ExposedLabels;
pub use options::platform::Platform;
pub use options::{Options, Purpose};
pub use outcome::Outcome;
pub use reader::Reader;
pub use world::{World, Writer};
