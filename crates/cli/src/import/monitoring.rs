//! `metricsConfig` and `kafkaExporter`.

use k8s_openapi::api::core::v1::ResourceRequirements;
use quorate_api::checks::metric_rules;
use serde_json::{Value, json};

use super::fields::Severity::{Gap, Note};
use super::fields::{Fields, compact};
use super::source::Source;
use super::{Input, pod};
use crate::manifests::Manifest;

/// `spec.metrics`.
pub fn metrics(config: &mut Fields, cluster: &Manifest, input: &Input) -> Value {
    if !config.is_present {
        return Value::Null;
    }
    if config.text("type").is_some_and(|kind| !kind.eq_ignore_ascii_case("jmxPrometheusExporter")) {
        config.take_all();
        config.say(Note, "type", "becomes the JMX exporter: check your dashboards against Quorate's series");
        return Value::Null;
    }
    let mut reference = config.child("valueFrom").child("configMapKeyRef");
    reference.discard(&["optional"]);
    let (Some(name), Some(key)) = (reference.text("name"), reference.text("key")) else {
        config.say(Note, "valueFrom", "names no ConfigMap and key, so Quorate's own rules are used");
        return Value::Null;
    };
    let shown = name.escape_debug();
    match input.config_map(&name, cluster).map(|found| found.object["data"][key.as_str()].as_str()) {
        None => config.say(Note, "valueFrom", format_args!("copy the ConfigMap {shown} to the new namespace")),
        Some(None) => config.say(Gap, "valueFrom", format_args!("the ConfigMap {shown} lacks this key: add it")),
        Some(Some(rules)) => {
            if let Err(why) = metric_rules::checked(rules) {
                config.say(Gap, "valueFrom", format_args!("Quorate would refuse the ConfigMap {shown}: {why}"));
            }
        }
    }
    json!({"rulesFrom": {"name": name, "key": key}})
}

/// The name of the ConfigMap that has the metric rules of a `Kafka`, or of Connect's workers.
pub fn rules_name(cluster: &Manifest) -> Option<&str> {
    let spec = &cluster.object["spec"];
    spec.get("kafka").unwrap_or(spec)["metricsConfig"]["valueFrom"]["configMapKeyRef"]["name"].as_str()
}

/// That ConfigMap, for the output, as the cluster does not start without it.
pub fn rules(config_map: &Manifest, input: &Input) -> Value {
    let namespace = input.namespace.or(config_map.namespace());
    let metadata = compact(json!({"name": config_map.name(), "namespace": namespace}));
    compact(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": config_map.object["data"]}))
}

/// `spec.exporter`. `source` is the `Kafka`.
pub fn exporter(exporter: &mut Fields, source: &Source) -> Value {
    exporter.discard_if("groupRegex", ".*");
    exporter.discard_if("topicRegex", ".*");
    exporter.discard(&["enableSaramaLogging"]);
    exporter.discard_if("showAllOffsets", "true");
    exporter.mention("showAllOffsets", "not carried over: groups that have no members are reported too");
    compact(json!({
        "groups": filter(exporter, "groupRegex"),
        "excludeGroups": filter(exporter, "groupExcludeRegex"),
        "topics": filter(exporter, "topicRegex"),
        "excludeTopics": filter(exporter, "topicExcludeRegex"),
        "resources": compact(exporter.kubernetes::<ResourceRequirements>("resources")),
        "pod": exporter_pod(exporter.child("template"), source),
    }))
}

fn filter(exporter: &mut Fields, key: &str) -> Option<String> {
    let regex = exporter.text(key)?;
    if regex::Regex::new(&regex).is_err() {
        exporter.say(Gap, key, "is not a regular expression that the exporter takes: write it like orders|billing-.*");
    }
    Some(for_whole_names(&regex))
}

/// kafka_exporter's expressions match anywhere in a name, and Quorate's must match all of it. An anchor inside the
/// group still means the start or the end of the name.
fn for_whole_names(regex: &str) -> String {
    format!(".*(?:{regex}).*")
}

fn exporter_pod(mut template: Fields, source: &Source) -> Value {
    let [mut old, mut container] = ["pod", "container"].map(|key| template.child(key));
    for key in ["deployment", "service", "serviceAccount"] {
        template.mention(key, "not carried over: see commonLabels and commonAnnotations");
    }
    container.mention("env", "not carried over, as the exporter is another program");
    pod::assemble(pod::template(&mut old), &pod::container(&mut container), source.pod_labels())
}

#[test]
fn a_converted_expression_picks_the_same_names() {
    use regex::Regex;

    let names = ["orders", "orders.eu", "old-orders", "__consumer_offsets", "PAY", "pay", ""];
    for regex in ["orders", "^orders", "orders$", "^orders$", "^__|pay$", r"\.eu", "(?i)^pay", "^$", "o.*s"] {
        let anywhere = Regex::new(regex).unwrap();
        let whole = Regex::new(&format!("^(?:{})$", for_whole_names(regex))).unwrap();
        assert_eq!(names.map(|name| whole.is_match(name)), names.map(|name| anywhere.is_match(name)), "{regex}");
    }
}
