//! `KafkaConnect` as a kind of the engine.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{ConnectFacts, KafkaConnectSpec, KafkaConnectStatus, Notice, Problem, StatusReason, WorkerRole};
use quorate_node_spec::connect::REST_PORT;
use quorate_node_spec::file;
use quorate_planner::Blocker;
use quorate_planner::connect::Workers;

use crate::conditions::notice;
use crate::effects::classes::independent;
use crate::engine::desired::Desired;
use crate::engine::kind::{Candidate, ClusterKind, KindPlan, Membership, Seen, Steps};
use crate::engine::restarts::{Preparation, RestartPlanner, RestartRequest};
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::connect::certificates::{self, RestCertificates};
use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::desired::{ConnectContext, ConnectInput, ConnectSnapshot};
use crate::kinds::connect::identity::{self, Claim};
use crate::kinds::connect::workers::{self, Sighting};
use crate::kinds::connect::{completion, credentials, live, render, rest, storage_topics};
use crate::kinds::kafka::metric_rules::source::users_rules;
use crate::kinds::single_pool::SinglePool;
use crate::metrics::figures::Gauges;
use crate::nodes::rolling_restart::NodeFacts;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::pki::authority::{Authority, Trust};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;
use crate::text::listed;

pub struct ConnectKind {
    ca: Authority,
}

pub struct Observed {
    /// `None` with `external`, and while the cluster is missing or does not allow the namespace.
    cluster: Option<HomeCluster>,
    metric_rules: Option<String>,
    certificates: RestCertificates,
    workers: Sighting,
}

#[async_trait]
impl ClusterKind for ConnectKind {
    const KIND: Kind = Kind::KafkaConnect;
    type Spec = KafkaConnectSpec;
    type Role = WorkerRole;
    type Facts = ConnectFacts;
    type Desired = SinglePool;
    /// The user's rules for the metrics.
    type Validated = Option<String>;
    type Observed = Observed;

    fn secrets_to_open(owner: &Owner) -> Vec<(Kind, String)> {
        vec![Trust::Internal.secret_name(owner)]
    }

    fn open(
        io: &Reader,
        context: &ConnectContext<'_>,
        existing: &Existing,
        _: &mut ConnectFacts,
    ) -> Result<Self, Problem> {
        // Under a new CA, running workers could not be observed, and so would never restart.
        let cure = "delete the KafkaConnect and apply it again (its connectors and offsets stay in Kafka)";
        let relied_on = (!context.inventory.pods.is_empty()).then(|| cure.to_owned());
        Ok(Self { ca: Authority::open(io, context.owner, existing, Trust::Internal, relied_on, context.requests())? })
    }

    async fn complete(
        io: &Reader,
        context: &ConnectContext<'_>,
        input: &mut ConnectInput,
        existing: &mut Existing,
        facts: &ConnectFacts,
    ) -> Result<(), Stop> {
        completion::complete(io, context, input, existing, facts).await
    }

    fn render(
        &self,
        context: &ConnectContext<'_>,
        input: &ConnectInput,
        origin: SpecOrigin,
    ) -> Result<SinglePool, Vec<Problem>> {
        render::render(context, input, origin, &self.ca.salt())
    }

    fn refusals(context: &ConnectContext<'_>, candidate: &Candidate<'_, Self>, facts: &ConnectFacts) -> Vec<Problem> {
        let (spec, namespace) = (&candidate.input.intent.spec, &context.owner.namespace);
        let names = spec.identity().zip(completion::earlier_identity(context, facts));
        let mut problems = names.map(|(wanted, earlier)| identity::changes(&wanted, &earlier)).unwrap_or_default();
        let earlier = context.accepted_spec().and_then(|accepted| accepted.access.cluster_in(namespace));
        if let Some((wanted, earlier)) = spec.access.cluster_in(namespace).zip(earlier)
            && wanted != earlier
        {
            let (namespace, name) = earlier;
            let message = format!(
                "is fixed, as the connectors and their offsets are in {namespace}/{name}: put it back, or make another \
                 KafkaConnect"
            );
            problems.push(Problem::new("spec.cluster", message));
        }
        problems
    }

    async fn validate(
        &self,
        io: &Reader,
        context: &ConnectContext<'_>,
        candidate: &Candidate<'_, Self>,
        existing: &Existing,
        facts: &ConnectFacts,
    ) -> Result<Option<String>, Stop> {
        let (owner, spec, pool) = (context.owner, &candidate.input.intent.spec, candidate.desired);
        // An accepted spec with no status may be a restored copy, whose original still has the names.
        let moves = context.accepted_spec().is_some_and(|accepted| accepted.access != spec.access);
        let servers = candidate.input.bootstrap_servers();
        let is_first_connection = facts.bootstrap_servers.is_none() && servers.is_some();
        if let Some(identity) = spec.identity().filter(|_| facts.identity.is_none() || moves || is_first_connection) {
            let bootstrap_servers = servers.unwrap_or_default();
            Claim { owner, spec, identity: &identity, bootstrap_servers }.check(io, context.options).await?;
        }
        let Some(source) = spec.metrics.as_ref().and_then(|metrics| metrics.rules_from.as_ref()) else {
            return Ok(None);
        };
        if candidate.origin == SpecOrigin::Accepted {
            let copy = existing.data(Kind::ConfigMap, &pool.set.layout().live_config(), file::METRIC_RULES);
            return Ok(copy.map(str::to_owned));
        }
        users_rules(io, &owner.namespace, source).await.map(Some)
    }

    fn secrets_to_observe(
        context: &ConnectContext<'_>,
        _: &KafkaConnectSpec,
        _: &SinglePool,
        _: &Existing,
    ) -> Vec<(Kind, String)> {
        certificates::secret_names(context.owner)
    }

    async fn observe(
        &self,
        io: &Reader,
        snapshot: &ConnectSnapshot<'_>,
        metric_rules: Option<String>,
        _: &KafkaConnectStatus,
    ) -> Result<Observed, Stop> {
        let (options, namespace) = (snapshot.context.options, &snapshot.context.owner.namespace);
        let cluster = HomeCluster::read(io, options, &snapshot.spec().access, namespace).await?;
        let cluster = cluster.filter(|cluster| cluster.accepts(namespace));
        let certificates = RestCertificates::observe(io, snapshot, &self.ca).await?;
        let workers = workers::observe(io, snapshot, &rest::trust(&certificates.operator.entries)).await;
        Ok(Observed { cluster, metric_rules, certificates, workers })
    }

    fn observed_at(observed: &Observed) -> Timestamp {
        observed.workers.at
    }

    fn plan_membership(snapshot: &ConnectSnapshot<'_>, observed: &Observed, _: &mut ConnectFacts) -> Membership {
        let needed = Workers::needed(&observed.workers.health, snapshot.desired.leaving());
        let mut steps = Steps::default();
        steps.progress(snapshot.sets.pod_names(needed.iter().copied()).map(|pods| {
            notice(StatusReason::Scaling, format!("the scale-down keeps {pods} until a worker that stays is healthy"))
        }));
        Membership { needed, steps, ..Membership::default() }
    }

    fn plan(
        &self,
        snapshot: &ConnectSnapshot<'_>,
        Observed { cluster, metric_rules, certificates, workers }: Observed,
        planner: RestartPlanner<'_>,
        state: &mut KafkaConnectStatus,
    ) -> KindPlan<WorkerRole, ConnectFacts> {
        let (pool, cluster) = (snapshot.desired, cluster.as_ref());
        let (workers, failed) = workers.judge(snapshot, cluster, state);
        let tls = certificates.plan(snapshot, &self.ca);
        let (announcement, refreshes) = live::log_level_change(snapshot).unzip();

        let mut steps = Steps { causes: tls.blockers, ..Steps::default() };
        steps.causes(snapshot.sets.notices(failed.as_ref()));
        steps.merge(cluster.map(|cluster| in_the_cluster(snapshot, cluster)).unwrap_or_default());
        steps.merge(idle_tasks(snapshot, &workers, &state.facts));
        steps.effects.converge.extend(independent(refreshes.unwrap_or_default()));
        steps.effects.converge.extend(independent(certificates.delete_unused(snapshot)));

        let lacks_credentials = snapshot.input.bootstrap_servers().is_none() && !snapshot.sets.nodes.is_empty();
        let locked =
            Blocker::NotObserved { what: "the workers' credentials".into(), cause: "there are none yet".into() };
        let facts_of = |(id, reasons)| (id, NodeFacts { reasons, ..NodeFacts::default() });
        let request = RestartRequest {
            safety: &workers,
            holds: failed.into_iter().chain(lacks_credentials.then_some(locked)).collect(),
            max_parallel: 1,
            nodes: tls.restarts.into_iter().map(facts_of).collect(),
            preparation: Preparation {
                secrets: tls.secrets,
                live_configs: vec![live::config(snapshot, cluster, metric_rules)],
                announcements: Vec::from_iter(announcement),
                ..Preparation::default()
            },
        };
        let restarts = planner.plan(request, &mut state.roll);

        state.facts.url = Some(format!("https://{}:{REST_PORT}", pool.set.owner.layout().host(&pool.set.name())));
        state.facts.identity = snapshot.spec().identity();
        state.facts.bootstrap_servers = snapshot.input.bootstrap_servers().map(str::to_owned);
        let roles = snapshot.sets.nodes.keys().map(|id| (*id, vec![WorkerRole::Worker])).collect();
        let gauges = Gauges { expiries: tls.expiries, ..Gauges::default() };
        KindPlan { restarts, steps, seen: Seen { gauges, ..Seen::new(state.facts.clone(), roles, BTreeMap::new()) } }
    }

    /// All of them are stored before anything rests on them.
    fn merge_facts(_: ConnectFacts, stored: ConnectFacts) -> ConnectFacts {
        stored
    }
}

/// A tenant's topics, and what the workers' credentials wait for.
fn in_the_cluster(snapshot: &ConnectSnapshot<'_>, cluster: &HomeCluster) -> Steps {
    let (pool, spec, existing) = (snapshot.desired, snapshot.spec(), snapshot.existing);
    let (owner, mut steps) = (&pool.set.owner, Steps::default());
    for topic in storage_topics::wanted(owner, spec, cluster) {
        match existing.foreign(topic.kind, &topic.name) {
            Some(problem) => steps.causes.push(notice(StatusReason::ReferenceMissing, problem)),
            None => steps.effects.converge.extend(independent(existing.apply(&topic))),
        }
    }
    let user = credentials::awaited_user(owner, spec, cluster, existing);
    let listener = spec.listener.as_deref().unwrap_or_default();
    let awaits_listener = || -> Notice {
        let message = format!("waiting for the cluster's listener {listener} to have its address on every broker");
        notice(StatusReason::AwaitingCredentials, message)
    };
    match snapshot.input.bootstrap_servers() {
        None => {
            steps.causes.push(credentials::obstacle(owner, spec, cluster, existing).unwrap_or_else(awaits_listener))
        }
        servers if servers != cluster.bootstrap_servers(listener) => {
            steps.progress.push(user.unwrap_or_else(awaits_listener));
        }
        // The user changes with each connector's ACLs, and the workers go on meanwhile.
        Some(_) => steps.warnings.extend(user.filter(|why| why.reason.needs_a_person())),
    }
    steps
}

/// The blocker also has the resource reconciled again soon, so that the PDB opens once the tasks run.
fn idle_tasks(snapshot: &ConnectSnapshot<'_>, workers: &Workers, facts: &ConnectFacts) -> Steps {
    let blocker = match &workers.tasks {
        Ok(tasks) => tasks.awaited.clone().map(|connector| Blocker::TasksMoving { connector }),
        Err(cause) if workers.health.values().any(Result::is_ok) => {
            Some(Blocker::NotObserved { what: "the tasks".into(), cause: cause.clone() })
        }
        Err(_) => None,
    };
    let stuck = listed(&facts.stuck_connectors).map(|names| {
        let message =
            format!("no worker starts all of {names}, and restarts no longer wait for that: see the workers' logs");
        notice(StatusReason::ConnectorsStuck, message)
    });
    Steps { progress: snapshot.sets.notices(blocker.as_ref()), warnings: Vec::from_iter(stuck), ..Steps::default() }
}
