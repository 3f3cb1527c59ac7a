//! When a pass runs. Watches carry metadata only and are mere triggers: a pass reads all that it needs afresh.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{FutureExt, StreamExt};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Service};
use kube::core::PartialObjectMeta;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use quorate_api::{KafkaCluster, keys};
use quorate_controller::world::World;
use quorate_controller::{Options, Outcome, kafka};
use tracing::Instrument;

const SOONEST: Duration = Duration::from_millis(250);
const LATEST: Duration = Duration::from_secs(10);

/// Metadata always decodes, so one malformed resource cannot end the watch on all the others.
type Cluster = PartialObjectMeta<KafkaCluster>;

struct Context {
    world: World,
    options: Options,
    resync: Duration,
    /// What each unsettled resource waits for, and since when.
    waits: Mutex<HashMap<ObjectRef<Cluster>, (String, Instant)>>,
}

pub async fn run(client: Client, world: World, options: Options, namespaces: &[String], resync: Duration) {
    let context = Arc::new(Context { world, options, resync, waits: Mutex::default() });
    let scopes: Vec<Option<&str>> =
        if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(|name| Some(name.trim())).collect() };
    let watch = |namespace| {
        let ours = watcher::Config::default().labels(&format!("{}=KafkaCluster", keys::KIND));
        Controller::new(metadata::<KafkaCluster>(&client, namespace), watcher::Config::default())
            .with_config(controller::Config::default().debounce(Duration::from_millis(50)))
            .watches(metadata::<Pod>(&client, namespace), ours.clone(), cluster_of)
            .watches(metadata::<StatefulSet>(&client, namespace), ours.clone(), cluster_of)
            .watches(metadata::<ConfigMap>(&client, namespace), ours.clone(), cluster_of)
            .watches(metadata::<Service>(&client, namespace), ours, cluster_of)
            .run(
                |cluster, context| reconcile(cluster, context).map(Ok::<_, Infallible>).boxed(),
                |_, never, _| match *never {},
                context.clone(),
            )
            .for_each(async |result| {
                if let Err(controller::Error::QueueError(error)) = result {
                    tracing::warn!("a watch failed, and will be tried again: {error}");
                }
            })
    };
    join_all(scopes.into_iter().map(watch)).await;
}

fn metadata<K>(client: &Client, namespace: Option<&str>) -> Api<PartialObjectMeta<K>>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Debug,
{
    namespace.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
}

fn cluster_of<K: Resource>(child: PartialObjectMeta<K>) -> Option<ObjectRef<Cluster>> {
    Some(ObjectRef::new(child.metadata.labels.as_ref()?.get(keys::CLUSTER)?).within(child.metadata.namespace.as_ref()?))
}

async fn reconcile(cluster: Arc<Cluster>, context: Arc<Context>) -> Action {
    let (namespace, name) = (cluster.namespace().unwrap_or_default(), cluster.name_any());
    let span = tracing::info_span!("pass", cluster = format!("{namespace}/{name}"));
    let outcome = kafka::pass(&context.world, &context.options, &namespace, &name)
        .instrument(span.clone())
        .await
        .unwrap_or_else(|error| {
            // A conflict only means that the resource changed during the pass.
            if !error.is_conflict() {
                span.in_scope(|| tracing::warn!("the pass failed: {error}"));
            }
            Outcome::Waiting(error.to_string())
        });

    let mut waits = context.waits.lock().unwrap_or_else(PoisonError::into_inner);
    let key = ObjectRef::from_obj(&*cluster);
    let earlier = waits.remove(&key);
    match outcome {
        Outcome::Gone => Action::await_change(),
        Outcome::Settled => Action::requeue(context.resync),
        // The longer nothing moves, the less often it is worth a look.
        Outcome::Waiting(what) => {
            let since = earlier.filter(|(earlier, _)| *earlier == what).map_or_else(Instant::now, |(_, since)| since);
            waits.insert(key, (what, since));
            Action::requeue((since.elapsed() / 10).clamp(SOONEST, LATEST))
        }
    }
}
