//! Deletes the PVC of a broker that has stopped for `quorate.dev/replace`.
//!
//! Until a broker has stopped, it can become a partition's only replica in the ISR, and acknowledge records alone. So its pod is
//! deleted under a finalizer, which keeps the StatefulSet from making the next one, and its PVC only after a second check.
//!
//! A broker that keeps some of its volumes may have partitions with one replica, if they are on those. A stopped broker
//! cannot say where they are. So a hash of their list is put on its pod beforehand, and the second check compares that.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{KAFKA_CONTAINER, Notice, StatusReason, keys};
use quorate_planner::kafka::{Kafka, PartitionId};
use quorate_planner::{Plan, Safety};
use serde_json::json;

use crate::conditions::notice;
use crate::digest::digest;
use crate::effects::action::Action;
use crate::effects::classes::{Chain, chain};
use crate::effects::event::Event;
use crate::kinds::kafka::storage::directories::Directories;
use crate::kinds::kafka::storage::listings::Listings;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::{pods, pvcs};
use crate::objects::existing::Existing;
use crate::objects::metadata;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;
use crate::state::SOLE_REPLICAS;

/// How long the second check may fail. That is enough for an election, and for Kafka to fence a broker that was killed. If
/// the check still fails then, the broker starts again on its old volume.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(30);

#[derive(Default)]
pub struct Replacements {
    pub chains: Vec<Chain>,
    pub blockers: Vec<Notice>,
}

/// Tells the planner which sole replicas a replacement leaves alone. Returns the writes that note them on the pods.
pub fn note_unaffected(sets: &NodeSets<'_>, listings: &Listings, kafka: &mut Kafka) -> Vec<Write> {
    let mut writes = Vec::new();
    // While a lone broker is stopped, nothing could answer the second check.
    let has_peers = kafka.brokers.len() > 1;
    let Some(placement) = kafka.placement.as_mut().ok().filter(|_| has_peers) else { return writes };
    for node in sets.nodes.values() {
        let lost = node.partial_loss();
        let Some(pod) = node.pod else { continue };
        if lost.is_empty() {
            // Replicas may move onto a volume once its replacement is withdrawn, and the hash would not show that.
            writes.extend(metadata::annotate(Kind::Pod, &pod.metadata, SOLE_REPLICAS, None));
            continue;
        }
        let hash = |partitions: &BTreeSet<PartitionId>| digest(&json!([lost, partitions]));
        let mut sole = placement.sole_replicas(node.id);
        match listings.get(&node.id) {
            Some(listing) => {
                sole.retain(|partition| stays(partition, listing, &lost));
                writes.extend(metadata::annotate(Kind::Pod, &pod.metadata, SOLE_REPLICAS, Some(hash(&sole))));
            }
            None if pod.annotations().get(SOLE_REPLICAS) == Some(&hash(&sole)) => {}
            None => sole.clear(),
        }
        placement.note_unaffected(node.id, sole);
    }
    writes
}

/// Whether the replica is on a volume that is kept, and is not on its way to one that is `lost`.
fn stays(partition: &PartitionId, listing: &Directories, lost: &[&str]) -> bool {
    let (erased, kept): (Vec<_>, Vec<_>) = listing.0.iter().partition(|it| lost.contains(&it.volume.as_str()));
    kept.iter().any(|directory| directory.replicas.contains_key(partition))
        && erased.iter().all(|directory| !directory.arriving.contains_key(partition))
}

/// Removes the finalizer, so that the StatefulSet can create the next pod. `None` if the pod does not have it.
fn release(pod: &Pod) -> Option<Write> {
    pods::set_finalizer(pod, keys::REPLACE_VOLUME, false)
}

/// For each pod with the finalizer: deletes its PVCs if that is safe, and then releases the pod.
pub fn finish(sets: &NodeSets<'_>, kafka: &Kafka, plan: &Plan, now: Timestamp) -> Replacements {
    let mut replacements = Replacements::default();
    for (pod, release) in sets.inventory.pods.values().filter_map(|pod| Some((pod, release(pod)?))) {
        let name = pod.name_any();
        let node = sets.nodes.values().find(|node| node.pod_name() == name);
        let erasure =
            node.map(|it| (it, Vec::from_iter(it.volumes_to_replace().filter_map(|volume| pvcs::delete(volume.pvc?)))));
        let Some((node, erasure)) = erasure.filter(|(_, deletions)| !deletions.is_empty()) else {
            replacements.chains.push(chain([release]));
            continue;
        };
        let Some(stopped_at) = pods::stopped_at(pod, KAFKA_CONTAINER) else { continue };
        match check(node, sets, kafka, plan) {
            Ok(()) => replacements.chains.push(chain(erasure.into_iter().chain([release]))),
            Err(why) if now.duration_since(stopped_at) < LONGEST_WAIT => replacements.blockers.push(notice(
                StatusReason::ReplacingVolume,
                format!("pod {name} has stopped, and its volume is not deleted yet: {why}"),
            )),
            Err(why) => {
                let note = format!(
                    "The volume of pod {name} was not replaced, and the broker starts on it again: {why}. Annotate the pod with {} again later",
                    node.replacement_key()
                );
                replacements.chains.push(vec![release.into(), Action::Publish(Event::warning("VolumeKept", note))]);
            }
        }
    }
    replacements
}

/// The second check. It fails if the stopped broker's volume may have the last replica of a partition.
fn check(node: &Node<'_>, sets: &NodeSets<'_>, kafka: &Kafka, plan: &Plan) -> Result<(), String> {
    let gone = &(&plan.down - &plan.lagging) | &sets.losing_disks();
    let pods = BTreeMap::from([(node.id, node.pod_name())]);
    kafka.can_erase(node.id, &gone).map_err(|blocker| blocker.message(&pods))?;
    // Only an ISR that was read after the fencing covers the broker's last write.
    if kafka.placement.as_ref().is_ok_and(|placement| placement.is_unfenced(node.id)) {
        return Err("Kafka has yet to fence the broker".into());
    }
    sets.evictions_closed().then_some(()).ok_or_else(|| "the PodDisruptionBudget still allows an eviction".into())
}

/// For a cluster that has been deleted, whose pods would otherwise keep their finalizers for ever.
pub async fn release_all(io: &Reader, owner: &Owner) -> Result<Vec<Write>, ApiError> {
    let mut existing = Existing::new(io, owner);
    match existing.list(io, &[Kind::Pod]).await {
        // The namespace is being deleted, and the operator's Role in it has gone already.
        Err(ApiError::Refused { code: 403, .. }) => return Ok(Vec::new()),
        listed => listed?,
    }
    Ok(existing.all::<Pod>()?.values().filter_map(release).collect())
}

#[test]
fn a_replica_is_safe_only_if_it_is_seen_on_a_volume_that_is_kept() {
    use crate::kinds::kafka::storage::directories::{Directory, Outlook};

    let mut worn = Directory::with("worn", Outlook::Replaced, Some(0), &[1]);
    worn.arriving.insert(("t".into(), 2), 0);
    let listing = Directories(vec![Directory::with("data", Outlook::Stays, Some(0), &[0, 2]), worn]);
    // It is on the first volume; on the one to be replaced; on its way there; or on none that works.
    let found = [0, 1, 2, 3].map(|index| stays(&("t".into(), index), &listing, &["worn"]));
    assert_eq!(found, [true, false, false, false]);
}
