//! Where a cluster's nodes are scheduled: each on a Kubernetes node of its own, and evenly over the zones.
//!
//! A new node must meet those requirements. But a pod whose volume is tied to a machine or a zone must always be able to
//! return there, whatever has come or gone since. A StatefulSet has one template for both. So the template has a
//! requirement only while a new node waits to be placed and no other pod is about to be created.

use k8s_openapi::api::core::v1::{PodSpec, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use quorate_api::keys;
use quorate_planner::{Blocker, PodState, Reason};

use crate::nodes::inventory::{Inventory, is_observed};
use crate::nodes::node::Node;
use crate::nodes::node_set::{HOSTNAME, NodeSet};
use crate::nodes::node_sets::NodeSets;
use crate::nodes::{pods, pvcs};
use crate::objects::network;

/// As `minDomains`, this makes the scheduler take the global minimum to be 0, so a `maxSkew` of 1 allows one pod on
/// each Kubernetes node.
const MORE_THAN_ANY_CLUSTER_HAS: i32 = 100_000;

/// The values of `whenUnsatisfiable`.
const REQUIRED: &str = "DoNotSchedule";
const PREFERRED: &str = "ScheduleAnyway";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Requirement {
    OwnHost,
    ZoneSpread,
}

impl NodeSet {
    pub fn pods_to_avoid(&self) -> LabelSelector {
        LabelSelector { match_labels: Some(network::pods_with(&self.owner, self.apart_from)), ..Default::default() }
    }

    /// The spread as a revision has it.
    pub fn preferred_spread(&self, label: &str) -> TopologySpreadConstraint {
        TopologySpreadConstraint {
            topology_key: label.to_owned(),
            max_skew: 1,
            when_unsatisfiable: PREFERRED.into(),
            label_selector: Some(LabelSelector { match_labels: Some(self.selector()), ..Default::default() }),
            ..Default::default()
        }
    }

    /// Whether this is Quorate's spread, in either form. A constraint of the user's is left as it is.
    fn is_own_spread(&self, constraint: &TopologySpreadConstraint) -> bool {
        let preferred = TopologySpreadConstraint { when_unsatisfiable: PREFERRED.into(), ..constraint.clone() };
        preferred == self.preferred_spread(&constraint.topology_key)
            && !self.pod.topology_spread_constraints.contains(constraint)
    }

    /// A required anti-affinity would be symmetric, and also keep other pods off this pod's machine.
    fn own_host(&self) -> TopologySpreadConstraint {
        TopologySpreadConstraint {
            topology_key: HOSTNAME.into(),
            max_skew: 1,
            min_domains: Some(MORE_THAN_ANY_CLUSTER_HAS),
            when_unsatisfiable: REQUIRED.into(),
            label_selector: Some(self.pods_to_avoid()),
            ..Default::default()
        }
    }

    pub fn has_requirement(&self, spec: Option<&PodSpec>, requirement: Requirement) -> bool {
        let mut constraints = spec.into_iter().flat_map(|spec| &spec.topology_spread_constraints).flatten();
        constraints.any(|it| match requirement {
            Requirement::OwnHost => it.topology_key == HOSTNAME && it.min_domains == Some(MORE_THAN_ANY_CLUSTER_HAS),
            Requirement::ZoneSpread => it.when_unsatisfiable == REQUIRED && self.is_own_spread(it),
        })
    }

    /// Whether the next pod that the StatefulSet creates is one that must meet the requirement.
    fn requires(&self, requirement: Requirement, inventory: &Inventory) -> bool {
        let (new, old): (Vec<_>, Vec<_>) =
            self.ids.clone().map(|id| Node::new(self, id, inventory)).partition(|node| node.must_meet(requirement));
        new.iter().any(|node| node.pod.is_none())
            || new.iter().any(|node| !node.is_placed()) && old.iter().all(Node::is_placed)
    }

    /// Gives a revision's pod the requirements that hold now.
    pub fn require_placement(&self, spec: &mut PodSpec, inventory: &Inventory) {
        let spread = if self.requires(Requirement::ZoneSpread, inventory) { REQUIRED } else { PREFERRED };
        for constraint in spec.topology_spread_constraints.iter_mut().flatten().filter(|it| self.is_own_spread(it)) {
            constraint.when_unsatisfiable = spread.into();
        }
        // Kubernetes takes only one required constraint for a label.
        let mut others = spec.topology_spread_constraints.iter().flatten();
        let is_free = others.all(|it| it.topology_key != HOSTNAME || it.when_unsatisfiable != REQUIRED);
        if is_free && self.requires(Requirement::OwnHost, inventory) {
            spec.topology_spread_constraints.get_or_insert_default().push(self.own_host());
        }
    }
}

impl Node<'_> {
    fn must_meet(&self, requirement: Requirement) -> bool {
        // Nothing ties a node without a volume to its place, so it is better off anywhere than unscheduled.
        if self.set.volumes.is_empty() {
            return false;
        }
        let is_replaced = self.pod.is_some_and(|pod| pod.finalizers().iter().any(|it| it == keys::REPLACE_VOLUME));
        // Any volume that it keeps still ties it to its machine or its zone.
        let starts_afresh = (self.pvc_is_being_deleted() || is_replaced) && self.partial_loss().is_empty();
        let mut own = self.volumes_in_use().filter_map(|volume| volume.pvc);
        match requirement {
            Requirement::OwnHost => {
                let has_run = own.any(|pvc| pvc.annotations().contains_key(keys::NODE_ID));
                !self.set.shares_hosts && (!has_run || starts_afresh)
            }
            // A volume has its zone as soon as it is bound, which some storage does before the pod is scheduled.
            Requirement::ZoneSpread => !own.any(pvcs::is_bound) || starts_afresh,
        }
    }

    fn is_placed(&self) -> bool {
        self.pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_none() && pods::scheduled_on(pod).is_some())
    }

    /// Whether its pod is unschedulable, and has this requirement.
    pub fn waits_with(&self, requirement: Requirement) -> bool {
        self.pod.is_some_and(|pod| {
            pods::state(pod, self.set.server.container) == PodState::Unschedulable
                && self.set.has_requirement(pod.spec.as_ref(), requirement)
        })
    }

    /// A pod that was created with a requirement which does not apply to it may be unschedulable. It is recreated once
    /// the template has lost that requirement.
    pub fn reason_to_schedule_again(&self, inventory: &Inventory) -> Option<Reason> {
        let template =
            &inventory.statefulsets.get(&self.set.name()).filter(|set| is_observed(set))?.spec.as_ref()?.template;
        let is_lifted = |requirement| {
            self.waits_with(requirement)
                && !self.must_meet(requirement)
                && !self.set.has_requirement(template.spec.as_ref(), requirement)
        };
        [Requirement::OwnHost, Requirement::ZoneSpread].into_iter().any(is_lifted).then_some(Reason::Placement)
    }
}

impl NodeSets<'_> {
    /// Planned restarts wait for this too: a waiting pod would take the machine of a peer that restarts.
    pub fn awaited_host(&self) -> Option<Blocker> {
        let is_kept_off = |node: &&Node<'_>| {
            let why = node.pod.and_then(|pod| pods::condition(pod, "PodScheduled")?.message.as_ref());
            node.must_meet(Requirement::OwnHost)
                && node.waits_with(Requirement::OwnHost)
                && why.is_some_and(|why| why.contains("topology spread constraints"))
        };
        self.nodes.values().find(is_kept_off).map(|node| Blocker::NoFreeHost { pod: node.pod_name() })
    }
}
