//! The order and size of waves in a healthy cluster.

use quorate_planner::Warning;

use crate::scenario::{FULL_ROLL, check, cluster, standard};

#[test]
fn nothing_changed_restarts_nothing() {
    let mut world = standard();
    world.run(30);
    check(&mut world, "", &[]);
    assert_eq!(world.record.served.len(), 9);
    assert_eq!(quorate_planner::Record { served: [].into(), ..world.record }, Default::default());
}

#[test]
fn nine_nodes_take_five_waves_and_each_is_given_its_leadership_back() {
    let mut world = standard();
    world.change("v2");
    check(&mut world, FULL_ROLL, &[]);
    world.returned.sort_unstable();
    assert_eq!(world.returned, Vec::from_iter(0..9));
}

#[test]
fn sixty_brokers_take_five_waves_too() {
    let zone = |first| Vec::from_iter((first..63).step_by(3).map(|id: i32| id.to_string())).join(" ");
    let mut world = cluster(&[("controller", 3), ("broker", 60)]);
    world.change("v2");
    check(&mut world, &format!("3 | 1 {} | 2 {} | {} | 0", zone(6), zone(4), zone(5)), &[]);
}

#[test]
fn a_change_to_the_brokers_restarts_no_controller() {
    let mut world = standard();
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 6 | 4 7 | 5 8", &[]);
}

#[test]
fn max_parallel_caps_the_brokers_of_a_wave() {
    let mut world = cluster(&[("controller", 3), ("broker", 9)]);
    world.desired.policy.max_parallel = 2;
    world.change("v2");
    check(&mut world, "3 | 1 6 9 | 2 4 7 | 10 | 5 8 | 11 | 0", &[]);
}

#[test]
fn without_zones_brokers_go_one_at_a_time() {
    let mut world = standard();
    (world.zones, world.desired.policy.max_parallel) = (0, 1);
    world.change("v2");
    check(&mut world, "3 | 1 4 | 2 5 | 6 | 7 | 8 | 0", &[]);
}

#[test]
fn without_zones_a_larger_wave_holds_only_brokers_that_share_nothing() {
    let mut world = standard();
    world.zones = 0;
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 4 7 | 5 8 | 6", &[]);
}

#[test]
fn combined_nodes_count_as_controllers() {
    let mut world = cluster(&[("combined", 5)]);
    world.kafka.leader = 2;
    world.change("v2");
    check(&mut world, "0 | 1 | 3 | 4 | 2", &[]);
}

#[test]
fn each_broker_pool_gives_one_node_until_one_is_back() {
    let mut world = cluster(&[("controller", 3), ("hot", 6), ("cold", 6)]);
    world.change("v2");
    check(&mut world, "3 | 1 6 9 | 2 12 | 4 7 10 13 | 5 8 11 14 | 0", &[]);
}

#[test]
fn a_controller_that_takes_the_lead_half_way_goes_last() {
    let mut world = standard();
    world.change("v2");
    world.run_until_wave(2);
    world.kafka.leader = 2;
    check(&mut world, "3 | 1 6 | 0 4 7 | 5 8 | 2", &[]);
}

#[test]
fn quorums_of_one_and_two_restart_with_a_warning() {
    for (voters, waves, warnings) in [(1, "0", 1), (2, "1 | 0", 2), (3, "1 | 2 | 0", 0), (5, "1 | 2 | 3 | 4 | 0", 0)] {
        let mut world = cluster(&[("controller", voters), ("broker", 3)]);
        world.change_pool("controller", "v2");
        world.settle();
        assert_eq!(world.warnings(), vec![Warning::SmallQuorum { voters: voters as usize }; warnings]);
        check(&mut world, waves, &[]);
    }
}

#[test]
fn no_broker_stops_beside_a_voter_that_takes_the_quorum_with_it() {
    let mut world = cluster(&[("controller", 2), ("broker", 3)]);
    world.change("v2");
    check(&mut world, "3 | 4 | 2 | 1 | 0", &[]);
}
