//! The throttles that keep a batch of reassignments from taking the brokers' bandwidth.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use quorate_api::{Notice, PartitionReassignment, RebalanceStatus, ReplicaVolume, StatusReason};
use quorate_clients::kafka::{ConfigChanges, ConfigTarget};
use quorate_planner::{NodeId, Nodes};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::kinds::kafka::servers::Servers;
use crate::ports::kafka::{Endpoint, KafkaChange};

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];

const REPLICAS: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

const VOLUME_RATE: &str = "replica.alter.log.dirs.io.max.bytes.per.second";

const LEEWAY: SignedDuration = SignedDuration::from_mins(5);

/// Warns of a batch that takes far too long. Kafka counts the fetches of in-sync followers against the throttle too, so
/// with one that is too low a new replica never catches up.
pub fn slowness(record: &RebalanceStatus, now: Timestamp) -> Option<Notice> {
    let expected = SignedDuration::from_secs(record.bytes?.checked_div(record.throttle?)?);
    let message = "a batch of partition reassignments is taking far longer than its size calls for: raise spec.rebalance.throttle above the write rate of those partitions times their replicas, or lower spec.rebalance.maxMoves";
    let is_late =
        now.duration_since(record.throttled_since.as_ref()?.0) > expected.saturating_mul(2).saturating_add(LEEWAY);
    is_late.then(|| notice(StatusReason::ReassignmentSlow, message))
}

/// Throttles these reassignments to `rate`, and lowers `min.insync.replicas` where the batch asks for that. With no
/// `rate`, it removes both again.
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
    let mut actions = set_rates(servers, involved, &rates, broker);
    actions.push(Action::Kafka(broker.clone(), KafkaChange::ConfigureTopics(topics.collect())));
    actions
}

/// The same for moves between the volumes of a broker.
pub fn set_volume_throttles(
    servers: &Servers,
    moves: &[ReplicaVolume],
    rate: Option<i64>,
    broker: &Endpoint,
) -> Vec<Action> {
    let rates = ConfigChanges::from([(VOLUME_RATE.to_owned(), rate.map(|rate| rate.to_string()))]);
    set_rates(servers, moves.iter().map(|step| step.broker).collect(), &rates, broker)
}

fn set_rates(servers: &Servers, involved: Nodes, rates: &ConfigChanges, broker: &Endpoint) -> Vec<Action> {
    // A broker that is down or fenced may be unable to forward the change, so it goes to the active controller instead.
    let is_unfenced = |id| servers.kafka.placement.as_ref().is_ok_and(|placement| placement.is_unfenced(id));
    let at = servers.leader.as_ref().unwrap_or(broker);
    let brokers = involved.into_iter().filter(|id| servers.registered.contains_key(id)).map(|id| {
        let change = KafkaChange::Config { target: ConfigTarget::Node(id), changes: rates.clone() };
        let own = servers.reports.get(&id).filter(|_| is_unfenced(id));
        Action::Kafka(own.map_or(at, |report| &report.endpoint).clone(), change)
    });
    brokers.collect()
}

/// Whether the broker takes part in the batch under way.
pub fn is_throttled(id: NodeId, batch: &RebalanceStatus) -> bool {
    batch.moves.iter().any(|step| step.from.contains(&id) || step.to.contains(&id))
        || batch.volume_moves.iter().any(|step| step.broker == id)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;
    use crate::kinds::kafka::servers::Report;

    /// Partition `t-0` moves from broker 1 to broker 2.
    fn actions(servers: &Servers, rate: Option<i64>) -> Vec<Action> {
        let step =
            PartitionReassignment { topic: "t".into(), partition: 0, from: vec![1], to: vec![2], minimum: Some(1) };
        set_throttles(servers, &[step], rate, &Endpoint::default())
    }

    #[test]
    fn the_throttle_of_a_broker_that_is_fenced_or_down_is_removed_through_the_active_controller() {
        for (case, answers, unfenced, expected) in [
            ("it serves", true, vec![1, 2], "own"),
            ("it answers, but is fenced", true, vec![2], "leader"),
            ("it does not answer", false, vec![1, 2], "leader"),
        ] {
            let mut servers = Servers::with_one_partition(&[2], &unfenced);
            if answers {
                let endpoint = Endpoint { host: "own".into(), ..Endpoint::default() };
                servers.reports.insert(1, Report { endpoint, ..Report::default() });
            }
            let found = actions(&servers, None);
            let Some(Action::Kafka(at, KafkaChange::Config { target, changes })) = found.first() else {
                panic!("{case}")
            };
            assert_eq!((at.host.as_str(), *target), (expected, ConfigTarget::Node(1)), "{case}");
            assert!(RATES.iter().all(|key| changes[*key].is_none()), "{case}");
        }
    }

    #[test]
    fn every_topic_setting_of_a_batch_is_removed_with_its_throttles() {
        let servers = Servers::with_one_partition(&[1], &[1, 2]);
        for (rate, expected) in [(Some(100), [Some("0:1"), Some("0:2"), Some("1")]), (None, [None; 3])] {
            let found = actions(&servers, rate);
            let Some(Action::Kafka(_, KafkaChange::ConfigureTopics(topics))) = found.last() else { panic!("{rate:?}") };
            let values = [REPLICAS[0], REPLICAS[1], MIN_INSYNC_REPLICAS].map(|key| topics[0].1[key].as_deref());
            assert_eq!(values, expected, "{rate:?}");
        }
    }

    #[test]
    fn a_batch_is_slow_after_twice_its_expected_time_and_five_minutes() {
        for (throttle, seconds, is_slow) in
            [(Some(10), 500, false), (Some(10), 501, true), (Some(0), 9999, false), (None, 9999, false)]
        {
            let throttled_since = Some(Time(Timestamp::UNIX_EPOCH));
            let record = RebalanceStatus { bytes: Some(1000), throttle, throttled_since, ..Default::default() };
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds);
            assert_eq!(slowness(&record, now).is_some(), is_slow, "{throttle:?} after {seconds} s");
        }
    }
}
