//! Keeps the canary's topic spread over every broker, and tells the other tasks what the cluster looks like.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use quorate_clients::kafka::{
    AlterMode, Connection, Error, RegisteredBroker, ResponseError, TopicConfig, TopicLayout, TopicShape,
};

use crate::assignment::{assign, min_in_sync};
use crate::{Canary, settings::DEFAULT_TOPIC};

const AT_REST: Duration = Duration::from_secs(2);
const AFTER_A_CHANGE: Duration = Duration::from_millis(500);
/// Topics have no labels, so a harmless setting with a value that nobody would choose marks the canary's own.
const MARK: (&str, &str) = ("file.delete.delay.ms", "60417");
const SETTINGS: [(&str, &str); 5] = [
    MARK,
    ("cleanup.policy", "delete"),
    ("compression.type", "producer"),
    ("retention.ms", "600000"),
    ("segment.ms", "600000"),
];

#[derive(Clone, Default)]
pub struct View {
    pub brokers: Vec<RegisteredBroker>,
    pub topic: Topic,
}

#[derive(Clone, Default)]
pub enum Topic {
    #[default]
    Unseen,
    /// Someone else's, so neither changed nor written to.
    Foreign,
    Own(Arc<TopicLayout>),
}

pub async fn keep(canary: &Canary) {
    let mut last_failure = None;
    loop {
        let outcome = reconcile(canary).await;
        let pause = *outcome.as_ref().unwrap_or(&AT_REST);
        if let Err(error) = &outcome {
            canary.metrics.topic_failures.inc();
            if last_failure.as_ref() != Some(error) {
                tracing::warn!(%error, "cannot read or update the canary's topic");
            }
        }
        last_failure = outcome.err();
        tokio::time::sleep(pause).await;
    }
}

/// Returns how long to wait before the next reconcile.
async fn reconcile(canary: &Canary) -> Result<Duration, Error> {
    let mut broker = canary.client.any_broker().await?;
    let changed = observe_and_shape(canary, &mut broker).await?;
    // Any error closes the connection instead, so that a broker which is cut off from the cluster is not asked again.
    broker.release();
    Ok(if changed { AFTER_A_CHANGE } else { AT_REST })
}

async fn observe_and_shape(canary: &Canary, kafka: &mut Connection) -> Result<bool, Error> {
    let name = &canary.settings.topic;
    let mut brokers = kafka.describe_brokers().await?;
    brokers.retain(|broker| !canary.settings.leaving_brokers.contains(&broker.id));
    if brokers.is_empty() {
        return Err(Error::Incomplete("a broker"));
    }
    canary.view.send_modify(|view| {
        let departed = view.brokers.iter().filter(|old| brokers.iter().all(|new| new.id != old.id));
        departed.for_each(|broker| canary.metrics.forget(broker.id));
        view.brokers.clone_from(&brokers);
    });

    let Some(layout) = kafka.describe_topic(name).await? else {
        canary.view.send_modify(|view| view.topic = Topic::Unseen);
        let partitions = assign(&brokers, &[]);
        // Kafka refuses a new partition whose replicas are all fenced. Such a broker gets its own once it is up.
        let partitions: Vec<_> = partitions.into_iter().filter(|replicas| any_runs(&brokers, replicas)).collect();
        let config = settings(min_in_sync(&brokers, &partitions));
        kafka.create_topic(name, TopicShape::Placed(&partitions), &config).await?;
        tracing::info!(topic = name, ?partitions, "created the topic");
        return Ok(true);
    };
    let config = kafka.describe_topic_config(name).await?;
    let own = is_own(name, &config);
    canary.metrics.foreign_topic.set((!own).into());
    if !own {
        if !matches!(canary.view.borrow().topic, Topic::Foreign) {
            tracing::error!("the canary did not create {name}, and will not use it: set TOPIC to an unused name");
        }
        canary.view.send_modify(|view| view.topic = Topic::Foreign);
        return Ok(false);
    }
    let layout = Arc::new(layout);
    canary.view.send_modify(|view| view.topic = Topic::Own(layout.clone()));
    shape(canary, kafka, &brokers, &layout, &config).await
}

/// Makes the next change that the topic needs, and returns whether there was one.
async fn shape(
    canary: &Canary,
    kafka: &mut Connection,
    brokers: &[RegisteredBroker],
    layout: &TopicLayout,
    config: &TopicConfig,
) -> Result<bool, Error> {
    let name = &layout.name;
    let reassigning = kafka.reassignments(layout).await?;
    let current: Vec<_> = (layout.partitions.iter())
        .map(|partition| reassigning.get(&partition.index).unwrap_or(&partition.replicas).clone())
        .collect();
    let wanted = assign(brokers, &current);

    // `min.insync.replicas` is lowered before replicas are removed, and raised only once new ones are in the ISR.
    let arrived = layout.partitions.iter().map(|partition| {
        if reassigning.contains_key(&partition.index) { partition.in_sync.clone() } else { partition.replicas.clone() }
    });
    let minimum = min_in_sync(brokers, &arrived.chain(wanted.iter().cloned()).collect::<Vec<_>>());
    let drift: BTreeMap<_, _> = (settings(minimum).into_iter())
        .filter(|(key, value)| config.own.get(key) != Some(value))
        .map(|(key, value)| (key, Some(value)))
        .collect();
    if !drift.is_empty() {
        kafka.alter_topic_config(name, &drift, AlterMode::Apply).await?;
        tracing::info!(?drift, "configured the topic");
        return Ok(true);
    }

    let targets: BTreeMap<_, _> = (0..)
        .zip(current.iter().zip(&wanted))
        .filter(|(_, (current, wanted))| current != wanted)
        .map(|(index, (_, wanted))| (index, wanted.clone()))
        .collect();
    if !targets.is_empty() {
        if is_allowed(kafka.reassign(name, &targets).await)? {
            tracing::info!(?targets, "reassigned partitions");
            return Ok(true);
        }
        // The canary may not reassign, but its records do not matter, so it recreates the topic. It waits until no
        // broker is fenced, since a fenced one might get no partition.
        if reassigning.is_empty() && brokers.iter().all(|broker| !broker.fenced) {
            canary.view.send_modify(|view| view.topic = Topic::Unseen);
            kafka.delete_topics(&[layout.id]).await?.into_iter().collect::<Result<(), _>>()?;
            tracing::info!(?targets, "deleted the topic, to recreate it with new replicas");
            return Ok(true);
        }
        return Ok(false);
    }

    // Kafka gives new partitions as many replicas as the first one has, counting those that are being removed.
    let added: Vec<_> = wanted[current.len()..].iter().filter(|ids| any_runs(brokers, ids)).cloned().collect();
    let replicas = layout.partitions.first().map(|partition| partition.replicas.len());
    if !added.is_empty() && added.first().map(Vec::len) == replicas {
        let total = i32::try_from(current.len() + added.len()).map_err(|_| Error::Oversized)?;
        kafka.grow_topic(name, total, Some(&added)).await?;
        tracing::info!(?added, "added partitions");
        return Ok(true);
    }

    let not_preferred: Vec<_> = (layout.partitions.iter())
        .filter(|partition| !reassigning.contains_key(&partition.index))
        .filter(|partition| {
            (partition.replicas.first())
                .is_some_and(|id| partition.leader != Some(*id) && partition.in_sync.contains(id))
        })
        .map(|partition| (name.clone(), partition.index))
        .collect();
    // If the canary may not, the operator elects preferred leaders after a restart, and Kafka does every five minutes.
    Ok(!not_preferred.is_empty() && is_allowed(kafka.elect_preferred_leaders(&not_preferred).await)?)
}

/// Partition reassignments and leader elections need `Alter` on the cluster. That would also let the canary write ACLs,
/// so it is not given.
fn is_allowed(outcome: Result<(), Error>) -> Result<bool, Error> {
    match outcome {
        Err(error) if error.refusal() == Some(ResponseError::ClusterAuthorizationFailed) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn any_runs(brokers: &[RegisteredBroker], replicas: &[i32]) -> bool {
    brokers.iter().any(|broker| !broker.fenced && replicas.contains(&broker.id))
}

/// The default name is reserved, so it is the canary's even if a client's request created it.
fn is_own(name: &str, config: &TopicConfig) -> bool {
    name == DEFAULT_TOPIC || config.own.get(MARK.0).is_some_and(|value| value == MARK.1)
}

fn settings(min_in_sync: usize) -> BTreeMap<String, String> {
    let fixed = SETTINGS.iter().map(|(key, value)| (key.to_string(), value.to_string()));
    fixed.chain([("min.insync.replicas".into(), min_in_sync.to_string())]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_marked_or_reserved_topic_is_the_canarys() {
        assert!(is_own("probe", &TopicConfig { own: settings(1), ..Default::default() }));
        assert!(is_own(DEFAULT_TOPIC, &TopicConfig::default()));
        assert!(!is_own("orders", &TopicConfig { inherited: settings(1), ..Default::default() }));
    }
}
