//! What Kubernetes has of a resource's nodes.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use quorate_api::keys;
use quorate_planner::NodeId;
use serde::de::IgnoredAny;

use crate::layout::PoolLayout;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::Labels;
use crate::objects::existing::{Existing, label};
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;
use crate::state::{FIXED_CONFIG, NODE_COUNT, NODE_LABEL, WITH_SECRET};

/// Everything is by name.
#[derive(Default)]
pub struct Inventory {
    pub statefulsets: BTreeMap<String, StatefulSet>,
    pub pods: BTreeMap<String, Pod>,
    pub pvcs: BTreeMap<String, PersistentVolumeClaim>,
    pub pdbs: BTreeMap<String, PodDisruptionBudget>,
    pub config_maps: BTreeMap<String, ConfigMap>,
    /// Taken just before the first read.
    pub read_at: Timestamp,
}

impl Inventory {
    pub async fn read(io: &Reader, existing: &mut Existing) -> Result<Self, ApiError> {
        let read_at = io.clock.now();
        // Pods are read after StatefulSets and PDBs, so that a pod created from an earlier template, or evicted through
        // an open PDB, is seen.
        let first = [
            Kind::StatefulSet,
            Kind::Deployment,
            Kind::ConfigMap,
            Kind::Service,
            Kind::PodDisruptionBudget,
            Kind::NetworkPolicy,
        ];
        existing.list(io, &first).await?;
        // PVCs are read after pods, so that a running pod is never seen without its PVC.
        existing.list(io, &[Kind::Pod]).await?;
        existing.list(io, &[Kind::PersistentVolumeClaim]).await?;
        let has_secret =
            |(_, config): &(&str, &ObjectMeta)| label(config, FIXED_CONFIG).is_some_and(|it| it == WITH_SECRET);
        let secrets =
            existing.all_metadata(Kind::ConfigMap).filter(has_secret).map(|(name, _)| (Kind::Secret, name.to_owned()));
        existing.look_up(io, secrets.collect()).await?;
        Ok(Self {
            statefulsets: existing.all()?,
            pods: existing.all()?,
            pvcs: existing.all()?,
            pdbs: existing.all()?,
            config_maps: existing.all()?,
            read_at,
        })
    }

    /// The pods of nodes, wanted or not, that are not terminating. Companions are left out.
    pub fn node_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods
            .values()
            .filter(|pod| pod.labels().contains_key(NODE_LABEL) && pod.metadata.deletion_timestamp.is_none())
    }

    /// Includes pods that have been scaled away.
    pub fn pods_of(&self, pool: &PoolLayout) -> impl Iterator<Item = (NodeId, &Pod)> + use<'_> {
        let pool = pool.clone();
        self.pods.iter().filter_map(move |(name, pod)| {
            let is_own = !pool.is_of_another_pool(pod.labels().get(keys::POOL));
            pool.node_of_pod(name).filter(|_| is_own).map(|id| (id, pod))
        })
    }

    /// Includes the PVCs of nodes that have been scaled away.
    pub fn pvcs_of(
        &self,
        pool: &PoolLayout,
        volume: &str,
    ) -> impl Iterator<Item = (NodeId, &PersistentVolumeClaim)> + use<'_> {
        let (pool, volume) = (pool.clone(), volume.to_owned());
        self.pvcs.iter().filter_map(move |(name, pvc)| {
            let is_own = !pool.is_of_another_pool(pvc.labels().get(keys::POOL));
            pool.node_of_pvc(&volume, name).filter(|_| is_own).map(|id| (id, pvc))
        })
    }

    /// The PVCs of every volume that the pool has ever had.
    pub fn pvcs_in_pool(&self, pool: &str) -> impl Iterator<Item = &PersistentVolumeClaim> {
        self.pvcs.values().filter(move |pvc| pvc.labels().get(keys::POOL).is_some_and(|label| label == pool))
    }

    /// One more than the highest id that a StatefulSet runs.
    pub fn running_end(&self, statefulset: &str) -> Option<NodeId> {
        let running = self.statefulsets.get(statefulset)?;
        let first = running.spec.as_ref()?.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default();
        Some(first.saturating_add(node_count(running)?))
    }

    /// Like [`Self::running_end`], but only once Kubernetes is sure to create no pod beyond it.
    pub fn settled_end(&self, statefulset: &str) -> Option<NodeId> {
        self.running_end(statefulset).filter(|_| self.statefulsets.get(statefulset).is_some_and(is_observed))
    }

    /// The values that an annotation has on a set's pods, on its template and on its kept template.
    pub fn in_use(&self, set: &NodeSet, annotation: &str) -> BTreeSet<String> {
        let template = self.statefulsets.get(&set.name()).and_then(template_annotations);
        let kept = Vec::from_iter(set.kept_templates::<IgnoredAny>(self).map(|kept| kept.annotations));
        let pods = set.ids.clone().filter_map(|id| self.pods.get(&set.pod_name(id))).map(ResourceExt::annotations);
        pods.chain(template).chain(&kept).filter_map(|annotations| annotations.get(annotation).cloned()).collect()
    }
}

/// Its replicas, or the number of pods that the operator creates in its place.
pub fn node_count(statefulset: &StatefulSet) -> Option<i32> {
    match statefulset.annotations().get(NODE_COUNT) {
        Some(count) => count.parse().ok(),
        None => Some(statefulset.spec.as_ref()?.replicas.unwrap_or(1)),
    }
}

/// Whether the StatefulSet controller has seen its current generation, and it is not being deleted.
pub fn is_observed(statefulset: &StatefulSet) -> bool {
    let observed = statefulset.status.as_ref().and_then(|status| status.observed_generation);
    observed == statefulset.metadata.generation && statefulset.metadata.deletion_timestamp.is_none()
}

pub fn template_annotations(statefulset: &StatefulSet) -> Option<&Labels> {
    statefulset.spec.as_ref()?.template.metadata.as_ref()?.annotations.as_ref()
}
