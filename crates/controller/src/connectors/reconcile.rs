//! One reconcile of all the connectors and mirrors of a `KafkaConnect`.

use quorate_api::{ConnectorFacts, MirrorFacts, Notice, StatusReason};
use quorate_clients::connect::Worker;

use crate::conditions::{Phase, refusal};
use crate::connectors::admission::{Admitted, Request, admit};
use crate::connectors::apply::{Converged, Converger};
use crate::connectors::connect::{Absence, Connect};
use crate::connectors::member::{self, Member};
use crate::connectors::principal::Principal;
use crate::connectors::values::{Values, awaited};
use crate::connectors::workers::{Indexes, Workers};
use crate::connectors::{deletion, mirror, offsets, status};
use crate::dependents::progress::{bounded, unordered};
use crate::dependents::resource::{self, Report, refused};
use crate::dependents::unseen::is_deleted;
use crate::effects::direct::{write_all, write_each};
use crate::objects::secrets::SecretData;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;
use crate::world::World;

pub async fn reconcile(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let io = &world.reader;
    let (connectors, forbidden) = resource::list(io, options, Kind::KafkaConnector, namespace, name).await?;
    let (mirrors, also_forbidden) = resource::list(io, options, Kind::KafkaMirror, namespace, name).await?;
    let members = member::together(connectors, mirrors);
    let connect = Connect::read(io, options, namespace, name).await?;

    let mut turned_away = Vec::new();
    for member in &members {
        let own = &member.owner().namespace;
        let (phase, why_released) = match &connect {
            Ok(connect) if connect.admits(own) => continue,
            Ok(connect) => (connect.not_allowed(own), Some("the KafkaConnect does not allow this namespace")),
            Err(Absence::Missing) => (Absence::Missing.phase(namespace, name), Some("the KafkaConnect is gone")),
            Err(absence) => (absence.phase(namespace, name), None),
        };
        turned_away.push(turn_away(world, member, phase, why_released));
    }
    let mut settled = bounded(turned_away).await;
    if let Ok(connect) = &connect {
        let unseen = first_unseen(io, connect, [forbidden.0, also_forbidden.0].concat()).await;
        settled.extend(Batch { world, options, connect }.run(&members, unseen.as_deref()).await);
    }
    // A mirror with no finalizer is never seen being deleted.
    let mirrors = members.iter().filter(|member| matches!(member, Member::Mirror(_)) && !member.is_deleted());
    world.metrics.keep_mirrors(namespace, name, &Vec::from_iter(mirrors.map(Member::owner)));
    Ok(match settled.iter().filter(|is_settled| !**is_settled).count() {
        // A watch triggers a reconcile when the KafkaConnect is created.
        0 if matches!(connect, Err(Absence::Missing)) => Outcome::Gone,
        0 => Outcome::Settled,
        count => Outcome::Waiting(count.to_string()),
    })
}

/// An allowed namespace that has answered with 403, and so may have connectors.
async fn first_unseen(io: &Reader, connect: &Connect, forbidden: Vec<String>) -> Option<String> {
    for namespace in forbidden {
        if connect.admits(&namespace) && !is_deleted(io, &namespace).await {
            tracing::warn!(
                "cannot list the connectors and mirrors in {namespace}, so no ACL of the workers is removed: restore \
                 the operator's RoleBinding there, or remove it from spec.allowedNamespaces"
            );
            return Some(namespace);
        }
    }
    None
}

/// For a resource that may not ask the workers anything. With `why_released` it holds no connector any more, and its
/// deletion does not wait. Returns whether it is settled.
async fn turn_away(world: &World, member: &Member, phase: Phase, why_released: Option<&str>) -> bool {
    forget_metrics(world, member);
    let mut facts = ConnectorFacts { offsets: offsets::decline(member, message(&phase)), ..member.facts().clone() };
    match why_released {
        Some(why) if member.is_deleted() => return deletion::release(world, member, why).await.is_ok(),
        Some(_) => facts.connectors.clear(),
        None if member.is_deleted() => {
            let phase = Phase::Reconciling(deletion::waiting(message(&phase)));
            return write_status(world, member, Report::new(phase, facts)).await;
        }
        None => {}
    }
    write_status(world, member, Report::new(phase, facts)).await
}

struct Batch<'a> {
    world: &'a World,
    options: &'a Options,
    connect: &'a Connect,
}

impl Batch<'_> {
    /// Returns, for each thing that it has seen to, whether that is settled.
    async fn run(&self, members: &[Member], unseen: Option<&str>) -> Vec<bool> {
        let &Self { world, options, connect } = self;
        let io = &world.reader;
        let asking = Vec::from_iter(admit(connect, members).into_iter().map(|admitted| self.ask(admitted)));
        let mut requests = bounded(asking).await;
        let mut principal = Principal::settle(io, options, connect, &mut requests, unseen.is_some()).await;
        let mut settled = Vec::new();
        if let Some(write) = principal.write.take().filter(|_| !connect.paused) {
            // A failure is logged, and connectors that lack an ACL wait.
            write_each(world, &connect.owner, vec![write]).await;
            settled.push(false);
        }

        let mut values = connect.values(io);
        if requests.is_empty() && values.is_empty() {
            return settled;
        }
        let workers = match Workers::observe(io, connect).await {
            Ok(workers) => workers,
            Err(why) => {
                let waiting = Vec::from_iter(requests.iter().map(|request| self.wait(request, &why)));
                return [settled, bounded(waiting).await].concat();
            }
        };
        let indexes = self.deliver(&mut values, &workers, &mut requests).await;

        let converger =
            Converger { world, connect, workers: &workers, principal: &principal, values: &values, indexes, unseen };
        // A validation that has hung may hang again, and then holds up no other.
        requests.sort_by_key(|request| request.records.iter().any(|record| record.rejections.is_some()));
        let converging = Vec::from_iter(requests.iter().map(|request| self.converge(&converger, request)));
        [settled, unordered(converging).await].concat()
    }

    async fn ask<'m>(&self, mut admitted: Admitted<'m>) -> Request<'m> {
        if let Some(objection) = admitted.objection.take() {
            return admitted.held_back(objection);
        }
        let member = admitted.member;
        let mut wanted = member.wanted(&self.world.reader, self.options, self.connect).await;
        let writes = std::mem::take(&mut wanted.writes);
        if !self.connect.paused
            && let Err(failure) = write_all(self.world, member.owner(), writes).await
        {
            wanted.connectors = Err(Phase::Reconciling(failure));
        }
        admitted.asking_for(wanted)
    }

    /// Stores the secret values, and asks the workers what they have if any connector waits for one.
    async fn deliver(
        &self,
        values: &mut Values,
        workers: &Workers,
        requests: &mut [Request<'_>],
    ) -> Result<Indexes, Phase> {
        let Connect { owner, existing, paused, .. } = self.connect;
        let is_awaited = store(values, workers, requests);
        let name = owner.layout().connector_secrets();
        if let Some(problem) = existing.foreign(Kind::Secret, &name) {
            return Err(Phase::Stalled(refusal(&[problem])));
        }
        if !paused && (existing.has(Kind::Secret, &name) || !values.is_empty()) {
            let write = existing.ensure(&SecretData::new(values.entries()).child(owner.child(&name)));
            write_all(self.world, owner, write).await.map_err(Phase::Reconciling)?;
        }
        if *paused || !is_awaited {
            return Ok(Indexes::default());
        }
        // A failure is logged. The kubelet's own refresh comes a little later.
        write_each(self.world, owner, workers.refreshes(&values.index())).await;
        Ok(workers.indexes(&self.world.reader).await)
    }

    /// For when no worker can be asked.
    async fn wait(&self, request: &Request<'_>, why: &Notice) -> bool {
        if request.member.is_deleted() {
            return self.finish(request, Err(why.message.as_str())).await;
        }
        let own = request.wanted.connectors.as_ref().err().cloned();
        let phase = status::gravest(own.into_iter().chain([Phase::Reconciling(why.clone())]).collect());
        let offsets = offsets::decline(request.member, &why.message);
        let facts = ConnectorFacts { connectors: request.records.clone(), offsets, ..request.member.facts().clone() };
        self.conclude(request.member, None, Report::new(phase, facts)).await
    }

    async fn converge(&self, converger: &Converger<'_>, request: &Request<'_>) -> bool {
        let worker = &converger.workers.chosen;
        if request.member.is_deleted() {
            let worker = if self.connect.paused { Err("the KafkaConnect has spec.paused set") } else { Ok(worker) };
            return self.finish(request, worker).await;
        }
        // Boxed, as there is one of these futures for each resource.
        let Converged { report, is_unsettled } = Box::pin(converger.run(request)).await;
        self.conclude(request.member, Some(worker), report).await && !is_unsettled
    }

    /// It is not settled even if it succeeds, since its ACLs and secret values go in the next reconcile.
    async fn finish(&self, request: &Request<'_>, worker: Result<&Worker, &str>) -> bool {
        let member = request.member;
        forget_metrics(self.world, member);
        if let Err(why) = deletion::finish(self.world, worker, request).await {
            write_status(self.world, member, Report::new(Phase::Reconciling(why), member.facts().clone())).await;
        }
        !member.has_finalizer()
    }

    async fn conclude(&self, member: &Member, worker: Option<&Worker>, report: Report<ConnectorFacts>) -> bool {
        let waits = matches!(&report.phase, Phase::Reconciling(why) if why.reason != StatusReason::Paused);
        let is_written = match member {
            Member::Connector(resource) => resource.report(self.world, report).await,
            Member::Mirror(resource) => {
                let report =
                    Box::pin(mirror::conclude(self.world, self.options, self.connect, worker, resource, report));
                resource.report(self.world, report.await).await
            }
        };
        is_written && !waits
    }
}

/// Refuses the requests whose values do not fit. Returns whether a connector needs a file that it does not use yet.
fn store(values: &mut Values, workers: &Workers, requests: &mut [Request<'_>]) -> bool {
    let asked = requests.iter().flat_map(|request| &request.names);
    values.keep_only(workers.connectors.keys().chain(asked).map(String::as_str));
    let mut is_awaited = false;
    for request in requests {
        let mut problem = None;
        for wanted in request.wanted.connectors.iter().flatten() {
            let running = workers.connectors.get(&wanted.name);
            problem = problem.or(values.store(wanted, running).err());
            is_awaited |= !awaited(&values.config(wanted), running.map(|running| &running.config)).is_empty();
        }
        if let Some(problem) = problem {
            request.wanted.connectors = Err(refused(problem));
        }
    }
    is_awaited
}

fn message(phase: &Phase) -> &str {
    let (Phase::Ready(why) | Phase::Reconciling(why) | Phase::Stalled(why)) = phase;
    &why.message
}

fn forget_metrics(world: &World, member: &Member) {
    let owner = member.owner();
    world.metrics.forget(owner.kind, &owner.namespace, &owner.name);
}

/// For a resource that does not run. A mirror then has no lag to show.
async fn write_status(world: &World, member: &Member, report: Report<ConnectorFacts>) -> bool {
    match member {
        Member::Connector(resource) => resource.report(world, report).await,
        Member::Mirror(resource) => {
            let facts = MirrorFacts { run: report.facts, lag: None, ..resource.status.facts.clone() };
            resource.report(world, Report::new(report.phase, facts)).await
        }
    }
}
