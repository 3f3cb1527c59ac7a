//! Where replicas are to be, and whether they fit.

use std::collections::BTreeMap;

use futures::future::join_all;
use quorate_api::{Problem, Rebalance};
use quorate_planner::NodeId;
use quorate_planner::kafka::{FULL_PERCENT, Goal, Placement, Sizes};

use crate::kinds::kafka::companions::workload::Companion;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::reassignment::growth;
use crate::kinds::kafka::servers::Servers;
use crate::objects::existing::Existing;
use crate::ports::kafka::Endpoint;
use crate::reader::Reader;
use crate::text::listed;

pub fn rebalance_settings(rendered: &Rendered) -> Rebalance {
    rendered.intent.spec.rebalance.clone().unwrap_or_default()
}

/// What must move, whether or not a spread is asked for.
pub fn required_goal(rendered: &Rendered, servers: &Servers, existing: &Existing) -> Goal {
    let zone = |id: NodeId| (id, servers.registered.get(&id).cloned().flatten());
    Goal {
        brokers: rendered.staying_brokers().into_iter().map(zone).collect(),
        disks: servers.reports.iter().filter_map(|(id, report)| Some((*id, report.disk?))).collect(),
        replicas: growth::requests(rendered, servers, existing),
        lowerable: [].into(),
        spread: None,
        canary: rendered.companions.iter().find_map(Companion::canary_topic),
        batch_size: rebalance_settings(rendered).batch_size(),
        allow_unprotected: servers.kafka.allow_unprotected,
    }
}

/// Why the brokers that are to stay are too few.
pub fn too_few_brokers(rendered: &Rendered, servers: &Servers, existing: &Existing) -> Option<Problem> {
    let placement =
        servers.kafka.placement.as_ref().ok().filter(|_| !servers.kafka.brokers.is_disjoint(&rendered.leaving))?;
    let goal = required_goal(rendered, servers, existing);
    let (topics, brokers) = (listed(placement.too_wide(&goal))?, goal.brokers.len());
    let message = format!(
        "{brokers} brokers would remain, and the topics {topics} have more replicas than that: keep more brokers, or lower their replicas first"
    );
    Some(Problem::new("spec.pools", message))
}

/// Why the volumes that are to stay are too small. If that cannot be seen now, each batch is still checked.
pub async fn too_little_room(
    io: &Reader,
    rendered: &Rendered,
    servers: &Servers,
    existing: &Existing,
) -> Option<Problem> {
    let (placement, sizes) = (servers.kafka.placement.as_ref().ok()?, sizes(io, servers).await.ok()?);
    let (id, disk) = placement.fullest_target(&required_goal(rendered, servers, existing), &sizes)?;
    let message = format!(
        "the replicas of the brokers that leave would take the volume of broker {id} to {}%, and the limit is {FULL_PERCENT}%: keep more brokers, or raise storage.size first",
        disk.percent()
    );
    (disk.percent() > FULL_PERCENT).then(|| Problem::new("spec.pools", message))
}

/// Each partition's largest replica. A broker that is leaving may be dead, and is then left to the other replicas.
pub async fn sizes(io: &Reader, servers: &Servers) -> Result<Sizes, String> {
    let asked = servers.kafka.brokers.iter().filter_map(|id| Some((*id, servers.reports.get(id)?)));
    let asked = asked.map(|(id, report)| async move { (id, report.disk, io.kafka.sizes(&report.endpoint).await) });
    let mut sizes = Sizes::new();
    for (id, disk, answer) in join_all(asked.collect::<Vec<_>>()).await {
        if (disk.is_none() || answer.is_err()) && !servers.kafka.leaving.contains(&id) {
            return Err(format!("broker {id} says how full its volume is"));
        }
        for ((topic, partition), size) in answer.into_iter().flatten() {
            let largest = sizes.entry(topic).or_default().entry(partition).or_default();
            *largest = size.max(*largest);
        }
    }
    Ok(sizes)
}

/// A topic with fewer replicas than its `min.insync.replicas` takes no writes from when a replica is added until that has caught up.
/// Gives the minimum that such a topic has in effect, unless it has a setting of its own, which is left alone.
pub async fn lowerable_minimums(
    io: &Reader,
    broker: &Endpoint,
    placement: &Placement,
    goal: &Goal,
) -> BTreeMap<String, i32> {
    let narrow = goal.replicas.iter().filter_map(|(name, wanted)| {
        let topic = placement.topic(name)?;
        let fewest = topic.partitions.iter().map(|partition| partition.replicas.len()).min()?;
        (fewest < topic.min_in_sync.min(*wanted)).then_some((name.clone(), i32::try_from(fewest).ok()?))
    });
    let narrow = Vec::from_iter(narrow);
    if narrow.is_empty() {
        return BTreeMap::new();
    }
    let asked = Vec::from_iter(narrow.iter().map(|(name, _)| (name.clone(), vec![MIN_INSYNC_REPLICAS.to_owned()])));
    let configs = io.batches.topic_configs(broker, &asked).await.unwrap_or_default();
    let inherited = narrow.into_iter().zip(configs).filter(|(_, it)| it.as_ref().is_ok_and(|it| it.own.is_empty()));
    inherited.map(|(minimum, _)| minimum).collect()
}
