//! Evictions, nodes that go away, windows, and new volumes.

use quorate_planner::{Blocker, NodeId, PodState, Reason};

use crate::scenario::{FULL_ROLL, check, crashing, partition_on, standard};
use crate::world::World;

fn evictable(world: &mut World) -> Vec<NodeId> {
    world.tick().evictable.into_iter().collect()
}

fn drain() -> Reason {
    Reason::Drain("host".into())
}

#[test]
fn only_what_could_be_spared_is_evictable() {
    let mut world = standard();
    assert_eq!(evictable(&mut world), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    world.kafka.lagging = [1, 3].into();
    assert_eq!(evictable(&mut world), [6]);
    world.kafka.lagging.clear();
    world.kafka.partitions.push(partition_on(1, &[4]));
    assert_eq!(evictable(&mut world), [0, 1, 2, 3, 5, 6, 7, 8]);
    world.kafka.unreachable = true;
    assert_eq!(evictable(&mut world), []);
}

#[test]
fn a_wave_waits_until_no_eviction_can_meet_it() {
    let mut world = standard();
    world.evictions_open = true;
    world.change("v2");
    check(&mut world, "", &["until the PodDisruptionBudget allows no eviction"]);
    assert_eq!(evictable(&mut world), []);
    world.evictions_open = false;
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn a_broken_scout_stops_only_the_evictions_that_it_makes_unsafe() {
    let mut world = standard();
    world.break_revision("v2", crashing());
    world.change("v2");
    check(&mut world, "3", &["fails to start"]);
    assert_eq!(evictable(&mut world), [0, 1, 2, 6]);
    world.request([2, 4], &drain());
    check(&mut world, "2", &["without broker 4"]);
}

#[test]
fn a_zone_is_drained_in_one_wave_and_takes_no_held_change() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.change("v2");
    world.request([0, 1, 3, 4, 6, 7], &drain());
    check(&mut world, "1 3 6 | 4 7 | 0", &["hold is set"]);
    assert_eq!(world.nodes_on("v2"), []);
}

#[test]
fn a_failing_pod_leaves_at_once_and_a_hanging_one_when_it_can_be_spared() {
    let mut world = standard();
    world.faults.nodes = [(3, crashing()), (4, PodState::Starting)].into();
    world.request([3, 4], &drain());
    check(&mut world, "3", &["broker-4 is not ready"]);
    world.faults.nodes.remove(&3);
    check(&mut world, "4", &["broker-4 is not ready"]);
}

#[test]
fn a_window_holds_changes_but_no_request_and_no_repair() {
    let mut world = standard();
    world.desired.policy.window = Some(Blocker::OutsideWindow { until: "Saturday".into() });
    world.change_pool("broker", "v2");
    check(&mut world, "", &["Saturday"]);
    world.request([4], &Reason::PodToken("now".into()));
    check(&mut world, "4", &["Saturday"]);
    world.faults.nodes = [(5, crashing())].into();
    world.run_until_wave(1);
    world.faults.nodes.clear();
    check(&mut world, "5", &["Saturday"]);
    world.desired.policy.window = None;
    check(&mut world, "7 | 8 | 3 6", &[]);
}

#[test]
fn a_pod_that_was_evicted_is_repaired_before_the_rolling_restart_goes_on() {
    let mut world = standard();
    world.used = (0..9).collect();
    world.faults.nodes = [(1, PodState::Starting)].into();
    world.evict(1);
    world.change_pool("broker", "v2");
    check(&mut world, "", &["controller-1, which was evicted or deleted by someone else"]);
    world.faults.nodes.clear();
    check(&mut world, "3 | 6 | 4 7 | 5 8", &[]);
    assert_eq!(world.returned[0], 1);
}

#[test]
fn no_change_is_rolled_out_to_a_node_that_leaves() {
    let mut world = standard();
    world.desired.leaving = [7, 8].into();
    world.change_pool("broker", "v2");
    world.request(3..9, &Reason::ClusterToken("1".into()));
    check(&mut world, "4 | 5 | 3 6", &[]);
}

#[test]
fn volumes_are_replaced_one_at_a_time_and_never_with_a_last_replica() {
    let mut world = standard();
    world.kafka.allow_unprotected = true;
    world.kafka.partitions.push(partition_on(1, &[4]));
    world.request([3, 4, 6], &Reason::Replace);
    check(&mut world, "3 | 6", &["last replica of t6-0"]);
    assert!(!evictable(&mut world).contains(&4));
    world.faults.nodes = [(4, PodState::Unschedulable)].into();
    check(&mut world, "", &["last replica of t6-0"]);
    world.kafka.partitions.pop();
    world.run_until_wave(1);
    assert!(world.history[0].restarts[0].erases());
}

#[test]
fn a_forced_restart_erases_nothing() {
    let mut world = standard();
    world.request([4], &Reason::Replace);
    world.request([4], &Reason::Forced);
    assert!(matches!(&world.tick().restarts[..], [restart] if !restart.erases()));
}

#[test]
fn a_drained_pod_that_only_waits_for_a_place_takes_no_held_change() {
    let revision_after = |state: PodState, prepare: fn(&mut World)| {
        let mut world = standard();
        world.change_pool("broker", "v2");
        world.request([4], &drain());
        prepare(&mut world);
        world.run(3);
        world.faults.nodes.insert(4, state);
        world.run(20);
        world.pods[&4].revision.clone()
    };
    fn hold(world: &mut World) {
        world.desired.policy.hold = Some(Blocker::Held);
    }
    let window = |world: &mut World| world.desired.policy.window = Some(Blocker::OutsideWindow { until: "x".into() });
    let evicted = |world: &mut World| {
        hold(world);
        world.evict(4);
    };
    assert_eq!([hold, window].map(|held| revision_after(PodState::Unschedulable, held)), ["v1"; 2]);
    assert_eq!([|_: &mut World| {}, evicted].map(|free| revision_after(PodState::Unschedulable, free)), ["v2"; 2]);
    assert_eq!(revision_after(crashing(), hold), "v2");
}

#[test]
fn a_hold_that_is_about_safety_stops_drains_and_evictions() {
    for (hold, goes) in [(Blocker::Held, true), (Blocker::AwaitingCanary, true), (Blocker::MembershipChanging, false)] {
        let mut world = standard();
        world.desired.policy.hold = Some(hold);
        assert_eq!(evictable(&mut world).contains(&4), goes);
        world.request([4], &drain());
        assert_eq!(world.tick().restarts.len(), usize::from(goes));
    }
}

#[test]
fn where_no_proven_template_was_kept_a_drain_begins_with_one_node() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.change_pool("broker", "v2");
    world.sets.get_mut("broker").expect("the set exists").kept = "v2".into();
    world.run(2);
    world.request([4, 5, 7, 8], &drain());
    check(&mut world, "4 | 7 | 5 8", &["hold is set"]);
}

#[test]
fn a_repair_that_waits_only_for_a_new_volume_says_how_to_go_without() {
    let mut world = standard();
    world.break_revision("v2", crashing());
    world.change("v2");
    check(&mut world, "3", &["fails to start"]);
    world.kafka.unreachable = true;
    world.request([3], &Reason::Replace);
    assert!(world.tick().blockers.iter().all(|blocker| !matches!(blocker, Blocker::RepairHeld { .. })));
    world.change("v1");
    check(&mut world, "", &["pod broker-3 is not repaired"]);
}
