//! Where replicas go. A broker's zone is its id modulo 3.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use quorate_planner::kafka::{
    Disk, Goal, Kafka, Partition, Placement, Progress, Reassigning, Reassignment, Sizes, Spread, Topic,
};
use quorate_planner::{Blocker, NodeId, Nodes, Safety};

use crate::disks::healthy;

type Layout = Vec<Vec<NodeId>>;

fn placement(layout: &Layout, behind: &[NodeId]) -> Placement {
    let partition = |(replicas, index): (&Vec<NodeId>, i32)| {
        let in_sync: Vec<_> = replicas.iter().copied().filter(|id| !behind.contains(id)).collect();
        Partition { index, leader: in_sync.first().copied(), replicas: replicas.clone(), in_sync }
    };
    let partitions = layout.iter().zip(0..).map(partition).collect();
    Placement::new((0..20).collect(), vec![Topic { name: "t".into(), min_in_sync: 2, partitions }])
}

fn goal(brokers: Range<NodeId>) -> Goal {
    Goal { brokers: brokers.map(|id| (id, Some((id % 3).to_string()))).collect(), batch_size: 4, ..Default::default() }
}

fn ring(brokers: NodeId, partitions: NodeId) -> Layout {
    (0..partitions).map(|first| (first..first + 3).map(|id| id % brokers).collect()).collect()
}

/// Carries out batches until there is none, and gives the number of replicas that were copied.
fn settle(layout: &mut Layout, goal: &Goal, gibibytes: &[u64]) -> usize {
    let sizes: Sizes = [("t".into(), (0..).zip(gibibytes.iter().map(|size| size << 30)).collect())].into();
    let mut copied = 0;
    for _ in 0..500 {
        let (batch, blocker) = placement(layout, &[]).next_reassignments(goal, &sizes, &Nodes::new());
        assert!(batch.len() <= goal.batch_size && blocker.is_none(), "{batch:?} {blocker:?}");
        if batch.is_empty() {
            return copied;
        }
        for Reassignment { partition, from, to, .. } in batch {
            assert_eq!(from, layout[partition as usize]);
            copied += to.iter().filter(|id| !from.contains(id)).count();
            layout[partition as usize] = to;
        }
    }
    panic!("the reassignments never end");
}

fn counts(layout: &Layout) -> Vec<usize> {
    let mut counts = BTreeMap::<_, usize>::new();
    layout.iter().flatten().for_each(|id| *counts.entry(id).or_default() += 1);
    counts.into_values().collect()
}

fn zones(replicas: &[NodeId]) -> usize {
    BTreeSet::from_iter(replicas.iter().map(|id| id % 3)).len()
}

#[test]
fn newcomers_get_an_even_share_and_nothing_else_moves() {
    let mut layout = ring(3, 12);
    assert_eq!(settle(&mut layout, &goal(0..6), &[]), 0);
    assert_eq!(settle(&mut layout, &Goal { spread: Some(Spread::Onto([3, 4, 5].into())), ..goal(0..6) }, &[]), 18);
    assert_eq!(counts(&layout), [6; 6]);
    assert_eq!(settle(&mut layout, &goal(0..3), &[]), 18);
    assert_eq!(counts(&layout), [12; 3]);
}

#[test]
fn a_pool_that_replaces_another_shares_the_leadership() {
    let mut layout = ring(3, 12);
    assert_eq!(settle(&mut layout, &goal(3..6), &[]), 36);
    assert_eq!(counts(&layout.iter().map(|replicas| replicas[..1].to_vec()).collect()), [4; 3]);
}

#[test]
fn size_counts_for_more_than_number() {
    let mut layout = ring(3, 9);
    let spread = Goal { spread: Some(Spread::Evenly), ..goal(0..4) };
    settle(&mut layout, &spread, &[1, 1, 1, 1, 12, 1, 1, 1, 1]);
    assert_eq!(counts(&layout), [1, 9, 9, 8]);
    assert!(layout[4].contains(&0));
}

#[test]
fn an_even_spread_also_fixes_crowded_zones() {
    let mut layout = vec![vec![0, 3, 1]];
    settle(&mut layout, &Goal { spread: Some(Spread::Evenly), ..goal(0..6) }, &[]);
    assert_eq!(zones(&layout[0]), 3);
}

#[test]
fn too_few_brokers_are_found_out_but_not_for_the_canary() {
    let placed = placement(&ring(3, 2), &[]);
    assert_eq!(placed.too_wide(&goal(0..2)), ["t"]);
    assert!(placed.next_reassignments(&goal(0..2), &Sizes::new(), &Nodes::new()).0.is_empty());
    assert!(placed.too_wide(&goal(0..3)).is_empty());
    assert!(placed.too_wide(&Goal { replicas: [("t".into(), 2)].into(), ..goal(0..2) }).is_empty());
    assert!(placed.too_wide(&Goal { canary: Some("t".into()), ..goal(0..2) }).is_empty());
}

#[test]
fn fewer_replicas_keep_those_that_are_in_sync() {
    let fewer = Goal { replicas: [("t".into(), 2)].into(), ..goal(0..3) };
    let first = |behind, down: Nodes| {
        placement(&ring(3, 1), behind).next_reassignments(&fewer, &Sizes::new(), &down).0.pop().map(|it| it.to)
    };
    assert_eq!(first(&[0], Nodes::new()), Some(vec![1, 2]));
    assert_eq!(first(&[], [1].into()), Some(vec![0, 2]));
    // Broker 2 would have to go, which would leave only one replica in the ISR.
    let (batch, blocker) = placement(&ring(3, 1), &[0]).next_reassignments(
        &Goal { brokers: goal(0..2).brokers, ..fewer },
        &Sizes::new(),
        &Nodes::new(),
    );
    assert!(batch.is_empty() && matches!(blocker, Some(Blocker::Unmovable { .. })));
}

#[test]
fn a_reassignment_is_cancelled_when_its_purpose_has_gone_and_that_is_safe() {
    let step = Reassignment { topic: "t".into(), partition: 0, from: vec![3, 1, 2], to: vec![0, 1, 2] };
    let progress = |replicas: &[NodeId], behind: &[NodeId], brokers| {
        let reassigning = (replicas.len() == 4)
            .then(|| ("t".into(), [(0, Reassigning { adding: vec![0], removing: vec![3] })].into()));
        placement(&vec![replicas.to_vec()], behind).with_reassigning(reassigning.into_iter().collect()).progress(
            &step,
            &goal(brokers),
            &Nodes::new(),
        )
    };
    assert_eq!(progress(&[3, 1, 2], &[], 0..3), Progress::Due);
    assert_eq!(progress(&[3, 1, 2], &[], 0..4), Progress::Over);
    assert_eq!(progress(&[0, 1, 2, 3], &[0], 0..3), Progress::Copying);
    assert_eq!(progress(&[0, 1, 2, 3], &[0], 0..4), Progress::ToCancel);
    assert_eq!(progress(&[0, 1, 2, 3], &[1, 3], 0..4), Progress::Copying);
    assert_eq!(progress(&[0, 1, 2], &[], 0..3), Progress::Over);
}

#[test]
fn a_reassignment_that_would_stop_writes_follows_the_policy_and_is_never_made_for_balance() {
    let lone = placement(&vec![vec![3]; 4], &[]);
    let next = |goal| lone.next_reassignments(&goal, &Sizes::new(), &Nodes::new());
    assert!(matches!(next(goal(0..3)), (batch, Some(Blocker::MoveUnprotected { .. })) if batch.is_empty()));
    assert_eq!(next(Goal { allow_unprotected: true, ..goal(0..3) }).0.len(), 4);
    assert_eq!(next(Goal { allow_unprotected: true, spread: Some(Spread::Evenly), ..goal(0..4) }).0, []);
}

fn reassigning(partition: i32, adding: &[NodeId], removing: &[NodeId]) -> BTreeMap<String, BTreeMap<i32, Reassigning>> {
    [("t".into(), [(partition, Reassigning { adding: adding.into(), removing: removing.into() })].into())].into()
}

fn targets(placement: &Placement, goal: &Goal) -> Layout {
    placement.next_reassignments(goal, &Sizes::new(), &Nodes::new()).0.into_iter().map(|step| step.to).collect()
}

#[test]
fn a_partition_with_as_many_replicas_as_min_isr_moves() {
    let placed = placement(&vec![vec![3, 1]], &[]);
    assert_eq!(targets(&placed, &goal(0..3)), [[0, 1]]);
    assert_eq!([1, 2].map(|replicas| placed.has_partition_with(replicas)), [false, true]);
}

#[test]
fn a_replica_that_is_still_arriving_does_not_hold_its_broker_behind() {
    let caught_up = |reassigning| {
        let placement = Ok(placement(&vec![vec![0, 1, 2, 3]], &[0]).with_reassigning(reassigning));
        Kafka { placement, controllers: Nodes::new(), brokers: [0].into(), ..healthy() }.caught_up(0).is_ok()
    };
    assert_eq!(
        [reassigning(0, &[0], &[3]), reassigning(0, &[3], &[0]), reassigning(1, &[0], &[])].map(caught_up),
        [true, false, false]
    );
}

#[test]
fn a_restart_counts_on_no_replica_that_a_reassignment_is_about_to_remove() {
    let partition =
        Partition { index: 0, leader: Some(3), replicas: vec![1, 2, 5, 6, 3, 4], in_sync: vec![1, 2, 3, 4, 5] };
    let topic = Topic { name: "t".into(), min_in_sync: 3, partitions: vec![partition] };
    let placement =
        Ok(Placement::new((0..9).collect(), vec![topic]).with_reassigning(reassigning(0, &[5, 6], &[3, 4])));
    let kafka = Kafka { placement, controllers: Nodes::new(), brokers: (0..9).collect(), ..healthy() };
    let can_spare = |(node, gone): (NodeId, &[NodeId])| kafka.can_spare(node, &gone.iter().copied().collect()).is_ok();
    assert_eq!([(1, &[][..]), (1, &[3]), (3, &[1]), (2, &[1])].map(can_spare), [true, true, true, false]);
}

#[test]
fn no_batch_begins_beside_another_reassignment_but_the_canarys_or_while_a_broker_is_fenced() {
    let layout = vec![vec![0, 1, 2, 3], vec![3, 1, 2], vec![3, 1, 2], vec![0, 1, 2]];
    let placed = placement(&layout, &[]).with_reassigning(reassigning(0, &[0], &[3]));
    let (plain, canary) = (goal(0..3), Goal { canary: Some("t".into()), ..goal(0..3) });
    assert_eq!((placed.count_reassigning(&plain), placed.count_misplaced(&plain)), (1, 3));
    assert_eq!((placed.count_reassigning(&canary), placed.too_wide(&plain).len()), (0, 0));
    assert_eq!([targets(&placed, &plain).len(), targets(&placed, &canary).len()], [0, 2]);
    let fenced = placement(&layout[1..].to_vec(), &[]).next_reassignments(&goal(18..21), &Sizes::new(), &Nodes::new());
    assert_eq!(fenced, (Vec::new(), Some(Blocker::BrokerFenced { node: 20 })));
}

#[test]
fn a_reassignment_keeps_a_leader_and_as_many_in_sync_as_it_must() {
    let progress = |to: &[NodeId], behind: &[NodeId]| {
        let step = Reassignment { topic: "t".into(), partition: 0, from: vec![0, 1, 2], to: to.into() };
        let goal = Goal { spread: Some(Spread::Evenly), ..goal(0..6) };
        placement(&ring(3, 1), behind).progress(&step, &goal, &Nodes::new())
    };
    assert_eq!([progress(&[3, 4, 5], &[0]), progress(&[3, 4, 5], &[0, 1, 2])], [Progress::Due, Progress::Over]);
    assert_eq!([progress(&[0, 1], &[2]), progress(&[0, 1], &[1])], [Progress::Due, Progress::Over]);
    assert_eq!([progress(&[0], &[1]), progress(&[0], &[0])], [Progress::Due, Progress::Over]);
}

#[test]
fn a_reassignment_is_wanted_only_for_the_goal_as_it_is_now() {
    let step = Reassignment { topic: "t".into(), partition: 0, from: vec![0, 1, 2], to: vec![0, 1] };
    let progress = |brokers, replicas| {
        let goal = Goal { replicas: [("t".into(), replicas)].into(), ..goal(brokers) };
        placement(&ring(3, 1), &[]).progress(&step, &goal, &Nodes::new())
    };
    assert_eq!(progress(0..3, 2), Progress::Due);
    assert_eq!([progress(0..3, 3), progress(1..4, 2)], [Progress::Over; 2]);
}

#[test]
fn someone_elses_reassignment_is_never_cancelled() {
    let step = Reassignment { topic: "t".into(), partition: 0, from: vec![3, 1, 2], to: vec![0, 1, 2] };
    for (adding, removing) in [(4, 3), (0, 1)] {
        let placed =
            placement(&vec![vec![adding, 1, 2, 3]], &[]).with_reassigning(reassigning(0, &[adding], &[removing]));
        assert_eq!(placed.progress(&step, &goal(0..6), &Nodes::new()), Progress::Copying);
    }
}

#[test]
fn only_a_partition_with_a_full_isr_moves_for_balance() {
    let (layout, spread) = (ring(3, 6), Goal { spread: Some(Spread::Evenly), ..goal(0..6) });
    assert_eq!(targets(&placement(&layout, &[]), &spread).len(), 4);
    assert!(targets(&placement(&layout, &[]), &Goal { canary: Some("t".into()), ..spread.clone() }).is_empty());
    assert_eq!(placement(&layout, &[]).next_reassignments(&spread, &Sizes::new(), &[1].into()), (Vec::new(), None));
    let (batch, blocker) = placement(&layout, &[1]).next_reassignments(&spread, &Sizes::new(), &Nodes::new());
    assert!(batch.is_empty() && matches!(blocker, Some(Blocker::ReplicaBehind { node: 1, .. })));
}

#[test]
fn a_newcomer_takes_its_share_from_the_fullest_and_others_take_none() {
    let mut layout = ring(3, 6);
    settle(&mut layout, &Goal { spread: Some(Spread::Onto([3].into())), ..goal(0..6) }, &[]);
    assert_eq!(counts(&layout), [3, 6, 6, 3]);
}

#[test]
fn brokers_within_a_tenth_of_each_other_are_even() {
    let copied = |[first, second]: [usize; 2]| {
        let mut layout = [vec![vec![0, 1]; first], vec![vec![3, 1]; second]].concat();
        settle(&mut layout, &Goal { spread: Some(Spread::Onto([3].into())), ..goal(0..4) }, &[])
    };
    assert_eq!([[20, 18], [20, 17], [2, 1]].map(copied), [0, 1, 0]);
}

#[test]
fn crowded_zones_are_fixed_a_batch_at_a_time_and_only_for_the_better() {
    let mut layout = vec![vec![0, 3, 1]; 6];
    let spread = |brokers| Goal { spread: Some(Spread::Evenly), ..goal(brokers) };
    settle(&mut layout, &spread(0..4), &[]);
    assert!(layout.iter().all(|replicas| zones(replicas) == 3));
    let mut two_zones = spread(0..5);
    two_zones.brokers.remove(&2);
    assert_eq!(settle(&mut vec![vec![0, 3, 1]], &two_zones, &[]), 0);
}

#[test]
fn fewer_replicas_keep_the_preferred_leader() {
    let fewer = Goal { replicas: [("t".into(), 2)].into(), ..goal(0..3) };
    let firsts = targets(&placement(&ring(3, 3), &[]), &fewer).into_iter().map(|to| to[0]);
    assert_eq!(Vec::from_iter(firsts), [0, 1, 2]);
}

#[test]
fn a_reassignment_that_keeps_its_leader_does_not_count_it_twice() {
    let layout = vec![vec![0, 9], vec![0, 9], vec![8, 9], vec![1, 0], vec![1, 0], vec![1, 0]];
    assert_eq!(targets(&placement(&layout, &[]), &goal(0..2)), [[0, 1]; 3]);
}

#[test]
fn one_replica_that_evens_two_brokers_goes_before_smaller_ones() {
    let sizes = [("t".into(), [(0, 0), (1, 1 << 20), (2, 0)].into())].into();
    let onto = Goal { spread: Some(Spread::Onto([3].into())), ..goal(0..4) };
    let (batch, _) = placement(&vec![vec![0, 1]; 3], &[]).next_reassignments(&onto, &sizes, &Nodes::new());
    assert_eq!(Vec::from_iter(batch.iter().map(|step| step.partition)), [1]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_change_ends_on_brokers_that_stay_and_over_all_zones(
        (before, after) in (1..4_i32, 3..12_i32),
        sizes in prop::collection::vec(0..50_u64, 1..40),
        (replicas, is_spread) in (1..=3_usize, any::<bool>()),
    ) {
        let original = ring(before * 3, sizes.len() as NodeId);
        let goal = Goal { replicas: [("t".into(), replicas)].into(), spread: is_spread.then_some(Spread::Evenly), allow_unprotected: true, ..goal(0..after) };
        let mut layout = original.clone();
        let copied = settle(&mut layout, &goal, &sizes);
        prop_assert!(layout.iter().all(|held| held.len() == replicas && zones(held) == replicas && held.iter().all(|id| *id < after)));
        let lacking = |held: &Vec<NodeId>| replicas.saturating_sub(held.iter().filter(|id| **id < after).count());
        prop_assert!(is_spread || copied == original.iter().map(lacking).sum::<usize>());
    }
}

/// Disks of 100 GiB, with this much on each of the brokers from 0 on.
fn with_disks(used: &[u64]) -> Goal {
    let disks: BTreeMap<_, _> =
        (0..).zip(used).map(|(id, used)| (id, Disk { total: 100 << 30, used: used << 30 })).collect();
    Goal { disks, batch_size: 100, ..goal(0..used.len() as NodeId) }
}

fn each_of(partitions: i32, gibibytes: u64) -> Sizes {
    [("t".into(), (0..partitions).map(|index| (index, gibibytes << 30)).collect())].into()
}

#[test]
fn a_scale_down_stops_before_it_fills_the_last_broker_of_a_zone() {
    // Broker 5 leaves, and broker 2 is alone in their zone.
    let (placed, sizes, goal) = (placement(&ring(6, 12), &[]), each_of(12, 9), with_disks(&[54; 5]));
    assert_eq!(placed.fullest_target(&goal, &sizes).map(|(id, disk)| (id, disk.percent())), Some((2, 108)));
    let (batch, blocker) = placed.next_reassignments(&goal, &sizes, &Nodes::new());
    assert!(
        batch.len() == 3 && matches!(blocker, Some(Blocker::DiskFull { node: 2, percent: 90, .. })),
        "{batch:?} {blocker:?}"
    );
}

#[test]
fn a_replica_goes_to_the_broker_of_its_zone_that_has_room() {
    let (placed, sizes) = (placement(&vec![vec![0, 1, 8]], &[]), each_of(1, 10));
    let target = |used: &[u64]| placed.next_reassignments(&with_disks(used), &sizes, &Nodes::new()).0[0].to[2];
    assert_eq!([target(&[0, 0, 80, 0, 0, 0]), target(&[0, 0, 0, 0, 0, 80])], [5, 2]);
}

#[test]
fn a_spread_fills_no_small_volume() {
    let goal = Goal { spread: Some(Spread::Evenly), ..with_disks(&[0, 0, 0, 70]) };
    assert_eq!(placement(&ring(3, 8), &[]).next_reassignments(&goal, &each_of(8, 10), &Nodes::new()).0.len(), 1);
}

#[test]
fn a_reassignment_whose_target_is_nearly_full_is_cancelled() {
    let reassigning = [("t".into(), [(0, Reassigning { adding: vec![2], removing: vec![5] })].into())].into();
    let placed = placement(&vec![vec![0, 1, 2, 5]], &[2]).with_reassigning(reassigning);
    let step = Reassignment { topic: "t".into(), partition: 0, from: vec![0, 1, 5], to: vec![0, 1, 2] };
    let progress = |used| placed.progress(&step, &with_disks(&[0, 0, used]), &Nodes::new());
    assert_eq!([progress(90), progress(96)], [Progress::Copying, Progress::ToCancel]);
}
