//! What exists of a resource's sets.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde::de::DeserializeOwned;

use super::{FIXED_LABEL, NodeSet, WITH_SECRET, statefulset};
use crate::children::Existing;
use crate::world::{ApiError, Kind, decode};

/// The sets, pods and claims that exist, by name.
#[derive(Default)]
pub(crate) struct Live {
    pub sets: BTreeMap<String, StatefulSet>,
    pub pods: BTreeMap<String, Pod>,
    pub claims: BTreeMap<String, PersistentVolumeClaim>,
}

impl Live {
    pub async fn read(existing: &mut Existing<'_>) -> Result<Self, ApiError> {
        // Sets before pods: a pod that was made from a template is then seen no later than that template's end.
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
        existing.list(&[Kind::Pod, Kind::PersistentVolumeClaim]).await?;
        let with_secret = existing
            .all(Kind::ConfigMap)
            .filter(|(_, config)| config["metadata"]["labels"][FIXED_LABEL] == WITH_SECRET);
        existing.look_up(with_secret.map(|(name, _)| (Kind::Secret, name.to_owned())).collect()).await?;

        fn typed<T: DeserializeOwned>(existing: &Existing<'_>, kind: Kind) -> Result<BTreeMap<String, T>, ApiError> {
            existing.all(kind).map(|(name, object)| Ok((name.to_owned(), decode(object)?))).collect()
        }
        Ok(Self {
            sets: typed(existing, Kind::StatefulSet)?,
            pods: typed(existing, Kind::Pod)?,
            claims: typed(existing, Kind::PersistentVolumeClaim)?,
        })
    }

    /// The values that an annotation of a revision has on a set's pods, on its template, and on the one it keeps.
    pub fn in_use(&self, set: &NodeSet, annotation: &str) -> BTreeSet<String> {
        let live = self.sets.get(&set.name());
        let kept = live.and_then(statefulset::kept).map(|kept| kept.annotations);
        let pods = set.ids.clone().filter_map(|id| self.pods.get(&set.pod_name(id))).map(ResourceExt::annotations);
        let all = pods.chain(live.and_then(statefulset::template_annotations)).chain(&kept);
        all.filter_map(|annotations| annotations.get(annotation).cloned()).collect()
    }
}
