//! Pools, from `KafkaNodePool`s or from a `Kafka`'s own replicas.

use std::collections::BTreeSet;
use std::ops::Range;

use k8s_openapi::api::core::v1::ResourceRequirements;
use serde_json::{Map, Value, json};

use super::fields::Severity::{Error, Gap, Note};
use super::fields::{Fields, compact};
use super::jvm::Jvm;
use super::metadata::{self, AddressTemplates, Metadata};
use super::node_ids::{self, Request};
use super::source::{Source, belongs_to};
use super::{Input, Purpose, pod, storage};

const MOST_POOLS: usize = 20;
const MOST_REPLICAS: i64 = 1000;
const BROKER: &str = "broker";
const CONTROLLER: &str = "controller";

pub struct Pools {
    pub specs: Vec<Value>,
    pub brokers: Vec<Broker>,
    /// The pool of controllers that takes ZooKeeper's place.
    pub zookeeper_pool: Option<&'static str>,
}

pub struct Broker {
    /// Its id under Strimzi, which the source's listeners go by.
    pub old_id: i64,
    pub id: i64,
    /// Its pod's name without the id.
    pub pod_set: String,
    pub templates: AddressTemplates,
}

/// A pool takes each of these whole from the `Kafka`, unless it has its own.
#[derive(Clone, Default)]
struct Parts {
    resources: Value,
    jvm: Jvm,
    pod: Value,
    container: Value,
    pvc: Metadata,
    addresses: AddressTemplates,
}

struct Pool {
    name: String,
    roles: Vec<String>,
    replicas: i64,
    ids: Request,
    /// Those that its pods inherit from the resource.
    labels: Map<String, Value>,
    storage: Value,
    parts: Parts,
}

impl Pool {
    fn new(
        name: &str,
        roles: Vec<String>,
        labels: Map<String, Value>,
        spec: &mut Fields,
        parts: Parts,
        purpose: Purpose,
    ) -> Self {
        let replicas = spec.require("replicas").number("replicas").unwrap_or(1);
        match replicas {
            0 => spec.say(Note, "replicas", "is 0, so the pool is left out"),
            1..=MOST_REPLICAS => {}
            _ => spec.say(Error, "replicas", format_args!("a pool has at most {MOST_REPLICAS} nodes: split it")),
        }
        let replicas = replicas.min(MOST_REPLICAS);
        let ids = Request { replicas: replicas as usize, ..Default::default() };
        let is_broker = roles.iter().any(|role| role == BROKER);
        let storage = storage::convert(spec.require("storage").child("storage"), is_broker, purpose);
        Self { name: name.to_owned(), roles, replicas, ids, labels, storage, parts }
    }

    fn has(&self, role: &str) -> bool {
        self.replicas > 0 && self.roles.iter().any(|own| own == role)
    }

    fn say(&self, source: &Source, note: &str) {
        source.say(Note, &format!("the pool {}: {note}", self.name.escape_debug()));
    }

    fn spec(&self, first_id: i64, source: &Source) -> Value {
        let (parts, mut storage) = (&self.parts, self.storage.clone());
        metadata::write(&parts.pvc, &mut storage);
        let mut resources = parts.resources.clone();
        let (heap, notes) = parts.jvm.fit(&mut resources);
        notes.iter().for_each(|note| self.say(source, note));
        compact(json!({
            "name": self.name,
            "roles": self.roles,
            "replicas": self.replicas,
            "firstNodeId": first_id,
            "storage": storage,
            "resources": resources,
            "heap": heap,
            "jvmOptions": parts.jvm.options,
            "pod": pod::assemble(parts.pod.clone(), &parts.container, self.labels.clone()),
        }))
    }
}

pub fn convert(source: &mut Source, kafka: &mut Fields, template: &mut Fields, input: &Input) -> Pools {
    let cluster = source.manifest;
    let inherited = parts(kafka, template, "kafkaContainer", Parts::default());
    source.annotations.discard(&["strimzi.io/kraft"]);
    let wants_pools =
        source.annotations.text("strimzi.io/node-pools").is_some_and(|it| it.eq_ignore_ascii_case("enabled"));
    let own = input.pools.get(cluster.name()).into_iter().flatten().filter(|pool| belongs_to(pool, cluster));
    let mut pools: Vec<_> =
        own.map(|pool| node_pool(Source::open(pool, kafka.report), &inherited, input.purpose)).collect();
    let mut zookeeper = source.spec.child("zookeeper");
    if !pools.is_empty() {
        for key in ["replicas", "storage"] {
            kafka.mention(key, "not carried over, as the pools have their own");
        }
    } else if zookeeper.is_present && !wants_pools {
        pools.push(Pool::new("kafka", vec![BROKER.into()], source.pod_labels(), kafka, inherited, input.purpose));
    }
    let has_controllers = pools.iter().any(|pool| pool.has(CONTROLLER));
    let zookeeper_pool = (zookeeper.is_present && !has_controllers).then_some(CONTROLLER);
    if zookeeper_pool.is_some() {
        pools.push(in_place_of_zookeeper(source, &mut zookeeper));
    } else if zookeeper.is_present {
        source.spec.say(Note, "zookeeper", "not carried over, as a pool has the controllers");
        zookeeper.take_all();
    }
    pools.retain(|pool| pool.replicas > 0);
    pools.sort_by_key(|pool| pool.name.clone());
    if let Some(problem) = problem(&pools) {
        source.say(Error, &problem);
        pools.truncate(MOST_POOLS);
    }
    trust_listeners(&mut pools, &cluster.object["spec"]["kafka"]["listeners"]);
    let (specs, brokers) = match input.purpose {
        Purpose::NewCluster => numbered(&pools, source),
        Purpose::Takeover => with_running_ids(&pools, source),
    };
    Pools { specs, brokers, zookeeper_pool }
}

fn problem(pools: &[Pool]) -> Option<String> {
    if let Some(role) = [BROKER, CONTROLLER].into_iter().find(|role| !pools.iter().any(|pool| pool.has(role))) {
        return Some(format!("has no {role}: also give its KafkaNodePools, with the label strimzi.io/cluster"));
    }
    if let Some([twice, _]) = pools.array_windows().find(|[a, b]| a.name == b.name) {
        return Some(format!("has two pools named {}: remove or rename one", twice.name.escape_debug()));
    }
    (pools.len() > MOST_POOLS).then(|| format!("has {} pools, and the limit is {MOST_POOLS}: merge some", pools.len()))
}

/// Without a status, the pools' ids depend on the order in which they were once created. A listener that lists as many
/// brokers as there are shows which they got.
fn trust_listeners(pools: &mut [Pool], listeners: &Value) {
    let is_unknown = pools.iter().all(|pool| pool.ids.current.is_empty() && pool.ids.next.is_empty());
    let is_contested = pools.iter().filter(|pool| pool.ids.replicas > 0).count() > 1;
    let lists = listeners.as_array().into_iter().flatten().filter_map(|it| it["configuration"]["brokers"].as_array());
    let listed = valid_ids(lists.flatten().map(|entry| &entry["broker"]));
    let mut of_brokers: Vec<&mut Pool> = pools.iter_mut().filter(|pool| pool.has(BROKER)).collect();
    if let [only] = of_brokers.as_mut_slice()
        && is_unknown
        && is_contested
        && listed.len() == only.ids.replicas
    {
        only.ids.current = listed;
    }
}

fn valid_ids<'a>(ids: impl Iterator<Item = &'a Value>) -> BTreeSet<i64> {
    ids.filter_map(Value::as_i64).filter(|id| node_ids::VALID.contains(id)).collect()
}

/// The pools' specs, brokers first, and the brokers.
fn numbered(pools: &[Pool], source: &Source) -> (Vec<Value>, Vec<Broker>) {
    let old_ids = node_ids::strimzis(&Vec::from_iter(pools.iter().map(|pool| &pool.ids)));
    let sizes = Vec::from_iter(pools.iter().zip(&old_ids).map(|(pool, old)| (pool.replicas, old.as_slice())));
    let new_ids = node_ids::quorates(&sizes);
    let mut order = Vec::from_iter(0..pools.len());
    order.sort_by_key(|index| !pools[*index].has(BROKER));
    let (mut specs, mut brokers) = (Vec::new(), Vec::new());
    for index in order {
        let (pool, old, new) = (&pools[index], &old_ids[index], &new_ids[index]);
        specs.push(pool.spec(new.start, source));
        if !old.is_empty() && !new.clone().eq(old.iter().copied()) {
            pool.say(source, &renumbering(old, new));
        }
        if !pool.has(BROKER) {
            continue;
        }
        if let Some((next, _)) = pools.iter().zip(&new_ids).find(|(_, ids)| ids.start == new.end) {
            let next = next.name.escape_debug();
            let cure = "To let it grow, raise that pool's firstNodeId before you first apply the cluster";
            pool.say(source, &format!("its next node id, {}, belongs to the pool {next}. {cure}", new.end));
        }
        let pod_set = format!("{}-{}", source.manifest.name(), pool.name);
        for (old_id, id) in old.iter().copied().zip(new.clone()) {
            brokers.push(Broker { old_id, id, pod_set: pod_set.clone(), templates: pool.parts.addresses.clone() });
        }
    }
    (specs, brokers)
}

/// The same for a takeover, in which no id may change. Each further run of a pool's ids becomes a pool of its own.
fn with_running_ids(pools: &[Pool], source: &Source) -> (Vec<Value>, Vec<Broker>) {
    let (mut specs, mut brokers) = (Vec::new(), Vec::new());
    for pool in pools {
        let ids = Vec::from_iter(pool.ids.current.iter().copied());
        let whole = pool.spec(0, source);
        for (index, run) in node_ids::runs(&ids).into_iter().enumerate() {
            let mut spec = whole.clone();
            spec["firstNodeId"] = run.start.into();
            spec["replicas"] = (run.end - run.start).into();
            if index > 0 {
                let name = format!("{}-{}", pool.name, run.start);
                pool.say(
                    source,
                    &format!("its node ids have a gap, so those from {} on form the pool {name}", run.start),
                );
                spec["name"] = name.into();
                spec["formerPool"] = pool.name.as_str().into();
            }
            specs.push(spec);
        }
        if pool.has(BROKER) {
            let (pod_set, templates) = (format!("{}-{}", source.manifest.name(), pool.name), &pool.parts.addresses);
            let broker = |id| Broker { old_id: id, id, pod_set: pod_set.clone(), templates: templates.clone() };
            brokers.extend(ids.into_iter().map(broker));
        }
    }
    (specs, brokers)
}

fn renumbering(old: &[i64], new: &Range<i64>) -> String {
    let (first, last) = (new.start, new.end - 1);
    format!(
        "its node ids {old:?} have a gap, so they become {first} to {last}. Each broker keeps its listeners' addresses"
    )
}

fn in_place_of_zookeeper(source: &Source, zookeeper: &mut Fields) -> Pool {
    source.spec.say(Note, "zookeeper", "becomes the pool controller, of KRaft controllers");
    let mut template = zookeeper.child("template");
    disruption_budget(&mut template);
    let parts = parts(zookeeper, &mut template, "zookeeperContainer", Parts::default());
    let pool =
        Pool::new(CONTROLLER, vec![CONTROLLER.into()], source.pod_labels(), zookeeper, parts, Purpose::NewCluster);
    for key in ["config", "metricsConfig"] {
        zookeeper.mention(key, "not carried over");
    }
    // Its members had no node ids.
    Pool { ids: Request::default(), ..pool }
}

/// Quorate's own PodDisruptionBudget allows the eviction of a node that the cluster can spare.
pub fn disruption_budget(template: &mut Fields) {
    let mut budget = template.child("podDisruptionBudget");
    budget.mention("metadata", "not carried over: see commonLabels and commonAnnotations");
    match budget.number("maxUnavailable") {
        None | Some(1) => {}
        Some(0) => budget.say(Gap, "maxUnavailable", "not carried over: a drain now evicts a node that can be spared"),
        Some(_) => budget.say(Note, "maxUnavailable", "not carried over: a node is evicted once it can be spared"),
    }
}

fn node_pool(mut source: Source, inherited: &Parts, purpose: Purpose) -> Pool {
    const NEXT_IDS: &str = "strimzi.io/next-node-ids";
    source.annotations.discard(&["strimzi.io/kraft", "strimzi.io/node-pools"]);
    source.annotations.mention("strimzi.io/remove-node-ids", "not carried over: the highest ids leave first");
    let next = source.annotations.text(NEXT_IDS).map(|text| node_ids::ranges(&text));
    if next == Some(None) {
        source.annotations.say(Note, NEXT_IDS, "is ignored, as it is not a list such as [3, 10-19]");
    }
    if source.metadata.get("annotations").is_some() {
        source.say(Note, "metadata.annotations: not carried over, as a pool is no resource of its own");
    }
    let (manifest, labels) = (source.manifest, source.pod_labels());
    let spec = &mut source.spec;
    let mut roles: Vec<_> = spec.require("roles").texts("roles").iter().map(|role| role.to_lowercase()).collect();
    roles.sort();
    roles.dedup();
    if roles.is_empty() || roles.iter().any(|role| role != BROKER && role != CONTROLLER) {
        spec.say(Error, "roles", "list broker, controller or both");
    }
    let mut template = spec.child("template");
    let parts = parts(spec, &mut template, "kafkaContainer", inherited.clone());
    let mut pool = Pool::new(manifest.name(), roles, labels, spec, parts, purpose);
    pool.ids.current = valid_ids(manifest.object["status"]["nodeIds"].as_array().into_iter().flatten());
    pool.ids.next = next.flatten().unwrap_or_default();
    pool
}

/// `container` is the key of the main container's template.
fn parts(spec: &mut Fields, template: &mut Fields, container: &str, mut parts: Parts) -> Parts {
    let resources = compact(spec.kubernetes::<ResourceRequirements>("resources"));
    if !resources.is_null() {
        parts.resources = resources;
    }
    let mut jvm = spec.child("jvmOptions");
    if jvm.is_present {
        parts.jvm = Jvm::read(&mut jvm);
    }
    let [mut pod, mut container] = ["pod", container].map(|key| template.child(key));
    if pod.is_present {
        parts.pod = pod::template(&mut pod);
    }
    if container.is_present {
        parts.container = pod::container(&mut container);
    }
    parts.pvc = metadata::of_template(template, "persistentVolumeClaim", parts.pvc);
    parts.addresses = AddressTemplates::read(template, "perPod", parts.addresses);
    parts
}
