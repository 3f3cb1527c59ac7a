//! Checks that each ready node has joined the cluster, and reads the cluster's state from one of them.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use quorate_api::Scheme;
use quorate_planner::NodeId;
use quorate_planner::app::App;

use crate::kinds::app::api::{Access, Api};
use crate::kinds::app::profile::View;
use crate::kinds::app::snapshot::AppSnapshot;
use crate::kinds::app::systems::profile_of;
use crate::nodes::node::Node;
use crate::nodes::revision::RevisionPart;
use crate::nodes::rolling_restart::allows_unprotected;
use crate::ports::http::HttpError;
use crate::reader::Reader;

const MOST_AT_ONCE: usize = 32;

pub struct AppObservation {
    pub app: App,
    /// The cluster's state, and the node that it was read from. Changes are sent to that node too.
    pub source: Option<(Api, View)>,
}

pub async fn observe(
    io: &Reader,
    snapshot: &AppSnapshot<'_>,
    (scheme, port): (Scheme, u16),
    access: &Result<Access, String>,
) -> AppObservation {
    let profile = profile_of(snapshot.spec().system);
    let scheme = if scheme == Scheme::Https { "https" } else { "http" };
    let greet = |id: NodeId| async move {
        let base = format!("{scheme}://{}:{port}", snapshot.set().host(id));
        let (pool, domain) = (snapshot.set().layout(), snapshot.set().node_spec.domain.clone());
        let mut api = Api { base, access: access.clone().map_err(|cure| (None, cure))?, pool, domain };
        profile.greet(&*io.http, &mut api).await.map(|()| api).map_err(|error| (Some(error.clone()), explain(error)))
    };
    let running: Vec<NodeId> = snapshot.sets.nodes.values().filter(|node| node.serves()).map(|node| node.id).collect();
    let greetings = stream::iter(running).map(|id| async move { (id, greet(id).await) });
    let greetings: BTreeMap<NodeId, Result<Api, (Option<HttpError>, String)>> =
        greetings.buffer_unordered(MOST_AT_ONCE).collect().await;
    let answers: BTreeMap<_, _> =
        greetings.iter().map(|(id, api)| (*id, api.as_ref().map(drop).map_err(|(_, cause)| cause.clone()))).collect();
    let unresponsive = greetings.iter().filter(|(_, api)| matches!(api, Err((Some(HttpError::Unanswered), _))));
    let unresponsive = unresponsive.map(|(id, _)| *id).collect();

    // A node that has just restarted is the last choice, since it may have joined another cluster, or none.
    let greeted = greetings.into_iter().filter_map(|(id, api)| Some((snapshot.down.contains(&id), api.ok()?)));
    let source = match greeted.min_by_key(|(is_down, _)| *is_down).map(|(_, api)| api) {
        Some(api) => profile.observe(&*io.http, &api).await.map(|view| (api, view)).map_err(explain),
        None => {
            Err(answers.values().find_map(|answer| answer.clone().err()).unwrap_or_else(|| "no node is ready".into()))
        }
    };
    let has_new_image = |node: &&Node<'_>| !node.is_outdated_in(RevisionPart::Image);
    let (upgraded, behind): (Vec<&Node<'_>>, Vec<_>) =
        snapshot.sets.nodes.values().filter(|node| node.pod.is_some()).partition(has_new_image);
    let app = App {
        upgraded: upgraded.iter().filter(|_| !behind.is_empty()).map(|node| node.id).collect(),
        wanted: snapshot.desired.wanted.clone(),
        answers,
        unresponsive,
        cluster: source.as_ref().map(|(_, view)| view.cluster.clone()).map_err(String::clone),
        allow_unprotected: allows_unprotected(snapshot.spec().set.restarts.as_ref(), snapshot.desired.wanted.len()),
    };
    AppObservation { app, source: source.ok() }
}

fn explain(error: HttpError) -> String {
    match error {
        HttpError::Status(401 | 403) => {
            format!("{error}: set spec.health.credentialsSecret to a user who may read the cluster's state")
        }
        HttpError::Unanswered => format!("{error}; if that lasts, check spec.health.scheme"),
        _ => error.to_string(),
    }
}
