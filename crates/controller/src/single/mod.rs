//! The pass over a kind that is one set of nodes. The kind says what it runs, and what "safe" means for it.

pub(crate) mod decide;
mod in_force;

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Probe, Volume, VolumeMount};
use quorate_api::{Founder, NodeStatus, Notice, Problem, SetSpec, StatusReason};
use quorate_node_spec::LiveSpec;
use quorate_planner::{Blocker, NodeId, Nodes, Reason, Safety};

use crate::children::{Child, Existing, Labels};
use crate::conditions::notice;
use crate::effects::Effects;
use crate::network::Port;
use crate::nodeset::live::Live;
use crate::nodeset::roll::Fleet;
use crate::nodeset::{NodeSet, Revision};
use crate::owner::Owner;
use crate::pass::{Facts, Stored};
use crate::world::{ApiError, Kind, World};
use crate::{Options, Outcome};

pub(crate) async fn pass<S: System>(
    world: &World,
    options: &Options,
    namespace: &str,
    name: &str,
) -> Result<Outcome, ApiError> {
    let decide = |owner, resource, previous| decide::decide::<S>(world, options, owner, resource, previous);
    crate::pass::run(world, S::KIND, namespace, name, decide).await
}

#[async_trait]
pub(crate) trait System: Send + Sync + 'static {
    const KIND: Kind;
    type Spec: Stored;
    type Role: Stored;
    type Facts: Facts;

    fn set_spec(spec: &Self::Spec) -> &SetSpec;
    fn set_spec_mut(spec: &mut Self::Spec) -> &mut SetSpec;

    /// Pure. Adds to `problems` what is wrong with the kind's own fields.
    fn render(owner: &Owner, spec: &Self::Spec, problems: &mut Vec<Problem>) -> Design;

    /// The same, and adds what is wrong with the fields that every set has.
    fn design(owner: &Owner, spec: &Self::Spec, problems: &mut Vec<Problem>) -> Design {
        let design = Self::render(owner, spec, problems);
        problems.extend(Self::set_spec(spec).problems(
            design.container,
            design.data_path,
            design.smallest_heap_mebibytes,
        ));
        design
    }

    /// Pure.
    fn network_policy(owner: &Owner, spec: &Self::Spec, options: &Options) -> Child;

    /// Why a spec cannot take effect as things are, given the one that is in force.
    fn refusals(_spec: &Self::Spec, _accepted: &Self::Spec, _memory: &Self::Facts) -> Vec<Problem> {
        Vec::new()
    }

    /// Observes the servers, and says what to do besides restarts. `memory` is stored before any of that is done.
    /// A `Problem` stops the whole pass.
    async fn examine(
        scene: &Scene<'_, Self::Spec>,
        memory: &mut Self::Facts,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Examined<Self::Role, Self::Facts>, Problem>, ApiError>;
}

/// What a kind runs.
pub(crate) struct Design {
    /// The set is named `<resource>-<pool>`.
    pub pool: &'static str,
    pub first_id: NodeId,
    pub container: &'static str,
    pub image: String,
    /// On both Services.
    pub client_ports: Vec<Port>,
    /// Only on the headless one.
    pub node_ports: Vec<Port>,
    pub check: Probe,
    pub linger_seconds: Option<i64>,
    pub data_path: &'static str,
    pub writable_root: bool,
    pub smallest_heap_mebibytes: u64,
    /// The image's user.
    pub user: i64,
    /// Beside those that every node has.
    pub volumes: Vec<(Volume, VolumeMount)>,
    /// Whether the server is told its zone, so that `zoneAwareness` is part of its revision.
    pub reads_zone: bool,
    pub server: quorate_node_spec::Server,
    /// The kind's own parts.
    pub revision: Revision,
    pub warnings: Vec<Notice>,
}

pub(crate) struct Scene<'a, S> {
    pub world: &'a World,
    pub options: &'a Options,
    /// The one that is in force.
    pub spec: &'a S,
    /// The last one that was accepted. In a preview, only this one is the word of someone who may edit the resource.
    pub accepted: Option<&'a S>,
    /// The resource's, unless it is paused.
    pub annotations: Option<&'a Labels>,
    pub set: &'a NodeSet,
    pub live: &'a Live,
    /// The nodes that the spec asks for, and those that have yet to leave.
    pub fleet: &'a Fleet<'a>,
    /// Those that the spec asks for.
    pub wanted: Nodes,
    /// Those whose pods are not ready, and the wave.
    pub down: Nodes,
}

impl<S> Scene<'_, S> {
    /// What to do if too few of those who were to found the cluster are left to do it.
    pub fn lost_founders(&self, founders: &[Founder]) -> Option<Notice> {
        let is_lost = |founder: &&Founder| {
            self.fleet.nodes.get(&founder.id).is_none_or(|node| node.has_other_claim_than(founder))
        };
        let lost: Vec<NodeId> = founders.iter().filter(is_lost).map(|founder| founder.id).collect();
        let cure = "bring them back, or delete the resource and its claims, and apply it again";
        (2 * lost.len() >= founders.len().max(1)).then(|| {
            notice(
                StatusReason::FounderLost,
                format!("the nodes {lost:?} were to found the cluster, and they or their claims are gone: {cure}"),
            )
        })
    }
}

/// Fills in a node's roles, and whether it votes.
type Describe<R> = Box<dyn Fn(&mut NodeStatus<R>) + Send>;

pub(crate) struct Examined<R, F> {
    pub safety: Box<dyn Safety + Send>,
    /// Nodes that the spec no longer asks for are stopped, from the highest id down to the first of these.
    pub needed: Nodes,
    /// Whether it is seen to miss nothing, so that the claims of nodes that have left may go.
    pub is_complete: bool,
    /// Why planned restarts must wait.
    pub hold: Option<Blocker>,
    /// Each node's reasons to restart, apart from its revision and annotations.
    pub requests: BTreeMap<NodeId, Vec<Reason>>,
    /// What a node reads at every start. The node labels are filled in.
    pub live: LiveSpec,
    /// More labels for each pod.
    pub pod_labels: Labels,
    /// Written before the StatefulSet, each only if the one before it was.
    pub children: Vec<Child>,
    pub effects: Effects,
    /// When the servers gave the answers that `safety` rests on.
    pub observed_at: Timestamp,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    pub describe: Describe<R>,
    /// What was seen.
    pub facts: F,
}

/// The headless Service of the set `<resource>-<pool>`.
pub(crate) fn nodes_service(resource: &str, pool: &str) -> String {
    format!("{resource}-{pool}-nodes")
}
