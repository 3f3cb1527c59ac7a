//! How far the takeover of a cluster from Strimzi has got, and what a preview says of one.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::KafkaFacts;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct TakeoverStatus {
    /// `Observing`, `Observed`, `Rolling`, `Reversible` and then `Finished`; or on the way back, `Reverting` and then
    /// `Released`.
    pub phase: TakeoverPhase,

    /// `Static` or `Dynamic`, as the quorum was last seen. Absent until it has been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quorum: Option<QuorumKind>,

    /// Whether Quorate has had StatefulSets for the pods.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,

    /// Whether Strimzi acts on the cluster too, or that cannot be ruled out. No node is restarted meanwhile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub contested: bool,

    /// The dynamic settings that Quorate has changed, as they were before. A revert puts them back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_settings: Vec<DynamicSetting>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, Default, strum::Display)]
pub enum TakeoverPhase {
    #[default]
    Observing,
    Observed,
    Rolling,
    Reversible,
    Finished,
    Reverting,
    Released,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum QuorumKind {
    Static,
    Dynamic,
}

/// One value of a key in Kafka's dynamic configuration.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct DynamicSetting {
    /// Kafka's key.
    pub key: String,
    /// The ids of the nodes. Empty for the cluster-wide default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<i32>,
    /// In a cluster's status it is absent if the key was not set. In a preview it is absent if it may be a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// What a preview adds for a new `KafkaCluster` that would take over from Strimzi.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct TakeoverPreview {
    /// Why Kafka could not be asked. The waves, the ISRs, the quorum and the dynamic settings are then not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unobserved: Option<String>,

    /// By pool: its `config`, over Quorate's own defaults. A key of `configFrom` has the value `<redacted>`.
    #[serde(default)]
    pub settings: BTreeMap<String, BTreeMap<String, String>>,

    /// The dynamic settings in Kafka whose keys Quorate would manage. They get the values in `settings`.
    #[serde(default)]
    pub managed_settings: Vec<DynamicSetting>,

    /// The other dynamic settings in Kafka. They would stay as they are.
    #[serde(default)]
    pub unmanaged_settings: Vec<DynamicSetting>,
}

impl TakeoverStatus {
    /// Whether Quorate may change topics, users and ACLs in Kafka.
    pub fn is_in_charge(&self) -> bool {
        use TakeoverPhase::*;
        matches!(self.phase, Rolling | Reversible | Finished) && !self.contested
    }
}

impl KafkaFacts {
    /// Whether the cluster comes from Strimzi, and must stay as Strimzi could run it.
    pub fn may_be_reverted(&self) -> bool {
        self.takeover.as_ref().is_some_and(|takeover| takeover.phase != TakeoverPhase::Finished)
    }

    /// A quorum that comes from Strimzi counts as static until it is seen not to be.
    pub fn has_static_quorum(&self) -> bool {
        self.takeover.as_ref().is_some_and(|takeover| takeover.quorum != Some(QuorumKind::Dynamic))
    }
}
