//! What the reconcile of a cluster's topics would do, by its own rules and its own diff.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Change, ChangeAction, Destructive, DestructiveReason, Effect, Notice, StatusReason};
use quorate_clients::kafka::{NewTopic, ResponseError};
use quorate_kafka_config::{Catalog, tiered};

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, NamedCluster, failure, unavailable};
use crate::dependents::resource;
use crate::dependents::unseen::Unseen;
use crate::kinds::kafka::config::size_keys::{self, MIN_INSYNC_REPLICAS};
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kubernetes::{ApiError, Kind};
use crate::previews::dependents::{Effects, Scope, conclude, unobserved};
use crate::previews::question::Asked;
use crate::previews::{remote_data, retention};
use crate::reader::Reader;
use crate::text::listed;
use crate::topics::admission::Admission;
use crate::topics::adoption;
use crate::topics::apply::batch_length;
use crate::topics::diff::{FoundTopic, TopicChange, diff};
use crate::topics::observe::{ObservedTopics, observe};
use crate::topics::rules::Holders;
use crate::topics::topic::Topic;
use crate::topics::work::Work;

const TOPICS_PER_REQUEST: usize = 250;

pub async fn preview(scope: &Scope<'_>, mut asked: Vec<Asked<Topic>>) -> Result<Vec<Effect>, ApiError> {
    let (io, (namespace, name)) = (scope.io, scope.cluster);
    let (mut topics, forbidden): (Vec<Topic>, _) =
        resource::list(io, scope.options, Kind::KafkaTopic, namespace, name).await?;
    let mut named = scope.stored_cluster().await?;
    let destroyed = preview_deletions(&named, &mut topics, &mut asked);
    let mut effects = Effects::applying(scope.namespace, &mut topics, asked);
    let state = scope.propose(&mut named);

    let mut seen = match named.admitting(scope.namespace).ok() {
        Some(cluster) if state.is_new => without_topics(cluster),
        Some(cluster) => observe(io, cluster).await,
        None => Err(unavailable("it does not take topics from this namespace")),
    };
    if let Ok(seen) = &mut seen {
        seen.sizes.retain(|name, _| !destroyed.contains(name));
        seen.replica_counts.retain(|name, _| !destroyed.contains(name));
        seen.own_min_isrs.retain(|name, _| !destroyed.contains(name));
    }
    let unseen = Unseen::among(io, scope.options, &named, forbidden).await;
    let holders = Holders::new(&named, &topics, unseen.all());
    let admission = Admission::new(&holders, &seen, &topics);

    let mut works = Vec::new();
    for topic in &topics {
        let Some(effect) = effects.get_mut(&topic.owner) else { continue };
        match admission.admit(topic).map_err(|report| report.phase) {
            Ok(work) => works.push(work),
            Err(Phase::Reconciling(why)) if why.reason != StatusReason::ClusterMissing => unobserved(effect, why),
            Err(phase) => conclude(effect, phase),
        }
    }
    if let (Some(cluster), Ok(seen)) = (&named.cluster, &seen) {
        let mut previewer = Previewer { io, cluster, seen, is_running: !state.is_new, with_records: None };
        let mut rest = works.as_slice();
        while !rest.is_empty() {
            let length = batch_length(rest, cluster.default_partitions()).min(TOPICS_PER_REQUEST);
            previewer.preview(&rest[..length], &mut effects).await;
            rest = &rest[length..];
        }
    }
    Ok(effects.finish(&state))
}

/// Returns the topics that Kafka would delete. Nothing else in the files counts here, not even a new resource that
/// would take the topic over, since the deletion may be applied first.
fn preview_deletions(named: &NamedCluster<'_>, stored: &mut [Topic], asked: &mut [Asked<Topic>]) -> BTreeSet<String> {
    let deleted = Vec::from_iter(asked.iter_mut().filter(|it| it.effect.is_deleted));
    let times = BTreeMap::from_iter(deleted.iter().map(|it| (it.resource.owner.uid.clone(), it.resource.deleted)));
    for topic in stored.iter_mut() {
        topic.deleted = times.get(&topic.owner.uid).copied().unwrap_or(topic.deleted);
    }
    let (holders, mut destroyed) = (Holders::new(named, stored, std::iter::empty()), BTreeSet::new());
    for Asked { effect, resource: topic } in deleted {
        let name = topic.name();
        if topic.status.facts.topic_id.is_none() {
            continue;
        }
        if topic.has_finalizer() && topic.deletes_data() && holders.check(topic).is_ok() && !holders.is_wanted(name) {
            let message = format!("the topic {name} is deleted with all its records, as it has whenDeleted: Delete");
            effect.destructive.push(Destructive::new(DestructiveReason::TopicDeleted, [name], message));
            effect.push(Change::new(ChangeAction::DeleteTopic, [name], format!("delete the topic {name}")));
            destroyed.insert(name.to_owned());
        } else {
            let message = format!("the topic {name} and its records stay in Kafka");
            effect.push(Change::new(ChangeAction::KeepTopic, [name], message));
        }
    }
    destroyed
}

/// What a cluster has when it first runs. It has no broker yet, and none is asked.
fn without_topics(cluster: &Cluster) -> Result<ObservedTopics, Notice> {
    let spec = &cluster.intent.spec;
    let default = |key: &str| size_keys::count(spec, key, cluster.broker_count());
    Ok(ObservedTopics {
        broker: Endpoint::default(),
        catalog: Catalog::for_version(spec.version.parse().map_err(unavailable)?),
        sizes: BTreeMap::new(),
        replica_counts: BTreeMap::new(),
        default_replicas: default(size_keys::REPLICATION),
        default_min_isr: default(MIN_INSYNC_REPLICAS),
        own_min_isrs: BTreeMap::new(),
    })
}

struct Previewer<'a> {
    io: &'a Reader,
    cluster: &'a Cluster,
    seen: &'a ObservedTopics,
    is_running: bool,
    /// Read only when an adoption depends on it, and then once.
    with_records: Option<Option<BTreeSet<String>>>,
}

impl Previewer<'_> {
    async fn preview(&mut self, works: &[Work<'_>], effects: &mut Effects<'_>) {
        let mut diffs = Vec::new();
        let found = self.find(works).await;
        for (work, found) in works.iter().zip(found) {
            match (found, effects.get_mut(&work.topic.owner)) {
                (Ok(mut found), _) => {
                    let change = self.diff(work, &mut found).await;
                    diffs.push(TopicDiff { work, found, change });
                }
                (Err(error), Some(effect)) => unobserved(effect, unavailable(error)),
                (Err(_), None) => {}
            }
        }
        let mut failures = if self.is_running { self.validate(&diffs).await } else { BTreeMap::new() };
        for diff in diffs {
            let Some(effect) = effects.get_mut(&diff.work.topic.owner) else { continue };
            if let Some(failure) = failures.remove(diff.work.topic.name()) {
                conclude(effect, failure);
            }
            if effect.refusals.is_empty() {
                diff.describe(effect, self.cluster);
            }
        }
    }

    /// For each topic, `None` if it does not exist.
    async fn find(&self, works: &[Work<'_>]) -> Vec<Result<Option<FoundTopic>, KafkaError>> {
        let mut asked = Vec::new();
        for work in works.iter().filter(|work| work.size.is_some()) {
            let mut keys = BTreeSet::from(retention::KEYS.map(|(key, _)| key.to_owned()));
            keys.insert(tiered::TOPIC_ENABLE.to_owned());
            keys.extend(work.config.keys().chain(&work.topic.status.facts.config_keys).cloned());
            asked.push((work.name(), Vec::from_iter(keys)));
        }
        let configs = if asked.is_empty() {
            Ok(Vec::new())
        } else {
            self.io.batches.topic_configs(&self.seen.broker, &asked).await
        };
        let mut configs = configs.unwrap_or_else(|error| vec![Err(error); asked.len()]).into_iter();
        let found = works.iter().map(|work| {
            let Some(size) = work.size else { return Ok(None) };
            let config = configs.next().unwrap_or(Err(KafkaError::Closed))?;
            Ok(Some(FoundTopic { partitions: size.partitions, config, may_have_records: true }))
        });
        found.collect()
    }

    async fn diff(&mut self, work: &Work<'_>, found: &mut Option<FoundTopic>) -> TopicChange {
        let change = diff(&work.wanted(), found.as_ref(), self.seen.catalog);
        let (TopicChange::Unconfirmed(_), Some(topic)) = (&change, found) else { return change };
        if self.with_records.is_none() {
            self.with_records = Some(adoption::topics_with_records(self.io, self.cluster).await);
        }
        if let Some(Some(with_records)) = &self.with_records {
            topic.may_have_records = with_records.contains(work.topic.name());
        }
        diff(&work.wanted(), Some(topic), self.seen.catalog)
    }

    /// Why Kafka would not take a change, by topic.
    async fn validate(&self, diffs: &[TopicDiff<'_>]) -> BTreeMap<String, Phase> {
        let (mut new, mut configs) = (Vec::new(), Vec::new());
        for TopicDiff { work, change, .. } in diffs {
            match change {
                TopicChange::Create => {
                    new.push(NewTopic { name: work.name(), shape: work.shape, config: work.config.clone() });
                }
                TopicChange::Update { config, .. } if !config.is_empty() => configs.push((work.name(), config.clone())),
                _ => {}
            }
        }
        let (dry_runs, broker, mut failures) = (&self.io.kafka_dry_runs, &self.seen.broker, BTreeMap::new());
        if !new.is_empty() {
            let results = dry_runs.validate_new_topics(broker, &new).await;
            failures.extend(failed("create the topic", new.into_iter().map(|topic| topic.name).collect(), results));
        }
        if !configs.is_empty() {
            let results = dry_runs.validate_topic_configs(broker, &configs).await;
            failures.extend(failed("apply spec.config", configs.into_iter().map(|(name, _)| name).collect(), results));
        }
        failures
    }
}

fn failed(
    what: &str,
    names: Vec<String>,
    results: Result<Vec<Result<(), KafkaError>>, KafkaError>,
) -> Vec<(String, Phase)> {
    let results = results.unwrap_or_else(|error| vec![Err(error); names.len()]);
    let failures = names.into_iter().zip(results).filter_map(|(name, result)| {
        // A topic that the same files delete and make again exists for now.
        let error = result.err().filter(|error| error.refusal() != Some(ResponseError::TopicAlreadyExists))?;
        Some((name, failure(what, &error)))
    });
    failures.collect()
}

struct TopicDiff<'a> {
    work: &'a Work<'a>,
    found: Option<FoundTopic>,
    change: TopicChange,
}

impl TopicDiff<'_> {
    fn describe(&self, effect: &mut Effect, cluster: &Cluster) {
        let (work, name) = (self.work, self.work.topic.name());
        match (&self.change, &self.found) {
            (TopicChange::Unconfirmed(harms), _) => conclude(effect, adoption::unconfirmed(harms)),
            (TopicChange::Update { config, partitions }, Some(found)) => {
                if work.size.map(|size| size.id.to_string()) != work.topic.status.facts.topic_id {
                    effect.push(Change::new(ChangeAction::AdoptTopic, [name], format!("adopt the topic {name}")));
                }
                if let Some(keys) = listed(config.keys()) {
                    effect.push(Change::new(ChangeAction::SetConfig, config.keys(), format!("config {keys}")));
                    effect.destructive.extend(retention::of_topic(&found.config, config, &cluster.intent.spec));
                    effect.destructive.extend(remote_data::of_topic(&found.config, config));
                }
                if let Some(total) = *partitions {
                    let message = format!("raise its partitions from {} to {total}", found.partitions);
                    effect.push(Change::new(ChangeAction::AddPartitions, [name], message));
                    effect.destructive.extend(retention::of_growth(&found.config, config, found.partitions, total));
                }
                self.describe_replicas(effect);
            }
            _ => {
                effect.push(Change::new(ChangeAction::CreateTopic, [name], format!("create the topic {name}")));
                effect.destructive.extend(retention::of_new_topic(&work.config));
            }
        }
    }

    fn describe_replicas(&self, effect: &mut Effect) {
        let (name, Some(wanted), Some(counts)) = (self.work.topic.name(), self.work.replicas, self.work.replica_counts)
        else {
            return;
        };
        // A partition has extra replicas while it is being reassigned, so the fewest are the topic's own number.
        let current = counts.fewest;
        if wanted != current {
            let message = format!("reassign its partitions from {current} to {wanted} replicas");
            effect.push(Change::new(ChangeAction::ReassignPartitions, [name], message));
        }
        if wanted < current && effect.is_edited() {
            let message = format!("its replicas fall from {current} to {wanted}, so fewer lost disks lose its records");
            effect.destructive.push(Destructive::new(DestructiveReason::ReplicasLowered, [name], message));
        }
    }
}
