//! From the certificates that nodes should present, and those that they do, to the Secrets and restarts that close the gap.
//! Kafka and ZooKeeper share this.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};
use quorate_planner::{NodeId, Nodes, Reason};

use crate::conditions::notice;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::objects::child::Child;
use crate::objects::owner::Owner;
use crate::pki::authorities::Authorities;
use crate::pki::listener_stores::Faults;
use crate::pki::served::Served;
use crate::pki::stores::Stores;
use crate::state::TLS_ANNOTATION;

/// The `listener` label of the metrics for the ports between nodes. No real listener can have this name.
const OWN_PORTS: &str = "_internal";
/// The same for the user's own CA.
const CLIENTS_CA: &str = "_clients-ca";
/// The same for Strimzi's cluster CA.
const CLUSTER_CA: &str = "_cluster-ca";

pub struct ObservedCertificates {
    /// The kind's own Secrets, with certificates that were kept or newly issued.
    pub secrets: Vec<Child>,
    /// What is wrong with the certificates that the user brought.
    pub faults: Faults,
    /// What the nodes present to each other. That changes only with a restart.
    pub own_ports: Served,
    pub listeners: Vec<ObservedListener>,
}

/// A client-facing port, whose certificate a running node can reload.
pub struct ObservedListener {
    pub name: String,
    pub stores: Stores,
    /// The nodes that should present `stores`.
    pub expected: Nodes,
    pub served: Served,
}

pub struct CertificatePlan {
    /// In the order in which they must be written: a CA before what it has signed.
    pub secrets: Vec<Child>,
    pub restarts: BTreeMap<NodeId, Vec<Reason>>,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    /// By listener.
    pub expiries: BTreeMap<String, Timestamp>,
}

impl ObservedListener {
    /// The nodes that present other certificates than they should.
    pub fn behind(&self) -> Vec<NodeId> {
        self.served.behind(&self.stores)
    }

    /// Those that are behind, and those that did not answer.
    pub fn unconfirmed(&self) -> Vec<NodeId> {
        let behind = self.behind();
        self.expected.iter().copied().filter(|id| !self.served.has_seen(*id) || behind.contains(id)).collect()
    }
}

impl ObservedCertificates {
    pub fn plan(&self, cas: &Authorities, owner: &Owner, sets: &NodeSets<'_>, now: Timestamp) -> CertificatePlan {
        let pending = Vec::from_iter(self.listeners.iter().filter_map(|listener| pending(listener, sets)));
        let is_loaded = pending.is_empty() && self.has_asked_every_broker(sets);

        // The old internal CA goes once every node has restarted. The old clients' CA goes once clients have had their time.
        let switched = self.own_ports.issued_by(&cas.internal);
        let mut secrets = vec![
            cas.internal.child(owner, sets.nodes.keys().all(|id| switched.contains(id))),
            cas.clients.child(owner, is_loaded, cas.overlap(now)),
            cas.public.child(cas.public_metadata.clone().added_to(owner.child(&owner.layout().ca_certificate()))),
        ];
        secrets.extend(self.secrets.iter().cloned());

        let mut blockers = [self.faults.refusals.clone(), pending].concat();
        blockers.extend(cas.clients.refusal.clone());
        blockers.extend(expired(&self.own_ports, sets, now));
        if cas.internal.is_being_replaced() {
            let message = "the internal CA is being replaced: the old one stays trusted until every node has restarted";
            blockers.push(notice(StatusReason::ReplacingCa, message));
        }
        let mut warnings = [self.faults.warnings.clone(), cas.clients.warnings(cas.overlap(now))].concat();
        let mut restarts = self.own_ports.restarts(&cas.internal, now);
        let mut expiries = self.expiries();
        expiries.extend(cas.clients.brought_expiry().map(|end| (CLIENTS_CA.to_owned(), end)));
        if let Some(adopted) = &cas.adopted {
            secrets.extend(adopted.renewals.iter().cloned());
            blockers.extend(adopted.refusal.clone());
            warnings.extend(adopted.warnings.iter().cloned());
            expiries.insert(CLUSTER_CA.to_owned(), adopted.for_listeners.end);
            // Strimzi's pods are due anyway, and a certificate that is months from its end must not overrule a hold.
            restarts.retain(|id, _| !sets.nodes.get(id).and_then(|node| node.pod).is_some_and(pods::is_inherited));
        }
        CertificatePlan { secrets, restarts, blockers, warnings, expiries }
    }

    /// A broker that serves clients and does not answer the operator is expected on no listener, and may have old stores.
    fn has_asked_every_broker(&self, sets: &NodeSets<'_>) -> bool {
        let mut with_tls = sets
            .nodes
            .values()
            .filter(|node| node.serves() && node.pod.is_some_and(|pod| pod.annotations().contains_key(TLS_ANNOTATION)));
        self.listeners.is_empty()
            || with_tls.all(|node| self.listeners.iter().any(|listener| listener.expected.contains(&node.id)))
    }

    fn expiries(&self) -> BTreeMap<String, Timestamp> {
        let ports =
            self.listeners.iter().map(|it| (it.name.as_str(), &it.served)).chain([(OWN_PORTS, &self.own_ports)]);
        ports.filter_map(|(name, served)| Some((name.to_owned(), served.first_expiry()?))).collect()
    }
}

/// The operator cannot observe a node whose certificate has expired, and so never restarts it unasked.
pub fn expired(served: &Served, sets: &NodeSets<'_>, now: Timestamp) -> Option<Notice> {
    let pods = sets.pod_names(served.expired(now))?;
    let remedy = format!("annotate them with {}=true, one at a time", keys::FORCE_RESTART);
    Some(notice(StatusReason::CertificateExpired, format!("the pods {pods} run with an expired certificate: {remedy}")))
}

fn pending(listener: &ObservedListener, sets: &NodeSets<'_>) -> Option<Notice> {
    let pods = sets.pod_names(listener.unconfirmed())?;
    let message = format!("waiting for {pods} to present the current certificate on the listener {}", listener.name);
    Some(notice(StatusReason::CertificatePending, message))
}
