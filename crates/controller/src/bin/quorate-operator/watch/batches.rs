//! What triggers the reconcile of a cluster's topics, or of its users.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use futures::future::ready;
use futures::{StreamExt, stream};
use kube::api::DynamicObject;
use kube::runtime::watcher::Event;
use kube::{Api, ResourceExt};
use quorate_api::{StatusReason, keys};
use quorate_controller::Controller;
use serde_json::json;

use super::schedule::{Job, Priority, Trigger};
use super::{Triggers, events, paged};

/// Keeps only a hash of the fields that matter, so that a reconcile's own status writes do not trigger it again.
pub(super) fn triggers(api: Api<DynamicObject>, controllers: &'static [Controller]) -> Triggers<'static> {
    let (mut known, hasher) = (HashMap::new(), RandomState::new());
    let news = move |event| {
        let (object, is_gone) = match event {
            Event::Apply(object) | Event::InitApply(object) => (object, false),
            Event::Delete(object) => (object, true),
            Event::Init => {
                known.clear();
                return None;
            }
            Event::InitDone => return None,
        };
        let DynamicObject { metadata, data, .. } = &object;
        let (named, status) = (&data["spec"]["cluster"], &data["status"]);
        // Only topics and users have `spec.cluster`, so this is a `KafkaCluster`.
        let running = named.is_null().then(|| {
            let conditions = status["conditions"].as_array().into_iter().flatten();
            let holding: Vec<_> = conditions.map(|condition| &condition["status"]).collect();
            let blockers = status["blockers"].as_array().into_iter().flatten();
            let lost_users: Vec<_> =
                blockers.filter(|blocker| blocker["reason"] == json!(StatusReason::RestoringUsers)).collect();
            json!([
                status["observedGeneration"],
                status["activeController"],
                status["listeners"],
                status["awaitsAcls"],
                status["enforcesAcls"],
                holding,
                lost_users
            ])
        });
        let (uid, state) = (
            hasher.hash_one(&metadata.uid),
            hasher.hash_one((metadata.generation, object.annotations().get(keys::ADOPT), running)),
        );
        let earlier = if is_gone { known.remove(&uid) } else { known.insert(uid, state) };
        let namespace = named["namespace"].as_str().map(str::to_owned).or(object.namespace())?;
        let cluster = named["name"].as_str().map_or_else(|| object.name_any(), str::to_owned);
        (is_gone || earlier != Some(state)).then_some((namespace, cluster))
    };
    let batches = move |(namespace, name): (String, String)| {
        let job = move |&controller| Job { controller, namespace: namespace.clone(), name: name.clone() };
        stream::iter(controllers).map(job).map(|job| Trigger::One(job, Priority::InTurn))
    };
    events(api, paged()).map(news).filter_map(ready).flat_map(batches).boxed_local()
}
