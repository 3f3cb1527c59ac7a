//! Pods that another operator made, which have no revision.

use std::time::Duration;

use quorate_planner::{Blocker, NO_REVISION, PodState, Reason};

use crate::scenario::{FULL_ROLL, check, crashing, is_done, standard};
use crate::world::World;

fn adopted() -> World {
    let mut world = standard();
    world.pods.values_mut().for_each(|pod| pod.revision = NO_REVISION.into());
    world.sets.values_mut().for_each(|set| set.proven.clear());
    world
}

#[test]
fn each_restarts_once_and_none_can_be_evicted_until_the_scout_of_its_pool_has_served_its_probation() {
    let mut world = adopted();
    world.desired.policy.probation = Duration::from_secs(150);
    world.run_until(|world| world.returned == [3]);
    let plan = world.tick();
    assert!(matches!(plan.blockers[..], [Blocker::OnProbation { .. }]), "{:?}", plan.blockers);
    assert!(plan.evictable.iter().all(|node| *node == 3), "{:?}", plan.evictable);
    assert!((0..500).any(|_| is_done(&world.tick())));
    assert_eq!(world.take_waves(), FULL_ROLL);
}

#[test]
fn a_revision_that_crashes_reaches_one_node() {
    let mut world = adopted();
    world.break_revision("v1", crashing());
    check(&mut world, "3", &["fails to start"]);
}

#[test]
fn one_that_is_only_starting_is_left_alone() {
    let mut world = adopted();
    world.desired.policy.hold = Some(Blocker::Held);
    world.sets.values_mut().for_each(|set| set.proven = ["v1".into()].into());
    world.faults.nodes.insert(4, PodState::Starting);
    check(&mut world, "", &["is not ready"]);
}

#[test]
fn while_another_operator_may_act_no_pod_is_repaired_or_evictable_but_one_can_be_forced() {
    let mut world = standard();
    world.desired.policy.hold = Blocker::firmest([Some(Blocker::NodeLabelsMissing), Some(Blocker::NotInCharge)]);
    world.change("v2");
    world.faults.nodes.insert(4, crashing());
    check(&mut world, "", &["Quorate alone is in charge"]);
    assert!(world.tick().evictable.is_empty());
    world.request([5], &Reason::Forced);
    world.run_until_wave(1);
    assert_eq!(world.take_waves(), "5");
}
