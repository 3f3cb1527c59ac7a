//! What a Kafka node is told.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{KafkaLayout, Plugin, Settings};

/// The ports of the two internal listeners. Both use mutual TLS.
pub const CONTROLLER_PORT: u16 = 9090;
pub const REPLICATION_PORT: u16 = 9091;

/// The topic that the canary writes to by default.
pub const CANARY_TOPIC: &str = "__quorate_canary";

/// The `host:port` that a broker advertises, by the name of the exposed listener.
pub type Addresses = BTreeMap<String, String>;

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Kafka {
    /// Picks this node's entry in [`crate::LiveSpec::settings`].
    pub version: String,
    pub controller: bool,
    pub broker: bool,
    pub heap_mebibytes: u64,
    /// Where clients connect.
    pub listeners: Vec<Listener>,
    /// The user's settings that need a restart.
    pub settings: Settings,
    /// If present, ACLs are enforced. These principals are exempt, and so are the nodes and the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub super_users: Option<Vec<String>>,
    /// The class that enforces them, if it is not Kafka's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorizer: Option<String>,
    /// Whether to serve Prometheus metrics, through the agent that `install --jmx-agent` copies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metrics: bool,
    /// Whether that agent is to take its rules from [`crate::file::METRIC_RULES`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_metric_rules: bool,
    /// Each is one argument of `java`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jvm_options: Vec<String>,
    /// In the order of the class path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Plugin>,
    /// Whether to connect the metadata manager of tiered storage to the replication listener.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tiered_storage: bool,
    /// Left out at its default, since the immutable ConfigMap is named after its content.
    #[serde(default, skip_serializing_if = "KafkaLayout::is_default")]
    pub layout: KafkaLayout,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Listener {
    pub name: String,
    pub port: u16,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tls: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Authentication>,
    /// Whether it advertises an address from [`crate::annotation::ADDRESSES`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exposed: bool,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq)]
pub enum Authentication {
    Scram,
    MutualTls,
    Custom,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_without_a_layout_has_the_default_and_is_written_as_it_was() {
        let stored =
            r#"{"version":"4.3.1","controller":true,"broker":false,"heapMebibytes":512,"listeners":[],"settings":{}}"#;
        let kafka: Kafka = serde_json::from_str(stored).unwrap();
        assert_eq!(kafka.layout, KafkaLayout::default());
        assert_eq!(serde_json::to_string(&kafka).unwrap(), stored);

        let layout = KafkaLayout { controller_listener: "CONTROLPLANE-9090".into(), ..KafkaLayout::default() };
        let changed = Kafka { layout, ..kafka };
        assert_eq!(serde_json::from_str::<Kafka>(&serde_json::to_string(&changed).unwrap()).unwrap(), changed);
    }
}
