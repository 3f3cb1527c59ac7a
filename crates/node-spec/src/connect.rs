//! What a Kafka Connect worker is told. Its credentials for Kafka are among its secret settings.

use serde::{Deserialize, Serialize};

use crate::{Plugin, Settings};

/// The REST API, with mutual TLS.
pub const REST_PORT: u16 = 8083;
/// Where the Secret with the connectors' secret values is mounted. Connectors can read no other directory.
pub const CONNECTOR_SECRETS: &str = "/quorate/connector-secrets";
/// The name of the config provider that reads that directory.
pub const SECRETS_PROVIDER: &str = "quorate";

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    pub heap_mebibytes: u64,
    /// The user's settings, over Quorate's defaults, and the group and the three topics.
    pub settings: Settings,
    /// Whether to serve Prometheus metrics.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metrics: bool,
    /// Whether their rules are in [`crate::file::METRIC_RULES`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_metric_rules: bool,
    /// Each is one argument of `java`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jvm_options: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Plugin>,
}

/// What stands in a connector's config for this key of the Secret.
pub fn secret_placeholder(key: &str) -> String {
    format!("${{{SECRETS_PROVIDER}:{CONNECTOR_SECRETS}:{key}}}")
}
