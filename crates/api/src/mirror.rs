use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::settings;
use crate::{
    ClusterAccess, ConnectorFacts, ConnectorState, DependentStatus, KafkaConnectRef, NamePattern, RawConfig,
    SecretSetting,
};

pub type KafkaMirrorStatus = DependentStatus<MirrorFacts>;

/// What is copied, and from where.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "KafkaMirror",
    doc = "Copies topics and consumer groups' offsets into the cluster of a KafkaConnect, with MirrorMaker 2.",
    namespaced,
    status = "KafkaMirrorStatus",
    category = "quorate",
    selectable = ".spec.connect.name",
    printcolumn(name = "Connect", type_ = "string", json_path = ".spec.connect.name"),
    printcolumn(name = "Lag", type_ = "integer", json_path = ".status.lag.records"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("size(self.metadata.name) <= 50")
        .message("metadata.name becomes part of other names: use at most 50 characters"),
    validation = Rule::new("(has(self.spec.alias) ? self.spec.alias : has(self.spec.source.cluster) ? self.spec.source.cluster.name : self.metadata.name) == (has(oldSelf.spec.alias) ? oldSelf.spec.alias : has(oldSelf.spec.source.cluster) ? oldSelf.spec.source.cluster.name : oldSelf.metadata.name)")
        .message("the source's alias is fixed, as offsets are kept under it: for the same source, set spec.alias to what it was, and for another, make another KafkaMirror"),
    validation = Rule::new("!has(self.spec.source.cluster) || !has(oldSelf.spec.source.cluster) || self.spec.source.cluster == oldSelf.spec.source.cluster")
        .message("spec.source.cluster is fixed, as offsets mean nothing in another cluster: make another KafkaMirror"),
    validation = Rule::new("(has(self.spec.topicNames) ? self.spec.topicNames : 'Same') == (has(oldSelf.spec.topicNames) ? oldSelf.spec.topicNames : 'Same')")
        .message("spec.topicNames is fixed, as the new topics would lack what has been copied: make another KafkaMirror"),
    validation = Rule::new("(has(self.spec.connectorName) ? self.spec.connectorName : '') == (has(oldSelf.spec.connectorName) ? oldSelf.spec.connectorName : '')")
        .message("spec.connectorName is fixed, as offsets are kept under it: make another KafkaMirror"),
)]
#[serde(rename_all = "camelCase")]
pub struct KafkaMirrorSpec {
    /// The workers that run it. Their cluster is the target. Fixed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("connect is fixed: make another KafkaMirror"))]
    pub connect: KafkaConnectRef,

    /// The cluster to copy from.
    pub source: ClusterAccess,

    /// The topics to copy: names, or regular expressions that match a whole name. ACLs follow each one's literal start,
    /// and only `.*` gives a wildcard.
    #[schemars(length(min = 1, max = 50))]
    pub topics: Vec<NamePattern>,

    /// Topics to leave out, besides the internal ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub exclude_topics: Vec<NamePattern>,

    /// The consumer groups whose offsets are synced, written like `topics`. `[]` syncs none. Default: every group that
    /// reads one of the topics, each with ACLs of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50))]
    pub groups: Option<Vec<NamePattern>>,

    /// Groups to leave out. Default: `console-consumer-.*`, `connect-.*` and `__.*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50))]
    pub exclude_groups: Option<Vec<NamePattern>>,

    /// `Same` (the default): a topic has its own name on the target. `Prefixed`: it is `<alias>.<name>`. Fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic_names: Option<TopicNames>,

    /// What MirrorMaker calls the source. Default: the name of `source.cluster`, or else `metadata.name`. Fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100), pattern(r"^[a-zA-Z0-9][-._a-zA-Z0-9]*$"))]
    pub alias: Option<String>,

    /// What MirrorMaker calls the target. A `Prefixed` mirror leaves out the topics that have this prefix, as they came
    /// from there. Default: the name of the workers' cluster, or `target` if that is external or is the source's alias.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100), pattern(r"^[a-zA-Z0-9][-._a-zA-Z0-9]*$"))]
    pub target_alias: Option<String>,

    /// Its connectors are `<connectorName>.MirrorSourceConnector` and `<connectorName>.MirrorCheckpointConnector`.
    /// Default: `<namespace>.<name>`. Fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 210), pattern(r"^[a-zA-Z0-9][->._a-zA-Z0-9]*$"))]
    pub connector_name: Option<String>,

    /// The most tasks that copy records. Default: 4.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub tasks: Option<i32>,

    /// `Running` (the default), `Paused` or `Stopped`. Only `Stopped` also ends the syncing of offsets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<ConnectorState>,

    /// Further settings of MirrorMaker's connectors. They replace Quorate's defaults.
    #[serde(default, skip_serializing_if = "RawConfig::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// Settings whose values are in Secrets of this namespace. A new value restarts the connectors and their tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub config_from: Vec<SecretSetting>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum TopicNames {
    Same,
    Prefixed,
}

/// The settings in `spec.config` that decide names or ACLs.
pub mod mirror_keys {
    pub const POLICY: &str = "replication.policy.class";
    pub const SEPARATOR: &str = "replication.policy.separator";
    pub const SEPARATES_INTERNAL_TOPICS: &str = "replication.policy.internal.topic.separator.enabled";
    pub const OFFSET_SYNCS_LOCATION: &str = "offset-syncs.topic.location";
    pub const SYNCS_ACLS: &str = "sync.topic.acls.enabled";
    pub const SYNCS_CONFIGS: &str = "sync.topic.configs.enabled";
    pub const SYNCS_OFFSETS: &str = "sync.group.offsets.enabled";
    pub const COPIES_HEARTBEATS: &str = "heartbeats.replication.enabled";
}

impl KafkaMirrorSpec {
    /// `name` is the resource's.
    pub fn source_alias<'a>(&'a self, name: &'a str) -> &'a str {
        let of_cluster = self.source.cluster.as_ref().map(|cluster| cluster.name.as_str());
        self.alias.as_deref().or(of_cluster).unwrap_or(name)
    }

    pub fn is_prefixed(&self) -> bool {
        self.topic_names == Some(TopicNames::Prefixed)
    }

    /// Whether it has a `MirrorCheckpointConnector`.
    pub fn has_groups(&self) -> bool {
        self.groups.as_ref().is_none_or(|groups| !groups.is_empty())
    }

    /// A value in `config`, as text.
    pub fn setting(&self, key: &str) -> Option<String> {
        let text = quorate_kafka_config::spelling::flattened(self.config.get(key)?)?;
        Some(text.trim().to_owned())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.setting(key)?.to_ascii_lowercase().parse().ok()
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct MirrorFacts {
    #[serde(flatten)]
    pub run: ConnectorFacts,

    /// How far the target is behind. Absent while that cannot be measured, and for an external source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lag: Option<MirrorLag>,

    /// Without `spec.groups`: the groups that have been found to read the topics, and that the mirror has ACLs for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,

    /// The last generation that was `Ready`, and so closes no loop with other mirrors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_free_generation: Option<i64>,
}

/// The figures are exact once they have stopped changing. Until then they are upper bounds.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct MirrorLag {
    /// The records on the source that are not known to have been copied.
    pub records: i64,

    /// The records that the groups would read again if they moved to the target now. Absent if no offsets are synced,
    /// or the target is external.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offsets: Option<i64>,

    /// The first groups that have an offset on the source, and none on the target for the same partition. There they
    /// would start where their `auto.offset.reset` says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups_without_offsets: Vec<String>,
}
