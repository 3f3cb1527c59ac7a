//! A cluster of Kafka Connect workers.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{embedded, settings};
use crate::sizing::COMPRESSED_HEAP_MEBIBYTES;
use crate::{
    Certificates, ClusterAccess, KafkaMetrics, Logging, Plugin, PodSettings, RawConfig, Restarts, SecretSetting,
    Sizing, Status, ZoneAwareness,
};

pub const CONNECT_CONTAINER: &str = "connect";

/// What the workers should be.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "KafkaConnect",
    plural = "kafkaconnects",
    doc = "A cluster of Kafka Connect workers, on which KafkaConnectors and KafkaMirrors run.",
    namespaced,
    status = "KafkaConnectStatus",
    category = "quorate",
    printcolumn(name = "Workers", type_ = "integer", json_path = ".spec.replicas"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("self.metadata.name.matches('^[a-z]([-a-z0-9]{0,40}[a-z0-9])?$')")
        .message("metadata.name becomes part of Service names: use at most 42 lower-case letters, digits and hyphens, starting with a letter"),
)]
#[serde(rename_all = "camelCase")]
pub struct KafkaConnectSpec {
    #[serde(flatten)]
    pub access: ClusterAccess,
    /// With `cluster`: the listener that the workers connect to. Default: one inside Kubernetes, with TLS and a login if
    /// there is such a one. That choice is kept while the listener can be used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 15))]
    pub listener: Option<String>,
    /// The number of workers. With one, every task stops while it restarts.
    #[serde(default = "two")]
    #[schemars(range(min = 1, max = 200))]
    pub replicas: i32,
    /// The Kafka release of the workers, such as `4.3.1`. Required with `external`. Default: the cluster's, which is followed
    /// whenever the cluster is `Ready`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub version: Option<String>,
    /// An image laid out like `apache/kafka`. Plugins in its `/opt/kafka/plugins` are found. Default: `apache/kafka:<version>`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// The workers' group. Fixed once it is accepted. Default: `connect.<namespace>.<name>`, after a tenant's first prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 240))]
    pub group_id: Option<String>,
    /// The topic for the connectors' configs. Fixed once it is accepted. Default: the default group and `.configs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 249))]
    pub config_storage_topic: Option<String>,
    /// The topic for the source connectors' offsets. Fixed once it is accepted. Default: the default group and `.offsets`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 249))]
    pub offset_storage_topic: Option<String>,
    /// The topic for the states of connectors and tasks. Fixed once it is accepted. Default: the default group and `.status`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 249))]
    pub status_storage_topic: Option<String>,
    /// The workers' settings: strings, numbers, booleans or lists. Connect reads them at start, so a change needs a rolling
    /// restart.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,
    /// Settings of the workers whose values come from Secrets. A new value needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["key".into()]))]
    pub config_from: Vec<SecretSetting>,
    /// Connectors, converters and transformations, from images or URLs. Each gets a class loader of its own. Changing them
    /// needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["name".into()]))]
    pub plugins: Vec<Plugin>,
    /// The namespaces whose connectors and mirrors it runs, besides its own. `*` is all of them. Each can use every Secret
    /// value and every ACL that any other connector here has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(max = 63), pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub allowed_namespaces: Vec<String>,
    /// Present (`{}` is enough): a client certificate for the REST port, in the Secret `<name>-connect-console`. Whoever has
    /// it can do all that Connect's API can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub console: Option<Console>,
    /// How long the certificates last: `validity` is the console's, and `internalValidity` the workers'.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificates: Option<Certificates>,
    /// Log levels, applied live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logging: Option<Logging>,
    /// Present (`{}` is enough): Prometheus metrics on each worker, port 9404. Turning them on or off needs a rolling restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<KafkaMetrics>,
    /// Requests and limits of the `connect` container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<ResourceRequirements>")]
    pub resources: Option<ResourceRequirements>,
    /// The JVM's heap, such as `1Gi`. Default: half of the memory limit (or else the request), at most 31Gi; 1Gi if neither is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heap: Option<Quantity>,
    /// Options for the JVM, such as `-XX:MaxGCPauseMillis=50`. Each is one argument. Changing them needs a rolling restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(max = 4096)))]
    pub jvm_options: Vec<String>,
    /// Additions to each pod, as on a Kafka pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<PodSettings>")]
    pub pod: Option<PodSettings>,
    /// Present (`{}` is enough): new pods prefer the zone with the fewest workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_awareness: Option<ZoneAwareness>,
    /// How workers are restarted when they must be. They go one at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restarts: Option<Restarts>,
    /// Labels on every object that Quorate creates for the workers. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,
    /// Annotations on every object that Quorate creates for the workers. Changing them restarts nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_annotations: BTreeMap<String, String>,
    /// `true`: the operator changes nothing, and only reports.
    #[serde(default)]
    pub paused: bool,
}

fn two() -> i32 {
    2
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Console {
    /// Who may reach the REST port, as in a NetworkPolicy's `from`. If absent or empty: the pods of this namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<NetworkPolicyPeer>>")]
    pub network_policy_peers: Vec<NetworkPolicyPeer>,
}

/// What makes workers one Connect cluster. Two resources that shared any of it would run each other's connectors.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ConnectIdentity {
    /// The workers' group.
    pub group_id: String,
    /// The topic for the connectors' configs.
    pub config_storage_topic: String,
    /// The topic for the source connectors' offsets.
    pub offset_storage_topic: String,
    /// The topic for the states of connectors and tasks.
    pub status_storage_topic: String,
}

impl ConnectIdentity {
    /// Neither a namespace nor a name has a dot, so no two resources get the same. `prefix` is a tenant's, or empty.
    pub fn derived(prefix: &str, namespace: &str, name: &str) -> Self {
        let group_id = format!("{prefix}connect.{namespace}.{name}");
        Self {
            config_storage_topic: format!("{group_id}.configs"),
            offset_storage_topic: format!("{group_id}.offsets"),
            status_storage_topic: format!("{group_id}.status"),
            group_id,
        }
    }

    /// Each name with the field that sets it. The group comes first.
    pub fn names(&self) -> [(&'static str, &str); 4] {
        [
            ("spec.groupId", self.group_id.as_str()),
            ("spec.configStorageTopic", self.config_storage_topic.as_str()),
            ("spec.offsetStorageTopic", self.offset_storage_topic.as_str()),
            ("spec.statusStorageTopic", self.status_storage_topic.as_str()),
        ]
    }

    pub fn topics(&self) -> [&str; 3] {
        [&self.config_storage_topic, &self.offset_storage_topic, &self.status_storage_topic].map(String::as_str)
    }
}

impl KafkaConnectSpec {
    /// With `defaults` for the names that it leaves out.
    pub fn identity_or(&self, defaults: ConnectIdentity) -> ConnectIdentity {
        let or = |own: &Option<String>, default: String| own.as_deref().map_or(default, |own| own.trim().to_owned());
        ConnectIdentity {
            group_id: or(&self.group_id, defaults.group_id),
            config_storage_topic: or(&self.config_storage_topic, defaults.config_storage_topic),
            offset_storage_topic: or(&self.offset_storage_topic, defaults.offset_storage_topic),
            status_storage_topic: or(&self.status_storage_topic, defaults.status_storage_topic),
        }
    }

    /// `None` unless it has all four names, as an accepted spec does.
    pub fn identity(&self) -> Option<ConnectIdentity> {
        Some(ConnectIdentity {
            group_id: self.group_id.clone()?,
            config_storage_topic: self.config_storage_topic.clone()?,
            offset_storage_topic: self.offset_storage_topic.clone()?,
            status_storage_topic: self.status_storage_topic.clone()?,
        })
    }

    pub fn set_identity(&mut self, identity: ConnectIdentity) {
        self.group_id = Some(identity.group_id);
        self.config_storage_topic = Some(identity.config_storage_topic);
        self.offset_storage_topic = Some(identity.offset_storage_topic);
        self.status_storage_topic = Some(identity.status_storage_topic);
    }

    pub fn sizing(&self) -> Sizing<'_> {
        Sizing {
            storage: None,
            resources: self.resources.as_ref(),
            heap: self.heap.as_ref(),
            largest_default_heap_mebibytes: COMPRESSED_HEAP_MEBIBYTES,
        }
    }
}

pub type KafkaConnectStatus = Status<WorkerRole, ConnectFacts>;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum WorkerRole {
    Worker,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ConnectFacts {
    /// The REST API. It takes only clients with a certificate, which `spec.console` gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The group and the three topics that the workers use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<ConnectIdentity>,
    /// Where the workers connect to Kafka.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bootstrap_servers: Option<String>,
    /// Since when some connector or task has been waiting for a worker. Restarts wait for it, for a minute at most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks_idle_since: Option<Time>,
    /// The connectors that no worker has started within that time. Restarts do not wait for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck_connectors: Vec<String>,
    /// The connectors that failed for a class or a setting before the change under way began, and so not because of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unloadable_connectors: Vec<String>,
}
