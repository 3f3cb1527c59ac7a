//! Partition reassignments, a batch at a time.
//!
//! A batch is recorded in status, then throttled and begun. It is forgotten only when its throttles have been removed. A rolling
//! restart gets its turn between two batches.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{NodeStatus, Notice, PartitionReassignment, RebalanceStatus, StatusReason, keys};
use quorate_clients::kafka::ByPartition;
use quorate_planner::kafka::{Goal, Placement, Progress, Reassignment, Sizes, Spread};
use quorate_planner::{Blocker, NodeId, Nodes, Plan};

use crate::conditions::{notice, reason_of};
use crate::effects::action::Action;
use crate::effects::classes::Chain;
use crate::kinds::kafka::desired::{KafkaSnapshot, PodNames};
use crate::kinds::kafka::reassignment::arrivals;
use crate::kinds::kafka::reassignment::goal::{
    fullest_target, lowerable_min_isrs, rebalance_settings, required_goal, sizes,
};
use crate::kinds::kafka::reassignment::throttles::set_throttles;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::rolling_restart::short_token;
use crate::ports::kafka::{Endpoint, KafkaChange};
use crate::reader::Reader;
use crate::text::{counted, listed};

/// Restarts wait for a batch. One that lowers a replication factor stops drains too, since it could void the safety
/// check that allowed an eviction.
pub fn hold(record: &RebalanceStatus) -> Option<Blocker> {
    let hold = if shrinks(record) { Blocker::MembershipChanging } else { Blocker::ReplicasMoving };
    (!record.moves.is_empty() || !record.volume_moves.is_empty()).then_some(hold)
}

fn shrinks(record: &RebalanceStatus) -> bool {
    record.moves.iter().any(|step| step.to.len() < step.from.len())
}

pub struct Reassigner<'a> {
    servers: &'a Servers,
    goal: Goal,
    token: Option<String>,
    rate: Option<i64>,
    pods: PodNames,
    beyond_statefulsets: Nodes,
    /// Whether any pool is to have several volumes.
    has_further_volumes: bool,
}

#[derive(Default)]
pub struct ReassignmentStep {
    /// The preferred leader election at the end of a batch. The other actions go ahead even if it fails.
    pub election: Option<Action>,
    pub actions: Chain,
    /// What to record in the status if all the `actions` succeed.
    pub then: Option<RebalanceStatus>,
    pub blockers: Vec<Notice>,
}

impl ReassignmentStep {
    pub(super) fn waiting(why: impl ToString) -> Self {
        Self { blockers: vec![notice(StatusReason::MovingReplicas, why)], ..Self::default() }
    }
}

pub struct Measurements {
    /// An `Err` has the broker that did not report its disk usage.
    sizes: Result<Sizes, NodeId>,
    /// By topic: the `min.insync.replicas` that it is lowered to while it gains replicas.
    min_isrs: BTreeMap<String, i32>,
}

enum Choice {
    /// Every replica is where it should be.
    Done,
    /// A batch was recorded. The text says how full the volumes will get.
    Chosen(String),
    /// With the words that follow "reassignments wait".
    Waits(String),
    Stalled(Notice),
}

fn bytes_to_copy(step: &Reassignment, sizes: &Sizes) -> Option<i64> {
    let new_replicas = step.to.iter().filter(|id| !step.from.contains(id)).count();
    i64::try_from(sizes.get(&step.topic)?.get(&step.partition)?.checked_mul(new_replicas as u64)?).ok()
}

impl<'a> Reassigner<'a> {
    /// `known` are the nodes that the status lists. With `onScaleUp`, a broker that is not in `record.filled` is new,
    /// and gets its share of the replicas.
    pub fn new(
        snapshot: &KafkaSnapshot<'_>,
        servers: &'a Servers,
        known: &[NodeStatus],
        record: &mut RebalanceStatus,
    ) -> Self {
        let (rendered, existing, token) =
            (snapshot.desired, snapshot.existing, snapshot.context.annotations.get(keys::REBALANCE));
        let (rebalance_settings, brokers) = (rebalance_settings(rendered), rendered.staying_brokers());
        if record.filled.is_empty() {
            record.filled = if known.is_empty() {
                Vec::from_iter(brokers.clone())
            } else {
                known.iter().map(|node| node.id).collect()
            };
        }
        record.filled.retain(|id| rebalance_settings.on_scale_up && brokers.contains(id));
        let newcomers: Nodes =
            brokers.into_iter().filter(|id| rebalance_settings.on_scale_up && !record.filled.contains(id)).collect();
        let token = token.map(|token| short_token(token)).filter(|token| record.token.as_ref() != Some(token));
        let spread =
            token.as_ref().map(|_| Spread::Evenly).or((!newcomers.is_empty()).then_some(Spread::Onto(newcomers)));
        let mut goal = Goal { spread, ..required_goal(rendered, servers, existing) };
        goal.disks.extend(arrivals::fullest(&record.arrivals, servers));
        Self {
            servers,
            goal,
            token,
            rate: rebalance_settings.bytes_per_second().ok(),
            pods: rendered.pod_names(),
            beyond_statefulsets: snapshot.sets.beyond_statefulsets(),
            has_further_volumes: snapshot.spec().storage().any(|storage| !storage.volumes.is_empty()),
        }
    }

    /// Reads what choosing a batch depends on. `None` if no batch is to be chosen.
    pub async fn measure(&self, io: &Reader, record: &RebalanceStatus) -> Option<Measurements> {
        let (placement, (broker, _)) =
            self.servers.kafka.placement.as_ref().ok().zip(self.servers.current_broker.as_ref())?;
        if !record.moves.is_empty() || !record.volume_moves.is_empty() || !self.has_work(placement) {
            return None;
        }
        let sizes = sizes(io, self.servers).await;
        Some(Measurements { sizes, min_isrs: lowerable_min_isrs(io, broker, placement, &self.goal).await })
    }

    fn has_work(&self, placement: &Placement) -> bool {
        self.goal.spread.is_some() || placement.count_misplaced(&self.goal) > 0
    }

    /// Follows the batch under way, or else chooses the next.
    pub fn plan(
        self,
        measurements: Option<Measurements>,
        plan: &Plan,
        evictions_closed: bool,
        record: &mut RebalanceStatus,
        now: Timestamp,
    ) -> ReassignmentStep {
        let (Ok(placement), Some((broker, _))) = (&self.servers.kafka.placement, &self.servers.current_broker) else {
            let has_work = !record.moves.is_empty() || self.goal.spread.is_some();
            return if has_work {
                ReassignmentStep::waiting("reassignments wait until the partitions can be observed")
            } else {
                ReassignmentStep::default()
            };
        };
        let left = match placement.count_misplaced(&self.goal) {
            0 => String::new(),
            misplaced => format!("; {} still to be reassigned in all", counted(misplaced, "partition")),
        };
        if let Some(PartitionReassignment { topic, partition, from, to, .. }) = record.moves.first() {
            let [from, to] = [from, to].map(|ids| listed(ids).unwrap_or_default());
            let batch = counted(record.moves.len(), "partition");
            let ReassignmentStep { blockers, .. } = ReassignmentStep::waiting(format!(
                "reassigning {batch}, such as {topic}-{partition} from [{from}] to [{to}]{left}"
            ));
            return ReassignmentStep {
                blockers,
                ..self.follow(placement, broker, plan, evictions_closed, record, now)
            };
        }
        if !self.has_work(placement) {
            return ReassignmentStep::default();
        }
        if !record.volume_moves.is_empty() {
            return ReassignmentStep::waiting(format!("reassignments wait for the moves between volumes{left}"));
        }
        match self.choose_batch(placement, measurements, plan, record) {
            Choice::Done => ReassignmentStep::default(),
            Choice::Chosen(projection) => ReassignmentStep::waiting(format!(
                "about to reassign {}{left}{projection}",
                counted(record.moves.len(), "partition")
            )),
            Choice::Waits(until) => ReassignmentStep::waiting(format!("reassignments wait{until}{left}")),
            Choice::Stalled(why) => ReassignmentStep { blockers: vec![why], ..ReassignmentStep::default() },
        }
    }

    /// The batch is only recorded. The next reconcile begins it, having seen that the partitions are still as they were.
    fn choose_batch(
        mut self,
        placement: &Placement,
        measurements: Option<Measurements>,
        plan: &Plan,
        record: &mut RebalanceStatus,
    ) -> Choice {
        let pods = std::mem::take(&mut self.pods);
        let behind = |id: &NodeId| Choice::Waits(format!(" until {} has caught up", pods.of(*id)));
        if let Some(id) = plan.record.wave.keys().find(|id| !self.servers.kafka.leaving.contains(id)) {
            return Choice::Waits(format!(" until {} is back from its restart", pods.of(*id)));
        }
        let (sizes, min_isrs) = match measurements {
            Some(Measurements { sizes: Ok(sizes), min_isrs }) => (sizes, min_isrs),
            Some(Measurements { sizes: Err(id), .. }) => {
                return Choice::Waits(format!(" until {} reports its disk usage", pods.of(id)));
            }
            None => return Choice::Waits(" until the partitions' sizes have been read".into()),
        };
        // Nothing can be put on a broker while the size of its volume is not known.
        if let Some(id) = self.goal.brokers.keys().find(|id| !self.goal.disks.contains_key(id)) {
            return behind(id);
        }
        self.goal.lowerable = min_isrs.keys().cloned().collect();
        let (moves, blocker) = placement.next_reassignments(&self.goal, &sizes, &plan.down);
        record.bytes = moves.iter().filter_map(|step| bytes_to_copy(step, &sizes)).reduce(i64::saturating_add);
        let recorded = |Reassignment { topic, partition, from, to }| PartitionReassignment {
            minimum: min_isrs.get(&topic).copied(),
            topic,
            partition,
            from,
            to,
        };
        record.moves = moves.into_iter().map(recorded).collect();
        record.arrivals = arrivals::choose(&record.moves, &sizes, self.servers);

        if !record.moves.is_empty() {
            let fullest = fullest_target(placement, &self.goal, self.servers, &sizes);
            let projection = fullest.map(|(id, disk)| {
                format!("; the fullest volume that gets replicas, that of {}, ends at {}%", pods.of(id), disk.percent())
            });
            return Choice::Chosen(projection.unwrap_or_default());
        }
        let absent = self.goal.brokers.keys().find(|id| plan.down.contains(id));
        match (blocker, absent, placement.count_reassigning(&self.goal)) {
            (Some(blocker), ..) if reason_of(&blocker).needs_a_person() => {
                Choice::Stalled(notice(reason_of(&blocker), pods.message(&blocker)))
            }
            (Some(blocker), ..) => Choice::Waits(format!(": {}", pods.message(&blocker))),
            (None, Some(id), _) => behind(id),
            (None, None, 0) => {
                record.evens_volumes |= self.token.is_some() && self.has_further_volumes;
                record.token = self.token.or(record.token.take());
                if self.goal.spread.is_some() {
                    record.filled = self.goal.brokers.into_keys().collect();
                }
                Choice::Done
            }
            (None, None, moving) => Choice::Waits(format!(" for {moving} that Quorate did not start")),
        }
    }

    /// Throttles, starts or cancels the reassignments of the recorded batch, and removes the throttles once it is over.
    fn follow(
        &self,
        placement: &Placement,
        broker: &Endpoint,
        plan: &Plan,
        evictions_closed: bool,
        record: &RebalanceStatus,
        now: Timestamp,
    ) -> ReassignmentStep {
        // A pod whose deletion is on its way could still join the new ISRs, which its safety check knew nothing of.
        let may_begin = plan.restarts.is_empty() && (evictions_closed || !shrinks(record));
        let down = &plan.down | &self.beyond_statefulsets;
        // The batch also waits for reassignments that others have started, since removing its throttles would remove
        // theirs.
        let (mut orders, mut is_over) = (ByPartition::new(), placement.count_reassigning(&self.goal) == 0);
        for PartitionReassignment { topic, partition, from, to, .. } in record.moves.iter().cloned() {
            let step = Reassignment { topic, partition, from, to };
            let progress = placement.progress(&step, &self.goal, &down);
            is_over &= progress == Progress::Over;
            match progress {
                Progress::Due if may_begin => drop(orders.insert((step.topic, partition), Some(step.to))),
                Progress::ToCancel => drop(orders.insert((step.topic, partition), None)),
                _ => {}
            }
        }
        let rate = self.rate.filter(|_| !is_over);
        let mut step = ReassignmentStep::default();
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
            step.actions.extend(set_throttles(self.servers, &record.moves, rate, broker));
            let moves = if is_over { Vec::new() } else { record.moves.clone() };
            step.then = Some(RebalanceStatus {
                moves,
                arrivals: if is_over { Vec::new() } else { record.arrivals.clone() },
                throttle: rate,
                bytes: record.bytes.filter(|_| !is_over),
                throttled_since: rate.map(|_| Time(now)),
                ..record.clone()
            });
        }
        step.actions.extend(arrivals::announce(&record.arrivals, &orders, self.servers));
        step.actions.extend((!orders.is_empty()).then(|| Action::Kafka(broker.clone(), KafkaChange::Reassign(orders))));
        step
    }
}

#[test]
fn a_batch_holds_restarts_and_one_that_lowers_a_replication_factor_holds_drains_too() {
    assert_eq!(hold(&RebalanceStatus::default()), None);
    for (to, expected) in [
        (vec![1, 3], Blocker::ReplicasMoving),
        (vec![1, 2, 3], Blocker::ReplicasMoving),
        (vec![1], Blocker::MembershipChanging),
    ] {
        let step = PartitionReassignment { topic: "t".into(), partition: 0, from: vec![1, 2], to, minimum: None };
        assert_eq!(hold(&RebalanceStatus { moves: vec![step], ..Default::default() }), Some(expected));
    }
}

#[test]
fn a_partition_is_copied_once_for_each_new_replica() {
    let sizes = Sizes::from([("t".to_owned(), BTreeMap::from([(0, 100)]))]);
    for (partition, to, expected) in [(0, vec![2, 1], Some(0)), (0, vec![1, 3, 4], Some(200)), (1, vec![3], None)] {
        let step = Reassignment { topic: "t".into(), partition, from: vec![1, 2], to };
        assert_eq!(bytes_to_copy(&step, &sizes), expected, "{step:?}");
    }
}
