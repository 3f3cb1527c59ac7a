//! `ZooKeeperEnsemble` as a kind of the engine.

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{MemberRole, Problem, ZooKeeperEnsembleSpec, ZooKeeperEnsembleStatus, ZooKeeperFacts};
use quorate_node_spec::LiveSpec;
use quorate_node_spec::zookeeper::{CLIENT_PORT, TLS_CLIENT_PORT};
use quorate_planner::{Blocker, Nodes, Safety};

use crate::effects::action::Action;
use crate::effects::classes::independent;
use crate::effects::safety_check;
use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::kind::{Candidate, ClusterKind, KindPlan, Membership, Seen, Steps};
use crate::engine::restarts::{Preparation, RestartPlanner, RestartRequest};
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::single_pool::SinglePool;
use crate::kinds::zookeeper::members::{self, Members};
use crate::kinds::zookeeper::secrets::{self, Secrets};
use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::kinds::zookeeper::{format, render, slow_sync, voters};
use crate::metrics::figures::Gauges;
use crate::nodes::rolling_restart::NodeFacts;
use crate::objects::existing::Existing;
use crate::pki::brought_ca;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

pub struct ZooKeeperKind;

pub struct Observed {
    members: Members,
    secrets: Secrets,
}

#[async_trait]
impl ClusterKind for ZooKeeperKind {
    const KIND: Kind = Kind::ZooKeeperEnsemble;
    type Spec = ZooKeeperEnsembleSpec;
    type Role = MemberRole;
    type Facts = ZooKeeperFacts;
    type Desired = SinglePool;
    type Validated = ();
    type Observed = Observed;

    fn open(_: &Reader, _: &Context<'_, Self::Spec>, _: &Existing, _: &mut ZooKeeperFacts) -> Result<Self, Problem> {
        Ok(Self)
    }

    fn render(
        &self,
        context: &Context<'_, Self::Spec>,
        input: &Input<Self::Spec>,
        origin: SpecOrigin,
    ) -> Result<SinglePool, Vec<Problem>> {
        SinglePool::render(context, input, origin, render::design, render::network_policy)
    }

    /// ZooKeeper has no dry run.
    async fn validate(
        &self,
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        candidate: &Candidate<'_, Self>,
        _: &Existing,
        _: &ZooKeeperFacts,
    ) -> Result<(), Stop> {
        let wanted = candidate.input.intent.spec.certificates.as_ref();
        let accepted = context.accepted_spec().and_then(|spec| spec.certificates.as_ref());
        brought_ca::refusal(io, context.owner, wanted, accepted).await?.map_or(Ok(()), Err)?;
        Ok(())
    }

    fn secrets_to_observe(
        context: &Context<'_, Self::Spec>,
        spec: &Self::Spec,
        _: &SinglePool,
        _: &Existing,
    ) -> Vec<(Kind, String)> {
        secrets::names(context.owner, spec)
    }

    async fn observe(
        &self,
        io: &Reader,
        snapshot: &EnsembleSnapshot<'_>,
        (): (),
        _: &ZooKeeperEnsembleStatus,
    ) -> Result<Observed, Stop> {
        let mut members = members::observe(io, snapshot).await;
        let answered_at = io.clock.now();
        let secrets = Secrets::observe(io, snapshot, &members).await?;
        // Slow TLS handshakes use up the time for which a safety check is valid, so the quorum is then read again.
        if safety_check::is_stale(io, answered_at) {
            members = members::observe(io, snapshot).await;
        }
        Ok(Observed { members, secrets })
    }

    fn observed_at(observed: &Observed) -> Timestamp {
        observed.members.observed_at
    }

    fn plan_membership(
        snapshot: &EnsembleSnapshot<'_>,
        Observed { members, secrets }: &Observed,
        facts: &mut ZooKeeperFacts,
    ) -> Membership {
        format::bootstrap(facts, snapshot, members);
        let permits = format::permits(facts, snapshot, members);
        let (change, waiting) = voters::reconfigure(snapshot, members, secrets);
        let has_leader = members.ensemble.quorum.is_ok();

        let mut needed = Nodes::from_iter(
            facts.voters.iter().copied().chain(facts.founders.iter().map(|initial_node| initial_node.id)),
        );
        // Without a leader the voters are unknown, as one may have been added since they were last read. So no pod
        // stops.
        if !has_leader && format::is_bootstrapped(facts, snapshot, members) {
            needed.extend(snapshot.sets.nodes.keys());
        }
        let hold = change.as_ref().map(|_| Blocker::MembershipChanging);
        let mut steps = Steps::default();
        steps.causes(permits.blockers).causes(waiting).causes(slow_sync::blocker(snapshot, members));
        steps.effects.recover.extend(independent(permits.writes));
        steps
            .effects
            .converge
            .extend(independent(change.filter(|_| snapshot.sets.evictions_closed()).map(Action::ZooKeeper)));
        Membership {
            needed,
            retirable: snapshot.desired.leaving().clone(),
            is_complete: has_leader,
            hold,
            steps,
            ..Membership::default()
        }
    }

    fn plan(
        &self,
        snapshot: &EnsembleSnapshot<'_>,
        Observed { members, secrets }: Observed,
        planner: RestartPlanner<'_>,
        state: &mut ZooKeeperEnsembleStatus,
    ) -> KindPlan<MemberRole, ZooKeeperFacts> {
        let tls = secrets.plan(snapshot, &members);
        let request = RestartRequest {
            safety: &members.ensemble,
            holds: Vec::new(),
            max_parallel: 1,
            nodes: tls
                .restarts
                .into_iter()
                .map(|(id, reasons)| (id, NodeFacts { reasons, ..NodeFacts::default() }))
                .collect(),
            preparation: Preparation {
                secrets: tls.secrets,
                live_configs: vec![snapshot.live_config(LiveSpec::default())],
                ..Preparation::default()
            },
        };
        KindPlan {
            restarts: planner.plan(request, &mut state.roll),
            steps: Steps { causes: tls.blockers, warnings: tls.warnings, ..Steps::default() },
            seen: Seen { gauges: Gauges { expiries: tls.expiries, ..Gauges::default() }, ..seen(snapshot, &members) },
        }
    }

    fn merge_facts(seen: ZooKeeperFacts, stored: ZooKeeperFacts) -> ZooKeeperFacts {
        ZooKeeperFacts { voters: stored.voters, founders: stored.founders, ..seen }
    }
}

fn seen(snapshot: &EnsembleSnapshot<'_>, members: &Members) -> Seen<MemberRole, ZooKeeperFacts> {
    let spec = snapshot.spec();
    let connect = |port| render::connection_string(snapshot.set().owner.layout(), spec.set.replicas, port);
    let facts = ZooKeeperFacts {
        connection_string: Some(connect(CLIENT_PORT)),
        tls_connection_string: spec.client_tls.as_ref().map(|_| connect(TLS_CLIENT_PORT)),
        leader: members.ensemble.leader(),
        ..Default::default()
    };
    let roles = members.roles().into_iter().map(|(id, role)| (id, vec![role])).collect();
    let quorum = members.ensemble.quorum.as_ref().ok();
    let votes = snapshot.sets.nodes.keys().filter_map(|id| Some((*id, quorum?.voters.contains(id))));
    Seen::new(facts, roles, votes.collect())
}
