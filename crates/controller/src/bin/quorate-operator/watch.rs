//! What calls for a pass. Watches are mere triggers, and keep no objects: a pass reads all that it needs afresh.

mod batches;
mod schedule;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::time::Duration;

use futures::future::ready;
use futures::stream::{self, LocalBoxStream};
use futures::{Stream, StreamExt};
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{ConfigMap, Node, PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::ApiResource;
use kube::core::{DynamicResourceScope, PartialObjectMeta};
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use quorate_api::{
    ChangePreview, KafkaCluster, KafkaTopic, KafkaUser, OperandOverride, StatefulApp, ZooKeeperEnsemble, keys,
};
use quorate_controller::Options;
use quorate_controller::world::{Hosts, World};
use serde::de::DeserializeOwned;

use self::schedule::{Due, Job, Operator, Subject, Trigger};

/// A page is held whole.
const PAGE: u32 = 50;

/// Metadata always decodes, so one malformed resource cannot end the watch on all the others.
type Meta = PartialObjectMeta;
type Triggers<'a> = LocalBoxStream<'a, Trigger>;

/// What needs rights that an operator may lack.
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
    let clusters = [
        (kind::<KafkaCluster>(), Subject::KafkaCluster),
        (kind::<ZooKeeperEnsemble>(), Subject::ZooKeeperEnsemble),
        (kind::<StatefulApp>(), Subject::StatefulApp),
    ];
    let children = [
        kind::<Pod>(),
        kind::<StatefulSet>(),
        kind::<Deployment>(),
        kind::<ConfigMap>(),
        kind::<PersistentVolumeClaim>(),
        kind::<PodDisruptionBudget>(),
        kind::<Service>(),
    ];
    let members: [(_, &[_]); 3] = [
        (kind::<KafkaCluster>(), &[Subject::Topics, Subject::Users]),
        (kind::<KafkaTopic>(), &[Subject::Topics]),
        (kind::<KafkaUser>(), &[Subject::Users]),
    ];

    let mut watches = Vec::new();
    for scope in scopes(None) {
        watches.extend(clusters.iter().map(|(kind, subject)| resources(api(&client, &scope, kind), *subject)));
        watches.extend(children.iter().map(|kind| owners(api(&client, &scope, kind), &clusters)));
        watches.extend(members.iter().map(|(kind, subjects)| batches::triggers(api(&client, &scope, kind), subjects)));
    }
    for scope in scopes(Some(namespace)) {
        watches.push(overrides(api(&client, &scope, &kind::<OperandOverride>())));
        let previews = api(&client, &scope, &kind::<ChangePreview>());
        watches.extend(extras.previews.then(|| resources(previews, Subject::ChangePreview)));
    }
    watches.extend(extras.nodes.then(|| hosts(Api::all(client), &operator.world.hosts)));
    operator.serve(stream::select_all(watches)).await;
}

fn kind<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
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
    watcher(api, config).default_backoff().filter_map(|event| {
        ready(event.inspect_err(|error| tracing::warn!("a watch failed, and will be tried again: {error}")).ok())
    })
}

fn paged() -> Config {
    Config::default().page_size(PAGE)
}

/// A list names everything at once, and is seldom news.
fn touched(event: Event<Meta>) -> Option<(Meta, Due)> {
    match event {
        Event::Apply(object) | Event::Delete(object) => Some((object, Due::Promptly)),
        Event::InitApply(object) => Some((object, Due::InTurn)),
        Event::Init | Event::InitDone => None,
    }
}

fn itself(event: Event<Meta>, subject: Subject) -> Option<Trigger> {
    let (object, due) = touched(event)?;
    Some(Trigger::One(Job { subject, namespace: object.namespace()?, name: object.name_any() }, due))
}

fn resources(api: Api<Meta>, subject: Subject) -> Triggers<'static> {
    events(api, paged()).filter_map(move |event| ready(itself(event, subject))).boxed_local()
}

fn owners(api: Api<Meta>, clusters: &[(ApiResource, Subject)]) -> Triggers<'_> {
    let kinds: Vec<&str> = clusters.iter().map(|(resource, _)| resource.kind.as_str()).collect();
    let ours = paged().labels(&format!("{} in ({})", keys::KIND, kinds.join(",")));
    let owner = move |event| {
        let (child, due) = touched(event)?;
        let (kind, name) = (child.labels().get(keys::KIND)?, child.labels().get(keys::CLUSTER)?);
        let (_, subject) = clusters.iter().find(|(resource, _)| resource.kind == *kind && !name.is_empty())?;
        Some(Trigger::One(Job { subject: *subject, namespace: child.namespace()?, name: name.clone() }, due))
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
        stream::iter(itself(event, Subject::OperandOverride).into_iter().chain(edited.then_some(Trigger::AllClusters)))
    };
    events(api, paged()).flat_map(triggers).boxed_local()
}

/// Fires when a Kubernetes node is closed or opened.
fn hosts(api: Api<Node>, hosts: &Hosts) -> Triggers<'_> {
    let is_news = |event| match event {
        Event::Apply(node) | Event::InitApply(node) => hosts.note(&node),
        Event::Delete(node) => hosts.forget(&node.name_any()),
        Event::Init | Event::InitDone => false,
    };
    // Nodes are large.
    let events = events(api, Config::default().page_size(PAGE / 2));
    events.filter_map(move |event| ready(is_news(event).then_some(Trigger::AllClusters))).boxed_local()
}
