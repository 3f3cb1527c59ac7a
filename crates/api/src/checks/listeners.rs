//! The checks of a listener's `config` and `expose`.

mod fields;
mod services;

use std::collections::{BTreeMap, BTreeSet};

use crate::{AuthenticationKind, KafkaClusterSpec, Listener, Pool, Problem, RawConfig, Role};

const MECHANISMS: &str = "sasl.enabled.mechanisms";

fn prefix(listener: &Listener) -> String {
    format!("listener.name.{}.", listener.name)
}

/// Its `config`, under the keys that Kafka reads.
pub fn config(listener: &Listener) -> RawConfig {
    listener.config.iter().map(|(key, value)| (prefix(listener) + key, value.clone())).collect()
}

pub fn config_problems(spec: &KafkaClusterSpec, listener: &Listener) -> Vec<Problem> {
    let (at, prefix, kind) = (listener.field(), prefix(listener), listener.authentication_kind());
    let elsewhere = spec
        .config
        .keys()
        .chain(spec.pools.iter().flat_map(|pool| pool.config.keys()))
        .chain(spec.config_from.iter().map(|setting| &setting.key));
    let keys: Vec<&str> = elsewhere
        .filter_map(|key| key.strip_prefix(&prefix))
        .chain(listener.config.keys().map(String::as_str))
        .collect();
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
