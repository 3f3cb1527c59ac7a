//! Where replicas are to be, and whether they fit.

use std::collections::BTreeMap;

use futures::future::join_all;
use quorate_api::{Problem, Rebalance};
use quorate_planner::NodeId;
use quorate_planner::kafka::{Disk, FULL_PERCENT, Goal, Placement, Sizes};

use crate::kinds::kafka::companions::workload::Companion;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::reassignment::growth;
use crate::kinds::kafka::servers::Servers;
use crate::objects::existing::Existing;
use crate::ports::kafka::Endpoint;
use crate::reader::Reader;
use crate::text::{counted, listed};

pub fn rebalance_settings(rendered: &Rendered) -> Rebalance {
    rendered.intent.spec.rebalance.clone().unwrap_or_default()
}

/// The reassignments that are needed even with no rebalance: off leaving brokers, and to a new replication factor.
pub fn required_goal(rendered: &Rendered, servers: &Servers, existing: &Existing) -> Goal {
    let zone = |id: NodeId| (id, servers.registered.get(&id).cloned().flatten());
    Goal {
        brokers: rendered.staying_brokers().into_iter().map(zone).collect(),
        disks: servers.reports.iter().filter_map(|(id, report)| Some((*id, report.directories.roomiest()?))).collect(),
        replicas: growth::requests(rendered, servers, existing),
        lowerable: [].into(),
        spread: None,
        canary: rendered.companions.iter().find_map(Companion::canary_topic),
        batch_size: rebalance_settings(rendered).batch_size(),
        allow_unprotected: servers.kafka.allow_unprotected,
    }
}

/// The broker that is fullest once all required reassignments are done. Over several batches all its volumes fill.
pub fn fullest_target(placement: &Placement, goal: &Goal, servers: &Servers, sizes: &Sizes) -> Option<(NodeId, Disk)> {
    let disks = servers.reports.iter().filter_map(|(id, report)| Some((*id, report.directories.combined()?)));
    placement.fullest_target(&Goal { disks: disks.collect(), ..goal.clone() }, sizes)
}

/// Refuses a scale-down to fewer brokers than some topic has replicas.
pub fn too_few_brokers(rendered: &Rendered, servers: &Servers, existing: &Existing) -> Option<Problem> {
    let placement =
        servers.kafka.placement.as_ref().ok().filter(|_| !servers.kafka.brokers.is_disjoint(&rendered.leaving))?;
    let goal = required_goal(rendered, servers, existing);
    let (topics, brokers) = (listed(placement.too_wide(&goal))?, counted(goal.brokers.len(), "broker"));
    let message = format!(
        "{brokers} would remain, and the topics {topics} have more replicas than that: keep more brokers, or lower those topics' replication factor first"
    );
    Some(Problem::new("spec.pools", message))
}

/// Refuses a scale-down whose replicas would not fit on the remaining volumes. If the sizes cannot be read now, it is
/// accepted, since each batch is checked again.
pub async fn too_little_room(
    io: &Reader,
    rendered: &Rendered,
    servers: &Servers,
    existing: &Existing,
) -> Option<Problem> {
    let (placement, sizes) = (servers.kafka.placement.as_ref().ok()?, sizes(io, servers).await.ok()?);
    let (id, disk) = fullest_target(placement, &required_goal(rendered, servers, existing), servers, &sizes)?;
    let message = format!(
        "the replicas of the brokers that leave would take the volume of {} to {}%, and the limit is {FULL_PERCENT}%: keep more brokers, or raise storage.size first",
        rendered.pod_names().of(id),
        disk.percent()
    );
    (disk.percent() > FULL_PERCENT).then(|| Problem::new("spec.pools", message))
}

/// The size of each partition's largest replica, or else the broker that did not report. A leaving broker need not
/// report, since it may be down for good.
pub async fn sizes(io: &Reader, servers: &Servers) -> Result<Sizes, NodeId> {
    let asked = servers.kafka.brokers.iter().filter_map(|id| Some((*id, servers.reports.get(id)?)));
    let asked = asked
        .map(|(id, report)| async move { (id, report.directories.roomiest(), io.kafka.sizes(&report.endpoint).await) });
    let mut sizes = Sizes::new();
    for (id, disk, answer) in join_all(asked.collect::<Vec<_>>()).await {
        if (disk.is_none() || answer.is_err()) && !servers.kafka.leaving.contains(&id) {
            return Err(id);
        }
        for ((topic, partition), size) in answer.into_iter().flatten() {
            let largest = sizes.entry(topic).or_default().entry(partition).or_default();
            *largest = size.max(*largest);
        }
    }
    Ok(sizes)
}

/// Kafka caps `min.insync.replicas` at a partition's number of replicas. So if a topic has fewer replicas than that
/// setting, adding one stops `acks=all` writes until it has caught up.
///
/// Returns the capped value of each such topic, to be set on it during the batch. A topic that has its own
/// `min.insync.replicas` is left alone.
pub async fn lowerable_min_isrs(
    io: &Reader,
    broker: &Endpoint,
    placement: &Placement,
    goal: &Goal,
) -> BTreeMap<String, i32> {
    let below_min_isr = goal.replicas.iter().filter_map(|(name, wanted)| {
        let topic = placement.topic(name)?;
        let fewest = topic.partitions.iter().map(|partition| partition.replicas.len()).min()?;
        (fewest < topic.min_in_sync.min(*wanted)).then_some((name.clone(), i32::try_from(fewest).ok()?))
    });
    let below_min_isr = Vec::from_iter(below_min_isr);
    if below_min_isr.is_empty() {
        return BTreeMap::new();
    }
    let asked =
        Vec::from_iter(below_min_isr.iter().map(|(name, _)| (name.clone(), vec![MIN_INSYNC_REPLICAS.to_owned()])));
    let configs = io.batches.topic_configs(broker, &asked).await.unwrap_or_default();
    let inherited =
        below_min_isr.into_iter().zip(configs).filter(|(_, it)| it.as_ref().is_ok_and(|it| it.own.is_empty()));
    inherited.map(|(minimum, _)| minimum).collect()
}
