use k8s_openapi::api::core::v1::EnvVar;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{conditions, embedded};
use crate::status::unseen;
use crate::{Notice, Problem};

/// What to change, and where.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[kube(
    group = "quorate.dev",
    version = "v1",
    kind = "OperandOverride",
    doc = "Changes the image or variables of containers that Quorate runs. In the operator's namespace it applies to every namespace that the operator watches; anywhere else, only to its own.",
    namespaced,
    status = "OperandOverrideStatus",
    category = "quorate",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct OperandOverrideSpec {
    /// The resources to change. Default: all that an override in this namespace can reach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,

    /// The containers and init containers to change, your own sidecars included.
    #[schemars(length(min = 1, max = 20))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["name".into()]))]
    pub containers: Vec<ContainerOverride>,
}

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[x_kube(validation = Rule::new("!(has(self.name) && has(self.selector))").message("give either name or selector, not both"))]
pub struct Target {
    /// Only resources of this kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<TargetKind>,

    /// Only resources of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,

    /// Only resources with these labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<LabelSelector>")]
    pub selector: Option<LabelSelector>,

    /// Only the nodes of this pool, and so not the canary, the admin server or the exporter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 40))]
    pub pool: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum TargetKind {
    KafkaCluster,
    ZooKeeperEnsemble,
    StatefulApp,
    KafkaConnect,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ContainerOverride {
    /// The container's name, such as `kafka`, `zookeeper`, `app`, `connect`, `canary`, `admin-server`, `exporter` or `install-launcher`.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,

    /// Replaces its image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,

    /// Each replaces the whole variable of that name, in place. New names go last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "embedded::<Vec<EnvVar>>", extend("maxItems" = 200))]
    pub env: Vec<EnvVar>,

    /// The variables to remove. Those of the image itself cannot be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub unset_env: Vec<String>,
}

impl OperandOverrideSpec {
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for container in &self.containers {
            let at = format!("spec.containers[{}].env", container.name);
            problems.extend(crate::validate::env_problems(&at, &container.env));
            let both = container.env.iter().filter(|variable| container.unset_env.contains(&variable.name));
            problems.extend(both.map(|variable| {
                Problem::new(format!("{at}[{}]", variable.name), "is also in unsetEnv: keep one of the two")
            }));
        }
        problems
    }
}

/// What the override has reached.
#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct OperandOverrideStatus {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "unseen")]
    pub observed_generation: i64,

    /// `Ready` (this generation is in force on all that it targets), `Reconciling` and `Stalled`, as kstatus reads them.
    /// `RestartDeferred` is there while it waits for nothing but its targets' `restarts.windows` or `restarts.hold`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions")]
    pub conditions: Vec<Condition>,

    /// The resources that it targets, the unfinished ones first. At most 200 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<Reached>,

    /// Container names that match nothing, and images or variables that an override of higher precedence sets instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Notice>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Reached {
    /// The resource's kind.
    pub kind: TargetKind,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    #[serde(flatten)]
    pub progress: OverrideProgress,
}

/// An override, in the status of a resource that it targets.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct AppliedOverride {
    /// The override's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// A hash of the spec that this entry is about. Absent once the override no longer targets the resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(flatten)]
    pub progress: OverrideProgress,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct OverrideProgress {
    /// How far the change has come on this resource.
    pub state: OverrideState,
    /// Whether it is `Waiting` only for the resource's `restarts.windows` or `restarts.hold`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deferred: bool,
    /// Why it waits, or is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The container names that matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<String>,
    /// The images and variables that an override of higher precedence sets instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadowed: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OverrideState {
    Refused,
    Failing,
    Rolling,
    Waiting,
    InForce,
}
