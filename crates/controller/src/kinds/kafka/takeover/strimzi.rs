//! What Strimzi has of a cluster. It is read only for a cluster with Strimzi's layout.

use k8s_openapi::api::core::v1::Pod;
use quorate_api::{Notice, StatusReason};
use serde_json::Value;

use crate::conditions::notice;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

const PAUSE: &str = "strimzi.io/pause-reconciliation";

/// The default is a Strimzi that has let go, or is not installed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Strimzi {
    /// Its `Kafka` exists, and is not paused.
    pub reconciles: bool,
    /// Pod sets make and delete pods even while the `Kafka` is paused.
    pub has_pod_sets: bool,
    pub runs_entity_operator: bool,
}

impl Strimzi {
    pub async fn read(io: &Reader, owner: &Owner) -> Result<Self, ApiError> {
        let name = entity_operator(owner);
        let deployment = io.kubernetes.get(Kind::Deployment, &owner.namespace, &name).await?;
        let reconciles = kafka(io, owner).await?.is_some_and(|kafka| !is_paused(&kafka));
        Ok(Self {
            reconciles,
            has_pod_sets: has_pod_sets(io, owner).await?,
            runs_entity_operator: deployment.is_some_and(|deployment| deployment["spec"]["replicas"] != 0),
        })
    }

    /// What Strimzi does that it must not. Its pod sets are in order until Quorate has `adopted` the pods.
    pub fn blockers(self, owner: &Owner, adopted: bool) -> Vec<Notice> {
        let (name, namespace) = (&owner.name, &owner.namespace);
        let cure = format!(
            "Run `kubectl quorate takeover {name} -n {namespace}` to stop Strimzi, and keep GitOps tools from undoing that"
        );
        let held = "so Quorate restarts and repairs no node, and allows no eviction";
        let messages = [
            self.reconciles.then(|| format!("Strimzi's Kafka {name} is not paused, {held}. {cure}")),
            (self.has_pod_sets && adopted).then(|| format!("the StrimziPodSets of {name} are back, {held}. {cure}")),
            self.runs_entity_operator.then(|| {
                let deployment = entity_operator(owner);
                format!(
                    "Strimzi's Deployment {deployment} runs. It erases the password, ACLs and quotas of each principal that has no KafkaUser of Strimzi's, and deletes the topic of each KafkaTopic of Strimzi's that is deleted. {cure}"
                )
            }),
        ];
        messages.into_iter().flatten().map(|message| notice(StatusReason::StrimziActive, message)).collect()
    }
}

fn entity_operator(owner: &Owner) -> String {
    format!("{}-entity-operator", owner.name)
}

/// As Strimzi reads the annotation: any letter case, and no space around it.
fn is_paused(kafka: &Value) -> bool {
    kafka["metadata"]["annotations"][PAUSE].as_str().is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Strimzi's `Kafka` of the same name. Its API is `v1` from 0.49 on, and `v1beta2` up to 0.51.
pub async fn kafka(io: &Reader, owner: &Owner) -> Result<Option<Value>, ApiError> {
    match io.kubernetes.get(Kind::StrimziKafka, &owner.namespace, &owner.name).await? {
        None => io.kubernetes.get(Kind::StrimziKafkaBeta, &owner.namespace, &owner.name).await,
        found => Ok(found),
    }
}

async fn has_pod_sets(io: &Reader, owner: &Owner) -> Result<bool, ApiError> {
    let selector = format!("strimzi.io/cluster={},strimzi.io/kind=Kafka", owner.name);
    for kind in [Kind::StrimziPodSet, Kind::StrimziPodSetBeta] {
        match io.kubernetes.list(kind, &owner.namespace, &selector).await {
            // No CRD serves this version.
            Err(ApiError::Refused { code: 404, .. }) => {}
            listed => return Ok(!listed?.is_empty()),
        }
    }
    Ok(false)
}

/// Selects the nodes' pods, PVCs, Services and routes, and not those of Strimzi's other components.
pub fn selector(cluster: &str) -> String {
    format!("strimzi.io/cluster={cluster},strimzi.io/kind=Kafka,strimzi.io/name={cluster}-kafka")
}

/// The nodes' pods, whether they have Quorate's labels or not.
pub async fn pods(io: &Reader, owner: &Owner) -> Result<Vec<Pod>, ApiError> {
    io.kubernetes.list(Kind::Pod, &owner.namespace, &selector(&owner.name)).await?.iter().map(decode).collect()
}

#[test]
fn a_kafka_is_paused_only_if_strimzi_would_take_it_so() {
    for (value, expected) in [(Some("true"), true), (Some("True"), true), (Some(" true"), false), (None, false)] {
        assert_eq!(is_paused(&serde_json::json!({"metadata": {"annotations": {PAUSE: value}}})), expected, "{value:?}");
    }
}
