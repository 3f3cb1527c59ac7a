//! Checks that each ready node has joined the cluster, and reads the cluster's state from one of them.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use quorate_api::Scheme;
use quorate_planner::NodeId;
use quorate_planner::app::App;

use crate::kinds::app::api::{Access, Api};
use crate::kinds::app::profile::{Greeting, Stock, View};
use crate::kinds::app::snapshot::AppSnapshot;
use crate::kinds::app::systems::profile_of;
use crate::kinds::app::{ensemble, queues};
use crate::nodes::node::Node;
use crate::nodes::revision::RevisionPart;
use crate::nodes::rolling_restart::allows_unprotected;
use crate::ports::http::HttpError;
use crate::reader::Reader;

const MOST_AT_ONCE: usize = 32;

/// The error, if a request was sent, and what the user is told.
type Failure = (Option<HttpError>, String);

pub struct AppObservation {
    pub app: App,
    /// The cluster's state, and the node that it was read from. Changes are sent to that node too.
    pub source: Option<(Api, View)>,
}

/// `last_leader` is the one in the status.
pub async fn observe(
    io: &Reader,
    snapshot: &AppSnapshot<'_>,
    (scheme, port): (Scheme, u16),
    access: &Result<Access, String>,
    last_leader: Option<NodeId>,
) -> AppObservation {
    let profile = profile_of(snapshot.spec().system);
    let explain = |error: HttpError| explanation(error, &profile.stock());
    let scheme = if scheme == Scheme::Https { "https" } else { "http" };
    let greet = |id: NodeId| async move {
        let base = format!("{scheme}://{}:{port}", snapshot.set().host(id));
        let (pool, domain) = (snapshot.set().layout(), snapshot.set().node_spec.domain.clone());
        let mut api = Api { base, access: access.clone().map_err(|cure| (None, cure))?, pool, domain };
        let greeting = profile.greet(&*io.http, &mut api).await;
        greeting.map(|greeting| (greeting, api)).map_err(|error| (Some(error.clone()), explain(error)))
    };
    let running: Vec<NodeId> = snapshot.sets.nodes.values().filter(|node| node.serves()).map(|node| node.id).collect();
    let greetings = stream::iter(running).map(|id| async move { (id, greet(id).await) });
    let greetings: BTreeMap<NodeId, Result<(Greeting, Api), Failure>> =
        greetings.buffer_unordered(MOST_AT_ONCE).collect().await;
    let answers: BTreeMap<_, _> =
        greetings.iter().map(|(id, api)| (*id, api.as_ref().map(drop).map_err(|(_, cause)| cause.clone()))).collect();
    let unresponsive = greetings.iter().filter(|(_, api)| matches!(api, Err((Some(HttpError::Unanswered), _))));
    let unresponsive = unresponsive.map(|(id, _)| *id).collect();
    let unhealthy = greetings.iter().filter(|(_, api)| matches!(api, Err((Some(HttpError::Status(503)), _))));
    let locked_out = ensemble::locked_out(snapshot, unhealthy.map(|(id, _)| *id).collect());
    let recovering = greetings.iter().filter(|(_, greeted)| matches!(greeted, Ok((Greeting::Recovering, _))));
    let recovering = recovering.map(|(id, _)| *id).collect();

    // A node that has just restarted is the last choice, since it may have joined another cluster, or none.
    let greeted = greetings.into_iter().filter_map(|(id, api)| Some((snapshot.down.contains(&id), api.ok()?)));
    let chosen = greeted.min_by_key(|(is_down, (greeting, _))| (*is_down, *greeting)).map(|(_, (_, api))| api);
    let mut source = match chosen {
        Some(api) => profile.observe(&*io.http, &api).await.map(|view| (api, view)).map_err(explain),
        None => {
            Err(answers.values().find_map(|answer| answer.clone().err()).unwrap_or_else(|| "no node is ready".into()))
        }
    };
    if let Ok((_, view)) = &mut source {
        view.cluster.recovering = recovering;
        view.cluster.data_held = queues::held(snapshot, view);
        // The leader only decides the order of restarts, so the last one is good enough if it cannot be read.
        view.cluster.leader = view.cluster.leader.or(last_leader.filter(|id| view.cluster.members.contains(id)));
    }
    let has_new_image = |node: &&Node<'_>| !node.is_outdated_in(RevisionPart::Image);
    let (upgraded, behind): (Vec<&Node<'_>>, Vec<_>) =
        snapshot.sets.nodes.values().filter(|node| node.pod.is_some()).partition(has_new_image);
    let app = App {
        upgraded: upgraded.iter().filter(|_| !behind.is_empty()).map(|node| node.id).collect(),
        wanted: snapshot.desired.wanted.clone(),
        answers,
        unresponsive,
        locked_out,
        cluster: source.as_ref().map(|(_, view)| view.cluster.clone()).map_err(String::clone),
        allow_unprotected: allows_unprotected(snapshot.spec().set.restarts.as_ref(), snapshot.desired.wanted.len()),
    };
    AppObservation { app, source: source.ok() }
}

fn explanation(error: HttpError, stock: &Stock) -> String {
    match error {
        HttpError::Status(401 | 403) => format!("{error}: {}", stock.how_to_authorize),
        HttpError::LoginRefused => format!(
            "{error}: correct the Secret in spec.health.credentialsSecret. Until it changes, it is tried only now and then, so that the account is not locked"
        ),
        HttpError::Unanswered => format!("{error}; if that lasts, check spec.health.scheme"),
        _ => error.to_string(),
    }
}
