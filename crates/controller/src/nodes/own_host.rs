//! Keeps a cluster's nodes on separate Kubernetes nodes.
//!
//! A new node must get a Kubernetes node to itself, but a pod whose volume is tied to a machine must always be able to
//! return there. A StatefulSet has one template for both. So the template has the scheduling constraint only while a
//! new node waits to be placed and no other pod is about to be created.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodSpec, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};
use quorate_planner::{Blocker, PodState, Reason};

use crate::conditions::notice;
use crate::nodes::inventory::{Inventory, is_observed};
use crate::nodes::node::Node;
use crate::nodes::node_set::{HOSTNAME, NodeSet};
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::objects::network;

/// As `minDomains`, this makes the scheduler take the global minimum to be 0, so a `maxSkew` of 1 allows one pod on
/// each Kubernetes node.
const MORE_THAN_ANY_CLUSTER_HAS: i32 = 100_000;

fn requires_own_host(spec: Option<&PodSpec>) -> bool {
    let mut constraints = spec.into_iter().flat_map(|spec| &spec.topology_spread_constraints).flatten();
    constraints.any(|it| it.topology_key == HOSTNAME && it.min_domains == Some(MORE_THAN_ANY_CLUSTER_HAS))
}

impl NodeSet {
    pub fn pods_to_avoid(&self) -> LabelSelector {
        LabelSelector { match_labels: Some(network::pods_with(&self.owner, self.apart_from)), ..Default::default() }
    }

    /// Uses a topology spread constraint. A required anti-affinity is symmetric, and would also keep other pods off
    /// this pod's machine.
    pub fn require_own_host(&self, spec: &mut PodSpec, inventory: &Inventory) {
        let (new, old): (Vec<_>, Vec<_>) =
            self.ids.clone().map(|id| Node::new(self, id, inventory)).partition(|node| node.needs_own_host());
        let is_required = new.iter().any(|node| node.pod.is_none())
            || new.iter().any(|node| !node.is_placed()) && old.iter().all(Node::is_placed);
        // Kubernetes takes only one such constraint.
        let mut theirs = spec.topology_spread_constraints.iter().flatten();
        if is_required && theirs.all(|it| it.topology_key != HOSTNAME || it.when_unsatisfiable != "DoNotSchedule") {
            spec.topology_spread_constraints.get_or_insert_default().push(TopologySpreadConstraint {
                topology_key: HOSTNAME.into(),
                max_skew: 1,
                min_domains: Some(MORE_THAN_ANY_CLUSTER_HAS),
                when_unsatisfiable: "DoNotSchedule".into(),
                label_selector: Some(self.pods_to_avoid()),
                ..Default::default()
            });
        }
    }
}

impl Node<'_> {
    fn needs_own_host(&self) -> bool {
        let is_replaced = self.pod.is_some_and(|pod| pod.finalizers().iter().any(|it| it == keys::REPLACE_VOLUME));
        !self.set.shares_hosts && (!self.is_marked() || self.pvc_is_being_deleted() || is_replaced)
    }

    fn is_placed(&self) -> bool {
        self.pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_none() && pods::scheduled_on(pod).is_some())
    }

    fn waits_with_the_requirement(&self) -> bool {
        self.pod.is_some_and(|pod| {
            pods::state(pod, self.set.server.container) == PodState::Unschedulable
                && requires_own_host(pod.spec.as_ref())
        })
    }

    /// An existing node whose pod was created with the constraint may be unschedulable. It is recreated once the
    /// template has lost the constraint.
    pub fn reason_to_schedule_again(&self, inventory: &Inventory) -> Option<Reason> {
        let template =
            &inventory.statefulsets.get(&self.set.name()).filter(|set| is_observed(set))?.spec.as_ref()?.template;
        (self.waits_with_the_requirement() && !self.needs_own_host() && !requires_own_host(template.spec.as_ref()))
            .then_some(Reason::SharedHost)
    }
}

impl NodeSets<'_> {
    /// Planned restarts wait for this too: a waiting pod would take the machine of a peer that restarts.
    pub fn awaited_host(&self) -> Option<Blocker> {
        let is_kept_off = |node: &&Node<'_>| {
            let why = node.pod.and_then(|pod| pods::condition(pod, "PodScheduled")?.message.as_ref());
            node.needs_own_host()
                && node.waits_with_the_requirement()
                && why.is_some_and(|why| why.contains("topology spread constraints"))
        };
        self.nodes.values().find(is_kept_off).map(|node| Blocker::NoFreeHost { pod: node.pod_name() })
    }

    pub fn shared_hosts(&self) -> Vec<Notice> {
        let mut by_host = BTreeMap::<&str, Vec<&Node<'_>>>::new();
        for node in self.nodes.values().filter(|node| !node.set.shares_hosts) {
            if let Some(host) = node.pod.and_then(pods::scheduled_on) {
                by_host.entry(host).or_default().push(node);
            }
        }
        let warning = |(host, nodes): (&str, Vec<&Node<'_>>)| {
            let has_neighbour = |node: &&&Node<'_>| {
                let mut others = nodes.iter().filter(|other| other.id != node.id).filter_map(|other| other.pod);
                others.any(|pod| pod.labels().contains_key(node.set.apart_from))
            };
            let names = Vec::from_iter(nodes.iter().filter(has_neighbour).map(|node| node.pod_name()));
            let message = format!(
                "the pods {} share the Kubernetes node {host}, and would fail together: restart one while another machine is free, or replace its volume if that is local",
                names.join(", ")
            );
            (!names.is_empty()).then(|| notice(StatusReason::SharedHost, message))
        };
        by_host.into_iter().filter_map(warning).collect()
    }
}
