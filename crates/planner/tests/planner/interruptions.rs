//! A rolling restart that is interrupted by a crash, an eviction, a late write or another change.

use quorate_planner::Blocker;

use crate::scenario::{FULL_ROLL, check, standard};
use crate::world::World;

fn with_the_scout_recorded_but_not_deleted() -> World {
    let mut world = standard();
    world.faults.deletes_lost = true;
    world.change("v2");
    world.run(5);
    world.faults.deletes_lost = false;
    assert!(world.record.wave[&3].since.is_some());
    world
}

#[test]
fn no_pod_is_deleted_before_its_template_is_observed() {
    let mut world = standard();
    world.ticks_to_observe = 10;
    world.change("v2");
    world.run(10);
    assert!(world.history.is_empty());
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn a_crash_between_record_and_delete_costs_nothing() {
    check(&mut with_the_scout_recorded_but_not_deleted(), FULL_ROLL, &[]);
}

#[test]
fn a_recorded_wave_is_checked_again_before_it_is_deleted() {
    let mut world = with_the_scout_recorded_but_not_deleted();
    world.kafka.lagging.extend([2, 4, 5]);
    assert!(world.tick().blockers.iter().any(|blocker| blocker.to_string().contains("without broker 3")));
    // Only a broker that lags goes in the end.
    check(&mut world, "4", &["broker 4 is not in the ISR"]);
}

#[test]
fn a_recorded_wave_counts_as_down_while_its_deletion_may_still_land() {
    let mut world = with_the_scout_recorded_but_not_deleted();
    world.desired.policy.hold = Some(Blocker::Held);
    assert_eq!(world.tick().down, [3].into());
    check(&mut world, "", &["hold is set"]);
    assert!(world.record.wave.is_empty());
}

#[test]
fn a_change_in_mid_wave_starts_over_with_a_scout() {
    let mut world = standard();
    world.change("v2");
    world.run_until(|world| world.nodes_on("v2").contains(&2));
    world.change("v3");
    check(&mut world, &format!("3 | 1 6 | 2 4 7 | {FULL_ROLL}"), &[]);
}

#[test]
fn a_revert_half_way_restarts_only_the_nodes_that_had_the_change() {
    let mut world = standard();
    world.change("v2");
    world.run_until(|world| world.nodes_on("v2").contains(&2));
    world.change("v1");
    check(&mut world, "3 | 1 6 | 2 4 7 | 1 3 6 | 2 4 7", &[]);
}

#[test]
fn a_scout_evicted_before_its_template_is_observed_goes_again() {
    let mut world = standard();
    world.ticks_to_observe = 10;
    world.change("v2");
    world.tick();
    world.evict(3);
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn a_scout_evicted_while_it_starts_goes_again() {
    let mut world = standard();
    world.change("v2");
    world.run_until(|world| world.nodes_on("v2") == [3]);
    world.tick();
    world.evict(3);
    (0..4).for_each(|_| world.advance());
    check(&mut world, &format!("3 | {FULL_ROLL}"), &[]);
}

#[test]
fn a_scout_that_missed_a_change_which_then_returned_goes_again() {
    let mut world = standard();
    world.change("v2");
    world.run_until_wave(1);
    world.change("v1");
    world.run(3);
    world.change("v2");
    check(&mut world, &format!("3 | {FULL_ROLL}"), &[]);
}

#[test]
fn a_deletion_that_lands_late_still_brings_the_change() {
    let mut world = with_the_scout_recorded_but_not_deleted();
    world.desired.policy.hold = Some(Blocker::Held);
    world.run(2);
    world.evict(3);
    check(&mut world, "", &["hold is set"]);
    assert_eq!(world.nodes_on("v2"), [3]);
}

/// An old write of the StatefulSet can restore the old template just before the scout's pod is recreated.
#[test]
fn a_restart_is_ineffective_only_if_the_template_had_the_new_revision() {
    let ineffective = "pod broker-3 was restarted but";
    for (write_lands_late, webhook_pins, waves, blockers) in [
        (false, None, "3 | 6 | 4 7 | 5 8", &[][..]),
        (true, None, "3 | 3 | 6 | 4 7 | 5 8", &[][..]),
        (false, Some("v1"), "3", &[ineffective][..]),
        (true, Some("v1"), "3 | 3", &[ineffective][..]),
    ] {
        let mut world = standard();
        world.faults.pinned_revision = webhook_pins.map(String::from);
        world.change_pool("broker", "v2");
        world.run_until(|world| !world.pods.contains_key(&3));
        if write_lands_late {
            let set = world.sets.get_mut("broker").expect("the set exists");
            (set.written, set.in_force) = ("v1".into(), "v1".into());
        }
        world.advance();
        check(&mut world, waves, blockers);
    }
}
