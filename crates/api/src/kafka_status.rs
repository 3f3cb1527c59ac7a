use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{InitialNode, RebalanceStatus, Role, Status, TakeoverStatus};

pub type KafkaClusterStatus = Status<Role, KafkaFacts>;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct KafkaFacts {
    /// Where clients connect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listeners: Vec<ListenerStatus>,

    /// The id of the node that leads the quorum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active_controller: Option<i32>,

    /// Kafka's cluster id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,

    /// The release whose metadata format the cluster has. `spec.version` cannot go below it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata_version: Option<String>,

    /// The level of `metadata.version` that `metadataVersion` stands for, if that release is later than all that Quorate knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata_level: Option<i16>,

    /// The initial controllers, which may bootstrap the quorum. Emptied for good when the first leader is elected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub founders: Vec<InitialNode>,

    /// The quorum's voters when a leader was last seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub voters: Vec<i32>,

    /// Whether there were any topics when the brokers last answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_topics: Option<bool>,

    /// Whether `authorization` is being turned on, and the users' ACLs have yet to be stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_acls: bool,

    /// Whether every broker denies what no ACL allows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub enforces_acls: bool,

    /// What each of `spec.tenants` uses, beside the limits in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tenants: Vec<TenantStatus>,

    /// The operator's record of partition reassignments.
    #[serde(default, skip_serializing_if = "RebalanceStatus::is_empty")]
    pub rebalance: RebalanceStatus,

    /// With `layout: Strimzi`: how far the takeover has got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takeover: Option<TakeoverStatus>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ListenerStatus {
    /// The listener's name.
    pub name: String,
    /// The value for a client's `bootstrap.servers`. Empty until its address is assigned.
    pub bootstrap: String,
    /// The earliest expiry among the certificates that the brokers present on this listener.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate_expires: Option<Time>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct TenantStatus {
    /// The tenant's namespace.
    pub namespace: String,
    /// The topics within its prefixes, with or without a `KafkaTopic`. Absent while the brokers do not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topics: Option<i32>,
    /// The partitions of those topics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<i32>,
    /// The most partitions that it may have.
    pub max_partitions: i32,
    /// The lowest replication factor among those partitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fewest_replicas: Option<i32>,
    /// The lowest replication factor that it may ask for.
    pub min_replicas: i32,
    /// Its users that hold a principal. Absent if the list of principals cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub users: Option<i32>,
    /// The most users that it may have.
    pub max_users: i32,
}
