//! Refuses a mirror that would close a loop with others, in whichever namespace and on whichever workers.

use std::collections::BTreeMap;

use quorate_api::{ClusterAccess, StatusReason};
use serde_json::Value;

use crate::conditions::{Phase, notice};
use crate::connectors::mirror::resource::Resource;
use crate::connectors::mirror::route::{Place, Route};
use crate::connectors::mirror::standing::counts_against;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;
use crate::state::ACCEPTED_FILE;

/// It goes by the others' specs, so of two mirrors that are made at once, at least one sees the other.
pub async fn check(io: &Reader, options: &Options, mirror: &Resource, own: &Route) -> Result<(), Phase> {
    let unread =
        |error| notice(StatusReason::NotObserved, format!("cannot check the other mirrors for a loop: {error}"));
    let mut others = routes(io, options, mirror).await.map_err(|error| Phase::Reconciling(unread(error)))?;
    others.retain(|route| route.mirror != own.mirror);
    let Some(path) = own.loop_through(&others) else { return Ok(()) };
    let why = format!(
        "spec.topics: its records would come back through the KafkaMirror {}, and go round for ever: stop one of the \
         mirrors, give them different topics, or make them all with topicNames: Prefixed",
        path.join(" and ")
    );
    Err(Phase::Stalled(notice(StatusReason::Conflict, why)))
}

async fn routes(io: &Reader, options: &Options, own: &Resource) -> Result<Vec<Route>, ApiError> {
    let (mut routes, mut targets) = (Vec::new(), BTreeMap::new());
    for scope in options.scopes() {
        let resources = match io.kubernetes.list(Kind::KafkaMirror, &scope, "").await {
            // One namespace must not stop the others' mirrors. Its own cannot start or change meanwhile.
            Err(ApiError::Refused { code: 403, .. }) if !scope.is_empty() => continue,
            resources => resources?,
        };
        for resource in resources {
            let mirror = Resource::new(Kind::KafkaMirror, &resource)?;
            let Some(spec) = mirror.spec.as_ref().ok().filter(|_| counts_against(&mirror, own)) else { continue };
            let home = &mirror.owner.namespace;
            let workers = (spec.connect.namespace.clone().unwrap_or_else(|| home.clone()), spec.connect.name.clone());
            let target = match targets.get(&workers) {
                Some(known) => Place::clone(known),
                None => match target(io, options, &workers.0, &workers.1).await {
                    // As above: a mirror can name workers in such a namespace.
                    Err(ApiError::Refused { code: 403, .. }) if !scope.is_empty() => Place::default(),
                    place => place?,
                },
            };
            routes.push(Route::new(&mirror.owner, spec, Place::of(&spec.source, home, &workers.0), target.clone()));
            targets.insert(workers, target);
        }
    }
    Ok(routes)
}

/// It is no cluster at all if there are no such workers.
async fn target(io: &Reader, options: &Options, namespace: &str, name: &str) -> Result<Place, ApiError> {
    if !options.watches(namespace) {
        return Ok(Place::default());
    }
    let Some((owner, connect)) = Owner::read(io, Kind::KafkaConnect, namespace, name).await? else {
        return Ok(Place::default());
    };
    let (mut existing, accepted) = (Existing::new(io, &owner), owner.layout().accepted_spec());
    existing.look_up(io, vec![(Kind::ConfigMap, accepted.clone())]).await?;
    let intent = existing.json_file::<Value>(&accepted, ACCEPTED_FILE).unwrap_or_default();
    Ok(cluster_of(&connect, &intent["spec"], namespace))
}

/// Anyone can name any cluster in a spec, so only the accepted one counts.
fn cluster_of(connect: &Value, accepted: &Value, namespace: &str) -> Place {
    if connect["status"]["identity"].is_null() {
        return Place::default();
    }
    let mut place = Place::of(&decode::<ClusterAccess>(accepted).unwrap_or_default(), namespace, namespace);
    place.add_addresses(connect["status"]["bootstrapServers"].as_str().unwrap_or_default(), namespace);
    place
}

#[test]
fn workers_write_only_to_the_cluster_that_was_accepted() {
    use serde_json::json;

    let [east, west] = ["east", "west"].map(|name| json!({"cluster": {"name": name, "namespace": "kafka"}}));
    let place = Place::of(&decode::<ClusterAccess>(&east).unwrap(), "dr", "dr");
    let (refused, running) = (json!({"observedGeneration": 1}), json!({"identity": {"groupId": "g"}}));
    for (spec, accepted, status, is_east) in [
        (&east, &east, &Value::Null, false),
        (&east, &east, &refused, false),
        (&east, &east, &running, true),
        (&east, &west, &running, false),
        (&west, &east, &running, true),
    ] {
        let found = cluster_of(&json!({"spec": spec, "status": status}), accepted, "dr");
        assert_eq!(found.is(&place), is_east, "{spec} {accepted} {status}");
    }
}
