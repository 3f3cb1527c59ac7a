//! The routes that exist, beside those that should.

use std::collections::BTreeMap;

use quorate_api::{ExposedService, Listener, Notice, StatusReason};
use quorate_node_spec::Settings;
use quorate_planner::NodeId;

use crate::conditions::notice;
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::routes::acceptance::{Acceptance, acceptance, admitted_host};
use crate::kinds::kafka::listeners::routes::retirement::{self, Advertises, HostUse};
use crate::kinds::kafka::listeners::routes::route::{self, Route};
use crate::kinds::kafka::listeners::routes::unavailable;
use crate::kinds::kafka::listeners::service::{Address, ListenerService};
use crate::objects::child::{Labels, labels};
use crate::objects::existing::{Existing, label};
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;
use crate::state::{LISTENER_LABEL, ROUTES_ANNOTATION};

/// What each broker advertises, by listener. `None` for one that was not observed.
pub type Running = BTreeMap<NodeId, Option<Settings>>;

#[derive(Default)]
pub struct Routes {
    /// By the name of the Service.
    services: BTreeMap<String, ServiceRoutes>,
    pub deletions: Vec<Write>,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
}

#[derive(Default)]
struct ServiceRoutes {
    /// The kinds of the routes that it should have, has, or may have.
    kinds: Vec<Kind>,
    writes: Vec<Write>,
    /// The hosts whose routes are as they should be, and accepted.
    served: Vec<String>,
    /// The host that a router chose.
    assigned_host: Option<String>,
}

/// A route that should exist.
struct Wanted<'a> {
    listener: &'a Listener,
    service: String,
    route: Route,
}

impl Routes {
    /// Makes no request for a cluster that has no routes. `existing` has its Services.
    pub async fn observe(io: &Reader, rendered: &Rendered, existing: &Existing, running: &Running) -> Self {
        let (mut wanted, recorded) = (wanted(rendered), recorded(existing));
        let (mut routes, mut found, mut read_kinds) = (Self::default(), Existing::new(io, &rendered.owner), Vec::new());
        for kind in Kind::ROUTES.iter().copied() {
            let mut of_kind = Vec::from_iter(wanted.iter_mut().filter(|it| it.route.child.kind == kind));
            let mut holders = Vec::from_iter(of_kind.iter().map(|it| it.service.clone()));
            holders.iter().for_each(|service| routes.note(service, kind));
            holders.extend(recorded.iter().filter(|(_, it)| *it == kind).map(|(service, _)| (*service).to_owned()));
            if holders.is_empty() {
                continue;
            }
            let names = of_kind.iter().flat_map(|it| it.route.names()).collect();
            match read(io, &mut found, kind, names).await {
                Ok(()) => {
                    of_kind.iter_mut().for_each(|it| it.route.adopt(&found));
                    routes.compare(&of_kind, &found);
                    read_kinds.push(kind);
                }
                // Its routes went with the CRD.
                Err(ApiError::Refused { code: 404, .. }) if of_kind.is_empty() => {}
                Err(error) => {
                    holders.iter().for_each(|service| routes.note(service, kind));
                    routes.blockers.push(unread(kind, &error));
                }
            }
        }
        for kind in read_kinds {
            routes.retire(kind, rendered, &wanted, &found, running);
        }
        routes
    }

    /// The annotation that lets a later reconcile find the Service's routes. Empty if it can have none.
    pub fn record(&self, service: &str) -> Labels {
        let kinds = self.services.get(service).into_iter().flat_map(|routes| &routes.kinds);
        let mut names = Vec::from_iter(kinds.map(ToString::to_string));
        names.sort();
        if names.is_empty() { Labels::new() } else { labels([(ROUTES_ANNOTATION, names.join(",").as_str())]) }
    }

    pub fn writes(&self, service: &str) -> &[Write] {
        self.services.get(service).map(|routes| routes.writes.as_slice()).unwrap_or_default()
    }

    /// Whether a proxy is seen to lead this host to the Service, as the spec asks.
    pub fn serves(&self, service: &str, host: &str) -> bool {
        self.services.get(service).is_some_and(|routes| routes.served.iter().any(|served| served == host))
    }

    pub fn assigned_host(&self, service: &str) -> Option<String> {
        self.services.get(service)?.assigned_host.clone()
    }

    fn note(&mut self, service: &str, kind: Kind) {
        let kinds = &mut self.services.entry(service.to_owned()).or_default().kinds;
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }

    fn compare(&mut self, wanted: &[&mut Wanted<'_>], found: &Existing) {
        for Wanted { listener, service, route: Route { host, child, .. } } in wanted.iter().map(|it| &**it) {
            let (kind, name) = (child.kind, &child.name);
            if let Some(problem) = found.foreign(kind, name) {
                self.blockers.push(notice(StatusReason::RouteRefused, problem.message));
                continue;
            }
            let own = self.services.entry(service.clone()).or_default();
            let (existing, write) = (found.json(kind, name), found.apply(child));
            let assigned = existing.filter(|_| host.is_none()).and_then(admitted_host);
            let answer = match existing {
                Some(existing) if write.is_none() => acceptance(kind, existing),
                _ => Acceptance::Pending("is being written".into()),
            };
            let host = host.clone().or_else(|| assigned.clone());
            own.writes.extend(write);
            own.assigned_host = own.assigned_host.take().or(assigned);

            let for_host = host.as_ref().map(|host| format!(" for {host}")).unwrap_or_default();
            let said = |reason, what: &str| notice(reason, format!("the {kind} {name}{for_host} {what}"));
            match answer {
                Acceptance::Accepted => own.served.extend(host),
                Acceptance::Unconfirmed => {
                    own.served.extend(host);
                    let warning = unconfirmed(listener);
                    if !self.warnings.contains(&warning) {
                        self.warnings.push(warning);
                    }
                }
                Acceptance::Pending(why) => self.blockers.push(said(StatusReason::RoutePending, &why)),
                Acceptance::Refused(why) => self.blockers.push(said(StatusReason::RouteRefused, &why)),
            }
        }
    }

    fn retire(&mut self, kind: Kind, rendered: &Rendered, wanted: &[Wanted<'_>], found: &Existing, running: &Running) {
        for (name, metadata) in found.all_metadata(kind) {
            let is_wanted = wanted.iter().any(|it| it.route.child.kind == kind && it.route.child.name == name);
            let listener_name = label(metadata, LISTENER_LABEL).filter(|_| !is_wanted && found.is_ours(kind, name));
            let Some((listener_name, json)) = listener_name.zip(found.json(kind, name)) else { continue };
            let (host, service) = route::host_and_service(kind, json);
            self.note(service, kind);

            let broker = service.rsplit('-').next().and_then(|id| id.parse::<NodeId>().ok());
            let listener = rendered.intent.spec.listeners.iter().find(|listener| listener.name == *listener_name);
            let spec_host = listener.and_then(|it| ExposedService::new(it.expose.as_ref()?, broker).host);
            let host_use = self.host_use(kind, host, spec_host.as_deref(), wanted);
            let advertises = advertises(broker.and_then(|id| running.get(&id)), listener_name, host);
            if retirement::is_due(listener, host_use, advertises) {
                self.deletions.extend(found.delete(kind, name));
            }
        }
    }

    /// `spec_host` is the one that the spec now gives the route's Service.
    fn host_use(&self, kind: Kind, host: &str, spec_host: Option<&str>, wanted: &[Wanted<'_>]) -> HostUse {
        match wanted.iter().find(|it| it.route.host.as_deref() == Some(host)) {
            // A proxy gives a host to its oldest route, so there the new one would wait for ever.
            Some(next) if next.route.child.kind == kind || self.serves(&next.service, host) => HostUse::TakenOver,
            Some(_) => HostUse::AwaitsSuccessor,
            None if spec_host == Some(host) => HostUse::TakenOver,
            None => HostUse::Dropped,
        }
    }
}

/// Lists the cluster's own, and looks for anyone else's under the `names` that it would write.
pub async fn read(io: &Reader, found: &mut Existing, kind: Kind, names: Vec<(Kind, String)>) -> Result<(), ApiError> {
    found.list(io, &[kind]).await?;
    found.look_up(io, names).await
}

fn wanted(rendered: &Rendered) -> Vec<Wanted<'_>> {
    let is_routed = |listener: &&Listener| listener.expose.as_ref().is_some_and(|expose| expose.kind.is_routed());
    let mut all = Vec::new();
    for listener in rendered.intent.spec.listeners.iter().filter(is_routed) {
        for (service, _) in ListenerService::all_of(rendered, listener) {
            let routes = route::wanted(&rendered.owner, &service).into_iter();
            all.extend(routes.map(|route| Wanted { listener, service: service.name.clone(), route }));
        }
    }
    all
}

/// Each Service with each kind of route that it may have.
fn recorded(existing: &Existing) -> Vec<(&str, Kind)> {
    let mut all = Vec::new();
    for (service, metadata) in existing.all_metadata(Kind::Service) {
        let Some(names) = metadata.annotations.as_ref().and_then(|all| all.get(ROUTES_ANNOTATION)) else { continue };
        let kinds = Kind::ROUTES.iter().filter(|kind| names.split(',').any(|name| name == <&str>::from(**kind)));
        all.extend(kinds.map(|kind| (service, *kind)));
    }
    all
}

/// `broker` is `None` if the route leads to no broker of the cluster.
fn advertises(broker: Option<&Option<Settings>>, listener: &str, host: &str) -> Advertises {
    let has_host =
        |all: &Settings| all.get(listener).and_then(|it| Address::parse(it)).is_some_and(|it| it.host == host);
    match broker {
        Some(None) => Advertises::NotObserved,
        Some(Some(addresses)) if has_host(addresses) => Advertises::ThisHost,
        _ => Advertises::SomethingElse,
    }
}

fn unread(kind: Kind, error: &ApiError) -> Notice {
    match unavailable::cause(kind, error) {
        Some(cause) => notice(StatusReason::RouteRefused, cause),
        None => notice(StatusReason::RoutePending, format!("cannot read the routes of the kind {kind}: {error}")),
    }
}

fn unconfirmed(listener: &Listener) -> Notice {
    let cure = "check ingressClass, and that its controller runs";
    let message = format!("{}.expose: no controller has given its Ingresses an address: {cure}", listener.field());
    notice(StatusReason::RoutePending, message)
}
