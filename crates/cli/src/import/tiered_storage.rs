//! `tieredStorage`, and the plugin that brings its jars.

use quorate_kafka_config::tiered::{PLUGIN_PREFIX, looks_secret};
use serde_json::{Map, Value, json};

use super::Purpose;
use super::fields::Severity::{Gap, IfNew, Note};
use super::fields::{Fields, compact};
use super::settings::MOST_KEYS;

const PLUGIN: &str = "tiered-storage";

/// `spec.tieredStorage` and `spec.plugins`. `pools` are the converted ones.
pub fn convert(kafka: &mut Fields, pools: &[Value], purpose: Purpose) -> (Value, Vec<Value>) {
    let mut old = kafka.child("tieredStorage");
    if !old.is_present {
        return (Value::Null, Vec::new());
    }
    old.one_of("type", ["custom"]);
    let mut manager = old.require("remoteStorageManager").child("remoteStorageManager");
    let mut storage = json!({
        "className": manager.require("className").text("className"),
        "config": config(manager.at_most("config", MOST_KEYS).child("config")),
    });
    let message = "give the new cluster a bucket or a prefix of its own, as it cannot read the old one's segments";
    manager.say(IfNew, "config", message);

    let class_path = manager.text("classPath").unwrap_or_default();
    if purpose == Purpose::Takeover {
        storage["classPath"] = (!class_path.is_empty()).then_some(class_path).into();
        return (compact(storage), Vec::new());
    }
    if !class_path.is_empty() && class_path.split(':').all(|entry| is_mounted(entry, pools)) {
        storage["classPath"] = class_path.into();
        return (compact(storage), Vec::new());
    }
    let path = class_path.trim_end_matches(['*', '/']);
    let is_one_place = path.starts_with('/') && !path.contains([':', '*']);
    if let Some(image) = is_one_place.then(|| kafka.text("image")).flatten() {
        kafka.say(
            Note,
            "image",
            "Kafka now runs from apache/kafka, and takes only the tiered storage's jars from this",
        );
        storage["plugin"] = PLUGIN.into();
        return (compact(storage), vec![json!({"name": PLUGIN, "image": image, "path": path})]);
    }
    let message = "the new image lacks these jars: add them to spec.plugins, and name that in tieredStorage.plugin";
    manager.say(Gap, "classPath", message);
    (compact(storage), Vec::new())
}

/// Whether some pool has the path from a volume, which is carried over.
fn is_mounted(path: &str, pools: &[Value]) -> bool {
    let mounts = pools.iter().filter_map(|pool| pool["pod"]["volumeMounts"].as_array()).flatten();
    mounts.filter_map(|mount| mount["mountPath"].as_str()).any(|mount| std::path::Path::new(path).starts_with(mount))
}

fn config(mut config: Fields) -> Map<String, Value> {
    let mut settings = config.take_all();
    settings.retain(|key, value| {
        // The spec ends up in a ConfigMap, and the new cluster has none of Strimzi's config providers.
        let is_secret = looks_secret(key) || value.as_str().is_some_and(|text| text.contains("${"));
        if is_secret {
            let cure = format!("put it in a Secret, and name that in configFrom, with {PLUGIN_PREFIX} before the key");
            config.say(Gap, key, format_args!("not carried over: {cure}"));
        }
        !is_secret && !value.is_null()
    });
    settings
}
