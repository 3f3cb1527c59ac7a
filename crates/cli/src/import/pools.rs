//! Pools, from `KafkaNodePool`s or from a `Kafka`'s own replicas.

use k8s_openapi::api::core::v1::{EnvVar, ResourceRequirements, Volume, VolumeMount};
use quorate_api::quantity;
use serde_json::{Map, Value, json};

use super::fields::Severity::{Error, Gap, Note};
use super::fields::{Fields, compact};
use super::source::{Source, belongs_to, own_keys};
use super::{Input, pod};

/// Each pool's ids start at a multiple of this, which leaves it room to grow.
const ID_STEP: i64 = 100;
const MOST_REPLICAS: i64 = 1000;

pub struct Pools {
    pub specs: Vec<Value>,
    pub broker_ids: Vec<i64>,
    /// What each pool of brokers puts on its brokers' Services.
    pub service_annotations: Vec<Map<String, Value>>,
}

/// A pool takes each of these whole from the `Kafka`, unless it has its own.
#[derive(Clone, Default)]
struct Parts {
    resources: Value,
    heap: Option<String>,
    pod: Value,
    container: Value,
    service_annotations: Map<String, Value>,
}

struct Pool {
    name: String,
    roles: Vec<String>,
    replicas: i64,
    old_first_id: Option<i64>,
    storage: Value,
    parts: Parts,
}

impl Pool {
    fn new(name: &str, roles: Vec<String>, spec: &mut Fields, parts: Parts) -> Self {
        let replicas = spec.require("replicas").number("replicas").unwrap_or(1);
        match replicas {
            0 => spec.say(Note, "replicas", "is 0, so the pool is left out"),
            1..=MOST_REPLICAS => {}
            _ => spec.say(Error, "replicas", format_args!("a pool has at most {MOST_REPLICAS} nodes: split it")),
        }
        let (replicas, storage) = (replicas.min(MOST_REPLICAS), storage(spec.require("storage").child("storage")));
        Self { name: name.to_owned(), roles, replicas, old_first_id: None, storage, parts }
    }

    fn has(&self, role: &str) -> bool {
        self.replicas > 0 && self.roles.iter().any(|own| own == role)
    }
}

pub fn convert(source: &mut Source, kafka: &mut Fields, template: &mut Fields, input: &Input) -> Pools {
    let cluster = source.manifest;
    let inherited = parts(kafka, template, cluster.name(), Parts::default());
    source.annotations.discard(&["strimzi.io/kraft"]);
    let wants_pools =
        source.annotations.text("strimzi.io/node-pools").is_some_and(|it| it.eq_ignore_ascii_case("enabled"));
    let own = input.pools.get(cluster.name()).into_iter().flatten().filter(|pool| belongs_to(pool, cluster));
    let mut pools: Vec<_> =
        own.map(|pool| node_pool(Source::open(pool, kafka.report), cluster.name(), &inherited)).collect();
    let mut zookeeper = source.spec.child("zookeeper");
    if !pools.is_empty() {
        for key in ["replicas", "storage"] {
            kafka.mention(key, "not carried over, as the pools have their own");
        }
    } else if zookeeper.is_present && !wants_pools {
        pools.push(Pool::new("kafka", vec!["broker".into()], kafka, inherited));
    }
    if zookeeper.is_present {
        if pools.iter().any(|pool| pool.has("controller")) {
            source.spec.say(Note, "zookeeper", "not carried over, as a pool has the controllers");
            zookeeper.take_all();
        } else {
            source.spec.say(Note, "zookeeper", "becomes the pool controller, of KRaft controllers");
            let mut template = zookeeper.child("template");
            template.child("podDisruptionBudget").discard_if("maxUnavailable", "1");
            let parts = parts(&mut zookeeper, &mut template, cluster.name(), Parts::default());
            pools.push(Pool::new("controller", vec!["controller".into()], &mut zookeeper, parts));
            for key in ["config", "metricsConfig"] {
                zookeeper.mention(key, "not carried over");
            }
        }
    }
    if let Some(role) = ["broker", "controller"].into_iter().find(|role| !pools.iter().any(|pool| pool.has(role))) {
        source.say(Error, &format!("has no {role}: also give its KafkaNodePools, with the label strimzi.io/cluster"));
    }
    pools.retain(|pool| pool.replicas > 0);
    pools.sort_by_key(|pool| (!pool.has("broker"), pool.name.clone()));
    if let Some([twice, _]) = pools.array_windows().find(|[a, b]| a.name == b.name) {
        source.say(Error, &format!("has two pools named {}: remove or rename one", twice.name));
    }
    numbered(pools)
}

/// The first pool of brokers keeps its ids where they are known, since brokers' addresses contain them.
fn numbered(pools: Vec<Pool>) -> Pools {
    let mut all = Pools { specs: Vec::new(), broker_ids: Vec::new(), service_annotations: Vec::new() };
    let mut first = pools.first().and_then(|pool| pool.old_first_id).unwrap_or(0);
    for pool in pools {
        if pool.has("broker") {
            all.broker_ids.extend(first..first + pool.replicas);
            all.service_annotations.push(pool.parts.service_annotations);
        }
        let Parts { resources, heap, mut pod, container, .. } = pool.parts;
        container.as_object().into_iter().flatten().for_each(|(key, value)| pod[key] = value.clone());
        all.specs.push(compact(json!({
            "name": pool.name, "roles": pool.roles, "replicas": pool.replicas, "firstNodeId": first,
            "storage": pool.storage, "resources": resources, "heap": heap, "pod": compact(pod),
        })));
        first = ((first + pool.replicas) / ID_STEP + 1) * ID_STEP;
    }
    all
}

fn node_pool(mut source: Source, cluster: &str, inherited: &Parts) -> Pool {
    for key in ["strimzi.io/next-node-ids", "strimzi.io/remove-node-ids"] {
        source.annotations.mention(key, "not carried over: see firstNodeId");
    }
    for key in ["labels", "annotations"].into_iter().filter(|key| source.metadata.get(key).is_some()) {
        source.say(Note, &format!("metadata.{key}: not carried over, as a pool is no resource of its own"));
    }
    let spec = &mut source.spec;
    let mut roles: Vec<_> = spec.require("roles").texts("roles").iter().map(|role| role.to_lowercase()).collect();
    roles.sort();
    roles.dedup();
    if roles.is_empty() || roles.iter().any(|role| role != "broker" && role != "controller") {
        spec.say(Error, "roles", "list broker, controller or both");
    }
    let mut template = spec.child("template");
    let parts = parts(spec, &mut template, cluster, inherited.clone());
    let ids = source.manifest.object["status"]["nodeIds"].as_array().into_iter().flatten().filter_map(Value::as_i64);
    let old_first_id = ids.min().filter(|id| (0..900_000).contains(id));
    Pool { old_first_id, ..Pool::new(source.manifest.name(), roles, spec, parts) }
}

fn parts(spec: &mut Fields, template: &mut Fields, cluster: &str, mut parts: Parts) -> Parts {
    let resources = compact(spec.kubernetes::<ResourceRequirements>("resources"));
    if !resources.is_null() {
        parts.resources = resources;
    }
    let mut jvm = spec.child("jvmOptions");
    if jvm.is_present {
        // To the JVM, m and M are both mebibytes.
        parts.heap =
            jvm.text("-Xmx").map(|size| size.to_uppercase()).map(|size| match size.ends_with(['K', 'M', 'G']) {
                true => size + "i",
                false => size,
            });
    }
    let [mut pod, mut container, mut service] =
        ["pod", "kafkaContainer", "perPodService"].map(|key| template.child(key));
    if pod.is_present {
        let mut metadata = pod.child("metadata");
        parts.pod = pod::common(&mut pod, cluster);
        parts.pod["labels"] = own_keys(&mut metadata, "labels").into();
        parts.pod["annotations"] = own_keys(&mut metadata, "annotations").into();
        parts.pod["priorityClassName"] = pod.text("priorityClassName").into();
        parts.pod["volumes"] = pod.kubernetes::<Vec<Volume>>("volumes");
    }
    if container.is_present {
        let mounts = container.kubernetes::<Vec<VolumeMount>>("volumeMounts");
        parts.container = json!({"env": container.kubernetes::<Vec<EnvVar>>("env"), "volumeMounts": mounts});
    }
    if service.is_present {
        parts.service_annotations = service.child("metadata").text_map("annotations");
    }
    parts
}

fn storage(mut storage: Fields) -> Value {
    let mut volumes: Vec<_> = storage.children("volumes").into_iter().map(|mut it| volume(&mut it)).collect();
    if volumes.is_empty() {
        return volume(&mut storage);
    }
    storage.discard_if("type", "jbod");
    let mut one = volumes.remove(0);
    if volumes.is_empty() {
        return one;
    }
    storage.say(Note, "volumes", "become one volume of their total size");
    if volumes.iter().any(|other| other["class"] != one["class"]) {
        storage.say(Gap, "volumes", "have different classes, and only the first is carried over");
    }
    let sizes = volumes.iter().chain([&one]).filter_map(|volume| quantity::mebibytes(volume["size"].as_str()?));
    let total = sizes.fold(0, u64::saturating_add);
    one["size"] = if total % 1024 == 0 { format!("{}Gi", total / 1024) } else { format!("{total}Mi") }.into();
    if volumes.iter().any(|other| other["whenDeleted"].is_null()) {
        (one["whenDeleted"], one["whenScaled"]) = (Value::Null, Value::Null);
    }
    compact(one)
}

fn volume(volume: &mut Fields) -> Value {
    volume.discard(&["id", "kraftMetadata"]);
    let (size, deletes) = match volume
        .require("type")
        .choice("type", &[("persistent-claim", true), ("ephemeral", false)])
    {
        Some(true) => (volume.require("size").text("size"), volume.flag("deleteClaim") == Some(true)),
        Some(false) => {
            volume.say(Note, "type", "Quorate has no ephemeral storage, so it becomes a PVC that goes with the node");
            (volume.text("sizeLimit").or(Some("10Gi".into())), true)
        }
        None => (None, false),
    };
    if size.as_deref().is_some_and(|size| quantity::millis(size).is_none()) {
        volume.say(Error, "size", "write it like 100Gi");
    }
    let policy = deletes.then_some("Delete");
    compact(json!({"size": size, "class": volume.text("class"), "whenDeleted": policy, "whenScaled": policy}))
}
