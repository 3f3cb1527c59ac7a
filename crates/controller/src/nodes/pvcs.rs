//! A pool's PVCs: their size, and how long they last.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use quorate_api::{Notice, Problem, StatusReason, keys};
use quorate_planner::NodeId;
use serde_json::json;

use crate::conditions::notice;
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::{DataVolume, NodeSet, VolumeState};
use crate::objects::metadata;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Verb, Write};

pub fn is_bound(pvc: &PersistentVolumeClaim) -> bool {
    pvc.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
}

pub fn is_retired(pvc: &PersistentVolumeClaim) -> bool {
    pvc.annotations().contains_key(keys::RETIRED)
}

/// Records that the cluster needs nothing on the PVC, or that it does again. Only a retired PVC is deleted with its node.
pub fn retire(pvc: &PersistentVolumeClaim, retired: bool) -> Option<Write> {
    annotate(pvc, keys::RETIRED, retired.then(|| "true".to_owned())).filter(|_| is_retired(pvc) != retired)
}

/// `None` if it has this value already.
pub fn annotate(pvc: &PersistentVolumeClaim, key: &str, value: Option<String>) -> Option<Write> {
    metadata::annotate(Kind::PersistentVolumeClaim, &pvc.metadata, key, value)
}

pub fn delete(pvc: &PersistentVolumeClaim) -> Option<Write> {
    let uid = pvc.uid().filter(|_| pvc.metadata.deletion_timestamp.is_none())?;
    Some(Write { kind: Kind::PersistentVolumeClaim, name: pvc.name_any(), verb: Verb::Delete { uid } })
}

/// Refuses a new resource while PVCs are being garbage-collected with an earlier one of its name. It would take its
/// cluster id from them.
pub fn owned_by_earlier_resource(inventory: &Inventory, owner: &Owner) -> Option<Problem> {
    let own = owner.reference();
    let is_predecessor =
        |other: &OwnerReference| other.kind == own.kind && other.name == own.name && other.uid != own.uid;
    let (name, _) = inventory.pvcs.iter().find(|(_, pvc)| pvc.owner_references().iter().any(is_predecessor))?;
    let message = "is being deleted with an earlier resource of this name: wait until it has gone";
    Some(Problem::new(format!("PersistentVolumeClaim {name}"), message))
}

impl NodeSet {
    /// The pool's PVCs, including those of nodes that have been scaled away and of volumes that have been removed.
    pub fn pvcs<'a>(
        &'a self,
        inventory: &'a Inventory,
    ) -> impl Iterator<Item = (NodeId, &'a DataVolume, &'a PersistentVolumeClaim)> {
        self.volumes.iter().flat_map(move |volume| {
            inventory.pvcs_of(&self.layout(), &volume.name).map(move |(id, pvc)| (id, volume, pvc))
        })
    }

    /// `whenDeleted: Delete` is an owner reference, so that it works while the operator is away. This removes it for `Retain`.
    pub fn retain_pvcs(&self, inventory: &Inventory) -> Vec<Write> {
        let retained = self.pvcs(inventory).filter(|(_, volume, _)| !volume.storage.goes_with_resource());
        retained.filter_map(|(.., pvc)| self.set_owner_reference(pvc, false)).collect()
    }

    /// Carries out `whenScaled: Delete` and `whenDeleted: Delete`. `is_complete` says that the cluster is seen to miss no data.
    pub fn release_pvcs(&self, inventory: &Inventory, is_complete: bool) -> Vec<Write> {
        let write = |(id, volume, pvc): (NodeId, &DataVolume, &PersistentVolumeClaim)| {
            let has_left = match self.ids.contains(&id) {
                true => volume.state == VolumeState::Removed,
                false => self.has_stopped(id, inventory),
            };
            if is_complete && has_left && is_retired(pvc) && volume.storage.goes_with_node() {
                delete(pvc)
            } else {
                self.set_owner_reference(pvc, true).filter(|_| volume.storage.goes_with_resource())
            }
        };
        self.pvcs(inventory).filter_map(write).collect()
    }

    /// Whether the node has no pod, and its StatefulSet will create none.
    pub fn has_stopped(&self, id: NodeId, inventory: &Inventory) -> bool {
        !inventory.pods.contains_key(&self.pod_name(id))
            && inventory.settled_end(&self.name()).is_some_and(|end| end <= id)
    }

    /// Names the first PVC that is to go with its node or its volume, and has yet to be deleted.
    pub fn awaited_deletion(&self, inventory: &Inventory) -> Option<Notice> {
        let (.., pvc) = self.pvcs(inventory).find(|(id, volume, pvc)| {
            let is_spare = !self.ids.contains(id) || volume.state == VolumeState::Removed;
            volume.storage.goes_with_node() && is_retired(pvc) && is_spare && delete(pvc).is_some()
        })?;
        Some(notice(
            StatusReason::Scaling,
            format!(
                "the PVC {} will be deleted once no pod has it and the cluster is seen to miss no data",
                pvc.name_any()
            ),
        ))
    }

    fn set_owner_reference(&self, pvc: &PersistentVolumeClaim, is_wanted: bool) -> Option<Write> {
        let (ours, mut owners): (Vec<_>, Vec<_>) =
            pvc.owner_references().iter().cloned().partition(|reference| reference.uid == self.owner.uid);
        owners.extend(is_wanted.then(|| OwnerReference { controller: None, ..self.owner.reference() }));
        // The patch replaces the whole list, so it needs a precondition.
        let patch = json!({"metadata": {"resourceVersion": pvc.metadata.resource_version, "ownerReferences": owners}});
        (ours.is_empty() == is_wanted).then(|| Write {
            kind: Kind::PersistentVolumeClaim,
            name: pvc.name_any(),
            verb: Verb::Patch(patch),
        })
    }
}
