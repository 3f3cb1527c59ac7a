//! Refuses a mirror that would close a loop with others, in whichever namespace and on whichever workers.

use std::collections::BTreeMap;

use quorate_api::{ClusterAccess, ConnectorState, RunState, StatusReason};
use serde_json::Value;

use crate::conditions::{Phase, notice};
use crate::connectors::mirror::resource::Resource;
use crate::connectors::mirror::route::{Place, Route};
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

/// It goes by the others' specs, so of two mirrors that are made at once, at least one sees the other.
pub async fn check(io: &Reader, options: &Options, own: &Route) -> Result<(), Phase> {
    let unread =
        |error| notice(StatusReason::NotObserved, format!("cannot check the other mirrors for a loop: {error}"));
    let mut others = routes(io, options).await.map_err(|error| Phase::Reconciling(unread(error)))?;
    others.retain(|route| route.mirror != own.mirror);
    let Some(path) = own.loop_through(&others) else { return Ok(()) };
    let why = format!(
        "spec.topics: its records would come back through the KafkaMirror {}, and go round for ever: stop one of the \
         mirrors, give them different topics, or make them all with topicNames: Prefixed",
        path.join(" and ")
    );
    Err(Phase::Stalled(notice(StatusReason::Conflict, why)))
}

async fn routes(io: &Reader, options: &Options) -> Result<Vec<Route>, ApiError> {
    let (mut routes, mut targets) = (Vec::new(), BTreeMap::new());
    for scope in options.scopes() {
        let resources = match io.kubernetes.list(Kind::KafkaMirror, &scope, "").await {
            // One namespace must not stop the others' mirrors. Its own cannot start or change meanwhile.
            Err(ApiError::Refused { code: 403, .. }) if !scope.is_empty() => continue,
            resources => resources?,
        };
        for resource in resources {
            let mirror = Resource::new(Kind::KafkaMirror, &resource)?;
            let Some(spec) = mirror.spec.as_ref().ok().filter(|_| may_copy(&mirror)) else { continue };
            let home = &mirror.owner.namespace;
            let workers = (spec.connect.namespace.clone().unwrap_or_else(|| home.clone()), spec.connect.name.clone());
            let target = match targets.get(&workers) {
                Some(known) => Place::clone(known),
                None => target(io, options, &workers.0, &workers.1).await?,
            };
            routes.push(Route::new(&mirror.owner, spec, Place::of(&spec.source, home, &workers.0), target.clone()));
            targets.insert(workers, target);
        }
    }
    Ok(routes)
}

/// Whether it runs, or is about to.
fn may_copy(mirror: &Resource) -> bool {
    let is_stopped = mirror.spec.as_ref().is_ok_and(|spec| spec.state == Some(ConnectorState::Stopped));
    let not_allowed = [StatusReason::NamespaceNotAllowed, StatusReason::TenantLimit].map(|reason| reason.to_string());
    let is_turned_away = mirror.status.conditions.iter().any(|condition| not_allowed.contains(&condition.reason));
    let mut states = mirror.status.facts.run.connectors.iter().filter_map(|connector| connector.state);
    !(is_stopped || is_turned_away) || states.any(|state| state != RunState::Stopped)
}

/// It is no cluster at all if there are no such workers.
async fn target(io: &Reader, options: &Options, namespace: &str, name: &str) -> Result<Place, ApiError> {
    if !options.watches(namespace) {
        return Ok(Place::default());
    }
    let connect = io.kubernetes.get(Kind::KafkaConnect, namespace, name).await?.unwrap_or_default();
    Ok(cluster_of(&connect, namespace))
}

/// Anyone can name any cluster in a spec, so it counts only once one has been accepted.
fn cluster_of(connect: &Value, namespace: &str) -> Place {
    if connect["status"]["identity"].is_null() {
        return Place::default();
    }
    let mut place = Place::of(&decode::<ClusterAccess>(&connect["spec"]).unwrap_or_default(), namespace, namespace);
    place.add_addresses(connect["status"]["bootstrapServers"].as_str().unwrap_or_default(), namespace);
    place
}

#[test]
fn workers_that_were_never_accepted_write_to_no_cluster() {
    use serde_json::json;

    let spec = json!({"cluster": {"name": "east", "namespace": "kafka"}});
    let east = Place::of(&decode::<ClusterAccess>(&spec).unwrap(), "dr", "dr");
    for (status, expected) in
        [(json!(null), false), (json!({"observedGeneration": 1}), false), (json!({"identity": {"groupId": "g"}}), true)]
    {
        assert_eq!(cluster_of(&json!({"spec": spec, "status": status}), "dr").is(&east), expected, "{status}");
    }
}
