//! What a user's Secret holds.

use std::collections::BTreeMap;

use quorate_node_spec::{file, properties};
use serde_json::json;

use crate::objects::secrets::SecretData;

pub const PASSWORD: &str = "password";
const USERNAME: &str = "username";
const BOOTSTRAP: &str = "bootstrap-servers";
const JAVA: &str = "client.properties";
const LIBRDKAFKA: &str = "librdkafka.properties";
const LIBRDKAFKA_JSON: &str = "librdkafka.json";
pub const KEYS: [&str; 9] =
    [USERNAME, PASSWORD, BOOTSTRAP, JAVA, LIBRDKAFKA, LIBRDKAFKA_JSON, file::CA, file::CERTIFICATE, file::KEY];

const LONGEST_PASSWORD: usize = 1024;

/// How a client connects to a listener.
pub struct ListenerAccess {
    pub bootstrap: String,
    pub tls: bool,
    /// `None` leaves it to the client's own trust store.
    pub ca: Option<String>,
}

/// Has no `Debug`, so that it cannot be logged.
pub enum Credential {
    Password(String),
    Certificate { chain: String, key: String },
}

/// Refuses a password that librdkafka's properties file could not hold, since that format has no escapes.
pub fn check_password(password: &str) -> Result<(), String> {
    if password.contains(char::is_control) || password.trim() != password {
        Err("has a line break, another control character or a space at an end: store it without, as echo -n does"
            .into())
    } else if !(1..=LONGEST_PASSWORD).contains(&password.len()) {
        Err(format!("must have 1 to {LONGEST_PASSWORD} bytes"))
    } else {
        Ok(())
    }
}

/// The value of `sasl.jaas.config`.
pub fn login(username: &str, password: &str) -> String {
    let [name, secret] = [username, password].map(|text| text.replace('\\', r"\\").replace('"', "\\\""));
    format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"{name}\" password=\"{secret}\";"
    )
}

/// What to trust is returned as `ca.crt`. `trusted_file` is the key that the caller stores it under.
pub fn entries(username: &str, access: &ListenerAccess, credential: &Credential, trusted_file: &str) -> SecretData {
    let protocol = match credential {
        Credential::Certificate { .. } => "SSL",
        Credential::Password(_) if access.tls => "SASL_SSL",
        Credential::Password(_) => "SASL_PLAINTEXT",
    };
    let mut entries = SecretData::new([(USERNAME, username.to_owned()), (BOOTSTRAP, access.bootstrap.clone())]);
    let mut both = vec![("bootstrap.servers", access.bootstrap.as_str()), ("security.protocol", protocol)];
    let (mut java, mut librdkafka, mut pems) = (Vec::new(), Vec::new(), Vec::new());
    let jaas;
    match credential {
        Credential::Password(password) => {
            entries.set(PASSWORD, password.clone());
            jaas = login(username, password);
            both.push(("sasl.mechanism", "SCRAM-SHA-512"));
            java.push(("sasl.jaas.config", jaas.as_str()));
            librdkafka.extend([("sasl.username", username), ("sasl.password", password)]);
        }
        Credential::Certificate { chain, key } => {
            java.extend([
                ("ssl.keystore.type", "PEM"),
                ("ssl.keystore.certificate.chain", chain),
                ("ssl.keystore.key", key),
            ]);
            pems.extend([("certificate", file::CERTIFICATE, chain), ("key", file::KEY, key)]);
        }
    }
    if let Some(ca) = &access.ca {
        java.extend([("ssl.truststore.type", "PEM"), ("ssl.truststore.certificates", ca)]);
        pems.push(("ca", file::CA, ca));
    }

    let with = |own: Vec<(&str, &str)>| -> BTreeMap<String, String> {
        both.iter().chain(&own).map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
    };
    entries.set(JAVA, properties(&with(java)));
    let mut inline = with(librdkafka);
    // A line of librdkafka's properties file cannot hold PEM, so it refers to the Secret's other files by name.
    let mut lines = inline.clone();
    for (what, file, pem) in pems {
        entries.set(file, pem.clone());
        inline.insert(format!("ssl.{what}.pem"), pem.clone());
        let location = if file == file::CA { trusted_file } else { file };
        lines.insert(format!("ssl.{what}.location"), location.to_owned());
    }
    entries.set(LIBRDKAFKA, lines.iter().map(|(key, value)| format!("{key}={value}\n")).collect());
    entries.set(LIBRDKAFKA_JSON, json!(inline).to_string());
    entries
}
