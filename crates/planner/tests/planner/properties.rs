//! Random clusters under random faults. The world checks every planned wave as it runs.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quorate_planner::{Blocker, NodeId, PodState, Reason, Restart};

use crate::scenario::{cluster, crashing, is_done, partition_on};
use crate::world::World;

#[derive(Debug, Clone)]
struct Shape {
    voters: i32,
    combined: bool,
    brokers: [i32; 2],
    zones: i32,
    max_parallel: usize,
    ticks_to_stop: u32,
    /// Each partition's `min.insync.replicas`, and its replicas: a pick among the brokers, and whether it can join the
    /// ISR.
    partitions: Vec<(usize, Vec<(usize, bool)>)>,
}

fn shapes() -> impl Strategy<Value = Shape> {
    let partitions = vec((1..4usize, vec((0..100usize, prop::bool::weighted(0.9)), 1..6)), 0..6);
    (1..6, any::<bool>(), [1..7, 0..4], 0..4, 1..5usize, 1..9u32, partitions).prop_map(
        |(voters, combined, brokers, zones, max_parallel, ticks_to_stop, partitions)| Shape {
            voters,
            combined,
            brokers,
            zones,
            max_parallel,
            ticks_to_stop,
            partitions,
        },
    )
}

impl Shape {
    fn build(&self) -> World {
        let voters = if self.combined { "combined" } else { "controller" };
        let mut world = cluster(&[(voters, self.voters), ("hot", self.brokers[0]), ("cold", self.brokers[1])]);
        world.zones = self.zones;
        world.ticks_to_stop = self.ticks_to_stop;
        world.desired.policy.max_parallel = self.max_parallel;
        world.kafka.allow_unprotected = true;
        let brokers = Vec::from_iter(world.kafka.brokers.clone());
        world.kafka.partitions.clear();
        for (minimum, picks) in &self.partitions {
            let picked: BTreeMap<NodeId, bool> =
                picks.iter().map(|(pick, able)| (brokers[pick % brokers.len()], *able)).collect();
            let mut partition = partition_on(*minimum, &Vec::from_iter(picked.keys().copied()));
            partition.in_sync.retain(|node| picked[node]);
            world.kafka.partitions.push(partition);
        }
        world
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Event {
    Kill,
    Lag,
    Hang,
    LoseSidecar,
    MoveLeader,
    Hold,
    LoseKafka,
    LoseDeletes,
    Heal,
    Evict,
    Crash,
    Change,
}

use Event::*;

/// These leave every pod in place.
const PASSING: &[Event] = &[Kill, Lag, LoseSidecar, MoveLeader, Hold, LoseKafka, LoseDeletes, Heal, Heal, Heal];

/// Each event comes with a pick among the nodes, and the ticks that follow it.
fn stories(more: &[Event]) -> impl Strategy<Value = Vec<(Event, i32, u32)>> + use<> {
    vec((prop::sample::select([PASSING, more].concat()), 0..100, 0..10u32), 0..16)
}

fn heal(world: &mut World) {
    world.faults.nodes.clear();
    world.faults.deletes_lost = false;
    world.kafka.lagging.clear();
    world.kafka.unreachable = false;
    world.desired.policy.hold = None;
}

fn heal_for_good(world: &mut World) {
    heal(world);
    for partition in &mut world.kafka.partitions {
        partition.in_sync = partition.replicas.clone();
    }
}

fn apply(world: &mut World, event: Event, pick: i32) {
    let node = pick % world.desired.pools.last().expect("there are pools").nodes.end;
    match event {
        Kill => world.kill(node),
        Evict => world.evict(node),
        Lag => world.kafka.lagging.extend([node]),
        Hang => world.faults.nodes.extend([(node, PodState::Starting)]),
        Crash => world.faults.nodes.extend([(node, crashing())]),
        LoseSidecar => world.faults.nodes.extend([(node, PodState::SidecarUnready)]),
        MoveLeader => world.kafka.leader = pick % world.kafka.voters.len() as i32,
        Hold => world.desired.policy.hold = Some(Blocker::Held),
        LoseKafka => world.kafka.unreachable = true,
        LoseDeletes => world.faults.deletes_lost = true,
        Change => world.change(&format!("v{}", 1 + pick % 3)),
        Heal => heal(world),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_wave_is_safe_and_the_rolling_restart_ends_once_faults_stop(
        shape in shapes(),
        allow_unprotected: bool,
        probation in 0..2u64,
        story in stories(&[Hang, Evict, Evict, Crash, Change, Change]),
    ) {
        let mut world = shape.build();
        world.kafka.allow_unprotected = allow_unprotected;
        world.desired.policy.probation = Duration::from_secs(60 * probation);
        world.change("v2");
        for (event, pick, ticks) in story {
            apply(&mut world, event, pick);
            world.run(ticks);
        }
        heal_for_good(&mut world);
        world.kafka.allow_unprotected = true;
        let plan = world.settle();
        prop_assert!(is_done(&plan), "{plan:?}");
    }

    #[test]
    fn one_change_restarts_each_node_once(shape in shapes(), story in stories(&[Hang])) {
        let mut world = shape.build();
        world.change("v2");
        let hangs = story.iter().filter(|(event, ..)| *event == Hang).count();
        for (event, pick, ticks) in story {
            apply(&mut world, event, pick);
            world.run(ticks);
        }
        heal_for_good(&mut world);
        prop_assert!(is_done(&world.settle()));
        let restarts = || world.history.iter().flat_map(|plan| &plan.restarts);
        prop_assert!(restarts().filter(|restart| restart.reasons.contains(&Reason::Hung)).count() <= hangs);
        // A hang is a reason of its own, so its restart counts only if it was the one that brought the change.
        let is_outdated = |restart: &Restart| restart.reasons.contains(&Reason::Revision("v2".into()));
        let brought_it = |restart: &Restart| restarts().rfind(|it| it.node == restart.node && is_outdated(it)) == Some(restart);
        let restarts = restarts().filter(|restart| !restart.reasons.contains(&Reason::Hung) || brought_it(restart));
        let mut restarted: Vec<NodeId> = restarts.map(|restart| restart.node).collect();
        restarted.sort_unstable();
        prop_assert_eq!(restarted, Vec::from_iter(world.pods.keys().copied()));
    }

    #[test]
    fn a_bad_revision_reaches_one_node_of_a_pool(
        shape in shapes(),
        state in prop::sample::select(vec![Some(crashing()), Some(PodState::Starting), Some(PodState::SidecarUnready), None]),
        story in stories(&[Evict, Evict, Evict]),
    ) {
        let mut world = shape.build();
        heal_for_good(&mut world);
        world.desired.policy.probation = Duration::from_secs(if state.is_none() { 150 } else { 0 });
        match state {
            Some(state) => world.break_revision("bad", state),
            None => world.faults.lifetimes.extend([("bad".into(), 12)]),
        }
        world.change("bad");
        for (event, pick, ticks) in story {
            // No plan can keep a pod from a template that is on trial.
            let on_trial = world.sets.values().any(|set| set.written == "bad" || set.in_force == "bad");
            if event != Evict || !on_trial {
                apply(&mut world, event, pick);
            }
            world.run(ticks);
            let reached = world.nodes_on("bad");
            for pool in &world.desired.pools {
                let count = reached.iter().filter(|node| pool.nodes.contains(node)).count();
                prop_assert!(count <= 1, "it reached {reached:?}");
            }
        }
    }
}
