//! What single reconciles decide, where a whole rolling restart would end the same either way.

use std::time::Duration;

use quorate_planner::RestartKind::{Drain, Forced, Planned, Recovery};
use quorate_planner::{Blocker, NodeId, PodState, Reason, RestartKind, Template};

use crate::scenario::{cluster, crashing, standard};
use crate::world::World;

fn restarts(world: &mut World) -> Vec<(NodeId, RestartKind)> {
    world.tick().restarts.iter().map(|restart| (restart.node, restart.kind)).collect()
}

fn token() -> Reason {
    Reason::PodToken("now".into())
}

fn drain() -> Reason {
    Reason::Drain("host".into())
}

/// The node's deletion has been ordered once, and no order lands.
fn ordered(node: NodeId, reason: &Reason) -> World {
    let mut world = standard();
    world.faults.deletes_lost = true;
    world.request([node], reason);
    assert_eq!(restarts(&mut world).len(), 1);
    world
}

#[test]
fn a_lost_deletion_is_ordered_again_at_once_and_as_what_it_was() {
    assert_eq!(restarts(&mut ordered(4, &token())), [(4, Planned)]);
    assert_eq!(restarts(&mut ordered(0, &token())), [(0, Planned)]);
    let mut world = ordered(4, &drain());
    world.request([4], &token());
    world.request([7], &drain());
    assert_eq!(restarts(&mut world), [(4, Drain)]);
}

#[test]
fn a_member_of_a_wave_that_is_forced_is_deleted_once() {
    let mut world = ordered(4, &token());
    world.request([4], &Reason::Forced);
    assert_eq!(restarts(&mut world), [(4, Forced)]);
}

#[test]
fn a_chosen_leader_stands_down_when_another_node_becomes_due() {
    let mut world = ordered(0, &token());
    world.request([4], &token());
    assert_eq!(restarts(&mut world), []);
}

#[test]
fn a_drain_waits_for_any_other_restart() {
    let mut world = standard();
    world.request([4], &Reason::Forced);
    world.request([5], &drain());
    assert_eq!(restarts(&mut world), [(4, Forced)]);

    let mut world = standard();
    world.request([3], &drain());
    assert_eq!(restarts(&mut world), [(3, Drain)]);
    world.request([1], &drain());
    assert_eq!(restarts(&mut world), []);
}

#[test]
fn a_failing_pod_that_is_forced_is_deleted_once() {
    let mut world = standard();
    world.faults.nodes.insert(4, crashing());
    world.request([4], &Reason::Forced);
    world.request([4], &drain());
    assert_eq!(restarts(&mut world), [(4, Forced)]);
}

#[test]
fn a_volume_is_replaced_past_a_hold_only_if_stopping_its_node_takes_nothing_away() {
    for (state, lagging, expected) in [
        (PodState::SidecarUnready, vec![], vec![]),
        (PodState::Ready, vec![4], vec![(4, Recovery)]),
        (PodState::Ready, vec![4, 5], vec![(4, Recovery)]),
        (PodState::Starting, vec![5], vec![(4, Recovery)]),
    ] {
        let mut world = standard();
        world.desired.policy.hold = Some(Blocker::Held);
        world.faults.nodes.insert(4, state.clone());
        world.kafka.lagging.extend(&lagging);
        // Until then, Kafka lists a server that has died.
        world.run(2);
        world.request([4], &Reason::Replace);
        assert_eq!(restarts(&mut world), expected, "{state:?} {lagging:?}");
    }

    // It lags on one partition, and another needs it.
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.kafka.partitions[0].in_sync.retain(|broker| *broker != 4);
    world.kafka.partitions[1].in_sync.retain(|broker| *broker != 5);
    world.request([4], &Reason::Replace);
    assert_eq!(restarts(&mut world), []);
}

#[test]
fn the_next_wave_goes_as_the_soak_ends() {
    let mut world = standard();
    let soak = Duration::from_secs(50);
    world.desired.policy.soak = soak;
    world.change("v2");
    world.run_until_wave(2);
    assert_eq!(world.record.wave[&6].since, world.record.last_wave_ended.map(|ended| ended + soak));
}

#[test]
fn a_pool_that_a_change_leaves_out_is_no_scout_for_the_others() {
    let mut world = cluster(&[("controller", 3), ("hot", 6), ("cold", 6)]);
    world.change_pool("hot", "v2");
    world.change_pool("cold", "v2");
    assert_eq!(world.tick().record.wave.len(), 1);
}

#[test]
fn only_a_restart_that_was_checked_waits_for_evictions_to_close() {
    let mut world = standard();
    world.evictions_open = true;
    world.faults.nodes.extend([(1, crashing()), (7, crashing())]);
    world.request([4], &Reason::Forced);
    world.request([1], &drain());
    world.request([7], &Reason::Replace);
    assert_eq!(restarts(&mut world), [(4, Forced), (1, Drain)]);
}

#[test]
fn a_missing_pod_gets_time_to_be_created_as_it_was_each_time_it_goes() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.faults.nodes.insert(4, PodState::Starting);
    world.change_pool("broker", "v2");
    for _ in 0..2 {
        world.faults.uncreatable.insert("v1".into());
        world.evict(4);
        world.run(6);
        assert_eq!(world.nodes_on("v2"), []);
        world.faults.uncreatable.clear();
        world.run(10);
    }
}

#[test]
fn the_record_keeps_the_reasons_and_the_time_of_an_order_that_may_still_land() {
    let mut world = ordered(4, &token());
    let member = world.record.wave[&4].clone();
    assert_eq!(member.reasons, ["pod-token:now"]);
    world.evictions_open = true;
    assert_eq!(world.tick().record.wave[&4], member);
}

#[test]
fn a_scout_that_stands_down_takes_the_trial_template_with_it() {
    let mut world = standard();
    world.faults.deletes_lost = true;
    world.change("v2");
    world.run(3);
    assert_eq!(world.sets["broker"].written, "v2");
    world.desired.policy.hold = Some(Blocker::Held);
    world.run(5);
    assert_eq!(world.sets["broker"].written, "v2", "its deletion may still land");
    world.tick();
    assert_eq!(world.sets["broker"].written, "v1");
}

#[test]
fn a_pools_only_pod_leaves_its_revision_proven() {
    let mut world = cluster(&[("combined", 1)]);
    world.kafka.allow_unprotected = true;
    world.change("v2");
    world.run_until(|world| world.pods.is_empty());
    assert_eq!(world.tick().sets["combined"].proven, ["v1".to_owned()].into());
}

#[test]
fn a_revision_is_forgotten_once_it_is_neither_wanted_nor_run() {
    let proven = |world: &mut World| Vec::from_iter(world.tick().sets["broker"].proven.clone()).join(" ");
    let mut world = cluster(&[("controller", 3), ("broker", 1)]);
    world.evict(3);
    world.run_until(|world| !world.pods.contains_key(&3));
    assert_eq!(proven(&mut world), "v1");

    let mut world = standard();
    world.change("v2");
    world.run_until_wave(2);
    assert_eq!(proven(&mut world), "v1 v2");
    world.settle();
    assert_eq!(proven(&mut world), "v2");
}

#[test]
fn only_a_pool_that_was_never_up_adopts_an_unproven_revision() {
    let template = |was_up: bool, state: PodState| {
        let mut world = standard();
        world.kafka.unreachable = true;
        world.desired.policy.hold = Some(Blocker::Held);
        world.faults.nodes.extend((3..9).map(|node| (node, state.clone())));
        world.sets.values_mut().for_each(|set| set.proven.retain(|_| was_up));
        world.change_pool("broker", "v2");
        world.tick().sets["broker"].template
    };
    assert_eq!(template(false, PodState::Starting), Template::Adopt);
    assert_eq!([template(true, PodState::Starting), template(false, PodState::Ready)], [Template::Keep; 2]);
}

#[test]
fn a_member_that_stood_down_leaves_the_wave_while_another_goes() {
    let mut world = ordered(4, &token());
    world.desired.policy.hold = Some(Blocker::Held);
    world.request([7], &Reason::Forced);
    world.run(10);
    assert_eq!(Vec::from_iter(world.record.wave.keys()), [&7]);
}
