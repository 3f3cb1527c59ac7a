//! A namespace that shares a Kafka cluster within limits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{KafkaClusterSpec, Quotas, admits};

const DEFAULT_MIN_REPLICAS: usize = 3;
const DEFAULT_MAX_PARTITIONS: i32 = 1000;
/// Thirty tenants of this size fit in a cluster's list of principals.
const DEFAULT_MAX_USERS: i32 = 200;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Tenant {
    /// The namespace of its `KafkaTopic`s and `KafkaUser`s.
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: String,

    /// What the names of its topics, groups, transactional ids and users start with, such as `billing.`. They must not
    /// overlap another tenant's.
    #[schemars(length(min = 1, max = 20), inner(length(min = 1, max = 100)))]
    pub prefixes: Vec<String>,

    /// The prefixes of other topics that its users may read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50), inner(length(min = 1, max = 249)))]
    pub read_prefixes: Vec<String>,

    /// The lowest replication factor of its topics. Default: 3, or the number of brokers if that is less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub min_replicas: Option<i32>,

    /// The most partitions, over all the topics within its prefixes. Default: 1000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub max_partitions: Option<i32>,

    /// The most `KafkaUser`s. Default: 200.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub max_users: Option<i32>,

    /// The default for each of its users, and the most that each may ask for. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quotas: Option<Quotas>,
}

impl Tenant {
    /// Whether a topic, a group or a transactional id is the tenant's. For a prefix, whether every such name is.
    pub fn owns(&self, name: &str) -> bool {
        self.prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    /// `principal` is without `User:`. A certificate's goes by its common name.
    pub fn owns_principal(&self, principal: &str) -> bool {
        self.owns(principal.strip_prefix("CN=").unwrap_or(principal))
    }

    pub fn may_read(&self, topic: &str) -> bool {
        self.read_prefixes.iter().any(|prefix| topic.starts_with(prefix))
    }

    pub fn replica_floor(&self, brokers: usize) -> usize {
        self.min_replicas.map_or(brokers.min(DEFAULT_MIN_REPLICAS), count)
    }

    pub fn partition_cap(&self) -> usize {
        count(self.max_partitions.unwrap_or(DEFAULT_MAX_PARTITIONS))
    }

    pub fn user_cap(&self) -> usize {
        count(self.max_users.unwrap_or(DEFAULT_MAX_USERS))
    }

    /// The path of one of its fields, for messages.
    pub fn field(&self, name: &str) -> String {
        format!("spec.tenants[{}].{name}", self.namespace)
    }
}

fn count(number: i32) -> usize {
    number.try_into().unwrap_or_default()
}

impl KafkaClusterSpec {
    /// Whether a cluster in `home` takes resources from `namespace`, as a tenant's or with full trust.
    pub fn accepts(&self, home: &str, namespace: &str) -> bool {
        admits(home, &self.allowed_namespaces, namespace) || self.tenant(namespace).is_some()
    }

    pub fn tenant(&self, namespace: &str) -> Option<&Tenant> {
        self.tenants.iter().find(|tenant| tenant.namespace == namespace)
    }
}
