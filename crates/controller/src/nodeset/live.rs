//! What exists of a resource's sets.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use quorate_planner::NodeId;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::fallback::COPY_SUFFIX;
use super::{FIXED_LABEL, NODE_LABEL, NodeSet, WITH_SECRET, statefulset};
use crate::children::Existing;
use crate::world::{ApiError, Kind, decode};

/// The sets, pods, claims and budgets that exist, by name.
#[derive(Default)]
pub(crate) struct Live {
    pub sets: BTreeMap<String, StatefulSet>,
    pub pods: BTreeMap<String, Pod>,
    pub claims: BTreeMap<String, PersistentVolumeClaim>,
    pub budgets: BTreeMap<String, PodDisruptionBudget>,
    pub fallback_copies: BTreeMap<String, ConfigMap>,
    /// Just before they were read.
    pub read_at: Timestamp,
}

impl Live {
    pub async fn read(existing: &mut Existing<'_>) -> Result<Self, ApiError> {
        let read_at = existing.now();
        // Sets before pods: a pod that was made from a template is then seen no later than that template's end.
        // The same goes for budgets, and the pods that they let go.
        existing
            .list(&[
                Kind::StatefulSet,
                Kind::Deployment,
                Kind::ConfigMap,
                Kind::Service,
                Kind::PodDisruptionBudget,
                Kind::NetworkPolicy,
            ])
            .await?;
        // And pods before PVCs, so that a running pod is never seen without its own.
        existing.list(&[Kind::Pod]).await?;
        existing.list(&[Kind::PersistentVolumeClaim]).await?;
        let with_secret = existing
            .all(Kind::ConfigMap)
            .filter(|(_, config)| config["metadata"]["labels"][FIXED_LABEL] == WITH_SECRET);
        existing.look_up(with_secret.map(|(name, _)| (Kind::Secret, name.to_owned())).collect()).await?;

        fn typed<T: DeserializeOwned>(existing: &Existing<'_>, kind: Kind) -> Result<BTreeMap<String, T>, ApiError> {
            existing.all(kind).map(|(name, object)| Ok((name.to_owned(), decode(object)?))).collect()
        }
        let copies = existing.all(Kind::ConfigMap).filter(|(name, _)| name.ends_with(COPY_SUFFIX));
        let copies = copies.map(|(name, copy)| Ok((name.to_owned(), decode(copy)?)));
        Ok(Self {
            fallback_copies: copies.collect::<Result<_, ApiError>>()?,
            read_at,
            sets: typed(existing, Kind::StatefulSet)?,
            pods: typed(existing, Kind::Pod)?,
            claims: typed(existing, Kind::PersistentVolumeClaim)?,
            budgets: typed(existing, Kind::PodDisruptionBudget)?,
        })
    }

    /// Those that have not been deleted, wanted or not. Companions are no nodes.
    pub fn node_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods
            .values()
            .filter(|pod| pod.labels().contains_key(NODE_LABEL) && pod.metadata.deletion_timestamp.is_none())
    }

    /// One more than the highest id that a StatefulSet runs.
    pub fn running_end(&self, set: &str) -> Option<NodeId> {
        let spec = self.sets.get(set)?.spec.as_ref()?;
        let first = spec.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default();
        Some(first.saturating_add(spec.replicas.unwrap_or(1)))
    }

    /// The same, once Kubernetes is sure to make no pod beyond it.
    pub fn settled_end(&self, set: &str) -> Option<NodeId> {
        self.running_end(set).filter(|_| self.sets.get(set).is_some_and(statefulset::is_seen))
    }

    /// The values that an annotation of a revision has on a set's pods, on its template, and on the one it keeps.
    pub fn in_use(&self, set: &NodeSet, annotation: &str) -> BTreeSet<String> {
        let live = self.sets.get(&set.name());
        let kept = Vec::from_iter(set.kept_templates::<IgnoredAny>(self).map(|kept| kept.annotations));
        let pods = set.ids.clone().filter_map(|id| self.pods.get(&set.pod_name(id))).map(ResourceExt::annotations);
        let all = pods.chain(live.and_then(statefulset::template_annotations)).chain(&kept);
        all.filter_map(|annotations| annotations.get(annotation).cloned()).collect()
    }
}

/// The objects named `<stem>-<node id>`.
pub(crate) fn numbered<'a, T>(
    objects: &'a BTreeMap<String, T>,
    stem: &str,
) -> impl Iterator<Item = (NodeId, &'a T)> + use<'a, T> {
    let prefix = format!("{stem}-");
    objects.iter().filter_map(move |(name, object)| Some((name.strip_prefix(&prefix)?.parse().ok()?, object)))
}
