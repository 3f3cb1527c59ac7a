//! Stops Strimzi from acting on one cluster, and lets it act again.
//!
//! A pause does not stop the topic and user operators, which delete the topic of a deleted resource, and erase every
//! principal that has none. Nor would scaling them down last: any unpausing scales them up. So their Deployment makes
//! way for a placeholder with another selector. A selector cannot be changed, so Strimzi's update of it fails.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::{Value, json};

use super::object::{ANNOTATIONS, Object};
use super::progress::Progress;
use super::record::{OWN_LABEL, own_metadata, own_name};
use super::scope::Scope;
use super::strimzi::{self, MANAGED, NAME_LABEL, PAUSE, PAUSED, Watched};
use super::{guard, kinds};

const TOPIC_FINALIZER: &str = "strimzi.io/topic-operator";
/// On a topic that Strimzi managed until the takeover.
const WAS_MANAGED: &str = "quorate.dev/was-managed";

fn entity_operator(scope: &Scope) -> String {
    format!("{}-entity-operator", scope.name)
}

/// `cluster` is the `KafkaCluster`.
pub async fn stop_operators(scope: &Scope, cluster: &Value) -> Result<()> {
    pause(scope).await?;
    let (deployments, name) = (scope.objects(kinds::DEPLOYMENT), entity_operator(scope));
    let strimzis = deployments.get(&name).await?.filter(|found| !is_placeholder(found));
    scope.delete_all(kinds::DEPLOYMENT, strimzis.as_slice(), DeleteParams::background()).await?;
    scope.wait_until_gone(kinds::DEPLOYMENT, strimzis.as_slice()).await?;
    scope.create(kinds::DEPLOYMENT, &placeholder(scope, &name, cluster)).await?;
    guard::lock(scope).await?;

    let cruise_control = deployments.get(&format!("{}-cruise-control", scope.name)).await?;
    scope.edit_all(kinds::DEPLOYMENT, cruise_control.as_slice(), |it| it["spec"]["replicas"] = 0.into()).await?;
    scope
        .wait(async || {
            if !has_placeholder(scope).await? {
                return Ok(Progress::Stalled(format!("something has put the Deployment {name} back")));
            }
            let mut pods = scope.objects(kinds::POD).list(&format!("{NAME_LABEL}={name}")).await?;
            pods.retain(|pod| !["Succeeded", "Failed"].contains(&pod["status"]["phase"].text()));
            Ok(Progress::until_none("the entity operator to stop", &pods))
        })
        .await
}

async fn pause(scope: &Scope) -> Result<()> {
    if let Some(kafka) = scope.kafka().await?.filter(|kafka| !kafka.has_flag(PAUSE)) {
        // After an unpausing the condition stays until that reconcile ends, and would pass for this pause's.
        if kafka.condition(PAUSED).is_some() {
            scope.objects(kinds::KAFKA).merge_status(&scope.name, &json!({"conditions": []})).await?;
        }
        scope.edit(kinds::KAFKA, &kafka, |kafka| kafka.set(ANNOTATIONS, PAUSE, "true")).await?;
    }
    scope.wait(async || Ok(pausing(scope.kafka().await?.as_ref()))).await
}

fn pausing(kafka: Option<&Value>) -> Progress {
    match kafka {
        Some(kafka) if !kafka.has_flag(PAUSE) => {
            Progress::Stalled(format!("something has taken {PAUSE} off the Kafka: suspend what syncs it"))
        }
        Some(kafka) if kafka.condition(PAUSED).is_none() => {
            Progress::Waiting("waiting for Strimzi's operator, which must be running, to confirm the pause".into())
        }
        _ => Progress::Done,
    }
}

fn is_placeholder(deployment: &Value) -> bool {
    deployment.label(OWN_LABEL).is_some()
}

pub async fn has_placeholder(scope: &Scope) -> Result<bool> {
    Ok(scope.objects(kinds::DEPLOYMENT).get(&entity_operator(scope)).await?.as_ref().is_some_and(is_placeholder))
}

/// It never has a pod. Its template is only what admission policies commonly ask for.
fn placeholder(scope: &Scope, name: &str, cluster: &Value) -> Value {
    let labels = json!({OWN_LABEL: scope.name});
    let stock_image = format!("apache/kafka:{}", cluster["spec"]["version"].text());
    let amounts = json!({"cpu": "10m", "memory": "16Mi"});
    let container = json!({
        "name": "none",
        "image": cluster["spec"]["image"].as_str().unwrap_or(&stock_image),
        "command": ["true"],
        "resources": {"requests": amounts, "limits": amounts},
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    let mut deployment = json!({"kind": "Deployment", "metadata": own_metadata(scope, name), "spec": spec});
    let purpose =
        "Keeps Strimzi's topic and user operators from starting. Leave it while Strimzi watches this namespace.";
    deployment.set(ANNOTATIONS, "kubernetes.io/description", purpose);
    deployment
}

/// Why the placeholder could not be created.
pub async fn refusal(scope: &Scope, cluster: &Value) -> Option<String> {
    let trial = placeholder(scope, &own_name(scope), cluster);
    let error = scope.objects(kinds::DEPLOYMENT).create(&trial, true).await.err()?;
    Some(format!("the entity operator is replaced by a Deployment with no pods, which must be allowed: {error:#}"))
}

/// From now on the placeholder lasts as long as the `KafkaCluster`, in case Strimzi's resources are ever put back.
pub async fn keep_placeholder(scope: &Scope, cluster: &Value) -> Result<()> {
    let found = scope.objects(kinds::DEPLOYMENT).get(&entity_operator(scope)).await?.filter(is_placeholder);
    let owners = json!([super::detach::reference_to(cluster)]);
    scope.edit_all(kinds::DEPLOYMENT, found.as_slice(), |it| it["metadata"]["ownerReferences"] = owners.clone()).await
}

/// Only once the topic operator has stopped, or it would add its finalizers again.
pub async fn unmanage_topics(scope: &Scope, watched: &Watched) -> Result<()> {
    let topics = scope.members(kinds::STRIMZI_TOPIC, &watched.topics).await?;
    scope.edit_all(kinds::STRIMZI_TOPIC, &topics, unmanage).await
}

/// With its finalizer, a resource that is pruned meanwhile would wait for the topic operator to return.
pub fn unmanage(topic: &mut Value) {
    topic.extract("finalizers", |finalizer| finalizer == TOPIC_FINALIZER);
    if !strimzi::is_unmanaged(topic) {
        topic.set(ANNOTATIONS, MANAGED, "false");
        topic.set(ANNOTATIONS, WAS_MANAGED, "true");
    }
}

fn manage(topic: &mut Value) {
    if topic.has_flag(WAS_MANAGED) && !topic.is_being_deleted() {
        topic.unset(ANNOTATIONS, MANAGED);
        topic.unset(ANNOTATIONS, WAS_MANAGED);
        topic.extract("finalizers", |finalizer| finalizer == TOPIC_FINALIZER);
        let others = topic["metadata"]["finalizers"].items().iter().cloned();
        let finalizers = Value::from_iter(others.chain([Value::from(TOPIC_FINALIZER)]));
        topic["metadata"]["finalizers"] = finalizers;
    }
}

/// Strimzi then creates its entity operator again, and scales Cruise Control up.
pub async fn thaw(scope: &Scope, watched: &Watched) -> Result<()> {
    let topics = scope.members(kinds::STRIMZI_TOPIC, &watched.topics).await?;
    scope.edit_all(kinds::STRIMZI_TOPIC, &topics, manage).await?;
    let found = scope.objects(kinds::DEPLOYMENT).get(&entity_operator(scope)).await?.filter(is_placeholder);
    scope.delete_all(kinds::DEPLOYMENT, found.as_slice(), DeleteParams::background()).await?;
    guard::unlock(scope).await?;
    scope.edit_all(kinds::KAFKA, scope.kafka().await?.as_slice(), |kafka| kafka.unset(ANNOTATIONS, PAUSE)).await
}

#[test]
fn a_topic_is_managed_again_only_if_it_was_before() {
    for (annotations, expected) in [(json!({}), None), (json!({MANAGED: "false"}), Some("false"))] {
        let mut topic = json!({"metadata": {"annotations": annotations, "finalizers": [TOPIC_FINALIZER, "other"]}});
        unmanage(&mut topic);
        unmanage(&mut topic);
        assert_eq!((topic.annotation(MANAGED), &topic["metadata"]["finalizers"]), (Some("false"), &json!(["other"])));
        manage(&mut topic);
        assert_eq!((topic.annotation(MANAGED), topic.annotation(WAS_MANAGED)), (expected, None));
        assert_eq!(topic["metadata"]["finalizers"][1] == TOPIC_FINALIZER, expected.is_none());
    }
}
