//! A node that comes back with an empty disk.

use quorate_planner::kafka::{Kafka, Partition, Placement, Quorum, Replica, Topic, VoterChange};
use quorate_planner::{Blocker, NodeId, Nodes, Reason, Safety};

use crate::scenario::{check, partition_on, standard};

pub fn healthy() -> Kafka {
    standard().kafka.observe(&(0..9).collect())
}

fn with_partition(leader: Option<NodeId>, replicas: &[NodeId], in_sync: &[NodeId]) -> Kafka {
    let partitions = vec![Partition { index: 0, leader, replicas: replicas.into(), in_sync: in_sync.into() }];
    let topic = Topic { name: "t".into(), min_in_sync: 2, partitions };
    Kafka { placement: Ok(Placement::new([4].into(), vec![topic])), ..healthy() }
}

fn with_quorum(voters: &[Replica], observers: &[Replica]) -> Kafka {
    let quorum = Quorum { leader: 0, voters: voters.into(), observers: observers.into() };
    Kafka { quorum: Ok(quorum), ..healthy() }
}

fn replica(id: NodeId, directory: u128, caught_up: bool) -> Replica {
    Replica { id, directory, caught_up }
}

#[test]
fn an_empty_broker_joins_only_where_it_can_erase_nothing() {
    let refused = Err(Blocker::LastCopy { node: 3, partition: "t-0".into() });
    let emptied = |kafka| Kafka { empty: [3].into(), ..kafka };
    let lost = Err(Blocker::LeaderLost { node: 3, partition: "t-0".into() });
    for (case, kafka, expected) in [
        ("led elsewhere", with_partition(Some(4), &[3, 4], &[4]), Ok(())),
        ("an only replica", with_partition(None, &[3], &[]), Ok(())),
        ("still in the ISR", with_partition(Some(4), &[3, 4], &[3, 4]), refused.clone()),
        ("no leader", with_partition(None, &[3, 4], &[]), refused.clone()),
        ("known to be empty, while a replica is away", emptied(with_partition(None, &[3, 4, 5], &[])), refused.clone()),
        ("known to be empty, with none to wait for", emptied(with_partition(None, &[3, 4], &[])), lost),
        ("known to be empty, and led elsewhere", emptied(with_partition(Some(4), &[3, 4], &[4])), Ok(())),
        ("a fenced leader", with_partition(Some(5), &[3, 5], &[5]), refused),
    ] {
        assert_eq!(kafka.may_join(3, &(0..9).collect()), expected, "{case}");
    }
}

#[test]
fn joining_needs_the_quorum_and_for_a_later_broker_the_partitions() {
    let everyone: Nodes = (0..9).collect();
    let no_partitions = Kafka { placement: Err("no broker".into()), ..healthy() };
    assert_eq!(no_partitions.may_join(3, &(0..3).collect()), Ok(()));
    assert_eq!(no_partitions.may_join(2, &everyone), Ok(()));
    assert!(no_partitions.may_join(3, &everyone).is_err());
    let no_quorum = Kafka { quorum: Err("no leader".into()), ..healthy() };
    assert!(no_quorum.may_join(2, &everyone).is_err());
}

#[test]
fn a_controller_on_a_new_disk_loses_its_old_vote_and_then_gains_a_new_one() {
    let (zero, one) = (replica(0, 1, true), replica(1, 1, true));
    let (old, new) = (replica(2, 1, false), replica(2, 2, true));
    for (case, voters, observer, down, expected) in [
        ("first step", vec![zero, one, old], new, vec![2], Some(VoterChange::Remove(old))),
        ("second step", vec![zero, one], new, vec![2], Some(VoterChange::Add(new))),
        ("a voter already", vec![zero, one, new], new, vec![], None),
        ("not caught up", vec![zero, one, old], replica(2, 2, false), vec![2], None),
        ("the old disk still votes", vec![zero, one, replica(2, 1, true)], new, vec![], None),
        ("no majority would be left", vec![zero, one, old], new, vec![1, 2], None),
        ("a broker", vec![zero, one], replica(3, 2, true), vec![], None),
    ] {
        let kafka = with_quorum(&voters, &[observer]);
        assert_eq!(kafka.voter_change(&down.into_iter().collect()), expected, "{case}");
    }
}

#[test]
fn a_quorum_that_is_small_only_until_a_vote_is_regained_is_not_rolled() {
    let kafka = with_quorum(&[replica(0, 1, true), replica(1, 1, true)], &[replica(2, 2, true)]);
    assert!(matches!(kafka.can_spare(1, &Nodes::new()), Err(Blocker::QuorumAtRisk { .. })));
}

#[test]
fn two_empty_disks_do_not_wait_for_each_other() {
    let (kafka, holders) = (with_partition(None, &[3, 5], &[3]), [4].into());
    assert!(kafka.may_join(3, &holders).is_err());
    assert_eq!(Kafka { empty: [3, 5].into(), ..kafka }.may_join(3, &holders), Ok(()));
}

#[test]
fn a_broker_stops_for_good_only_without_replicas() {
    let kafka = with_partition(Some(4), &[3, 4], &[4]);
    assert_eq!(kafka.can_leave(3), Err(Blocker::HoldsData { node: 3, what: "1 replica".into() }));
    assert_eq!(kafka.can_leave(5), Ok(()));
    assert!(Kafka { placement: Err("no broker".into()), ..kafka }.can_leave(5).is_err());
}

#[test]
fn a_broker_is_owed_the_partitions_that_prefer_it_once_it_is_in_sync() {
    let owed = |kafka: Kafka| Vec::from_iter(kafka.placement.iter().flat_map(|placement| placement.owed_to(3)));
    assert_eq!(owed(with_partition(Some(4), &[3, 4], &[3, 4])), [("t".into(), 0)]);
    assert_eq!(owed(with_partition(Some(3), &[3, 4], &[3, 4])), []);
    assert_eq!(owed(with_partition(Some(4), &[4, 3], &[3, 4])), []);
    assert_eq!(owed(with_partition(Some(4), &[3, 4], &[4])), []);
}

#[test]
fn a_fenced_broker_is_no_replica_and_has_not_caught_up() {
    let kafka = with_partition(Some(4), &[3, 4], &[3, 4]);
    assert_eq!([3, 4].map(|node| kafka.can_erase(node, &Nodes::new()).is_ok()), [true, false]);
    assert_eq!([3, 4].map(|node| kafka.caught_up(node)), [Err(Blocker::BrokerFenced { node: 3 }), Ok(())]);
    assert_eq!([3, 4].map(|node| kafka.placement.as_ref().is_ok_and(|all| all.is_unfenced(node))), [false, true]);
}

#[test]
fn a_node_with_both_roles_is_emptied_before_its_vote_goes() {
    let goes = |kafka: Kafka| {
        let kafka = Kafka { brokers: (2..9).collect(), leaving: [2].into(), ..kafka };
        kafka.voter_change(&Nodes::new()) == Some(VoterChange::Remove(replica(2, 1, true)))
    };
    assert!(goes(with_partition(Some(4), &[3, 4], &[4])) && !goes(with_partition(Some(4), &[2, 4], &[4])));
    assert!(!goes(Kafka { placement: Err("no broker".into()), ..healthy() }));
}

#[test]
fn no_pvc_is_deleted_in_reliance_on_one_that_is_going() {
    for (asked, going, waves) in [
        ([0, 2], vec![], "2 | 0"),
        ([0, 2], vec![0], "0 | 2"),
        ([1, 2], vec![2], "2 | 1"),
        ([0, 2], vec![0, 2], "2 | 0"),
        ([3, 6], vec![], "3 | 6"),
        ([3, 6], vec![6], "6 | 3"),
    ] {
        let mut world = standard();
        world.kafka.partitions = vec![partition_on(1, &[3, 6])];
        world.request(asked, &Reason::Replace);
        world.pods.iter_mut().for_each(|(node, pod)| pod.pvc_is_being_deleted = going.contains(node));
        check(&mut world, waves, &[]);
    }
}

/// Broker 3, which is fenced, with the partitions `t-0` and `t-1`. Broker 4 runs.
fn with_two_partitions(first: (&[NodeId], Option<NodeId>), second: (&[NodeId], Option<NodeId>)) -> Placement {
    let partition = |index, (replicas, leader): (&[NodeId], Option<NodeId>)| Partition {
        index,
        leader,
        replicas: replicas.into(),
        in_sync: Vec::from_iter(leader),
    };
    let topic = Topic { name: "t".into(), min_in_sync: 1, partitions: vec![partition(0, first), partition(1, second)] };
    Placement::new([4].into(), vec![topic])
}

#[test]
fn only_the_partitions_of_a_lost_volume_keep_a_broker_from_starting() {
    let data_lost = |name: &str| Err(Blocker::DataLost { node: 3, partition: Some(name.into()) });
    let last_copy = Err(Blocker::LastCopy { node: 3, partition: "t-1".into() });
    // The replicas and the leader of `t-1`, and what is left on the brokers 3 and 5. `t-0` is only on broker 3.
    for (case, second, on_3, on_5, expected) in [
        ("the sole replica is on another volume", (&[3, 4][..], Some(4)), "t-0", "", Ok(())),
        ("it was on the lost one", (&[3, 4][..], Some(4)), "t-1", "", data_lost("t-0")),
        ("another waiting broker still has it", (&[3, 5][..], None), "t-0", "t-1", last_copy),
        ("that one has lost it too", (&[3, 5][..], None), "t-0", "u-0", data_lost("t-1")),
    ] {
        let mut placement = with_two_partitions((&[3], None), second);
        placement.note_remains(3, [on_3.to_owned()].into());
        placement.note_remains(5, [on_5.to_owned()].into());
        let (kafka, with_data) = (Kafka { placement: Ok(placement), ..healthy() }, Nodes::from([4]));
        let verdict = kafka.may_start_without_replicas(3, &with_data);
        assert_eq!(verdict.and_then(|()| kafka.has_other_replicas(3, &with_data, true)), expected, "{case}");
    }
}

#[test]
fn one_volume_can_be_replaced_while_a_sole_replica_is_on_another() {
    for (unaffected, is_allowed) in [(0, true), (1, false)] {
        let mut placement = with_two_partitions((&[3], None), (&[3, 4], Some(4)));
        assert_eq!(Vec::from_iter(placement.sole_replicas(3)), [("t".to_owned(), 0)]);
        placement.note_unaffected(3, [("t".to_owned(), unaffected)].into());
        let kafka = Kafka { placement: Ok(placement), ..healthy() };
        assert_eq!(kafka.can_erase(3, &Nodes::new()).is_ok(), is_allowed, "t-{unaffected}");
    }
}

#[test]
fn the_replicas_on_a_failed_volume_count_as_down_before_kafka_says_so() {
    let partition = |index| Partition { index, leader: Some(4), replicas: vec![3, 4, 5], in_sync: vec![3, 4, 5] };
    let topic = Topic { name: "t".into(), min_in_sync: 2, partitions: vec![partition(0), partition(1)] };
    let mut placement = Placement::new([3, 4, 5].into(), vec![topic]);
    placement.note_failed_volume(3, &[&("t".to_owned(), 0)].into());
    let kafka = Kafka { placement: Ok(placement), ..healthy() };
    assert_eq!(kafka.caught_up(3), Err(Blocker::ReplicaBehind { node: 3, partition: "t-1".into() }));
    assert!(kafka.can_spare(3, &Nodes::new()).is_ok() && kafka.can_spare(4, &Nodes::new()).is_err());
}
