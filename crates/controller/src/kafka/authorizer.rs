//! The order of the roll that turns `authorization` on.
//!
//! ACLs can be stored only once the active controller has an authorizer. A broker that got its own sooner would refuse
//! every client until the roll's end, so the controllers go first.

use kube::ResourceExt;
use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, NodeId, Nodes, Safety, Warning};

use super::render::{AUTHORIZER_ANNOTATION, Rendered};
use crate::nodeset::roll::Fleet;

pub(super) struct ControllersFirst<'a> {
    kafka: &'a Kafka,
    /// The controllers that have yet to get an authorizer.
    lacking: Nodes,
}

impl<'a> ControllersFirst<'a> {
    pub fn new(rendered: &Rendered, fleet: &Fleet<'_>, kafka: &'a Kafka) -> Self {
        let has_it = |id: &NodeId| {
            fleet
                .nodes
                .get(id)
                .and_then(|node| node.pod)
                .is_some_and(|pod| pod.annotations().contains_key(AUTHORIZER_ANNOTATION))
        };
        let has_pod = |id: &NodeId| fleet.nodes.get(id).is_some_and(|node| node.pod.is_some());
        let wanted = rendered.intent.spec.authorization.is_some();
        Self {
            kafka,
            lacking: kafka.controllers.iter().copied().filter(|id| wanted && has_pod(id) && !has_it(id)).collect(),
        }
    }

    /// Until it is, no ACL can let the canary in.
    pub fn is_done(&self) -> bool {
        self.lacking.is_empty()
    }
}

impl Safety for ControllersFirst<'_> {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        self.kafka.caught_up(node)
    }

    /// Last of the controllers, but not of all.
    fn leader(&self) -> Option<NodeId> {
        self.kafka.leader().filter(|leader| self.lacking != Nodes::from([*leader]))
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        if !self.is_done() && !self.kafka.controllers.contains(&node) {
            return Err(Blocker::AwaitingAuthorizer);
        }
        self.kafka.can_spare(node, gone)
    }
}
