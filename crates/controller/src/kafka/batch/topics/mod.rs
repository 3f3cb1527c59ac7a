//! The pass over all the `KafkaTopic`s of one cluster.

mod converge;
mod deletion;
mod rules;

use std::collections::BTreeMap;

use quorate_api::{KafkaTopicSpec, Notice, TopicFacts};
use quorate_clients::kafka::{TopicLayout, TopicSize};
use quorate_kafka_config::Catalog;

use self::converge::{Converger, Work};
use self::rules::Claims;
use super::cluster::{Cluster, Named, unavailable};
use super::member::{self, Member, Report, refused};
use super::{Unsettled, bounded};
use crate::conditions::Standing;
use crate::world::{ApiError, Endpoint, Kind, World};
use crate::{Options, Outcome};

const SLICE: usize = 250;

type Topic = Member<KafkaTopicSpec, TopicFacts>;

/// What one broker has.
struct Seen {
    broker: Endpoint,
    catalog: &'static Catalog,
    sizes: BTreeMap<String, TopicSize>,
}

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let topics: Vec<Topic> = member::list(world, options, Kind::KafkaTopic, namespace, name).await?;
    if topics.is_empty() {
        return Ok(Outcome::Gone);
    }
    let named = Named::read(world, options, namespace, name).await?;
    let claims = Claims::new(&named, &topics);
    let seen = match &named.cluster {
        Some(cluster) => observe(world, cluster).await,
        None => Err(unavailable("it is missing")),
    };

    let mut unsettled = Unsettled::default();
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
        reports.extend(works.into_iter().map(|work| (work.topic, work.report())));

        let concluded =
            reports.into_iter().map(|(topic, report)| conclude(world, topic, report, named.cluster.as_ref()));
        bounded(concluded.collect()).await.into_iter().for_each(|is_settled| unsettled.count(!is_settled));
        tokio::task::yield_now().await;
    }
    Ok(unsettled.outcome(&named))
}

async fn observe(world: &World, cluster: &Cluster) -> Result<Seen, Notice> {
    cluster.pause().map_or(Ok(()), Err)?;
    let catalog = Catalog::for_version(cluster.intent.spec.version.parse().map_err(unavailable)?);
    let broker = cluster.broker()?;
    let size = |topic: TopicLayout| {
        // A partition that is on the move has more for a while.
        let replicas = topic.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or_default();
        let [partitions, replicas] = [topic.partitions.len(), replicas].map(|n| n.try_into().unwrap_or(i32::MAX));
        (topic.name, TopicSize { id: topic.id, partitions, replicas })
    };
    let sizes = world.batches.topics(&broker).await.map_err(unavailable)?.into_iter().map(size).collect();
    Ok(Seen { broker, catalog, sizes })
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
    let config = rules::validate(spec, size, cluster, seen.catalog).map_err(|problem| unchanged(refused(problem)))?;
    Ok(Work::new(topic, spec, config, size))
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
