//! Whether the user may do all that a takeover, its revert and its finish do. None should stop half way for a right.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use kube::Api;
use kube::api::PostParams;
use serde_json::{Value, json};

use super::kinds::{self, Kind};
use super::scope::{Scope, all};
use super::strimzi::Watched;
use crate::connection::plainly;

const CHANGE: &[&str] = &["get", "list", "patch"];
const REMOVE: &[&str] = &["get", "list", "patch", "delete"];
const MANAGE: &[&str] = &["get", "list", "patch", "delete", "create"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Right<'a> {
    namespace: &'a str,
    kind: Kind,
    subresource: &'static str,
    verb: &'static str,
}

fn needed<'a>(home: &'a str, watched: &'a Watched, routes: &[Kind]) -> BTreeSet<Right<'a>> {
    let mut rights = BTreeSet::new();
    let mut need = |namespace: &'a str, kinds: &[Kind], subresource: &'static str, verbs: &[&'static str]| {
        for &kind in kinds {
            rights.extend(verbs.iter().map(|&verb| Right { namespace, kind, subresource, verb }));
        }
    };
    need(home, &[kinds::KAFKA, kinds::POOL, kinds::CLUSTER], "", MANAGE);
    need(home, &[kinds::KAFKA, kinds::POOL], "status", &["patch"]);
    need(home, &[kinds::SECRET, kinds::DEPLOYMENT, kinds::NETWORK_POLICY], "", MANAGE);
    need(home, &kinds::CHILDREN, "", REMOVE);
    need(home, &[kinds::POD_SET, kinds::REBALANCE, kinds::STATEFUL_SET], "", REMOVE);
    need(home, &[kinds::POD, kinds::PVC], "", CHANGE);
    need(home, routes, "", CHANGE);
    need(&watched.topics, &[kinds::STRIMZI_TOPIC, kinds::TOPIC], "", MANAGE);
    need(&watched.users, &[kinds::STRIMZI_USER, kinds::USER], "", MANAGE);
    need(&watched.users, &[kinds::SECRET], "", CHANGE);
    for namespace in [home, watched.topics.as_str(), watched.users.as_str()] {
        need(namespace, &[kinds::PREVIEW], "", &["create", "list", "watch", "delete"]);
    }
    rights
}

/// `resource` is the `Kafka`, or the `KafkaCluster` once that has gone.
pub async fn refusals(scope: &Scope, resource: &Value) -> Result<Vec<String>> {
    let watched = Watched::of(resource);
    let mut rights = needed(&scope.namespace, &watched, &kinds::routes_of(resource));
    rights.retain(|right| scope.served.resource(right.kind).is_some());
    let answers = all(rights.iter().map(|right| is_allowed(scope, right))).await?;

    let mut missing = BTreeMap::<String, Vec<&str>>::new();
    for (Right { namespace, kind, subresource, verb }, _) in rights.iter().zip(answers).filter(|(_, is_held)| !is_held)
    {
        let resource = format!("{}.{}", kind.plural, kind.group);
        let resource = format!("{}/{subresource}", resource.trim_end_matches('.'));
        missing.entry(format!("{} in {namespace}", resource.trim_end_matches('/'))).or_default().push(*verb);
    }
    let cure = "have that granted, or use --as";
    Ok(missing.iter().map(|(what, verbs)| format!("you may not {} {what}: {cure}", verbs.join(", "))).collect())
}

async fn is_allowed(scope: &Scope, right: &Right<'_>) -> Result<bool> {
    let attributes = json!({
        "namespace": right.namespace,
        "group": right.kind.group,
        "resource": right.kind.plural,
        "subresource": right.subresource,
        "verb": right.verb,
    });
    let review = SelfSubjectAccessReview {
        spec: serde_json::from_value(json!({"resourceAttributes": attributes}))?,
        ..Default::default()
    };
    let reviews = Api::<SelfSubjectAccessReview>::all(scope.client.clone());
    let answer = reviews.create(&PostParams::default(), &review).await.map_err(plainly)?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}
