//! The settings that a user may give Connect's workers. No message quotes a value.

use quorate_kafka_config::{Settings, Version, spelling};
use quorate_node_spec::connect::SECRETS_PROVIDER;

use crate::{KafkaConnectSpec, Problem};

/// The client settings that a connector may override.
pub const ALLOWLIST: &str = "connector.client.config.override.allowlist";
const PROVIDERS: &str = "config.providers";
const CLIENT_PREFIXES: [&str; 3] = ["producer.", "consumer.", "admin."];
const LONGEST_KEY: usize = 255;
const LONGEST_VALUE: usize = 64 * 1024;
const SECRET_ENDINGS: [&str; 5] = ["password", "secret", "token", "sasl.jaas.config", "user.info"];
/// Kafka's providers that read any file, by their classes and their aliases.
const FILE_PROVIDERS: [&str; 4] = ["FileConfigProvider", "DirectoryConfigProvider", "File", "Directory"];

/// Earlier releases can only allow connectors every override, or none.
pub fn has_allowlist(version: Version) -> bool {
    (version.major, version.minor) >= (4, 2)
}

fn without_client_prefix(key: &str) -> &str {
    CLIENT_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key)
}

/// Why no spec may have this key.
pub fn key_objection(key: &str) -> Option<&'static str> {
    let client_key = without_client_prefix(key);
    let is_store = ["ssl.keystore.", "ssl.truststore.", "ssl.key."].iter().any(|start| client_key.starts_with(start));
    let provider = key.strip_prefix("config.providers.").and_then(|rest| rest.split('.').next());
    Some(match key {
        _ if key.is_empty() || key.len() > LONGEST_KEY || key.contains(|c: char| c <= ' ' || c == '=') => {
            "is not a key: write it as `key: value`, with no space or = in the key"
        }
        "group.id" => "set spec.groupId instead",
        "config.storage.topic" => "set spec.configStorageTopic instead",
        "offset.storage.topic" => "set spec.offsetStorageTopic instead",
        "status.storage.topic" => "set spec.statusStorageTopic instead",
        "plugin.path" => "follows from spec.plugins: remove it",
        "connector.client.config.override.policy" => {
            "could let a connector use the workers' keys: remove it, and list settings in \
             connector.client.config.override.allowlist"
        }
        _ if client_key.starts_with("listeners") || key.starts_with("rest.advertised.") => {
            "Quorate sets up the REST port, with mutual TLS: remove it, and use spec.console to reach that"
        }
        _ if is_store || ["bootstrap.servers", "security.protocol"].contains(&client_key) => {
            "follows from spec.cluster or spec.external: remove it"
        }
        _ if provider == Some(SECRETS_PROVIDER) => "that provider is Quorate's: choose another name",
        _ if key.contains(PROVIDERS) && !key.starts_with(PROVIDERS) => {
            "only the workers themselves have config providers: remove it"
        }
        _ => return None,
    })
}

/// For a key of `config` or of `configFrom`.
fn objection_in(spec: &KafkaConnectSpec, key: &str) -> Option<&'static str> {
    let brings_own_sasl = spec.access.external.as_ref().is_some_and(|external| external.sasl.is_none());
    let version = spec.version.as_ref().and_then(|text| text.trim().parse::<Version>().ok());
    if ["sasl.mechanism", "sasl.jaas.config"].contains(&key) && !brings_own_sasl {
        Some("follows from spec.cluster or spec.external.sasl: remove it")
    } else if key == ALLOWLIST && version.is_some_and(|version| !has_allowlist(version)) {
        Some("needs Kafka 4.2 or later: raise spec.version, or remove it")
    } else {
        key_objection(key)
    }
}

fn is_provider_class(key: &str) -> bool {
    key.starts_with(PROVIDERS) && key.ends_with(".class")
}

/// Whether overriding this client setting could send the workers' credentials elsewhere, read a file, or load a class.
fn is_dangerous_override(key: &str) -> bool {
    let is_own_login = ["sasl.jaas.config", "sasl.mechanism"].contains(&key);
    let starts = ["bootstrap.", "security.", "ssl.", "sasl.", PROVIDERS];
    !is_own_login && starts.iter().any(|start| key.starts_with(start))
}

fn value_objection(key: &str, value: &str) -> Option<&'static str> {
    let mut items = value.split(',').map(str::trim);
    let class = value.trim().rsplit('.').next().unwrap_or_default();
    if value.len() > LONGEST_VALUE {
        Some("has a value of more than 64 KiB: shorten it")
    } else if SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending)) && !value.contains("${") {
        Some("is a secret: put it in a Secret, and name that in spec.configFrom")
    } else if is_provider_class(key) && FILE_PROVIDERS.contains(&class) {
        Some("that provider could read the workers' keys: remove it, and use configFrom on the connectors")
    } else if key == ALLOWLIST && items.any(is_dangerous_override) {
        Some(
            "a connector could then use the workers' keys: of the bootstrap., security., ssl., sasl. and \
             config.providers settings, list only sasl.jaas.config and sasl.mechanism",
        )
    } else {
        None
    }
}

/// `spec.config` as a properties file holds it, without what is refused.
pub fn chosen(spec: &KafkaConnectSpec, problems: &mut Vec<Problem>) -> Settings {
    let mut settings = Settings::new();
    for (key, value) in &spec.config {
        let checked = match (objection_in(spec, key), spelling::flattened(value)) {
            (Some(objection), _) => Err(objection),
            (None, None) => Err("must be a string, a number, a boolean or a flat list: write a nested key with dots"),
            (None, Some(text)) => value_objection(key, &text).map_or(Ok(text), Err),
        };
        match checked {
            Ok(text) => drop(settings.insert(key.clone(), text)),
            Err(message) => problems.push(Problem::new(format!("spec.config[{key}]"), message)),
        }
    }
    settings
}

pub(super) fn secret_problems(spec: &KafkaConnectSpec) -> Vec<Problem> {
    let objection = |key: &str| {
        if spec.config.contains_key(key) {
            Some("is also in spec.config: keep one of the two")
        } else if [ALLOWLIST, PROVIDERS, "sasl.mechanism"].contains(&key) || is_provider_class(key) {
            Some("is no secret, and Quorate must check it: move it to spec.config")
        } else {
            objection_in(spec, key)
        }
    };
    let keys = spec.config_from.iter().map(|setting| setting.key.as_str());
    keys.filter_map(|key| Some(Problem::new(format!("spec.configFrom[{key}]"), objection(key)?))).collect()
}

#[test]
fn no_setting_opens_the_rest_port_or_lets_a_connector_read_files() {
    use serde_json::json;

    let class = |name: &str| json!(format!("org.apache.kafka.common.config.provider.{name}ConfigProvider\n"));
    for (key, value, is_taken) in [
        ("offset.flush.interval.ms", json!(5000), true),
        ("value.converter.schemas.enable", json!(false), true),
        ("consumer.max.poll.records", json!("100"), true),
        ("config.providers", json!(["env", "vault"]), true),
        ("config.providers.env.class", class("EnvVar"), true),
        ("value.converter.basic.auth.user.info", json!("${env:REGISTRY}"), true),
        (ALLOWLIST, json!(["sasl.jaas.config", "interceptor.classes"]), true),
        ("value.converter.basic.auth.user.info", json!("me:hunter"), false),
        ("config.providers.f.class", class("File"), false),
        ("config.providers.d.class", class("Directory"), false),
        ("config.providers.quorate.param.allowed.paths", json!("/"), false),
        ("producer.config.providers", json!("f"), false),
        (ALLOWLIST, json!("linger.ms, ssl.keystore.location"), false),
        (ALLOWLIST, json!("bootstrap.servers"), false),
        ("connector.client.config.override.policy", json!("All"), false),
        ("listeners", json!("http://:8083"), false),
        ("admin.listeners", json!("http://:8084"), false),
        ("listeners.https.ssl.client.auth", json!("none"), false),
        ("producer.bootstrap.servers", json!("a:1"), false),
        ("sasl.mechanism", json!("PLAIN"), false),
        ("group.id", json!("g"), false),
        ("a=b", json!(1), false),
        ("nested", json!({"a": 1}), false),
    ] {
        let spec = serde_json::from_value(json!({"cluster": {"name": "k"}, "config": {key: value}})).unwrap();
        let mut problems = Vec::new();
        assert_eq!(chosen(&spec, &mut problems).contains_key(key), is_taken, "{key}");
        assert_eq!(problems.is_empty(), is_taken, "{key}");
        assert!(!format!("{problems:?}").contains("hunter"), "{key}");
    }
}
