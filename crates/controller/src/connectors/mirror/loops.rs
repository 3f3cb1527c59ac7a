//! Refuses a mirror that would close a loop with others, in whichever namespace and on whichever workers.

use std::collections::BTreeMap;

use quorate_api::{ClusterAccess, KafkaConnectSpec, StatusReason};
use serde_json::Value;

use crate::conditions::{Phase, notice};
use crate::connectors::mirror::resource::Resource;
use crate::connectors::mirror::route::{Place, Route};
use crate::connectors::mirror::standing::{counts_against, was_started};
use crate::engine::accepted::Intent;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

/// It goes by the others' specs, so of two mirrors that are made at once, at least one sees the other.
pub async fn check(io: &Reader, options: &Options, mirror: &Resource, own: &Route) -> Result<(), Phase> {
    let unread =
        |error| notice(StatusReason::NotObserved, format!("cannot check the other mirrors for a loop: {error}"));
    let mut others = routes(io, options, mirror).await.map_err(|error| Phase::Reconciling(unread(error)))?;
    others.retain(|route| route.mirror != own.mirror);
    verdict(own, others)
}

fn verdict(own: &Route, mut others: Vec<Route>) -> Result<(), Phase> {
    let Some(possible) = own.loop_through(&others).map(|path| path.join(" and ")) else { return Ok(()) };
    others.retain(|route| route.target.is_some());
    let Some(path) = own.loop_through(&others) else {
        let why = format!(
            "its records may come back through the KafkaMirror {possible}, where a KafkaConnect's accepted spec cannot \
             be read: see the status of that KafkaConnect, or delete its mirror"
        );
        return Err(Phase::Reconciling(notice(StatusReason::NotObserved, why)));
    };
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
                Some(known) => Option::clone(known),
                None => match target(io, options, &workers.0, &workers.1).await {
                    // As above: a mirror can name workers in such a namespace.
                    Err(ApiError::Refused { code: 403, .. }) if !scope.is_empty() => None,
                    place => place?,
                },
            };
            targets.insert(workers.clone(), target.clone());
            // It cannot start on workers that cannot be read, and anyone can name such workers.
            if target.is_some() || was_started(&mirror) {
                routes.push(Route::new(&mirror.owner, spec, Place::of(&spec.source, home, &workers.0), target));
            }
        }
    }
    Ok(routes)
}

/// It is no cluster at all if there are no such workers, and `None` if it cannot be read.
async fn target(io: &Reader, options: &Options, namespace: &str, name: &str) -> Result<Option<Place>, ApiError> {
    if !options.watches(namespace) {
        return Ok(Some(Place::default()));
    }
    let Some((owner, connect)) = Owner::read(io, Kind::KafkaConnect, namespace, name).await? else {
        return Ok(Some(Place::default()));
    };
    let mut existing = Existing::new(io, &owner);
    existing.look_up(io, vec![(Kind::ConfigMap, owner.layout().accepted_spec())]).await?;
    let accepted = Intent::<KafkaConnectSpec>::accepted(&existing, &owner).map(|intent| intent.spec.access);
    Ok(cluster_of(&connect["status"], accepted.as_ref(), namespace))
}

/// Anyone can name any cluster in a spec, so only the accepted one counts.
fn cluster_of(status: &Value, accepted: Option<&ClusterAccess>, namespace: &str) -> Option<Place> {
    if status["identity"].is_null() {
        return Some(Place::default());
    }
    let mut place = Place::of(accepted?, namespace, namespace);
    place.add_addresses(status["bootstrapServers"].as_str().unwrap_or_default(), namespace);
    Some(place)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::connectors::mirror::sample::spec;

    fn access(name: &str) -> ClusterAccess {
        serde_json::from_value(json!({"cluster": {"name": name, "namespace": "kafka"}})).unwrap()
    }

    fn place(name: &str) -> Place {
        Place::of(&access(name), "dr", "dr")
    }

    #[test]
    fn workers_write_only_to_the_cluster_that_was_accepted() {
        let (refused, running) = (json!({"observedGeneration": 1}), json!({"identity": {"groupId": "g"}}));
        for (accepted, status, is_east) in [
            (Some("east"), &Value::Null, Some(false)),
            (Some("east"), &refused, Some(false)),
            (None, &refused, Some(false)),
            (Some("east"), &running, Some(true)),
            (Some("west"), &running, Some(false)),
            (None, &running, None),
        ] {
            let found = cluster_of(status, accepted.map(access).as_ref(), "dr");
            assert_eq!(found.map(|found| found.is(&place("east"))), is_east, "{accepted:?} {status}");
        }
    }

    #[test]
    fn a_loop_is_refused_and_one_that_cannot_be_ruled_out_is_waited_for() {
        let route = |name: &str, source: &str, target: Option<&str>| {
            let mirror = Owner::new(Kind::KafkaMirror, "dr", name, "uid");
            Route::new(&mirror, &spec(json!({})), place(source), target.map(place))
        };
        let own = route("own", "east", Some("west"));
        let (back, unread) = (|| route("back", "west", Some("east")), || route("unread", "west", None));

        assert!(verdict(&own, vec![route("elsewhere", "north", None)]).is_ok());
        let waits = verdict(&own, vec![unread()]);
        assert!(matches!(waits, Err(Phase::Reconciling(it)) if it.message.contains("dr/unread")));
        let refused = verdict(&own, vec![back(), unread()]);
        assert!(matches!(refused, Err(Phase::Stalled(it)) if it.message.contains("dr/back")));
    }
}
