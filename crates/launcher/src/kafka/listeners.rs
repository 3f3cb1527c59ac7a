//! The settings of the listeners that clients use.

use quorate_node_spec::{Authentication, Listener, Settings, file, path};

const OAUTH: &str = "org.apache.kafka.common.security.oauthbearer";

pub fn protocol(listener: &Listener) -> &'static str {
    let sasl = matches!(listener.authentication, Some(Authentication::Scram | Authentication::Custom));
    match (sasl, listener.tls) {
        (false, false) => "PLAINTEXT",
        (false, true) => "SSL",
        (true, false) => "SASL_PLAINTEXT",
        (true, true) => "SASL_SSL",
    }
}

fn prefixed(listener: &Listener, settings: Vec<(&str, String)>) -> Settings {
    settings.into_iter().map(|(key, value)| (format!("listener.name.{}.{key}", listener.name), value)).collect()
}

/// Puts Kafka's `name` for the listener in place of the spec's, in each of its settings.
pub fn rename(settings: Settings, listener: &Listener, name: &str) -> Settings {
    let prefix = format!("listener.name.{}.", listener.name);
    let renamed = |(key, value): (String, String)| match key.strip_prefix(&prefix) {
        Some(setting) => (format!("listener.name.{name}.{setting}"), value),
        None => (key, value),
    };
    settings.into_iter().map(renamed).collect()
}

/// The user's settings override these.
pub fn defaults(listener: &Listener) -> Settings {
    let mut settings = Vec::new();
    if listener.authentication == Some(Authentication::Custom) {
        settings.push(("oauthbearer.sasl.jaas.config", format!("{OAUTH}.OAuthBearerLoginModule required;")));
        // Kafka's default handler accepts unsigned tokens.
        settings.push((
            "oauthbearer.sasl.server.callback.handler.class",
            format!("{OAUTH}.OAuthBearerValidatorCallbackHandler"),
        ));
    }
    prefixed(listener, settings)
}

/// These override the user's settings.
pub fn own(listener: &Listener) -> Settings {
    let mounted = |name: String| format!("{}/{name}", path::TLS);
    let mut settings = Vec::new();
    if listener.tls {
        settings.extend([
            ("ssl.keystore.type", "PEM".into()),
            ("ssl.keystore.location", mounted(file::keystore(&listener.name))),
        ]);
    }
    match listener.authentication {
        Some(Authentication::Scram) => settings.extend([
            ("sasl.enabled.mechanisms", "SCRAM-SHA-512".into()),
            (
                "scram-sha-512.sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required;".into(),
            ),
        ]),
        Some(Authentication::MutualTls) => settings.extend([
            ("ssl.client.auth", "required".into()),
            ("ssl.truststore.type", "PEM".into()),
            ("ssl.truststore.location", mounted(file::truststore(&listener.name))),
        ]),
        Some(Authentication::Custom) | None => {}
    }
    let mut settings = prefixed(listener, settings);
    if listener.tls {
        // Or Kafka would refuse to reload a certificate with another subject, or with fewer names.
        settings.extend(["dn", "san"].map(|part| (format!("ssl.allow.{part}.changes"), "true".to_owned())));
    }
    settings
}
