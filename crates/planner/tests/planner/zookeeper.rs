//! An ensemble's membership, and which member may go.

use std::ops::RangeInclusive;

use quorate_planner::zookeeper::{Ensemble, Quorum, Step};
use quorate_planner::{Blocker, NodeId, Nodes, Safety};

fn ensemble(
    voters: RangeInclusive<NodeId>,
    wanted: RangeInclusive<NodeId>,
    leader: NodeId,
    behind: &[NodeId],
) -> Ensemble {
    let synced_voters = voters.clone().filter(|id| !behind.contains(id)).count();
    Ensemble {
        in_sync: voters.clone().chain(wanted.clone()).map(|id| (id, Ok(!behind.contains(&id)))).collect(),
        wanted: wanted.collect(),
        losing_disks: Nodes::new(),
        quorum: Ok(Quorum { leader, voters: voters.collect(), synced_voters, counts_silent_voters: false }),
    }
}

#[test]
fn a_joiner_gets_its_vote_only_once_it_is_in_sync() {
    assert_eq!(ensemble(1..=3, 1..=5, 1, &[4, 5]).step(&Nodes::new()), Ok(None));
    assert_eq!(ensemble(1..=3, 1..=5, 1, &[4]).step(&Nodes::new()), Ok(Some(Step::Add(5))));
    assert_eq!(ensemble(1..=3, 1..=5, 1, &[4]).step(&[5].into()), Ok(None));
}

#[test]
fn a_member_that_is_down_leaves_first_and_the_leader_last() {
    assert_eq!(ensemble(1..=7, 1..=3, 7, &[4]).step(&Nodes::new()), Ok(Some(Step::Remove(4))));
    assert_eq!(ensemble(1..=7, 1..=3, 7, &[]).step(&Nodes::new()), Ok(Some(Step::Remove(6))));
}

#[test]
fn no_removal_leaves_the_rest_without_a_majority() {
    for (ensemble, down) in
        [(ensemble(1..=3, 1..=1, 2, &[1]), Nodes::new()), (ensemble(1..=5, 1..=3, 3, &[1]), [2].into())]
    {
        assert!(matches!(ensemble.step(&down), Err(Blocker::QuorumAtRisk { .. })));
    }
    let leaderless = Ensemble { quorum: Err("no member leads".into()), ..ensemble(1..=3, 1..=1, 1, &[]) };
    assert!(matches!(leaderless.step(&Nodes::new()), Err(Blocker::NotObserved { .. })));
}

#[test]
fn a_joiner_is_no_stand_in_for_a_voter() {
    let ensemble = ensemble(1..=3, 1..=5, 1, &[3]);
    assert!(matches!(ensemble.can_spare(2, &Nodes::new()), Err(Blocker::QuorumAtRisk { left: 1, .. })));
    assert_eq!(ensemble.can_spare(4, &Nodes::new()), Ok(Vec::new()));
}

#[test]
fn a_follower_that_the_leader_has_lost_stops_restarts() {
    let mut ensemble = ensemble(1..=3, 1..=3, 1, &[]);
    assert_eq!(ensemble.can_spare(2, &Nodes::new()), Ok(Vec::new()));
    ensemble.quorum = Ok(Quorum { leader: 1, voters: [1, 2, 3].into(), synced_voters: 2, counts_silent_voters: false });
    assert!(matches!(ensemble.can_spare(2, &Nodes::new()), Err(Blocker::NotObserved { .. })));
    assert_eq!([2, 4].map(|member| ensemble.depends_on(member, &Nodes::new())), [true, false]);
}

#[test]
fn a_member_has_caught_up_only_in_sync_with_a_leader() {
    let ensemble = ensemble(1..=3, 1..=3, 2, &[3]);
    assert_eq!((ensemble.caught_up(1), ensemble.caught_up(3)), (Ok(()), Err(Blocker::VoterBehind { node: 3 })));
    assert_eq!((ensemble.leader(), ensemble.step(&Nodes::new())), (Some(2), Ok(None)));
    assert!(ensemble.caught_up(4).is_err());
    let leaderless = Ensemble { quorum: Err("no member leads".into()), ..ensemble };
    assert!(leaderless.caught_up(1).is_err() && leaderless.leader().is_none());
}

#[test]
fn a_members_disk_is_erased_only_beside_a_majority() {
    let erases = |last, gone: Nodes| ensemble(1..=last, 1..=last, 1, &[]).can_erase(2, &gone).is_ok();
    assert_eq!([erases(3, Nodes::new()), erases(3, [3].into()), erases(2, Nodes::new())], [true, false, false]);
}

#[test]
fn a_forecast_counts_on_the_votes_of_those_that_will_have_joined() {
    let ensemble = ensemble(1..=1, 1..=3, 1, &[2, 3]);
    assert!(ensemble.can_spare(1, &Nodes::new()).is_err());
    let later = ensemble.once_restarted(&[2, 3].into()).unwrap();
    assert_eq!(later.can_spare(1, &Nodes::new()), Ok(Vec::new()));
}

#[test]
fn a_member_whose_pvc_is_going_is_not_left_to_vote_alone() {
    let step = |losing_disks: NodeId, ensemble| {
        Ensemble { losing_disks: [losing_disks].into(), ..ensemble }.step(&Nodes::new())
    };
    assert!(matches!(step(1, ensemble(1..=3, 1..=1, 1, &[])), Err(Blocker::QuorumAtRisk { .. })));
    assert_eq!(step(2, ensemble(1..=3, 1..=1, 1, &[])), Ok(Some(Step::Remove(2))));
    assert_eq!(step(1, ensemble(1..=1, 1..=3, 1, &[])), Ok(Some(Step::Add(2))));
}

#[test]
fn an_ensemble_depends_only_on_a_member_that_makes_up_for_another() {
    for (members, behind, gone, expected) in [
        (3, vec![], vec![], false),
        (3, vec![3], vec![], true),
        (3, vec![], vec![3], true),
        (3, vec![2], vec![3], false),
        (2, vec![], vec![], false),
    ] {
        let depends = ensemble(1..=members, 1..=3, 1, &behind).depends_on(2, &gone.iter().copied().collect());
        assert_eq!(depends, expected, "{members} members, {behind:?} behind, {gone:?} gone");
    }
}
