//! Frees Strimzi's objects from their owners, so that no deletion of a resource takes them along, and marks them as
//! Quorate's. A revert gives them back.

use std::collections::BTreeMap;

use anyhow::Result;
use kube::api::DeleteParams;
use quorate_api::adoption::{cluster_labels, user_secret_labels};
use quorate_api::{ClusterLayout, NodeMarks, keys};
use serde_json::{Value, json};

use super::cluster::{spec_of, wait};
use super::kinds::{self, Kind};
use super::object::{ANNOTATIONS, LABELS, Object, items_mut};
use super::record::Record;
use super::scope::Scope;
use super::strimzi::{CLUSTER_LABEL, NAME_LABEL, Watched};

/// Such as `Kafka/orders`.
const FORMER_OWNER: &str = "quorate.dev/former-owner";
/// On a pool: the comma-separated volumes that had `deleteClaim: true`.
const DELETED_CLAIMS: &str = "quorate.dev/had-delete-claim";
const DELETE_CLAIM: &str = "strimzi.io/delete-claim";
/// Argo CD can take an object with no owner for a leftover of an application that has the cluster's name.
const NEVER_PRUNED: [(&str, &str); 2] = [
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
];

/// The kinds in which Strimzi's `Kafka` and pools own objects. `cluster` is the `KafkaCluster`.
pub fn owned_kinds(cluster: &Value) -> Vec<Kind> {
    [vec![kinds::PVC, kinds::POD_SET], kinds::CHILDREN.to_vec(), kinds::routes_of(cluster)].concat()
}

/// Without a `record` the takeover is finished, and Strimzi's resources have been put back.
pub async fn run(scope: &Scope, cluster: &Value, record: Option<&Record>, watched: &Watched) -> Result<()> {
    let cluster = record.map_or(cluster, |record| &record.cluster);
    let status = &record.map_or(&Value::Null, |record| &record.kafka)["status"];
    let (id, version) = (status["clusterId"].text(), status["kafkaMetadataVersion"].text());
    let pvc_marks = NodeMarks::of_pvcs(&scope.name, &spec_of(cluster)?, id, version);
    let (labels, component) = (cluster_labels(&scope.name), format!("{}-kafka", scope.name));
    for kind in owned_kinds(cluster) {
        let is_adopted = kind == kinds::SERVICE || kinds::routes_of(cluster).contains(&kind);
        let detach = |object: &mut Value| {
            disown(object);
            if let Some(marks) = pvc_marks.get(object.name()).filter(|_| kind == kinds::PVC) {
                let has_data = record.is_some_and(|record| record.pvc_uids.contains(object.uid()));
                mark_pvc(object, marks, has_data);
            } else if is_adopted && object.label(NAME_LABEL) == Some(component.as_str()) {
                add(object, LABELS, &labels);
            }
        };
        scope.edit_all(kind, &scope.strimzis(kind).await?, detach).await?;
    }

    let users = record.into_iter().flat_map(Record::converted).filter(|it| it.kind() == kinds::USER.name);
    let users =
        BTreeMap::from_iter(users.map(|it| (it["spec"]["secretName"].as_str().unwrap_or(it.name()), it.name())));
    let detach = |secret: &mut Value| {
        disown(secret);
        if let Some(labels) = users.get(secret.name()).map(|user| user_secret_labels(user)) {
            add(secret, LABELS, &labels);
        }
    };
    scope.edit_all(kinds::SECRET, &scope.users_secrets(&watched.users).await?, detach).await?;
    scope.edit_all(kinds::POOL, &scope.members(kinds::POOL, &scope.namespace).await?, retain_claims).await?;
    mark_pods(scope, cluster).await
}

async fn mark_pods(scope: &Scope, cluster: &Value) -> Result<()> {
    let all = NodeMarks::of_pods(&scope.name, &spec_of(cluster)?);
    let mark = |pod: &mut Value| {
        let is_strimzis = pod.annotation(keys::REVISION).is_none();
        if let Some(marks) = all.get(pod.name()).filter(|_| is_strimzis) {
            add(pod, LABELS, &marks.labels);
            add(pod, ANNOTATIONS, &marks.annotations);
        }
    };
    scope.edit_all(kinds::POD, &scope.strimzis(kinds::POD).await?, mark).await
}

/// Leaves the pods running with no owner, for Quorate to adopt.
pub async fn release_pods(scope: &Scope, cluster: &Value) -> Result<()> {
    // Up to the moment that it goes, a pod set may make a pod again, which has no marks.
    mark_pods(scope, cluster).await?;
    let pod_sets = scope.strimzis(kinds::POD_SET).await?;
    scope.delete_all(kinds::POD_SET, &pod_sets, DeleteParams::orphan()).await?;
    scope.wait_until_gone(kinds::POD_SET, &pod_sets).await?;
    mark_pods(scope, cluster).await?;
    // A pod under two PodDisruptionBudgets can never be evicted. Under none, all could be at once, and until the
    // operator has adopted them nothing would create them again.
    let mut budgets = scope.strimzis(kinds::PDB).await?;
    budgets.retain(|budget| budget.name() == format!("{}-kafka", scope.name));
    if !budgets.is_empty() {
        wait(scope, |takeover| takeover.adopted).await?;
    }
    scope.delete_all(kinds::PDB, &budgets, DeleteParams::background()).await
}

/// What the operator has written since stays as it is.
fn add(object: &mut Value, field: &str, entries: &BTreeMap<String, String>) {
    for (key, value) in entries {
        if object["metadata"][field][key].is_null() {
            object.set(field, key, value);
        }
    }
}

fn mark_pvc(pvc: &mut Value, marks: &NodeMarks, has_data: bool) {
    let mut annotations = marks.annotations.clone();
    annotations.retain(|key, _| has_data || key == ClusterLayout::ANNOTATION);
    add(pvc, LABELS, &marks.labels);
    add(pvc, ANNOTATIONS, &annotations);
}

/// Any change of these but that of their owners needs all the rights that they grant, so they get no annotation.
fn grants_rights(object: &Value) -> bool {
    [kinds::ROLE.name, kinds::ROLE_BINDING.name].contains(&object.kind())
}

fn disown(object: &mut Value) {
    let owners = object.extract("ownerReferences", |owner| owner["apiVersion"].text().starts_with("kafka.strimzi.io/"));
    if object.has_flag(DELETE_CLAIM) {
        object.set(ANNOTATIONS, DELETE_CLAIM, "false");
    }
    let Some(owner) = owners.first().filter(|_| !grants_rights(object)) else { return };
    object.set(ANNOTATIONS, FORMER_OWNER, &format!("{}/{}", owner["kind"].text(), owner["name"].text()));
    for (key, value) in NEVER_PRUNED {
        if object.annotation(key).is_none() {
            object.set(ANNOTATIONS, key, value);
        }
    }
}

/// The [`Object::id`] of the resource that owned it, if Strimzi made it.
pub fn former_owner(object: &Value) -> Option<String> {
    if grants_rights(object) && object.label("app.kubernetes.io/managed-by") == Some("strimzi-cluster-operator") {
        return object.label(CLUSTER_LABEL).map(|cluster| format!("{}/{cluster}", kinds::KAFKA.name));
    }
    object.annotation(FORMER_OWNER).map(str::to_owned)
}

pub fn reference_to(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner.kind(),
        "name": owner.name(),
        "uid": owner.uid(),
        "controller": false,
    })
}

/// `owners` are Strimzi's resources as they are now, by id. One that has been made again has another uid.
fn give_back(object: &mut Value, owners: &BTreeMap<String, Value>) {
    let Some(owner) = former_owner(object).and_then(|id| owners.get(&id)) else { return };
    let mut references = object["metadata"]["ownerReferences"].items().to_vec();
    if references.iter().all(|reference| reference["uid"] != owner.uid()) {
        references.push(reference_to(owner));
        object["metadata"]["ownerReferences"] = references.into();
    }
    object.unset(ANNOTATIONS, FORMER_OWNER);
    // Strimzi gives a PVC an owner only with `deleteClaim`.
    if object.kind() == kinds::PVC.name {
        object.set(ANNOTATIONS, DELETE_CLAIM, "true");
    }
    for (key, value) in NEVER_PRUNED {
        if object.annotation(key) == Some(value) {
            object.unset(ANNOTATIONS, key);
        }
    }
}

pub async fn undo(scope: &Scope, record: &Record) -> Result<()> {
    let pools = scope.members(kinds::POOL, &scope.namespace).await?;
    scope.edit_all(kinds::POOL, &pools, restore_claims).await?;
    let by_id = |resources: Vec<Value>| {
        BTreeMap::from_iter(resources.into_iter().filter(|it| !it.is_being_deleted()).map(|it| (it.id(), it)))
    };
    let owners = by_id(pools.into_iter().chain(scope.kafka().await?).collect());
    for kind in owned_kinds(&record.cluster) {
        scope.edit_all(kind, &scope.strimzis(kind).await?, |object| give_back(object, &owners)).await?;
    }
    let namespace = record.watched().users;
    let users = by_id(scope.members(kinds::STRIMZI_USER, &namespace).await?);
    scope.edit_all(kinds::SECRET, &scope.users_secrets(&namespace).await?, |secret| give_back(secret, &users)).await
}

/// Visits the volumes in a pool's spec, each with its name in the pods.
fn each_volume(pool: &mut Value, mut visit: impl FnMut(String, &mut Value)) {
    if let Some(storage) = pool.pointer_mut("/spec/storage").filter(|storage| storage["type"] != "jbod") {
        visit("data".into(), storage);
    }
    for volume in items_mut(pool, "/spec/storage/volumes") {
        visit(format!("data-{}", volume["id"]), volume);
    }
}

/// Otherwise an unpausing would make the pool the owner of its PVCs again.
fn retain_claims(pool: &mut Value) {
    let mut names = Vec::new();
    each_volume(pool, |name, volume| {
        if volume["deleteClaim"] == true {
            volume["deleteClaim"] = false.into();
            names.push(name);
        }
    });
    if !names.is_empty() {
        pool.set(ANNOTATIONS, DELETED_CLAIMS, &names.join(","));
    }
}

fn restore_claims(pool: &mut Value) {
    let names = pool.annotation(DELETED_CLAIMS).unwrap_or_default().to_owned();
    each_volume(pool, |name, volume| {
        if names.split(',').any(|listed| listed == name) {
            volume["deleteClaim"] = true.into();
        }
    });
    pool.unset(ANNOTATIONS, DELETED_CLAIMS);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::takeover::sample;

    #[test]
    fn an_object_returns_to_the_owner_that_has_its_name_now() {
        let mut pool = sample::strimzi().pools.remove(0);
        let other = json!({"apiVersion": "example.com/v1", "kind": "Backup", "name": "b", "uid": "b"});
        let mut pvc = sample::object("PersistentVolumeClaim", "data-0-my-brk-0", json!({}));
        pvc["metadata"]["ownerReferences"] = json!([other, reference_to(&pool)]);
        pvc.set(ANNOTATIONS, DELETE_CLAIM, "true");
        disown(&mut pvc);
        disown(&mut pvc);
        assert_eq!((&pvc["metadata"]["ownerReferences"], pvc.has_flag(DELETE_CLAIM)), (&json!([other]), false));

        let detached = pvc.clone();
        give_back(&mut pvc, &BTreeMap::new());
        assert_eq!(pvc, detached);

        pool["metadata"]["uid"] = "made-again".into();
        give_back(&mut pvc, &BTreeMap::from([(pool.id(), pool.clone())]));
        assert_eq!(pvc["metadata"]["ownerReferences"], json!([other, reference_to(&pool)]));
        assert_eq!(pvc["metadata"]["annotations"], json!({DELETE_CLAIM: "true"}));
    }

    #[test]
    fn a_role_loses_its_owner_and_nothing_else() {
        let mut role = sample::resource("Role", "my-kafka", json!({}));
        role.set(LABELS, "app.kubernetes.io/managed-by", "strimzi-cluster-operator");
        role["metadata"]["ownerReferences"] = json!([]);
        let expected = role.clone();
        role["metadata"]["ownerReferences"] = json!([reference_to(&sample::strimzi().kafka)]);
        disown(&mut role);
        assert_eq!((former_owner(&role).as_deref(), &role), (Some("Kafka/my"), &expected));
    }

    #[test]
    fn delete_claim_is_off_until_the_revert() {
        let single = json!({"type": "persistent-claim", "deleteClaim": true});
        let jbod = json!({"type": "jbod", "volumes": [{"id": 0}, {"id": 1, "deleteClaim": true}]});
        for storage in [single, jbod] {
            let mut pool = sample::resource("KafkaNodePool", "brk", json!({"storage": storage}));
            retain_claims(&mut pool);
            retain_claims(&mut pool);
            assert!(!pool["spec"].to_string().contains("true"), "{pool}");
            restore_claims(&mut pool);
            assert_eq!((&pool["spec"]["storage"], pool.annotation(DELETED_CLAIMS)), (&storage, None));
        }
    }

    #[test]
    fn a_pvc_that_has_replaced_strimzis_is_not_said_to_have_data() {
        let annotations = [(keys::NODE_ID, "0"), (ClusterLayout::ANNOTATION, "Strimzi")];
        let marks =
            NodeMarks { annotations: annotations.map(|(k, v)| (k.into(), v.into())).into(), ..Default::default() };
        for (has_data, expected) in [(true, Some("0")), (false, None)] {
            let mut pvc = sample::object("PersistentVolumeClaim", "data-0-my-brk-0", json!({}));
            mark_pvc(&mut pvc, &marks, has_data);
            assert_eq!(
                (pvc.annotation(keys::NODE_ID), pvc.annotation(ClusterLayout::ANNOTATION)),
                (expected, Some("Strimzi"))
            );
        }
    }
}
