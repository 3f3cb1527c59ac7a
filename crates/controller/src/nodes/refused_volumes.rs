//! The blockers for nodes whose launchers refuse to start a server on their volumes.

use std::path::Path;

use quorate_api::{Notice, StatusReason};
use quorate_node_spec::Refusal;

use crate::conditions::notice;
use crate::nodes::node::Node;
use crate::text::listed;

/// One blocker for each cause, naming the pods that have it.
pub fn blockers(refusals: Vec<(&Node<'_>, Refusal)>) -> Vec<Notice> {
    let mut causes: Vec<(Refusal, Vec<&Node<'_>>)> = Vec::new();
    for (node, refusal) in refusals {
        match causes.iter_mut().find(|(cause, _)| *cause == refusal) {
            Some((_, nodes)) => nodes.push(node),
            None => causes.push((refusal, vec![node])),
        }
    }
    causes.iter().filter_map(|(refusal, nodes)| blocker(refusal, nodes)).collect()
}

fn blocker(refusal: &Refusal, nodes: &[&Node<'_>]) -> Option<Notice> {
    let first = nodes.first()?;
    let pods = listed(nodes.iter().map(|node| node.pod_name()))?;
    let kind = first.set.owner.kind;
    Some(match refusal {
        Refusal::Copy { domain } => notice(
            StatusReason::VolumeCopied,
            format!(
                "no server starts in {pods}: the volume or the pod is a copy from the {kind} {}, which it would join. \
                 Restore it under that namespace and name, in another Kubernetes cluster if the original still runs. Or, \
                 to start with no data, delete this resource and then its PVCs",
                first
                    .set
                    .owner
                    .layout()
                    .owner_of_domain(&first.set.pool, domain)
                    .map_or_else(|| format!("at {domain}"), |(namespace, name)| format!("{namespace}/{name}"))
            ),
        ),
        Refusal::UnknownData { path } => notice(
            StatusReason::UnknownData,
            format!(
                "no server starts in {pods}, and nothing is formatted: the volume has data in {path} that Quorate cannot \
                 run. Put the right volume behind the PVC, or repair this one, and delete the pod. Or, to discard that \
                 data, run `kubectl delete pvc/{} pod/{}` for each",
                pvc_with(first, path),
                first.set.pod_name(first.id)
            ),
        ),
    })
}

/// The PVC of the volume that has this path.
fn pvc_with(node: &Node<'_>, path: &str) -> String {
    let volume = node.set.volumes.iter().find(|volume| Path::new(path).starts_with(&volume.mount_path));
    volume.map_or_else(|| node.set.pvc_name(node.id), |volume| node.set.layout().pvc(&volume.name, node.id))
}
