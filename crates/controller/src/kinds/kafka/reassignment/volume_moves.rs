//! Moves between the volumes of one broker, a batch at a time: off a volume that is being removed, off one that is to be
//! replaced if the replica is its partition's only one, and to even the volumes out after a rebalance.
//!
//! A batch goes as one of reassignments does. It is recorded, then throttled and begun, and forgotten only when its
//! throttles have been removed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{Notice, RebalanceStatus, ReplicaVolume, StatusReason};
use quorate_clients::kafka::ByPartition;
use quorate_planner::kafka::{FULL_PERCENT, Placement, Progress, Stuck, VolumeMove, Volumes};
use quorate_planner::{NodeId, Plan};

use crate::conditions::notice;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::reassignment::arrivals::move_replicas;
use crate::kinds::kafka::reassignment::batches::ReassignmentStep;
use crate::kinds::kafka::reassignment::goal::rebalance_settings;
use crate::kinds::kafka::reassignment::throttles::set_volume_throttles;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::directories::Directories;
use crate::kinds::kafka::storage::listings::Listings;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::ports::kafka::Endpoint;
use crate::text::counted;

pub struct VolumeMover<'a> {
    sets: &'a NodeSets<'a>,
    servers: &'a Servers,
    listings: &'a Listings,
    rate: Option<i64>,
    batch_size: usize,
}

impl<'a> VolumeMover<'a> {
    pub fn new(snapshot: &'a KafkaSnapshot<'a>, servers: &'a Servers, listings: &'a Listings) -> Self {
        let settings = rebalance_settings(snapshot.desired);
        let (rate, batch_size) = (settings.bytes_per_second().ok(), settings.batch_size());
        Self { sets: &snapshot.sets, servers, listings, rate, batch_size }
    }

    /// Follows the batch under way, or else chooses the next. No batch of reassignments may be under way.
    pub fn plan(&self, plan: &Plan, record: &mut RebalanceStatus, now: Timestamp) -> ReassignmentStep {
        let (Ok(placement), Some((broker, _))) = (&self.servers.kafka.placement, &self.servers.current_broker) else {
            return match record.evens_volumes || !record.volume_moves.is_empty() {
                true => ReassignmentStep::waiting("moves between volumes wait until the partitions can be observed"),
                false => ReassignmentStep::default(),
            };
        };
        let Some(ReplicaVolume { topic, partition, broker: id, volume }) = record.volume_moves.first() else {
            return ReassignmentStep { blockers: self.choose_batch(placement, plan, record), ..Default::default() };
        };
        let message = format!(
            "moving {} between volumes, such as {topic}-{partition} to the volume {volume} of {}",
            counted(record.volume_moves.len(), "replica"),
            self.sets.pod_names([*id]).unwrap_or_default()
        );
        ReassignmentStep { blockers: vec![moving(message)], ..self.follow(placement, broker, record, now) }
    }

    fn volumes(&self, id: NodeId, listing: &'a Directories, placement: &Placement) -> Volumes<'a> {
        // A lone broker's volume is never replaced while it has sole replicas, wherever they are.
        let has_peers = self.servers.kafka.brokers.len() > 1;
        let sole = placement.sole_replicas(id);
        listing.plannable(|partition| has_peers && sole.contains(partition))
    }

    /// The broker's listing, if it can move replicas. Kafka makes no copy while any log directory is offline. And a volume
    /// that the broker has yet to get may be the one that is meant to take them.
    fn listing_to_plan_on(&self, node: &Node<'_>) -> Option<&'a Directories> {
        let listing = self.listings.get(&node.id).filter(|listing| !listing.has_failed())?;
        let mut wanted = node.set.volumes.iter().filter(|volume| volume.is_wanted());
        wanted.all(|volume| listing.get(&volume.name).is_some()).then_some(listing)
    }

    /// The batch is only recorded. Returns what the status says.
    fn choose_batch(&self, placement: &Placement, plan: &Plan, record: &mut RebalanceStatus) -> Vec<Notice> {
        let (mut blockers, mut by_broker) = (Vec::new(), Vec::new());
        let staying = self.sets.nodes.values().filter(|node| !self.sets.leaving.contains(&node.id));
        for node in staying.filter(|node| node.set.volumes.len() > 1) {
            let Some(listing) = self.listing_to_plan_on(node) else {
                let has_several = node.set.volumes.iter().filter(|volume| volume.is_wanted()).count() > 1;
                let why = || format!("the rebalance waits until pod {} reports on all its volumes", node.pod_name());
                blockers.extend((record.evens_volumes && has_several).then(|| moving(why())));
                continue;
            };
            let volumes = self.volumes(node.id, listing, placement);
            match volumes.next_moves(record.evens_volumes, self.batch_size) {
                Ok(moves) if moves.is_empty() => {}
                Ok(moves) => by_broker.push((node.id, moves)),
                Err(stuck) => blockers.push(stalled(&stuck, &volumes, &node.pod_name())),
            }
        }
        if by_broker.is_empty() {
            record.evens_volumes &= !blockers.is_empty();
            return blockers;
        }
        if let Some(id) = plan.record.wave.keys().find(|id| !self.sets.leaving.contains(id)) {
            let pod = self.sets.pod_names([*id]).unwrap_or_default();
            blockers.push(moving(format!("moves between volumes wait until pod {pod} is back from its restart")));
            return blockers;
        }
        let batch = shared_out(by_broker, self.batch_size);
        record.bytes = i64::try_from(batch.iter().map(|(_, step)| step.bytes).fold(0, u64::saturating_add)).ok();
        let recorded = |(broker, VolumeMove { partition: (topic, partition), to, .. })| ReplicaVolume {
            topic,
            partition,
            broker,
            volume: to,
        };
        record.volume_moves = batch.into_iter().map(recorded).collect();
        let count = counted(record.volume_moves.len(), "replica");
        blockers.push(moving(format!("about to move {count} between the volumes of their brokers")));
        blockers
    }

    /// Throttles, starts or cancels the moves of the recorded batch, and removes the throttles once it is over.
    fn follow(
        &self,
        placement: &Placement,
        broker: &Endpoint,
        record: &RebalanceStatus,
        now: Timestamp,
    ) -> ReassignmentStep {
        let (mut orders, mut is_over) = (BTreeMap::<NodeId, ByPartition<String>>::new(), true);
        for moves in record.volume_moves.chunk_by(|a, b| a.broker == b.broker) {
            let Some(id) = moves.first().map(|step| step.broker) else { continue };
            let Some(listing) = self.listings.get(&id) else {
                // A batch holds up restarts, so it does not wait for a broker that is down. A later one takes over its copies.
                is_over &= !placement.is_unfenced(id);
                continue;
            };
            let volumes = self.volumes(id, listing, placement);
            for step in moves {
                let partition = (step.topic.clone(), step.partition);
                let target = match volumes.progress(&partition, &step.volume, record.evens_volumes) {
                    Progress::Over => continue,
                    Progress::Due if listing.has_failed() => continue,
                    Progress::Due => Some(step.volume.as_str()),
                    Progress::Copying => None,
                    Progress::ToCancel => volumes.holder(&partition).map(|holder| holder.name),
                };
                is_over = false;
                if let Some(directory) = target.and_then(|volume| listing.get(volume)) {
                    orders.entry(id).or_default().insert(partition, directory.path.clone());
                }
            }
        }
        let rate = self.rate.filter(|_| !is_over);
        let mut step = ReassignmentStep::default();
        if is_over || rate != record.throttle {
            step.actions = set_volume_throttles(self.servers, &record.volume_moves, rate, broker);
            step.then = Some(RebalanceStatus {
                volume_moves: if is_over { Vec::new() } else { record.volume_moves.clone() },
                throttle: rate,
                bytes: record.bytes.filter(|_| !is_over),
                throttled_since: rate.map(|_| Time(now)),
                ..record.clone()
            });
        }
        step.actions.extend(move_replicas(orders, self.servers));
        step
    }
}

fn moving(message: String) -> Notice {
    notice(StatusReason::MovingReplicas, message)
}

/// Each broker copies by itself, so a batch goes fastest if they all take part.
fn shared_out(by_broker: Vec<(NodeId, Vec<VolumeMove>)>, most: usize) -> Vec<(NodeId, VolumeMove)> {
    let share = (most / by_broker.len().max(1)).max(1);
    let shares =
        by_broker.into_iter().flat_map(|(id, moves)| moves.into_iter().take(share).map(move |step| (id, step)));
    shares.take(most).collect()
}

fn stalled(stuck: &Stuck, volumes: &Volumes<'_>, pod: &str) -> Notice {
    let (Stuck::NoRoom(partition) | Stuck::NameTooLong(partition)) = stuck;
    let (volume, (topic, index)) = (volumes.holder(partition).map_or("", |holder| holder.name), partition);
    let what = format!("partition {topic}-{index} cannot leave the volume {volume} of pod {pod}");
    match stuck {
        Stuck::NoRoom(_) => notice(
            StatusReason::DiskFull,
            format!(
                "{what}, as it would take any other past {FULL_PERCENT}%: grow or add a volume, shorten retention, or revert the change"
            ),
        ),
        Stuck::NameTooLong(_) => notice(
            StatusReason::Unmovable,
            format!(
                "{what}, as Kafka moves no replica with so long a name between volumes: reassign it to another broker, or revert the change"
            ),
        ),
    }
}

#[test]
fn a_batch_is_shared_out_among_the_brokers() {
    let moves = |count: i32| {
        Vec::from_iter((0..count).map(|index| VolumeMove { partition: ("t".into(), index), to: "a".into(), bytes: 0 }))
    };
    let cases: [(&[i32], usize, &[NodeId]); 3] =
        [(&[4, 4], 4, &[0, 0, 1, 1]), (&[1, 4], 4, &[0, 1, 1]), (&[2, 2, 2], 2, &[0, 1])];
    for (counts, most, expected) in cases {
        let batch = shared_out((0..).zip(counts.iter().map(|count| moves(*count))).collect(), most);
        assert_eq!(Vec::from_iter(batch.iter().map(|(id, _)| *id)), expected);
    }
}
