//! A user's Secret on a cluster with Strimzi's layout. It keeps Strimzi's keys, with Strimzi's meanings, beside Quorate's.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_node_spec::file;

use crate::digest::digest;
use crate::objects::existing::label;
use crate::objects::secrets::SecretData;
use crate::state::ISSUED_CERTIFICATE;
use crate::users::client_files::{self, Credential};

const CERTIFICATE: &str = "user.crt";
const KEY: &str = "user.key";
const LOGIN: &str = "sasl.jaas.config";
/// What a client is to trust. Strimzi's `ca.crt` is the CA that has signed the user's certificate.
pub const TRUSTED: &str = "cluster-ca.crt";
pub const KEYS: [&str; 5] = [CERTIFICATE, KEY, LOGIN, TRUSTED, ISSUED_CERTIFICATE];

/// Whether Strimzi has written the Secret for the `KafkaUser` of this name, on this cluster.
pub fn is_for(secret: &ObjectMeta, cluster: &str, user: &str) -> bool {
    let labels =
        [("strimzi.io/kind", "KafkaUser"), ("strimzi.io/cluster", cluster), ("app.kubernetes.io/instance", user)];
    labels.into_iter().all(|(key, value)| label(secret, key).is_some_and(|it| it == value))
        && secret.owner_references.iter().flatten().all(|owner| owner.controller != Some(true))
}

/// The Secret with its certificate, and what it trusts, under Quorate's keys.
pub fn as_quorates(mut stored: SecretData) -> SecretData {
    for (strimzis, own) in [(CERTIFICATE, file::CERTIFICATE), (KEY, file::KEY), (TRUSTED, file::CA)] {
        stored.set(own, stored.text(strimzis));
    }
    stored
}

/// Whether the certificate is still one from Strimzi. That stays until it is due, however long it lasts.
pub fn has_strimzis_certificate(earlier: &SecretData) -> bool {
    earlier.text(ISSUED_CERTIFICATE) != digest(&earlier.text(CERTIFICATE).into())
}

/// Adds Strimzi's keys to Quorate's. `clients_ca` must be Strimzi's `ca.crt` to the byte: on the way back, Strimzi replaces
/// a certificate that has any other beside it.
pub fn complete(entries: &mut SecretData, earlier: &SecretData, user: &str, credential: &Credential, clients_ca: &str) {
    let trusted = entries.text(file::CA);
    entries.retain(|key| key != file::CA);
    if !trusted.is_empty() {
        entries.set(TRUSTED, trusted);
    }
    match credential {
        Credential::Password(password) => entries.set(LOGIN, client_files::login(user, password)),
        Credential::Certificate { chain, key } => {
            entries.set(CERTIFICATE, chain.clone());
            entries.set(KEY, key.clone());
            entries.set(file::CA, clients_ca.to_owned());
            if *chain != earlier.text(CERTIFICATE) || !has_strimzis_certificate(earlier) {
                entries.set(ISSUED_CERTIFICATE, digest(&chain.as_str().into()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::users::client_files::ListenerAccess;

    fn written(earlier: &SecretData, credential: &Credential) -> SecretData {
        let access = ListenerAccess { bootstrap: "b:9093".into(), tls: true, ca: Some("cluster CA".into()) };
        let mut entries = client_files::entries("bob", &access, credential, TRUSTED);
        complete(&mut entries, earlier, "bob", credential, "clients CA");
        entries
    }

    #[test]
    fn strimzis_keys_keep_their_meanings() {
        let certificate = Credential::Certificate { chain: "chain".into(), key: "key".into() };
        let login = r#"org.apache.kafka.common.security.scram.ScramLoginModule required username="bob" password="p";"#;
        for (credential, expected) in [
            (certificate, ["chain", "key", "clients CA", "", "", "cluster CA"]),
            (Credential::Password("p".into()), ["", "", "", "p", login, "cluster CA"]),
        ] {
            let secret = written(&SecretData::default(), &credential);
            let keys = ["user.crt", "user.key", "ca.crt", "password", "sasl.jaas.config", "cluster-ca.crt"];
            assert_eq!(keys.map(|key| secret.text(key)), expected);
            assert!(secret.text("librdkafka.properties").contains("ssl.ca.location=cluster-ca.crt\n"));
            assert_eq!(as_quorates(secret).text(file::CA), "cluster CA");
        }
    }

    #[test]
    fn a_certificate_is_strimzis_until_quorate_has_issued_one() {
        let mut secret = SecretData::new([(CERTIFICATE, "first".to_owned())]);
        for (chain, is_strimzis) in [("first", true), ("first", true), ("second", false), ("second", false)] {
            secret = written(&secret, &Credential::Certificate { chain: chain.into(), key: "key".into() });
            assert_eq!(has_strimzis_certificate(&secret), is_strimzis, "{chain}");
        }
    }

    #[test]
    fn a_secret_is_adopted_only_by_the_user_that_it_was_written_for() {
        let labels =
            json!({"strimzi.io/kind": "KafkaUser", "strimzi.io/cluster": "my", "app.kubernetes.io/instance": "bob"});
        for (cluster, user, controller, expected) in [
            ("my", "bob", false, true),
            ("my", "eve", false, false),
            ("other", "bob", false, false),
            ("my", "bob", true, false),
        ] {
            let owner = json!({"apiVersion": "v1", "kind": "K", "name": "n", "uid": "u", "controller": controller});
            let secret = serde_json::from_value(json!({"labels": labels, "ownerReferences": [owner]})).unwrap();
            assert_eq!(is_for(&secret, cluster, user), expected, "{cluster} {user} {controller}");
        }
    }
}
