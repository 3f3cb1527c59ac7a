//! Makes an unpaused Strimzi fail before it writes a PVC, a Service, a CA or a pod set.
//!
//! Its reconcile begins with the CAs, and parses the generations of their keys before it writes anything. So those get a
//! suffix that makes them no numbers. These Secrets are not in Git, so no sync undoes that. A CA of the user's own may be,
//! and is left alone: Strimzi does not write it, and next parses the generation of its own certificate.

use anyhow::Result;
use quorate_api::adoption::StrimziCa;
use serde_json::{Value, json};

use super::object::{ANNOTATIONS, Object};
use super::scope::Scope;
use super::strimzi::{CLUSTER_LABEL, KIND_LABEL};
use super::{detach, kinds};

const KEY_GENERATION: &str = "strimzi.io/ca-key-generation";
const CERTIFICATE_GENERATION: &str = "strimzi.io/cluster-ca-cert-generation";
/// Strimzi quotes it in the status of the `Kafka`.
const SUFFIX: &str = " (locked by kubectl quorate takeover)";

fn operators_secret(scope: &Scope) -> String {
    format!("{}-cluster-operator-certs", scope.name)
}

/// Only once the pause is confirmed, or a reconcile that is under way would undo it.
pub async fn lock(scope: &Scope) -> Result<()> {
    edit(scope, add_suffix).await
}

pub async fn unlock(scope: &Scope) -> Result<()> {
    edit(scope, remove_suffix).await
}

async fn edit(scope: &Scope, change: fn(&mut Value, &str)) -> Result<()> {
    let keys = StrimziCa::BOTH.map(|ca| (ca.key_secret(&scope.name), KEY_GENERATION));
    for (name, key) in keys.into_iter().chain([(operators_secret(scope), CERTIFICATE_GENERATION)]) {
        let found = scope.objects(kinds::SECRET).get(&name).await?;
        scope.edit_all(kinds::SECRET, found.as_slice(), |secret| change(secret, key)).await?;
    }
    Ok(())
}

fn add_suffix(secret: &mut Value, key: &str) {
    let generation = secret.annotation(key).unwrap_or_default().to_owned();
    let is_strimzis = secret.label("app.kubernetes.io/managed-by") == Some("strimzi-cluster-operator");
    if is_strimzis && !generation.ends_with(SUFFIX) {
        secret.set(ANNOTATIONS, key, &format!("{generation}{SUFFIX}"));
    }
}

fn remove_suffix(secret: &mut Value, key: &str) {
    let generation = secret.annotation(key).and_then(|it| it.strip_suffix(SUFFIX)).map(str::to_owned);
    match generation.as_deref() {
        Some("") => secret.unset(ANNOTATIONS, key),
        Some(generation) => secret.set(ANNOTATIONS, key, generation),
        None => {}
    }
}

/// A finish deletes the certificate of Strimzi's operator. An empty Secret keeps its lock, and goes with the `cluster`.
pub async fn keep(scope: &Scope, cluster: &Value) -> Result<()> {
    let metadata = json!({
        "name": operators_secret(scope),
        "namespace": scope.namespace,
        "labels": {CLUSTER_LABEL: scope.name, KIND_LABEL: kinds::KAFKA.name},
        "annotations": {CERTIFICATE_GENERATION: SUFFIX},
        "ownerReferences": [detach::reference_to(cluster)],
    });
    scope.create(kinds::SECRET, &json!({"kind": "Secret", "metadata": metadata})).await
}

#[test]
fn a_generation_of_strimzis_is_no_number_until_the_revert() {
    for (manager, generation, is_locked) in [
        ("strimzi-cluster-operator", Some("3"), true),
        ("strimzi-cluster-operator", None, true),
        ("Helm", Some("3"), false),
    ] {
        let mut secret = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": manager}}});
        if let Some(generation) = generation {
            secret.set(ANNOTATIONS, KEY_GENERATION, generation);
        }
        add_suffix(&mut secret, KEY_GENERATION);
        add_suffix(&mut secret, KEY_GENERATION);
        let is_no_number = secret.annotation(KEY_GENERATION).is_some_and(|it| it.parse::<i32>().is_err());
        assert_eq!(is_no_number, is_locked, "{manager}, {generation:?}");
        remove_suffix(&mut secret, KEY_GENERATION);
        assert_eq!(secret.annotation(KEY_GENERATION), generation, "{manager}");
    }
}
