//! The planner alone, on a made-up cluster over three zones.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use quorate_planner::kafka::{Kafka, Partition, Placement, Quorum, Replica, Topic};
use quorate_planner::{Desired, NodeId, Nodes, Observed, Plan, Pod, PodState, Policy, Pool, Record, Set, plan};

use crate::{median_and_slowest, verdict};

const BROKERS: i32 = 300;
const PARTITIONS: i32 = 200_000;
const PER_TOPIC: i32 = 20;
const CONTROLLERS: i32 = 3;
const ZONES: i32 = 3;
const RUNS: usize = 21;
const TARGET: Duration = Duration::from_millis(50);
/// Growth is measured between these numbers of brokers and partitions. Both are far beyond the processor's caches.
const GROWTH_SIZES: [(i32, i32); 2] = [(249, 600_000), (996, 2_400_000)];
/// Linear is 4, and quadratic 16.
const GROWTH_TARGET: f64 = 6.0;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Moment {
    /// Every node is checked for eviction.
    AtRest,
    /// The same, but most fail the check.
    BrokerDown,
    /// The scout is back, and a zone is chosen.
    ZoneWave,
}

pub fn measure() -> Result<bool> {
    let mut met = true;
    for moment in [Moment::AtRest, Moment::BrokerDown, Moment::ZoneWave] {
        let whole = time(moment, BROKERS, PARTITIONS)?;
        let [smaller, larger] = GROWTH_SIZES.map(|(brokers, partitions)| time(moment, brokers, partitions));
        let (smaller, larger) = (smaller?, larger?);
        let growth = larger.div_duration_f64(smaller);
        let (fast, linear) = (whole < TARGET, growth < GROWTH_TARGET);
        println!(
            "plan for {BROKERS} brokers and {PARTITIONS} partitions, {moment:?}: {whole:.1?} (under {TARGET:?}: {})",
            verdict(fast),
        );
        let [(_, from), (_, to)] = GROWTH_SIZES;
        println!(
            "  from {from} to {to} partitions: {smaller:.1?} to {larger:.1?}, so {growth:.1} times (under {GROWTH_TARGET}: {})",
            verdict(linear)
        );
        met &= fast && linear;
    }
    Ok(met)
}

/// The median, of indexing the partitions and planning.
fn time(moment: Moment, count: i32, partitions: i32) -> Result<Duration> {
    let (controllers, brokers) = (0..CONTROLLERS, CONTROLLERS..CONTROLLERS + count);
    let (first, all) = (brokers.start, 0..brokers.end);
    let down = (moment == Moment::BrokerDown).then_some(first);
    let pool =
        |name: &str, nodes, votes| Pool { name: name.into(), pods: name.into(), nodes, votes, revision: "new".into() };
    let desired = Desired {
        pools: vec![pool("controller", controllers.clone(), true), pool("broker", brokers.clone(), false)],
        leaving: Nodes::new(),
        policy: Policy {
            max_parallel: usize::MAX,
            soak: Duration::ZERO,
            probation: Duration::ZERO,
            hold: None,
            is_held_by_user: false,
            window: None,
        },
    };
    let pod = |id: NodeId| Pod {
        uid: id.to_string(),
        revision: if moment == Moment::ZoneWave && id > first { "old" } else { "new" }.into(),
        server_restarts: 0,
        sidecar_restarts: 0,
        crash_loop: None,
        resizes: false,
        pvc_is_being_deleted: false,
        state: if down == Some(id) { PodState::Starting } else { PodState::Ready },
        zone: Some((id % ZONES).to_string()),
        requests: Vec::new(),
    };
    let set = Set {
        template: Some("new".into()),
        kept: Some("new".into()),
        proven: ["old".into(), "new".into()].into(),
        lacks_config: false,
    };
    let voters = controllers.clone().map(|id| Replica { id, directory: 1, caught_up: true }).collect();
    let mut kafka = Kafka {
        controllers: controllers.collect(),
        brokers: brokers.clone().collect(),
        leaving: Nodes::new(),
        empty: Nodes::new(),
        losing_disks: Nodes::new(),
        answers: all.clone().map(|id| (id, Ok(()))).collect(),
        quorum: Ok(Quorum { leader: 0, voters, observers: Vec::new() }),
        placement: Err(String::new()),
        allow_unprotected: false,
    };
    let topics = topics(first, count, partitions, down);
    let run = |_| {
        // Drop the last run's placement first, so that freeing it is not timed.
        kafka.placement = Err(String::new());
        let (unfenced, topics) = (brokers.clone().filter(|id| down != Some(*id)).collect(), topics.clone());
        let start = Instant::now();
        kafka.placement = Ok(Placement::new(unfenced, topics));
        let observed = Observed {
            now: SystemTime::UNIX_EPOCH,
            pods_read_at: SystemTime::UNIX_EPOCH,
            sets: desired.pools.iter().map(|pool| (pool.name.clone(), set.clone())).collect(),
            pods: all.clone().map(|id| (id, pod(id))).collect(),
            used: all.clone().collect(),
            evictions_closed: true,
            record: Record::default(),
            safety: &kafka,
        };
        let plan = plan(&desired, &observed);
        let elapsed = start.elapsed();
        check(moment, count, &plan).map(|()| elapsed)
    };
    Ok(median_and_slowest((0..RUNS).map(run).collect::<Result<_>>()?).0)
}

/// Each partition has a replica on some broker of each zone, and needs two.
fn topics(first: NodeId, brokers: i32, partitions: i32, down: Option<NodeId>) -> Vec<Topic> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let partition = |topic: i32, index: i32| {
        let pick = |zone: i32| i32::from(hasher.hash_one((topic, index, zone)) as u16) % (brokers / ZONES);
        let replicas: Vec<NodeId> =
            (0..ZONES).map(|zone| first + pick(zone) * ZONES + (zone + index) % ZONES).collect();
        let in_sync: Vec<NodeId> = replicas.iter().copied().filter(|id| down != Some(*id)).collect();
        Partition { index, leader: in_sync.first().copied(), replicas, in_sync }
    };
    let topic = |topic: i32| Topic {
        name: format!("topic-{topic}"),
        min_in_sync: 2,
        partitions: (0..PER_TOPIC).map(|index| partition(topic, index)).collect(),
    };
    (0..partitions / PER_TOPIC).map(topic).collect()
}

fn check(moment: Moment, brokers: i32, plan: &Plan) -> Result<()> {
    let rest_of_a_zone = brokers / ZONES - 1;
    let expected = match moment {
        Moment::AtRest => (0, CONTROLLERS + brokers),
        Moment::BrokerDown => (0, CONTROLLERS + rest_of_a_zone),
        Moment::ZoneWave => (rest_of_a_zone, 0),
    };
    let found = (i32::try_from(plan.restarts.len())?, i32::try_from(plan.evictable.len())?);
    ensure!(found == expected, "{moment:?}: {found:?} are restarted and evictable, not {expected:?}");
    Ok(())
}
