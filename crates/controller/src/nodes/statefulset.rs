//! A set's StatefulSet, whose template keeps the last proven revision.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetOrdinals, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, PersistentVolumeClaimVolumeSource, PodTemplateSpec, Volume,
    VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use quorate_api::{ClusterLayout, keys, quantity};
use quorate_planner::{Set, SetPlan, Template};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::nodes::inventory::{Inventory, is_observed, template_annotations};
use crate::nodes::kept_template::{KeptState, RevisionTemplate};
use crate::nodes::node_set::{DataVolume, NodeSet};
use crate::objects::child::{Child, labels};
use crate::objects::metadata::Metadata;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::{FIXED_CONFIG, FORMER_POOL, NODE_COUNT, RESTARTED_AT, REVISION_PARTS, VOLUME_CLASS};

pub fn pvc_templates(running: &StatefulSet) -> &[PersistentVolumeClaim] {
    running.spec.as_ref().and_then(|spec| spec.volume_claim_templates.as_deref()).unwrap_or_default()
}

pub fn pvc_template<'a>(running: &'a StatefulSet, volume: &str) -> Option<&'a PersistentVolumeClaim> {
    pvc_templates(running).iter().find(|template| template.metadata.name.as_deref() == Some(volume))
}

/// As the StatefulSet controller would.
pub fn create_pvc(template: &PersistentVolumeClaim, name: String, running: &StatefulSet) -> Write {
    let mut pvc = PersistentVolumeClaim { status: None, ..template.clone() };
    pvc.metadata.name = Some(name.clone());
    let selector = running.spec.as_ref().and_then(|spec| spec.selector.match_labels.clone());
    pvc.labels_mut().extend(selector.into_iter().flatten());
    Write { kind: Kind::PersistentVolumeClaim, name, verb: Verb::Create(json!(pvc)) }
}

/// A pod's volume on this PVC.
pub fn claimed_volume(name: String, pvc: String) -> Volume {
    let source = PersistentVolumeClaimVolumeSource { claim_name: pvc, read_only: None };
    Volume { name, persistent_volume_claim: Some(source), ..Default::default() }
}

/// Whether the PVC of a further volume, or its template, was made while the spec named another class. Its own class cannot
/// tell, as Kubernetes fills in the default.
pub fn is_for_other_class(pvc: &PersistentVolumeClaim, volume: &DataVolume) -> bool {
    let wanted = volume.storage.class.as_deref().unwrap_or_default();
    volume.is_wanted() && pvc.annotations().get(VOLUME_CLASS).is_some_and(|class| class != wanted)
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
            pods.map(|pod| pod.annotations().get(keys::REVISION).cloned().unwrap_or_default()).collect();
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

    /// For a dry run: the StatefulSet as it will be once the desired revision is proven. One that runs takes no further
    /// `volumeClaimTemplate`, so a new volume is put in its pod template instead.
    pub fn final_statefulset(&self, inventory: &Inventory) -> Child {
        let mut statefulset =
            self.render(inventory, &SetPlan { template: Template::Adopt, proven: BTreeSet::new() }, false);
        let is_new =
            |volume: &&DataVolume| volume.is_in_revision() && pvc_template(&statefulset, &volume.name).is_none();
        let new = self.volumes.iter().filter(is_new);
        let new = Vec::from_iter(new.map(|volume| claimed_volume(volume.name.clone(), volume.name.clone())));
        if let Some(volumes) = statefulset.spec.as_mut().and_then(|spec| spec.template.spec.as_mut()?.volumes.as_mut())
        {
            volumes.extend(new);
        }
        Child::new(&statefulset)
    }

    /// For a dry run: one PVC of each volume that a running pool is to gain. Otherwise a quota would refuse it only once
    /// the scout had stopped.
    pub fn added_pvcs<'a>(&'a self, inventory: &'a Inventory) -> impl Iterator<Item = Write> + 'a {
        self.volumes.iter().filter(|volume| volume.is_wanted()).filter_map(move |volume| {
            let running = inventory.statefulsets.get(&self.name())?;
            let mut names = self.ids.clone().map(|id| self.layout().pvc(&volume.name, id));
            let name = names.find(|name| !inventory.pvcs.contains_key(name))?;
            let is_new = pvc_template(running, &volume.name).is_none();
            is_new.then(|| create_pvc(&self.pvc_template(volume, None), name, running))
        })
    }

    pub fn kept_state(&self, inventory: &Inventory, plan: &SetPlan) -> KeptState {
        let kept = (plan.template != Template::Adopt).then(|| self.kept_template(inventory)).flatten();
        KeptState { kept: kept.unwrap_or_else(|| self.revision_template()), proven: plan.proven.clone() }
    }

    /// The caller must first recreate a running StatefulSet that [needs other claims](Self::changes_claims).
    pub fn statefulset(&self, inventory: &Inventory, plan: &SetPlan, restarts: bool) -> Child {
        Child::new(&self.render(inventory, plan, restarts))
    }

    fn render(&self, inventory: &Inventory, plan: &SetPlan, restarts: bool) -> StatefulSet {
        let (running, kept_state) = (inventory.statefulsets.get(&self.name()), self.kept_state(inventory, plan));
        let mut metadata = self.child(&self.name());
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.extend(kept_state.annotations());
        let earlier = running.and_then(|running| running.annotations().get(RESTARTED_AT)).cloned();
        let restarted_at = restarts.then(|| self.owner.generation.to_string()).or(earlier);
        annotations.extend(restarted_at.map(|generation| (RESTARTED_AT.to_owned(), generation)));
        let mut replicas = self.ids.end - self.ids.start;
        if !self.layout().names_its_pods() {
            // It then only holds the templates, from which `missing_pods.rs` creates the pods.
            annotations.extend(labels([(NODE_COUNT, &replicas.to_string()), (FORMER_POOL, &self.name_in_pods)]));
            replicas = 0;
        }
        let template = if plan.template == Template::Trial { self.revision_template() } else { kept_state.kept };
        let is_claimed = |volume: &&DataVolume| match running {
            Some(running) => volume.is_first() || pvc_template(running, &volume.name).is_some(),
            None => volume.is_mounted_by(&template.annotations),
        };
        let claims = self.volumes.iter().filter(is_claimed).map(|volume| self.pvc_template(volume, running)).collect();
        let spec = StatefulSetSpec {
            replicas: Some(replicas),
            ordinals: Some(StatefulSetOrdinals { start: Some(self.ids.start) }),
            service_name: Some(self.owner.layout().nodes_service(&self.pool)),
            selector: LabelSelector { match_labels: Some(self.selector()), ..Default::default() },
            pod_management_policy: Some("Parallel".into()),
            update_strategy: Some(StatefulSetUpdateStrategy { type_: Some("OnDelete".into()), rolling_update: None }),
            revision_history_limit: Some(1),
            template: self.template(template, inventory),
            volume_claim_templates: Some(claims),
            ..Default::default()
        };
        StatefulSet { metadata, spec: Some(spec), status: None }
    }

    /// Whether the planned pod template needs other further volumes than the StatefulSet claims.
    ///
    /// It claims exactly those that its pod template mounts. So a new volume that cannot be provisioned reaches only the
    /// scout, and not a pod that is recreated on the kept template.
    pub fn changes_claims(&self, running: &StatefulSet, inventory: &Inventory, plan: &SetPlan) -> bool {
        let keeps = plan.template == Template::Keep && self.volumes.len() > 1;
        let kept = keeps.then(|| self.kept_template(inventory)).flatten();
        let annotations = kept.as_ref().map_or(&self.annotations, |kept| &kept.annotations);
        self.volumes.iter().filter(|volume| !volume.is_first()).any(|volume| {
            let claim = pvc_template(running, &volume.name);
            claim.is_some() != volume.is_mounted_by(annotations)
                || claim.is_some_and(|it| is_for_other_class(it, volume))
        })
    }

    /// Whether the StatefulSet would create PVCs of another size. Only a new StatefulSet can change that.
    pub fn changes_volume_size(&self, running: &StatefulSet) -> bool {
        self.volumes.iter().any(|volume| {
            let size = pvc_template(running, &volume.name).and_then(requested_size);
            size.is_some_and(|size| quantity::millis(&size.0) != quantity::millis(&volume.storage.size.0))
        })
    }

    fn template(&self, mut revision_template: RevisionTemplate, inventory: &Inventory) -> PodTemplateSpec {
        self.require_placement(&mut revision_template.spec, inventory);
        let mut metadata = self.pod_metadata().for_template();
        metadata.annotations.get_or_insert_default().extend(revision_template.annotations);
        PodTemplateSpec { metadata: Some(metadata), spec: Some(revision_template.spec) }
    }

    pub fn pvc_metadata(&self, volume: &DataVolume) -> Metadata {
        let mut metadata = self.owner.metadata();
        metadata.labels.extend(volume.storage.labels.clone());
        metadata.annotations.extend(volume.storage.annotations.clone());
        if self.owner.cluster_layout != ClusterLayout::Quorate {
            metadata.annotations.insert(ClusterLayout::ANNOTATION.into(), self.owner.cluster_layout.to_string());
        }
        metadata.never_pruned()
    }

    fn new_pvc_metadata(&self, volume: &DataVolume) -> ObjectMeta {
        let mut metadata = ObjectMeta { name: Some(volume.name.clone()), ..self.pvc_metadata(volume).for_template() };
        if !volume.is_first() {
            let class = volume.storage.class.clone().unwrap_or_default();
            metadata.annotations.get_or_insert_default().insert(VOLUME_CLASS.into(), class);
        }
        metadata
    }

    /// Kubernetes refuses any change to a `volumeClaimTemplate`, so it keeps its first metadata, class and size.
    fn pvc_template(&self, volume: &DataVolume, running: Option<&StatefulSet>) -> PersistentVolumeClaim {
        let first = running.and_then(|running| pvc_template(running, &volume.name));
        let size = first.and_then(requested_size).unwrap_or(&volume.storage.size);
        PersistentVolumeClaim {
            metadata: first.map_or_else(|| self.new_pvc_metadata(volume), |first| first.metadata.clone()),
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
