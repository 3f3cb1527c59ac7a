//! What each Kafka server setting is, who reads it, and how to change it without a restart.
//!
//! A [`Catalog`] holds one Kafka release's keys, generated from its jars by
//! `cargo xtask kafka-keys`. Settings pass through it in three steps: [`Catalog::normalize`] gives them their canonical
//! spelling or refuses them, [`Catalog::change_cost`] says what a change costs a node, and [`Catalog::converge`] brings
//! a running node to the live ones.

mod catalog;
mod change_cost;
mod conflicts;
mod converge;
mod defaults;
mod key;
mod normalize;
mod release;
mod reserved;
mod suggest;
pub mod tiered;
mod topic;
mod value;
mod version;

pub use catalog::Catalog;
pub use change_cost::{ChangeCost, Roles};
pub use conflicts::{CertificateKey, Surroundings};
pub use converge::{Convergence, Reported, Wanted};
pub use defaults::{restart_defaults, size_defaults};
pub use normalize::{Normalized, Refusal, Scope};
pub use release::{NoRelease, Release};
pub use version::{Version, VersionError};

/// Keys and values in their canonical spelling.
pub type Settings = std::collections::BTreeMap<String, String>;

const MIN_IN_SYNC: &str = "min.insync.replicas";

/// Helpers that read settings as people write them. ZooKeeper's settings use them too.
pub mod spelling {
    pub use crate::suggest::nearest;
    pub use crate::value::{flattened, integer};
}
