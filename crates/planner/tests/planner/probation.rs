//! A new revision must last on its first node before it spreads.

use std::time::Duration;

use quorate_planner::{Blocker, PodState, Reason, forecast};

use crate::scenario::{AFTER_THE_SCOUT, FULL_ROLL, cluster, crashing, is_done, standard};
use crate::world::World;

const PROBATION: Duration = Duration::from_secs(150);
const PROBATION_TICKS: u32 = 30;
const A_MINUTE: u32 = 12;

fn on_probation(mut world: World) -> World {
    world.desired.policy.probation = PROBATION;
    world
}

/// Broker 3 has just come back on `v2`.
fn with_a_scout() -> World {
    let mut world = on_probation(standard());
    world.change("v2");
    world.run_until(|world| world.returned == [3]);
    world
}

fn finish(world: &mut World) -> String {
    assert!((0..500).any(|_| is_done(&world.tick())), "{:?}", world.tick());
    world.take_waves()
}

#[test]
fn each_pools_scout_serves_its_probation_and_the_waves_stay_the_same() {
    let mut world = on_probation(standard());
    world.change("v2");
    assert_eq!(world.ask(forecast).probation, 2 * PROBATION);
    for (scout, wave) in [(3, 2), (1, 3)] {
        world.run_until(|world| world.returned.contains(&scout));
        let back = world.now;
        world.run_until_wave(wave);
        assert!((PROBATION_TICKS..PROBATION_TICKS + 3).contains(&(world.now - back)), "{}", world.now - back);
    }
    assert_eq!(finish(&mut world), FULL_ROLL);
}

#[test]
fn the_time_that_is_left_is_reported_and_forecast() {
    let mut world = with_a_scout();
    world.run(9);
    let left = Duration::from_secs(100);
    assert_eq!(world.ask(forecast).probation, left + PROBATION);
    let blockers = world.tick().blockers;
    assert_eq!(blockers, [Blocker::OnProbation { pod: "broker-3".into(), left, restarts: 0 }]);
    assert!(blockers[0].to_string().contains("in about 100 s"));
}

#[test]
fn a_server_that_exits_after_a_minute_reaches_one_node_and_a_revert_or_a_fix_heals_it() {
    for (cure, waves) in [("v1", "3"), ("v2", FULL_ROLL)] {
        let mut world = on_probation(standard());
        world.faults.lifetimes.insert("bad".into(), A_MINUTE);
        world.change("bad");
        world.run(300);
        assert_eq!((world.nodes_on("bad"), world.take_waves()), (vec![3], "3".into()));
        assert!(world.tick().blockers.iter().any(|blocker| blocker.to_string().contains("restart count")));
        world.change(cure);
        assert_eq!(finish(&mut world), waves);
    }
}

#[test]
fn without_probation_that_server_reaches_many() {
    let mut world = standard();
    world.faults.lifetimes.insert("bad".into(), A_MINUTE);
    world.change("bad");
    world.run(300);
    assert!(world.nodes_on("bad").len() > 2);
}

#[test]
fn pools_of_one_node_do_not_all_take_it() {
    let mut world = on_probation(cluster(&[("controller", 1), ("a", 1), ("b", 1), ("c", 1)]));
    world.faults.lifetimes.insert("bad".into(), A_MINUTE);
    world.change("bad");
    world.run(300);
    assert_eq!(world.nodes_on("bad").len(), 1);
}

#[test]
fn a_pod_that_is_evicted_or_drained_meanwhile_does_not_wait_and_keeps_the_proven_revision() {
    let mut world = with_a_scout();
    world.request([7], &Reason::Drain("host".into()));
    world.run_until(|world| world.returned.contains(&7));
    assert!(world.tick().evictable.contains(&4));
    world.evict(4);
    world.faults.nodes.insert(4, PodState::Unschedulable);
    world.run(8);
    assert_eq!((world.nodes_on("v2"), world.take_waves()), (vec![3], "3 | 7".into()));
}

#[test]
fn a_restart_that_brings_no_new_revision_does_not_wait() {
    let mut world = on_probation(standard());
    world.request(0..9, &Reason::ClusterToken("1".into()));
    assert_eq!(world.ask(forecast).probation, Duration::ZERO);
    let start = world.now;
    assert_eq!(finish(&mut world), FULL_ROLL);
    assert!(world.now - start < 2 * PROBATION_TICKS);

    world.change_pool("broker", "v2");
    world.run_until(|world| world.record.probation.contains_key(&3));
    world.request([1], &Reason::PodToken("now".into()));
    world.run(3);
    assert_eq!(world.take_waves(), "3 | 1");
}

#[test]
fn a_hold_keeps_the_revision_from_recreated_pods_and_its_end_needs_no_second_probation() {
    let mut world = with_a_scout();
    world.desired.policy.hold = Some(Blocker::Held);
    world.run(2 * PROBATION_TICKS);
    world.evict(4);
    world.run(20);
    assert_eq!((world.nodes_on("v2"), world.take_waves()), (vec![3], "3".into()));
    world.desired.policy.hold = None;
    world.run(3);
    assert!(!world.history.is_empty());
    assert_eq!(finish(&mut world), AFTER_THE_SCOUT);
}

#[test]
fn a_lagging_spell_does_not_restart_the_clock_but_a_crash_does() {
    for crashes in [false, true] {
        let mut world = with_a_scout();
        world.run(10);
        match crashes {
            true => world.kill(3),
            false => world.kafka.lagging.extend([3]),
        }
        world.run(5);
        world.kafka.lagging.clear();
        world.run(20);
        assert_eq!(world.history.len() > 1, !crashes);
    }
}

#[test]
fn nothing_waits_when_there_is_no_other_node_to_protect() {
    let mut world = on_probation(cluster(&[("combined", 1)]));
    world.kafka.allow_unprotected = true;
    world.change("v2");
    assert_eq!(world.ask(forecast).probation, Duration::ZERO);
    let start = world.now;
    assert_eq!(finish(&mut world), "0");
    assert!(world.now - start < PROBATION_TICKS && world.sets["combined"].kept == "v2");
}

#[test]
fn a_fix_does_not_wait_to_reach_pods_that_crash() {
    let mut world = on_probation(standard());
    world.faults.nodes.extend([(3, crashing()), (6, crashing())]);
    world.change_pool("broker", "v2");
    world.run_until_wave(1);
    world.faults.nodes.remove(&3);
    world.run(15);
    assert_eq!(world.nodes_on("v2"), [3, 6]);
}

#[test]
fn a_restart_of_pods_that_could_resize_waits_for_the_scout_too() {
    let mut world = on_probation(standard());
    world.change_pool("broker", "v2");
    world.resizing = (3..9).collect();
    world.request(3..9, &Reason::ClusterToken("now".into()));
    world.run_until(|world| world.returned == [3]);
    world.run(PROBATION_TICKS - 2);
    assert_eq!(world.nodes_on("v2"), [3]);
}

#[test]
fn it_waits_as_well_for_a_scout_that_is_down() {
    let mut world = on_probation(standard());
    world.change_pool("broker", "v2");
    world.resizing = (3..9).collect();
    world.request(3..9, &Reason::ClusterToken("now".into()));
    world.pods.get_mut(&3).unwrap().revision = "v2".into();
    world.faults.nodes.insert(3, PodState::Starting);
    world.run(PROBATION_TICKS);
    assert_eq!(world.nodes_on("v2"), [3]);
}
