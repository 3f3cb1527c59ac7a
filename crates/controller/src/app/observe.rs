//! Asking an app's nodes how they are.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use quorate_api::Scheme;
use quorate_planner::NodeId;
use quorate_planner::app::App;

use super::Scene;
use super::api::{Access, Api};
use super::profile::{self, View};
use crate::nodeset::node::Node;
use crate::nodeset::roll;
use crate::world::HttpError;

const MOST_AT_ONCE: usize = 32;

pub(super) struct Observation<'a> {
    pub app: App,
    /// The node that gave the view.
    pub source: Option<(Api<'a>, View)>,
}

pub(super) async fn observe<'a>(
    scene: &Scene<'a>,
    (scheme, port): (Scheme, u16),
    access: &Result<Access, String>,
) -> Observation<'a> {
    let profile = profile::of(scene.spec.system);
    let scheme = if scheme == Scheme::Https { "https" } else { "http" };
    let greet = |id: NodeId| async move {
        let base = format!("{scheme}://{}:{port}", scene.set.host(id));
        let (http, domain) = (&*scene.world.http, scene.set.node_spec.domain.as_str());
        let mut api =
            Api { http, base, access: access.clone().map_err(|cure| (None, cure))?, set: scene.set.name(), domain };
        profile.greet(&mut api).await.map(|()| api).map_err(|error| (Some(error.clone()), explain(error)))
    };
    let running: Vec<NodeId> = scene.fleet.nodes.values().filter(|node| node.serves()).map(|node| node.id).collect();
    let greetings = stream::iter(running).map(|id| async move { (id, greet(id).await) });
    let greetings: BTreeMap<NodeId, Result<Api<'a>, (Option<HttpError>, String)>> =
        greetings.buffer_unordered(MOST_AT_ONCE).collect().await;
    let answers: BTreeMap<_, _> =
        greetings.iter().map(|(id, api)| (*id, api.as_ref().map(drop).map_err(|(_, cause)| cause.clone()))).collect();
    let unresponsive = greetings.iter().filter(|(_, api)| matches!(api, Err((Some(HttpError::Unanswered), _))));
    let unresponsive = unresponsive.map(|(id, _)| *id).collect();

    // Not the node that has just restarted, which may have joined another cluster, or be alone.
    let greeted = greetings.into_iter().filter_map(|(id, api)| Some((scene.down.contains(&id), api.ok()?)));
    let source = match greeted.min_by_key(|(is_down, _)| *is_down).map(|(_, api)| api) {
        Some(api) => profile.observe(&api).await.map(|view| (api, view)).map_err(explain),
        None => {
            Err(answers.values().find_map(|answer| answer.clone().err()).unwrap_or_else(|| "no node is ready".into()))
        }
    };
    let has_new_image = |node: &&Node<'_>| node.outdated_parts().iter().all(|part| part != "image");
    let (upgraded, behind): (Vec<&Node<'_>>, Vec<_>) =
        scene.fleet.nodes.values().filter(|node| node.pod.is_some()).partition(has_new_image);
    let app = App {
        upgraded: upgraded.iter().filter(|_| !behind.is_empty()).map(|node| node.id).collect(),
        wanted: scene.wanted.clone(),
        answers,
        unresponsive,
        cluster: source.as_ref().map(|(_, view)| view.cluster.clone()).map_err(String::clone),
        allow_unprotected: roll::allows_unprotected(scene.spec.set.restarts.as_ref(), scene.wanted.len()),
    };
    Observation { app, source: source.ok() }
}

fn explain(error: HttpError) -> String {
    match error {
        HttpError::Status(401 | 403) => format!("{error}: name a user who may ask in spec.health.credentialsSecret"),
        HttpError::Unanswered => format!("{error}; if that lasts, check spec.health.scheme"),
        _ => error.to_string(),
    }
}
