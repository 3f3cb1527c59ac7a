//! Which of the nodes that the spec has dropped can stop. A node must first hold no data, and then give up its vote.

use quorate_api::{Notice, StatusReason};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::conditions::notice;
use crate::kinds::app::observe::AppObservation;
use crate::kinds::app::profile::View;
use crate::kinds::app::snapshot::AppSnapshot;
use crate::kinds::app::systems::profile_of;
use crate::ports::http::HttpChange;

pub struct Shrinking {
    /// The nodes that the spec has dropped, and that cannot stop yet.
    pub needed: Nodes,
    /// The next change of the voting exclusions.
    pub change: Option<HttpChange>,
    pub waits: Vec<Notice>,
}

pub fn shrink(snapshot: &AppSnapshot<'_>, AppObservation { app, source }: &AppObservation) -> Shrinking {
    let profile = profile_of(snapshot.spec().system);
    // A PVC that was never bound holds no data, so a node that could not be scheduled can always be removed. A PVC that
    // was not found may be the user's own, without Quorate's labels, so it counts as bound.
    let has_volume = |id: &NodeId| {
        snapshot
            .sets
            .nodes
            .get(id)
            .and_then(|node| node.pvc()?.spec.as_ref())
            .is_none_or(|pvc| pvc.volume_name.is_some())
    };
    let unwanted =
        snapshot.sets.nodes.keys().copied().filter(|id| !snapshot.desired.wanted.contains(id)).filter(has_volume);
    let (mut needed, mut empty, mut waits) = (Nodes::new(), Nodes::new(), Vec::new());
    for id in unwanted.rev() {
        let pod = snapshot.set().pod_name(id);
        let obstacle = match (app.can_leave(id), snapshot.down.intersection(&snapshot.desired.wanted).next()) {
            (Err(holds @ Blocker::HoldsData { .. }), _) => Some(notice(
                StatusReason::HoldsData,
                format!("{}, so it is not removed: {}", snapshot.sets.message_of(&holds), profile.stock().how_to_empty),
            )),
            (Err(blocker), _) => Some(notice(
                StatusReason::Scaling,
                format!("pod {pod} stays for now: {}", snapshot.sets.message_of(&blocker)),
            )),
            (Ok(()), Some(down)) => Some(notice(
                StatusReason::Scaling,
                format!("pod {pod} stays until pod {} is back", snapshot.set().pod_name(*down)),
            )),
            (Ok(()), None) => None,
        };
        // A StatefulSet removes its highest ids first, so a node that must stay also keeps every node below it.
        if obstacle.is_none() && needed.is_empty() {
            empty.insert(id)
        } else {
            needed.insert(id)
        };
        waits.extend(obstacle);
    }

    let Some((api, view)) = source else { return Shrinking { needed, change: None, waits } };
    // A node that is shutting down must not get its vote back.
    let stopping = view.excluded.iter().filter(|id| {
        !snapshot.sets.nodes.contains_key(id) && snapshot.inventory().pods.contains_key(&snapshot.set().pod_name(**id))
    });
    let change = profile.exclude(api, view, &empty.iter().chain(stopping).copied().collect());
    let voting = may_still_vote(&empty, view);
    waits.extend(voting.last().map(|id| {
        let pod = snapshot.set().pod_name(*id);
        notice(StatusReason::Scaling, format!("pod {pod} is removed once it has left the voting configuration"))
    }));
    needed.extend(voting);
    Shrinking { needed, change, waits }
}

/// The `leaving` nodes that are voters, or that the cluster could make voters because they are not excluded yet. Solr
/// and NiFi have no voters.
fn may_still_vote(leaving: &Nodes, view: &View) -> Nodes {
    let voters = &view.cluster.voters;
    let may_vote = |id: &NodeId| !voters.is_empty() && (voters.contains(id) || !view.excluded.contains(id));
    leaving.iter().copied().filter(may_vote).collect()
}

#[test]
fn a_node_stops_only_once_it_is_excluded_and_no_longer_a_voter() {
    for (case, voters, excluded, must_stay) in [
        ("it is a voter", vec![0, 1, 2], vec![], true),
        ("it is excluded, and still a voter", vec![0, 1, 2], vec![2], true),
        ("it is no voter, but could become one", vec![0], vec![], true),
        ("it is excluded, and no voter", vec![0], vec![2], false),
        ("the system has no voters", vec![], vec![], false),
    ] {
        let cluster = quorate_planner::app::Cluster { voters: Nodes::from_iter(voters), ..Default::default() };
        let view = View { cluster, excluded: Nodes::from_iter(excluded), ..Default::default() };
        assert_eq!(may_still_vote(&Nodes::from([2]), &view).contains(&2), must_stay, "{case}");
    }
}
