use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::settings;
use crate::{DependentStatus, KafkaConnectRef, Notice, RawConfig, SecretSetting};

pub type KafkaConnectorStatus = DependentStatus<ConnectorFacts>;

/// What the connector should be.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "KafkaConnector",
    doc = "A connector on the workers of a KafkaConnect. One that exists already is adopted.",
    namespaced,
    status = "KafkaConnectorStatus",
    category = "quorate",
    selectable = ".spec.connect.name",
    printcolumn(name = "Connect", type_ = "string", json_path = ".spec.connect.name"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("(has(self.spec.connectorName) ? self.spec.connectorName : self.metadata.name) == (has(oldSelf.spec.connectorName) ? oldSelf.spec.connectorName : oldSelf.metadata.name)")
        .message("spec.connectorName is fixed, as offsets are kept under it: make another KafkaConnector"),
)]
#[serde(rename_all = "camelCase")]
pub struct KafkaConnectorSpec {
    /// The workers that run it. Fixed.
    #[x_kube(validation = Rule::new("self == oldSelf").message("connect is fixed: make another KafkaConnector"))]
    pub connect: KafkaConnectRef,

    /// Its name in Connect, under which its offsets are kept. Default: `metadata.name`. Fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub connector_name: Option<String>,

    /// The connector's Java class, from one of the workers' plugins.
    #[schemars(length(min = 1, max = 255))]
    pub class: String,

    /// The most tasks that it may have, which is `tasks.max`. Default: 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub tasks: Option<i32>,

    /// `Running` (the default), `Paused` with idle tasks, or `Stopped` with none. Offsets can be changed only while it
    /// is `Stopped`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<ConnectorState>,

    /// The connector's settings: strings, numbers, booleans or lists.
    #[serde(default, skip_serializing_if = "RawConfig::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// Settings whose values are in Secrets of this namespace. A new value restarts this connector and its tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub config_from: Vec<SecretSetting>,

    /// The topics that the workers get ACLs for. Those in the settings `topics` and
    /// `errors.deadletterqueue.topic.name` need not be listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topics: Option<ConnectorTopics>,

    /// The consumer groups that the workers get ACLs for, besides a sink's own. An entry that ends in `*` is a prefix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 255)))]
    pub groups: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct ConnectorTopics {
    /// The topics that it reads. An entry that ends in `*` is a prefix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 250)))]
    pub read: Vec<String>,

    /// The topics that it writes and, unless it is a tenant's, may create. An entry that ends in `*` is a prefix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 250)))]
    pub write: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, Default, strum::Display)]
pub enum ConnectorState {
    #[default]
    Running,
    Paused,
    Stopped,
}

/// What Connect says of a connector or a task.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, Default, strum::Display)]
pub enum RunState {
    Running,
    Paused,
    Stopped,
    Failed,
    Restarting,
    #[default]
    Unassigned,
}

/// What a `KafkaConnector` and a `KafkaMirror` both report.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ConnectorFacts {
    /// The connectors of this resource. A `KafkaConnector` has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connectors: Vec<ConnectorStatus>,

    /// The last value of `quorate.dev/restart` that has been acted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart_token: Option<String>,

    /// The answer to `kubectl quorate offsets`, while that waits for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offsets: Option<OffsetsAnswer>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ConnectorStatus {
    /// Its name in Connect.
    pub name: String,

    /// The state of the connector itself. Absent until this resource has created or adopted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<RunState>,

    /// The pod that it runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,

    /// Why it has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,

    /// Its tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskStatus>,

    /// The ACLs that its running config has been given. It keeps them while a new spec is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acls: Vec<String>,

    /// The latest series of restarts after failures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restarts: Option<Attempts>,

    /// The attempts to apply a config that the workers have not accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejections: Option<Attempts>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct TaskStatus {
    /// The task's number.
    pub id: i32,

    /// Its state.
    pub state: RunState,

    /// The pod that it runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,

    /// Why it has failed. Of many failed tasks, only the first 20 have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Attempts {
    /// How many there have been in a row. Each doubles the wait for the next.
    pub count: u32,

    /// When the last one was.
    pub last_time: Time,

    /// What had gone wrong then.
    pub cause: Notice,

    /// A hash of what was tried. Another starts the count again.
    pub revision: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct OffsetsAnswer {
    /// The request that it answers.
    pub id: String,

    /// The offsets afterwards, as Connect's JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,

    /// Why the request has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The value of the annotation [`crate::keys::OFFSETS`], as JSON.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct OffsetsRequest {
    pub id: String,
    /// With `generation`, it keeps a restored or forgotten request from changing offsets later.
    pub uid: String,
    pub generation: i64,
    pub connector: String,
    pub action: OffsetsAction,
    /// For `Set`: the list that Connect has under `offsets`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offsets: Vec<serde_json::Value>,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum OffsetsAction {
    Show,
    Set,
    Reset,
}
