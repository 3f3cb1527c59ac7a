//! The steps of a takeover.

use std::collections::BTreeSet;
use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use quorate_api::TakeoverPhase::{Finished, Observed, Reversible, Rolling};
use serde_json::Value;

use super::check::{self, Choices, Mode};
use super::object::{Object, named};
use super::progress::{Progress, refuse, say, some_of, step};
use super::record::{Record, Stage};
use super::scope::{Scope, all};
use super::strimzi::Watched;
use super::{cluster, conversion, detach, freeze, kinds, rights};
use crate::Exit;

const FREEZE: &str = "Pausing Strimzi for this cluster, and stopping its topic and user operators";
const DETACH: &str = "Taking Strimzi's owner references off the volumes, Services and Secrets";
const ADOPT: &str = "Handing the running pods to Quorate";

pub async fn run(scope: &Scope, choices: &Choices) -> Result<Exit> {
    let record = Record::load(scope).await?;
    if let Some(cluster) = scope.cluster().await?.filter(cluster::is_finished) {
        return stop_strimzi_again(scope, &cluster, record.as_ref()).await;
    }
    let mut record = match record {
        Some(record) if record.revert.is_some() => {
            return refuse(&[format!("a revert has begun: run `{}` to its end first", scope.command("--revert"))]);
        }
        Some(record) if check::has_begun(scope, &record).await? => {
            let refusals = rights::refusals(scope, &record.kafka).await?;
            if !refusals.is_empty() {
                return refuse(&refusals);
            }
            if choices.image.is_some() || choices.cluster.is_some() {
                say("going on with the KafkaCluster that was saved: --image and -f no longer count")?;
                say(&format!("to change it once it exists: {}", edit_command(scope)))?;
            }
            record
        }
        _ => match check_and_save(scope, choices).await? {
            Some(record) => record,
            None => return Ok(Exit::Refused),
        },
    };
    let watched = record.watched();

    step("freeze", FREEZE)?;
    freeze::stop_operators(scope, &record.cluster).await?;
    if record.stage == Stage::Saved {
        save_frozen(scope, &mut record).await?;
    }
    freeze::unmanage_topics(scope, &watched).await?;

    step("detach", DETACH)?;
    detach::run(scope, &record.cluster, Some(&record), &watched).await?;

    step("observe", "Creating the KafkaCluster, and waiting until the operator has seen every node")?;
    scope.create(kinds::CLUSTER, &record.cluster).await?;
    cluster::wait(scope, |it| matches!(it.phase, Observed | Rolling | Reversible | Finished)).await?;
    check::remove_policy(scope).await?;

    step("adopt", ADOPT)?;
    detach::release_pods(scope, &record.cluster).await?;

    step("roll", "Restarting each node once")?;
    if let Err(error) = cluster::wait(scope, |it| matches!(it.phase, Reversible | Finished) && !it.contested).await {
        say(&format!("to correct the spec: {}", edit_command(scope)))?;
        say(&format!("to give it back: {}", scope.command("--revert")))?;
        return Err(error);
    }

    step("apply", "Creating Quorate's topics and users")?;
    if record.stage < Stage::Applied {
        all(record.converted().map(|manifest| scope.create(cluster::kinds_of(manifest).0, manifest))).await?;
        record.stage = Stage::Applied;
        record.save(scope).await?;
    }
    let keys = BTreeSet::from_iter(record.converted().map(cluster::key_of));
    scope.wait(async || Ok(adoption(&cluster::dependents(scope, &watched, None).await?, &keys))).await?;

    step("done", "Quorate runs the cluster, and the way back is open")?;
    say(&format!("to give it back: {}", scope.command("--revert")))?;
    say(&format!("to end the way back: {}", scope.command("--finish")))?;
    Ok(Exit::Fine)
}

fn edit_command(scope: &Scope) -> String {
    format!("kubectl edit kafkacluster {} -n {}", scope.name, scope.namespace)
}

/// `None` if it is refused.
async fn check_and_save(scope: &Scope, choices: &Choices) -> Result<Option<Record>> {
    step("check", "Reading Strimzi's resources, and asking the operator what it would do")?;
    let checked = check::check(scope, choices, Mode::Real).await?;
    stdout().write_all(checked.report()?.as_bytes())?;
    match checked.record {
        Some(record) if checked.refusals.is_empty() => {
            step("save", "Saving Strimzi's resources and CAs")?;
            record.save(scope).await?;
            Ok(Some(record))
        }
        Some(_) => check::remove_policy(scope).await.map(|()| None),
        None => Ok(None),
    }
}

/// Strimzi ran on between the check and the freeze, so its resources are read once more.
async fn save_frozen(scope: &Scope, record: &mut Record) -> Result<()> {
    let start_over = format!("run `{}`, and then the takeover again", scope.command("--revert"));
    let (kafka, pools) = (scope.kafka().await?, scope.members(kinds::POOL, &scope.namespace).await?);
    let is_as_saved = |saved: &Value, now: Option<&Value>| now.is_some_and(|now| now["spec"] == saved["spec"]);
    ensure!(
        is_as_saved(&record.kafka, kafka.as_ref())
            && pools.len() == record.pools.len()
            && record.pools.iter().all(|pool| is_as_saved(pool, named(&pools, pool.name()))),
        "the Kafka or its pools have changed since they were checked: {start_over}"
    );
    let watched = record.watched();
    let mut topics = scope.members(kinds::STRIMZI_TOPIC, &watched.topics).await?;
    topics.retain(|topic| !topic.is_being_deleted());
    let users = scope.members(kinds::STRIMZI_USER, &watched.users).await?;
    let (dependents, findings) = conversion::dependents(&record.kafka, &topics, &users);
    ensure!(
        findings.refusals.is_empty(),
        "{}. Correct that and run this again, or {start_over}",
        some_of(&findings.refusals)
    );
    (record.dependents, record.stage) = (dependents, Stage::Frozen);
    record.save(scope).await
}

/// `keys` are those of the topics and users that the takeover has made.
fn adoption(dependents: &[Value], keys: &BTreeSet<String>) -> Progress {
    let is_pending = |it: &&Value| !(it.is_ready() && it.is_current()) && keys.contains(&cluster::key_of(it));
    let pending = Vec::from_iter(dependents.iter().filter(is_pending));
    let stalls = Vec::from_iter(pending.iter().filter_map(|it| {
        let stall = it.condition("Stalled")?;
        Some(format!("{}: {}", cluster::key_of(it), stall["message"].text()))
    }));
    if !stalls.is_empty() && stalls.len() == pending.len() {
        return Progress::Stalled(some_of(stalls));
    }
    Progress::until_none("topics and users to be Ready", pending)
}

/// For a finished takeover whose old resources have been put back.
async fn stop_strimzi_again(scope: &Scope, cluster: &Value, record: Option<&Record>) -> Result<Exit> {
    let kafka = scope.kafka().await?;
    let resource = record.map(|record| &record.kafka).or(kafka.as_ref()).unwrap_or(cluster);
    let refusals = rights::refusals(scope, resource).await?;
    if !refusals.is_empty() {
        return refuse(&refusals);
    }
    let watched = Watched::of(resource);
    step("freeze", FREEZE)?;
    freeze::stop_operators(scope, cluster).await?;
    freeze::unmanage_topics(scope, &watched).await?;
    step("detach", DETACH)?;
    detach::run(scope, cluster, record, &watched).await?;
    step("adopt", ADOPT)?;
    detach::release_pods(scope, cluster).await?;
    step("done", "The takeover is finished, and Strimzi does not act on the cluster")?;
    if kafka.is_some() {
        say(&format!("to remove Strimzi's resources: {}", scope.command("--finish")))?;
    }
    Ok(Exit::Fine)
}
