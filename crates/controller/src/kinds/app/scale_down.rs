//! Which of the nodes that the spec has dropped can stop.

use quorate_api::{Notice, StatusReason};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::conditions::notice;
use crate::kinds::app::observe::AppObservation;
use crate::kinds::app::snapshot::AppSnapshot;
use crate::kinds::app::systems::profile_of;
use crate::ports::http::HttpChange;

pub struct Shrinking {
    /// The nodes that are no longer wanted, and cannot go yet.
    pub needed: Nodes,
    pub change: Option<HttpChange>,
    pub waits: Vec<Notice>,
}

pub fn shrink(snapshot: &AppSnapshot<'_>, AppObservation { app, source }: &AppObservation) -> Shrinking {
    let profile = profile_of(snapshot.spec().system);
    // A claim that never got a volume holds nothing, so a node that found no place can always be taken back. One that
    // is not seen may be the user's own, without Quorate's labels.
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
                format!("{holds}, so pod {pod} stays: {}", profile.stock().how_to_empty),
            )),
            (Err(blocker), _) => Some(notice(StatusReason::Scaling, format!("pod {pod} stays for now: {blocker}"))),
            (Ok(()), Some(down)) => {
                Some(notice(StatusReason::Scaling, format!("pod {pod} stays until node {down} is back")))
            }
            (Ok(()), None) => None,
        };
        // Pods go from the highest id down.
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
    let voters = &view.cluster.voters;
    let voting = empty.iter().filter(|id| !voters.is_empty() && (voters.contains(id) || !view.excluded.contains(id)));
    waits.extend(
        voting.clone().next_back().map(|id| notice(StatusReason::Scaling, format!("node {id} is giving up its vote"))),
    );
    needed.extend(voting);
    Shrinking { needed, change, waits }
}
