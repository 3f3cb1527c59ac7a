//! A bad change reaches one node, and a revert or a fix heals it.

use quorate_planner::kafka::{Kafka, Placement};
use quorate_planner::{Blocker, PodState};

use crate::scenario::{AFTER_THE_SCOUT, FULL_ROLL, check, cluster, crashing, standard};
use crate::world::World;

fn with_a_failed_scout() -> World {
    let mut world = standard();
    world.break_revision("bad", crashing());
    world.change("bad");
    check(&mut world, "3", &["broker-3 fails to start (CrashLoopBackOff)"]);
    world
}

#[test]
fn however_a_change_fails_it_reaches_one_node_and_a_revert_heals() {
    for state in [crashing(), PodState::Unschedulable, PodState::Starting, PodState::SidecarUnready] {
        let mut world = standard();
        world.break_revision("bad", state);
        world.change("bad");
        check(&mut world, "3", &["pod broker-3"]);
        assert_eq!(world.nodes_on("bad"), [3]);
        world.change("v1");
        check(&mut world, "3", &[]);
    }
}

#[test]
fn a_server_that_runs_between_two_crashes_holds_the_change_and_is_left_alone() {
    let mut world = standard();
    world.faults.nodes.insert(3, PodState::Starting);
    world.faults.crash_loops.insert(3);
    world.change("v2");
    check(&mut world, "", &["broker-3 fails to start (CrashLoopBackOff)"]);
}

#[test]
fn a_fix_goes_to_the_failed_scout_first() {
    let mut world = with_a_failed_scout();
    world.change("v2");
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn repairs_do_not_wait_for_hold() {
    let mut world = with_a_failed_scout();
    world.desired.policy.hold = Some(Blocker::Held);
    world.change("v2");
    check(&mut world, "3", &["hold is set"]);
    world.desired.policy.hold = None;
    check(&mut world, AFTER_THE_SCOUT, &[]);
}

#[test]
fn a_pod_evicted_during_hold_keeps_the_proven_revision() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.change("v2");
    world.evict(4);
    check(&mut world, "", &["hold is set"]);
    assert_eq!(world.nodes_on("v1").len(), 9);
}

#[test]
fn a_pod_evicted_during_a_failed_scout_keeps_the_proven_revision() {
    let mut world = with_a_failed_scout();
    world.evict(6);
    world.faults.nodes.insert(6, PodState::Unschedulable);
    check(&mut world, "", &["broker-3 fails to start", "broker-6 cannot be scheduled"]);
    assert_eq!(world.nodes_on("bad"), [3]);
}

#[test]
fn a_second_bad_change_waits_for_an_evicted_pod_to_exist() {
    let mut world = with_a_failed_scout();
    world.break_revision("worse", crashing());
    world.evict(6);
    world.change("worse");
    check(&mut world, "3", &["broker-3 fails to start"]);
    assert_eq!(world.nodes_on("worse"), [3]);
}

#[test]
fn a_chosen_scout_stands_down_when_another_pod_is_evicted() {
    let mut world = standard();
    world.break_revision("bad", crashing());
    world.change_pool("broker", "bad");
    world.run_until(|world| world.record.wave.contains_key(&3));
    world.evict(6);
    check(&mut world, "3", &["broker-3 fails to start"]);
    assert_eq!(world.nodes_on("bad"), [3]);
}

#[test]
fn a_zone_that_is_slow_to_stop_does_not_take_the_next_change() {
    let mut world = standard();
    (world.ticks_to_stop, world.ticks_to_observe) = (10, 0);
    world.break_revision("bad", crashing());
    world.change_pool("broker", "v2");
    world.run_until_wave(3);
    world.change_pool("broker", "bad");
    check(&mut world, "3 | 6 | 4 7 | 3", &["broker-3 fails to start"]);
    assert_eq!(world.nodes_on("bad"), [3]);
}

#[test]
fn a_scout_that_fails_after_it_was_back_halts_the_rolling_restart() {
    let mut world = standard();
    world.change("v2");
    world.run_until(|world| world.returned == [3]);
    assert_eq!(Vec::from_iter(world.record.wave.keys()), [&1, &6]);
    world.break_revision("v2", crashing());
    check(&mut world, "3", &["broker-3 fails to start"]);
    world.change("v1");
    check(&mut world, "3", &[]);
}

#[test]
fn a_revert_heals_a_sidecar_that_failed_after_the_scout() {
    let mut world = standard();
    world.change_pool("broker", "v2");
    world.run_until_wave(2);
    world.break_revision("v2", PodState::SidecarUnready);
    check(&mut world, "3 | 6", &["broker-6 is not ready"]);
    world.change_pool("broker", "v1");
    check(&mut world, "6 | 3", &[]);
}

#[test]
fn a_fix_reaches_a_whole_quorum_that_fails_on_a_proven_revision() {
    let mut world = cluster(&[("combined", 3)]);
    world.break_revision("v1", crashing());
    check(&mut world, "", &["combined-0 fails to start"]);
    world.change("v2");
    check(&mut world, "0 1 2", &[]);
}

#[test]
fn a_fix_spreads_to_failing_pods_once_its_scout_starts() {
    let mut world = standard();
    world.faults.nodes.extend([(3, crashing()), (4, crashing())]);
    world.change_pool("broker", "v2");
    world.run_until_wave(1);
    // The only complete replica of a partition is on broker 4.
    world.kafka.lagging.insert(3);
    world.faults.nodes.remove(&3);
    world.run_until_wave(2);
    world.faults.nodes.clear();
    world.kafka.lagging.clear();
    check(&mut world, "3 | 4 | 6 | 7 | 5 8", &[]);
}

#[test]
fn a_scout_that_cannot_be_created_halts_the_rolling_restart_until_a_revert() {
    let mut world = standard();
    world.faults.uncreatable.insert("bad".into());
    world.change("bad");
    check(&mut world, "3", &["broker-3 does not exist"]);
    world.change("v1");
    check(&mut world, "", &[]);
}

#[test]
fn a_pod_that_cannot_be_created_from_the_proven_revision_becomes_the_scout() {
    let mut world = standard();
    world.faults.uncreatable.insert("v1".into());
    world.evict(4);
    check(&mut world, "", &["broker-4 does not exist"]);
    world.change_pool("broker", "v2");
    check(&mut world, "7 | 3 6 | 5 8", &[]);
}

#[test]
fn a_revert_heals_a_scout_that_is_ready_but_never_catches_up() {
    let mut world = standard();
    world.change_pool("broker", "bad");
    world.run_until_wave(1);
    world.kafka.lagging.insert(3);
    check(&mut world, "3", &["broker 3 is not in the ISR"]);
    world.change_pool("broker", "v1");
    check(&mut world, "3", &["broker 3 is not in the ISR"]);
    assert_eq!(world.nodes_on("bad"), []);
}

#[test]
fn an_unready_scout_that_takes_part_is_kept_while_it_makes_up_for_another() {
    for (pool, scout, other) in [("controller", 1, 2), ("broker", 3, 4)] {
        let mut world = standard();
        world.break_revision("bad", PodState::Starting);
        world.faults.unready.insert(scout);
        world.change_pool(pool, "bad");
        let (restart, unready) = (scout.to_string(), format!("pod {pool}-{scout}"));
        check(&mut world, &restart, &[&unready]);
        world.kafka.lagging.insert(other);
        world.change("v1");
        check(&mut world, "", &[&format!("{unready} is not ready, but is not replaced")]);
        world.kafka.lagging.clear();
        check(&mut world, &restart, &[]);
    }
}

#[test]
fn a_setting_that_fences_every_broker_once_the_leader_has_it_heals_on_revert() {
    let mut world = cluster(&[("combined", 3)]);
    world.change("bad");
    check(&mut world, "1 | 2 | 0", &[]);
    let run = |world: &mut crate::world::World| {
        for _ in 0..300 {
            world.kafka.fences_every_broker = world.nodes_on("bad").contains(&world.kafka.leader);
            world.tick();
        }
    };
    run(&mut world);
    assert_eq!(world.take_waves(), "");
    world.change("v1");
    run(&mut world);
    assert_eq!(world.nodes_on("v1"), [0, 1, 2]);
    assert!(world.history.iter().all(|plan| plan.restarts.len() == 1) && world.history.len() == 3);
}

#[test]
fn a_new_pool_that_has_yet_to_join_takes_no_held_change() {
    let mut world = standard();
    world.sets.get_mut("broker").unwrap().proven.clear();
    world.change("v2");
    let joining = Kafka { placement: Ok(Placement::new([].into(), Vec::new())), ..crate::disks::healthy() };
    assert!(!world.ask_with(&joining, quorate_planner::plan).record.wave.is_empty());
    (world.desired.policy.hold, world.desired.policy.is_held_by_user) = (Some(Blocker::MembershipChanging), true);
    assert_eq!(world.ask_with(&joining, quorate_planner::plan).record.wave, [].into());
}
