//! Which further volumes each broker really uses, and what follows: marks on their PVCs, restarts, and blockers.
//!
//! A volume is removed in three steps. Its replicas move to the broker's other volumes. The broker restarts, and its
//! launcher leaves the volume out of `log.dirs` if it still has no partitions; its PVC is then retired. Once all the
//! pool's PVCs of that volume are retired, it leaves the revision, and the pods restart without it.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{KafkaFacts, Notice, StatusReason, keys};
use quorate_planner::{NodeId, Reason};

use crate::conditions::notice;
use crate::kinds::kafka::pools::leaving::is_in_use;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::directories::{Directories, Directory, Outlook};
use crate::nodes::node::Node;
use crate::nodes::node_set::{DataVolume, NodeSet, VolumeState};
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pvcs;
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{Kind, Write};

fn directories_of(servers: &Servers, id: NodeId) -> Option<&Directories> {
    Some(&servers.reports.get(&id)?.directories).filter(|directories| !directories.0.is_empty())
}

/// Records that a further volume's PVC may have data. `None` if it says so already.
pub fn mark_in_use(pvc: &PersistentVolumeClaim, node: NodeId, facts: &KafkaFacts) -> Option<Write> {
    let cluster_id = facts.cluster_id.clone().filter(|_| !is_in_use(pvc))?;
    let marks = [(keys::CLUSTER_ID, Some(cluster_id)), (keys::NODE_ID, Some(node.to_string())), (keys::RETIRED, None)];
    let marks = marks.map(|(key, value)| (key.to_owned(), value));
    metadata::patch(Kind::PersistentVolumeClaim, &pvc.metadata, Changes::new(), marks.into())
}

/// Marks the PVCs of the further volumes that brokers run on, and retires those of former volumes that they run without.
pub fn marks(sets: &NodeSets<'_>, servers: &Servers, facts: &KafkaFacts) -> Vec<Write> {
    let mut writes = Vec::new();
    // A mark says that the cluster has been bootstrapped.
    for node in sets.nodes.values().filter(|_| facts.founders.is_empty()) {
        if !servers.kafka.brokers.contains(&node.id) {
            // A controller keeps nothing on the further volumes that it had under Strimzi.
            let removed = node.volumes.iter().filter(|volume| !volume.spec.is_wanted());
            writes.extend(removed.filter_map(|volume| pvcs::retire(volume.pvc?, true)));
        }
        let Some(directories) = directories_of(servers, node.id) else { continue };
        for volume in node.volumes.iter().filter(|volume| !volume.spec.is_first()) {
            let Some(pvc) = volume.pvc else { continue };
            writes.extend(match directories.get(&volume.spec.name) {
                Some(_) => mark_in_use(pvc, node.id, facts),
                None if volume.spec.is_wanted() => None,
                None => pvcs::retire(pvc, true),
            });
        }
    }
    writes
}

/// Kafka reads `log.dirs` only at its start. `listing` has the broker's replicas, if they were asked for.
pub fn reason_to_restart(node: &Node<'_>, servers: &Servers, listing: Option<&Directories>) -> Option<Reason> {
    let directories = directories_of(servers, node.id)?;
    let is_unused =
        |volume: &&DataVolume| volume.is_wanted() && node.mounts(volume) && directories.get(&volume.name).is_none();
    let text = match node.set.volumes.iter().find(is_unused) {
        Some(volume) => format!("it is to use the volume {} again", volume.name),
        None => format!("it is to stop using the volume {}, which is empty", emptied(listing?)?),
    };
    Some(Reason::LogDirs(text))
}

/// A volume that is being removed, once all such volumes of the broker are empty, so that one restart does for them all.
fn emptied(listing: &Directories) -> Option<&str> {
    let mut leaving = listing.0.iter().filter(|directory| directory.outlook == Outlook::Removed);
    let is_empty = |it: &Directory| it.disk.is_some() && it.replicas.is_empty() && it.arriving.is_empty();
    let are_all_empty = leaving.clone().all(is_empty);
    leaving.next().filter(|_| are_all_empty).map(|directory| directory.volume.as_str())
}

pub fn failures(sets: &NodeSets<'_>, servers: &Servers) -> Vec<Notice> {
    let mut blockers = Vec::new();
    for node in sets.nodes.values() {
        let failed = directories_of(servers, node.id).into_iter().flat_map(Directories::failed);
        blockers.extend(failed.map(|directory| failure(node, &directory.volume)));
    }
    blockers
}

fn failure(node: &Node<'_>, volume: &str) -> Notice {
    let (id, pod, cluster) = (node.id, node.pod_name(), &node.set.owner.name);
    let what = format!("the volume {volume} of pod {pod} has failed, and its replicas are offline");
    let is_asked = node.volumes_to_replace().any(|it| it.spec.name == volume);
    if is_asked || node.volumes.iter().any(|it| it.spec.name == volume && it.is_being_deleted()) {
        return notice(StatusReason::ReplacingVolume, format!("{what}; it is replaced once that is safe"));
    }
    let pvc = node.volumes.iter().find(|it| it.spec.name == volume).and_then(|it| it.pvc).map(ResourceExt::name_any);
    let message = format!(
        "{what}. If its PVC {} is full or has been repaired, grow it if need be and run `kubectl quorate restart {cluster} --node {id}`. For a new one, run `kubectl quorate replace {cluster} --node {id} --volume {volume}`",
        pvc.unwrap_or_default()
    );
    notice(StatusReason::VolumeFailed, message)
}

/// One for each volume that is being removed.
pub fn removals(sets: &NodeSets<'_>) -> Vec<Notice> {
    let removal = |set: &NodeSet, volume: &DataVolume| {
        let left = match volume.state {
            VolumeState::Leaving => {
                "each broker moves its replicas off it, restarts to stop using it, and later restarts to unmount it"
            }
            _ => "no broker uses it, and the pods restart to unmount it",
        };
        let message = format!("the volume {} of the pool {} is being removed: {left}", volume.name, set.pool);
        notice(StatusReason::RemovingVolume, message)
    };
    let mut notices = Vec::new();
    for set in &sets.sets {
        notices.extend(set.volumes.iter().filter(|it| it.is_being_removed()).map(|volume| removal(set, volume)));
    }
    notices
}

#[test]
fn a_broker_restarts_once_every_volume_that_it_is_to_give_up_is_seen_to_be_empty() {
    let leaving = |name: &str, used, partitions: &[i32]| Directory::with(name, Outlook::Removed, used, partitions);
    let copying = Directory { arriving: [(("t".into(), 0), 0)].into(), ..leaving("a", Some(0), &[]) };
    for (case, further, expected) in [
        ("none is leaving", vec![Directory::with("a", Outlook::Replaced, Some(0), &[])], None),
        ("it is empty", vec![leaving("a", Some(0), &[])], Some("a")),
        ("it has a replica", vec![leaving("a", Some(0), &[1])], None),
        ("a copy is being made on it", vec![copying], None),
        ("it has failed", vec![leaving("a", None, &[])], None),
        ("another is not empty yet", vec![leaving("a", Some(0), &[]), leaving("b", Some(0), &[1])], None),
    ] {
        let listing = Directories([vec![Directory::with("data", Outlook::Stays, Some(0), &[0])], further].concat());
        assert_eq!(emptied(&listing), expected, "{case}");
    }
}
