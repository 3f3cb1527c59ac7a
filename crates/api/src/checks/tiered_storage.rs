//! Turns `spec.tieredStorage` into Kafka's settings.

use quorate_kafka_config::tiered::{self, PLUGIN_PREFIX};
use quorate_kafka_config::{Catalog, Refusal, Scope, Settings};
use quorate_node_spec::plugin_class_path;

use crate::{KafkaClusterSpec, Problem, RawConfig, TieredStorage};

const FIELD: &str = "spec.tieredStorage";

/// What a broker gets. A controller gets only the switch, without which it refuses tiered topics.
pub(super) fn broker_settings(catalog: &Catalog, spec: &KafkaClusterSpec, problems: &mut Vec<Problem>) -> Settings {
    let Some(storage) = &spec.tiered_storage else { return Settings::new() };
    problems.extend(class_problem(spec, storage));
    let mut settings = plugin_settings(catalog, storage, problems);
    problems.extend(conflicts(spec, &settings));
    problems.extend(expiring_metadata(spec, storage));

    settings.insert(tiered::ENABLE.into(), "true".into());
    settings.insert(tiered::CLASS_NAME.into(), storage.class_name.trim().into());
    let of_plugin = storage.plugin.as_deref().map(plugin_class_path);
    let class_path = of_plugin.or_else(|| Some(storage.class_path.as_ref()?.trim().to_owned()));
    settings.extend(class_path.map(|path| (tiered::CLASS_PATH.to_owned(), path)));
    settings
}

fn class_problem(spec: &KafkaClusterSpec, storage: &TieredStorage) -> Option<Problem> {
    if let Some(problem) = class_name_problem(&format!("{FIELD}.className"), &storage.class_name) {
        return Some(problem);
    }
    let name = storage.plugin.as_ref()?;
    if storage.class_path.is_some() {
        return Some(Problem::new(FIELD, "has both plugin and classPath: keep one of the two"));
    }
    let is_missing = spec.plugins.iter().all(|plugin| plugin.name != *name);
    is_missing.then(|| Problem::new(format!("{FIELD}.plugin"), format!("spec.plugins has no {name:?}: add it there")))
}

pub(super) fn class_name_problem(field: &str, name: &str) -> Option<Problem> {
    let is_identifier =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
    let is_class = name.trim().split('.').all(is_identifier);
    (!is_class).then(|| Problem::new(field, "is not the name of a Java class: write it like com.example.Plugin"))
}

fn plugin_settings(catalog: &Catalog, storage: &TieredStorage, problems: &mut Vec<Problem>) -> Settings {
    let field = |key: &str| format!("{FIELD}.config[{}]", key.strip_prefix(PLUGIN_PREFIX).unwrap_or(key));
    let mut raw = RawConfig::new();
    for (key, value) in &storage.config {
        // A plugin's manual shows its keys with the prefix.
        let key = format!("{PLUGIN_PREFIX}{}", key.strip_prefix(PLUGIN_PREFIX).unwrap_or(key));
        if raw.insert(key.clone(), value.clone()).is_some() {
            problems.push(Problem::new(field(&key), "is given with and without its prefix: keep one of the two"));
        }
    }
    let normalized = catalog.normalize(&raw, Scope::Cluster);
    for Refusal { key, message } in normalized.refusals {
        problems.push(Problem::new(field(&key), message));
    }
    for (key, value) in &normalized.settings {
        let is_placeholder = value.starts_with("${") && value.ends_with('}');
        if tiered::looks_secret(key) && !is_placeholder {
            let message = format!("is a secret: put it in a Secret, and name that in spec.configFrom as {key}");
            problems.push(Problem::new(field(key), message));
        }
    }
    normalized.settings
}

/// Each of the spec's `config` maps, with its field.
fn configs(spec: &KafkaClusterSpec) -> Vec<(String, &RawConfig)> {
    let of_pools = spec.pools.iter().map(|pool| (format!("{}.config", pool.field()), &pool.config));
    of_pools.chain([("spec.config".to_owned(), &spec.config)]).collect()
}

fn conflicts(spec: &KafkaClusterSpec, of_plugin: &Settings) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut check = |parent: &str, key: &str| {
        if tiered::is_managed(key) || of_plugin.contains_key(key) {
            problems.push(Problem::new(format!("{parent}[{key}]"), format!("is set by {FIELD}: remove it")));
        }
    };
    for (parent, config) in configs(spec) {
        config.keys().for_each(|key| check(&parent, key));
    }
    spec.config_from.iter().for_each(|setting| check("spec.configFrom", &setting.key));
    problems
}

fn expiring_metadata(spec: &KafkaClusterSpec, storage: &TieredStorage) -> Option<Problem> {
    let expires = |config: &RawConfig| {
        let value = config.get(tiered::METADATA_RETENTION).and_then(quorate_kafka_config::spelling::flattened);
        value.is_some_and(|value| value.trim() != "-1")
    };
    let (parent, _) = configs(spec).into_iter().find(|(_, config)| !storage.allow_orphaned_data && expires(config))?;
    let message = format!(
        "makes Kafka forget remote segments that are older, even if their topic keeps them: remove it, or set {FIELD}.allowOrphanedData"
    );
    Some(Problem::new(format!("{parent}[{}]", tiered::METADATA_RETENTION), message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn checked(mut storage: Value, config: Value) -> (Settings, Vec<String>) {
        storage.as_object_mut().unwrap().entry("className").or_insert(json!("com.example.Store"));
        let plugins = json!([{"name": "tiering", "image": "a:1"}]);
        let spec = json!({
            "version": "4.3.1", "pools": [], "listeners": [], "config": config, "plugins": plugins, "tieredStorage": storage,
        });
        let (catalog, mut problems) = (Catalog::for_version("4.3.1".parse().unwrap()), Vec::new());
        let settings = broker_settings(catalog, &serde_json::from_value(spec).unwrap(), &mut problems);
        (settings, problems.into_iter().map(|problem| problem.field).collect())
    }

    #[test]
    fn the_class_is_loaded_from_the_plugin_or_the_path_and_gets_its_settings() {
        for (storage, class_path) in [
            (json!({"plugin": "tiering"}), Some("/quorate/plugins/tiering/*")),
            (json!({"classPath": "/opt/tiering/*\n"}), Some("/opt/tiering/*")),
            (json!({}), None),
        ] {
            let (settings, problems) = checked(storage, json!({}));
            assert_eq!((settings.get(tiered::CLASS_PATH).map(String::as_str), problems.len()), (class_path, 0));
        }
        let config = json!({"chunk.size": 4096, "rsm.config.bucket": "a b", "secret.key": "${env:KEY}"});
        let (settings, problems) = checked(json!({"config": config}), json!({}));
        let found = ["rsm.config.chunk.size", "rsm.config.bucket", tiered::ENABLE].map(|key| settings[key].as_str());
        assert_eq!((found, problems.len()), (["4096", "a b", "true"], 0));
    }

    #[test]
    fn what_cannot_work_is_refused_by_its_field() {
        let retention = json!({tiered::METADATA_RETENTION: 1000});
        let retention_field = format!("spec.config[{}]", tiered::METADATA_RETENTION);
        for (storage, config, field) in [
            (json!({"className": "a b"}), json!({}), "spec.tieredStorage.className"),
            (json!({"plugin": "other"}), json!({}), "spec.tieredStorage.plugin"),
            (json!({"plugin": "tiering", "classPath": "/a"}), json!({}), "spec.tieredStorage"),
            (json!({"config": {"a": {"b": 1}}}), json!({}), "spec.tieredStorage.config[a]"),
            (json!({"config": {"a": 1, "rsm.config.a": 2}}), json!({}), "spec.tieredStorage.config[a]"),
            (json!({"config": {"s3.secret.key": "x"}}), json!({}), "spec.tieredStorage.config[s3.secret.key]"),
            (json!({"config": {"a": 1}}), json!({"rsm.config.a": 1}), "spec.config[rsm.config.a]"),
            (json!({}), json!({tiered::ENABLE: false}), "spec.config[remote.log.storage.system.enable]"),
            (json!({}), retention.clone(), retention_field.as_str()),
            (json!({"allowOrphanedData": true}), retention, ""),
        ] {
            assert_eq!(checked(storage.clone(), config).1.join(" "), field, "{storage}");
        }
    }
}
