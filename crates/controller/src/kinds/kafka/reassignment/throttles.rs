//! The throttles that keep a batch of reassignments from taking the brokers' bandwidth.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use quorate_api::{Notice, PartitionReassignment, RebalanceStatus, StatusReason};
use quorate_clients::kafka::{ConfigChanges, ConfigTarget};
use quorate_planner::{NodeId, Nodes};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::kinds::kafka::servers::Servers;
use crate::ports::kafka::{Endpoint, KafkaChange};

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];

const REPLICAS: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

const LEEWAY: SignedDuration = SignedDuration::from_mins(5);

/// Kafka charges every follower's fetches to the throttle, so one that is too low leaves a new replica behind for ever.
pub fn slowness(record: &RebalanceStatus, now: Timestamp) -> Option<Notice> {
    let expected = SignedDuration::from_secs(record.bytes?.checked_div(record.throttle?)?);
    let message = "a batch of partition reassignments is taking far longer than its size calls for: raise spec.rebalance.throttle above the write rate of those partitions times their replicas, or lower spec.rebalance.maxMoves";
    let is_late =
        now.duration_since(record.throttled_since.as_ref()?.0) > expected.saturating_mul(2).saturating_add(LEEWAY);
    is_late.then(|| notice(StatusReason::ReassignmentSlow, message))
}

/// Limits the copying of these reassignments to `rate` and lowers their `min.insync.replicas`, or takes both back.
pub fn set_throttles(
    servers: &Servers,
    moves: &[PartitionReassignment],
    rate: Option<i64>,
    broker: &Endpoint,
) -> Vec<Action> {
    let mut lists = BTreeMap::<&String, [Vec<String>; 2]>::new();
    for PartitionReassignment { topic, partition, from, to, .. } in moves {
        let [sources, targets] = lists.entry(topic).or_default();
        sources.extend(from.iter().map(|id| format!("{partition}:{id}")));
        targets.extend(to.iter().filter(|id| !from.contains(id)).map(|id| format!("{partition}:{id}")));
    }
    let topics = lists.into_iter().map(|(topic, lists)| {
        let values = lists.map(|list| rate.filter(|_| !list.is_empty()).map(|_| list.join(",")));
        let minimum = moves.iter().find_map(|step| step.minimum.filter(|_| step.topic == *topic));
        let minimum = minimum.map(|it| (MIN_INSYNC_REPLICAS.to_owned(), rate.map(|_| it.to_string())));
        (topic.clone(), REPLICAS.map(str::to_owned).into_iter().zip(values).chain(minimum).collect())
    });
    let rates: ConfigChanges = RATES.map(|key| (key.to_owned(), rate.map(|rate| rate.to_string()))).into();
    let involved: Nodes = moves.iter().flat_map(|step| step.from.iter().chain(&step.to)).copied().collect();
    // The active controller takes a setting for a broker that is down, or fenced and so perhaps unable to forward it.
    let is_unfenced = |id| servers.kafka.placement.as_ref().is_ok_and(|placement| placement.is_unfenced(id));
    let at = servers.leader.as_ref().unwrap_or(broker);
    let brokers = involved.into_iter().filter(|id| servers.registered.contains_key(id)).map(|id| {
        let change = KafkaChange::Config { target: ConfigTarget::Node(id), changes: rates.clone() };
        let own = servers.reports.get(&id).filter(|_| is_unfenced(id));
        Action::Kafka(own.map_or(at, |report| &report.endpoint).clone(), change)
    });
    brokers.chain([Action::Kafka(broker.clone(), KafkaChange::ConfigureTopics(topics.collect()))]).collect()
}

/// Whether the broker takes part in the batch under way.
pub fn is_throttled(id: NodeId, batch: &RebalanceStatus) -> bool {
    batch.moves.iter().any(|step| step.from.contains(&id) || step.to.contains(&id))
}
