//! A worker's properties.

use quorate_node_spec::Settings;
use quorate_node_spec::connect::{CONNECTOR_SECRETS, REST_PORT, SECRETS_PROVIDER};

pub const KEYSTORE: &str = "/quorate/run/rest-keystore.p12";
pub const TRUSTSTORE: &str = "/quorate/run/rest-truststore.p12";
const FILE_PROVIDER: &str = "org.apache.kafka.common.config.provider.FileConfigProvider";
/// The clients of tasks inherit no security setting from the worker's own.
const CLIENT_PREFIXES: [&str; 3] = ["producer.", "consumer.", "admin."];

pub struct Sources<'a> {
    pub host: &'a str,
    /// All that the operator has given, the secret ones included.
    pub settings: Settings,
    pub plugin_path: Vec<&'a str>,
    pub keystore_password: String,
    pub truststore_password: String,
}

impl Sources<'_> {
    pub fn settings(&self) -> Settings {
        [self.for_task_clients(), self.settings.clone(), self.own()].into_iter().flatten().collect()
    }

    fn for_task_clients(&self) -> Settings {
        let is_security = |key: &str| ["security.", "ssl.", "sasl."].iter().any(|start| key.starts_with(start));
        let mut copies = Settings::new();
        for (key, value) in self.settings.iter().filter(|(key, _)| is_security(key)) {
            copies.extend(CLIENT_PREFIXES.map(|prefix| (format!("{prefix}{key}"), value.clone())));
        }
        copies
    }

    /// The settings that Quorate manages. They override every other source.
    fn own(&self) -> Settings {
        let theirs = self.settings.get("config.providers").into_iter().flat_map(|names| names.split(','));
        let mut providers = vec![SECRETS_PROVIDER];
        providers.extend(theirs.map(str::trim).filter(|name| !name.is_empty() && *name != SECRETS_PROVIDER));
        let mut own = Settings::from([
            ("listeners".into(), format!("https://:{REST_PORT}")),
            ("rest.advertised.listener".into(), "https".into()),
            ("rest.advertised.host.name".into(), self.host.into()),
            ("rest.advertised.port".into(), REST_PORT.to_string()),
            ("config.providers".into(), providers.join(",")),
            (format!("config.providers.{SECRETS_PROVIDER}.class"), FILE_PROVIDER.into()),
            (format!("config.providers.{SECRETS_PROVIDER}.param.allowed.paths"), CONNECTOR_SECRETS.into()),
        ]);
        // Jetty reads no PEM.
        let rest_port = [
            ("client.auth", "required"),
            ("keystore.type", "PKCS12"),
            ("keystore.location", KEYSTORE),
            ("keystore.password", self.keystore_password.as_str()),
            ("key.password", self.keystore_password.as_str()),
            ("truststore.type", "PKCS12"),
            ("truststore.location", TRUSTSTORE),
            ("truststore.password", self.truststore_password.as_str()),
        ];
        own.extend(rest_port.map(|(key, value)| (format!("listeners.https.ssl.{key}"), value.to_owned())));
        if !self.plugin_path.is_empty() {
            own.insert("plugin.path".into(), self.plugin_path.join(","));
        }
        own
    }
}

#[test]
fn every_client_gets_the_login_and_the_rest_port_none_of_it() {
    let given = [
        ("security.protocol", "SASL_SSL"),
        ("sasl.jaas.config", "workers"),
        ("consumer.sasl.jaas.config", "sinks"),
        ("ssl.truststore.type", "PEM"),
        ("config.providers", "env, quorate"),
        ("listeners", "http://:8083"),
    ];
    let sources = Sources {
        host: "pipes-connect-0.pipes-connect-nodes.shop.svc",
        settings: given.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
        plugin_path: Vec::new(),
        keystore_password: "a".into(),
        truststore_password: "b".into(),
    };
    let settings = sources.settings();
    for (key, expected) in [
        ("security.protocol", Some("SASL_SSL")),
        ("producer.security.protocol", Some("SASL_SSL")),
        ("admin.sasl.jaas.config", Some("workers")),
        ("consumer.sasl.jaas.config", Some("sinks")),
        ("consumer.ssl.truststore.type", Some("PEM")),
        ("listeners", Some("https://:8083")),
        ("admin.listeners", None),
        ("listeners.https.ssl.truststore.type", Some("PKCS12")),
        ("listeners.https.ssl.client.auth", Some("required")),
        ("config.providers", Some("quorate,env")),
        ("config.providers.quorate.param.allowed.paths", Some("/quorate/connector-secrets")),
        ("plugin.path", None),
    ] {
        assert_eq!(settings.get(key).map(String::as_str), expected, "{key}");
    }
}
