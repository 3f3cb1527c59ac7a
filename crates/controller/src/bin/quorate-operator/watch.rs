//! When a pass runs. Watches carry metadata only and are mere triggers: a pass reads all that it needs afresh.

mod batches;

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, join_all};
use futures::{FutureExt, StreamExt};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{ConfigMap, Node, PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::core::PartialObjectMeta;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use quorate_api::{KafkaCluster, OperandOverride, StatefulApp, ZooKeeperEnsemble, keys};
use quorate_controller::world::{ApiError, World};
use quorate_controller::{Options, Outcome, app, kafka, overrides, zookeeper};
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;
use tracing::Instrument;

const SOONEST: Duration = Duration::from_millis(250);
const LATEST: Duration = Duration::from_secs(10);

/// Metadata always decodes, so one malformed resource cannot end the watch on all the others.
type Meta<K> = PartialObjectMeta<K>;
type Pass = for<'a> fn(&'a Operator, &'a str, &'a str) -> BoxFuture<'a, Result<Outcome, ApiError>>;

struct Operator {
    world: World,
    options: Options,
    resync: Duration,
    /// What each unsettled resource waits for, and since when.
    waits: Mutex<HashMap<String, (String, Instant)>>,
    /// Fires when an override is made, edited or deleted, and when a Kubernetes node is closed or opened.
    edits: watch::Sender<()>,
}

pub async fn run(client: Client, world: World, options: Options, resync: Duration, watch_nodes: bool) {
    let operator =
        Arc::new(Operator { world, options, resync, waits: Mutex::default(), edits: watch::Sender::default() });
    let Options { watched, namespace, .. } = &operator.options;
    let scopes = |also: Option<&String>| -> BTreeSet<Option<String>> {
        if watched.is_empty() { [None].into() } else { watched.iter().chain(also).cloned().map(Some).collect() }
    };

    let clusters = scopes(None).into_iter().flat_map(|namespace| {
        [
            clusters::<KafkaCluster>(&client, &namespace, &operator, |operator, namespace, name| {
                kafka::pass(&operator.world, &operator.options, namespace, name).boxed()
            }),
            clusters::<StatefulApp>(&client, &namespace, &operator, |operator, namespace, name| {
                app::pass(&operator.world, &operator.options, namespace, name).boxed()
            }),
            clusters::<ZooKeeperEnsemble>(&client, &namespace, &operator, |operator, namespace, name| {
                zookeeper::pass(&operator.world, &operator.options, namespace, name).boxed()
            }),
        ]
    });
    let overrides = scopes(Some(namespace)).into_iter().map(|namespace| {
        let controller = Controller::new(metadata::<OperandOverride>(&client, &namespace), watcher::Config::default());
        drive(controller, operator.clone(), |operator, namespace, name| {
            overrides::status::pass(&operator.world, &operator.options, namespace, name).boxed()
        })
    });
    let edits = scopes(Some(namespace))
        .into_iter()
        .map(|namespace| report_edits(metadata(&client, &namespace), operator.clone()).boxed());
    let batches = batches::run(client.clone(), scopes(None), operator.clone()).boxed();
    let hosts = watch_nodes.then(|| follow_hosts(Api::all(client.clone()), operator.clone()).boxed());
    join_all(clusters.chain(overrides).chain(edits).chain(hosts).chain([batches]).collect::<Vec<_>>()).await;
}

/// For a kind that runs nodes.
fn clusters<K>(
    client: &Client,
    namespace: &Option<String>,
    operator: &Arc<Operator>,
    pass: Pass,
) -> BoxFuture<'static, ()>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Send + Sync + 'static,
{
    let ours = watcher::Config::default().labels(&format!("{}={}", keys::KIND, K::kind(&())));
    let controller = Controller::new(metadata::<K>(client, namespace), watcher::Config::default())
        .watches(metadata::<Pod>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<StatefulSet>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<Deployment>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<ConfigMap>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<PersistentVolumeClaim>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<PodDisruptionBudget>(client, namespace), ours.clone(), cluster_of)
        .watches(metadata::<Service>(client, namespace), ours, cluster_of)
        .reconcile_all_on(WatchStream::from_changes(operator.edits.subscribe()));
    drive(controller, operator.clone(), pass)
}

/// An override's status changes with each cluster that takes it, and must not wake all the others each time.
async fn report_edits(api: Api<Meta<OperandOverride>>, operator: Arc<Operator>) {
    let mut generations = HashMap::new();
    let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let edited = match event {
            Ok(watcher::Event::Apply(seen) | watcher::Event::InitApply(seen)) => {
                generations.insert(seen.uid(), seen.metadata.generation) != Some(seen.metadata.generation)
            }
            Ok(watcher::Event::Delete(gone)) => generations.remove(&gone.uid()).is_some(),
            // What a broken watch misses, the next resync finds.
            _ => false,
        };
        if edited {
            operator.edits.send_replace(());
        }
    }
}

async fn follow_hosts(api: Api<Node>, operator: Arc<Operator>) {
    // Nodes are large, and a page is held whole.
    let mut events = watcher(api, watcher::Config::default().page_size(25)).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let is_news = match event {
            Ok(watcher::Event::Apply(node) | watcher::Event::InitApply(node)) => operator.world.hosts.note(&node),
            Ok(watcher::Event::Delete(node)) => operator.world.hosts.forget(&node.name_any()),
            Ok(_) => false,
            Err(error) => {
                tracing::warn!("the watch on nodes failed, and will be tried again: {error}");
                false
            }
        };
        if is_news {
            operator.edits.send_replace(());
        }
    }
}

fn drive<K>(controller: Controller<Meta<K>>, operator: Arc<Operator>, pass: Pass) -> BoxFuture<'static, ()>
where
    K: Resource<DynamicType = ()> + Clone + Debug + Send + Sync + 'static,
{
    let reconcile = move |resource: Arc<Meta<K>>, operator: Arc<Operator>| async move {
        let (namespace, name) = (resource.namespace().unwrap_or_default(), resource.name_any());
        Ok::<_, Infallible>(operator.reconcile(&K::kind(&()), &namespace, &name, pass).await)
    };
    let results = controller.with_config(controller::Config::default().debounce(Duration::from_millis(50))).run(
        reconcile,
        |_, never, _| match *never {},
        operator,
    );
    let log = |result| {
        if let Err(controller::Error::QueueError(error)) = result {
            tracing::warn!("a watch failed, and will be tried again: {error}");
        }
        std::future::ready(())
    };
    results.for_each(log).boxed()
}

fn metadata<K>(client: &Client, namespace: &Option<String>) -> Api<Meta<K>>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Debug,
{
    namespace.as_ref().map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

fn cluster_of<Child: Resource, K: Resource<DynamicType = ()>>(child: Meta<Child>) -> Option<ObjectRef<Meta<K>>> {
    Some(ObjectRef::new(child.metadata.labels.as_ref()?.get(keys::CLUSTER)?).within(child.metadata.namespace.as_ref()?))
}

impl Operator {
    async fn reconcile(&self, kind: &str, namespace: &str, name: &str, pass: Pass) -> Action {
        let pause = self.attempt(format!("{kind}/{namespace}/{name}"), pass(self, namespace, name)).await;
        pause.map_or_else(Action::await_change, Action::requeue)
    }

    /// Runs a pass, and says when the next is due, if nothing calls for it sooner.
    async fn attempt(&self, key: String, pass: BoxFuture<'_, Result<Outcome, ApiError>>) -> Option<Duration> {
        let span = tracing::info_span!("pass", resource = key);
        let outcome = pass.instrument(span.clone()).await.unwrap_or_else(|error| {
            // A conflict only means that something changed during the pass.
            if !error.is_conflict() {
                span.in_scope(|| tracing::warn!("the pass failed: {error}"));
            }
            Outcome::Waiting(error.to_string())
        });

        let mut waits = self.waits.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = waits.remove(&key);
        match outcome {
            Outcome::Gone => None,
            Outcome::Settled => Some(self.resync),
            // The longer nothing moves, the less often it is worth a look.
            Outcome::Waiting(what) => {
                let since =
                    earlier.filter(|(earlier, _)| *earlier == what).map_or_else(Instant::now, |(_, since)| since);
                waits.insert(key, (what, since));
                Some((since.elapsed() / 10).clamp(SOONEST, LATEST))
            }
        }
    }
}
