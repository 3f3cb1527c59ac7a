//! Which nodes may bootstrap a cluster: those on a new app's first PVCs, and none once it has been seen running.

use kube::ResourceExt;
use quorate_api::{AppFacts, InitialNode};
use quorate_node_spec::app::Permit;
use quorate_planner::app::App;

use crate::kinds::app::snapshot::AppSnapshot;
use crate::nodes::node::Node;
use crate::ports::kubernetes::Write;

/// Records the initial nodes of a new app, and clears them once its cluster has formed. A PVC that is marked as used
/// also shows that it has, even if the resource was recreated and has lost its status.
pub fn bootstrap(facts: &mut AppFacts, snapshot: &AppSnapshot<'_>, app: &App, needs_initial_nodes_list: bool) {
    facts.formed |= app.cluster.is_ok()
        || snapshot.inventory().pvcs.values().any(|pvc| pvc.annotations().contains_key(quorate_api::keys::NODE_ID));
    if facts.formed {
        facts.founders.clear();
    } else if needs_initial_nodes_list && facts.founders.is_empty() {
        facts.founders = snapshot.sets.initial_nodes(snapshot.desired.wanted.iter().copied());
    }
}

/// Marks the PVC of each node that has joined the cluster as used. Until the cluster has formed, also gives each pod a
/// permit to bootstrap it or to join it.
pub fn writes(facts: &AppFacts, snapshot: &AppSnapshot<'_>, app: &App) -> Vec<Write> {
    let pods: Vec<String> =
        facts.founders.iter().map(|initial_node| snapshot.set().pod_name(initial_node.id)).collect();
    let permit = |node: &Node<'_>| permit_for(&node.initial_node()?, &facts.founders, &pods);
    let has_joined = |node: &&Node<'_>| app.cluster.as_ref().is_ok_and(|cluster| cluster.members.contains(&node.id));
    let nodes = || snapshot.sets.nodes.values();
    let marks = nodes().filter(has_joined).filter(|node| !node.is_marked()).filter_map(|node| node.mark([].into()));
    marks.chain(nodes().filter_map(|node| node.permit(permit(node)))).collect()
}

/// `pods` are those of `initial_nodes`. A node whose PVC was replaced may only join, or it could start a second
/// cluster.
fn permit_for(node: &InitialNode, initial_nodes: &[InitialNode], pods: &[String]) -> Option<Permit> {
    if initial_nodes.is_empty() {
        return None;
    }
    Some(if initial_nodes.contains(node) { Permit::Bootstrap(pods.to_vec()) } else { Permit::Join })
}

#[test]
fn only_an_initial_node_on_its_first_pvc_may_bootstrap() {
    let node = |id: i32, pvc: &str| InitialNode { id, claim_uid: pvc.to_owned() };
    let (initial_nodes, pods) = ([node(0, "first")], ["a-0".to_owned()]);
    for (case, candidate, expected) in [
        ("an initial node", node(0, "first"), Permit::Bootstrap(pods.to_vec())),
        ("its PVC was replaced", node(0, "second"), Permit::Join),
        ("it was added later", node(1, "other"), Permit::Join),
    ] {
        assert_eq!(permit_for(&candidate, &initial_nodes, &pods), Some(expected), "{case}");
        assert_eq!(permit_for(&candidate, &[], &[]), None, "{case}, and no bootstrap is under way");
    }
}
