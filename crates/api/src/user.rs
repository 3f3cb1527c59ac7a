use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DependentStatus, KafkaClusterRef};

pub type KafkaUserStatus = DependentStatus<UserFacts>;

/// Who the user is, and what it may do.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "KafkaUser",
    doc = "A principal of a KafkaCluster: its credentials, ACLs and quotas.",
    namespaced,
    status = "KafkaUserStatus",
    category = "quorate",
    selectable = ".spec.cluster.name",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.cluster.name"),
    printcolumn(name = "Principal", type_ = "string", json_path = ".status.principal"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("metadata.name becomes a label's value: use at most 63 characters, and put a longer name in spec.username"),
    validation = Rule::new("has(self.spec.username) || !self.metadata.name.matches('^(quorate-|anonymous$)')")
        .message("anonymous, and names that start with quorate-, are reserved: set spec.username to another"),
    validation = Rule::new("(has(self.spec.username) ? self.spec.username : self.metadata.name) == (has(oldSelf.spec.username) ? oldSelf.spec.username : oldSelf.metadata.name)")
        .message("spec.username is fixed: make another KafkaUser"),
    validation = Rule::new("!has(self.spec.authentication) || !has(self.spec.username) || self.spec.username.matches('^[-._@a-zA-Z0-9]{1,64}$')")
        .message("with authentication, spec.username takes up to 64 ASCII letters, digits, '.', '_', '-' and '@'"),
)]
#[serde(rename_all = "camelCase")]
pub struct KafkaUserSpec {
    /// The cluster that it belongs to. Fixed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("the cluster is fixed: make another KafkaUser"))]
    pub cluster: KafkaClusterRef,

    /// The principal is `User:<username>`, or with `MutualTls` `User:CN=<username>`. Default: `metadata.name`. Fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255))]
    #[x_kube(
        validation = Rule::new("self.matches('^[^[:cntrl:]]+$') && self == self.trim() && !self.startsWith('User:')")
            .message("give the name alone: no User: before it, no space around it, and no control character"),
        validation = Rule::new("!self.matches('^(?i:[*]$|anonymous$|(cn=)?quorate-)')")
            .message("*, ANONYMOUS, and names that start with quorate- or CN=quorate- are reserved: choose another"),
    )]
    pub username: Option<String>,

    /// The Secret to write its credentials and client settings to. Default: `metadata.name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub secret_name: Option<String>,

    /// Labels for its Secret. They are changed and removed in place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_labels: BTreeMap<String, String>,

    /// Annotations for its Secret. They are changed and removed in place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_annotations: BTreeMap<String, String>,

    /// How it logs in. Omitted: only ACLs and quotas, for a principal that is made elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authentication: Option<UserAuthentication>,

    /// All the ACLs of the principal. Any others that it has are removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub acls: Vec<AclRule>,

    /// All the quotas of the principal, for each broker. Any others that it has are removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quotas: Option<Quotas>,
}

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("self.type == 'Scram' || !has(self.passwordFrom)")
    .message("passwordFrom goes with the type Scram: remove it"))]
pub struct UserAuthentication {
    /// `Scram` (SCRAM-SHA-512), or `MutualTls` for a certificate from the cluster's CA.
    #[serde(rename = "type")]
    pub kind: Login,

    /// Where a password of your own is kept. Default: one is generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_from: Option<PasswordSource>,

    /// The listener that the Secret's client settings are for. Default: the first with this type of authentication.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 15))]
    pub listener: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Scram,
    MutualTls,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct PasswordSource {
    /// A Secret in the user's namespace.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// The key in that Secret.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
#[x_kube(
    validation = Rule::new("[has(self.topic), has(self.group), has(self.transactionalId), has(self.cluster) && self.cluster].exists_one(given, given)")
        .message("give exactly one of topic, group, transactionalId and cluster: true"),
)]
pub struct AclRule {
    /// A topic, or `*` for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    #[x_kube(validation = Rule::new("self.matches('^([*]|[-._a-zA-Z0-9]+)$')")
        .message("give a topic's name, or * alone; for a prefix, leave the * out and set pattern: Prefixed"))]
    pub topic: Option<String>,

    /// A consumer group, or `*` for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub group: Option<String>,

    /// A transactional id, or `*` for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub transactional_id: Option<String>,

    /// `true`: the cluster itself. Whoever may `Alter` it can write any ACL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<bool>,

    /// `Literal` (the default), or `Prefixed` for every name that starts so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<AclPattern>,

    /// What is allowed or denied.
    #[schemars(length(min = 1, max = 12))]
    pub operations: Vec<AclOperation>,

    /// `Allow` (the default), or `Deny`, which wins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permission: Option<AclPermission>,

    /// The client's IP address, as the broker sees it. Default: `*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 45))]
    #[x_kube(validation = Rule::new("self == '*' || isIP(self)").message("give one IP address, or *"))]
    pub host: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum AclPattern {
    Literal,
    Prefixed,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum AclPermission {
    Allow,
    Deny,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum AclOperation {
    All,
    Read,
    Write,
    Create,
    Delete,
    Alter,
    Describe,
    ClusterAction,
    DescribeConfigs,
    AlterConfigs,
    IdempotentWrite,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Quotas {
    /// Bytes written each second, such as `10Mi`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub producer_byte_rate: Option<Quantity>,

    /// Bytes read each second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consumer_byte_rate: Option<Quantity>,

    /// Time on the request and network threads, where 100 is one whole thread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_percentage: Option<f64>,

    /// Partitions created or deleted each second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller_mutation_rate: Option<f64>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct UserFacts {
    /// The principal that this resource manages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,

    /// The Secret that was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,

    /// A hash of the addresses and CAs that the Secret was written for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_revision: Option<String>,

    /// Changes when Kafka is given a new password. It is a hash keyed with a secret of the cluster, so it reveals
    /// nothing about the password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_revision: Option<String>,
}
