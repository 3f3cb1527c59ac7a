//! Moving replicas, a batch at a time. A batch is recorded, then throttled and begun, and it is forgotten only when its
//! throttles have gone. Between two batches a roll has its turn.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{NodeStatus, Notice, PartitionMove, Problem, Rebalance, RebalanceStatus, StatusReason};
use quorate_clients::kafka::{AlterMode, ByPartition, ConfigChanges, ConfigTarget};
use quorate_planner::kafka::{FULL_PERCENT, Goal, Move, Placement, Progress, Sizes, Spread};
use quorate_planner::{Blocker, NodeId, Nodes, Plan};

use super::companions::Companion;
use super::growth::{self, MINIMUM};
use super::observe::Servers;
use super::render::Rendered;
use super::status::listed;
use crate::act::Action;
use crate::children::Existing;
use crate::conditions::{notice, notice_of};
use crate::effects::Chain;
use crate::nodeset::roll::short_token;
use crate::world::{Endpoint, KafkaChange, World};

const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
const REPLICAS: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];
const LEEWAY: SignedDuration = SignedDuration::from_mins(5);

fn settings(rendered: &Rendered) -> Rebalance {
    rendered.intent.spec.rebalance.clone().unwrap_or_default()
}

/// What must move, whether or not a spread is asked for.
fn goal(rendered: &Rendered, servers: &Servers, existing: &Existing<'_>) -> Goal {
    let zone = |id: NodeId| (id, servers.registered.get(&id).cloned().flatten());
    Goal {
        brokers: rendered.staying_brokers().into_iter().map(zone).collect(),
        disks: servers.reports.iter().filter_map(|(id, report)| Some((*id, report.disk?))).collect(),
        replicas: growth::requests(rendered, servers, existing),
        lowerable: [].into(),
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

/// Why the volumes that are to stay are too small. If that cannot be seen now, each batch is still checked.
pub(super) async fn too_little_room(
    world: &World,
    rendered: &Rendered,
    servers: &Servers,
    existing: &Existing<'_>,
) -> Option<Problem> {
    let (placement, sizes) = (servers.kafka.placement.as_ref().ok()?, sizes(world, servers).await.ok()?);
    let (id, disk) = placement.fullest_target(&goal(rendered, servers, existing), &sizes)?;
    let message = format!(
        "the replicas of the brokers that leave would take the volume of broker {id} to {}%, and the limit is {FULL_PERCENT}%: keep more brokers, or raise storage.size first",
        disk.percent()
    );
    (disk.percent() > FULL_PERCENT).then(|| Problem::new("spec.pools", message))
}

/// Each partition's largest replica. A broker that is leaving may be dead, and is then left to the other replicas.
async fn sizes(world: &World, servers: &Servers) -> Result<Sizes, String> {
    let asked = servers.kafka.brokers.iter().filter_map(|id| Some((*id, servers.reports.get(id)?)));
    let asked = asked.map(|(id, report)| async move { (id, report.disk, world.kafka.sizes(&report.endpoint).await) });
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
async fn lowerable_minimums(
    world: &World,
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
    let asked = Vec::from_iter(narrow.iter().map(|(name, _)| (name.clone(), vec![MINIMUM.to_owned()])));
    let configs = world.batches.topic_configs(broker, &asked).await.unwrap_or_default();
    let inherited = narrow.into_iter().zip(configs).filter(|(_, it)| it.as_ref().is_ok_and(|it| it.own.is_empty()));
    inherited.map(|(minimum, _)| minimum).collect()
}

/// Kafka charges every follower's fetches to the throttle, so one that is too low leaves a new replica behind for ever.
pub(super) fn slowness(record: &RebalanceStatus, now: Timestamp) -> Option<Notice> {
    let expected = SignedDuration::from_secs(record.bytes?.checked_div(record.throttle?)?);
    let message = "a batch of partition reassignments is taking far longer than its size calls for: raise spec.rebalance.throttle above the write rate of those partitions times their replicas, or lower spec.rebalance.maxMoves";
    let is_late =
        now.duration_since(record.throttled_since.as_ref()?.0) > expected.saturating_mul(2).saturating_add(LEEWAY);
    is_late.then(|| notice(StatusReason::ReassignmentSlow, message))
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

    pub async fn step(
        mut self,
        world: &World,
        plan: &Plan,
        evictions_closed: bool,
        record: &mut RebalanceStatus,
    ) -> Step {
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
        if let Some(PartitionMove { topic, partition, from, to, .. }) = record.moves.first() {
            let count = record.moves.len();
            let report = waits(format!(
                "{count} partitions are on the move, such as {topic}-{partition} from {from:?} to {to:?}{left}"
            ));
            return Step {
                blockers: report.blockers,
                ..self.follow(placement, broker, &plan.down, evictions_closed, record, world.clock.now())
            };
        }
        if misplaced == 0 && self.goal.spread.is_none() {
            return Step::default();
        }
        if let Some(id) = plan.record.wave.keys().find(|id| !self.servers.kafka.leaving.contains(id)) {
            return waits(format!("moves wait until node {id} is back from its restart{left}"));
        }

        let sizes = match sizes(world, self.servers).await {
            Ok(sizes) => sizes,
            Err(awaited) => return waits(format!("moves wait until {awaited}{left}")),
        };
        // Without its volume's size, nothing can be put on it.
        if let Some(id) = self.goal.brokers.keys().find(|id| !self.goal.disks.contains_key(id)) {
            return waits(format!("moves wait until broker {id} has caught up{left}"));
        }
        let minimums = lowerable_minimums(world, broker, placement, &self.goal).await;
        self.goal.lowerable = minimums.keys().cloned().collect();
        let (moves, blocker) = placement.next_moves(&self.goal, &sizes, &plan.down);
        let copied = moves.iter().filter_map(|step| {
            let copies = step.to.iter().filter(|id| !step.from.contains(id)).count();
            i64::try_from(sizes.get(&step.topic)?.get(&step.partition)?.checked_mul(copies as u64)?).ok()
        });
        record.bytes = copied.reduce(i64::saturating_add);
        let absent = self.goal.brokers.keys().find(|id| plan.down.contains(id));
        // Begun by the next pass, which sees whether the partitions are still as this one took them to be.
        record.moves = moves
            .into_iter()
            .map(|Move { topic, partition, from, to }| PartitionMove {
                minimum: minimums.get(&topic).copied(),
                topic,
                partition,
                from,
                to,
            })
            .collect();
        match (record.moves.len(), blocker, absent, placement.count_moving(&self.goal)) {
            (0, Some(blocker), ..) if notice_of(&blocker).reason.needs_a_person() => {
                Step { blockers: vec![notice_of(&blocker)], ..Step::default() }
            }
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
            (count, ..) => {
                let fullest = placement.fullest_target(&self.goal, &sizes);
                let projection = fullest.map(|(id, disk)| {
                    format!("; the fullest volume to take any, broker {id}'s, ends at {}%", disk.percent())
                });
                waits(format!("{count} partitions are about to move{left}{}", projection.unwrap_or_default()))
            }
        }
    }

    fn follow(
        &self,
        placement: &Placement,
        broker: &Endpoint,
        down: &Nodes,
        evictions_closed: bool,
        record: &RebalanceStatus,
        now: Timestamp,
    ) -> Step {
        // Lifting the throttles would also lift those of reassignments that others have begun meanwhile.
        let (mut orders, mut is_over) = (ByPartition::new(), placement.count_moving(&self.goal) == 0);
        for PartitionMove { topic, partition, from, to, .. } in record.moves.iter().cloned() {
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
            step.then = Some(RebalanceStatus {
                moves,
                throttle: rate,
                bytes: record.bytes.filter(|_| !is_over),
                throttled_since: rate.map(|_| Time(now)),
                ..record.clone()
            });
        }
        step.actions.extend((!orders.is_empty()).then(|| Action::Kafka(broker.clone(), KafkaChange::Reassign(orders))));
        step
    }

    /// Limits the copying of these moves to `rate` and lowers their minimums, or takes both back.
    fn throttle(&self, moves: &[PartitionMove], rate: Option<i64>, broker: &Endpoint) -> Vec<Action> {
        let mut lists = BTreeMap::<&String, [Vec<String>; 2]>::new();
        for PartitionMove { topic, partition, from, to, .. } in moves {
            let [sources, targets] = lists.entry(topic).or_default();
            sources.extend(from.iter().map(|id| format!("{partition}:{id}")));
            targets.extend(to.iter().filter(|id| !from.contains(id)).map(|id| format!("{partition}:{id}")));
        }
        let topics = lists.into_iter().map(|(topic, lists)| {
            let values = lists.map(|list| rate.filter(|_| !list.is_empty()).map(|_| list.join(",")));
            let minimum = moves.iter().find_map(|step| step.minimum.filter(|_| step.topic == *topic));
            let minimum = minimum.map(|it| (MINIMUM.to_owned(), rate.map(|_| it.to_string())));
            (topic.clone(), REPLICAS.map(str::to_owned).into_iter().zip(values).chain(minimum).collect())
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
        brokers.chain([Action::Kafka(broker.clone(), KafkaChange::ConfigureTopics(topics.collect()))]).collect()
    }
}
