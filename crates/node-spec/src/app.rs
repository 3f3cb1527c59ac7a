//! What an app's node is told. An app is started by its image's own entry point, and configured by environment variables.

use serde::{Deserialize, Serialize};

/// What the launcher replaces in a [`Variable`]'s value. If the node has no value for one of them, such as a zone, the
/// variable is not set.
pub mod placeholder {
    pub const POD: &str = "{pod}";
    pub const HOST: &str = "{host}";
    pub const ZONE: &str = "{zone}";
    /// The ZooKeeper servers, without the chroot.
    pub const ZOOKEEPER: &str = "{zookeeper}";
    /// The JVM options with which ZooKeeper's Java client logs in as [`super::App::zookeeper_user`].
    pub const ZOOKEEPER_LOGIN: &str = "{zookeeper-login}";
    /// The pods that bootstrap a new cluster, joined by commas. Only those pods have a value for it.
    pub const INITIAL_NODES: &str = "{founders}";
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct App {
    pub command: Vec<String>,
    pub data_path: String,
    pub variables: Vec<Variable>,
    /// If present, the node waits for ZooKeeper, and creates this path in it. Empty for ZooKeeper's root.
    pub chroot: Option<String>,
    /// Picks its entry in [`crate::LiveSpec::zookeeper`].
    pub zookeeper: String,
    /// The node's SASL user. Its password is under that name in [`crate::file::SECRET_SETTINGS`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zookeeper_user: Option<String>,
    /// Changes to the image's config files, for data paths that no variable can point at the volume.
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
    /// Quorate's value replaces the user's.
    Fixed,
    /// The user's value is kept.
    Default,
    /// The value is a list of options. The user's are appended to Quorate's, and so override them.
    Options,
}

/// Replaces text in a file of the image. It does nothing if the file or the text is missing.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Edit {
    pub file: String,
    pub from: String,
    pub to: String,
}

/// Whether a node bootstraps its cluster. The launcher waits for one only while [`crate::LiveSpec::bootstrapping`] is set.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Permit {
    /// Start a new cluster with these pods.
    #[serde(rename = "found")]
    Bootstrap(Vec<String>),
    Join,
}
