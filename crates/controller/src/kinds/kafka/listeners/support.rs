//! Whether this Kubernetes cluster can give a new or changed listener what it asks for.
//!
//! An unchanged listener refuses no spec, so a CRD that was removed does not stand in the way of other changes.

use quorate_api::{KafkaClusterSpec, Listener, Problem, StatusReason};

use crate::conditions::notice;
use crate::engine::context::Context;
use crate::engine::stop::Stop;
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::routes::{observe, route, unavailable};
use crate::kinds::kafka::listeners::service::ListenerService;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;

pub const NO_DOMAIN: &str = "the operator cannot tell the cluster's domain, as its pod's DNS search path lacks it";

pub async fn check(io: &Reader, context: &Context<'_, KafkaClusterSpec>, rendered: &Rendered) -> Result<(), Stop> {
    let is_new = |listener: &&Listener| context.accepted_spec().is_none_or(|spec| !spec.listeners.contains(listener));
    let listeners = Vec::from_iter(rendered.intent.spec.listeners.iter().filter(is_new));
    let mut problems = Vec::new();
    for listener in listeners {
        if listener.use_cluster_domain && !context.options.cluster_domain.is_known() {
            let field = format!("{}.useClusterDomain", listener.field());
            problems.push(Problem::new(field, format!("{NO_DOMAIN}: remove it")));
        }
        // OpenShift serves Routes from a server of their own. While that is down, the accepted spec must go on.
        let problem = route_problem(io, rendered, listener).await.map_err(|error| {
            let message = format!("cannot check the routes of {}: {error}", listener.field());
            Stop::unvalidated(notice(StatusReason::NotValidated, message))
        })?;
        problems.extend(problem);
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
}

/// The first, as the listener's other routes would have the same.
async fn route_problem(io: &Reader, rendered: &Rendered, listener: &Listener) -> Result<Option<Problem>, ApiError> {
    let Some(kind) = listener.expose.as_ref().and_then(|expose| route::kind_of(expose.kind)) else { return Ok(None) };
    let (owner, field) = (&rendered.owner, format!("{}.expose", listener.field()));
    let services = ListenerService::all_of(rendered, listener);
    let mut routes = Vec::from_iter(services.iter().flat_map(|(service, _)| route::wanted(owner, service)));

    let names = routes.iter().flat_map(|route| route.names()).collect();
    let mut found = Existing::new(io, owner);
    if let Err(error) = observe::read(io, &mut found, kind, names).await {
        let cause = unavailable::cause(kind, &error).ok_or(error)?;
        return Ok(Some(Problem::new(format!("{field}.type"), cause)));
    }
    for route in &mut routes {
        route.adopt(&found);
        if let Some(problem) = found.foreign(kind, &route.child.name) {
            return Ok(Some(problem));
        }
        let Some(write) = found.apply(&route.child) else { continue };
        match io.kubernetes_dry_runs.dry_run(&owner.namespace, &write).await {
            Err(ApiError::Refused { code: 400 | 403 | 413 | 422, message }) => {
                return Ok(Some(Problem::new(field, format!("Kubernetes refuses it: {message}"))));
            }
            other => drop(other?),
        }
    }
    Ok(None)
}
