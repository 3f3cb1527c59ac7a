//! What triggers a reconcile. Watches keep no objects: a reconcile reads all that it needs afresh.

mod batches;
mod schedule;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::time::Duration;

use futures::future::ready;
use futures::stream::{self, LocalBoxStream};
use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::Node;
use kube::api::ApiResource;
use kube::core::{DynamicResourceScope, PartialObjectMeta};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Config, Event};
use kube::{Api, Client, Resource, ResourceExt};
use quorate_api::keys;
use quorate_controller::ports::kubernetes::Kind;
use quorate_controller::{Controller, DrainingNodes, Options, World};
use serde::de::DeserializeOwned;

use self::schedule::{Job, Operator, Priority, Trigger};

/// Small, since each page of a list is held in memory whole.
const PAGE: u32 = 50;

/// Metadata always decodes, so one malformed resource cannot end the watch on all the others.
type Meta = PartialObjectMeta;
type Triggers<'a> = LocalBoxStream<'a, Trigger>;

/// Optional watches, which need rights that the operator may not have been given.
pub struct Extras {
    pub nodes: bool,
    pub previews: bool,
}

pub async fn run(client: Client, world: World, options: Options, resync: Duration, extras: Extras) {
    let operator = Operator { world, options, resync };
    let Options { watched, namespace, .. } = &operator.options;
    let scopes = |also: Option<&String>| -> BTreeSet<Option<String>> {
        if watched.is_empty() { [None].into() } else { watched.iter().chain(also).cloned().map(Some).collect() }
    };
    let clusters =
        Vec::from_iter(Kind::CLUSTERS.iter().map(|(kind, target)| (kind.api_resource(), Controller::Cluster(*target))));
    let children = [
        Kind::Pod,
        Kind::StatefulSet,
        Kind::Deployment,
        Kind::ConfigMap,
        Kind::PersistentVolumeClaim,
        Kind::PodDisruptionBudget,
        Kind::Service,
        // Connect's workers wait for their credentials, and restart for new ones.
        Kind::KafkaUser,
    ]
    .map(Kind::api_resource);
    let members: [(_, _, &[_]); 6] = [
        (Kind::KafkaCluster, None, &[Controller::Topics, Controller::Users]),
        (Kind::KafkaTopic, Some("cluster"), &[Controller::Topics]),
        (Kind::KafkaUser, Some("cluster"), &[Controller::Users]),
        (Kind::KafkaConnect, None, &[Controller::Connectors]),
        (Kind::KafkaConnector, Some("connect"), &[Controller::Connectors]),
        (Kind::KafkaMirror, Some("connect"), &[Controller::Connectors]),
    ];

    let mut watches = Vec::new();
    for scope in scopes(None) {
        watches.extend(clusters.iter().map(|(kind, controller)| resources(api(&client, &scope, kind), *controller)));
        watches.extend(children.iter().map(|kind| owners(api(&client, &scope, kind), &clusters)));
        for (kind, parent, controllers) in members {
            watches.push(batches::triggers(api(&client, &scope, &kind.api_resource()), parent, controllers));
        }
    }
    for scope in scopes(Some(namespace)) {
        watches.push(overrides(api(&client, &scope, &Kind::OperandOverride.api_resource())));
        let previews = api(&client, &scope, &Kind::ChangePreview.api_resource());
        watches.extend(extras.previews.then(|| resources(previews, Controller::ChangePreview)));
    }
    watches.extend(extras.nodes.then(|| draining(Api::all(client), &operator.world.reader.draining)));
    operator.serve(stream::select_all(watches)).await;
}

fn api<K>(client: &Client, scope: &Option<String>, kind: &ApiResource) -> Api<K>
where
    K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
{
    match scope {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, kind),
        None => Api::all_with(client.clone(), kind),
    }
}

/// What a broken watch misses, the next resync finds.
fn events<K>(api: Api<K>, config: Config) -> impl Stream<Item = Event<K>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watcher::watcher(api, config).default_backoff().filter_map(|event| {
        ready(event.inspect_err(|error| tracing::warn!("a watch failed, and will be tried again: {error}")).ok())
    })
}

fn paged() -> Config {
    Config::default().page_size(PAGE)
}

/// A relist names every object at once, and most have not changed, so those get the lower priority.
fn touched(event: Event<Meta>) -> Option<(Meta, Priority)> {
    match event {
        Event::Apply(object) | Event::Delete(object) => Some((object, Priority::Promptly)),
        Event::InitApply(object) => Some((object, Priority::InTurn)),
        Event::Init | Event::InitDone => None,
    }
}

fn itself(event: Event<Meta>, controller: Controller) -> Option<Trigger> {
    let (object, priority) = touched(event)?;
    Some(Trigger::One(Job { controller, namespace: object.namespace()?, name: object.name_any() }, priority))
}

fn resources(api: Api<Meta>, controller: Controller) -> Triggers<'static> {
    events(api, paged()).filter_map(move |event| ready(itself(event, controller))).boxed_local()
}

fn owners(api: Api<Meta>, clusters: &[(ApiResource, Controller)]) -> Triggers<'_> {
    let kinds: Vec<&str> = clusters.iter().map(|(resource, _)| resource.kind.as_str()).collect();
    let ours = paged().labels(&format!("{} in ({})", keys::KIND, kinds.join(",")));
    let owner = move |event| {
        let (child, priority) = touched(event)?;
        let (kind, name) = (child.labels().get(keys::KIND)?, child.labels().get(keys::CLUSTER)?);
        let (_, controller) = clusters.iter().find(|(resource, _)| resource.kind == *kind && !name.is_empty())?;
        Some(Trigger::One(Job { controller: *controller, namespace: child.namespace()?, name: name.clone() }, priority))
    };
    events(api, ours).map(owner).filter_map(ready).boxed_local()
}

/// An override's status changes with each cluster that takes it, and must not wake all the others each time.
fn overrides(api: Api<Meta>) -> Triggers<'static> {
    let mut generations = HashMap::new();
    let triggers = move |event: Event<Meta>| {
        let edited = match &event {
            Event::Apply(seen) | Event::InitApply(seen) => {
                generations.insert(seen.uid(), seen.metadata.generation) != Some(seen.metadata.generation)
            }
            Event::Delete(gone) => generations.remove(&gone.uid()).is_some(),
            Event::Init | Event::InitDone => false,
        };
        stream::iter(
            itself(event, Controller::OperandOverride).into_iter().chain(edited.then_some(Trigger::AllClusters)),
        )
    };
    events(api, paged()).flat_map(triggers).boxed_local()
}

/// Fires when a Kubernetes node is cordoned or tainted for removal, and when that ends.
fn draining(api: Api<Node>, draining: &DrainingNodes) -> Triggers<'_> {
    let is_news = |event| match event {
        Event::Apply(node) | Event::InitApply(node) => draining.note(&node),
        Event::Delete(node) => draining.forget(&node.name_any()),
        Event::Init | Event::InitDone => false,
    };
    // Nodes are large.
    let events = events(api, Config::default().page_size(PAGE / 2));
    events.filter_map(move |event| ready(is_news(event).then_some(Trigger::AllClusters))).boxed_local()
}
