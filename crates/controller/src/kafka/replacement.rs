//! The second half of `quorate.dev/replace` on a broker.
//!
//! Until a broker has stopped, it can become a partition's only replica in the ISR, and acknowledge records alone. So its pod is
//! deleted under a finalizer, which keeps the StatefulSet from making the next one, and its PVC only after a second check.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{KAFKA_CONTAINER, Notice, StatusReason, keys};
use quorate_planner::kafka::Kafka;
use quorate_planner::{Plan, Safety};

use crate::act::{Action, Event, Executor};
use crate::children::Existing;
use crate::conditions::notice;
use crate::effects::{Chain, chain, independent};
use crate::nodeset::node::Node;
use crate::nodeset::roll::Fleet;
use crate::nodeset::{claims, pods};
use crate::owner::Owner;
use crate::world::{ApiError, Kind, World, Write, decode};

/// Time for an election, and for Kafka to fence a broker that was killed. After that, a broker that is needed comes back.
const PATIENCE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Default)]
pub(super) struct Replacements {
    pub chains: Vec<Chain>,
    pub blockers: Vec<Notice>,
}

fn release(pod: &Pod) -> Option<Write> {
    pods::set_finalizer(pod, keys::REPLACE_VOLUME, false)
}

pub(super) fn finish(fleet: &Fleet<'_>, all: &[&Pod], kafka: &Kafka, plan: &Plan, now: Timestamp) -> Replacements {
    let mut replacements = Replacements::default();
    for (pod, release) in all.iter().filter_map(|pod| Some((*pod, release(pod)?))) {
        let name = pod.name_any();
        let node = fleet.nodes.values().find(|node| node.set.pod_name(node.id) == name);
        let erasure =
            node.filter(|_| pods::asks_for(pod, keys::REPLACE)).and_then(|it| Some((it, claims::delete(it.claim?)?)));
        let Some((node, erasure)) = erasure else {
            replacements.chains.push(chain([release]));
            continue;
        };
        let Some(stopped_at) = pods::stopped_at(pod, KAFKA_CONTAINER) else { continue };
        match check(node, fleet, kafka, plan) {
            Ok(()) => replacements.chains.push(chain([erasure, release])),
            Err(why) if now.duration_since(stopped_at) < PATIENCE => replacements.blockers.push(notice(
                StatusReason::ReplacingVolume,
                format!("pod {name} has stopped, and its volume is not deleted yet: {why}"),
            )),
            Err(why) => {
                let note = format!("Pod {name} starts on its old volume again, so ask for a new one later: {why}");
                replacements.chains.push(vec![release.into(), Action::Publish(Event::warning("VolumeKept", note))]);
            }
        }
    }
    replacements
}

fn check(node: &Node<'_>, fleet: &Fleet<'_>, kafka: &Kafka, plan: &Plan) -> Result<(), String> {
    let gone = &(&plan.down - &plan.lagging) | &fleet.doomed();
    kafka.can_erase(node.id, &gone).map_err(|blocker| blocker.to_string())?;
    // Only an ISR that was read after the fencing covers the broker's last write.
    if kafka.placement.as_ref().is_ok_and(|placement| placement.is_unfenced(node.id)) {
        return Err("Kafka has yet to fence the broker".into());
    }
    fleet.evictions_closed().then_some(()).ok_or_else(|| "the PDB has yet to close".into())
}

/// For a cluster that has been deleted, whose pods would otherwise stay for ever.
pub(super) async fn release_all(world: &World, owner: &Owner) -> Result<(), ApiError> {
    let mut existing = Existing::new(world, owner);
    match existing.list(&[Kind::Pod]).await {
        // A namespace that is deleted loses its Role.
        Err(ApiError::Refused { code: 403, .. }) => return Ok(()),
        listed => listed?,
    }
    let releases = existing.all(Kind::Pod).filter_map(|(_, pod)| release(&decode(pod).ok()?));
    let mut executor = Executor::new(world, owner, serde_json::Value::Null);
    executor.run_all(&Vec::from_iter(independent(releases))).await?;
    executor.failures.pop().map_or(Ok(()), |failure| Err(ApiError::Unanswered(failure.message)))
}
