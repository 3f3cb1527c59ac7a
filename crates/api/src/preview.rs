use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{conditions, manifests};
use crate::status::unseen;
use crate::{Notice, TakeoverPreview};

/// The most entries in each list of a preview's spec.
pub const MOST_PREVIEWED: usize = 100;

/// The resources to preview.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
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
#[serde(rename_all = "camelCase")]
pub struct ChangePreviewSpec {
    /// Whole manifests of clusters, ensembles, apps, workers, overrides, topics, users, connectors and mirrors, all for this namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "manifests")]
    pub resources: Vec<serde_json::Value>,

    /// The resources of this namespace that would be deleted at the same time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub deletions: Vec<ResourceName>,

    /// For more than one object can hold: the names of previews in this namespace that have `isPart`. Their resources and
    /// deletions are previewed together with this one's, and the answer is spread over all their statuses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub parts: Vec<String>,

    /// Previews in other namespaces that have `isPart`. Topics, users, connectors and mirrors are previewed against the
    /// `KafkaCluster`s and `KafkaConnect`s in those, in place of the stored ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub clusters_from: Vec<PartRef>,

    /// `true`: it is not answered by itself, and is only for another preview to name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_part: bool,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct ResourceName {
    /// The resource's kind.
    pub kind: String,
    /// Its name.
    pub name: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct PartRef {
    /// The preview's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its `metadata.uid`. Knowing that is the proof of a right to previews in that namespace.
    pub uid: String,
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

    /// One for each resource, and for each that an override among them reaches. Unchanged topics, users,
    /// connectors and mirrors have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,

    /// How many topics, users, connectors and mirrors would stay as they are, those of its `parts` included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<u32>,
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
    /// Whether it would be deleted.
    #[serde(default)]
    pub is_deleted: bool,
    /// The fields that differ from the stored resource, up to 100.
    #[serde(default)]
    pub fields: Vec<FieldChange>,
    /// How many more fields differ.
    #[serde(default)]
    pub more_fields: u32,
    /// What would destroy data or access.
    #[serde(default)]
    pub destructive: Vec<Destructive>,
    /// Why it would be refused. For a cluster that is refused, the lists below are empty.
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
    /// For a new `KafkaCluster` with `layout: Strimzi`. With it, the lists above are filled in even beside `refusals`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takeover: Option<TakeoverPreview>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct FieldChange {
    /// Such as `spec.config[retention.ms]`.
    pub path: String,
    /// The stored value, or `<redacted>` if it may be a secret. Absent if the field is added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The value in the manifest, or `<redacted>`. Absent if the field is removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

/// A change that destroys data or access.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Destructive {
    /// What is destroyed.
    pub reason: DestructiveReason,
    /// The keys, topics, ACLs, principals, listeners, namespaces or pods that it concerns, up to 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The loss in a sentence. Its wording may differ between releases.
    pub message: String,
}

// The gravest first, which is the order that they are shown in.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum DestructiveReason {
    ClusterDeleted,
    TopicDeleted,
    RemoteDataDeleted,
    RemoteDataOrphaned,
    ScaledDown,
    ListenerRemoved,
    ListenerChanged,
    AccessRevoked,
    UserDeleted,
    ConnectorDeleted,
    CredentialsRevoked,
    AclRevoked,
    CleanupPolicyChanged,
    CompactedTopicGrown,
    RetentionShortened,
    ReplicasLowered,
    NotChecked,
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
    /// The pods, keys, loggers, listeners, topics, ACLs or objects that it concerns, up to 100.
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
    CreateTopic,
    AdoptTopic,
    AddPartitions,
    DeleteTopic,
    KeepTopic,
    AddAcls,
    RemoveAcls,
    SetQuotas,
    IssueCredentials,
    RevokeCredentials,
    CreateConnector,
    AdoptConnector,
    ConfigureConnector,
    SetConnectorState,
    DeleteConnector,
}

const MOST_NAMES: usize = 100;

fn first_names(names: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    names.into_iter().take(MOST_NAMES).map(|name| name.to_string()).collect()
}

impl Change {
    pub fn new(action: ChangeAction, names: impl IntoIterator<Item = impl ToString>, message: String) -> Self {
        Self { action, names: first_names(names), nodes: None, message }
    }
}

impl Destructive {
    pub fn new(reason: DestructiveReason, names: impl IntoIterator<Item = impl ToString>, message: String) -> Self {
        Self { reason, names: first_names(names), message }
    }
}

impl Effect {
    pub fn push(&mut self, change: Change) {
        self.live.push(change.message.clone());
        self.changes.push(change);
    }

    /// Whether the resource itself would be created, changed or deleted.
    pub fn is_edited(&self) -> bool {
        self.is_new || self.is_deleted || !self.fields.is_empty()
    }
}
