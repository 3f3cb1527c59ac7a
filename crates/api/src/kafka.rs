use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::{CustomResource, KubeSchema};
use quorate_kafka_config::Roles;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{embedded, settings};
use crate::sizing::KAFKA_HEAP_MEBIBYTES;
use crate::{
    Authorization, Certificates, ClusterLayout, Exporter, KafkaClusterStatus, KafkaMetrics, Listener, Plugin,
    PodSettings, Rebalance, Restarts, Sizing, Storage, Tenant, TieredStorage, ZoneAwareness,
};

/// Kafka's settings as YAML gives them: strings, numbers, booleans or lists.
pub type RawConfig = BTreeMap<String, serde_json::Value>;

/// What the cluster should be.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "KafkaCluster",
    doc = "An Apache Kafka cluster in KRaft mode.",
    namespaced,
    status = "KafkaClusterStatus",
    category = "quorate",
    printcolumn(name = "Version", type_ = "string", json_path = ".spec.version"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("self.metadata.name.matches('^[a-z]([-a-z0-9]{0,48}[a-z0-9])?$')")
        .message("metadata.name becomes part of Service names: use at most 50 lower-case letters, digits and hyphens, starting with a letter"),
    validation = Rule::new("self.spec.pools.all(p, size(self.metadata.name) + size(p.name) <= 51)")
        .message("metadata.name and a pool's name together make a StatefulSet's name: shorten them to 51 characters in all"),
    validation = Rule::new("(has(self.spec.layout) && self.spec.layout == 'Strimzi') == (has(oldSelf.spec.layout) && oldSelf.spec.layout == 'Strimzi')")
        .message("spec.layout cannot be changed, as the cluster's host names and directories depend on it: put it back"),
)]
#[serde(rename_all = "camelCase")]
pub struct KafkaClusterSpec {
    /// The Kafka release, such as `4.3.1`. Settings are validated against it. One that is later than Quorate knows also needs `image`.
    #[schemars(length(max = 32))]
    #[x_kube(
        validation = Rule::new("self.matches('^v?[0-9]+[.][0-9]+[.][0-9]+$')")
            .message("give the version as three numbers, such as 4.3.1"),
        validation = Rule::new("!self.matches('^v?[0-3][.]')")
            .message("Kafka before 4.0 is not supported: Quorate needs KRaft with a dynamic quorum. Use 4.0.0 or later"),
    )]
    pub version: String,

    /// An image laid out like `apache/kafka`. Default: `apache/kafka:<version>`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,

    /// `Strimzi`: the cluster was taken over with `kubectl quorate takeover`, and keeps Strimzi's names for its Services,
    /// listeners and directories. Fixed for the cluster's life. Default: `Quorate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<ClusterLayout>,

    /// The release whose metadata format the cluster has, such as `"4.3"`. It is raised live once every node runs `version`, and
    /// cannot be lowered. Default: it stays as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub metadata_version: Option<String>,

    /// Kafka's settings for every node: strings, numbers, booleans or lists. Applied live where Kafka can.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// Settings whose values come from Secrets. They are never applied live: a new value needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["key".into()]))]
    pub config_from: Vec<SecretSetting>,

    /// Jars to add to the nodes, from images or URLs. Changing them needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["name".into()]))]
    pub plugins: Vec<Plugin>,

    /// Lets topics with `remote.storage.enable` move old segments to a remote store. Changing it needs a rolling restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tiered_storage: Option<TieredStorage>,

    /// Log levels for every node, applied live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logging: Option<Logging>,

    /// Present (`{}` is enough): sets `broker.rack`, spreads each pool over the zones, and restarts a zone's brokers
    /// together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_awareness: Option<ZoneAwareness>,

    /// `true`: brokers, and likewise controllers, may share a Kubernetes node, as on a laptop. Default: a new one waits for a Kubernetes node of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared_hosts: bool,

    /// Groups of identical nodes, one StatefulSet each.
    #[schemars(length(min = 1, max = 20))]
    #[x_kube(
        merge_strategy = ListMerge::Map(vec!["name".into()]),
        validation = Rule::new("self.exists(p, 'controller' in p.roles)")
            .message("give at least one pool the role controller"),
        validation = Rule::new("self.exists(p, 'broker' in p.roles)")
            .message("give at least one pool the role broker"),
        validation = Rule::new("self.all(a, self.all(b, a.name == b.name || a.firstNodeId + a.replicas <= b.firstNodeId || b.firstNodeId + b.replicas <= a.firstNodeId))")
            .message("the node ids of two pools overlap: set firstNodeId so that each pool has a range of its own, such as 0 and 100"),
    )]
    pub pools: Vec<Pool>,

    /// Where clients connect.
    #[schemars(length(min = 1, max = 20))]
    #[x_kube(
        merge_strategy = ListMerge::Map(vec!["name".into()]),
        validation = Rule::new("self.all(a, self.exists_one(b, a.port == b.port))")
            .message("two listeners have the same port: give each its own"),
    )]
    pub listeners: Vec<Listener>,

    /// The namespaces that it trusts in full, besides its own: they can take any topic and grant any ACL, and their pods may
    /// reach its anonymous listeners. `*` is all of them. To limit a namespace, put it in `tenants` instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(max = 63), pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub allowed_namespaces: Vec<String>,

    /// The namespaces that may have topics and users within limits. They need `authorization`. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["namespace".into()]))]
    pub tenants: Vec<Tenant>,

    /// Present (`{}` is enough): Kafka denies whatever no ACL allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorization: Option<Authorization>,

    /// How long Quorate's certificates last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificates: Option<Certificates>,

    /// How nodes are restarted when they must be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restarts: Option<Restarts>,

    /// How partitions are reassigned when brokers are added or removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebalance: Option<Rebalance>,

    /// Present (`{}` is enough): a canary that produces and consumes through every broker, for the condition `Serving`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<Companion>,

    /// Present (`{}` is enough): a REST server for topics, records and consumer groups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admin_server: Option<AdminServer>,

    /// Present (`{}` is enough): consumer lag, offsets and topic sizes for Prometheus, at `<name>-exporter:8080/metrics`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exporter: Option<Exporter>,

    /// Present (`{}` is enough): Prometheus metrics on each node, port 9404. Turning them on or off needs a rolling
    /// restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<KafkaMetrics>,

    /// Labels on every object that Quorate creates, pods and PVCs included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,

    /// Annotations on every object that Quorate creates, pods and PVCs included. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_annotations: BTreeMap<String, String>,

    /// `true`: the operator changes nothing, and only reports.
    #[serde(default)]
    pub paused: bool,
}

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    /// Names the StatefulSet `<cluster>-<name>`.
    #[schemars(length(max = 40), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// Only with `layout: Strimzi`, for nodes beyond a gap in a pool's ids: the name of that pool, after which their pods,
    /// PVCs and Services stay named. The operator creates these pods itself. Fixed once the pool exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 40), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub former_pool: Option<String>,

    /// `controller`, `broker` or both. Fixed once the pool exists.
    #[schemars(length(min = 1, max = 2))]
    #[x_kube(merge_strategy = ListMerge::Set)]
    pub roles: Vec<Role>,

    /// The number of nodes. When it is lowered, those with the highest ids have their partitions reassigned, leave the
    /// quorum, and then stop.
    #[schemars(range(min = 1, max = 1000))]
    pub replicas: i32,

    /// The id of the first node; the others follow. Fixed once the pool exists.
    #[serde(default)]
    #[schemars(range(min = 0, max = 999_999))]
    pub first_node_id: i32,

    /// Each node's volumes.
    pub storage: Storage,

    /// Requests and limits of the `kafka` container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<ResourceRequirements>")]
    pub resources: Option<ResourceRequirements>,

    /// The JVM's heap, such as `4Gi`. Default: half of the memory limit (or else the request), at most 6Gi; 1Gi if neither is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heap: Option<Quantity>,

    /// Options for the JVM, such as `-XX:MaxGCPauseMillis=50`. Each is one argument. Changing them needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(max = 4096)))]
    pub jvm_options: Vec<String>,

    /// Kafka's settings for this pool. They win over `spec.config`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// Log levels for this pool. They win over `spec.logging`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logging: Option<Logging>,

    /// Additions to each pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<PodSettings>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Companion {
    /// Requests and limits of its container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<ResourceRequirements>")]
    pub resources: Option<ResourceRequirements>,

    /// Additions to its pod, as on a pool. It is configured by environment variables, which go in `env`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<PodSettings>")]
    pub pod: Option<PodSettings>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct AdminServer {
    /// Who may reach it, as in a NetworkPolicy's `from`. If absent or empty: the cluster's namespace and `allowedNamespaces`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<NetworkPolicyPeer>>")]
    pub network_policy_peers: Vec<NetworkPolicyPeer>,

    #[serde(flatten)]
    pub companion: Companion,
}

impl KafkaClusterSpec {
    pub fn layout(&self) -> ClusterLayout {
        self.layout.unwrap_or_default()
    }

    pub fn storage(&self) -> impl Iterator<Item = &Storage> {
        self.pools.iter().map(|pool| &pool.storage)
    }

    pub fn nodes_with(&self, role: Role) -> BTreeSet<i32> {
        self.pools.iter().filter(|pool| pool.has(role)).flat_map(Pool::node_ids).collect()
    }
}

impl Pool {
    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    pub fn kafka_roles(&self) -> Roles {
        Roles { controller: self.has(Role::Controller), broker: self.has(Role::Broker) }
    }

    pub fn node_ids(&self) -> Range<i32> {
        self.first_node_id..self.first_node_id.saturating_add(self.replicas)
    }

    /// What stands for the pool in the names of its pods.
    pub fn name_in_pods(&self) -> &str {
        self.former_pool.as_deref().unwrap_or(&self.name)
    }

    pub fn pod_name(&self, cluster: &str, id: i32) -> String {
        format!("{cluster}-{}-{id}", self.name_in_pods())
    }

    /// The pool's field path, for messages.
    pub fn field(&self) -> String {
        format!("spec.pools[{}]", self.name)
    }

    pub fn sizing(&self) -> Sizing<'_> {
        Sizing {
            storage: Some(&self.storage),
            resources: self.resources.as_ref(),
            heap: self.heap.as_ref(),
            largest_default_heap_mebibytes: KAFKA_HEAP_MEBIBYTES,
        }
    }

    /// The JVM's heap, as chosen or derived from the memory.
    pub fn heap_mebibytes(&self) -> u64 {
        self.sizing().heap_mebibytes()
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Controller,
    Broker,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct SecretSetting {
    /// Kafka's key.
    #[schemars(length(min = 1, max = 255))]
    pub key: String,

    /// Where the value is kept.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct SecretKeyRef {
    /// A Secret in this resource's namespace.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// The key in that Secret.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Logging {
    /// A level (`TRACE`, `DEBUG`, `INFO`, `WARN`, `ERROR`, `FATAL` or `OFF`) for each logger. `root` covers the rest, and is `INFO` by default.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    // Not only strings, since kubectl sends an unquoted OFF as false.
    #[schemars(schema_with = "settings", extend("maxProperties" = 200))]
    pub loggers: RawConfig,
}
