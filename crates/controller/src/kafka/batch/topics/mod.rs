//! The pass over all the `KafkaTopic`s of one cluster.

mod adoption;
mod converge;
mod deletion;
mod rules;

use std::collections::BTreeMap;

use quorate_api::{KafkaTopicSpec, Notice, Role, StatusReason, TopicFacts};
use quorate_clients::kafka::{TopicLayout, TopicSize};
use quorate_kafka_config::Catalog;

use self::converge::{Converger, Work};
use self::rules::Claims;
use super::cluster::{Cluster, Named, unavailable};
use super::member::{self, Member, Report, refused};
use super::unseen::Unseen;
use super::{Unsettled, bounded, write};
use crate::children::Existing;
use crate::conditions::{Standing, notice};
use crate::kafka::growth;
use crate::kafka::replica_requests::{self, Requests};
use crate::owner::Owner;
use crate::world::{ApiError, Endpoint, Kind, World};
use crate::{Options, Outcome};

const SLICE: usize = 250;

type Topic = Member<KafkaTopicSpec, TopicFacts>;

/// What one broker has.
struct Seen {
    broker: Endpoint,
    catalog: &'static Catalog,
    sizes: BTreeMap<String, TopicSize>,
    copies: BTreeMap<String, Copies>,
    /// What the cluster's spec gives a new topic.
    default_replicas: Option<usize>,
}

/// Over all of a topic's partitions. One that is on the move has more replicas for a while.
#[derive(Clone, Copy)]
struct Copies {
    fewest: usize,
    most: usize,
    fewest_in_sync: usize,
}

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let (topics, forbidden): (Vec<Topic>, _) = member::list(world, options, Kind::KafkaTopic, namespace, name).await?;
    if topics.is_empty() {
        let owner = Owner::read(world, Kind::KafkaCluster, namespace, name).await.ok().flatten();
        if let Some((owner, _)) = owner.filter(|(_, cluster)| cluster["spec"]["paused"] != true) {
            request_replicas(world, &owner, Requests::new()).await?;
        }
        return Ok(Outcome::Gone);
    }
    let named = Named::read(world, options, namespace, name).await?;
    let unseen = Unseen::among(world, options, &named, forbidden).await;
    let claims = Claims::new(&named, &topics, unseen.first());
    let seen = match &named.cluster {
        Some(cluster) => observe(world, cluster).await,
        None => Err(unavailable("it is missing")),
    };

    let (mut unsettled, mut requests) = (Unsettled::default(), Requests::new());
    let (going, staying): (Vec<_>, Vec<_>) = topics.iter().partition(|topic| topic.deleted.is_some());
    for slice in going.chunks(SLICE) {
        deletion::finish(world, &claims, &seen, slice, &mut unsettled).await;
    }
    for slice in staying.chunks(SLICE) {
        let (mut reports, mut works) = (Vec::new(), Vec::new());
        for topic in slice {
            match prepare(topic, &claims, &seen) {
                Ok(work) => works.push(work),
                Err(report) => reports.push((*topic, *report)),
            }
        }
        if let (Some(cluster), Ok(Seen { broker, catalog, .. })) = (&named.cluster, &seen) {
            Converger { world, cluster, broker, catalog }.run(&mut works).await;
        }
        requests.extend(works.iter().filter_map(Work::request));
        reports.extend(works.into_iter().map(|work| (work.topic, work.report())));

        let concluded =
            reports.into_iter().map(|(topic, report)| conclude(world, topic, report, named.cluster.as_ref()));
        bounded(concluded.collect()).await.into_iter().for_each(|is_settled| unsettled.count(!is_settled));
        tokio::task::yield_now().await;
    }
    if let (Some(cluster), Ok(_)) = (&named.cluster, &seen) {
        request_replicas(world, &cluster.owner, requests).await?;
    }
    Ok(unsettled.outcome(&named))
}

async fn request_replicas(world: &World, owner: &Owner, requests: Requests) -> Result<(), ApiError> {
    let mut existing = Existing::new(world, owner);
    existing.look_up(vec![replica_requests::name(owner)]).await?;
    let outcome = write(world, owner, Vec::from_iter(replica_requests::write(&existing, owner, requests))).await;
    outcome.map_err(|failure| ApiError::Unanswered(failure.message))
}

async fn observe(world: &World, cluster: &Cluster) -> Result<Seen, Notice> {
    cluster.pause().map_or(Ok(()), Err)?;
    let catalog = Catalog::for_version(cluster.intent.spec.version.parse().map_err(unavailable)?);
    let broker = cluster.broker()?;
    let (mut sizes, mut copies) = (BTreeMap::new(), BTreeMap::new());
    for TopicLayout { name, id, partitions } in world.batches.topics(&broker).await.map_err(unavailable)? {
        let widths = || partitions.iter().map(|partition| partition.replicas.len());
        let [fewest, most, fewest_in_sync] =
            [widths().min(), widths().max(), partitions.iter().map(|it| it.in_sync.len()).min()]
                .map(Option::unwrap_or_default);
        let [partitions, replicas] = [partitions.len(), fewest].map(|n| n.try_into().unwrap_or(i32::MAX));
        sizes.insert(name.clone(), TopicSize { id, partitions, replicas });
        copies.insert(name, Copies { fewest, most, fewest_in_sync });
    }
    let spec = &cluster.intent.spec;
    let default_replicas = growth::count(spec, growth::REPLICATION, spec.nodes_with(Role::Broker).len());
    Ok(Seen { broker, catalog, sizes, copies, default_replicas })
}

fn prepare<'a>(
    topic: &'a Topic,
    claims: &Claims<'_>,
    seen: &Result<Seen, Notice>,
) -> Result<Work<'a>, Box<Report<TopicFacts>>> {
    let facts = &topic.status.facts;
    let cluster = claims.check(topic).map_err(|standing| {
        // A cluster that returns over its volumes has the same topics, and they the same holders.
        let holds_on = matches!(standing, Standing::Reconciling(_));
        let released = TopicFacts { config_keys: facts.config_keys.clone(), ..Default::default() };
        Report::new(standing, if holds_on { facts.clone() } else { released })
    })?;
    let unchanged = |standing| Report::new(standing, facts.clone());
    let spec = topic.spec.as_ref().map_err(|problem| unchanged(refused(problem.clone())))?;
    let seen = seen.as_ref().map_err(|why| unchanged(Standing::Reconciling(why.clone())))?;
    let size = seen.sizes.get(topic.name()).copied();
    if let Some(why) = claims.doubt().filter(|_| size.is_some() && facts.topic_id.is_none()) {
        let why = notice(StatusReason::NamespaceUnreadable, format!("the topic is not adopted yet: {why}"));
        return Err(unchanged(Standing::Reconciling(why)).into());
    }
    let config = rules::validate(spec, size, facts.topic_id.is_some(), cluster, seen.catalog)
        .map_err(|problem| unchanged(refused(problem)))?;
    Ok(Work::new(topic, spec, config, size, seen.copies.get(topic.name()).copied(), seen.default_replicas))
}

/// Says whether the topic needs no further look for now.
async fn conclude(world: &World, topic: &Topic, mut report: Report<TopicFacts>, cluster: Option<&Cluster>) -> bool {
    let holds = report.facts.topic_id.is_some() && cluster.is_some();
    if let Err(failure) = deletion::set_finalizer(world, topic, holds && topic.deletes_data()).await {
        report.standing = Standing::Reconciling(failure);
    }
    let waits = cluster.is_some_and(|cluster| !cluster.paused) && matches!(report.standing, Standing::Reconciling(_));
    // A broker may have listed a topic that had just been deleted.
    let is_new = holds && report.facts.topic_id != topic.status.facts.topic_id;
    topic.report(world, report).await && !waits && !is_new
}
