//! The waves that are foreseen are those that follow.

use std::time::Duration;

use quorate_planner::{Blocker, NodeId, Reason, Restart, forecast};

use crate::scenario::{FULL_ROLL, check, cluster, crashing, partition_on, standard};
use crate::world::World;

fn foreseen(world: &World) -> String {
    let wave = |restarts: &Vec<Restart>| {
        let mut nodes: Vec<NodeId> = restarts.iter().map(|restart| restart.node).collect();
        nodes.sort_unstable();
        Vec::from_iter(nodes.iter().map(NodeId::to_string)).join(" ")
    };
    Vec::from_iter(world.ask(forecast).waves.iter().map(wave)).join(" | ")
}

#[test]
fn for_any_size_zones_and_cause() {
    let changes: [fn(&mut World); 4] = [
        |_| {},
        |world| world.change("v2"),
        |world| world.change_pool("broker", "v2"),
        |world| world.request([0, 4], &Reason::PodToken("now".into())),
    ];
    for (brokers, zones, max_parallel) in [(6, 3, usize::MAX), (9, 3, 2), (6, 0, 1), (7, 0, usize::MAX)] {
        for (index, change) in changes.iter().enumerate() {
            let mut world = cluster(&[("controller", 3), ("broker", brokers)]);
            (world.zones, world.desired.policy.max_parallel) = (zones, max_parallel);
            change(&mut world);
            let waves = foreseen(&world);
            assert_eq!((waves.is_empty(), world.ask(forecast).blockers), (index == 0, Vec::new()));
            check(&mut world, &waves, &[]);
        }
    }
}

#[test]
fn a_hold_and_a_window_are_named_only_if_something_waits_for_them() {
    let (mut world, window) = (standard(), Blocker::OutsideWindow { until: "noon".into() });
    (world.desired.policy.hold, world.desired.policy.window) = (Some(Blocker::Held), Some(window.clone()));
    assert_eq!(world.ask(forecast).blockers, []);
    world.change("v2");
    assert_eq!((foreseen(&world), world.ask(forecast).blockers), (FULL_ROLL.into(), vec![Blocker::Held, window]));
}

#[test]
fn what_a_failed_broker_would_block_is_left_out_and_explained() {
    let mut world = standard();
    world.faults.nodes.insert(8, crashing());
    world.run(10);
    world.request(3..8, &Reason::PodToken("now".into()));
    let (waves, blockers) = (foreseen(&world), world.ask(forecast).blockers);
    assert!(matches!(blockers[..], [Blocker::PodFailing { .. }]));
    check(&mut world, &waves, &[&blockers[0].to_string()]);
}

#[test]
fn whoever_leads_and_whatever_only_delays() {
    let mut world = standard();
    (world.kafka.leader, world.evictions_open, world.desired.policy.soak) = (2, true, Duration::from_secs(20));
    world.change("v2");
    let waves = foreseen(&world);
    assert!(waves.ends_with("| 2"), "{waves}");
    world.evictions_open = false;
    check(&mut world, &waves, &[]);
}

#[test]
fn a_failure_that_holds_no_restart_is_no_blocker() {
    let mut world = standard();
    world.faults.nodes.insert(8, crashing());
    world.run(10);
    assert_eq!(world.ask(forecast), Default::default());
}

#[test]
fn a_lagging_node_a_last_replica_and_an_ineffective_restart_are_seen() {
    let mut lagging = standard();
    lagging.kafka.lagging.insert(8);
    lagging.request(3..8, &Reason::PodToken("now".into()));

    let mut last_replica = standard();
    last_replica.kafka.allow_unprotected = true;
    last_replica.kafka.partitions.push(partition_on(1, &[4]));
    last_replica.request([3, 4], &Reason::Replace);

    let (mut ineffective, setting) = (standard(), Reason::Setting("a".into()));
    ineffective.faults.lasting_requests.push(setting.clone());
    ineffective.request([3], &setting);
    check(&mut ineffective, "3", &["same reason"]);

    for (mut world, blocker) in [(lagging, "8"), (last_replica, "last replica"), (ineffective, "same reason")] {
        let waves = foreseen(&world);
        check(&mut world, &waves, &[blocker]);
    }
}

#[test]
fn a_drain_serves_a_token_too_and_gives_way_to_a_revision() {
    let (drain, token) = (Reason::Drain("host".into()), Reason::ClusterToken("now".into()));
    let mut world = standard();
    world.request([4], &drain);
    assert_eq!(foreseen(&world), "4");
    world.request([4], &token);
    let waves = foreseen(&world);
    check(&mut world, &waves, &[]);

    world.request([4], &drain);
    world.request([4], &token);
    world.change_pool("broker", "v2");
    let restarts = world.ask(forecast).waves.concat();
    let reasons = Vec::from_iter(restarts.iter().filter(|restart| restart.node == 4).map(|it| &it.reasons[..]));
    assert_eq!(reasons, [[Reason::Revision("v2".into()), token]]);
}

#[test]
fn a_newcomer_restarts_only_for_a_revision_that_no_node_runs() {
    let mut world = standard();
    world.desired.pools[1].nodes.end += 1;
    assert_eq!(world.ask(forecast), Default::default());
    world.change_pool("broker", "v2");
    // It has no zone yet.
    assert_eq!(foreseen(&world), "3 | 6 | 4 7 | 5 8 | 9");
    world.pods.get_mut(&3).expect("the pod exists").revision = "v2".into();
    assert!(!foreseen(&world).contains('9'));
}

#[test]
fn a_rolling_restart_too_long_to_work_out_is_cut() {
    let mut world = cluster(&[("controller", 1), ("broker", 999)]);
    world.request(1..=201, &Reason::PodToken("now".into()));
    world.desired.policy.max_parallel = 1;
    let foreseen = world.ask(forecast);
    assert_eq!((foreseen.waves.len(), foreseen.is_cut, foreseen.blockers), (200, true, Vec::new()));
}
