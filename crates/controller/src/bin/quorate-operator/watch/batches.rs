//! When the topics of a cluster, or its users, get a pass. Theirs is due even if the cluster does not exist, so kube's
//! `Controller` will not do.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, ready};
use futures::stream::{self, BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use quorate_api::{KafkaCluster, KafkaTopic, KafkaUser};
use quorate_controller::kafka::batch::{topics, users};
use serde_json::json;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

use super::Operator;

/// Resources come in bursts.
const GATHERING: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// A pass that takes longer, as on a cluster that hangs, keeps no other waiting.
const LONGEST_TURN: Duration = Duration::from_secs(1);
const PAGE: u32 = 100;

static UNDER_WAY: Semaphore = Semaphore::const_new(8);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Members {
    Topics,
    Users,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Batch {
    members: Members,
    namespace: String,
    cluster: String,
}

pub(super) async fn run(client: Client, scopes: BTreeSet<Option<String>>, operator: Arc<Operator>) {
    let kinds: [(_, &[_]); 3] = [
        (ApiResource::erase::<KafkaCluster>(&()), &[Members::Topics, Members::Users]),
        (ApiResource::erase::<KafkaTopic>(&()), &[Members::Topics]),
        (ApiResource::erase::<KafkaUser>(&()), &[Members::Users]),
    ];
    let mut watches = Vec::new();
    for (scope, (kind, members)) in scopes.iter().flat_map(|scope| kinds.each_ref().map(|kind| (scope, kind))) {
        let api = match scope {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, kind),
            None => Api::all_with(client.clone(), kind),
        };
        watches.push(triggers(api, members));
    }
    let mut triggers = stream::select_all(watches);
    let mut bells = HashMap::<Batch, Arc<Notify>>::new();
    let mut running = FuturesUnordered::<BoxFuture<'static, Batch>>::new();
    loop {
        let due = tokio::select! {
            Some(batch) = triggers.next() => batch,
            Some(ended) = running.next() => match bells.remove(&ended).and_then(|bell| bell.notified().now_or_never()) {
                // It rang during the last pass.
                Some(()) => ended,
                None => continue,
            },
            else => return,
        };
        if let Some(bell) = bells.get(&due) {
            bell.notify_one();
        } else {
            let bell = bells.entry(due.clone()).or_default().clone();
            running.push(keep(due, bell, operator.clone()).boxed());
        }
    }
}

/// Runs passes until there is nothing to keep.
async fn keep(batch: Batch, bell: Arc<Notify>, operator: Arc<Operator>) -> Batch {
    let Batch { members, namespace, cluster } = &batch;
    let (world, options) = (&operator.world, &operator.options);
    for round in 0.. {
        sleep(GATHERING).await;
        let permit = UNDER_WAY.acquire().await;
        // This pass will see what has rung so far.
        bell.notified().now_or_never();
        let started = Instant::now();
        let pass = match members {
            Members::Topics => topics::pass(world, options, namespace, cluster).boxed(),
            Members::Users => users::pass(world, options, namespace, cluster, round).boxed(),
        };
        let mut attempt = operator.attempt(format!("{members:?}/{namespace}/{cluster}"), pass).boxed();
        let quick = timeout(LONGEST_TURN, &mut attempt).await;
        drop(permit);
        let Some(pause) = (if let Ok(pause) = quick { pause } else { attempt.await }) else { break };
        // A large batch does not take all of the thread, however often it is due.
        sleep(started.elapsed().min(LONGEST_REST)).await;
        drop(timeout(pause, bell.notified()).await);
    }
    batch
}

/// Nothing is kept of an object but a hash of what matters here. So a batch's own writes of status do not wake it.
fn triggers(api: Api<DynamicObject>, members: &'static [Members]) -> BoxStream<'static, Batch> {
    let (mut known, hasher) = (HashMap::new(), RandomState::new());
    let news = move |event| {
        let (object, is_gone) = match event {
            Ok(watcher::Event::Apply(object) | watcher::Event::InitApply(object)) => (object, false),
            Ok(watcher::Event::Delete(object)) => (object, true),
            Ok(watcher::Event::Init) => {
                known.clear();
                return None;
            }
            Ok(watcher::Event::InitDone) => return None,
            Err(error) => {
                tracing::warn!("a watch failed, and will be tried again: {error}");
                return None;
            }
        };
        let DynamicObject { metadata, data, .. } = &object;
        let (named, status) = (&data["spec"]["cluster"], &data["status"]);
        // A cluster names none.
        let running = named.is_null().then(|| {
            let conditions = status["conditions"].as_array().into_iter().flatten();
            let holding: Vec<_> = conditions.map(|condition| &condition["status"]).collect();
            json!([status["observedGeneration"], status["activeController"], status["listeners"], holding])
        });
        let (uid, state) = (hasher.hash_one(&metadata.uid), hasher.hash_one((metadata.generation, running)));
        let earlier = if is_gone { known.remove(&uid) } else { known.insert(uid, state) };
        let namespace = named["namespace"].as_str().map(str::to_owned).or(object.namespace())?;
        let cluster = named["name"].as_str().map_or_else(|| object.name_any(), str::to_owned);
        (is_gone || earlier != Some(state)).then_some((namespace, cluster))
    };
    let batches = move |(namespace, cluster): (String, String)| {
        stream::iter(members).map(move |&members| Batch {
            members,
            namespace: namespace.clone(),
            cluster: cluster.clone(),
        })
    };
    let events = watcher(api, watcher::Config::default().page_size(PAGE)).default_backoff();
    events.map(news).filter_map(ready).flat_map(batches).boxed()
}
