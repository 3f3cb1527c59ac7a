//! A node that is out of service already can be restarted: one that hangs, and one that crashes on a full volume.

use std::time::Duration;

use quorate_planner::{Blocker, NodeId, PodState, Reason};

use crate::scenario::{check, cluster, crashing, partition_on, standard};
use crate::world::World;

fn hang(world: &mut World, node: NodeId) {
    world.tick();
    world.pods.get_mut(&node).expect("the pod exists").hangs = true;
}

fn token() -> Reason {
    Reason::PodToken("now".into())
}

#[test]
fn a_hung_node_of_any_role_is_restarted_within_two_minutes_with_a_short_grace_period() {
    for (mut world, node) in [(standard(), 4), (standard(), 1), (standard(), 0), (cluster(&[("combined", 3)]), 1)] {
        hang(&mut world, node);
        world.run(6);
        assert!(matches!(world.tick().blockers[0], Blocker::Unresponsive { .. }) && world.history.is_empty());
        world.run(8);
        assert_eq!(world.history[0].restarts[0].grace, Some(Duration::from_secs(10)));
        check(&mut world, &node.to_string(), &[]);
    }
}

#[test]
fn a_request_does_not_wait_for_that() {
    let mut world = standard();
    hang(&mut world, 4);
    world.request([4], &token());
    world.run(4);
    assert_eq!(world.take_waves(), "4");
}

#[test]
fn silence_alone_is_no_hang_and_only_force_restarts_such_a_node() {
    let mut world = standard();
    world.tick();
    world.kafka.cut_off = [1, 4].into();
    world.request([1, 4], &token());
    check(&mut world, "", &["cannot observe node 4"]);
    world.request([4], &Reason::Forced);
    assert_eq!(world.tick().restarts[0].grace, Some(Duration::from_secs(60)));
}

#[test]
fn a_server_that_recovers_its_log_after_a_crash_is_restarted_only_by_name() {
    let mut world = standard();
    world.tick();
    world.kill(4);
    world.faults.nodes.insert(4, PodState::Starting);
    world.request([4], &Reason::ClusterToken("all".into()));
    check(&mut world, "", &["broker-4 is not ready"]);
    world.request([4], &token());
    check(&mut world, "4", &["broker-4 is not ready"]);
}

#[test]
fn hung_nodes_go_one_at_a_time_even_where_their_partitions_are_down() {
    let mut world = standard();
    world.kafka.partitions.push(partition_on(1, &[4]));
    [4, 5].into_iter().for_each(|node| hang(&mut world, node));
    world.run_until_wave(2);
    assert_eq!(world.returned, []);
    assert!(world.history[1].blockers.iter().all(|blocker| !blocker.to_string().contains("pod broker-4")));
    check(&mut world, "4 | 5", &[]);
}

#[test]
fn nothing_is_known_of_a_hung_majority() {
    let mut world = standard();
    [1, 2].into_iter().for_each(|node| hang(&mut world, node));
    check(&mut world, "", &["cannot observe"]);
}

#[test]
fn a_hung_node_ignores_a_hold_and_does_not_take_the_held_revision() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.change("v2");
    hang(&mut world, 4);
    check(&mut world, "4", &["hold is set"]);
    assert_eq!(world.nodes_on("v2"), []);
}

#[test]
fn a_hung_scout_stays_the_only_node_on_its_revision() {
    let mut world = standard();
    world.desired.policy.probation = Duration::from_secs(300);
    world.change_pool("broker", "v2");
    world.run_until(|world| world.returned == [3]);
    hang(&mut world, 3);
    world.run(40);
    assert_eq!((world.nodes_on("v2"), world.take_waves()), (vec![3], "3 | 3".into()));
}

#[test]
fn brokers_that_crash_on_full_volumes_are_all_remounted_despite_a_hold() {
    let mut world = cluster(&[("combined", 3)]);
    world.desired.policy.hold = Some(Blocker::Held);
    world.faults.nodes.extend((0..3).map(|node| (node, crashing())));
    check(&mut world, "", &["fails to start"]);
    world.request(0..3, &Reason::Volume("2Gi".into()));
    world.run_until_wave(1);
    world.faults.nodes.clear();
    check(&mut world, "0 1 2", &[]);
}

#[test]
fn a_dead_machine_stops_neither_evictions_nor_the_restart_of_another_hung_node() {
    let mut world = standard();
    world.ticks_to_stop = 10_000;
    hang(&mut world, 4);
    world.run(45);
    world.ticks_to_stop = 2;
    assert_eq!((world.take_waves(), world.tick().evictable), ("4".into(), [0, 1, 2, 7].into()));
    hang(&mut world, 1);
    check(&mut world, "1", &["broker-4"]);
}

#[test]
fn force_keeps_the_running_revision_while_the_new_one_has_no_config() {
    let mut world = standard();
    (world.faults.configs_refused, world.desired.policy.hold) = (true, Some(Blocker::WriteRefused));
    world.change("v2");
    world.request([4], &Reason::Forced);
    check(&mut world, "4", &["until Kubernetes accepts"]);
    assert_eq!(world.nodes_on("v2"), []);
}

#[test]
fn a_moment_of_silence_under_a_cluster_wide_request_costs_an_outdated_node_no_extra_restart() {
    let mut world = standard();
    hang(&mut world, 4);
    world.change("v2");
    world.request([4], &Reason::ClusterToken("all".into()));
    world.run(4);
    assert!(!world.take_waves().contains('4'));
}
