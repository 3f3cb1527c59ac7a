//! What topics, users, connectors and mirrors share: each belongs to another resource, perhaps in another namespace.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Notice;
use crate::schema::conditions;
use crate::status::unseen;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct KafkaClusterRef {
    /// The name of the `KafkaCluster`.
    #[schemars(length(max = 50), pattern(r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// Its namespace. Default: this one. A cluster elsewhere must list this namespace in `tenants` or `allowedNamespaces`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct KafkaConnectRef {
    /// The name of the `KafkaConnect`.
    #[schemars(length(max = 50), pattern(r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// Its namespace. Default: this one. A `KafkaConnect` elsewhere must list this namespace in `allowedNamespaces`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
}

/// What the operator last saw, and what it must remember.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct DependentStatus<Facts> {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "unseen")]
    pub observed_generation: i64,

    /// `Ready` (Kafka has accepted this generation), `Reconciling` and `Stalled`, as kstatus reads them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions")]
    pub conditions: Vec<Condition>,

    /// Problems that block nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Notice>,

    #[serde(flatten)]
    pub facts: Facts,
}
