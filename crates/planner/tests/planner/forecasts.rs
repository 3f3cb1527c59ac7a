//! The waves that are foreseen are those that follow.

use quorate_planner::{Blocker, NodeId, Reason, Restart, forecast};

use crate::scenario::{FULL_ROLL, check, cluster, crashing, standard};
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
    assert_eq!(Vec::from_iter(blockers.iter().map(Blocker::reason)), ["PodFailing"]);
    check(&mut world, &waves, &[&blockers[0].to_string()]);
}
