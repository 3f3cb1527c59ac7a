//! What a `KafkaMirror` asks for. It only reads.

use quorate_api::checks::mirror as checks;
use quorate_api::{ConnectorState, ConnectorStatus, KafkaMirrorSpec, Problem, RunState, StatusReason};

use crate::conditions::{Phase, notice, refusal};
use crate::connectors::connect::Connect;
use crate::connectors::mirror::clients::{self, unread};
use crate::connectors::mirror::configs::Mirror;
use crate::connectors::mirror::names::Names;
use crate::connectors::mirror::resource::{Resource, on_workers};
use crate::connectors::mirror::route::{Place, Route};
use crate::connectors::mirror::source_user::SourceUser;
use crate::connectors::mirror::{acls, loops, selection, standing};
use crate::connectors::settings;
use crate::connectors::wanted::{Wanted, WantedConnector};
use crate::dependents::limits::out_of_bounds;
use crate::dependents::resource::refused;
use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::connection::Connection;
use crate::options::Options;
use crate::ports::kubernetes::Write;
use crate::reader::Reader;

pub async fn wanted(io: &Reader, options: &Options, connect: &Connect, mirror: &Resource) -> Wanted {
    let mut writes = Vec::new();
    let (asked, connectors) = match &mirror.spec {
        Ok(spec) => {
            let request = Request { io, options, connect, mirror, spec };
            (spec.state.unwrap_or_default(), request.connectors(&mut writes).await)
        }
        Err(problem) => (ConnectorState::default(), Err(refused(problem.clone()))),
    };
    Wanted { state: state(asked, connectors.is_ok(), &mirror.status.facts.run.connectors), connectors, writes }
}

/// A stopped mirror starts again only once it has passed every check, since another may now go the other way.
fn state(asked: ConnectorState, has_passed: bool, records: &[ConnectorStatus]) -> ConnectorState {
    let is_stopped = records.first().is_some_and(|record| record.state == Some(RunState::Stopped));
    if is_stopped && !has_passed { ConnectorState::Stopped } else { asked }
}

struct Request<'a> {
    io: &'a Reader,
    options: &'a Options,
    connect: &'a Connect,
    mirror: &'a Resource,
    spec: &'a KafkaMirrorSpec,
}

impl Request<'_> {
    async fn connectors(&self, writes: &mut Vec<Write>) -> Result<Vec<WantedConnector>, Phase> {
        let &Self { io, options, connect, mirror, spec } = self;
        let (owner, workers) = (&mirror.owner, &connect.owner.namespace);
        self.check_spec()?;
        let (names, topics) = on_workers(connect, &owner.name, spec).map_err(refused)?;
        let (mut config, inherited_secrets) = clients::inherited(connect);
        config.extend(spec.config.clone());
        let config = settings::checked("spec.config", &config).map_err(refused)?;

        let source = HomeCluster::read(io, options, &spec.source, &owner.namespace).await.map_err(unread)?;
        let target = HomeCluster::read(io, options, &connect.spec.access, workers).await.map_err(unread)?;
        self.check_clusters(source.as_ref(), target.as_ref())?;
        self.check_route(source.as_ref(), target.as_ref()).await?;

        let source = self.source(source.as_ref(), &names, writes).await?.client_settings();
        let target = clients::target(io, options, connect, target.as_ref()).await?.client_settings();
        let mut config_from = settings::resolve(io, workers, &inherited_secrets).await?;
        config_from.extend(settings::resolve(io, &owner.namespace, &spec.config_from).await?);
        if !options.purpose.is_preview() {
            standing::check_counted(mirror)?;
        }
        let target_acls = match connect.spec.access.cluster {
            Some(_) => acls::on_target(spec, &names, &mirror.status.facts.groups),
            None => Vec::new(),
        };
        Ok(Mirror { owner, spec, names: &names, topics, source, target, config, config_from, target_acls }.connectors())
    }

    fn check_spec(&self) -> Result<(), Phase> {
        let (source, target) = (&self.spec.source, &self.connect.spec.access);
        let mut problems = checks::problems(self.spec);
        if problems.is_empty() && (source.cluster.is_some() || target.cluster.is_some()) {
            problems = checks::acl_problems(self.spec);
        }
        if problems.is_empty() && source.cluster.is_some() {
            problems = selection::unmatchable(self.spec);
        }
        if problems.is_empty() { Ok(()) } else { Err(Phase::Stalled(refusal(&problems))) }
    }

    fn check_clusters(&self, source: Option<&HomeCluster>, target: Option<&HomeCluster>) -> Result<(), Phase> {
        let namespaces = [&self.mirror.owner.namespace, &self.connect.owner.namespace];
        for namespace in namespaces {
            if target.is_some_and(|target| target.spec.tenant(namespace).is_some()) {
                let why = format!(
                    "{namespace} is a tenant of the target, and a mirror creates topics there by itself: put it and its \
                     KafkaConnect in a namespace that the cluster trusts"
                );
                return Err(out_of_bounds(Problem::new("spec.connect", why)));
            }
            // The workers get the credentials, and must pass the source's NetworkPolicy.
            if source.is_some_and(|source| !source.accepts(namespace)) {
                let why = format!(
                    "spec.source.cluster: it does not allow the namespace {namespace}: add that to spec.tenants there, or \
                     for full trust to spec.allowedNamespaces"
                );
                return Err(Phase::Stalled(notice(StatusReason::NamespaceNotAllowed, why)));
            }
        }
        Ok(())
    }

    async fn check_route(&self, source: Option<&HomeCluster>, target: Option<&HomeCluster>) -> Result<(), Phase> {
        let &Self { io, options, connect, mirror, spec } = self;
        let workers = &connect.owner.namespace;
        let source = with_listeners(Place::of(&spec.source, &mirror.owner.namespace, workers), source, workers);
        let target = with_listeners(Place::of(&connect.spec.access, workers, workers), target, workers);
        if source.is(&target) {
            let why = "is the cluster of the KafkaConnect, which is the target: name another, or use other workers";
            return Err(refused(Problem::new("spec.source", why)));
        }
        if standing::has_passed(mirror) || spec.state == Some(ConnectorState::Stopped) {
            return Ok(());
        }
        loops::check(io, options, mirror, &Route::new(&mirror.owner, spec, source, Some(target))).await
    }

    async fn source(
        &self,
        cluster: Option<&HomeCluster>,
        names: &Names,
        writes: &mut Vec<Write>,
    ) -> Result<Connection, Phase> {
        let &Self { io, options, mirror, spec, .. } = self;
        let user = SourceUser::read(io, &mirror.owner).await.map_err(unread)?;
        if let Some(external) = &spec.source.external {
            let connection = clients::external(io, &mirror.owner, external, "spec.source.external").await?;
            // Until this spec is in force, the running config may still log in as that user.
            writes.extend(user.deletion().filter(|_| mirror.is_ready()));
            return Ok(connection);
        }
        let Some((named, cluster)) = spec.source.cluster.as_ref().zip(cluster) else {
            let why = "spec.source.cluster: there is no such KafkaCluster that Quorate runs: create it";
            return Err(Phase::Reconciling(notice(StatusReason::ClusterMissing, why)));
        };
        let listener = user.listener(&cluster.spec)?;
        let rules = acls::on_source(spec, names, &mirror.status.facts.groups);
        let write = user.write((named, &cluster.spec), listener, rules)?;
        let is_being_written = write.is_some();
        writes.extend(write);
        if listener.authentication.is_some() && !options.purpose.is_preview() {
            user.check_ready(is_being_written)?;
        }
        clients::on_listener(io, options, (cluster, listener), (&mirror.owner, user.name.as_str())).await
    }
}

fn with_listeners(mut place: Place, cluster: Option<&HomeCluster>, workers: &str) -> Place {
    for listener in cluster.into_iter().flat_map(|cluster| &cluster.status.facts.listeners) {
        place.add_addresses(&listener.bootstrap, workers);
    }
    place
}

#[test]
fn a_refused_mirror_can_be_stopped_but_not_started() {
    use ConnectorState::{Paused, Running, Stopped};

    for (asked, has_passed, recorded, expected) in [
        (Running, true, RunState::Stopped, Running),
        (Running, false, RunState::Stopped, Stopped),
        (Paused, false, RunState::Stopped, Stopped),
        (Running, false, RunState::Running, Running),
        (Stopped, false, RunState::Running, Stopped),
    ] {
        let records = [ConnectorStatus { state: Some(recorded), ..Default::default() }];
        assert_eq!(state(asked, has_passed, &records), expected, "{asked} {has_passed} {recorded}");
    }
}
