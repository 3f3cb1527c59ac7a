//! What a Kafka Connect worker is told. Its credentials for Kafka are among its secret settings.

use serde::{Deserialize, Serialize};

use crate::properties::{properties, unescaped};
use crate::{Plugin, Settings};

/// The REST API, with mutual TLS.
pub const REST_PORT: u16 = 8083;
/// Where the Secret with the connectors' secret values is mounted. Connectors can read no other directory.
pub const CONNECTOR_SECRETS: &str = "/quorate/connector-secrets";
/// The name of the config provider that reads that directory.
pub const SECRETS_PROVIDER: &str = "quorate";
/// The only property of each file there.
const PROPERTY: &str = "value";

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    pub heap_mebibytes: u64,
    /// The user's settings, over Quorate's defaults, and the group and the three topics.
    pub settings: Settings,
    /// Whether to serve Prometheus metrics.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metrics: bool,
    /// Whether their rules are in [`crate::file::METRIC_RULES`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_metric_rules: bool,
    /// Each is one argument of `java`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jvm_options: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Plugin>,
}

/// What stands in a connector's config for this key of the Secret.
///
/// Each key is a properties file for Kafka's `FileConfigProvider`, which fails for a missing file. With the
/// `DirectoryConfigProvider`, a task would run with the placeholder itself as its password.
pub fn secret_placeholder(key: &str) -> String {
    format!("${{{SECRETS_PROVIDER}:{CONNECTOR_SECRETS}/{key}:{PROPERTY}}}")
}

/// The key of the Secret that this text is the placeholder of.
pub fn placeholder_key(text: &str) -> Option<&str> {
    let path = text.strip_prefix("${")?.strip_prefix(SECRETS_PROVIDER)?.strip_prefix(':')?;
    let rest = path.strip_prefix(CONNECTOR_SECRETS)?.strip_prefix('/')?;
    rest.strip_suffix('}')?.strip_suffix(PROPERTY)?.strip_suffix(':')
}

/// The content of a key of the Secret.
pub fn secret_file(value: &str) -> String {
    properties(&Settings::from([(PROPERTY.to_owned(), value.to_owned())]))
}

/// The inverse of [`secret_file`].
pub fn secret_in(file: &str) -> Option<String> {
    unescaped(file.strip_prefix(PROPERTY)?.strip_prefix('=')?.strip_suffix('\n')?)
}

#[test]
fn a_secret_and_its_key_are_read_back_as_they_were() {
    for value in ["", "plain", " a\\u0041\\ \r\nvalue=b\t", "é😀"] {
        assert_eq!(secret_in(&secret_file(value)).as_deref(), Some(value));
    }
    for foreign in ["plain", "value=\\u00\n", "value=\\ud83d\n"] {
        assert_eq!(secret_in(foreign), None, "{foreign}");
    }
    assert_eq!(secret_placeholder("a.b"), "${quorate:/quorate/connector-secrets/a.b:value}");
    assert_eq!([placeholder_key(&secret_placeholder("a.b")), placeholder_key("${topic}")], [Some("a.b"), None]);
}
