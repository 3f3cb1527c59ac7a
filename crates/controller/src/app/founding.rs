//! Who may found a cluster: only a new app's first claims, and nobody once it has been seen running.

use kube::ResourceExt;
use quorate_api::AppFacts;
use quorate_node_spec::app::Permit;
use quorate_planner::app::App;

use super::Scene;
use crate::nodeset::node::Node;
use crate::world::Write;

/// Marks on the claims outlast the resource and its status.
pub(super) fn remember(memory: &mut AppFacts, scene: &Scene<'_>, app: &App, needs_founders: bool) {
    memory.formed |= app.cluster.is_ok()
        || scene.live.claims.values().any(|claim| claim.annotations().contains_key(quorate_api::keys::NODE_ID));
    if memory.formed {
        memory.founders.clear();
    } else if needs_founders && memory.founders.is_empty() {
        let wanted = scene.fleet.nodes.values().filter(|node| scene.wanted.contains(&node.id));
        memory.founders = wanted.map(Node::founder).collect::<Option<_>>().unwrap_or_default();
    }
}

pub(super) fn writes(memory: &AppFacts, scene: &Scene<'_>, app: &App) -> Vec<Write> {
    let pods: Vec<String> = memory.founders.iter().map(|founder| scene.set.pod_name(founder.id)).collect();
    let permit = |node: &Node<'_>| {
        let founds = memory.founders.contains(&node.founder().filter(|_| !pods.is_empty())?);
        Some(if founds { Permit::Found(pods.clone()) } else { Permit::Join })
    };
    let has_joined = |node: &&Node<'_>| app.cluster.as_ref().is_ok_and(|cluster| cluster.members.contains(&node.id));
    let nodes = || scene.fleet.nodes.values();
    let marks = nodes().filter(has_joined).filter(|node| !node.is_marked()).filter_map(|node| node.mark([].into()));
    marks.chain(nodes().filter_map(|node| node.permit(permit(node)))).collect()
}
