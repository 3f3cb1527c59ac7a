//! What a cluster that was taken over from Strimzi needs for its pods and PVCs, besides what every cluster does.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{ClusterLayout, keys};

use crate::nodes::node::Node;
use crate::nodes::pods::is_inherited;
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{Kind, Write};

/// The grace period in which to delete a pod of Strimzi's. Its own is 30 s by default, too little for a large broker.
pub fn longer_grace(pod: &Pod, wanted_seconds: i64) -> Option<u32> {
    let own = pod.spec.as_ref()?.termination_grace_period_seconds.unwrap_or_default();
    wanted_seconds.try_into().ok().filter(|_| is_inherited(pod) && wanted_seconds > own)
}

impl Node<'_> {
    /// Gives its pod the one label of Strimzi's that no template can, as it differs from pod to pod.
    pub fn label_with_name(&self) -> Option<Write> {
        name_label(self.pod.filter(|_| self.set.owner.cluster_layout == ClusterLayout::Strimzi)?)
    }

    /// Takes over the PVCs that a pool beyond a gap has left behind, when this pool grows into its ids.
    pub fn claim_pvcs(&self) -> Vec<Write> {
        let layout = self.set.layout();
        let left_behind = self.pvcs().filter(|pvc| layout.is_of_another_pool(pvc.labels().get(keys::POOL)));
        let label = || Changes::from([(keys::POOL.to_owned(), Some(self.set.pool.clone()))]);
        left_behind
            .filter_map(|pvc| metadata::patch(Kind::PersistentVolumeClaim, &pvc.metadata, label(), Changes::new()))
            .collect()
    }
}

fn name_label(pod: &Pod) -> Option<Write> {
    let (key, name) = (ClusterLayout::STRIMZI_POD_NAME, pod.name_any());
    let is_due = pod.labels().get(key) != Some(&name) && pod.metadata.deletion_timestamp.is_none();
    metadata::patch(Kind::Pod, &pod.metadata, [(key.to_owned(), Some(name))].into(), Changes::new()).filter(|_| is_due)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(has_label: bool, has_revision: bool, grace_seconds: i64) -> Pod {
        let labels = has_label.then(|| json!({"strimzi.io/pod-name": "k-p-0"}));
        let annotations = has_revision.then(|| json!({"quorate.dev/revision": "abc"}));
        let metadata = json!({"name": "k-p-0", "labels": labels, "annotations": annotations});
        let spec = json!({"containers": [], "terminationGracePeriodSeconds": grace_seconds});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn only_a_pod_of_strimzis_gets_more_time_to_stop_and_none_gets_less() {
        for (case, pod, expected) in [
            ("Strimzi's", pod(true, false, 30), Some(600)),
            ("one with a longer period of its own", pod(true, false, 900), None),
            ("Quorate's, with Strimzi's labels", pod(true, true, 30), None),
            ("one that has only lost its revision", pod(false, false, 30), None),
        ] {
            assert_eq!(longer_grace(&pod, 600), expected, "{case}");
        }
    }

    #[test]
    fn a_pod_gets_its_name_as_a_label_once() {
        assert_eq!([false, true].map(|has_label| name_label(&pod(has_label, true, 30)).is_some()), [true, false]);
    }
}
