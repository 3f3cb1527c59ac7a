//! A resource's `config` and `configFrom`, as Connect takes them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Secret;
use quorate_api::{Problem, RawConfig, SecretKeyRef, SecretSetting, StatusReason};
use quorate_clients::connect::{CLASS, Config, NAME, TASKS};
use quorate_kafka_config::spelling;
use quorate_node_spec::connect::SECRETS_PROVIDER;

use crate::conditions::{Phase, notice};
use crate::connectors::wanted::WantedConnector;
use crate::dependents::resource::refused;
use crate::reader::Reader;

const LONGEST_KEY: usize = 255;
const LONGEST_VALUE: usize = 64 << 10;
/// A config is one record in Kafka, and so is each task's copy of it.
const LARGEST_CONFIG: usize = 512 << 10;

/// `field` is the path of `raw`, for messages.
pub fn checked(field: &str, raw: &RawConfig) -> Result<Config, Problem> {
    let mut config = Config::new();
    for (key, value) in raw {
        let problem = |why: &str| Problem::new(format!("{field}[{key}]"), why);
        let value = spelling::flattened(value).ok_or_else(|| {
            problem("give a string, a number, a boolean or a list of those; a key with dots is written on one line")
        })?;
        if let Some(why) = key_flaw(key).or(value_flaw(&value)) {
            return Err(problem(why));
        }
        config.insert(key.clone(), value);
    }
    Ok(config)
}

fn key_flaw(key: &str) -> Option<&'static str> {
    if key.is_empty() || key.len() > LONGEST_KEY || key.trim() != key || key.contains(char::is_control) {
        return Some("a key has 1 to 255 bytes, no control character, and no space around it");
    }
    // Kafka's clients and many connectors would start these themselves, with no limit on what they read.
    key.contains("config.providers").then_some("a connector cannot have config providers of its own: use configFrom")
}

fn value_flaw(value: &str) -> Option<&'static str> {
    if value.len() > LONGEST_VALUE {
        return Some("a value has at most 64 KiB");
    }
    value
        .contains(&format!("${{{SECRETS_PROVIDER}:"))
        .then_some("that placeholder is Quorate's own, and could read another connector's secret: use configFrom")
}

/// Whether a worker may replace a part of it. Its placeholders are `${provider:key}`, so `${topic}` is plain text.
pub fn may_be_resolved(value: &str) -> bool {
    value.split_once("${").is_some_and(|(_, rest)| rest.contains(':'))
}

/// The rules for a whole connector, whichever fields of its resource each part has come from.
pub fn check_whole(connector: &WantedConnector) -> Result<(), Problem> {
    for (key, value) in connector.config.iter().chain(&connector.secrets) {
        if let Some(why) = key_flaw(key).or(value_flaw(value)) {
            return Err(Problem::new("spec", format!("the setting {key}: {why}")));
        }
    }
    let is_taken = |key: &&String| [NAME, CLASS, TASKS].contains(&key.as_str()) || connector.config.contains_key(*key);
    if let Some(key) = connector.secrets.keys().find(is_taken) {
        return Err(Problem::new(format!("spec.configFrom[{key}]"), "another field sets this key too: keep one"));
    }
    let bytes: usize = connector.config.iter().map(|(key, value)| key.len() + value.len()).sum();
    if bytes > LARGEST_CONFIG {
        return Err(Problem::new("spec.config", "it has over 512 KiB, which is too much for Connect: shorten it"));
    }
    Ok(())
}

/// The values of `configFrom`, by key, from the Secrets in `namespace`.
pub async fn resolve(
    io: &Reader,
    namespace: &str,
    settings: &[SecretSetting],
) -> Result<BTreeMap<String, String>, Phase> {
    let mut secrets = BTreeMap::new();
    for name in BTreeSet::from_iter(settings.iter().map(|setting| setting.secret_key_ref.name.as_str())) {
        let unread = |error| notice(StatusReason::NotObserved, format!("cannot read the Secret {name}: {error}"));
        let secret = io.get::<Secret>(namespace, name).await.map_err(|error| Phase::Reconciling(unread(error)))?;
        secrets.extend(secret.map(|secret| (name, secret)));
    }
    let mut values = BTreeMap::new();
    for SecretSetting { key, secret_key_ref: source } in settings {
        let field = format!("spec.configFrom[{key}]");
        let value = value_in(secrets.get(source.name.as_str()), source)
            .map_err(|why| Phase::Stalled(notice(StatusReason::ReferenceMissing, Problem::new(&field, why))))?;
        if let Some(why) = key_flaw(key).or(value_flaw(&value)) {
            return Err(refused(Problem::new(field, why)));
        }
        if values.insert(key.clone(), value).is_some() {
            return Err(refused(Problem::new(field, "the key is given twice: keep one")));
        }
    }
    Ok(values)
}

/// Without the line break that an editor or `echo` leaves at the end.
fn value_in(secret: Option<&Secret>, source: &SecretKeyRef) -> Result<String, String> {
    let SecretKeyRef { name, key } = source;
    let secret = secret.ok_or_else(|| format!("there is no Secret {name}: create it"))?;
    let bytes = secret.data.as_ref().and_then(|data| data.get(key));
    let bytes = bytes.ok_or_else(|| format!("the Secret {name} has no key {key}: add it"))?;
    let text = str::from_utf8(&bytes.0).map_err(|_| format!("the key {key} of the Secret {name} is not UTF-8 text"))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_becomes_text_unless_it_could_read_a_file() {
        for (key, value, expected) in [
            ("batch", json!(1.8e6), Ok("1800000")),
            ("topics", json!(["a", "b"]), Ok("a,b")),
            ("route", json!("outbox.${routedByValue}"), Ok("outbox.${routedByValue}")),
            ("file", json!("${date:now:yyyy}"), Ok("${date:now:yyyy}")),
            ("url", json!("https://h/?${quorate:/quorate/connector-secrets/index:value}"), Err("Quorate's own")),
            ("config.providers", json!("file"), Err("providers of its own")),
            ("producer.override.config.providers.f.class", json!("F"), Err("providers of its own")),
            ("database", json!({"hostname": "h"}), Err("on one line")),
            ("topics ", json!("a"), Err("no space around it")),
            ("query", json!("x".repeat(LONGEST_VALUE + 1)), Err("at most 64 KiB")),
        ] {
            match (checked("spec.config", &RawConfig::from([(key.to_owned(), value)])), expected) {
                (Ok(config), Ok(text)) => assert_eq!(config[key], text),
                (Err(problem), Err(words)) => {
                    assert!(problem.field.contains(key) && problem.message.contains(words), "{problem}")
                }
                (found, _) => panic!("{key}: {found:?}"),
            }
        }
    }

    #[test]
    fn only_a_placeholder_with_a_provider_is_resolved() {
        for (value, expected) in
            [("${vault:a:b}", true), ("x${a}${env:B}", true), ("${topic}", false), ("jdbc:x/${topic}", false)]
        {
            assert_eq!(may_be_resolved(value), expected, "{value}");
        }
    }

    #[test]
    fn a_value_is_text_without_its_last_line_break() {
        let source = SecretKeyRef { name: "db".into(), key: "password".into() };
        for (key, bytes, expected) in [
            ("password", &b"hunter\r\n"[..], Ok("hunter")),
            ("password", &b" a\nb"[..], Ok(" a\nb")),
            ("password", &b"\xff"[..], Err("the key password of the Secret db is not UTF-8 text")),
            ("Password", &b"hunter"[..], Err("the Secret db has no key password: add it")),
        ] {
            let data = BTreeMap::from([(key.to_owned(), ByteString(bytes.to_vec()))]);
            let found = value_in(Some(&Secret { data: Some(data), ..Default::default() }), &source);
            assert_eq!(found, expected.map(str::to_owned).map_err(str::to_owned));
        }
    }
}
