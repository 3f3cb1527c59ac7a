//! One reconcile of all the `KafkaTopic`s of a cluster.

use quorate_api::TopicFacts;

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, NamedCluster, unavailable};
use crate::dependents::progress::{Unsettled, bounded};
use crate::dependents::resource::{self, Report};
use crate::dependents::unseen::Unseen;
use crate::effects::direct::write_all;
use crate::kinds::kafka::reassignment::replica_requests::{self, Requests};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::topics::admission::Admission;
use crate::topics::apply::Converger;
use crate::topics::deletion;
use crate::topics::observe::{ObservedTopics, observe};
use crate::topics::rules::Holders;
use crate::topics::topic::Topic;
use crate::topics::work::Work;
use crate::world::World;

const SLICE: usize = 250;

pub async fn reconcile(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let (topics, forbidden): (Vec<Topic>, _) =
        resource::list(&world.reader, options, Kind::KafkaTopic, namespace, name).await?;
    if topics.is_empty() {
        let owner = Owner::read(&world.reader, Kind::KafkaCluster, namespace, name).await.ok().flatten();
        if let Some((owner, _)) = owner.filter(|(_, cluster)| cluster["spec"]["paused"] != true) {
            request_replicas(world, &owner, Requests::new()).await?;
        }
        return Ok(Outcome::Gone);
    }
    let named = NamedCluster::read(&world.reader, options, namespace, name).await?;
    let unseen = Unseen::among(&world.reader, options, &named, forbidden).await;
    let holders = Holders::new(&named, &topics, unseen.all());
    let seen = match &named.cluster {
        Some(cluster) => observe(&world.reader, cluster).await,
        None => Err(unavailable("it does not exist")),
    };
    let admission = Admission::new(&holders, &seen, &topics);

    let (mut unsettled, mut requests) = (Unsettled::default(), Requests::new());
    let (deleted, staying): (Vec<_>, Vec<_>) = topics.iter().partition(|topic| topic.deleted.is_some());
    for slice in deleted.chunks(SLICE) {
        deletion::finish(world, &holders, &seen, slice, &mut unsettled).await;
    }
    for slice in staying.chunks(SLICE) {
        let (mut reports, mut works) = (Vec::new(), Vec::new());
        for topic in slice {
            match admission.admit(topic) {
                Ok(work) => works.push(work),
                Err(report) => reports.push((*topic, *report)),
            }
        }
        if let (Some(cluster), Ok(ObservedTopics { broker, catalog, .. })) = (&named.cluster, &seen) {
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
    let mut existing = Existing::new(&world.reader, owner);
    existing.look_up(&world.reader, vec![replica_requests::name(owner)]).await?;
    let outcome = write_all(world, owner, Vec::from_iter(replica_requests::write(&existing, owner, requests))).await;
    outcome.map_err(|failure| ApiError::Unanswered(failure.message))
}

/// Sets the finalizer and writes the status. Returns `false` if the topic must be reconciled again soon.
async fn conclude(world: &World, topic: &Topic, mut report: Report<TopicFacts>, cluster: Option<&Cluster>) -> bool {
    let holds = report.facts.topic_id.is_some() && cluster.is_some();
    if let Err(failure) = deletion::set_finalizer(world, topic, holds && deletion::applies(topic, cluster)).await {
        report.phase = Phase::Reconciling(failure);
    }
    let waits = cluster.is_some_and(|cluster| !cluster.paused) && matches!(report.phase, Phase::Reconciling(_));
    // A new topic id is checked once more, since a broker may still have listed a topic that had just been deleted.
    let is_new = holds && report.facts.topic_id != topic.status.facts.topic_id;
    topic.report(world, report).await && !waits && !is_new
}
