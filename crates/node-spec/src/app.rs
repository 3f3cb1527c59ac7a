//! A server that its image's own entry point starts, and that reads its settings from variables.

use serde::{Deserialize, Serialize};

/// What the launcher fills in. A variable that names one which the node lacks is left out.
pub mod placeholder {
    pub const POD: &str = "{pod}";
    pub const HOST: &str = "{host}";
    pub const ZONE: &str = "{zone}";
    /// The servers, without the chroot.
    pub const ZOOKEEPER: &str = "{zookeeper}";
    /// The founders' pods, joined by commas.
    pub const FOUNDERS: &str = "{founders}";
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct App {
    pub command: Vec<String>,
    pub data_path: String,
    pub variables: Vec<Variable>,
    /// Present if the node waits for ZooKeeper. Empty for the root.
    pub chroot: Option<String>,
    /// Picks its entry in [`crate::LiveSpec::zookeeper`].
    pub zookeeper: String,
    /// For paths that no variable moves to the volume.
    pub edits: Vec<Edit>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Variable {
    pub name: String,
    pub value: String,
    pub precedence: Precedence,
}

/// What happens if the container has the variable already.
#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Precedence {
    /// Quorate relies on its own value.
    Fixed,
    /// The user's is kept.
    Default,
    /// A list of options. The user's come last, and win.
    Options,
}

/// Replaces text in a file of the image, where both exist.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Edit {
    pub file: String,
    pub from: String,
    pub to: String,
}

/// Awaited only while [`crate::LiveSpec::founding`] is set.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Permit {
    /// Start a new cluster with these pods.
    Found(Vec<String>),
    Join,
}
