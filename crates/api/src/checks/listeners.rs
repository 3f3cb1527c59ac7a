//! The checks of a listener's `config` and `expose`.

use std::collections::{BTreeMap, BTreeSet};

use crate::exposed_service::ID;
use crate::{
    AuthenticationKind, ExposedService, KafkaClusterSpec, Listener, Pool, Problem, RawConfig, Role, ServiceKind,
    is_host,
};

const MECHANISMS: &str = "sasl.enabled.mechanisms";
const LONGEST_SERVICE_NAME: usize = 63;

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
    let brokers = || spec.pools.iter().filter(|pool| pool.has(Role::Broker)).flat_map(Pool::node_ids).map(Some);
    let mut problems = BTreeMap::new();
    for listener in &spec.listeners {
        let Some(expose) = &listener.expose else { continue };
        let mut refuse = |field: &str, message: String| {
            problems.entry(format!("{}.{field}", listener.field())).or_insert(message);
        };
        if let Some(message) = insecurity(listener) {
            refuse("expose", message);
        }
        let mut addresses = BTreeSet::new();
        for broker in brokers().chain([None]) {
            let ExposedService { host, advertised_port, .. } = ExposedService::new(expose, broker);
            let name = format!("{cluster}-{}", ExposedService::suffix(&listener.name, broker));
            if name.len() > LONGEST_SERVICE_NAME {
                refuse("name", format!("makes the Service {name}, which is over 63 characters: shorten it"));
            }
            if let Some(host) = host.as_ref().filter(|host| !is_host(host)) {
                let field = if broker.is_some() { "expose.brokers.host" } else { "expose.bootstrap.host" };
                refuse(field, format!("{host:?} is not a host name or an IP address: give no scheme and no port"));
            }
            if let Some(port) = advertised_port.as_ref().filter(|port| !matches!(port.parse::<u16>(), Ok(1..))) {
                refuse("expose.brokers.advertisedPort", format!("{port:?} is not a port: give 1 to 65535"));
            }
            // Each NodePort Service gets a port of its own. That is not known yet, so the Service's name stands in for
            // it.
            let port = advertised_port.or((expose.kind == ServiceKind::NodePort).then_some(name));
            if broker.is_some() && host.is_some() && !addresses.insert((host, port)) {
                let message = format!("gives two brokers the same address: put {ID} in it, or in advertisedPort");
                refuse("expose.brokers.host", message);
            }
        }
    }
    problems.into_iter().map(|(field, message)| Problem::new(field, message)).collect()
}

fn insecurity(listener: &Listener) -> Option<String> {
    let expose = listener.expose.as_ref().filter(|it| listener.leaves_kubernetes() && !it.allow_insecure)?;
    let lacking = match (&listener.tls, &listener.authentication) {
        (Some(_), Some(_)) => return None,
        (Some(_), None) => "authentication",
        (None, Some(_)) => "tls",
        (None, None) => "tls and authentication",
    };
    Some(format!(
        "a {} would expose a listener without {lacking}: add that, or set expose.allowInsecure: true",
        expose.kind
    ))
}
