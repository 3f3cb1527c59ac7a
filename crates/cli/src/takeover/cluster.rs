//! The `KafkaCluster`, its topics and its users, as the operator reports on them.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use quorate_api::{EVERY_NAMESPACE, KafkaClusterSpec, StatusReason, TakeoverPhase, TakeoverStatus, keys};
use serde::Deserialize;
use serde_json::Value;

use super::kinds::{self, Kind};
use super::object::{ANNOTATIONS, Object};
use super::progress::Progress;
use super::scope::Scope;
use super::strimzi::{PAUSE, Watched};

/// The error quotes no value, as a file may hold a secret.
pub fn spec_of(cluster: &Value) -> Result<KafkaClusterSpec> {
    let spec = serde_path_to_error::deserialize(&cluster["spec"]);
    spec.map_err(|error| anyhow!("spec.{} of the KafkaCluster has the wrong type, or lacks a field", error.path()))
}

pub fn takeover_of(cluster: &Value) -> Option<TakeoverStatus> {
    TakeoverStatus::deserialize(&cluster["status"]["takeover"]).ok()
}

pub fn phase_of(cluster: &Value) -> Option<TakeoverPhase> {
    takeover_of(cluster).map(|takeover| takeover.phase)
}

/// Whether the way back has ended, or is about to.
pub fn is_finished(cluster: &Value) -> bool {
    match phase_of(cluster) {
        Some(TakeoverPhase::Finished) => true,
        Some(TakeoverPhase::Reverting | TakeoverPhase::Released) => false,
        _ => cluster.has_flag(keys::TAKEOVER_FINISHED),
    }
}

pub async fn annotate(scope: &Scope, cluster: &Value, key: &str) -> Result<()> {
    scope.edit(kinds::CLUSTER, cluster, |cluster| cluster.set(ANNOTATIONS, key, "true")).await
}

pub async fn wait(scope: &Scope, is_reached: impl Fn(&TakeoverStatus) -> bool) -> Result<()> {
    scope
        .wait(async || {
            let Some(cluster) = scope.cluster().await? else {
                return Ok(Progress::Stalled("the KafkaCluster has been deleted".into()));
            };
            if takeover_of(&cluster).is_some_and(|takeover| is_reached(&takeover)) {
                return Ok(Progress::Done);
            }
            let stall = cluster.condition("Stalled").filter(|_| cluster.is_current());
            let is_of_strimzi = stall.is_some_and(|it| it["reason"].text() == StatusReason::StrimziActive.to_string());
            if is_of_strimzi && is_strimzi_stopped(scope).await? {
                return Ok(Progress::Waiting("waiting for the operator to see that Strimzi has stopped".into()));
            }
            Ok(progress_of(&cluster))
        })
        .await
}

async fn is_strimzi_stopped(scope: &Scope) -> Result<bool> {
    let is_paused = scope.kafka().await?.is_none_or(|kafka| kafka.has_flag(PAUSE));
    Ok(is_paused && scope.strimzis(kinds::POD_SET).await?.is_empty())
}

fn progress_of(cluster: &Value) -> Progress {
    if !cluster.is_current() {
        return Progress::Waiting("waiting for the operator to see the KafkaCluster".into());
    }
    if let Some(stall) = cluster.condition("Stalled") {
        return Progress::Stalled(stall["message"].text().to_owned());
    }
    let condition = cluster.condition("Reconciling").or(cluster.condition("Ready"));
    let message = condition.map_or("waiting for the operator", |it| it["message"].text());
    if phase_of(cluster) != Some(TakeoverPhase::Rolling) {
        return Progress::Waiting(message.to_owned());
    }
    let (nodes, wave) = (cluster["status"]["nodes"].items(), cluster["status"]["roll"]["wave"].items());
    let is_done = |node: &&Value| node["pendingRestart"].is_null() && wave.iter().all(|it| it["id"] != node["id"]);
    Progress::Waiting(format!(
        "{} of {} nodes are Quorate's: {message}",
        nodes.iter().filter(is_done).count(),
        nodes.len()
    ))
}

pub fn belongs_to(scope: &Scope, dependent: &Value) -> bool {
    let cluster = &dependent["spec"]["cluster"];
    cluster["name"] == scope.name && cluster["namespace"].as_str().unwrap_or(dependent.namespace()) == scope.namespace
}

/// Quorate's kind for a topic or a user, and Strimzi's.
pub fn kinds_of(dependent: &Value) -> (Kind, Kind) {
    match dependent.kind() == kinds::TOPIC.name {
        true => (kinds::TOPIC, kinds::STRIMZI_TOPIC),
        false => (kinds::USER, kinds::STRIMZI_USER),
    }
}

/// Tells a topic or a user from every other, and is the same for Strimzi's and Quorate's.
pub fn key_of(dependent: &Value) -> String {
    format!("{} {}/{}", dependent.kind(), dependent.namespace(), dependent.name())
}

/// Quorate's topics and users, from the namespaces that Strimzi watched and from those that `cluster` admits.
pub async fn dependents(scope: &Scope, watched: &Watched, cluster: Option<&Value>) -> Result<Vec<Value>> {
    let spec = &cluster.unwrap_or(&Value::Null)["spec"];
    let tenants = spec["tenants"].items().iter().map(|tenant| &tenant["namespace"]);
    let admitted = spec["allowedNamespaces"].items().iter().chain(tenants).map(Object::text);
    let named =
        BTreeSet::from_iter(admitted.chain([&scope.namespace, &watched.topics, &watched.users].map(String::as_str)));
    let namespaces = if named.contains(EVERY_NAMESPACE) { vec![None] } else { named.into_iter().map(Some).collect() };
    let mut found = Vec::new();
    for namespace in namespaces {
        for kind in [kinds::TOPIC, kinds::USER] {
            found.extend(scope.objects_in(kind, namespace).list("").await?);
        }
    }
    found.retain(|dependent| belongs_to(scope, dependent));
    Ok(found)
}

#[test]
fn a_revert_that_the_operator_has_begun_wins_over_a_finish() {
    for (phase, annotation, expected) in [
        ("Reversible", None, false),
        ("Reversible", Some("true"), true),
        ("Finished", None, true),
        ("Reverting", Some("true"), false),
    ] {
        let metadata = serde_json::json!({"annotations": {keys::TAKEOVER_FINISHED: annotation}});
        let cluster = serde_json::json!({"metadata": metadata, "status": {"takeover": {"phase": phase}}});
        assert_eq!(is_finished(&cluster), expected, "{phase}, {annotation:?}");
    }
}
