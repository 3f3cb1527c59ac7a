//! A set's StatefulSet, whose template keeps the last proven revision.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetOrdinals, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, PodSpec, PodTemplateSpec, VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, Problem, Storage, keys, quantity};
use quorate_planner::{Set, SetPlan, Template};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::live::Live;
use super::pods::REVISION_PARTS;
use super::template::Spread;
use super::{FIXED_ANNOTATION, NodeSet};
use crate::children::{Child, Labels, labels};
use crate::metadata::{self, Changes, Metadata};
use crate::world::{Kind, Write};

/// The [`Blueprint`] to return to after a trial. It changes in the same write as the template.
const KEPT: &str = "quorate.dev/kept-template";
/// The comma-separated revisions that a node has come back on.
const PROVEN: &str = "quorate.dev/proven-revisions";
/// The resource's generation at the set's last restart. Writing it fails the precondition of a template from an earlier
/// spec that is still on its way, and that the new pod would otherwise get.
const RESTARTED_AT: &str = "quorate.dev/restarted-at-generation";

/// The node label that the set has been spread over since before it had volumes. Its claims have it too.
const SPREAD_FROM_BIRTH: &str = "quorate.dev/spread-from-birth";

/// The part of a pod template that belongs to a revision.
#[derive(Serialize, Deserialize, Clone)]
pub(crate) struct Blueprint<Spec = PodSpec> {
    pub annotations: Labels,
    spec: Spec,
}

pub(crate) fn template_annotations(live: &StatefulSet) -> Option<&Labels> {
    live.spec.as_ref()?.template.metadata.as_ref()?.annotations.as_ref()
}

pub(crate) fn kept<Spec: DeserializeOwned>(live: &StatefulSet) -> Option<Blueprint<Spec>> {
    serde_json::from_str(live.annotations().get(KEPT)?).ok()
}

/// Whether Kubernetes acts on it as it is written.
pub(super) fn is_seen(live: &StatefulSet) -> bool {
    let observed = live.status.as_ref().and_then(|status| status.observed_generation);
    observed == live.metadata.generation && live.metadata.deletion_timestamp.is_none()
}

pub(super) fn observe(live: &StatefulSet) -> Set {
    let proven = live
        .annotations()
        .get(PROVEN)
        .into_iter()
        .flat_map(|list| list.split(','))
        .filter(|revision| !revision.is_empty());
    Set {
        template: template_annotations(live)
            .and_then(|annotations| annotations.get(keys::REVISION))
            .filter(|_| is_seen(live))
            .cloned(),
        kept: kept::<IgnoredAny>(live).and_then(|mut kept| kept.annotations.remove(keys::REVISION)),
        proven: proven.map(str::to_owned).collect(),
    }
}

fn first_claim(running: &StatefulSetSpec) -> Option<&PersistentVolumeClaim> {
    running.volume_claim_templates.as_ref()?.first()
}

fn claim_size(live: &StatefulSet) -> Option<&Quantity> {
    first_claim(live.spec.as_ref()?)?.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

/// `at` is where the storage stands in the spec.
pub(crate) fn class_change(at: &str, storage: &Storage, running: &StatefulSetSpec) -> Option<Problem> {
    let class = first_claim(running).and_then(|claim| claim.spec.as_ref()?.storage_class_name.as_ref());
    let message = format!("cannot be changed: put it back to {}", class.map_or("unset", String::as_str));
    (class != storage.class.as_ref()).then(|| Problem::new(format!("{at}.storage.class"), message))
}

impl NodeSet {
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

    pub(crate) fn statefulset(&self, all: &Live, plan: &SetPlan, restarts: bool) -> Child {
        let live = all.sets.get(&self.name());
        let from_birth = match live {
            Some(live) => live.annotations().get(SPREAD_FROM_BIRTH),
            None => self.spread_over.as_ref().filter(|label| self.is_born_spread(all, label)),
        };
        let from_birth = from_birth.filter(|label| Some(*label) == self.spread_over.as_ref());
        let desired = self.blueprint(if from_birth.is_some() { Spread::Required } else { Spread::Preferred });
        let kept = live.filter(|_| plan.template != Template::Adopt).and_then(kept).unwrap_or_else(|| desired.clone());
        let mut metadata = self.child(&self.name());
        let proven = plan.proven.iter().cloned().collect::<Vec<_>>().join(",");
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.extend(labels([(KEPT, &json!(kept).to_string()), (PROVEN, &proven)]));
        annotations.extend(from_birth.map(|label| (SPREAD_FROM_BIRTH.to_owned(), label.clone())));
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
            template: self.template(if plan.template == Template::Keep { kept } else { desired }),
            volume_claim_templates: Some(vec![self.claim_template(live)]),
            ..Default::default()
        };
        Child::new(Kind::StatefulSet, &StatefulSet { metadata, spec: Some(spec), status: None })
    }

    fn claims<'a>(&self, all: &'a Live) -> impl Iterator<Item = &'a PersistentVolumeClaim> {
        self.ids.clone().filter_map(|id| all.claims.get(&self.claim_name(id)))
    }

    /// For a set with no StatefulSet: it is new, or its claims say that it was.
    fn is_born_spread(&self, all: &Live, label: &String) -> bool {
        self.claims(all).next().is_none()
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

    fn template(&self, blueprint: Blueprint) -> PodTemplateSpec {
        let mut metadata = self.pod_metadata().for_template();
        metadata.annotations.get_or_insert_default().extend(blueprint.annotations);
        PodTemplateSpec { metadata: Some(metadata), spec: Some(blueprint.spec) }
    }

    pub(super) fn claim_metadata(&self) -> Metadata {
        self.owner.metadata().never_pruned()
    }

    /// Kubernetes refuses any change to it, so it keeps its first metadata and size, and claims are patched.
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
                storage_class_name: self.storage.class.clone(),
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
