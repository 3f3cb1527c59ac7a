//! What a listener's part of the spec comes to, and what is wrong with it. Pure.

use quorate_api::{AuthenticationKind, KafkaClusterSpec, Listener, Problem, RawConfig};
use quorate_node_spec::{self as node_spec, Authentication};
use serde_json::{Value, json};

const MECHANISMS: &str = "sasl.enabled.mechanisms";

pub fn for_launcher(listener: &Listener) -> Option<node_spec::Listener> {
    let authentication = listener.authentication_kind().map(|kind| match kind {
        AuthenticationKind::Scram => Authentication::Scram,
        AuthenticationKind::MutualTls => Authentication::MutualTls,
        AuthenticationKind::Custom => Authentication::Custom,
    });
    let (tls, exposed) = (listener.tls.is_some(), listener.expose.is_some());
    Some(node_spec::Listener {
        name: listener.name.clone(),
        port: listener.port.try_into().ok()?,
        tls,
        authentication,
        exposed,
    })
}

/// Its part of a revision. A plain listener's is its name and port alone.
pub fn in_revision(listener: &node_spec::Listener) -> Value {
    match (listener.tls, listener.authentication, listener.exposed) {
        (false, None, false) => json!([listener.name, listener.port]),
        more => json!([listener.name, listener.port, more]),
    }
}

fn prefix(listener: &Listener) -> String {
    format!("listener.name.{}.", listener.name)
}

/// Its `config`, under the keys that Kafka reads.
pub fn config(listener: &Listener) -> RawConfig {
    listener.config.iter().map(|(key, value)| (prefix(listener) + key, value.clone())).collect()
}

pub fn problems(spec: &KafkaClusterSpec, listener: &Listener) -> Vec<Problem> {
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
