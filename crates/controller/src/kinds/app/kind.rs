//! `StatefulApp` as a kind of the engine. What one system does differently is behind [`super::profile::Profile`].

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{AppFacts, AppRole, Health, Notice, Problem, StatefulAppSpec, StatefulAppStatus, StatusReason};
use quorate_node_spec::{LiveSpec, Settings};
use quorate_planner::app::App;
use quorate_planner::{Blocker, NodeId, Safety};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::independent;
use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::kind::{Candidate, ClusterKind, KindPlan, Membership, Seen, Steps};
use crate::engine::restarts::{Preparation, RestartPlanner, RestartRequest};
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::app::api::Access;
use crate::kinds::app::observe::{self, AppObservation};
use crate::kinds::app::scale_down::{Shrinking, shrink};
use crate::kinds::app::snapshot::AppSnapshot;
use crate::kinds::app::systems::profile_of;
use crate::kinds::app::{delay, ensemble, format, queues, render};
use crate::kinds::single_pool::SinglePool;
use crate::kinds::zookeeper::render::client_labels;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

pub struct AppKind;

pub struct Observed {
    nodes: AppObservation,
    at: Timestamp,
    /// The connection strings that its nodes need, by [`ensemble::key`].
    zookeeper: Settings,
    /// Why the spec's ensemble cannot be used.
    unusable_ensemble: Option<Notice>,
    /// Why the operator has no credentials for the app.
    missing_access: Option<String>,
}

/// The spec that says which credentials are sent, and to which port. A preview uses the accepted spec: someone who may
/// only ask for a preview must not be able to have a Secret of their choice sent to the app.
fn trusted<'a>(
    context: &'a Context<'_, StatefulAppSpec>,
    in_force: &'a StatefulAppSpec,
) -> Option<&'a StatefulAppSpec> {
    if context.is_preview() { context.accepted_spec() } else { Some(in_force) }
}

fn trusted_health(context: &Context<'_, StatefulAppSpec>, in_force: &StatefulAppSpec) -> Health {
    trusted(context, in_force).and_then(|spec| spec.health.clone()).unwrap_or_default()
}

fn needs_initial_nodes(snapshot: &AppSnapshot<'_>) -> bool {
    matches!(&snapshot.set().node_spec.server, quorate_node_spec::Server::App(app) if render::needs_initial_nodes_list(app))
}

#[async_trait]
impl ClusterKind for AppKind {
    const KIND: Kind = Kind::StatefulApp;
    type Spec = StatefulAppSpec;
    type Role = AppRole;
    type Facts = AppFacts;
    type Desired = SinglePool;
    type Validated = ();
    type Observed = Observed;

    fn open(_: &Reader, _: &Context<'_, Self::Spec>, _: &Existing, _: &mut AppFacts) -> Result<Self, Problem> {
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

    fn refusals(context: &Context<'_, Self::Spec>, candidate: &Candidate<'_, Self>, facts: &AppFacts) -> Vec<Problem> {
        let Some(accepted) = context.accepted_spec().filter(|_| candidate.origin == SpecOrigin::Requested) else {
            return Vec::new();
        };
        let spec = &candidate.input.intent.spec;
        let refused_changes = facts.formed.then(|| render::refused_changes(spec, accepted));
        ensemble::chroot_change(spec, accepted).into_iter().chain(refused_changes.into_iter().flatten()).collect()
    }

    /// None of the systems has a dry run.
    async fn validate(
        &self,
        _: &Reader,
        _: &Context<'_, Self::Spec>,
        _: &Candidate<'_, Self>,
        _: &Existing,
        _: &AppFacts,
    ) -> Result<(), Stop> {
        Ok(())
    }

    fn secrets_to_observe(
        context: &Context<'_, Self::Spec>,
        spec: &Self::Spec,
        _: &SinglePool,
        _: &Existing,
    ) -> Vec<(Kind, String)> {
        Access::secrets(&trusted_health(context, spec))
    }

    async fn observe(
        &self,
        io: &Reader,
        snapshot: &AppSnapshot<'_>,
        (): (),
        status: &StatefulAppStatus,
    ) -> Result<Observed, Stop> {
        let (owner, spec) = (&snapshot.set().owner, snapshot.spec());
        let servers = ensemble::servers(io, owner, spec).await?.transpose();
        let mut zookeeper = ensemble::still_in_use(snapshot);
        zookeeper.extend(ensemble::key(owner, spec).zip(servers.clone().ok().flatten()));

        let access = Access::read(&trusted_health(snapshot.context, spec), snapshot.existing);
        let endpoint = render::endpoint(trusted(snapshot.context, spec).unwrap_or(spec));
        let nodes = observe::observe(io, snapshot, endpoint, &access, status.facts.leader).await;
        Ok(Observed {
            nodes,
            at: io.clock.now(),
            zookeeper,
            unusable_ensemble: servers.err(),
            missing_access: access.err(),
        })
    }

    fn observed_at(observed: &Observed) -> Timestamp {
        observed.at
    }

    fn plan_membership(snapshot: &AppSnapshot<'_>, observed: &Observed, facts: &mut AppFacts) -> Membership {
        let app = &observed.nodes.app;
        let Shrinking { needed, change, waits } = shrink(snapshot, &observed.nodes);
        format::bootstrap(facts, snapshot, app, needs_initial_nodes(snapshot));

        let unusable =
            observed.unusable_ensemble.as_ref().map(|why| Blocker::ReferenceMissing { what: why.message.clone() });
        let hold = unusable.or(change.as_ref().map(|_| Blocker::MembershipChanging));
        let mut steps = Steps::default();
        steps.causes(observed.unusable_ensemble.clone());
        steps.causes(observed.missing_access.iter().map(|cure| notice(StatusReason::ReferenceMissing, cure)));
        steps.causes(waits).causes(snapshot.sets.lost_initial_nodes(&facts.founders));
        steps.effects.recover.extend(independent(format::writes(facts, snapshot, app)));
        let marks = observed.nodes.source.iter().flat_map(|(_, view)| queues::writes(snapshot, view));
        steps.effects.recover.extend(independent(marks));
        steps.effects.converge.extend(independent(change.map(Action::Http)));
        let is_complete =
            app.is_whole().is_ok() && app.cluster.as_ref().is_ok_and(|cluster| cluster.members == app.wanted);
        let pod_labels =
            observed.zookeeper.values().flat_map(|servers| client_labels(servers, &snapshot.set().owner.namespace));
        Membership {
            needed,
            retirable: snapshot.desired.leaving().clone(),
            is_complete,
            hold,
            steps,
            pod_labels: pod_labels.collect(),
        }
    }

    fn plan(
        &self,
        snapshot: &AppSnapshot<'_>,
        observed: Observed,
        planner: RestartPlanner<'_>,
        state: &mut StatefulAppStatus,
    ) -> KindPlan<AppRole, AppFacts> {
        let Observed { nodes: AppObservation { app, source }, zookeeper, .. } = observed;
        let bootstrapping = needs_initial_nodes(snapshot) && !state.facts.formed;
        let live_configs = vec![snapshot.live_config(LiveSpec { zookeeper, bootstrapping, ..Default::default() })];
        let request = RestartRequest {
            safety: &app,
            holds: Vec::new(),
            max_parallel: 1,
            nodes: BTreeMap::new(),
            preparation: Preparation { live_configs, ..Preparation::default() },
        };
        let restarts = planner.plan(request, &mut state.roll);

        let spec = snapshot.spec();
        let placement = source.as_ref().and_then(|(api, view)| profile_of(spec.system).place_by_zone(api, view, spec));
        // While a node is down, the planner's blockers already explain why the cluster is degraded.
        let degraded = app.is_whole().err().filter(|_| app.cluster.is_ok() && snapshot.down.is_empty());
        let mut steps = Steps::default();
        steps.causes(
            placement.iter().map(|it| notice(StatusReason::LiveChangePending, format!("about to {}", it.purpose))),
        );
        steps.causes(snapshot.sets.notices(degraded.as_ref()));
        steps.effects.converge.extend(independent(placement.map(Action::Http)));
        if let Some((api, view)) = &source
            && let Some(indices) = &view.indices
        {
            steps.merge(delay::steps(api, indices, delay::Phase::of(&restarts.plan)));
        }
        KindPlan { restarts, steps, seen: seen(snapshot, &app) }
    }

    fn merge_facts(seen: AppFacts, stored: AppFacts) -> AppFacts {
        AppFacts { formed: stored.formed, founders: stored.founders, ..seen }
    }
}

fn seen(snapshot: &AppSnapshot<'_>, app: &App) -> Seen<AppRole, AppFacts> {
    let cluster = app.cluster.clone().unwrap_or_default();
    let role = |id: NodeId| if cluster.leader == Some(id) { AppRole::Leader } else { AppRole::Member };
    let roles = cluster.members.iter().map(|id| (*id, vec![role(*id)])).collect();
    let ids = snapshot.sets.nodes.keys().filter(|_| !cluster.voters.is_empty());
    let votes = ids.map(|id| (*id, cluster.voters.contains(id))).collect();
    Seen::new(AppFacts { leader: app.leader(), ..Default::default() }, roles, votes)
}
