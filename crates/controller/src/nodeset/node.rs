//! One node, with what exists of it.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use quorate_api::{Founder, NodeStatus, keys};
use quorate_node_spec::annotation;
use quorate_planner::{NodeId, Plan, PodState, Reason};
use serde::Serialize;
use serde_json::json;

use super::live::Live;
use super::{NodeSet, Revision, node_labels, pods};
use crate::metadata::{self, Changes};
use crate::world::{Kind, Write};

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub id: NodeId,
    pub set: &'a NodeSet,
    pub pod: Option<&'a Pod>,
    pub claim: Option<&'a PersistentVolumeClaim>,
}

impl<'a> Node<'a> {
    pub fn new(set: &'a NodeSet, id: NodeId, live: &'a Live) -> Self {
        Self { id, set, pod: live.pods.get(&set.pod_name(id)), claim: live.claims.get(&set.claim_name(id)) }
    }

    /// Its entry in a status, but for what only its kind knows.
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

    /// Gives its pod this permit to start on a new disk, or takes the permit away.
    pub fn permit(&self, wanted: Option<impl Serialize>) -> Option<Write> {
        self.annotate(annotation::PERMIT, wanted.map(|permit| json!(permit).to_string()))
    }

    /// Sets or removes an annotation on its pod, if it differs.
    pub fn annotate(&self, key: &str, value: Option<String>) -> Option<Write> {
        let pod = self
            .pod
            .filter(|pod| pod.metadata.deletion_timestamp.is_none() && pod.annotations().get(key) != value.as_ref())?;
        metadata::patch(Kind::Pod, &pod.metadata, Changes::new(), [(key.to_owned(), value)].into())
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

    /// Names the process in its main container, if one runs and is to stay.
    pub fn process(&self) -> Option<String> {
        pods::process(self.pod?, self.set.server.container)
    }

    /// Itself on the claim that it has now.
    pub fn founder(&self) -> Option<Founder> {
        Some(Founder { id: self.id, claim_uid: self.claim?.uid()? })
    }

    pub fn is_among(&self, founders: &[Founder]) -> bool {
        self.founder().is_some_and(|founder| founders.contains(&founder))
    }

    pub fn has_other_claim_than(&self, founder: &Founder) -> bool {
        self.claim.is_some_and(|claim| claim.metadata.uid.as_ref() != Some(&founder.claim_uid))
    }

    /// The parts of its revision that a restart would change.
    pub fn outdated_parts(&self) -> Vec<String> {
        let running: Revision =
            self.pod.and_then(|pod| pods::json_annotation(pod, pods::REVISION_PARTS)).unwrap_or_default();
        running.differences(&self.set.revision).into_iter().map(str::to_owned).collect()
    }

    /// Whether a server has been seen running on its claim.
    pub fn is_marked(&self) -> bool {
        self.claim.is_some_and(|claim| claim.annotations().contains_key(keys::NODE_ID))
    }

    /// Kubernetes deletes such a claim with its pod, so any restart would erase it.
    pub fn claim_is_going(&self) -> bool {
        self.claim.is_some_and(|claim| claim.metadata.deletion_timestamp.is_some())
    }

    /// Marks its claim as used, with the kind's own marks too.
    pub fn mark(&self, mut marks: Changes) -> Option<Write> {
        marks.insert(keys::NODE_ID.into(), Some(self.id.to_string()));
        metadata::patch(Kind::PersistentVolumeClaim, &self.claim?.metadata, Changes::new(), marks)
    }

    pub(super) fn explain(&self, reasons: &[Reason]) -> Vec<String> {
        let explain = |reason: &Reason| match reason {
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
            Reason::Certificate(which) => which.clone(),
            Reason::Expiry(end) => format!("the certificate that it started with expires at {end}"),
            Reason::Volume(size) => format!("its volume grows to {size} only when it is mounted again"),
            Reason::Defaults(replicas) => {
                format!("the cluster has grown, and new topics are to get {replicas} replicas")
            }
            Reason::SharedHost => "it may share a Kubernetes node".to_owned(),
            Reason::Replace if self.claim_is_going() => "its claim is being deleted".to_owned(),
            Reason::Replace => format!("{} on the pod", keys::REPLACE),
            Reason::Drain(host) => format!("it is to leave the Kubernetes node {host}"),
            Reason::Hung => "its server has stopped answering, and has dropped out of the cluster".to_owned(),
            Reason::Forced => format!("{} on the pod", keys::FORCE_RESTART),
        };
        reasons.iter().map(explain).collect()
    }
}
