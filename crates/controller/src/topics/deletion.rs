//! `whenDeleted: Delete`. If the topic cannot be deleted safely or in time, it is kept and the finalizer is removed
//! anyway.

use jiff::SignedDuration;
use quorate_api::{Notice, StatusReason, keys};
use quorate_clients::kafka::ResponseError;
use serde_json::json;
use uuid::Uuid;

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::Cluster;
use crate::dependents::progress::{Unsettled, bounded};
use crate::dependents::resource::Report;
use crate::effects::direct::{send_batch, write_all};
use crate::effects::event::{Event, publish};
use crate::ports::kafka_batches::BatchChange;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::topics::observe::ObservedTopics;
use crate::topics::rules::Holders;
use crate::topics::topic::Topic;
use crate::world::World;

/// How long a deletion waits for a cluster that is down.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(120);

/// Whether the topic goes with its resource.
pub fn applies(topic: &Topic, cluster: Option<&Cluster>) -> bool {
    topic.deletes_data() && !cluster.is_some_and(Cluster::may_be_reverted)
}

pub async fn set_finalizer(world: &World, topic: &Topic, wanted: bool) -> Result<(), Notice> {
    if topic.has_finalizer() == wanted {
        return Ok(());
    }
    let others = topic.finalizers.iter().map(String::as_str).filter(|finalizer| *finalizer != keys::DELETE_TOPIC);
    let finalizers: Vec<_> = others.chain(wanted.then_some(keys::DELETE_TOPIC)).collect();
    let patch = json!({"metadata": {"resourceVersion": topic.resource_version, "finalizers": finalizers}});
    let patch = Write { kind: Kind::KafkaTopic, name: topic.owner.name.clone(), verb: Verb::Patch(patch) };
    write_all(world, &topic.owner, vec![patch]).await
}

pub async fn finish(
    world: &World,
    holders: &Holders<'_>,
    seen: &Result<ObservedTopics, Notice>,
    deleted: &[&Topic],
    unsettled: &mut Unsettled,
) {
    let (mut endings, mut deletions, mut broker) = (Vec::new(), Vec::new(), None);
    for topic in deleted.iter().filter(|topic| topic.has_finalizer()) {
        let id = topic.status.facts.topic_id.as_ref().and_then(|id| id.parse::<Uuid>().ok());
        match (holders.check(topic).ok().zip(id).filter(|_| applies(topic, holders.cluster())), seen) {
            (None, _) => endings.push((*topic, None)),
            (Some(_), _) if holders.is_wanted(topic.name()) => {
                keep(world, topic, format!("The topic {} is kept, as another KafkaTopic names it", topic.name())).await;
                endings.push((*topic, None));
            }
            (Some(_), _) if holders.possible_conflict(topic.name()).is_some() => {
                endings.push((*topic, holders.possible_conflict(topic.name())))
            }
            // The id is from the resource's status, which whoever owns its namespace may be able to write.
            (Some((_, id)), Ok(seen)) if seen.sizes.iter().any(|(name, it)| it.id == id && name != topic.name()) => {
                endings.push((*topic, None))
            }
            (Some(_), Err(why)) => endings.push((*topic, Some(why.message.clone()))),
            (Some((_, id)), Ok(seen)) => {
                broker = Some(&seen.broker);
                deletions.push((*topic, id));
            }
        }
    }
    if let Some(broker) = broker {
        let results =
            send_batch(world, broker, BatchChange::DeleteTopics(deletions.iter().map(|it| it.1).collect())).await;
        for ((topic, _), result) in deletions.into_iter().zip(results) {
            let failure = result.err().filter(|error| error.refusal() != Some(ResponseError::UnknownTopicId));
            endings.push((topic, failure.map(|error| error.to_string())));
        }
    }
    let ended = bounded(endings.into_iter().map(|(topic, failure)| end(world, topic, failure)).collect()).await;
    ended.into_iter().for_each(|has_ended| unsettled.count(!has_ended));
}

async fn end(world: &World, topic: &Topic, failure: Option<String>) -> bool {
    if let Some(cause) = failure {
        if topic.deleted.is_some_and(|since| world.reader.clock.now().duration_since(since) < LONGEST_WAIT) {
            let why = notice(StatusReason::Deleting, format!("cannot delete the topic yet: {cause}"));
            topic.report(world, Report::new(Phase::Reconciling(why), topic.status.facts.clone())).await;
            return false;
        }
        let note = format!("The topic {} may still exist, as it could not be deleted in time: {cause}", topic.name());
        keep(world, topic, note).await;
    }
    set_finalizer(world, topic, false).await.is_ok()
}

async fn keep(world: &World, topic: &Topic, why: String) {
    publish(world, &topic.owner, &Event::warning("TopicKept", why)).await;
}
