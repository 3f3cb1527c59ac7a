//! The steps that end the way back.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write, stderr, stdin};

use anyhow::{Context, Result, ensure};
use kube::api::DeleteParams;
use quorate_api::{QuorumKind, TakeoverPhase, keys};
use quorate_kafka_config::Version;
use serde_json::Value;

use super::object::Object;
use super::progress::{Progress, refuse, say, some_of, step};
use super::record::{Record, Stage};
use super::scope::Scope;
use super::strimzi::Watched;
use super::{check, cluster, detach, freeze, guard, kinds, leftovers, rights};
use crate::Exit;

/// The first release that can make a static quorum dynamic.
const UPGRADES_QUORUM: Version = Version { major: 4, minor: 1, patch: 0 };

pub async fn run(scope: &Scope, is_confirmed: bool) -> Result<Exit> {
    let (name, namespace) = (&scope.name, &scope.namespace);
    let (cluster, kafka) = (scope.cluster().await?, scope.kafka().await?);
    if cluster.is_none() && kafka.is_some() {
        return refuse(&[format!("the cluster has not been taken over: run `{}` first", scope.command(""))]);
    }
    let cluster =
        cluster.with_context(|| format!("there is no KafkaCluster {name} in {namespace}: check the name, and -n"))?;
    let record = Record::load(scope).await?;
    let resource = record.as_ref().map(|record| &record.kafka).or(kafka.as_ref()).unwrap_or(&cluster);
    let mut refusals = rights::refusals(scope, resource).await?;
    refusals
        .extend(refusal(&cluster, record.as_ref()).map(|(why, flag)| format!("{why}: run `{}`", scope.command(flag))));
    if !refusals.is_empty() {
        return refuse(&refusals);
    }
    let watched = Watched::of(resource);
    report_uncarried(scope, &watched, record.as_ref()).await?;
    if !is_confirmed {
        confirm(scope)?;
    }

    step("close", "Ending the way back")?;
    // Strimzi may have been unpaused, and then owns again what must outlive its resources.
    freeze::stop_operators(scope, &cluster).await?;
    freeze::unmanage_topics(scope, &watched).await?;
    detach::run(scope, &cluster, record.as_ref(), &watched).await?;
    detach::release_pods(scope, &cluster).await?;
    cluster::annotate(scope, &cluster, keys::TAKEOVER_FINISHED).await?;
    cluster::wait(scope, |takeover| takeover.phase == TakeoverPhase::Finished).await?;

    step("remove", "Removing what is left of Strimzi's")?;
    remove_resources(scope, &watched).await?;
    remove_objects(scope).await?;
    freeze::keep_placeholder(scope, &cluster).await?;
    guard::keep(scope, &cluster).await?;
    Record::delete(scope).await?;

    step("quorum", "Making the quorum dynamic")?;
    let version: Version = cluster::spec_of(&cluster)?.version.parse()?;
    if version < UPGRADES_QUORUM {
        say(&format!("Kafka {version} cannot do that: upgrade to 4.1 or later, and run this again"))?;
        say("until then, controllers cannot be added or removed, or have their volumes replaced")?;
    } else {
        cluster::annotate(scope, &cluster, keys::DYNAMIC_QUORUM).await?;
        cluster::wait(scope, |takeover| takeover.quorum == Some(QuorumKind::Dynamic)).await?;
    }
    step("done", "The takeover is finished")?;
    Ok(Exit::Fine)
}

/// Why it cannot be finished now, and the flag of the command to run first.
fn refusal(cluster: &Value, record: Option<&Record>) -> Option<(&'static str, &'static str)> {
    let is_reverting = record.is_some_and(|record| record.revert.is_some());
    let has_dependents = record.is_none_or(|record| record.stage == Stage::Applied);
    match cluster::phase_of(cluster) {
        Some(TakeoverPhase::Finished) => None,
        _ if is_reverting || cluster.annotation(keys::TAKEOVER_REVERT).is_some() => {
            Some(("a revert has begun", "--revert"))
        }
        Some(TakeoverPhase::Reversible) if has_dependents => None,
        _ => Some(("the takeover has not been run to its end", "")),
    }
}

/// Strimzi's topics and users that were added while it was paused, or whose counterparts have been deleted.
/// Those in the `record` count too, since a sync may have pruned both resources.
async fn report_uncarried(scope: &Scope, watched: &Watched, record: Option<&Record>) -> Result<()> {
    let quorates = cluster::dependents(scope, watched, None).await?;
    for (kind, namespace, outcome) in [
        (kinds::STRIMZI_TOPIC, &watched.topics, "The topics stay in Kafka"),
        (kinds::STRIMZI_USER, &watched.users, "Those that had one lose their passwords and ACLs now"),
    ] {
        let mut known = scope.members(kind, namespace).await?;
        known.extend(record.into_iter().flat_map(Record::converted).filter(|it| it.kind() == kind.name).cloned());
        let names = uncarried(&known, &quorates);
        if !names.is_empty() {
            say(&format!("Quorate has no {} for {}. {outcome}", kind.name, some_of(names)))?;
        }
    }
    Ok(())
}

fn uncarried<'a>(known: &'a [Value], quorates: &[Value]) -> BTreeSet<&'a str> {
    let carried = BTreeSet::from_iter(quorates.iter().map(cluster::key_of));
    known.iter().filter(|it| !carried.contains(&cluster::key_of(it))).map(Object::name).collect()
}

fn confirm(scope: &Scope) -> Result<()> {
    ensure!(stdin().is_terminal(), "--finish ends the way back, and there is no terminal to ask on: give --yes");
    let (name, namespace) = (&scope.name, &scope.namespace);
    write!(stderr(), "After this, {namespace}/{name} cannot go back to Strimzi. Finish the takeover? [y/N] ")?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
    Ok(())
}

/// The `Kafka` goes last: a rerun needs it to find the others, and its pause covers the pools.
async fn remove_resources(scope: &Scope, watched: &Watched) -> Result<()> {
    for (kind, namespace) in [
        (kinds::STRIMZI_TOPIC, &watched.topics),
        (kinds::STRIMZI_USER, &watched.users),
        (kinds::REBALANCE, &scope.namespace),
        (kinds::POOL, &scope.namespace),
    ] {
        scope.delete_all(kind, &scope.members(kind, namespace).await?, DeleteParams::orphan()).await?;
        scope
            .wait(async || {
                let left = scope.members(kind, namespace).await?;
                Ok(Progress::until_none("Strimzi's resources to go", left.iter().filter(|it| it.is_being_deleted())))
            })
            .await?;
    }
    let kafka = scope.kafka().await?;
    scope.delete_all(kinds::KAFKA, kafka.as_slice(), DeleteParams::orphan()).await?;
    scope.wait_until_gone(kinds::KAFKA, kafka.as_slice()).await
}

async fn remove_objects(scope: &Scope) -> Result<()> {
    // Once Strimzi's NetworkPolicy has gone, this one alone would isolate a pod that Quorate's does not select.
    check::remove_policy(scope).await?;
    let used = leftovers::in_use(scope).await?;
    for kind in kinds::CHILDREN {
        let mut objects = scope.strimzis(kind).await?;
        objects.retain(|object| leftovers::is_strimzis(object, &scope.name));
        leftovers::delete_unused(scope, kind, objects, &used).await?;
    }
    Ok(())
}

#[test]
fn only_a_whole_takeover_can_be_finished() {
    use super::record::RevertStage;

    for (phase, stage, revert, flag) in [
        ("Reversible", Some(Stage::Applied), None, None),
        ("Reversible", None, None, None),
        ("Finished", None, None, None),
        ("Reversible", Some(Stage::Frozen), None, Some("")),
        ("Rolling", Some(Stage::Applied), None, Some("")),
        ("Reversible", Some(Stage::Applied), Some(RevertStage::Begun), Some("--revert")),
    ] {
        let saved = || Record::new(&super::sample::strimzi(), Value::Null, Vec::new());
        let record = stage.map(|stage| Record { stage, revert, ..saved() });
        let cluster = serde_json::json!({"status": {"takeover": {"phase": phase}}});
        assert_eq!(refusal(&cluster, record.as_ref()).map(|(_, flag)| flag), flag, "{phase}, {stage:?}");
    }
}

#[test]
fn a_user_that_quorate_lacks_is_named_once() {
    let user = |name: &str| super::sample::resource("KafkaUser", name, Value::Null);
    for (known, expected) in [(vec!["alice"], vec![]), (vec!["alice", "bob", "bob"], vec!["bob"])] {
        let known = Vec::from_iter(known.into_iter().map(user));
        assert_eq!(Vec::from_iter(uncarried(&known, &[user("alice")])), expected);
    }
}
