//! Creates a pool's missing pods, and deletes those that are scaled away, while its StatefulSet cannot.
//!
//! Kubernetes' StatefulSet controller goes through its pods by ordinal. If one lacks the volume of a
//! `volumeClaimTemplate`, it tries to add that to the pod, is refused, and does not go on to the higher ordinals. That is
//! so for as long as a new volume has reached only some of the pods. Quorate then relies on it for no pod, and does
//! what it would have done, so it makes no difference which of the two gets there first.
//!
//! A StatefulSet also names its pods after itself, and has no gap in its ordinals. So for a pool with a `formerPool` it
//! has no replicas, and all its work is done here. A pod's name is what keeps two pods off one PVC, and it never changes.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use quorate_api::NodeMarks;
use quorate_planner::NodeId;
use serde_json::json;

use crate::effects::classes::{Chain, chain};
use crate::layout::PoolLayout;
use crate::nodes::inventory::{Inventory, is_observed};
use crate::nodes::node_set::NodeSet;
use crate::nodes::pods;
use crate::nodes::statefulset::{claimed_volume, create_pvc, pvc_templates};
use crate::objects::child::labels;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Verb, Write};

impl NodeSet {
    /// One chain for each node that needs something. There are none while the StatefulSet controller can do its work.
    pub fn stand_in_for_statefulset(&self, running: &StatefulSet, inventory: &Inventory) -> Vec<Chain> {
        let layout = self.layout();
        let end = inventory.running_end(&layout.statefulset).unwrap_or_default();
        let is_stuck = pvc_templates(running).len() > 1
            && inventory.pods_of(&layout).any(|(id, pod)| id < end && lacks_a_claim(pod, running));
        let works_by_itself = layout.names_its_pods() && !is_stuck;
        if works_by_itself || !is_observed(running) {
            return Vec::new();
        }
        let ids = self.ids.start..self.ids.end.min(end);
        let writes = ids.map(|id| writes_for(id, &self.owner, &layout, running, inventory));
        let scaled_away = inventory.pods_of(&layout).filter(|(id, _)| *id >= end.max(self.ids.end));
        let deletions = scaled_away.map(|(_, pod)| Vec::from_iter(deletion(pod)));
        writes.chain(deletions).filter(|writes| !writes.is_empty()).map(chain).collect()
    }
}

fn deletion(pod: &Pod) -> Option<Write> {
    let uid = pod.uid().filter(|_| pod.metadata.deletion_timestamp.is_none())?;
    Some(Write { kind: Kind::Pod, name: pod.name_any(), verb: Verb::Delete { uid } })
}

fn has_volume(pod: &Pod, name: &str) -> bool {
    pod.spec.iter().flat_map(|spec| &spec.volumes).flatten().any(|volume| volume.name == name)
}

/// Every pod has the first volume.
fn lacks_a_claim(pod: &Pod, running: &StatefulSet) -> bool {
    pvc_templates(running).iter().skip(1).any(|template| !has_volume(pod, &template.name_any()))
}

fn writes_for(
    id: NodeId,
    owner: &Owner,
    layout: &PoolLayout,
    running: &StatefulSet,
    inventory: &Inventory,
) -> Vec<Write> {
    let name = layout.pod(id);
    let claims = pvc_templates(running).iter().map(|template| (template, layout.pvc(&template.name_any(), id)));
    let missing = claims.clone().filter(|(_, pvc)| !inventory.pvcs.contains_key(pvc));
    let Some(pod) = inventory.pods.get(&name) else {
        // The pod would never be scheduled with a PVC that is being deleted.
        let mut existing = claims.filter_map(|(_, pvc)| inventory.pvcs.get(&pvc));
        if existing.any(|pvc| pvc.metadata.deletion_timestamp.is_some()) {
            return Vec::new();
        }
        let pod = new_pod(id, owner, layout, running).map(|pod| Write {
            kind: Kind::Pod,
            name,
            verb: Verb::Create(json!(pod)),
        });
        return missing.map(|(template, pvc)| create_pvc(template, pvc, running)).chain(pod).collect();
    };
    if pod.metadata.deletion_timestamp.is_some() {
        return Vec::new();
    }
    // As after an eviction by the kubelet, which never starts that pod again.
    if pods::has_ended(pod) {
        return Vec::from_iter(deletion(pod));
    }
    let is_waiting = pods::scheduled_on(pod).is_none();
    let awaited = missing.filter(|(template, _)| is_waiting && has_volume(pod, &template.name_any()));
    let adoption = adoption(pod, owner).filter(|_| !layout.names_its_pods());
    awaited.map(|(template, pvc)| create_pvc(template, pvc, running)).chain(adoption).collect()
}

/// A drain refuses a pod that has no controller. The patch replaces the whole list, so it has a precondition.
fn adoption(pod: &Pod, owner: &Owner) -> Option<Write> {
    let is_orphan = pod.owner_references().iter().all(|reference| reference.controller != Some(true));
    let owners = [pod.owner_references(), &[owner.reference()]].concat();
    let patch = json!({"metadata": {"resourceVersion": pod.metadata.resource_version, "ownerReferences": owners}});
    is_orphan.then(|| Write { kind: Kind::Pod, name: pod.name_any(), verb: Verb::Patch(patch) })
}

fn new_pod(id: NodeId, owner: &Owner, layout: &PoolLayout, running: &StatefulSet) -> Option<Pod> {
    let (name, set) = (layout.pod(id), running.spec.as_ref()?);
    let mut spec = set.template.spec.clone()?;
    spec.hostname = Some(name.clone());
    spec.subdomain.clone_from(&set.service_name);
    let volumes = pvc_templates(running).iter().map(ResourceExt::name_any);
    let claimed = volumes.map(|volume| claimed_volume(volume.clone(), layout.pvc(&volume, id)));
    spec.volumes = Some(claimed.chain(spec.volumes.take().unwrap_or_default()).collect());

    let mut pod = Pod { metadata: set.template.metadata.clone()?, spec: Some(spec), status: None };
    let index = id.to_string();
    pod.labels_mut().extend(labels([(NodeMarks::POD_NAME, &name), ("apps.kubernetes.io/pod-index", &index)]));
    let revision = running.status.as_ref().and_then(|status| status.update_revision.clone());
    pod.labels_mut().extend(revision.map(|revision| ("controller-revision-hash".to_owned(), revision)));
    pod.metadata.name = Some(name);
    let statefulset = OwnerReference {
        api_version: "apps/v1".into(),
        kind: Kind::StatefulSet.to_string(),
        name: running.name_any(),
        uid: running.uid()?,
        controller: Some(true),
        block_owner_deletion: None,
    };
    // A StatefulSet would disown a pod that is not named after it.
    pod.metadata.owner_references = Some(vec![if layout.names_its_pods() { statefulset } else { owner.reference() }]);
    Some(pod)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn statefulset() -> StatefulSet {
        let claim = |name: &str| json!({"metadata": {"name": name, "labels": {"team": "a"}}, "spec": {}});
        let template =
            json!({"metadata": {"labels": {"pool": "p"}}, "spec": {"containers": [], "volumes": [{"name": "tmp"}]}});
        let spec = json!({
            "selector": {"matchLabels": {"pool": "p"}}, "serviceName": "k-nodes", "template": template,
            "volumeClaimTemplates": [claim("data"), claim("more")],
        });
        let status = json!({"replicas": 3, "updateRevision": "k-p-abc"});
        serde_json::from_value(json!({"metadata": {"name": "k-p", "uid": "u"}, "spec": spec, "status": status}))
            .unwrap()
    }

    fn writes(pod: Option<Value>, pvcs: &[(&str, bool)]) -> Vec<Write> {
        writes_in_pool("p", pod, pvcs)
    }

    /// The pod is `k-p-7`, whatever the pool's name.
    fn writes_in_pool(pool: &str, pod: Option<Value>, pvcs: &[(&str, bool)]) -> Vec<Write> {
        let mut inventory = Inventory::default();
        inventory.pods.extend(pod.map(|pod| ("k-p-7".to_owned(), serde_json::from_value::<Pod>(pod).unwrap())));
        for (volume, is_being_deleted) in pvcs {
            let pvc = json!({"metadata": {"deletionTimestamp": is_being_deleted.then_some("2026-01-01T00:00:00Z")}});
            inventory.pvcs.insert(format!("{volume}-k-p-7"), serde_json::from_value(pvc).unwrap());
        }
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "cluster");
        writes_for(7, &owner, &owner.layout().pool_with_pods(pool, "p"), &statefulset(), &inventory)
    }

    #[test]
    fn a_pod_beyond_a_gap_keeps_its_name_and_its_pvcs_and_belongs_to_the_cluster() {
        let pod = |owners: Value| Some(json!({"metadata": {"name": "k-p-7", "ownerReferences": owners}}));
        let pod_set =
            json!({"apiVersion": "v1", "kind": "StrimziPodSet", "name": "k-p", "uid": "s", "controller": true});
        for (case, pod, expected) in [
            ("it is lost", None, Some("cluster")),
            ("it has been orphaned", pod(json!([])), Some("cluster")),
            ("it still has a controller", pod(json!([pod_set])), None),
        ] {
            let found = writes_in_pool("p-7", pod, &[("data", false), ("more", false)]);
            let owners = found.iter().map(|write| match &write.verb {
                Verb::Create(body) | Verb::Patch(body) if write.name == "k-p-7" => {
                    body["metadata"]["ownerReferences"][0]["uid"].as_str().unwrap()
                }
                _ => panic!("{case}: {write}"),
            });
            assert_eq!(Vec::from_iter(owners), Vec::from_iter(expected), "{case}");
        }
    }

    #[test]
    fn a_node_gets_what_the_statefulset_controller_would_give_it() {
        let pod = |volume: &str, phase: &str| {
            let spec = json!({"containers": [], "volumes": [{"name": "data"}, {"name": volume}]});
            Some(json!({"metadata": {"name": "k-p-7", "uid": "p"}, "spec": spec, "status": {"phase": phase}}))
        };
        let (first_only, both) = (&[("data", false)][..], &[("data", false), ("more", false)][..]);
        for (case, pod, pvcs, expected) in [
            ("it is lost", None, first_only, "create PersistentVolumeClaim more-k-p-7, create Pod k-p-7"),
            ("it has had the volume", None, both, "create Pod k-p-7"),
            ("a PVC is being deleted", None, &[("data", false), ("more", true)][..], ""),
            ("it has yet to get the volume", pod("tmp", "Pending"), first_only, ""),
            ("it waits for its PVC", pod("more", "Pending"), first_only, "create PersistentVolumeClaim more-k-p-7"),
            ("the kubelet has evicted it", pod("tmp", "Failed"), first_only, "delete Pod k-p-7"),
        ] {
            let found = Vec::from_iter(writes(pod, pvcs).iter().map(Write::to_string));
            assert_eq!(found.join(", "), expected, "{case}");
        }
    }

    #[test]
    fn a_new_pod_has_the_identity_and_the_claims_that_the_statefulset_controller_checks() {
        let bodies = writes(None, &[("data", false)]).into_iter().filter_map(|write| match write.verb {
            Verb::Create(body) => Some(body),
            _ => None,
        });
        let [pvc, pod]: [Value; 2] = Vec::from_iter(bodies).try_into().unwrap();
        assert_eq!(pvc["metadata"], json!({"name": "more-k-p-7", "labels": {"pool": "p", "team": "a"}}));
        let expected = json!({
            "pool": "p", "statefulset.kubernetes.io/pod-name": "k-p-7", "apps.kubernetes.io/pod-index": "7",
            "controller-revision-hash": "k-p-abc",
        });
        assert_eq!(pod["metadata"]["labels"], expected);
        assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], "u");
        assert_eq!([&pod["spec"]["hostname"], &pod["spec"]["subdomain"]], [&json!("k-p-7"), &json!("k-nodes")]);
        let more = json!({"name": "more", "persistentVolumeClaim": {"claimName": "more-k-p-7"}});
        assert_eq!([&pod["spec"]["volumes"][1], &pod["spec"]["volumes"][2]], [&more, &json!({"name": "tmp"})]);
        assert!(!lacks_a_claim(&serde_json::from_value(pod).unwrap(), &statefulset()));
    }
}
