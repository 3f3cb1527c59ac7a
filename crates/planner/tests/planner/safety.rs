//! What holds a wave back, and that the rolling restart goes on once it is gone.

use quorate_planner::{PodState, Reason, Warning};

use crate::scenario::{AFTER_THE_SCOUT, FULL_ROLL, check, cluster, crashing, partition_on, standard};

const AN_HOUR: u32 = 720;

#[test]
fn a_lagging_broker_holds_back_those_it_shares_a_partition_with() {
    let mut world = standard();
    world.kafka.lagging.insert(4);
    world.change_pool("broker", "v2");
    world.run(11);
    let blockers = Vec::from_iter(world.tick().blockers.iter().map(ToString::to_string)).join("; ");
    assert!(
        blockers
            .contains("without broker 3, the ISR of partition t0-0 would shrink to 1, and min.insync.replicas is 2"),
        "{blockers}"
    );
    // After a minute it is restarted itself.
    check(&mut world, "7 | 4", &["broker 4 is not in the ISR of partition t0-0"]);
    world.kafka.lagging.clear();
    check(&mut world, "3 6 | 5 8", &[]);
}

#[test]
fn a_zone_that_holds_two_replicas_of_a_partition_is_split() {
    let mut world = standard();
    world.kafka.partitions.push(partition_on(2, &[4, 7, 5]));
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 6 | 4 | 7 | 5 8", &[]);
}

#[test]
fn a_lagging_voter_stops_a_quorum_of_three_but_not_one_of_five() {
    for (voters, waves, blocker, rest) in
        [(3, "", "would keep 1 of the 2 voters", "1 | 2 | 0"), (5, "1 | 3 | 4", "node 2 has not caught up", "2 | 0")]
    {
        let mut world = cluster(&[("controller", voters), ("broker", 3)]);
        world.kafka.lagging.insert(2);
        world.change_pool("controller", "v2");
        check(&mut world, waves, &[blocker]);
        world.kafka.lagging.clear();
        check(&mut world, rest, &[]);
    }
}

#[test]
fn a_dead_broker_that_kafka_still_lists_is_no_replica() {
    let mut world = cluster(&[("controller", 3), ("broker", 3)]);
    world.change_pool("broker", "v2");
    world.kill(4);
    let plan = world.tick();
    assert_eq!((plan.down, plan.record.wave.len()), ([4].into(), 0));
    check(&mut world, "3 | 4 | 5", &[]);
}

#[test]
fn an_hour_of_log_recovery_is_left_alone() {
    let mut world = standard();
    world.change("v2");
    world.run_until_wave(1);
    world.faults.nodes.insert(3, PodState::Starting);
    world.run(AN_HOUR);
    check(&mut world, "3", &["broker-3 is not ready"]);
    world.faults.nodes.clear();
    check(&mut world, AFTER_THE_SCOUT, &[]);
}

#[test]
fn an_outdated_node_that_recovers_its_log_is_left_alone_too() {
    let mut world = cluster(&[("controller", 3), ("broker", 3)]);
    world.faults.nodes.insert(4, PodState::Starting);
    world.change_pool("broker", "v2");
    world.run(AN_HOUR);
    check(&mut world, "", &["broker-4 is not ready"]);
}

#[test]
fn nothing_restarts_while_kafka_cannot_be_observed() {
    let mut world = standard();
    world.kafka.unreachable = true;
    world.change("v2");
    check(&mut world, "", &["cannot observe node 3: timed out"]);
    world.kafka.unreachable = false;
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn any_pod_that_fails_to_start_halts_planned_restarts() {
    let mut world = standard();
    world.faults.nodes.insert(2, crashing());
    world.change_pool("broker", "v2");
    check(&mut world, "", &["controller-2 fails to start"]);
}

#[test]
fn a_server_beside_an_unready_sidecar_counts_as_a_replica() {
    let mut world = standard();
    world.faults.nodes.insert(0, PodState::SidecarUnready);
    world.faults.nodes.insert(8, PodState::SidecarUnready);
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 6 | 4 7 | 5 8", &["broker-8 is not ready"]);
}

#[test]
fn an_unprotected_partition_blocks_its_brokers_until_it_is_allowed() {
    let mut world = standard();
    world.kafka.partitions.push(partition_on(2, &[4, 7]));
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 6 | 5 8", &["partition t6-0 needs all 2 of its replicas"]);
    world.kafka.allow_unprotected = true;
    world.settle();
    assert_eq!(world.warnings(), vec![Warning::UnprotectedPartition { partition: "t6-0".into() }; 2]);
    check(&mut world, "4 | 7", &[]);
}

#[test]
fn an_allowed_unprotected_partition_still_waits_for_all_its_replicas() {
    let mut world = cluster(&[("controller", 3), ("broker", 2)]);
    world.kafka.allow_unprotected = true;
    world.kafka.lagging.insert(4);
    world.request([3], &Reason::PodToken("now".into()));
    check(&mut world, "", &["without broker 3, the ISR of partition t0-0"]);
}

#[test]
fn unprotected_topics_are_named_before_they_block() {
    let mut world = standard();
    world.kafka.partitions.extend([partition_on(2, &[3]), partition_on(1, &[3, 4]), partition_on(3, &[3, 4, 5])]);
    let placement = world.kafka.observe(&(0..9).collect()).placement.unwrap();
    assert_eq!(Vec::from_iter(placement.unprotected_topics()), ["t6", "t8"]);
}

#[test]
fn a_warning_names_what_suffers() {
    let warning = Warning::UnprotectedPartition { partition: "orders-7".into() };
    assert!(warning.to_string().starts_with("partition orders-7, "));
}
