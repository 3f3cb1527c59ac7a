//! Which nodes may bootstrap a cluster: those on a new app's first PVCs, and none once it has been seen running.

use kube::ResourceExt;
use quorate_api::AppFacts;
use quorate_node_spec::app::Permit;
use quorate_planner::app::App;

use crate::kinds::app::snapshot::AppSnapshot;
use crate::nodes::node::Node;
use crate::ports::kubernetes::Write;

/// Records the initial nodes of a new app, and clears them once its cluster has formed. A PVC that is marked as used also
/// shows that it has, even if the resource was recreated and has lost its status.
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
    let permit = |node: &Node<'_>| {
        let bootstraps = facts.founders.contains(&node.initial_node().filter(|_| !pods.is_empty())?);
        Some(if bootstraps { Permit::Bootstrap(pods.clone()) } else { Permit::Join })
    };
    let has_joined = |node: &&Node<'_>| app.cluster.as_ref().is_ok_and(|cluster| cluster.members.contains(&node.id));
    let nodes = || snapshot.sets.nodes.values();
    let marks = nodes().filter(has_joined).filter(|node| !node.is_marked()).filter_map(|node| node.mark([].into()));
    marks.chain(nodes().filter_map(|node| node.permit(permit(node)))).collect()
}
