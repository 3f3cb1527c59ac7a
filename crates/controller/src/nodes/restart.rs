//! One restart: deleting the pod, and for a replacement its PVC, with the events that tell of it.

use kube::ResourceExt;
use quorate_api::keys;
use quorate_planner::{Restart, RestartKind};

use crate::effects::action::Action;
use crate::effects::classes::{Chain, chain};
use crate::effects::event::Event;
use crate::metrics::measurement::{Cause, Measurement};
use crate::nodes::node::Node;
use crate::nodes::{inherited, pods, pvcs};
use crate::ports::kubernetes::{Kind, Write};

/// `wave` names the pods that restart together.
pub fn delete_pod(node: &Node<'_>, restart: &Restart, wave: String) -> Chain {
    // A pod that is not up may be deleted with no safety check. The precondition stops that if it has come up meanwhile.
    let is_unchecked = node.is_failing_or_starting() && restart.kind != RestartKind::Forced && !restart.erases();
    let version = node.pod.filter(|_| is_unchecked).and_then(ResourceExt::resource_version);
    let grace = node.pod.and_then(|pod| inherited::longer_grace(pod, node.set.grace_seconds()));
    let deletion = Write { kind: Kind::Pod, name: node.pod_name(), verb: pods::deletion(restart, version, grace) };

    let mut actions = chain(erasure(node, restart).into_iter().chain([deletion]));
    actions.extend(events(node, restart, &wave).into_iter().map(Action::Publish));
    let cause = restart.reasons.iter().map(Cause::from).min().unwrap_or(Cause::Revision);
    actions.push(Action::Count(Measurement::Restart(cause)));
    actions
}

/// A PVC is deleted before its pod, or the next pod would get it. Kubernetes keeps it until this pod has gone.
///
/// A broker's PVC is deleted only once the broker has stopped. Until then a finalizer on its pod keeps the next pod away.
fn erasure(node: &Node<'_>, restart: &Restart) -> Vec<Write> {
    let deletions = Vec::from_iter(node.volumes_to_replace().filter_map(|volume| pvcs::delete(volume.pvc?)));
    if !restart.erases() || deletions.is_empty() {
        Vec::new()
    } else if node.set.stops_before_erasure {
        Vec::from_iter(node.pod.and_then(|pod| pods::set_finalizer(pod, keys::REPLACE_VOLUME, true)))
    } else {
        deletions
    }
}

fn events(node: &Node<'_>, restart: &Restart, wave: &str) -> Vec<Event> {
    let (pod, why) = (node.pod_name(), node.explain(&restart.reasons).join("; "));
    let event = match restart.kind {
        RestartKind::Planned | RestartKind::Drain => {
            Event::normal("Restart", format!("Restarting pod {pod}, in the wave [{wave}]: {why}"))
        }
        RestartKind::Repair | RestartKind::Recovery => {
            Event::normal("Restart", format!("Replacing pod {pod}, which is not serving: {why}"))
        }
        RestartKind::Forced => {
            Event::warning("ForcedRestart", format!("Restarting pod {pod} with no safety check: {why}"))
        }
    };
    let risks = restart
        .warnings
        .iter()
        .map(|risk| Event::warning("UnprotectedRestart", format!("Pod {pod} restarts although {risk}")));
    [event].into_iter().chain(risks).collect()
}
