//! Which node of an app may go.

use quorate_planner::app::{App, Cluster, Degradation, Replica};
use quorate_planner::{Blocker, NodeId, Nodes, Safety, Warning};

use crate::scenario::cluster;

fn replica(node: Option<NodeId>, active: bool) -> Replica {
    Replica { node, active, can_lead: true, moving_to: None }
}

fn with_replicas(nodes: NodeId, replicas: &[Replica]) -> App {
    let mut app = app(nodes, &[]);
    app.cluster.iter_mut().for_each(|cluster| cluster.shards = [("s".into(), replicas.to_vec())].into());
    app
}

fn app(nodes: NodeId, copies: &[(Option<NodeId>, bool)]) -> App {
    let wanted: Nodes = (0..nodes).collect();
    let copies: Vec<Replica> = copies.iter().map(|&(node, active)| replica(node, active)).collect();
    let shards = (!copies.is_empty()).then(|| ("s".to_owned(), copies)).into_iter().collect();
    let cluster = Cluster { members: wanted.clone(), shards, ..Default::default() };
    App {
        answers: wanted.iter().map(|id| (*id, Ok(()))).collect(),
        unresponsive: Nodes::new(),
        locked_out: Nodes::new(),
        upgraded: Nodes::new(),
        wanted,
        cluster: Ok(cluster),
        allow_unprotected: false,
    }
}

fn refusal(app: &App, node: NodeId, gone: &[NodeId]) -> Option<Blocker> {
    app.can_spare(node, &gone.iter().copied().collect()).err()
}

#[test]
fn a_node_that_is_down_stops_the_next_although_the_cluster_still_lists_it() {
    let app = app(3, &[(Some(0), true), (Some(1), true)]);
    assert!(matches!([refusal(&app, 0, &[0]), refusal(&app, 0, &[1])], [None, Some(Blocker::Degraded { .. })]));
}

#[test]
fn a_scout_that_never_joined_can_be_replaced() {
    let mut app = app(3, &[(Some(1), true), (None, false)]);
    app.cluster.as_mut().unwrap().members.remove(&0);
    assert!(matches!(
        [refusal(&app, 0, &[0]), refusal(&app, 0, &[0, 2]), refusal(&app, 2, &[])],
        [None, Some(Blocker::Degraded { .. }), Some(Blocker::Degraded { .. })]
    ));
}

#[test]
fn an_upgrade_goes_on_past_a_copy_that_only_a_newer_node_can_take() {
    let mut app = app(3, &[(Some(0), true), (None, false)]);
    assert!(matches!(refusal(&app, 1, &[]), Some(Blocker::Degraded { .. })));
    app.upgraded = [0].into();
    assert!(matches!([refusal(&app, 1, &[]), refusal(&app, 0, &[])], [None, Some(Blocker::ShardUnprotected { .. })]));
}

#[test]
fn the_only_copy_follows_the_policy() {
    let mut app = app(3, &[(Some(0), true)]);
    assert!(matches!([refusal(&app, 0, &[]), refusal(&app, 1, &[])], [Some(Blocker::ShardUnprotected { .. }), None]));
    app.allow_unprotected = true;
    assert_eq!(app.can_spare(0, &Nodes::new()), Ok(vec![Warning::UnprotectedShard { shard: "s".into() }]));
}

#[test]
fn only_a_replica_that_can_lead_stands_in_for_the_leader() {
    let (leader, reader) = (|id| replica(Some(id), true), |id| Replica { can_lead: false, ..replica(Some(id), true) });
    for (case, replicas, needed) in [
        ("one can lead", vec![leader(0), reader(1), reader(2)], [true, false, false]),
        ("two can lead", vec![leader(0), leader(1), reader(2)], [false, false, false]),
        ("both that can lead are on one node", vec![leader(0), leader(0), reader(1)], [true, false, false]),
        ("none can lead", vec![reader(0), reader(1)], [false, false, false]),
        ("the only replica cannot lead", vec![reader(1)], [false, true, false]),
    ] {
        let app = with_replicas(3, &replicas);
        let expected =
            |node: NodeId, is_needed: bool| is_needed.then(|| Blocker::ShardUnprotected { node, shard: "s".into() });
        for (node, is_needed) in (0..).zip(needed) {
            assert_eq!(refusal(&app, node, &[]), expected(node, is_needed), "{case}");
        }
    }
}

#[test]
fn a_relocation_holds_no_restart_and_keeps_both_its_nodes() {
    let app = with_replicas(3, &[replica(Some(0), true), Replica { moving_to: Some(2), ..replica(Some(1), true) }]);
    for node in 0..3 {
        assert_eq!((app.caught_up(node), refusal(&app, node, &[])), (Ok(()), None));
        assert_eq!(app.can_leave(node), Err(Blocker::HoldsData { node, what: "s".into() }));
    }
    // The target is no second copy yet.
    let alone = with_replicas(3, &[Replica { moving_to: Some(2), ..replica(Some(1), true) }]);
    assert_eq!(refusal(&alone, 1, &[]), Some(Blocker::ShardUnprotected { node: 1, shard: "s".into() }));
}

#[test]
fn a_shard_with_no_replica_holds_no_restart_and_keeps_every_volume() {
    let app = with_replicas(3, &[]);
    assert_eq!((app.is_whole(), app.can_spare(0, &Nodes::new())), (Ok(()), Ok(Vec::new())));
    let kept = || Err(Blocker::from(Degradation::NoReplica("s".into())));
    assert_eq!((app.can_leave(2), app.can_erase(2, &Nodes::new())), (kept(), kept()));
}

#[test]
fn a_node_that_says_that_it_is_recovering_is_not_back_although_its_replicas_are_listed_as_active() {
    let mut app = app(3, &[(Some(0), true), (Some(1), true)]);
    app.cluster.as_mut().unwrap().recovering.insert(1);
    let recovering = || Some(Blocker::from(Degradation::Recovering(1)));
    assert_eq!([app.caught_up(1).err(), refusal(&app, 0, &[])], [recovering(), recovering()]);
}

#[test]
fn a_node_that_is_not_connected_is_named_by_its_pod() {
    let mut app = app(3, &[]);
    app.cluster.as_mut().unwrap().members.remove(&2);
    let message = app.is_whole().unwrap_err().message(&[(2, "logs-opensearch-2".to_owned())].into());
    assert!(message.starts_with("pod logs-opensearch-2 is not connected") && message.contains("its log"), "{message}");
}

#[test]
fn a_copy_with_no_node_is_borne_only_by_a_lone_node() {
    let copies = [(Some(0), true), (None, false)];
    assert!(app(1, &copies).is_whole().is_ok() && app(2, &copies).is_whole().is_err());
    assert!(app(1, &copies[1..]).is_whole().is_err());
}

#[test]
fn a_node_leaves_only_when_it_is_known_to_hold_nothing() {
    assert_eq!(
        app(2, &[(Some(0), true), (Some(2), false)]).can_leave(2),
        Err(Blocker::HoldsData { node: 2, what: "s".into() })
    );
    assert!(app(2, &[(None, false)]).can_leave(2).is_err());
    assert!(App { cluster: Err("silence".into()), ..app(2, &[]) }.can_leave(2).is_err());
    assert_eq!(app(2, &[(Some(0), true)]).can_leave(2), Ok(()));
}

#[test]
fn a_sole_voter_among_three_nodes_waits_for_the_others_to_get_their_votes() {
    let mut app = app(3, &[(Some(0), true), (Some(1), true)]);
    app.cluster.as_mut().unwrap().voters = [0].into();
    assert!(matches!(refusal(&app, 0, &[]), Some(Blocker::QuorumAtRisk { .. })));
}

#[test]
fn a_node_has_caught_up_once_it_answers_is_connected_and_its_copies_are_active() {
    let mut app = app(5, &[(Some(0), true), (Some(1), false)]);
    app.answers.insert(3, Err("silence".into()));
    app.cluster.iter_mut().for_each(|cluster| (cluster.leader, cluster.members) = (Some(2), (0..4).collect()));
    assert_eq!([0, 1, 2, 3, 4].map(|node| app.caught_up(node).is_ok()), [true, false, true, false, false]);
    assert_eq!(app.leader(), Some(2));
    assert_eq!(app.caught_up(1), Err(Degradation::InactiveReplica("s".into()).into()));
}

#[test]
fn only_a_disk_that_holds_nothing_is_erased_and_only_while_all_is_well() {
    let app = app(3, &[(Some(0), true), (Some(1), true)]);
    assert_eq!([0, 2].map(|node| app.can_erase(node, &Nodes::new()).is_ok()), [false, true]);
    assert!(app.can_erase(2, &[1].into()).is_err());
}

#[test]
fn a_blocker_names_five_shards_and_counts_the_rest() {
    let held = |count: usize| {
        let mut app = app(1, &[]);
        let shards = (0..count).map(|n| (n.to_string(), vec![replica(Some(1), true)]));
        app.cluster.iter_mut().for_each(|cluster| cluster.shards = shards.clone().collect());
        app.can_leave(1).err().map(|blocker| blocker.to_string())
    };
    assert_eq!(held(5).as_deref(), Some("node 1 still holds 0, 1, 2, 3, 4"));
    assert_eq!(held(7).as_deref(), Some("node 1 still holds 0, 1, 2, 3, 4, and 2 more"));
}

#[test]
fn a_sole_voter_among_two_nodes_restarts_with_a_warning() {
    let mut app = app(2, &[(Some(0), true), (Some(1), true)]);
    app.cluster.iter_mut().for_each(|cluster| cluster.voters = [0].into());
    assert_eq!(app.can_spare(0, &Nodes::new()), Ok(vec![Warning::SmallQuorum { voters: 1 }]));
}

#[test]
fn nodes_that_zookeeper_has_locked_out_take_their_new_login_one_at_a_time() {
    // The nodes that are locked out, and whether the cluster is seen to list them all the same; then how many are chosen.
    for (locked_out, is_listed, expected) in [(0..3, false, 1), (0..0, false, 0), (0..3, true, 0)] {
        let mut app = App { locked_out: locked_out.collect(), ..app(3, &[]) };
        app.answers = (0..3).map(|node| (node, Err("it has no ZooKeeper session".into()))).collect();
        if !is_listed {
            app.cluster = Err("no node answers".into());
        }
        let mut world = cluster(&[("broker", 3)]);
        world.record = world.ask_with(&self::app(3, &[]), quorate_planner::plan).record;
        world.change("with the new login");
        assert_eq!(world.ask_with(&app, quorate_planner::plan).record.wave.len(), expected, "{:?}", app.locked_out);
    }
}

#[test]
fn a_node_that_replies_that_it_is_disconnected_is_not_hung() {
    let is_restarted = |unresponsive: Nodes| {
        let mut app = App { unresponsive, ..app(3, &[]) };
        app.answers.insert(2, Err("it has not joined its cluster".into()));
        app.cluster.as_mut().unwrap().members.remove(&2);
        let mut world = cluster(&[("broker", 3)]);
        world.record = world.ask_with(&self::app(3, &[]), quorate_planner::plan).record;
        (0..12).any(|_| {
            world.advance();
            let plan = world.ask_with(&app, quorate_planner::plan);
            world.record = plan.record;
            !plan.restarts.is_empty()
        })
    };
    assert_eq!([Nodes::new(), [2].into()].map(is_restarted), [false, true]);
}
