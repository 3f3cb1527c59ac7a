use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::conditions;
use crate::{AppliedOverride, Role, StatusReason};

/// What the operator last saw, and what it must remember.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Status<R, Facts> {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "unseen")]
    pub observed_generation: i64,

    /// `Ready` (this generation is in force on every node), `Reconciling` and `Stalled`, as kstatus reads them. A Kafka
    /// cluster with a canary also has `Serving`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions")]
    pub conditions: Vec<Condition>,

    /// Every node, by id.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    #[schemars(!default, with = "Option<Vec<NodeStatus<R>>>")]
    pub nodes: Vec<NodeStatus<R>>,

    /// What the operator waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<Notice>,

    /// What deserves a look, though nothing waits for it yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Notice>,

    /// The overrides that target it, weakest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<AppliedOverride>,

    /// The operator's record of restarts.
    #[serde(default, skip_serializing_if = "RollStatus::is_empty")]
    pub roll: RollStatus,

    #[serde(flatten)]
    pub facts: Facts,
}

impl<R, Facts: Default> Default for Status<R, Facts> {
    fn default() -> Self {
        Self {
            observed_generation: unseen(),
            conditions: Vec::new(),
            nodes: Vec::new(),
            blockers: Vec::new(),
            warnings: Vec::new(),
            overrides: Vec::new(),
            roll: RollStatus::default(),
            facts: Facts::default(),
        }
    }
}

pub(crate) fn unseen() -> i64 {
    -1
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus<R = Role> {
    /// The node's id.
    pub id: i32,
    /// The pod's name.
    pub pod: String,
    /// What it does.
    pub roles: Vec<R>,
    /// Whether the quorum counts it as a voter. Absent where that is not known, or does not apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub votes: Option<bool>,
    /// Its zone, with `zoneAwareness`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Whether it is up, and in sync for all that it holds.
    #[serde(default)]
    pub caught_up: bool,
    /// Whether the spec no longer asks for it, and it runs until it has handed everything over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaving: bool,
    /// Why it is due for a restart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_restart: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    /// The kind of cause, in one word.
    #[schemars(with = "String")]
    pub reason: StatusReason,
    /// The cause, with the partition, voter, pod or field named.
    pub message: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct InitialNode {
    /// The node's id.
    pub id: i32,
    /// The claim that it may format. No other will do.
    pub claim_uid: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct RollStatus {
    /// The nodes that were taken down and have not been seen back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wave: Vec<WaveMember>,
    /// The nodes whose pods went outside a wave, and that have not caught up again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub away: Vec<i32>,
    /// When the last wave came back, for `restarts.soak`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_wave_ended: Option<Time>,
    /// When a node's request handlers were last resized. Restarts wait a few seconds after that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_resize: Option<Time>,
    /// The change whose last wave began while the canary was well. If it fails now, the next wave waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary_watches: Option<String>,
    /// Restarts that did not clear their reason, and are not repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub futile: Vec<IneffectiveRestartStatus>,
    /// The nodes that run a new revision, and since when, for `restarts.probation`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probation: Vec<NodeTimer>,
    /// The brokers that run but are missing from an ISR, and since when.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lagging: Vec<NodeTimer>,
    /// The nodes that do not answer and have dropped out of the cluster, and since when.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unresponsive: Vec<NodeTimer>,
    /// The brokers that are back, and have yet to take over what they should lead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resuming: Vec<NodeTimer>,
    /// The brokers whose SCRAM users are being restored, and since when none has come back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restoring_users: Vec<NodeTimer>,
    /// The running processes that have been seen serving. Only these are restarted as hung.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served: Vec<String>,
    /// The last `quorate.dev/restart` token on the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The uids of the pods that have yet to restart for that token.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub token_pods: Vec<String>,
}

impl RollStatus {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct WaveMember {
    /// The node's id.
    pub id: i32,
    /// The pod that was, or is about to be, deleted. Absent if it went by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_uid: Option<String>,
    /// What the restart is meant to clear.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// When its deletion was last ordered, or its pod found missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct IneffectiveRestartStatus {
    /// The node's id.
    pub id: i32,
    /// The pod that came back.
    pub pod_uid: String,
    /// The reasons that it still had.
    pub reasons: Vec<String>,
    /// When it was first seen with them after it had finished starting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct NodeTimer {
    /// The node's id.
    pub id: i32,
    /// Names the run of its server. Another run starts the timer again.
    pub process: String,
    /// When the timer started.
    pub since: Time,
}
