//! How Kafka's settings under Quorate would differ from each node's `server.config`.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{DynamicSetting, KafkaClusterSpec, TakeoverPreview};
use quorate_kafka_config::{Catalog, Scope, Settings, Version, tiered};
use serde_json::Value;

use super::progress::some_of;
use super::strimzi::Strimzi;

/// Both operators derive these from the nodes, volumes and listeners, which are compared by themselves.
const DERIVED: &str = "advertised.listeners authorizer.class.name broker.rack controller.listener.names \
    controller.quorum.voters inter.broker.listener.name listener.security.protocol.map listeners log.dirs \
    metadata.log.dir node.id process.roles sasl.enabled.mechanisms ssl.endpoint.identification.algorithm super.users";
/// The same for parts of a listener's keys.
const DERIVED_ON_LISTENERS: [&str; 5] =
    [".ssl.keystore.", ".ssl.truststore.", ".ssl.client.auth", ".sasl.enabled.mechanisms", ".sasl.jaas.config"];
const PROVIDERS: &str = "config.providers";

const ON_EVERY_NODE: [&str; 3] = [
    "config.providers: Strimzi's are removed, and each listener reads its keystore and truststore from files",
    "controller.quorum.bootstrap.servers: added beside controller.quorum.voters",
    "ssl.principal.mapping.rules, on listeners that take certificates: keep a client from posing as a node",
];

pub fn differences(strimzi: &Strimzi, spec: &KafkaClusterSpec, preview: &TakeoverPreview) -> Vec<String> {
    let Ok(catalog) = spec.version.parse::<Version>().map(Catalog::for_version) else { return Vec::new() };
    let nodes = strimzi.nodes();
    let mut pods_by_difference = BTreeMap::<String, Vec<&str>>::new();
    for node in &nodes {
        let pool = spec.pools.iter().find(|pool| pool.node_ids().any(|id| i64::from(id) == node.id));
        let Some(new) = pool.and_then(|pool| preview.settings.get(&pool.name)) else { continue };
        let old = canonical(catalog, strimzi.settings(node));
        for difference in compared(catalog, &comparable(old, spec), &comparable(new.clone(), spec)) {
            pods_by_difference.entry(difference).or_default().push(&node.pod);
        }
    }
    let lines = pods_by_difference.into_iter().map(|(difference, pods)| match pods.len() == nodes.len() {
        true => difference,
        false => format!("{difference}, on {}", some_of(pods)),
    });
    lines.chain(ON_EVERY_NODE.map(str::to_owned)).collect()
}

/// Spells keys and values as the operator does. What it would refuse stays as it is written.
fn canonical(catalog: &Catalog, mut written: Settings) -> Settings {
    let raw = written.iter().map(|(key, value)| (key.clone(), Value::from(value.as_str()))).collect();
    let normalized = catalog.normalize(&raw, Scope::Cluster);
    written.retain(|key, _| normalized.refusals.iter().any(|refusal| refusal.key == *key));
    written.extend(normalized.settings);
    written
}

fn comparable(settings: Settings, spec: &KafkaClusterSpec) -> Settings {
    let is_derived = |key: &str| {
        DERIVED.split(' ').any(|derived| derived == key)
            || key.starts_with(PROVIDERS)
            || key.starts_with("listener.name.") && DERIVED_ON_LISTENERS.iter().any(|part| key.contains(part))
            || key.ends_with(".ssl.principal.mapping.rules")
            || spec.tiered_storage.is_some() && tiered::is_managed(key)
    };
    let with_port = |key: String| {
        let renamed = spec.listeners.iter().find_map(|listener| {
            let setting = key.strip_prefix(&format!("listener.name.{}.", listener.name))?;
            Some(format!("listener.name.{}.{setting}", spec.layout().listener_name(&listener.name, listener.port)))
        });
        renamed.unwrap_or(key)
    };
    settings.into_iter().filter(|(key, _)| !is_derived(key)).map(|(key, value)| (with_port(key), value)).collect()
}

fn compared(catalog: &Catalog, old: &Settings, new: &Settings) -> Vec<String> {
    let mut differences = Vec::new();
    for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let [before, after] = [old, new].map(|side| side.get(key).cloned().or_else(|| catalog.built_in(key)));
        if before != after {
            differences.push(format!("{key}: {} -> {}", shown(key, before.as_deref()), shown(key, after.as_deref())));
        }
    }
    differences
}

/// A plugin's setting could be a secret.
fn shown<'a>(key: &str, value: Option<&'a str>) -> &'a str {
    match value {
        None | Some("") => "(none)",
        Some(value) if Catalog::is_harmless(key) => value,
        Some(_) => "<redacted>",
    }
}

/// The settings that are stored in Kafka, which win over a node's file.
pub fn dynamic(preview: &TakeoverPreview) -> Vec<String> {
    let describe = |setting: &DynamicSetting, outcome: &str| {
        let value = setting.value.as_deref().unwrap_or("<redacted>");
        let nodes = if setting.nodes.is_empty() { "all".to_owned() } else { some_of(&setting.nodes) };
        format!("{}={value} (nodes: {nodes}) {outcome}", setting.key)
    };
    let is_changed = |setting: &&DynamicSetting| {
        let mut wanted = preview.settings.values().filter_map(|pool| pool.get(&setting.key));
        wanted.any(|value| Some(value) != setting.value.as_ref())
    };
    let changed = preview.managed_settings.iter().filter(is_changed).map(|it| describe(it, "gets the spec's value"));
    changed.chain(preview.unmanaged_settings.iter().map(|it| describe(it, "stays, and is not in the spec"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::takeover::cluster::spec_of;
    use crate::takeover::{conversion, sample};

    #[test]
    fn only_a_value_that_kafka_would_see_change_is_a_difference() {
        // A further line of node 0's file, and a further setting of every pool; and then the differences.
        let cases: &[(&str, (&str, &str), &[&str])] = &[
            ("super.users=User:a", ("num.io.threads", "8"), &[]),
            ("listener.name.out-9094.ssl.keystore.key=x", ("num.io.threads", "9"), &["num.io.threads: 8 -> 9"]),
            ("num.io.threads=4", ("num.io.threads", "8"), &["num.io.threads: 4 -> 8, on my-brk-0"]),
            (
                "some.plugin.key=hunter2",
                ("num.io.threads", "8"),
                &["some.plugin.key: <redacted> -> (none), on my-brk-0"],
            ),
        ];
        for (line, (key, value), expected) in cases {
            let mut strimzi = sample::strimzi();
            let spec = spec_of(&conversion::cluster(&strimzi).0.unwrap()).unwrap();
            let file = &mut strimzi.config_maps[0]["data"]["server.config"];
            *file = format!("{}{line}", file.as_str().unwrap()).into();
            let new =
                Settings::from([("log.retention.ms", "3600000"), (*key, *value)].map(|(k, v)| (k.into(), v.into())));
            let settings = spec.pools.iter().map(|pool| (pool.name.clone(), new.clone())).collect();

            let mut found = differences(&strimzi, &spec, &TakeoverPreview { settings, ..Default::default() });
            found.truncate(found.len() - ON_EVERY_NODE.len());
            assert_eq!(found, *expected, "{line}");
        }
    }
}
