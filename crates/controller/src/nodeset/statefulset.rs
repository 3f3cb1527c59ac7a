//! A set's StatefulSet, whose template keeps the last proven revision.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetOrdinals, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, PodTemplateSpec, VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, keys, quantity};
use quorate_planner::{Set, SetPlan, Template};
use serde::de::IgnoredAny;
use serde_json::json;

use super::fallback::{Blueprint, Fallback};
use super::live::Live;
use super::pods::REVISION_PARTS;
use super::template::Spread;
use super::{FIXED_ANNOTATION, NodeSet};
use crate::children::{Child, Labels, labels};
use crate::metadata::{self, Changes, Metadata};
use crate::world::{Kind, Write};

/// The resource's generation at the set's last restart. Writing it fails the precondition of a template from an earlier
/// spec that is still on its way, and that the new pod would otherwise get.
const RESTARTED_AT: &str = "quorate.dev/restarted-at-generation";

/// The node label that the set has been spread over since before it had volumes. Its claims have it too.
const SPREAD_FROM_BIRTH: &str = "quorate.dev/spread-from-birth";

pub(crate) fn template_annotations(live: &StatefulSet) -> Option<&Labels> {
    live.spec.as_ref()?.template.metadata.as_ref()?.annotations.as_ref()
}

/// Whether Kubernetes acts on it as it is written.
pub(super) fn is_seen(live: &StatefulSet) -> bool {
    let observed = live.status.as_ref().and_then(|status| status.observed_generation);
    observed == live.metadata.generation && live.metadata.deletion_timestamp.is_none()
}

fn first_claim(running: &StatefulSetSpec) -> Option<&PersistentVolumeClaim> {
    running.volume_claim_templates.as_ref()?.first()
}

fn claim_size(live: &StatefulSet) -> Option<&Quantity> {
    first_claim(live.spec.as_ref()?)?.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

pub(super) fn claim_class(live: &StatefulSet) -> Option<&String> {
    first_claim(live.spec.as_ref()?)?.spec.as_ref()?.storage_class_name.as_ref()
}

impl NodeSet {
    pub(super) fn observe(&self, all: &Live, lacks_config: bool) -> Set {
        let template = all.sets.get(&self.name()).filter(|live| is_seen(live)).and_then(template_annotations);
        let kept = self.kept_templates::<IgnoredAny>(all).next();
        Set {
            template: template.and_then(|annotations| annotations.get(keys::REVISION)).cloned(),
            kept: kept.and_then(|mut kept| kept.annotations.remove(keys::REVISION)),
            proven: self.proven_revisions(all).unwrap_or_else(|| self.common_revision(all)),
            lacks_config,
        }
    }

    /// With no record, a revision counts as proven if every pod that has served runs it.
    fn common_revision(&self, all: &Live) -> BTreeSet<String> {
        let has_served = |id: &i32| {
            all.claims.get(&self.claim_name(*id)).is_some_and(|it| it.annotations().contains_key(keys::NODE_ID))
        };
        let pods = self.ids.clone().filter(has_served).filter_map(|id| all.pods.get(&self.pod_name(id)));
        let revisions: BTreeSet<String> =
            pods.filter_map(|pod| pod.annotations().get(keys::REVISION).cloned()).collect();
        if revisions.len() == 1 { revisions } else { BTreeSet::new() }
    }

    fn blueprint(&self, spread: Spread) -> Blueprint {
        let mut annotations = self.annotations.clone();
        annotations.extend(labels([
            (keys::REVISION, &self.revision.hash()),
            (REVISION_PARTS, &json!(self.revision).to_string()),
            (FIXED_ANNOTATION, &self.fixed_config_name()),
        ]));
        Blueprint { annotations, spec: self.pod_spec(spread) }
    }

    /// As it is first created.
    pub fn first_statefulset(&self) -> Child {
        self.final_statefulset(&Live::default())
    }

    /// As it will be once the desired revision is in force.
    pub(crate) fn final_statefulset(&self, all: &Live) -> Child {
        self.statefulset(all, &SetPlan { template: Template::Adopt, proven: BTreeSet::new() }, false)
    }

    /// The label that its pods must be spread over, if they have been from the start.
    fn spread_from_birth<'a>(&'a self, all: &'a Live) -> Option<&'a String> {
        let from_birth = match all.sets.get(&self.name()) {
            Some(live) => live.annotations().get(SPREAD_FROM_BIRTH),
            None => self.spread_over.as_ref().filter(|label| self.is_born_spread(all, label)),
        };
        from_birth.filter(|label| Some(*label) == self.spread_over.as_ref())
    }

    fn desired(&self, all: &Live) -> Blueprint {
        self.blueprint(if self.spread_from_birth(all).is_some() { Spread::Required } else { Spread::Preferred })
    }

    pub(super) fn fallback(&self, all: &Live, plan: &SetPlan) -> Fallback {
        let kept = (plan.template != Template::Adopt).then(|| self.kept_templates(all).next()).flatten();
        Fallback { kept: kept.unwrap_or_else(|| self.desired(all)), proven: plan.proven.clone() }
    }

    pub(crate) fn statefulset(&self, all: &Live, plan: &SetPlan, restarts: bool) -> Child {
        let (live, fallback) = (all.sets.get(&self.name()), self.fallback(all, plan));
        let mut metadata = self.child(&self.name());
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.extend(fallback.annotations());
        annotations.extend(self.spread_from_birth(all).map(|label| (SPREAD_FROM_BIRTH.to_owned(), label.clone())));
        let earlier = live.and_then(|live| live.annotations().get(RESTARTED_AT)).cloned();
        let restarted_at = restarts.then(|| self.owner.generation.to_string()).or(earlier);
        annotations.extend(restarted_at.map(|generation| (RESTARTED_AT.to_owned(), generation)));
        let spec = StatefulSetSpec {
            replicas: Some(self.ids.end - self.ids.start),
            ordinals: Some(StatefulSetOrdinals { start: Some(self.ids.start) }),
            service_name: Some(self.service.clone()),
            selector: LabelSelector { match_labels: Some(self.selector()), ..Default::default() },
            pod_management_policy: Some("Parallel".into()),
            update_strategy: Some(StatefulSetUpdateStrategy { type_: Some("OnDelete".into()), rolling_update: None }),
            revision_history_limit: Some(1),
            template: self
                .template(if plan.template == Template::Trial { self.desired(all) } else { fallback.kept }, all),
            volume_claim_templates: Some(vec![self.claim_template(live)]),
            ..Default::default()
        };
        Child::new(Kind::StatefulSet, &StatefulSet { metadata, spec: Some(spec), status: None })
    }

    fn claims<'a>(&self, all: &'a Live) -> impl Iterator<Item = &'a PersistentVolumeClaim> {
        self.ids.clone().filter_map(|id| all.claims.get(&self.claim_name(id)))
    }

    /// For a set with no StatefulSet: it is new, or its claims say that it was. Until they are told, its pods show it.
    fn is_born_spread(&self, all: &Live, label: &String) -> bool {
        let pods = self.ids.clone().filter_map(|id| all.pods.get(&self.pod_name(id)));
        let mut constraints = pods.filter_map(|pod| pod.spec.as_ref()?.topology_spread_constraints.as_ref()).flatten();
        let required = self.pod_spec(Spread::Required).topology_spread_constraints.unwrap_or_default();
        let preferred = self.pod_spec(Spread::Preferred).topology_spread_constraints.unwrap_or_default();
        self.claims(all).next().is_none()
            || constraints.any(|it| required.contains(it) && !preferred.contains(it))
            || self.claims(all).any(|claim| claim.annotations().get(SPREAD_FROM_BIRTH) == Some(label))
    }

    /// Copies to its claims what a later StatefulSet must know of this one.
    pub(super) fn bequeath(&self, all: &Live) -> Vec<Write> {
        let Some(live) = all.sets.get(&self.name()) else { return Vec::new() };
        let label = live.annotations().get(SPREAD_FROM_BIRTH);
        let mark = |claim: &PersistentVolumeClaim| {
            let mark = [(SPREAD_FROM_BIRTH.to_owned(), label.cloned())].into();
            metadata::patch(Kind::PersistentVolumeClaim, &claim.metadata, Changes::new(), mark)
        };
        self.claims(all).filter(|claim| claim.annotations().get(SPREAD_FROM_BIRTH) != label).filter_map(mark).collect()
    }

    /// Whether it would make claims of another size. Only a new StatefulSet can change that.
    pub(super) fn has_outgrown(&self, live: &StatefulSet) -> bool {
        claim_size(live).is_some_and(|size| quantity::millis(&size.0) != quantity::millis(&self.storage.size.0))
    }

    fn template(&self, mut blueprint: Blueprint, all: &Live) -> PodTemplateSpec {
        self.require_own_host(&mut blueprint.spec, all);
        let mut metadata = self.pod_metadata().for_template();
        metadata.annotations.get_or_insert_default().extend(blueprint.annotations);
        PodTemplateSpec { metadata: Some(metadata), spec: Some(blueprint.spec) }
    }

    pub(super) fn claim_metadata(&self) -> Metadata {
        self.owner.metadata().never_pruned()
    }

    /// Kubernetes refuses any change to it, also in a dry run, so it keeps its first metadata, class and size.
    fn claim_template(&self, live: Option<&StatefulSet>) -> PersistentVolumeClaim {
        let first = live.and_then(|live| Some(first_claim(live.spec.as_ref()?)?.metadata.clone()));
        let size = live.and_then(claim_size).unwrap_or(&self.storage.size);
        PersistentVolumeClaim {
            metadata: first.unwrap_or_else(|| ObjectMeta {
                name: Some(DATA_VOLUME.into()),
                ..self.claim_metadata().for_template()
            }),
            spec: Some(PersistentVolumeClaimSpec {
                access_modes: Some(vec!["ReadWriteOnce".into()]),
                storage_class_name: live.map_or(self.storage.class.as_ref(), claim_class).cloned(),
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
