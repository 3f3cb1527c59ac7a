//! The workers of a `KafkaConnect` or a `KafkaMirrorMaker2`, as a `KafkaConnect`.

use k8s_openapi::api::core::v1::{EnvVar, ResourceRequirements, Volume};
use quorate_api::checks::connect::key_objection;
use quorate_kafka_config::Version;
use quorate_kafka_config::spelling::flattened;
use serde_json::{Map, Value, json};

use super::placeholders::{EXTERNAL_VOLUMES, Provider, Providers, Settings};
use super::{access, plugins};
use crate::import::fields::Severity::{Error, Gap, Note};
use crate::import::fields::{Fields, compact, scalar, with};
use crate::import::jvm::Jvm;
use crate::import::pod_labels::Pods;
use crate::import::settings::{DEFAULT_VERSION, MOST_KEYS};
use crate::import::source::Source;
use crate::import::{Input, logging, monitoring, pod, pools, selectors};

pub const USES_RESOURCES: &str = "strimzi.io/use-connector-resources";
const DEFAULT_REPLICAS: i64 = 3;
const LONGEST_NAME: usize = 42;
const PROVIDERS: &str = "config.providers";

/// The field in Strimzi's `v1` and in Quorate, the key in an older `config`, and the end of the default.
const IDENTITY: [(&str, &str, &str); 4] = [
    ("groupId", "group.id", ""),
    ("configStorageTopic", "config.storage.topic", "-configs"),
    ("offsetStorageTopic", "offset.storage.topic", "-offsets"),
    ("statusStorageTopic", "status.storage.topic", "-status"),
];
/// Starts of keys that Strimzi ignores in `config`. Carried over, they would take effect for the first time.
const IGNORED: &str = "bootstrap.servers consumer.interceptor.classes listeners plugin.path \
    producer.interceptor.classes prometheus.metrics.reporter. rest. sasl. security. ssl.";
const NOT_IGNORED: &str = "ssl.cipher.suites ssl.enabled.protocols ssl.endpoint.identification.algorithm ssl.protocol";

/// What Strimzi's two kinds of workers differ in.
pub struct Flavour {
    pub default_group: &'static str,
    pub converter: &'static str,
    /// The keys whose default that converter is.
    pub converted: &'static [&'static str],
    /// The end of its pods' `strimzi.io/name`, and their `strimzi.io/component-type`.
    pub component: [&'static str; 2],
}

const CONNECT: Flavour = Flavour {
    default_group: "connect-cluster",
    converter: "org.apache.kafka.connect.json.JsonConverter",
    converted: &["key.converter", "value.converter"],
    component: ["connect", "kafka-connect"],
};

pub fn connect(source: &mut Source, input: &Input) -> (&'static str, Value) {
    if source.annotations.flag(USES_RESOURCES) != Some(true) {
        let message = "its connectors have no resources. They go on running, but Strimzi's config providers no longer \
                       resolve their placeholders, and the REST port now needs a certificate: see spec.console";
        source.say(Note, message);
    }
    let old = &source.manifest.object["spec"];
    let providers = Providers { spec: old, config: &old["config"], resource: source.manifest };
    let external = access::external(&mut source.spec, input.namespace_left_by(source.manifest));
    let state = state(&mut source.spec, external, &providers, &CONNECT);
    ("KafkaConnect", workers(source, input, state, &CONNECT))
}

/// The part of the spec that finds the old workers' state in Kafka, and reads it as they did. `cluster` has the
/// settings.
pub fn state(cluster: &mut Fields, external: Value, providers: &Providers, flavour: &Flavour) -> Value {
    let mut config = cluster.at_most("config", MOST_KEYS).child("config");
    let mut spec = json!({"external": external});
    for (field, key, end) in IDENTITY {
        let (own, older) = (cluster.text(field), config.text(key));
        spec[field] = own.or(older).unwrap_or_else(|| format!("{}{end}", flavour.default_group)).into();
    }
    let mut settings = settings(config, providers);
    for key in flavour.converted {
        if settings.config_from.iter().all(|setting| setting["key"] != *key) {
            settings.config.entry(*key).or_insert_with(|| flavour.converter.into());
        }
    }
    spec["config"] = settings.config.into();
    spec["configFrom"] = settings.config_from.into();
    spec
}

fn settings(mut config: Fields, providers: &Providers) -> Settings {
    let mut written = config.take_all();
    keep_own_providers(&mut written);
    written.retain(|key, value| {
        let is_ignored = IGNORED.split(' ').any(|start| key.starts_with(start));
        let objection = if is_ignored && !NOT_IGNORED.split(' ').any(|taken| taken == key) {
            Some((Note, "Strimzi ignores it here"))
        } else if flattened(value).is_some_and(|text| text.contains("io.strimzi.")) {
            Some((Gap, "it needs one of Strimzi's classes"))
        } else {
            key_objection(key).map(|objection| (Gap, objection))
        };
        if let Some((severity, objection)) = objection {
            config.say(severity, key, format_args!("not carried over: {objection}"));
        }
        objection.is_none()
    });
    providers.convert(written, &config)
}

/// `configFrom` takes the place of Kafka's and Strimzi's.
fn keep_own_providers(config: &mut Map<String, Value>) {
    let listed = config.remove(PROVIDERS).as_ref().and_then(flattened).unwrap_or_default();
    let is_own = |name: &&str| {
        let class = config.get(&format!("{PROVIDERS}.{name}.class")).and_then(scalar);
        class.is_some_and(|class| Provider::of_class(&class) == Provider::Own)
    };
    let own = Vec::from_iter(listed.split(',').map(str::trim).filter(is_own));
    let is_of_own = |key: &str| own.iter().any(|name| key.starts_with(&format!("{PROVIDERS}.{name}.")));
    config.retain(|key, _| !key.starts_with(PROVIDERS) || is_of_own(key));
    if !own.is_empty() {
        config.insert(PROVIDERS.to_owned(), own.join(",").into());
    }
}

/// Completes the result of [`state`].
pub fn workers(source: &mut Source, input: &Input, mut spec: Value, flavour: &Flavour) -> Value {
    let manifest = source.manifest;
    if manifest.name().len() > LONGEST_NAME || manifest.name().contains('.') {
        let rule = format!("use at most {LONGEST_NAME} characters, and no dot. No offset depends on it");
        source.say(Error, &format!("metadata.name: {rule}"));
    }
    let message = "these workers take over the old ones' group and topics, so the two must never run together: see \
                   docs/guides/moving-connect.md";
    source.say(Note, message);
    let (labels, is_paused) = (source.pod_labels(), source.is_paused());
    let old = &mut source.spec;

    let replicas = old.number("replicas").unwrap_or(DEFAULT_REPLICAS);
    if replicas == 0 {
        old.say(Note, "replicas", "is 0, which becomes one worker and paused: true");
    }
    let version = old.text("version").and_then(|text| text.parse::<Version>().ok());
    if version.is_none() {
        old.say(Note, "version", format_args!("names no Kafka 4, so it becomes {DEFAULT_VERSION}"));
    }
    let jvm = Jvm::read(&mut old.child("jvmOptions"));
    let mut resources = compact(old.kubernetes::<ResourceRequirements>("resources"));
    let (heap, notes) = jvm.fit(&mut resources);
    notes.iter().for_each(|note| old.say(Note, "jvmOptions", note));
    old.mention("rack", "not carried over: zoneAwareness spreads the workers, but sets no client.rack");
    old.discard(&["clientRackInitImage"]);

    spec["replicas"] = replicas.max(1).into();
    spec["version"] = json!(version.unwrap_or(DEFAULT_VERSION));
    spec["image"] = plugins::image(old, version.is_some()).into();
    spec["plugins"] = plugins::convert(old).into();
    spec["logging"] = logging::convert(old.child("logging"), manifest, input);
    spec["resources"] = resources;
    spec["heap"] = heap.into();
    spec["jvmOptions"] = jvm.options.into();
    spec["pod"] = pod_settings(old, labels);
    spec["paused"] = (is_paused || replicas == 0).then_some(true).into();
    let mut metrics = old.child("metricsConfig");
    let mut spec =
        with(compact(spec), "metrics", metrics.is_present, monitoring::metrics(&mut metrics, manifest, input));

    let pods = Pods::of_workers(manifest, flavour.component, &spec["pod"]);
    if let Some(pod) = spec.get_mut("pod") {
        selectors::translate(pod, "spec.pod", &pods, source, input);
    }
    spec
}

fn pod_settings(old: &mut Fields, labels: Map<String, Value>) -> Value {
    let mut template = old.child("template");
    pools::disruption_budget(&mut template);
    template.discard(&["buildConfig", "buildContainer", "buildPod", "buildServiceAccount"]);
    for key in ["apiService", "deployment"] {
        template.mention(key, "not carried over: see commonLabels and commonAnnotations");
    }
    let mut pod = pod::template(&mut template.child("pod"));
    let mut container = pod::container(&mut template.child("connectContainer"));

    // Settings may name these files by their paths, so they stay where they were.
    let mut external = old.child("externalConfiguration");
    let volumes = external.kubernetes::<Vec<Volume>>("volumes").as_array().cloned().unwrap_or_default();
    for mut volume in volumes {
        let old_name = volume["name"].as_str().unwrap_or_default().to_owned();
        let name = plugins::label(&format!("external-{old_name}"));
        let mount = json!({"name": name, "mountPath": format!("{EXTERNAL_VOLUMES}/{old_name}"), "readOnly": true});
        volume["name"] = name.into();
        append(&mut pod["volumes"], volume);
        append(&mut container["volumeMounts"], mount);
    }
    for variable in external.kubernetes::<Vec<EnvVar>>("env").as_array().into_iter().flatten() {
        append(&mut container["env"], variable.clone());
    }
    pod::assemble(pod, &container, labels)
}

fn append(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
