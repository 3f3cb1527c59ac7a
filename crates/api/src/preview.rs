use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Notice;
use crate::schema::{conditions, manifests};
use crate::status::unseen;

/// The most resources in one preview.
pub const MOST_PREVIEWED: usize = 100;

/// The resources to preview.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "ChangePreview",
    doc = "Asks the operator what applying some resources would do. It is answered once, changes nothing, and is deleted after ten minutes.",
    namespaced,
    status = "ChangePreviewStatus",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct ChangePreviewSpec {
    /// Whole manifests of `KafkaCluster`, `ZooKeeperEnsemble`, `StatefulApp` and `OperandOverride`, all for this namespace.
    #[schemars(schema_with = "manifests")]
    pub resources: Vec<serde_json::Value>,
}

/// What applying them would do.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ChangePreviewStatus {
    /// The generation that is answered; -1 until then.
    #[serde(default = "unseen")]
    pub observed_generation: i64,

    /// `Ready` with an answer, or `Stalled` with the reason why there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions")]
    pub conditions: Vec<Condition>,

    /// One for each resource, and for each that an override among them reaches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
}

/// What would become of one resource.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    /// The resource's kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Whether it does not exist yet.
    pub is_new: bool,
    /// Why it would be refused. If there is any reason, the other lists are empty.
    pub refusals: Vec<Notice>,
    /// What would be done with no restart.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// The `message` of each of `changes`.
    pub live: Vec<String>,
    /// How many restarts would be needed, blocked ones included.
    pub restarts: u32,
    /// The restarts in order, grouped into waves of pods that restart together.
    pub waves: Vec<Vec<ForeseenRestart>>,
    /// How many seconds the waves would wait, in all, for `restarts.probation`.
    #[serde(default)]
    pub probation_seconds: u32,
    /// The restarts that would be blocked as the cluster is now.
    pub blocked: Vec<ForeseenRestart>,
    /// What the change would wait for.
    pub blockers: Vec<Notice>,
    /// Problems that would block nothing.
    pub warnings: Vec<Notice>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct ForeseenRestart {
    /// The pod's name.
    pub pod: String,
    /// Its zone, with `zoneAwareness`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Why it would restart.
    pub reasons: Vec<String>,
}

/// Something that would be done with no restart.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Change {
    /// What is done.
    pub action: ChangeAction,
    /// The pods, keys, loggers, listeners or objects that it concerns, up to 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// How many nodes it concerns, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
    /// The change in a sentence. Its wording may differ between releases.
    pub message: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeAction {
    StartNodes,
    StopNodes,
    SetConfig,
    SetLogLevels,
    ReloadCertificates,
    ResizePods,
    PatchMetadata,
    GrowVolumes,
    WriteObject,
    DeleteObject,
    RaiseMetadataVersion,
    ReassignPartitions,
}
