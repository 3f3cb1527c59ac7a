//! What a kind of cluster adds to the engine. `CONTRIBUTING.md` shows how to add one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{Notice, Problem, Status};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::effects::classes::Effects;
use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::custody::{Custody, ForeseenTakeover};
use crate::engine::desired::Desired;
use crate::engine::restarts::{PlannedRestarts, RestartPlanner};
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::{ClusterSpec, SpecOrigin, Stored};
use crate::engine::stop::Stop;
use crate::metrics::figures::Gauges;
use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;

pub type StatusOf<K> = Status<<K as ClusterKind>::Role, <K as ClusterKind>::Facts>;
pub type SnapshotOf<'a, K> = Snapshot<'a, <K as ClusterKind>::Spec, <K as ClusterKind>::Desired>;

/// The methods are in the order in which a reconcile calls them. A value of the type lives for one reconcile.
#[async_trait]
pub trait ClusterKind: Sized + Send + Sync + 'static {
    const KIND: Kind;
    type Spec: ClusterSpec;
    type Role: Stored;
    /// Its own part of the status. It is also what the kind remembers from one reconcile to the next.
    type Facts: Stored + Default;
    type Desired: Desired;
    /// What validating has learnt from the servers, for observing to build on.
    type Validated: Send;
    type Observed: Send;

    /// The Secrets that [`Self::open`] reads.
    fn secrets_to_open(_owner: &Owner) -> Vec<(Kind, String)> {
        Vec::new()
    }

    /// Finds out whether another operator has a hand in the cluster. What it notes in `status` is stored even if the spec is
    /// refused.
    async fn custody(
        _io: &Reader,
        _context: &Context<'_, Self::Spec>,
        _existing: &Existing,
        _status: &mut StatusOf<Self>,
    ) -> Custody<Self::Facts> {
        Custody::default()
    }

    /// Loads what it needs whatever the spec says. It may complete `facts` from the PVCs, as after a restore.
    fn open(
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        existing: &Existing,
        facts: &mut Self::Facts,
    ) -> Result<Self, Problem>;

    /// The pools that have left the spec, and still have nodes.
    fn former_pools(_context: &Context<'_, Self::Spec>) -> Vec<<Self::Spec as ClusterSpec>::Pool> {
        Vec::new()
    }

    /// Adds what the spec takes from other resources. That is then accepted with it. A failure leaves `input` as it was.
    async fn complete(
        _io: &Reader,
        _context: &Context<'_, Self::Spec>,
        _input: &mut Input<Self::Spec>,
        _existing: &mut Existing,
        _facts: &Self::Facts,
    ) -> Result<(), Stop> {
        Ok(())
    }

    /// Pure. The sets include the leaving nodes.
    fn render(
        &self,
        context: &Context<'_, Self::Spec>,
        input: &Input<Self::Spec>,
        origin: SpecOrigin,
    ) -> Result<Self::Desired, Vec<Problem>>;

    /// Pure. The changes that cannot be made safely, given what exists.
    fn refusals(
        _context: &Context<'_, Self::Spec>,
        _candidate: &Candidate<'_, Self>,
        _facts: &Self::Facts,
    ) -> Vec<Problem> {
        Vec::new()
    }

    /// Asks the servers whether they can take the spec.
    async fn validate(
        &self,
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        candidate: &Candidate<'_, Self>,
        existing: &Existing,
        facts: &Self::Facts,
    ) -> Result<Self::Validated, Stop>;

    /// The Secrets that [`Self::observe`] reads.
    fn secrets_to_observe(
        context: &Context<'_, Self::Spec>,
        spec: &Self::Spec,
        desired: &Self::Desired,
        existing: &Existing,
    ) -> Vec<(Kind, String)>;

    /// The last reads of a reconcile. It must end with a fresh reading of what [`Self::plan`] checks restarts against.
    async fn observe(
        &self,
        io: &Reader,
        snapshot: &SnapshotOf<'_, Self>,
        validated: Self::Validated,
        status: &StatusOf<Self>,
    ) -> Result<Self::Observed, Stop>;

    /// When the ISRs and the quorum were read. The safety check's 10 s count from then.
    fn observed_at(observed: &Self::Observed) -> Timestamp;

    /// Pure. Decides who joins and who may leave. The snapshot still has all the leaving nodes.
    fn plan_membership(
        snapshot: &SnapshotOf<'_, Self>,
        observed: &Self::Observed,
        facts: &mut Self::Facts,
    ) -> Membership;

    /// Pure. Decides all the rest, and calls `restarts` to choose the next wave. The snapshot no longer has the nodes
    /// that this reconcile scales away.
    ///
    /// `state` is stored before any node is disrupted.
    fn plan(
        &self,
        snapshot: &SnapshotOf<'_, Self>,
        observed: Self::Observed,
        restarts: RestartPlanner<'_>,
        state: &mut StatusOf<Self>,
    ) -> KindPlan<Self::Role, Self::Facts>;

    /// The facts for the final status: what was `seen` in this reconcile, and what has been `stored` to be remembered.
    fn merge_facts(seen: Self::Facts, stored: Self::Facts) -> Self::Facts;

    /// What must still be written once the resource is deleted.
    async fn clean_up(_io: &Reader, _owner: &Owner) -> Result<Vec<Write>, ApiError> {
        Ok(Vec::new())
    }
}

/// A spec that is being validated.
pub struct Candidate<'a, K: ClusterKind> {
    pub input: &'a Input<K::Spec>,
    pub desired: &'a K::Desired,
    pub origin: SpecOrigin,
}

#[derive(Default)]
pub struct Membership {
    /// The leaving nodes that cannot stop yet.
    pub needed: Nodes,
    /// The leaving nodes whose PVCs are marked as retired when they stop.
    pub retirable: Nodes,
    /// Whether the cluster is seen to miss no data, so that retired PVCs may be deleted.
    pub is_complete: bool,
    /// Why planned restarts must wait.
    pub hold: Option<Blocker>,
    /// More labels for every pod, which say what it is a client of.
    pub pod_labels: Labels,
    pub steps: Steps,
}

/// Effects, with what the status says about them.
#[derive(Default)]
pub struct Steps {
    pub effects: Effects,
    /// Why a node is down or cannot start. These blockers come before those of the rolling restart.
    pub causes: Vec<Notice>,
    /// Work that is under way. These blockers come after those of the rolling restart.
    pub progress: Vec<Notice>,
    pub warnings: Vec<Notice>,
}

impl Steps {
    pub fn causes(&mut self, blockers: impl IntoIterator<Item = Notice>) -> &mut Self {
        self.causes.extend(blockers);
        self
    }

    pub fn progress(&mut self, blockers: impl IntoIterator<Item = Notice>) -> &mut Self {
        self.progress.extend(blockers);
        self
    }

    pub fn merge(&mut self, more: Self) {
        self.effects.merge(more.effects);
        self.causes.extend(more.causes);
        self.progress.extend(more.progress);
        self.warnings.extend(more.warnings);
    }
}

pub struct KindPlan<R, F> {
    pub restarts: PlannedRestarts,
    pub steps: Steps,
    pub seen: Seen<R, F>,
}

/// What the status and the metrics show of the servers.
pub struct Seen<R, F> {
    pub facts: F,
    pub roles: BTreeMap<NodeId, Vec<R>>,
    /// For the nodes of which it is known whether they vote.
    pub votes: BTreeMap<NodeId, bool>,
    /// Whether a canary finds that the cluster serves, if that is known, and why.
    pub serving: Option<(Option<bool>, Notice)>,
    /// Why the companions do not run their spec yet.
    pub companion_blockers: Vec<Notice>,
    pub gauges: Gauges,
    pub takeover: Option<ForeseenTakeover>,
}

impl<R, F> Seen<R, F> {
    pub fn new(facts: F, roles: BTreeMap<NodeId, Vec<R>>, votes: BTreeMap<NodeId, bool>) -> Self {
        Self {
            facts,
            roles,
            votes,
            serving: None,
            companion_blockers: Vec::new(),
            gauges: Gauges::default(),
            takeover: None,
        }
    }
}
