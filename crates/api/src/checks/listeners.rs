//! The checks of a listener's `config` and `expose`.

mod fields;
mod services;

use std::collections::{BTreeMap, BTreeSet};

use quorate_kafka_config::Settings;

use crate::{AuthenticationKind, ClusterLayout, KafkaClusterSpec, Listener, Pool, Problem, RawConfig, Role};

const MECHANISMS: &str = "sasl.enabled.mechanisms";
const MAPPING_RULES: &str = "ssl.principal.mapping.rules";
/// With Strimzi's layout the super users have subjects that any CA could issue. This renames a client that has one.
/// Other subjects with Strimzi's organization stay as they are, since a client may have had one under Strimzi.
const RENAMES_STRIMZIS: &str = "RULE:^(CN=(?:cluster-operator|.*-(?:kafka|kafka-exporter|cruise-control|\
    entity-topic-operator|entity-user-operator)),O=io[.]strimzi)$/reserved:$1/";

fn prefix(listener: &Listener) -> String {
    format!("listener.name.{}.", listener.name)
}

/// Its `config`, under the keys that Kafka reads.
pub fn config(listener: &Listener) -> RawConfig {
    listener.config.iter().map(|(key, value)| (prefix(listener) + key, value.clone())).collect()
}

/// Each key that is set outside the listeners, after the field that has it.
fn other_keys(spec: &KafkaClusterSpec) -> Vec<(String, &String)> {
    let mut keys = Vec::from_iter(spec.config.keys().map(|key| ("spec.config".to_owned(), key)));
    for pool in &spec.pools {
        keys.extend(pool.config.keys().map(|key| (format!("{}.config", pool.field()), key)));
    }
    keys.extend(spec.config_from.iter().map(|setting| ("spec.configFrom".to_owned(), &setting.key)));
    keys
}

/// The key without the listener's prefix. That may have its name in the spec, or in Kafka.
fn own_key<'k>(spec: &KafkaClusterSpec, listener: &Listener, key: &'k str) -> Option<&'k str> {
    let (name, setting) = key.strip_prefix("listener.name.")?.split_once('.')?;
    (name == listener.name || name == spec.layout().listener_name(&listener.name, listener.port)).then_some(setting)
}

/// The listeners on which a client could present a certificate with the subject of one of Strimzi's super users.
fn open_to_strimzis_subjects(spec: &KafkaClusterSpec) -> impl Iterator<Item = &Listener> {
    let asks_for_certificates = move |listener: &&Listener| match listener.authentication_kind() {
        Some(kind) => kind == AuthenticationKind::MutualTls,
        None => {
            let is_client_auth = |(_, key): &(String, &String)| own_key(spec, listener, key) == Some("ssl.client.auth");
            listener.config.contains_key("ssl.client.auth") || other_keys(spec).iter().any(is_client_auth)
        }
    };
    spec.listeners.iter().filter(move |_| spec.layout() == ClusterLayout::Strimzi).filter(asks_for_certificates)
}

/// Puts a rule before the user's own, so that no client of a listener becomes one of Strimzi's super users.
pub fn guard_strimzis_subjects(spec: &KafkaClusterSpec, settings: &mut Settings) {
    for listener in open_to_strimzis_subjects(spec) {
        let rules = settings.entry(prefix(listener) + MAPPING_RULES).or_default();
        let theirs = if rules.trim().is_empty() { "DEFAULT" } else { rules.as_str() };
        *rules = format!("{RENAMES_STRIMZIS},{theirs}");
    }
}

/// With Strimzi's layout: the keys that would get round that rule, or change the internal listeners.
pub fn layout_problems(spec: &KafkaClusterSpec) -> Vec<Problem> {
    let names = spec.layout().of_node("");
    let internal = names.internal_listeners().map(|name| format!("listener.name.{}.", name.to_lowercase()));
    let problem = |(field, key): (String, &String)| {
        let is_its_rules = |listener: &&Listener| own_key(spec, listener, key) == Some(MAPPING_RULES);
        let message = match open_to_strimzis_subjects(spec).find(is_its_rules) {
            Some(listener) => format!("must come after a rule of Quorate's: set it in {}.config", listener.field()),
            None if internal.iter().any(|prefix| key.starts_with(prefix)) => {
                "configures the internal listeners, which Quorate manages: remove it".to_owned()
            }
            None => return None,
        };
        Some(Problem::new(format!("{field}[{key}]"), message))
    };
    other_keys(spec).into_iter().filter(|_| spec.layout() == ClusterLayout::Strimzi).filter_map(problem).collect()
}

pub fn config_problems(spec: &KafkaClusterSpec, listener: &Listener) -> Vec<Problem> {
    let (at, kind) = (listener.field(), listener.authentication_kind());
    let elsewhere = other_keys(spec).into_iter().filter_map(|(_, key)| own_key(spec, listener, key));
    let keys: Vec<&str> = elsewhere.chain(listener.config.keys().map(String::as_str)).collect();
    let is_managed = |key: &&&str| {
        let managed: &[(&str, bool)] = &[
            ("ssl.key", listener.tls.is_some()),
            ("ssl.truststore.", kind == Some(AuthenticationKind::MutualTls)),
            ("ssl.client.auth", kind == Some(AuthenticationKind::MutualTls)),
            (MECHANISMS, kind == Some(AuthenticationKind::Scram)),
        ];
        managed.iter().any(|(start, applies)| *applies && key.starts_with(start))
    };
    let managed = keys.iter().filter(is_managed).map(|key| {
        Problem::new(format!("{at}.config[{key}]"), "follows from the listener's tls and authentication: remove it")
    });
    let has_mechanisms = keys.contains(&MECHANISMS) || spec.config.contains_key(MECHANISMS);
    let no_mechanism = (kind == Some(AuthenticationKind::Custom) && !has_mechanisms).then(|| {
        Problem::new(format!("{at}.config"), format!("Custom needs {MECHANISMS}: set it, such as to OAUTHBEARER"))
    });
    let prefixed = listener.config.keys().filter(|key| key.starts_with("listener.name.")).map(|key| {
        Problem::new(format!("{at}.config[{key}]"), "Quorate puts the listener's prefix before it: write the key alone")
    });
    managed.chain(no_mechanism).chain(prefixed).collect()
}

/// The first problem of each field, however many brokers have it.
pub fn exposure_problems(cluster: &str, spec: &KafkaClusterSpec) -> BTreeSet<Problem> {
    let brokers = Vec::from_iter(spec.pools.iter().filter(|pool| pool.has(Role::Broker)).flat_map(Pool::node_ids));
    let (mut problems, mut taken) = (BTreeMap::new(), services::Taken::default());
    for listener in &spec.listeners {
        let Some(expose) = &listener.expose else { continue };
        let mut faults = fields::faults(listener, expose);
        faults.extend(services::faults(cluster, listener, expose, &brokers, &mut taken));
        for (field, message) in faults {
            problems.entry(format!("{}.{field}", listener.field())).or_insert(message);
        }
    }
    problems.into_iter().map(|(field, message)| Problem::new(field, message)).collect()
}

/// A warning for each listener whose host does for the cluster's only broker, and would be refused for a second.
pub fn hosts_for_one_broker(spec: &KafkaClusterSpec) -> Vec<String> {
    let warning = |listener: &Listener| {
        let cure = services::shared_by_brokers(listener.expose.as_ref()?)?;
        Some(format!("{}.expose.brokers.host: a second broker would get the same address: {cure}", listener.field()))
    };
    let has_one_broker = spec.nodes_with(Role::Broker).len() == 1;
    spec.listeners.iter().filter(|_| has_one_broker).filter_map(warning).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The problems and then the warnings.
    fn said(brokers: i32, kind: &str, services: &Value) -> Vec<String> {
        let pool = json!({"name": "a", "roles": ["broker"], "replicas": brokers, "storage": {"size": "1Gi"}});
        let expose = json!({"type": kind, "allowInsecure": true, "brokers": services});
        let listener = json!({"name": "out", "port": 9094, "expose": expose});
        let spec = json!({"version": "4.3.1", "pools": [pool], "listeners": [listener]});
        let spec: KafkaClusterSpec = serde_json::from_value(spec).unwrap();
        exposure_problems("k", &spec).iter().map(Problem::to_string).chain(hosts_for_one_broker(&spec)).collect()
    }

    fn with_layout(layout: &str, kind: &str, config: &Value) -> KafkaClusterSpec {
        let listener = json!({"name": "in", "port": 9093, "tls": {}, "authentication": {"type": kind}});
        let spec =
            json!({"version": "4.3.1", "layout": layout, "pools": [], "listeners": [listener], "config": config});
        serde_json::from_value(spec).unwrap()
    }

    #[test]
    fn a_client_with_one_of_strimzis_subjects_is_renamed_before_any_other_rule() {
        let key = "listener.name.in.ssl.principal.mapping.rules";
        for (layout, kind, theirs, after_the_guard) in [
            ("Strimzi", "MutualTls", None, Some("DEFAULT")),
            ("Strimzi", "MutualTls", Some("RULE:^CN=(.*)$/$1/"), Some("RULE:^CN=(.*)$/$1/")),
            ("Strimzi", "Scram", None, None),
            ("Quorate", "MutualTls", None, None),
        ] {
            let mut settings = Settings::from_iter(theirs.map(|rules| (key.to_owned(), rules.to_owned())));
            guard_strimzis_subjects(&with_layout(layout, kind, &json!({})), &mut settings);
            let expected = after_the_guard.map(|rules| format!("{RENAMES_STRIMZIS},{rules}"));
            assert_eq!(settings.remove(key), expected, "{layout} {kind}");
        }
    }

    #[test]
    fn the_rule_names_each_of_strimzis_super_users() {
        let alternatives = Vec::from_iter(RENAMES_STRIMZIS.split(['|', ':', ')']));
        for principal in crate::adoption::super_users("my") {
            let name = principal.trim_start_matches("User:CN=").trim_end_matches(",O=io.strimzi");
            assert!(alternatives.contains(&name.trim_start_matches("my-")), "{principal}");
        }
    }

    #[test]
    fn what_quorate_manages_is_refused_under_strimzis_names_too() {
        for (layout, key, is_refused) in [
            ("Strimzi", "listener.name.replication-9091.ssl.client.auth", true),
            ("Strimzi", "listener.name.in-9093.ssl.keystore.location", true),
            ("Strimzi", "listener.name.in-9093.ssl.principal.mapping.rules", true),
            ("Strimzi", "listener.name.in.ssl.principal.mapping.rules", true),
            ("Strimzi", "listener.name.in-9093.max.connections", false),
            ("Quorate", "listener.name.in.ssl.principal.mapping.rules", false),
        ] {
            let spec = with_layout(layout, "MutualTls", &json!({key: "x"}));
            let problems = [layout_problems(&spec), config_problems(&spec, &spec.listeners[0])].concat();
            assert_eq!(problems.len(), usize::from(is_refused), "{layout} {key}");
        }
    }

    #[test]
    fn a_host_that_does_not_tell_brokers_apart_is_named_with_its_cure() {
        let cases = [
            (3, "LoadBalancer", json!({"host": "k.example.com"}), Some("gives two brokers")),
            (3, "NodePort", json!({"host": "k.example.com", "advertisedPort": 443}), Some("gives two brokers")),
            (1, "LoadBalancer", json!({"host": "k.example.com"}), Some("a second broker")),
            (3, "ClusterIP", json!({"host": "k-{ID}.example.com"}), Some("the only placeholder")),
            (3, "ClusterIP", json!({"host": "k-{nodeId}.example.com"}), Some("the only placeholder")),
            (1, "ClusterIP", json!({"host": "k-${id}.example.com"}), Some("the only placeholder")),
            (3, "NodePort", json!({"host": "k.example.com"}), None),
            (3, "ClusterIP", json!({"host": "k.example.com", "advertisedPort": "1900{id}"}), None),
            (1, "LoadBalancer", json!({"host": "k-{id}.example.com"}), None),
            (1, "LoadBalancer", json!({}), None),
        ];
        for (brokers, kind, services, words) in cases {
            let found = said(brokers, kind, &services);
            assert_eq!(found.len(), usize::from(words.is_some()), "{services}: {found:?}");
            for (message, words) in found.iter().zip(words) {
                assert!(message.starts_with("spec.listeners[out].expose.brokers.host: "), "{message}");
                assert!(message.contains(words) && message.contains("kafka-{id}.example.com"), "{message}");
            }
        }
    }
}
