//! The steps that give a cluster back to Strimzi. Strimzi itself then restarts the pods that are Quorate's.

use std::collections::BTreeMap;
use std::slice;

use anyhow::{Result, ensure};
use kube::api::DeleteParams;
use quorate_api::{ClusterLayout, NodeMarks, TakeoverPhase, keys};
use serde_json::{Value, json};

use super::conversion::Dependent;
use super::object::{ANNOTATIONS, LABELS, Object, manifest_of, named, remove};
use super::progress::{Progress, refuse, say, step};
use super::record::{Record, RevertStage, Stage};
use super::scope::{Scope, all};
use super::strimzi::{self, CLUSTER_LABEL, KIND_LABEL, PAUSE, PAUSED};
use super::write_back::{self, Now, WriteBack};
use super::{check, cluster, detach, freeze, kinds, leftovers, rights};
use crate::Exit;

pub async fn run(scope: &Scope, is_confirmed: bool) -> Result<Exit> {
    let cluster = scope.cluster().await?;
    if cluster.as_ref().is_some_and(cluster::is_finished) {
        return refuse(&["the takeover is finished, and there is no way back".into()]);
    }
    let Some(mut record) = Record::load(scope).await? else {
        let cure = "restore that Secret from a backup";
        let is_taken_over = cluster.as_ref().is_some_and(|it| cluster::takeover_of(it).is_some());
        ensure!(!is_taken_over, "there is no Secret {}.takeover with Strimzi's resources: {cure}", scope.name);
        check::remove_policy(scope).await?;
        let (name, namespace) = (&scope.name, &scope.namespace);
        let exists = cluster.is_some() || scope.kafka().await?.is_some();
        ensure!(exists, "there is no Kafka or KafkaCluster {name} in {namespace}: check the name, and -n");
        step("done", "This cluster has no takeover to revert")?;
        return Ok(Exit::Fine);
    };
    let refusals = rights::refusals(scope, &record.kafka).await?;
    if !refusals.is_empty() {
        return refuse(&refusals);
    }

    if record.revert < Some(RevertStage::WrittenBack) {
        step("write-back", "Writing changes to topics and users back to Strimzi's resources")?;
        let mut refusals = plan(scope, &record, is_confirmed).await?.refusals;
        refusals.extend(undone(&record, cluster.as_ref(), is_confirmed)?);
        if !refusals.is_empty() {
            return refuse(&refusals);
        }
        advance(scope, &mut record, RevertStage::Begun).await?;
        // Someone may have unpaused Strimzi, and it must not act until Quorate has let go.
        if record.stage > Stage::Saved {
            freeze::stop_operators(scope, &record.cluster).await?;
        }
        write(scope, &record, &plan(scope, &record, is_confirmed).await?).await?;

        step("release", "Waiting for Quorate to end its wave, and to remove its dynamic settings")?;
        release(scope).await?;
        // Until now, Quorate's topics and users could still change.
        let last = plan(scope, &record, is_confirmed).await?;
        if !last.refusals.is_empty() {
            return refuse(&last.refusals);
        }
        write(scope, &record, &last).await?;
        let users = scope.members(kinds::STRIMZI_USER, &record.watched().users).await?;
        record.dependents = as_written_back(&users);
        advance(scope, &mut record, RevertStage::WrittenBack).await?;
    }

    step("hand-back", "Deleting Quorate's resources, and leaving the pods running")?;
    if record.stage > Stage::Saved && record.revert < Some(RevertStage::HandedBack) {
        restore_resources(scope, &record).await?;
    }
    remove_resources(scope, &record).await?;
    select_as_strimzi(scope, &record).await?;
    advance(scope, &mut record, RevertStage::HandedBack).await?;

    step("resume", "Unpausing Strimzi, and waiting until it has restarted Quorate's pods")?;
    // A sync may have pruned a user since an earlier run, and the user operator would erase its password and ACLs.
    if freeze::has_placeholder(scope).await? {
        all(record.dependents.iter().map(|user| scope.create(kinds::STRIMZI_USER, &user.strimzi))).await?;
    }
    detach::undo(scope, &record).await?;
    freeze::thaw(scope, &record.watched()).await?;
    scope.wait(async || resumption(scope).await).await?;

    step("clean-up", "Removing what is left of Quorate's")?;
    clean_up(scope, &record).await?;
    Record::delete(scope).await?;
    step("done", "Strimzi runs the cluster again")?;
    Ok(Exit::Fine)
}

/// Quorate's users go next, so from then on only the record says which users there must be.
fn as_written_back(users: &[Value]) -> Vec<Dependent> {
    let staying = users.iter().filter(|user| !user.is_being_deleted());
    staying.map(|user| Dependent { strimzi: manifest_of(user), quorate: None }).collect()
}

async fn advance(scope: &Scope, record: &mut Record, stage: RevertStage) -> Result<()> {
    if record.revert >= Some(stage) {
        return Ok(());
    }
    record.revert = Some(stage);
    record.save(scope).await
}

/// Reports the changes to the `KafkaCluster`, and returns the reasons to refuse.
fn undone(record: &Record, cluster: Option<&Value>, is_confirmed: bool) -> Result<Vec<String>> {
    let Some(cluster) = cluster else { return Ok(Vec::new()) };
    let mut undone = write_back::undone(&record.cluster, cluster)?;
    if is_confirmed {
        undone.slight.append(&mut undone.grave);
    }
    if !undone.slight.is_empty() {
        say(&format!("Strimzi goes by its own resources, and so undoes the changes to {}", undone.slight.join(", ")))?;
    }
    let cure = "make the same change in Strimzi's resources and give --yes, or undo it";
    Ok(undone.grave.iter().map(|field| format!("{field} has changed since the takeover: {cure}")).collect())
}

async fn plan(scope: &Scope, record: &Record, may_erase_users: bool) -> Result<WriteBack> {
    // Strimzi may have run on since the record was saved.
    if record.stage == Stage::Saved {
        return Ok(WriteBack::default());
    }
    let (watched, cluster) = (record.watched(), scope.cluster().await?);
    let mut strimzis = scope.members(kinds::STRIMZI_TOPIC, &watched.topics).await?;
    strimzis.extend(scope.members(kinds::STRIMZI_USER, &watched.users).await?);
    strimzis.retain(|resource| !resource.is_being_deleted());
    let quorates = cluster::dependents(scope, &watched, cluster.as_ref()).await?;
    let now = Now { strimzis: &strimzis, quorates: &quorates, has_cluster: cluster.is_some(), may_erase_users };
    let mut plan = write_back::plan(record, &now);

    for manifest in &plan.writes {
        let kind = cluster::kinds_of(manifest).1;
        let found = scope.objects_in(kind, Some(manifest.namespace())).get(manifest.name()).await?;
        if found.is_some_and(|it| it.label(CLUSTER_LABEL) != Some(scope.name.as_str())) {
            let why = "Strimzi has a resource of this name for another cluster: give Quorate's another name";
            plan.refusals.push(format!("{}: {why}", cluster::key_of(manifest)));
        }
    }
    Ok(plan)
}

/// Strimzi's topic and user operators are stopped, so none of this reaches Kafka yet.
async fn write(scope: &Scope, record: &Record, plan: &WriteBack) -> Result<()> {
    if record.stage == Stage::Saved || !plan.refusals.is_empty() {
        return Ok(());
    }
    let watched = record.watched();
    freeze::unmanage_topics(scope, &watched).await?;
    for resource in &plan.deletions {
        say(&format!("deleting Strimzi's {}", cluster::key_of(resource)))?;
        scope.delete_all(cluster::kinds_of(resource).1, slice::from_ref(resource), DeleteParams::orphan()).await?;
    }
    all(plan.writes.iter().map(|manifest| write_one(scope, manifest))).await?;
    label_secrets(scope, record).await
}

async fn write_one(scope: &Scope, manifest: &Value) -> Result<()> {
    say(&format!("writing Strimzi's {}", cluster::key_of(manifest)))?;
    let kind = cluster::kinds_of(manifest).1;
    match scope.objects_in(kind, Some(manifest.namespace())).get(manifest.name()).await? {
        Some(found) if found.is_being_deleted() => scope.wait_until_gone(kind, &[found]).await?,
        Some(found) => return scope.edit(kind, &found, |it| it["spec"] = manifest["spec"].clone()).await,
        None => {}
    }
    scope.create(kind, manifest).await
}

/// The user operator sees only Secrets with these labels, and gives a user whose Secret it does not see a new password.
async fn label_secrets(scope: &Scope, record: &Record) -> Result<()> {
    let namespace = record.watched().users;
    let users = scope.members(kinds::STRIMZI_USER, &namespace).await?;
    let names =
        BTreeMap::from_iter(users.iter().map(|it| (strimzi::secret_of_user(&record.kafka, it.name()), it.name())));
    let selector = format!("{}={}", keys::KIND, kinds::USER.name);
    let mut secrets = scope.objects_in(kinds::SECRET, Some(&namespace)).list(&selector).await?;
    secrets.retain(|secret| names.get(secret.name()).is_some_and(|user| secret.label(keys::CLUSTER) == Some(*user)));
    let label = |secret: &mut Value| {
        secret.set(LABELS, CLUSTER_LABEL, &scope.name);
        secret.set(LABELS, KIND_LABEL, kinds::STRIMZI_USER.name);
    };
    scope.edit_all(kinds::SECRET, &secrets, label).await
}

async fn release(scope: &Scope) -> Result<()> {
    let Some(cluster) = scope.cluster().await?.filter(|it| !it.is_being_deleted()) else { return Ok(()) };
    cluster::annotate(scope, &cluster, keys::TAKEOVER_REVERT).await?;
    cluster::wait(scope, |takeover| takeover.phase == TakeoverPhase::Released).await
}

/// Makes again what was pruned. Without the ids in its statuses, Strimzi would take the cluster for a new one.
async fn restore_resources(scope: &Scope, record: &Record) -> Result<()> {
    for secret in &record.ca_secrets {
        scope.create(kinds::SECRET, secret).await?;
    }
    let pools = record.pools.iter().map(|pool| (kinds::POOL, pool));
    for (kind, saved) in [(kinds::KAFKA, &record.kafka)].into_iter().chain(pools) {
        let objects = scope.objects(kind);
        let leaving = objects.get(saved.name()).await?.filter(Object::is_being_deleted);
        scope.wait_until_gone(kind, leaving.as_slice()).await?;
        let mut manifest = manifest_of(saved);
        if kind == kinds::KAFKA {
            manifest.set(ANNOTATIONS, PAUSE, "true");
        }
        scope.create(kind, &manifest).await?;
        if objects.get(saved.name()).await?.is_some_and(|found| found.uid() != saved.uid()) {
            objects.merge_status(saved.name(), &identity(&saved["status"])).await?;
        }
    }
    Ok(())
}

fn identity(status: &Value) -> Value {
    let mut identity = json!({});
    for key in ["clusterId", "clusterSecurity", "nodeIds", "roles"] {
        if let Some(value) = status.get(key) {
            identity[key] = value.clone();
        }
    }
    identity
}

async fn remove_resources(scope: &Scope, record: &Record) -> Result<()> {
    // A sync may have made the KafkaCluster again.
    release(scope).await?;
    let cluster = scope.cluster().await?;
    let dependents = cluster::dependents(scope, &record.watched(), cluster.as_ref()).await?;
    // While this list exists, a KafkaCluster that is made again could revoke the users that are deleted next.
    scope.delete_named(kinds::CONFIG_MAP, &leftovers::principals_name(scope)).await?;
    all(dependents.iter().map(|dependent| remove_dependent(scope, dependent))).await?;

    scope.delete_all(kinds::CLUSTER, cluster.as_slice(), DeleteParams::orphan()).await?;
    scope.wait_until_gone(kinds::CLUSTER, cluster.as_slice()).await?;
    let sets = scope.quorates(kinds::STATEFUL_SET).await?;
    scope.delete_all(kinds::STATEFUL_SET, &sets, DeleteParams::orphan()).await?;
    scope.wait_until_gone(kinds::STATEFUL_SET, &sets).await?;

    // Where Strimzi makes no NetworkPolicy, Quorate's would shut Strimzi's operator out.
    for kind in [kinds::DEPLOYMENT, kinds::NETWORK_POLICY] {
        let mut objects = scope.quorates(kind).await?;
        objects.retain(|object| leftovers::is_quorates(object, &scope.name));
        scope.delete_all(kind, &objects, DeleteParams::background()).await?;
    }
    check::remove_policy(scope).await
}

async fn remove_dependent(scope: &Scope, dependent: &Value) -> Result<()> {
    let kind = cluster::kinds_of(dependent).0;
    scope.edit(kind, dependent, |it| drop(it.extract("finalizers", |name| name == keys::DELETE_TOPIC))).await?;
    scope.delete_all(kind, slice::from_ref(dependent), DeleteParams::orphan()).await
}

/// A broker's Service must lead to Quorate's pod now, and to Strimzi's once that replaces it.
async fn select_as_strimzi(scope: &Scope, record: &Record) -> Result<()> {
    let nodes = strimzi::nodes(&scope.name, &record.pools);
    let mut pods = scope.strimzis(kinds::POD).await?;
    pods.retain(|pod| nodes.iter().any(|node| node.pod == pod.name()));
    let label = |pod: &mut Value| {
        let name = pod.name().to_owned();
        pod.set(LABELS, ClusterLayout::STRIMZI_POD_NAME, &name);
    };
    scope.edit_all(kinds::POD, &pods, label).await?;
    let select = |service: &mut Value| {
        if let Some(pod) = remove(service, "/spec/selector", NodeMarks::POD_NAME) {
            service["spec"]["selector"][ClusterLayout::STRIMZI_POD_NAME] = pod;
        }
    };
    scope.edit_all(kinds::SERVICE, &scope.strimzis(kinds::SERVICE).await?, select).await
}

async fn resumption(scope: &Scope) -> Result<Progress> {
    let pools = scope.members(kinds::POOL, &scope.namespace).await?;
    Ok(resumed(scope.kafka().await?.as_ref(), &pools, &scope.strimzis(kinds::POD).await?))
}

fn resumed(kafka: Option<&Value>, pools: &[Value], pods: &[Value]) -> Progress {
    let Some(kafka) = kafka else { return Progress::Stalled("the Kafka has been deleted: apply it again".into()) };
    if kafka.has_flag(PAUSE) {
        return Progress::Stalled(format!("something has put {PAUSE} on the Kafka again: remove it from Git"));
    }
    let is_strimzis = |pod: &Value| {
        let mut owners = pod["metadata"]["ownerReferences"].items().iter();
        pod.is_ready() && pod.annotation(keys::REVISION).is_none() && owners.any(|it| it["kind"] == kinds::POD_SET.name)
    };
    let nodes = strimzi::nodes(kafka.name(), pools);
    let done = nodes.iter().filter(|node| named(pods, &node.pod).is_some_and(is_strimzis)).count();
    if done == nodes.len() && kafka.is_ready() && kafka.condition(PAUSED).is_none() {
        return Progress::Done;
    }
    let state = kafka.condition("NotReady").map_or("waiting for the Kafka to be Ready", |it| it["message"].text());
    Progress::Waiting(format!("{done} of {} nodes are Strimzi's: {state}", nodes.len()))
}

async fn clean_up(scope: &Scope, record: &Record) -> Result<()> {
    let used = leftovers::in_use(scope).await?;
    for kind in kinds::CHILDREN {
        let mut objects = scope.quorates(kind).await?;
        objects.retain(|object| leftovers::is_quorates(object, &scope.name));
        leftovers::delete_unused(scope, kind, objects, &used).await?;
    }
    // The StatefulSets' orphans do no harm, and a namespace's admin has no right to delete them.
    let revisions = scope.quorates(kinds::CONTROLLER_REVISION).await.unwrap_or_default();
    if let Err(error) = scope.delete_all(kinds::CONTROLLER_REVISION, &revisions, DeleteParams::background()).await {
        say(&format!("the ControllerRevisions of Quorate's StatefulSets stay: {error:#}"))?;
    }
    let unmark = |object: &mut Value| object.unset_all(&[keys::PREFIX]);
    for kind in detach::owned_kinds(&record.cluster).into_iter().chain([kinds::POD]) {
        scope.edit_all(kind, &scope.strimzis(kind).await?, unmark).await?;
    }
    scope.edit_all(kinds::SECRET, &scope.users_secrets(&record.watched().users).await?, unmark).await
}

#[test]
fn strimzi_is_back_once_it_is_ready_and_every_pod_is_its_own() {
    type Change = fn(&mut strimzi::Strimzi);
    let cases: &[(Change, &str)] = &[
        (|_| {}, "done"),
        (|it| it.pods[0].set(ANNOTATIONS, keys::REVISION, "r"), "3 of 4"),
        (|it| it.pods[0]["metadata"]["ownerReferences"] = json!([]), "3 of 4"),
        (|it| it.kafka["status"]["conditions"][0]["type"] = PAUSED.into(), "4 of 4"),
        (|it| it.kafka.set(ANNOTATIONS, PAUSE, "true"), "stalled"),
    ];
    for (change, expected) in cases {
        let mut strimzi = super::sample::strimzi();
        for pod in &mut strimzi.pods {
            pod["metadata"]["ownerReferences"] = json!([{"kind": "StrimziPodSet"}]);
        }
        change(&mut strimzi);
        let found = match resumed(Some(&strimzi.kafka), &strimzi.pools, &strimzi.pods) {
            Progress::Done => "done".to_owned(),
            Progress::Waiting(why) => why,
            Progress::Stalled(_) => "stalled".to_owned(),
        };
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_user_is_saved_for_a_rerun_unless_the_revert_has_deleted_it() {
    for (deleted_at, expected) in [(Value::Null, 1), (json!("now"), 0)] {
        let mut users = super::sample::strimzi().users;
        users[0]["metadata"]["deletionTimestamp"] = deleted_at;
        let saved = as_written_back(&users);
        assert_eq!(saved.len(), expected);
        assert!(saved.iter().all(|it| it.strimzi["spec"] == users[0]["spec"] && it.strimzi.uid().is_empty()));
    }
}
