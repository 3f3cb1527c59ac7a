//! Moving replicas, a batch at a time. A batch is recorded, then throttled and begun, and it is forgotten only when its
//! throttles have gone. Between two batches a roll has its turn.

use std::collections::BTreeMap;

use futures::future::join_all;
use quorate_api::{NodeStatus, Notice, PartitionMove, Problem, Rebalance, RebalanceStatus, StatusReason};
use quorate_clients::kafka::{AlterMode, ByPartition, ConfigChanges, ConfigTarget};
use quorate_planner::kafka::{Goal, Move, Placement, Progress, Sizes, Spread};
use quorate_planner::{Blocker, NodeId, Nodes, Plan};

use super::companions::Companion;
use super::observe::Servers;
use super::render::Rendered;
use super::replica_requests;
use super::status::listed;
use crate::act::Action;
use crate::children::Existing;
use crate::conditions::notice;
use crate::effects::Chain;
use crate::nodeset::roll::short_token;
use crate::world::{Endpoint, KafkaChange, World};

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
const REPLICAS: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

fn settings(rendered: &Rendered) -> Rebalance {
    rendered.intent.spec.rebalance.clone().unwrap_or_default()
}

/// What must move, whether or not a spread is asked for.
fn goal(rendered: &Rendered, servers: &Servers, existing: &Existing<'_>) -> Goal {
    let zone = |id: NodeId| (id, servers.registered.get(&id).cloned().flatten());
    Goal {
        brokers: rendered.staying_brokers().into_iter().map(zone).collect(),
        replicas: replica_requests::read(existing, &rendered.owner),
        spread: None,
        canary: rendered.companions.iter().find_map(Companion::canary_topic),
        most_moves: settings(rendered).most_moves(),
        allow_unprotected: servers.kafka.allow_unprotected,
    }
}

/// Why the brokers that are to stay are too few.
pub(super) fn too_few_brokers(rendered: &Rendered, servers: &Servers, existing: &Existing<'_>) -> Option<Problem> {
    let placement =
        servers.kafka.placement.as_ref().ok().filter(|_| !servers.kafka.brokers.is_disjoint(&rendered.leaving))?;
    let goal = goal(rendered, servers, existing);
    let (topics, brokers) = (listed(placement.too_wide(&goal))?, goal.brokers.len());
    let message = format!(
        "{brokers} brokers would remain, and the topics {topics} have more replicas than that: keep more brokers, or lower their replicas first"
    );
    Some(Problem::new("spec.pools", message))
}

/// A batch that takes replicas away could void the check of an eviction too.
pub(super) fn hold(record: &RebalanceStatus) -> Option<Blocker> {
    let hold = if shrinks(record) { Blocker::MembershipChanging } else { Blocker::ReplicasMoving };
    (!record.moves.is_empty()).then_some(hold)
}

fn shrinks(record: &RebalanceStatus) -> bool {
    record.moves.iter().any(|step| step.to.len() < step.from.len())
}

pub(super) struct Mover<'a> {
    servers: &'a Servers,
    goal: Goal,
    token: Option<String>,
    rate: Option<i64>,
}

#[derive(Default)]
pub(super) struct Step {
    /// Nothing depends on it.
    pub election: Option<Action>,
    pub actions: Chain,
    /// What to record if they all succeed.
    pub then: Option<RebalanceStatus>,
    pub blockers: Vec<Notice>,
}

impl<'a> Mover<'a> {
    /// `known` are the nodes of the last pass.
    pub fn new(
        rendered: &Rendered,
        servers: &'a Servers,
        existing: &Existing<'_>,
        token: Option<&String>,
        known: &[NodeStatus],
        record: &mut RebalanceStatus,
    ) -> Self {
        let (settings, brokers) = (settings(rendered), rendered.staying_brokers());
        if record.filled.is_empty() {
            record.filled = if known.is_empty() {
                Vec::from_iter(brokers.clone())
            } else {
                known.iter().map(|node| node.id).collect()
            };
        }
        record.filled.retain(|id| settings.on_scale_up && brokers.contains(id));
        let newcomers: Nodes =
            brokers.into_iter().filter(|id| settings.on_scale_up && !record.filled.contains(id)).collect();
        let token = token.map(|token| short_token(token)).filter(|token| record.token.as_ref() != Some(token));
        let spread =
            token.as_ref().map(|_| Spread::Evenly).or((!newcomers.is_empty()).then_some(Spread::Onto(newcomers)));
        Self {
            servers,
            goal: Goal { spread, ..goal(rendered, servers, existing) },
            token,
            rate: settings.bytes_per_second().ok(),
        }
    }

    pub async fn step(self, world: &World, plan: &Plan, evictions_closed: bool, record: &mut RebalanceStatus) -> Step {
        let waits =
            |why: String| Step { blockers: vec![notice(StatusReason::MovingReplicas, why)], ..Default::default() };
        let (Ok(placement), Some((broker, _))) = (&self.servers.kafka.placement, &self.servers.informed) else {
            let has_work = !record.moves.is_empty() || self.goal.spread.is_some();
            return if has_work {
                waits("moves wait until the partitions can be observed".into())
            } else {
                Step::default()
            };
        };
        let misplaced = placement.count_misplaced(&self.goal);
        let left = if misplaced > 0 {
            format!("; {misplaced} partitions have yet to reach their place")
        } else {
            String::new()
        };
        if let Some(PartitionMove { topic, partition, from, to }) = record.moves.first() {
            let count = record.moves.len();
            let report = waits(format!(
                "{count} partitions are on the move, such as {topic}-{partition} from {from:?} to {to:?}{left}"
            ));
            return Step {
                blockers: report.blockers,
                ..self.follow(placement, broker, &plan.down, evictions_closed, record)
            };
        }
        if misplaced == 0 && self.goal.spread.is_none() {
            return Step::default();
        }
        if let Some(id) = plan.record.wave.keys().find(|id| !self.servers.kafka.leaving.contains(id)) {
            return waits(format!("moves wait until node {id} is back from its restart{left}"));
        }

        let (moves, blocker) = placement.next_moves(&self.goal, &self.sizes(world).await, &plan.down);
        let absent = self.goal.brokers.keys().find(|id| plan.down.contains(id));
        // Begun by the next pass, which sees whether the partitions are still as this one took them to be.
        record.moves = moves
            .into_iter()
            .map(|Move { topic, partition, from, to }| PartitionMove { topic, partition, from, to })
            .collect();
        match (record.moves.len(), blocker, absent, placement.count_moving(&self.goal)) {
            (0, Some(blocker), ..) => waits(format!("moves wait: {blocker}{left}")),
            (0, _, Some(id), _) => waits(format!("moves wait until broker {id} has caught up{left}")),
            (0, _, _, 0) => {
                record.token = self.token.or(record.token.take());
                if self.goal.spread.is_some() {
                    record.filled = self.goal.brokers.into_keys().collect();
                }
                Step::default()
            }
            (0, _, _, moving) => waits(format!("moves wait for {moving} reassignments that others have begun{left}")),
            (count, ..) => waits(format!("{count} partitions are about to move{left}")),
        }
    }

    /// A broker that does not say leaves it to the other copies.
    async fn sizes(&self, world: &World) -> Sizes {
        let brokers = self.servers.kafka.brokers.iter().filter_map(|id| self.servers.reports.get(id));
        let answers = join_all(brokers.map(|report| world.kafka.sizes(&report.endpoint)).collect::<Vec<_>>()).await;
        let mut sizes = Sizes::new();
        for ((topic, partition), size) in answers.into_iter().flatten().flatten() {
            let largest = sizes.entry(topic).or_default().entry(partition).or_default();
            *largest = size.max(*largest);
        }
        sizes
    }

    fn follow(
        &self,
        placement: &Placement,
        broker: &Endpoint,
        down: &Nodes,
        evictions_closed: bool,
        record: &RebalanceStatus,
    ) -> Step {
        let (mut orders, mut is_over) = (ByPartition::new(), true);
        for PartitionMove { topic, partition, from, to } in record.moves.iter().cloned() {
            let step = Move { topic, partition, from, to };
            let progress = placement.progress(&step, &self.goal, down);
            is_over &= progress == Progress::Over;
            match progress {
                Progress::Due if evictions_closed || !shrinks(record) => {
                    drop(orders.insert((step.topic, partition), Some(step.to)))
                }
                Progress::ToCancel => drop(orders.insert((step.topic, partition), None)),
                _ => {}
            }
        }
        let rate = self.rate.filter(|_| !is_over);
        let mut step = Step::default();
        if is_over {
            let leaders: Nodes = record.moves.iter().filter_map(|step| step.to.first().copied()).collect();
            let was_moved = |(topic, index): &(String, i32)| {
                record.moves.iter().any(|step| step.topic == *topic && step.partition == *index)
            };
            let owed: Vec<_> = leaders.into_iter().flat_map(|id| placement.owed_to(id)).filter(was_moved).collect();
            step.election =
                (!owed.is_empty()).then(|| Action::Kafka(broker.clone(), KafkaChange::ElectPreferredLeaders(owed)));
        }
        if is_over || rate != record.throttle {
            step.actions.extend(self.throttle(&record.moves, rate, broker));
            let moves = if is_over { Vec::new() } else { record.moves.clone() };
            step.then = Some(RebalanceStatus { moves, throttle: rate, ..record.clone() });
        }
        step.actions.extend((!orders.is_empty()).then(|| Action::Kafka(broker.clone(), KafkaChange::Reassign(orders))));
        step
    }

    /// Limits the copying of these moves to `rate`, or lifts the limits.
    fn throttle(&self, moves: &[PartitionMove], rate: Option<i64>, broker: &Endpoint) -> Vec<Action> {
        let mut lists = BTreeMap::<&String, [Vec<String>; 2]>::new();
        for PartitionMove { topic, partition, from, to } in moves {
            let [sources, targets] = lists.entry(topic).or_default();
            sources.extend(from.iter().map(|id| format!("{partition}:{id}")));
            targets.extend(to.iter().filter(|id| !from.contains(id)).map(|id| format!("{partition}:{id}")));
        }
        let topics = lists.into_iter().map(|(topic, lists)| {
            let values = lists.map(|list| rate.filter(|_| !list.is_empty()).map(|_| list.join(",")));
            (topic.clone(), REPLICAS.map(str::to_owned).into_iter().zip(values).collect())
        });
        let rates: ConfigChanges = RATES.map(|key| (key.to_owned(), rate.map(|rate| rate.to_string()))).into();
        let involved: Nodes = moves.iter().flat_map(|step| step.from.iter().chain(&step.to)).copied().collect();
        // The active controller takes a setting for a broker that is down.
        let at = self.servers.leader.as_ref().unwrap_or(broker);
        let brokers = involved.into_iter().filter(|id| self.servers.registered.contains_key(id)).map(|id| {
            let change =
                KafkaChange::Config { target: ConfigTarget::Node(id), changes: rates.clone(), mode: AlterMode::Apply };
            Action::Kafka(self.servers.reports.get(&id).map_or(at, |report| &report.endpoint).clone(), change)
        });
        brokers.chain([Action::Kafka(broker.clone(), KafkaChange::ThrottleTopics(topics.collect()))]).collect()
    }
}
