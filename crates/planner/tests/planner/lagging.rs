//! A replica that lags counts against its own partition only, and its broker can still be restarted.

use quorate_planner::{Blocker, NodeId, Reason};

use crate::scenario::{check, partition_on, standard};
use crate::world::World;

/// `broker` has stopped fetching one more partition, which it shares with `others`.
fn with_a_failed_replica(broker: NodeId, others: [NodeId; 2]) -> World {
    let mut world = standard();
    let mut partition = partition_on(2, &[others[0], others[1], broker]);
    partition.in_sync.pop();
    world.kafka.partitions.push(partition);
    world
}

fn cure(world: &mut World) {
    world.kafka.partitions.iter_mut().for_each(|partition| partition.in_sync = partition.replicas.clone());
}

#[test]
fn after_a_minute_it_holds_back_only_the_brokers_of_that_partition() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    assert_eq!(world.tick().evictable, [0, 1, 2, 7].into());
    world.run(12);
    assert_eq!(world.tick().evictable, [0, 1, 2, 4, 6, 7, 8].into());
    for reason in [Reason::PodToken("now".into()), Reason::Drain("host".into())] {
        world.request([5, 6], &reason);
        check(&mut world, "6", &["without broker 5, the ISR of partition t6-0"]);
        world.pods.values_mut().for_each(|pod| pod.requests.clear());
    }
}

#[test]
fn its_broker_goes_first_and_the_rolling_restart_ends_once_that_has_cured_it() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    world.run(13);
    world.change_pool("broker", "v2");
    world.run_until_wave(1);
    cure(&mut world);
    check(&mut world, "4 | 7 | 3 6 | 5 8", &[]);
}

#[test]
fn its_broker_restarts_for_each_new_reason_though_the_last_restart_did_not_cure_it() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    for reason in [Reason::PodToken("1".into()), Reason::Expiry("soon".into()), Reason::Drain("host".into())] {
        world.request([4], &reason);
        check(&mut world, "4", &["broker 4 is not in the ISR"]);
    }
    // It counts as down until it is seen back, but a drain does not wait for that.
    assert_eq!(world.tick().evictable, [0, 1, 2, 4, 7].into());
}

#[test]
fn its_broker_obeys_a_hold_and_the_check_of_its_other_partitions() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    world.desired.policy.hold = Some(Blocker::Held);
    world.request([4], &Reason::PodToken("now".into()));
    check(&mut world, "", &["hold is set"]);
    world.desired.policy.hold = None;
    world.kafka.partitions[1].in_sync.retain(|broker| *broker != 6);
    check(&mut world, "", &["without broker 4, the ISR of partition t1-0"]);
}

#[test]
fn a_partition_that_is_under_min_isr_already_does_not_keep_its_followers_from_a_restart() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    world.kafka.partitions[6].in_sync = vec![3];
    world.request([3, 4], &Reason::PodToken("now".into()));
    check(&mut world, "4", &["broker 4 is not in the ISR"]);
}

#[test]
fn a_broker_that_was_evicted_and_stays_behind_does_not_hold_every_restart() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    world.used = (0..9).collect();
    world.evict(4);
    world.request([6], &Reason::PodToken("now".into()));
    check(&mut world, "6", &["broker 4 is not in the ISR"]);
}

#[test]
fn its_vote_counts_for_a_change_of_voters_until_it_is_to_stop() {
    let mut world = with_a_failed_replica(4, [3, 5]);
    assert_eq!(world.tick().lagging, [].into());
    world.run(12);
    assert_eq!(world.tick().lagging, [4].into());
    world.request([4], &Reason::PodToken("now".into()));
    assert_eq!(world.tick().lagging, [].into());
}
