//! What triggers the reconcile of a cluster's topics or users, or of a `KafkaConnect`'s connectors.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use futures::future::ready;
use futures::{StreamExt, stream};
use kube::api::DynamicObject;
use kube::runtime::watcher::Event;
use kube::{Api, ResourceExt};
use quorate_api::{StatusReason, keys};
use quorate_controller::Controller;
use serde_json::{Value, json};

use super::schedule::{Job, Priority, Trigger};
use super::{Triggers, events, paged};

/// Keeps only a hash of the fields that matter, so that a reconcile's own status writes do not trigger it again.
/// `parent` is the field of the spec that names the batch. Without it, the resource is itself what a batch is named after.
pub(super) fn triggers(
    api: Api<DynamicObject>,
    parent: Option<&'static str>,
    controllers: &'static [Controller],
) -> Triggers<'static> {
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
        let (named, status) = (parent.map_or(&Value::Null, |parent| &data["spec"][parent]), &data["status"]);
        let running = parent.is_none().then(|| {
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
        let requests = [keys::ADOPT, keys::RESTART, keys::OFFSETS].map(|key| object.annotations().get(key));
        let (uid, state) = (hasher.hash_one(&metadata.uid), hasher.hash_one((metadata.generation, requests, running)));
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
