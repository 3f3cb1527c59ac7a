//! A `Kafka` and its pools as a `KafkaCluster`.

use quorate_kafka_config::{Catalog, Version, VersionError};
use serde_json::{Value, json};

use super::fields::Severity::{Error, Gap, IfNew, Note};
use super::fields::{Fields, compact, with};
use super::listeners::Surroundings;
use super::metadata::AddressTemplates;
use super::pod_labels::Pods;
use super::source::Source;
use super::{
    Input, Purpose, certificates, listeners, logging, monitoring, pools, selectors, settings, tiered_storage, windows,
};

pub fn cluster(source: &mut Source, input: &Input) -> (&'static str, Value) {
    source.say(
        IfNew,
        "this is a new, empty cluster with new CAs. Its pods, PVCs and Secrets have names that Strimzi uses too, so \
         apply it in another namespace. docs/guides/strimzi-migration.md says how to move the data",
    );
    let manifest = source.manifest;
    let mut kafka = source.spec.require("kafka").child("kafka");
    let (version, metadata_version) = version(&mut kafka);
    let mut template = kafka.child("template");
    let pools = pools::convert(source, &mut kafka, &mut template, input);
    pools::disruption_budget(&mut template);
    mention_hosts(source, &pools.specs);
    let around = Surroundings {
        brokers: &pools.brokers,
        bootstrap: AddressTemplates::read(&mut template, "externalBootstrap", AddressTemplates::default()),
        namespace_left: input.namespace_left_by(manifest),
        has_namespace: manifest.namespace().is_some(),
    };

    let (mut authorization, mut rack) = (kafka.child("authorization"), kafka.child("rack"));
    let (mut metrics, mut exporter) = (kafka.child("metricsConfig"), source.spec.child("kafkaExporter"));
    let (tiered_storage, plugins) = tiered_storage::convert(&mut kafka, &pools.specs, input.purpose);
    let config = kafka.at_most("config", settings::MOST_KEYS).child("config");
    let is_takeover = input.purpose == Purpose::Takeover;
    let features = settings::Features {
        has_authorizer: authorization.is_present,
        has_tiered_storage: !tiered_storage.is_null(),
        keeps_image: is_takeover,
    };
    let spec = compact(json!({
        "layout": is_takeover.then_some("Strimzi"),
        "version": version,
        "metadataVersion": metadata_version,
        "config": settings::config(config, Catalog::for_version(version), features),
        "logging": logging::convert(kafka.child("logging"), manifest, input),
        "listeners": listeners::convert(&mut kafka, &around),
        "pools": pools.specs,
        "plugins": plugins,
        "tieredStorage": tiered_storage,
        "certificates": match input.purpose {
            Purpose::NewCluster => certificates::convert(&mut source.spec, &mut template, manifest.name()),
            Purpose::Takeover => certificates::adopted(&mut source.spec, &mut template),
        },
        "restarts": windows::restarts(&mut source.spec),
        "allowedNamespaces": allowed_namespaces(source, input),
        "paused": source.is_paused().then_some(true),
    }));
    let spec = with(spec, "metrics", metrics.is_present, monitoring::metrics(&mut metrics, manifest, input));
    let spec = with(spec, "exporter", exporter.is_present, monitoring::exporter(&mut exporter, source));
    let spec = with(spec, "authorization", authorization.is_present, super_users(&mut authorization));
    let mut spec = with(spec, "zoneAwareness", rack.is_present, zones(&mut rack));
    // After a takeover the pods still have Strimzi's labels.
    if !is_takeover {
        translate_selectors(&mut spec, pools.zookeeper_pool, source, input);
    }
    ("KafkaCluster", spec)
}

/// Strimzi lets any number of nodes share a Kubernetes node.
fn mention_hosts(source: &Source, pools: &[Value]) {
    let count = |role: &str| {
        let with_role =
            pools.iter().filter(|pool| pool["roles"].as_array().is_some_and(|it| it.contains(&json!(role))));
        with_role.filter_map(|pool| pool["replicas"].as_i64()).sum::<i64>()
    };
    let hosts = count("broker").max(count("controller"));
    if hosts > 1 {
        let rule = "each broker, and each controller, now waits for a Kubernetes node of its own";
        source.say(IfNew, &format!("{rule}. If you have fewer than {hosts}, set sharedHosts: true"));
    }
}

fn translate_selectors(spec: &mut Value, zookeeper_pool: Option<&str>, source: &Source, input: &Input) {
    let pods = Pods::of_kafka(source.manifest.name(), spec, zookeeper_pool);
    for pool in spec.get_mut("pools").and_then(Value::as_array_mut).into_iter().flatten() {
        let field = format!("spec.pools[{}].pod", pool["name"].as_str().unwrap_or_default());
        if let Some(pod) = pool.get_mut("pod") {
            selectors::translate(pod, &field, &pods, source, input);
        }
    }
    if let Some(pod) = spec.pointer_mut("/exporter/pod") {
        selectors::translate(pod, "spec.exporter.pod", &pods, source, input);
    }
}

fn version(kafka: &mut Fields) -> (Version, Option<String>) {
    let (written, metadata_version) = (kafka.text("version"), kafka.text("metadataVersion"));
    let default = settings::DEFAULT_VERSION;
    match written.map(|text| text.parse()) {
        Some(Ok(version)) => {
            let (old, kept): (Vec<_>, _) = metadata_version.into_iter().partition(|text| text.starts_with("3."));
            old.iter().for_each(|_| kafka.say(Note, "metadataVersion", "not carried over, as it is below 4.0"));
            return (version, kept.into_iter().next());
        }
        Some(Err(error @ VersionError::Malformed(_))) => kafka.say(Error, "version", error),
        _ => kafka.say(
            Note,
            "version",
            format_args!("names no Kafka 4, so it becomes {default}, with no metadataVersion"),
        ),
    }
    (default, None)
}

/// Whatever the authorizer was, the new cluster has Kafka's own, which denies what no ACL allows.
fn super_users(authorization: &mut Fields) -> Value {
    let mut names = authorization.texts("superUsers");
    // Strimzi puts `User:` before every name, and Quorate only before one without it.
    if names.extract_if(.., |name| name.starts_with("User:")).count() > 0 {
        authorization.say(Gap, "superUsers", "names that start with User: matched nobody, and are left out");
    }
    if authorization.is_present && !authorization.text("type").is_some_and(|it| it.eq_ignore_ascii_case("simple")) {
        let message =
            "only simple is carried over. All but the super users are denied until a KafkaUser gives them ACLs";
        authorization.say(Gap, "type", message);
    }
    compact(json!({"superUsers": names}))
}

fn zones(rack: &mut Fields) -> Value {
    rack.discard_if("type", "topology-label");
    let label = rack.text("topologyKey").filter(|label| label != "topology.kubernetes.io/zone");
    if label.is_some() {
        rack.say(Note, "topologyKey", "the chart's exposedNodeLabels must allow this label");
    }
    compact(json!({"nodeLabel": label}))
}

/// Quorate does the entity operator's work itself, so only the namespaces that it watches matter.
fn allowed_namespaces(source: &mut Source, input: &Input) -> Vec<String> {
    let mut operators = source.spec.child("entityOperator");
    let [topics, users] = ["topicOperator", "userOperator"].map(|key| {
        let mut operator = operators.child(key);
        operator.mention("secretPrefix", "becomes secretName on each KafkaUser that is imported with it");
        let watched = operator.text("watchedNamespace");
        operator.take_all().keys().for_each(|key| operator.say(Note, key, "not carried over"));
        watched.filter(|watched| input.namespace.is_none() && Some(watched.as_str()) != source.manifest.namespace())
    });
    operators.take_all().keys().for_each(|key| operators.say(Note, key, "not carried over"));
    if topics.is_some() && topics != users {
        let message = "not carried over: in allowedNamespaces it could also make users, and so grant any ACL";
        operators.say(Gap, "topicOperator.watchedNamespace", message);
    }
    Vec::from_iter(users)
}
