//! What a Java client needs in order to reach a Kafka cluster. Pure.

use jiff::Timestamp;
use quorate_api::{ExternalKafka, Problem, SaslMechanism, SecretKeyRef};
use quorate_node_spec::Settings;
use serde_json::Value;

use crate::objects::secrets::SecretData;
use crate::pki::{keystore, x509};

pub const BOOTSTRAP_SERVERS: &str = "bootstrap.servers";
pub const MECHANISM: &str = "sasl.mechanism";
/// The one setting that holds a password.
pub const LOGIN: &str = "sasl.jaas.config";
const PROTOCOL: &str = "security.protocol";
/// Of the files in a `KafkaUser`'s Secret, this one has the same content in every layout.
const USERS_SETTINGS: &str = "librdkafka.json";

/// Has no `Debug`, as it holds credentials.
#[derive(Clone, Default)]
pub struct Connection {
    pub bootstrap_servers: String,
    pub tls: bool,
    /// In PEM. `None` leaves it to Java's own CAs.
    pub ca: Option<String>,
    /// A chain and its key in PKCS#8, in PEM.
    pub certificate: Option<(String, String)>,
    pub sasl: Option<Sasl>,
}

#[derive(Clone)]
pub enum Sasl {
    Password {
        mechanism: SaslMechanism,
        username: String,
        password: String,
    },
    /// The user's own settings say how.
    Custom,
}

/// Whether [`Connection::client_settings`] can have this key.
pub fn is_setting(key: &str) -> bool {
    [BOOTSTRAP_SERVERS, PROTOCOL, MECHANISM, LOGIN].contains(&key)
        || key.starts_with("ssl.keystore.")
        || key.starts_with("ssl.truststore.")
}

/// The Secrets that [`Connection::external`] reads.
pub fn sources(external: &ExternalKafka) -> Vec<&SecretKeyRef> {
    let of_tls = external.tls.iter().flat_map(|tls| [&tls.ca_from, &tls.certificate_from, &tls.key_from]).flatten();
    of_tls.chain(external.sasl.iter().map(|sasl| &sasl.password_from)).collect()
}

impl Connection {
    /// `read` gives a value from a Secret, or what to do about its absence. `at` is the field `external` itself.
    pub fn external(
        external: &ExternalKafka,
        read: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
        at: &str,
        now: Timestamp,
    ) -> Result<Self, Problem> {
        let problem = |field: &str, message: String| Problem::new(format!("{at}.{field}"), message);
        let value = |field: &str, source: &SecretKeyRef| read(source).map_err(|cure| problem(field, cure));
        let unfit = |field: &str, source: &SecretKeyRef, fault: &str| {
            problem(field, format!("the key {} of the Secret {} {fault}", source.key, source.name))
        };
        let tls = external.tls.clone().unwrap_or_default();
        let mut connection =
            Self { bootstrap_servers: external.servers().join(","), tls: external.tls.is_some(), ..Self::default() };
        if let Some(source) = &tls.ca_from {
            let cas = x509::chain(&value("tls.caFrom", source)?);
            if cas.is_empty() {
                return Err(unfit("tls.caFrom", source, "has no certificate in PEM: put the CA there"));
            }
            connection.ca = Some(cas.iter().map(|der| x509::to_pem(der)).collect());
        }
        if let Some((chain, key)) = tls.certificate_from.as_ref().zip(tls.key_from.as_ref()) {
            let (chain, key) = (value("tls.certificateFrom", chain)?, value("tls.keyFrom", key)?);
            let store = keystore::keystore(&chain, &key, now).map_err(|fault| {
                problem("tls", fault.replace("tls.crt", "certificateFrom").replace("tls.key", "keyFrom"))
            })?;
            let (key, chain) = store.split_at(store.find("-----BEGIN CERTIFICATE").unwrap_or_default());
            connection.certificate = Some((chain.to_owned(), key.to_owned()));
        }
        if let Some(sasl) = &external.sasl {
            // `echo` and editors end a file with a line break, which no password has.
            let password = value("sasl.passwordFrom", &sasl.password_from)?.trim_end_matches(['\r', '\n']).to_owned();
            if password.is_empty() || password.contains(char::is_control) {
                let fault = "is empty, or has a control character: put only the password there";
                return Err(unfit("sasl.passwordFrom", &sasl.password_from, fault));
            }
            let (mechanism, username) = (sasl.mechanism, sasl.username.trim().to_owned());
            connection.sasl = Some(Sasl::Password { mechanism, username, password });
        }
        Ok(connection)
    }

    /// From a `KafkaUser`'s Secret. `None` if that has no client settings.
    pub fn of_user(secret: &SecretData) -> Option<Self> {
        let settings: Value = serde_json::from_str(&secret.text(USERS_SETTINGS)).ok()?;
        let text = |key: &str| settings[key].as_str().map(str::to_owned);
        let login = text("sasl.username").zip(text("sasl.password"));
        let mechanism = SaslMechanism::ScramSha512;
        Some(Self {
            bootstrap_servers: text(BOOTSTRAP_SERVERS)?,
            tls: text(PROTOCOL)?.ends_with("SSL"),
            ca: text("ssl.ca.pem"),
            certificate: text("ssl.certificate.pem").zip(text("ssl.key.pem")),
            sasl: login.map(|(username, password)| Sasl::Password { mechanism, username, password }),
        })
    }

    /// They enter the workers' revision, so their spelling must not change.
    pub fn client_settings(&self) -> Settings {
        let protocol = match (self.sasl.is_some(), self.tls) {
            (true, true) => "SASL_SSL",
            (true, false) => "SASL_PLAINTEXT",
            (false, true) => "SSL",
            (false, false) => "PLAINTEXT",
        };
        let mut settings = vec![(BOOTSTRAP_SERVERS, self.bootstrap_servers.clone()), (PROTOCOL, protocol.to_owned())];
        if let Some(ca) = &self.ca {
            settings.extend([("ssl.truststore.type", "PEM".to_owned()), ("ssl.truststore.certificates", ca.clone())]);
        }
        if let Some((chain, key)) = &self.certificate {
            settings.extend([
                ("ssl.keystore.type", "PEM".to_owned()),
                ("ssl.keystore.certificate.chain", chain.clone()),
                ("ssl.keystore.key", key.clone()),
            ]);
        }
        if let Some(Sasl::Password { mechanism, username, password }) = &self.sasl {
            settings.extend([(MECHANISM, mechanism.to_string()), (LOGIN, login(*mechanism, username, password))]);
        }
        settings.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

fn login(mechanism: SaslMechanism, username: &str, password: &str) -> String {
    let module = match mechanism {
        SaslMechanism::Plain => "plain.PlainLoginModule",
        SaslMechanism::ScramSha256 | SaslMechanism::ScramSha512 => "scram.ScramLoginModule",
    };
    let [name, secret] = [username, password].map(|text| text.replace('\\', r"\\").replace('"', "\\\""));
    format!("org.apache.kafka.common.security.{module} required username=\"{name}\" password=\"{secret}\";")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn external(external: &Value, secret: &str) -> Result<Settings, Problem> {
        let external = serde_json::from_value(external.clone()).unwrap();
        let read = |_: &SecretKeyRef| Ok::<_, String>(secret.to_owned());
        Ok(Connection::external(&external, &read, "spec.external", Timestamp::UNIX_EPOCH)?.client_settings())
    }

    #[test]
    fn a_password_stays_one_value_however_it_was_stored() {
        let sasl = json!({"mechanism": "PLAIN", "username": "me", "passwordFrom": {"name": "s", "key": "k"}});
        let spec = json!({"bootstrapServers": "SASL_SSL://A:1, b:2", "tls": {}, "sasl": sasl});
        let expected = json!({
            "bootstrap.servers": "a:1,b:2",
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "sasl.jaas.config":
                r#"org.apache.kafka.common.security.plain.PlainLoginModule required username="me" password="a\";\\";"#,
        });
        for stored in ["a\";\\", "a\";\\\r\n"] {
            let settings = external(&spec, stored).unwrap();
            assert_eq!(json!(settings), expected);
            assert!(settings.keys().all(|key| is_setting(key)));
        }
    }

    #[test]
    fn an_unfit_secret_is_refused_by_its_field_and_not_quoted() {
        let from = json!({"name": "s", "key": "k"});
        for (key, value, field) in [
            ("tls", json!({"caFrom": from}), "tls.caFrom"),
            ("tls", json!({"certificateFrom": from, "keyFrom": from}), "tls"),
            (
                "sasl",
                json!({"mechanism": "SCRAM-SHA-256", "username": "me", "passwordFrom": from}),
                "sasl.passwordFrom",
            ),
        ] {
            let problem = external(&json!({"bootstrapServers": "a:1", key: value}), "hunter\nhunter").unwrap_err();
            assert_eq!(problem.field, format!("spec.external.{field}"));
            assert!(!problem.message.contains("hunter"), "{problem}");
        }
    }

    #[test]
    fn a_users_certificate_and_ca_become_pem_stores() {
        let users = json!({
            "bootstrap.servers": "k:9093",
            "security.protocol": "SSL",
            "ssl.ca.pem": "ca",
            "ssl.certificate.pem": "chain",
            "ssl.key.pem": "key",
        });
        let connection = Connection::of_user(&SecretData::new([(USERS_SETTINGS, users.to_string())])).unwrap();
        let expected = json!({
            "bootstrap.servers": "k:9093",
            "security.protocol": "SSL",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": "ca",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.certificate.chain": "chain",
            "ssl.keystore.key": "key",
        });
        assert_eq!(json!(connection.client_settings()), expected);
        assert!(Connection::of_user(&SecretData::default()).is_none());
    }
}
