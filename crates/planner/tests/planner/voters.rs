//! Controllers come and go.

use quorate_planner::kafka::{Kafka, Placement, Quorum, Replica, VoterChange};
use quorate_planner::{Blocker, NodeId, Nodes, Safety};

/// Node 0 leads. Every controller that does not vote observes.
fn cluster(controllers: &[NodeId], leaving: &[NodeId], voters: &[NodeId], behind: &[NodeId]) -> Kafka {
    let replica = |id: &NodeId| Replica { id: *id, directory: 1, caught_up: !behind.contains(id) };
    let observers = controllers.iter().filter(|id| !voters.contains(id)).map(replica).collect();
    Kafka {
        controllers: controllers.iter().copied().collect(),
        brokers: Nodes::new(),
        empty: Nodes::new(),
        losing_disks: Nodes::new(),
        leaving: leaving.iter().copied().collect(),
        answers: controllers.iter().map(|id| (*id, Ok(()))).collect(),
        quorum: Ok(Quorum { leader: 0, voters: voters.iter().map(replica).collect(), observers }),
        placement: Ok(Placement::new(Nodes::new(), Vec::new())),
        allow_unprotected: false,
    }
}

fn steps(controllers: &[NodeId], leaving: &[NodeId], voters: &[NodeId], behind: &[NodeId]) -> String {
    let (mut voters, mut steps) = (voters.to_vec(), Vec::new());
    while let Some(change) = cluster(controllers, leaving, &voters, behind).voter_change(&Nodes::new()) {
        match change {
            VoterChange::Add(voter) => (voters.push(voter.id), steps.push(format!("+{}", voter.id))),
            VoterChange::Remove(voter) => (voters.retain(|id| *id != voter.id), steps.push(format!("-{}", voter.id))),
        };
    }
    steps.join(" ")
}

#[test]
fn newcomers_become_voters_first_and_the_leader_leaves_last() {
    let (all, old) = ([0, 1, 2, 10, 11, 12], [0, 1, 2]);
    assert_eq!(steps(&all, &old, &old, &[]), "+10 +11 +12 -2 -1 -0");
    assert_eq!(steps(&all, &old, &old, &[1]), "+10 +11 +12 -1 -2 -0");
    assert_eq!(steps(&all, &old, &old, &[11]), "+10 +12");
}

#[test]
fn no_vote_goes_if_those_that_remain_would_lack_a_majority() {
    let all = [0, 1, 2, 3, 4];
    assert_eq!(steps(&all, &[3, 4], &all, &[1]), "-4 -3");
    assert_eq!(steps(&all, &[3, 4], &all, &[1, 2]), "");
}

#[test]
fn a_controller_stops_only_without_its_vote() {
    let kafka = cluster(&[0, 1, 2], &[1, 2], &[0, 1], &[]);
    assert!(kafka.can_leave(1).is_err() && kafka.can_leave(2).is_ok() && kafka.caught_up(2).is_ok());
    assert!(Kafka { quorum: Err("silence".into()), ..kafka }.can_leave(2).is_err());
}

#[test]
fn a_small_quorum_restarts_a_voter_but_erases_none() {
    let pair = cluster(&[0, 1], &[], &[0, 1], &[]);
    assert!(pair.can_spare(1, &Nodes::new()).is_ok() && pair.can_erase(1, &Nodes::new()).is_err());
    let three = cluster(&[0, 1, 2], &[], &[0, 1, 2], &[]);
    assert!(three.can_erase(1, &Nodes::new()).is_ok() && three.can_erase(1, &[2].into()).is_err());
}

#[test]
fn no_vote_is_given_if_the_larger_quorum_would_lack_a_majority() {
    let adds = |voters: &[NodeId], down: &[NodeId]| {
        cluster(&[voters, &[9]].concat(), &[], voters, &[]).voter_change(&down.iter().copied().collect()).is_some()
    };
    assert!(adds(&[0], &[]) && adds(&[0, 1], &[1]) && adds(&[0, 1, 2], &[2]) && adds(&[0, 1, 2, 3], &[2, 3]));
    assert!(!adds(&[0], &[0]) && !adds(&[0, 1, 2], &[1, 2]) && !adds(&[0, 1, 2, 3, 4], &[2, 3, 4]));
}

#[test]
fn one_that_leaves_counts_while_it_votes_and_one_that_stays_is_behind_until_it_does() {
    let kafka = cluster(&[0, 1, 2, 3], &[2], &[0, 1, 2], &[1]);
    assert!(kafka.can_spare(2, &Nodes::new()).is_err() && kafka.caught_up(3).is_err());
}

#[test]
fn a_controller_whose_pvc_is_going_is_not_left_to_vote_alone() {
    let changes = |kafka| Kafka { losing_disks: [0].into(), ..kafka }.voter_change(&Nodes::new()).is_some();
    assert!(!changes(cluster(&[0, 1, 2], &[1, 2], &[0, 1, 2], &[])));
    assert!(changes(cluster(&[0, 1, 2], &[], &[0], &[])));
}

#[test]
fn leaving_voters_whose_pvcs_are_going_give_up_their_votes_as_they_lose_them() {
    let removes = |losing_disks: &[NodeId], behind: &[NodeId]| {
        let kafka = cluster(&[0, 1, 2], &[1, 2], &[0, 1, 2], behind);
        match (Kafka { losing_disks: losing_disks.iter().copied().collect(), ..kafka }).voter_change(&Nodes::new()) {
            Some(VoterChange::Remove(voter)) => Some(voter.id),
            _ => None,
        }
    };
    assert_eq!(removes(&[1], &[]), Some(1));
    assert_eq!(removes(&[1, 2], &[]), None);
    assert_eq!(removes(&[1], &[2]), Some(2));
    assert_eq!(removes(&[0], &[2]), None);
}

#[test]
fn a_static_quorum_restarts_its_voters_but_changes_and_erases_none() {
    let made_static = |mut kafka: Kafka| {
        kafka.quorum.iter_mut().flat_map(|quorum| &mut quorum.voters).for_each(|voter| voter.directory = 0);
        kafka
    };
    let (three, nobody) = ([0, 1, 2], Nodes::new());
    let kafka = made_static(cluster(&three, &[], &three, &[]));
    assert!(kafka.caught_up(1).is_ok() && kafka.can_spare(1, &nobody).is_ok());
    assert_eq!(kafka.can_erase(1, &nobody), Err(Blocker::StaticQuorum { node: 1 }));
    assert_eq!([1, 100].map(|node| kafka.may_lose_vote(node).is_ok()), [false, true]);
    assert_eq!(cluster(&three, &[], &three, &[]).may_lose_vote(1), Ok(()));
    for changing in [cluster(&[0, 1, 2, 3], &[], &three, &[]), cluster(&three, &[2], &three, &[])] {
        assert!(changing.voter_change(&nobody).is_some());
        assert_eq!(made_static(changing).voter_change(&nobody), None);
    }
}
