//! One node, with what exists of it.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use quorate_api::{InitialNode, NodeStatus, keys};
use quorate_node_spec::annotation;
use quorate_planner::{NodeId, Plan, PodState, Reason};
use serde::Serialize;
use serde_json::json;

use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::{DataVolume, NodeSet};
use crate::nodes::revision::{Revision, RevisionPart};
use crate::nodes::{node_labels, pods};
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{Kind, Write};
use crate::state::REVISION_PARTS;

pub struct Node<'a> {
    pub id: NodeId,
    pub set: &'a NodeSet,
    pub pod: Option<&'a Pod>,
    pub volumes: Vec<NodeVolume<'a>>,
}

pub struct NodeVolume<'a> {
    pub spec: &'a DataVolume,
    pub pvc: Option<&'a PersistentVolumeClaim>,
}

impl<'a> Node<'a> {
    pub fn new(set: &'a NodeSet, id: NodeId, inventory: &'a Inventory) -> Self {
        let layout = set.layout();
        let volume = |spec: &'a DataVolume| NodeVolume { spec, pvc: inventory.pvcs.get(&layout.pvc(&spec.name, id)) };
        Self { id, set, pod: inventory.pods.get(&layout.pod(id)), volumes: set.volumes.iter().map(volume).collect() }
    }

    /// The PVC of its first volume, which carries the annotations about the node.
    pub fn pvc(&self) -> Option<&'a PersistentVolumeClaim> {
        self.volumes.first()?.pvc
    }

    /// The PVCs that exist, of all its volumes.
    pub fn pvcs(&self) -> impl DoubleEndedIterator<Item = &'a PersistentVolumeClaim> {
        self.volumes.iter().filter_map(|volume| volume.pvc)
    }

    pub fn pod_name(&self) -> String {
        self.set.pod_name(self.id)
    }

    /// Whether its server fails to start, as in a crash loop.
    pub fn is_failing(&self) -> bool {
        self.pod.is_some_and(|pod| matches!(pods::state(pod, self.set.server.container), PodState::FailingToStart(_)))
    }

    pub fn is_failing_or_starting(&self) -> bool {
        let state = self.pod.map(|pod| pods::state(pod, self.set.server.container));
        matches!(state, Some(PodState::FailingToStart(_) | PodState::Starting))
    }

    /// Whether a restart would change this part of its revision.
    pub fn is_outdated_in(&self, part: RevisionPart<'_>) -> bool {
        self.outdated_parts().contains(&part.to_string())
    }

    /// Its entry in the status. The caller fills in the roles, the vote and whether it is leaving.
    pub fn status<R>(&self, plan: &Plan, zone: Option<String>) -> NodeStatus<R> {
        NodeStatus {
            id: self.id,
            pod: self.set.pod_name(self.id),
            roles: Vec::new(),
            votes: None,
            zone,
            caught_up: !plan.down.contains(&self.id),
            leaving: false,
            pending_restart: self.explain(plan.pending.get(&self.id).map_or(&[], Vec::as_slice)),
        }
    }

    /// Puts this format permit on its pod, or with `None` removes the permit.
    pub fn permit(&self, wanted: Option<impl Serialize>) -> Option<Write> {
        self.annotate(annotation::PERMIT, wanted.map(|permit| json!(permit).to_string()))
    }

    /// Sets or removes an annotation on its pod, if it differs.
    pub fn annotate(&self, key: &str, value: Option<String>) -> Option<Write> {
        let pod = self.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none())?;
        metadata::annotate(Kind::Pod, &pod.metadata, key, value)
    }

    /// As it was copied onto its pod.
    pub fn zone(&self) -> Option<String> {
        node_labels::copied(self.pod?).remove(self.set.spread_over.as_ref()?)
    }

    /// Whether its server passes its readiness probe.
    pub fn serves(&self) -> bool {
        let state = self.pod.map(|pod| pods::state(pod, self.set.server.container));
        matches!(state, Some(PodState::Ready | PodState::SidecarUnready))
    }

    /// Identifies the process in its main container. `None` if none runs, or the pod is terminating.
    pub fn process(&self) -> Option<String> {
        pods::process(self.pod?, self.set.server.container)
    }

    /// This node on the PVC that it has now, as a bootstrap records it.
    pub fn initial_node(&self) -> Option<InitialNode> {
        Some(InitialNode { id: self.id, claim_uid: self.pvc()?.uid()? })
    }

    pub fn is_among(&self, initial_nodes: &[InitialNode]) -> bool {
        self.initial_node().is_some_and(|initial_node| initial_nodes.contains(&initial_node))
    }

    pub fn has_other_pvc_than(&self, initial_node: &InitialNode) -> bool {
        self.pvc().is_some_and(|pvc| pvc.metadata.uid.as_ref() != Some(&initial_node.claim_uid))
    }

    /// The parts of its revision that a restart would change.
    pub fn outdated_parts(&self) -> Vec<String> {
        let running: Revision = self.pod.and_then(|pod| pods::json_annotation(pod, REVISION_PARTS)).unwrap_or_default();
        running.differences(&self.set.revision).into_iter().map(str::to_owned).collect()
    }

    /// Whether a server has been seen running on its PVC, so that it may hold data.
    pub fn is_marked(&self) -> bool {
        self.pvc().is_some_and(|pvc| pvc.annotations().contains_key(keys::NODE_ID))
    }

    /// Annotates its PVC as used. `marks` are further annotations of the kind's.
    pub fn mark(&self, mut marks: Changes) -> Option<Write> {
        marks.insert(keys::NODE_ID.into(), Some(self.id.to_string()));
        metadata::patch(Kind::PersistentVolumeClaim, &self.pvc()?.metadata, Changes::new(), marks)
    }

    pub fn explain(&self, reasons: &[Reason]) -> Vec<String> {
        let explain = |reason: &Reason| match reason {
            Reason::Revision(_) if self.pod.is_some_and(pods::is_inherited) => "it is still Strimzi's pod".to_owned(),
            Reason::Revision(_) => {
                let parts = self.outdated_parts();
                let named = &parts[..parts.len().min(5)];
                match parts.len() - named.len() {
                    _ if named.is_empty() => "revision changed".to_owned(),
                    0 => format!("{} changed", named.join(", ")),
                    more => format!("{} and {more} more changed", named.join(", ")),
                }
            }
            Reason::ClusterToken(token) => format!("{}={token} on the cluster", keys::RESTART),
            Reason::PodToken(token) => format!("{}={token} on the pod", keys::RESTART),
            Reason::Setting(key) => format!("config {key} was removed, and has no default to set live"),
            Reason::Address(addresses) => format!("it is to advertise {addresses}"),
            Reason::Certificate(text) | Reason::LogDirs(text) => text.clone(),
            Reason::Expiry(end) => format!("the certificate that it started with expires at {end}"),
            Reason::Volume(size) => format!("its volume grows to {size} only when it is mounted again"),
            Reason::Defaults(replicas) => {
                format!("the cluster has grown, and new topics are to get {replicas} replicas")
            }
            Reason::Placement => "it was created with a scheduling constraint that is only for new nodes".to_owned(),
            Reason::Replace if self.pvc_is_being_deleted() => "its PVC is being deleted".to_owned(),
            Reason::Replace => format!("{} on the pod", self.replacement_key()),
            Reason::Drain(host) => format!("it is to leave the Kubernetes node {host}"),
            Reason::Hung => "its server has stopped answering, and has dropped out of the cluster".to_owned(),
            Reason::Forced => format!("{} on the pod", keys::FORCE_RESTART),
        };
        reasons.iter().map(explain).collect()
    }
}
