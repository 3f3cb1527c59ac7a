//! Correcting `storage.class`, which is possible only while no PVC of the set is bound.
//!
//! Kubernetes lets neither a PVC nor a StatefulSet's template change its class. So the PVCs are marked, the StatefulSet is
//! recreated, and then the marked PVCs are deleted with their pods. A further volume's class can be corrected while no
//! PVC of that volume is bound. Its PVCs need no mark, as each says which class it was made for.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{Problem, keys};
use quorate_planner::NodeId;

use crate::effects::classes::{Chain, chain};
use crate::nodes::inventory::{Inventory, is_observed};
use crate::nodes::node_set::{DataVolume, NodeSet};
use crate::nodes::pvcs;
use crate::nodes::statefulset::{is_for_other_class, pvc_template, storage_class};
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::{VOLUME_CLASS, WRONG_CLASS};

impl NodeSet {
    /// The StatefulSet's storage class, if it differs from the spec's for the first volume. The inner `None` is an
    /// unset class.
    fn other_class<'a>(&self, inventory: &'a Inventory) -> Option<Option<&'a String>> {
        let (running, first) = (inventory.statefulsets.get(&self.name())?, self.volumes.first()?);
        let class = storage_class(pvc_template(running, &first.name)?);
        (class != first.storage.class.as_ref()).then_some(class)
    }

    pub fn class_change(&self, inventory: &Inventory) -> Option<Problem> {
        self.first_class_change(inventory).or_else(|| self.further_class_change(inventory))
    }

    fn further_class_change(&self, inventory: &Inventory) -> Option<Problem> {
        let (_, volume, pvc) =
            self.pvcs(inventory).find(|(_, volume, pvc)| is_for_other_class(pvc, volume) && may_hold_data(pvc))?;
        let earlier = pvc.annotations().get(VOLUME_CLASS).filter(|class| !class.is_empty());
        let message = format!(
            "cannot be changed, as the PVC {} has a volume: put it back to {}, or give the volume a new name as well, which moves its replicas to the new class",
            pvc.name_any(),
            earlier.map_or("unset", String::as_str)
        );
        Some(Problem::new(format!("{}.storage.volumes[{}].class", self.field, volume.name), message))
    }

    fn first_class_change(&self, inventory: &Inventory) -> Option<Problem> {
        let running = self.other_class(inventory)?.map_or("unset", String::as_str);
        let (.., pvc) = self.pvcs(inventory).find(|(.., pvc)| may_hold_data(pvc))?;
        let message =
            format!("cannot be changed, as the PVC {} has a volume: put it back to {running}", pvc.name_any());
        Some(Problem::new(format!("{}.storage.class", self.field), message))
    }

    /// Whether its StatefulSet is to be recreated for another class.
    pub fn corrects_class(&self, inventory: &Inventory) -> bool {
        self.other_class(inventory).is_some() && !self.pvcs(inventory).any(|(.., pvc)| may_hold_data(pvc))
    }

    /// To be written before the StatefulSet is deleted. A PVC's class alone cannot tell, as Kubernetes fills in the default.
    pub fn mark_pvcs_of_wrong_class(&self, inventory: &Inventory) -> Vec<Write> {
        let wrong = self.pvcs(inventory).filter(|_| self.corrects_class(inventory));
        wrong.filter_map(|(.., pvc)| pvcs::annotate(pvc, WRONG_CLASS, Some("true".into()))).collect()
    }

    pub fn replace_pvcs_of_wrong_class(&self, inventory: &Inventory) -> Vec<Chain> {
        let running = inventory.statefulsets.get(&self.name()).filter(|running| is_observed(running));
        let Some(running) = running.filter(|_| self.other_class(inventory).is_none()) else { return Vec::new() };
        let replace = |(id, volume, pvc): (NodeId, &DataVolume, &PersistentVolumeClaim)| {
            let name = self.pod_name(id);
            let pod = inventory.pods.get(&name).filter(|pod| volume.is_mounted_by(pod.annotations()));
            let uid = pod.and_then(ResourceExt::uid);
            let pod = uid.map(|uid| Write { kind: Kind::Pod, name, verb: Verb::Delete { uid } });
            chain(pvcs::delete(pvc).into_iter().chain(pod))
        };
        let wrong = self.pvcs(inventory).filter(|(_, volume, pvc)| {
            let would_recur = pvc_template(running, &volume.name).is_some_and(|it| is_for_other_class(it, volume));
            let is_wrong = pvc.annotations().contains_key(WRONG_CLASS) || is_for_other_class(pvc, volume);
            is_wrong && !would_recur && !may_hold_data(pvc)
        });
        wrong.map(replace).collect()
    }
}

/// A PVC that is being restored has its data before it is bound.
fn may_hold_data(pvc: &PersistentVolumeClaim) -> bool {
    pvcs::is_bound(pvc)
        || pvc.annotations().contains_key(keys::NODE_ID)
        || pvc.spec.as_ref().is_some_and(|spec| spec.data_source.is_some() || spec.data_source_ref.is_some())
}
