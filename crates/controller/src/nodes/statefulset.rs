//! A set's StatefulSet, whose template keeps the last proven revision.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetOrdinals, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, PodTemplateSpec, VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use quorate_api::{keys, quantity};
use quorate_planner::{Set, SetPlan, Template};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::nodes::inventory::{Inventory, is_observed, template_annotations};
use crate::nodes::kept_template::{KeptState, RevisionTemplate};
use crate::nodes::node_set::{DataVolume, NodeSet};
use crate::objects::child::{Child, labels};
use crate::objects::metadata::Metadata;
use crate::state::{FIXED_CONFIG, RESTARTED_AT, REVISION_PARTS};

pub fn pvc_template<'a>(running: &'a StatefulSet, volume: &DataVolume) -> Option<&'a PersistentVolumeClaim> {
    let mut templates = running.spec.as_ref()?.volume_claim_templates.iter().flatten();
    templates.find(|template| template.metadata.name.as_deref() == Some(volume.name))
}

pub fn storage_class(pvc: &PersistentVolumeClaim) -> Option<&String> {
    pvc.spec.as_ref()?.storage_class_name.as_ref()
}

pub fn requested_size(pvc: &PersistentVolumeClaim) -> Option<&Quantity> {
    pvc.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

impl NodeSet {
    pub fn observe(&self, inventory: &Inventory, lacks_config: bool) -> Set {
        let template = inventory
            .statefulsets
            .get(&self.name())
            .filter(|running| is_observed(running))
            .and_then(template_annotations);
        let kept = self.kept_templates::<IgnoredAny>(inventory).next();
        Set {
            template: template.and_then(|annotations| annotations.get(keys::REVISION)).cloned(),
            kept: kept.and_then(|mut kept| kept.annotations.remove(keys::REVISION)),
            proven: self.proven_revisions(inventory).unwrap_or_else(|| self.common_revision(inventory)),
            lacks_config,
        }
    }

    /// If the list of proven revisions is lost, a revision counts as proven if every pod that has served runs it.
    fn common_revision(&self, inventory: &Inventory) -> BTreeSet<String> {
        let has_served = |id: &i32| {
            inventory.pvcs.get(&self.pvc_name(*id)).is_some_and(|it| it.annotations().contains_key(keys::NODE_ID))
        };
        let pods = self.ids.clone().filter(has_served).filter_map(|id| inventory.pods.get(&self.pod_name(id)));
        let revisions: BTreeSet<String> =
            pods.filter_map(|pod| pod.annotations().get(keys::REVISION).cloned()).collect();
        if revisions.len() == 1 { revisions } else { BTreeSet::new() }
    }

    fn revision_template(&self) -> RevisionTemplate {
        let mut annotations = self.annotations.clone();
        annotations.extend(labels([
            (keys::REVISION, &self.revision.hash()),
            (REVISION_PARTS, &json!(self.revision).to_string()),
            (FIXED_CONFIG, &self.fixed_config_name()),
        ]));
        RevisionTemplate { annotations, spec: self.pod_spec() }
    }

    /// The StatefulSet as it is first created.
    #[cfg(test)]
    pub fn first_statefulset(&self) -> Child {
        self.final_statefulset(&Inventory::default())
    }

    /// The StatefulSet as it will be once the desired revision is proven.
    pub fn final_statefulset(&self, inventory: &Inventory) -> Child {
        self.statefulset(inventory, &SetPlan { template: Template::Adopt, proven: BTreeSet::new() }, false)
    }

    pub fn kept_state(&self, inventory: &Inventory, plan: &SetPlan) -> KeptState {
        let kept = (plan.template != Template::Adopt).then(|| self.kept_template(inventory)).flatten();
        KeptState { kept: kept.unwrap_or_else(|| self.revision_template()), proven: plan.proven.clone() }
    }

    pub fn statefulset(&self, inventory: &Inventory, plan: &SetPlan, restarts: bool) -> Child {
        let (running, kept_state) = (inventory.statefulsets.get(&self.name()), self.kept_state(inventory, plan));
        let mut metadata = self.child(&self.name());
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.extend(kept_state.annotations());
        let earlier = running.and_then(|running| running.annotations().get(RESTARTED_AT)).cloned();
        let restarted_at = restarts.then(|| self.owner.generation.to_string()).or(earlier);
        annotations.extend(restarted_at.map(|generation| (RESTARTED_AT.to_owned(), generation)));
        let spec = StatefulSetSpec {
            replicas: Some(self.ids.end - self.ids.start),
            ordinals: Some(StatefulSetOrdinals { start: Some(self.ids.start) }),
            service_name: Some(self.owner.layout().nodes_service(&self.pool)),
            selector: LabelSelector { match_labels: Some(self.selector()), ..Default::default() },
            pod_management_policy: Some("Parallel".into()),
            update_strategy: Some(StatefulSetUpdateStrategy { type_: Some("OnDelete".into()), rolling_update: None }),
            revision_history_limit: Some(1),
            template: self.template(
                if plan.template == Template::Trial { self.revision_template() } else { kept_state.kept },
                inventory,
            ),
            volume_claim_templates: Some(
                self.volumes.iter().map(|volume| self.pvc_template(volume, running)).collect(),
            ),
            ..Default::default()
        };
        Child::new(&StatefulSet { metadata, spec: Some(spec), status: None })
    }

    /// Whether the StatefulSet would create PVCs of another size. Only a new StatefulSet can change that.
    pub fn changes_volume_size(&self, running: &StatefulSet) -> bool {
        self.volumes.iter().any(|volume| {
            let size = pvc_template(running, volume).and_then(requested_size);
            size.is_some_and(|size| quantity::millis(&size.0) != quantity::millis(&volume.storage.size.0))
        })
    }

    fn template(&self, mut revision_template: RevisionTemplate, inventory: &Inventory) -> PodTemplateSpec {
        self.require_placement(&mut revision_template.spec, inventory);
        let mut metadata = self.pod_metadata().for_template();
        metadata.annotations.get_or_insert_default().extend(revision_template.annotations);
        PodTemplateSpec { metadata: Some(metadata), spec: Some(revision_template.spec) }
    }

    pub fn pvc_metadata(&self) -> Metadata {
        self.owner.metadata().never_pruned()
    }

    /// Kubernetes refuses any change to a `volumeClaimTemplate`, so it keeps its first metadata, class and size.
    fn pvc_template(&self, volume: &DataVolume, running: Option<&StatefulSet>) -> PersistentVolumeClaim {
        let first = running.and_then(|running| pvc_template(running, volume));
        let size = first.and_then(requested_size).unwrap_or(&volume.storage.size);
        PersistentVolumeClaim {
            metadata: first
                .map(|first| first.metadata.clone())
                .unwrap_or_else(|| ObjectMeta { name: Some(volume.name.into()), ..self.pvc_metadata().for_template() }),
            spec: Some(PersistentVolumeClaimSpec {
                access_modes: Some(vec!["ReadWriteOnce".into()]),
                storage_class_name: first.map_or(volume.storage.class.as_ref(), storage_class).cloned(),
                resources: Some(VolumeResourceRequirements {
                    requests: Some([("storage".to_owned(), size.clone())].into()),
                    limits: None,
                }),
                ..Default::default()
            }),
            status: None,
        }
    }
}
