//! What the engine needs to know of a rendered spec.

use std::collections::BTreeSet;

use quorate_api::Notice;
use quorate_planner::Nodes;

use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::overrides::rules::RenderedPod;
use crate::ports::kubernetes::Kind;

/// A child that Kubernetes might refuse, with the field to blame for it.
pub type CheckedChild = (String, Child);

pub trait Desired: Send + Sync {
    /// With the labels and annotations that every child gets.
    fn owner(&self) -> &Owner;

    fn sets(&self) -> Vec<&NodeSet>;

    fn sets_mut(&mut self) -> Vec<&mut NodeSet>;

    /// The nodes that the spec has dropped, and that are still in their sets.
    fn leaving(&self) -> &Nodes;

    /// The nodes to which no change is rolled out.
    fn spared(&self) -> Nodes;

    /// Takes the leaving nodes that can stop out of their sets, and returns them.
    fn scale_down(&mut self, needed: &Nodes) -> Nodes;

    /// The labels to copy from each pod's Kubernetes node.
    fn node_labels(&self) -> &BTreeSet<String>;

    fn warnings(&self) -> &[Notice];

    /// Each kind of pod that it runs, for overrides to apply to.
    fn rendered_pods(&self) -> Vec<RenderedPod> {
        self.sets().iter().map(|set| set.rendered_pod()).collect()
    }

    /// The Services and NetworkPolicies that must exist before a pod starts.
    fn network(&self, options: &Options, inventory: &Inventory, existing: &Existing) -> Vec<Child>;

    /// What to try in a dry run, besides the StatefulSets.
    fn checked_children(&self, options: &Options) -> Vec<CheckedChild>;

    /// The other objects that it would write, none of which may belong to someone else.
    fn other_names(&self) -> Vec<(Kind, String)> {
        Vec::new()
    }
}
