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
    /// cluster with a canary also has `Serving`. `RestartDeferred` is there while nothing is left to do but a restart
    /// that waits for `restarts.windows` or `restarts.hold`.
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

    /// Problems that block nothing yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Notice>,

    /// The overrides that target it, lowest precedence first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<AppliedOverride>,

    /// The operator's record of rolling restarts.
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
    /// Whether it is up and has caught up: with the quorum, and for a broker in the ISR of each of its partitions.
    #[serde(default)]
    pub caught_up: bool,
    /// Whether it is being scaled away. It runs until it holds no data and is no longer a voter.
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
    /// The uid of the only PVC on which it may bootstrap the cluster.
    pub claim_uid: String,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct RollStatus {
    /// The current wave: the nodes that are being restarted together, and have not been seen back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wave: Vec<WaveMember>,
    /// The restarts of that wave, and any earlier ones that are not yet in the cluster's history.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ordered: Vec<OrderedRestart>,
    /// The nodes whose pods were evicted or deleted outside a wave, and that have not caught up again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub away: Vec<i32>,
    /// When the last wave came back, for `restarts.soak`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_wave_ended: Option<Time>,
    /// When `num.io.threads` was last changed on a node. Restarts wait a few seconds after that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_resize: Option<Time>,
    /// Identifies the change whose latest wave began while the canary was healthy. If the canary fails now, the next
    /// wave waits.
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
    /// The brokers that are back, and still have to regain their preferred leaderships or load their coordinators.
    /// For Connect: the workers that are back, and when they joined the group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resuming: Vec<NodeTimer>,
    /// The brokers whose SCRAM users are being restored, and when that last made progress.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restoring_users: Vec<NodeTimer>,
    /// The running processes that have been seen serving. Only these are restarted as hung.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served: Vec<String>,
    /// The last value of `quorate.dev/restart` on the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The uids of the pods that have yet to restart for that value.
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
    /// The uid of the pod that was, or is about to be, deleted. Absent if Quorate did not delete it.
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
pub struct OrderedRestart {
    /// The node's id.
    pub id: i32,
    /// The pod's name.
    pub pod: String,
    /// The uid of the pod that was, or is about to be, deleted.
    pub pod_uid: String,
    /// When its deletion was ordered.
    pub time: Time,
    /// The generation of the last change that had been accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    /// Why it restarts.
    pub reason: String,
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
    /// Identifies the server's process. A new process starts the timer again.
    pub process: String,
    /// When the timer started.
    pub since: Time,
}
