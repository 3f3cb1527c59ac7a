//! `certificates.clientsCa`: what is trusted, where the key goes, and what a bad Secret leaves alone.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::rig::{NAMESPACE, Rig, released};

const CA: &str = include_str!("../../../../e2e/fixtures/clients-ca/tls.crt");
const KEY: &str = include_str!("../../../../e2e/fixtures/clients-ca/tls.key");
const ROOT: &str = include_str!("../../../../e2e/fixtures/clients-ca/ca.crt");

fn company_ca(key: &str) -> Value {
    let data =
        json!({"tls.crt": STANDARD.encode(CA), "tls.key": STANDARD.encode(key), "ca.crt": STANDARD.encode(ROOT)});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "company"}, "data": data})
}

fn certificates(secret: &str) -> Value {
    json!({"clientsCa": {"secretName": secret}})
}

fn cluster(certificates: Value) -> Value {
    let pool = json!({"name": "node", "roles": ["controller", "broker"], "replicas": 1, "storage": {"size": "1Gi"}});
    let listener = json!({"name": "tls", "port": 9093, "tls": {}, "authentication": {"type": "MutualTls"}});
    let spec = json!({"version": "4.3.1", "pools": [pool], "listeners": [listener], "certificates": certificates});
    let metadata = json!({"name": "a", "generation": 1});
    json!({"apiVersion": "quorate.dev/v1", "kind": "KafkaCluster", "metadata": metadata, "spec": spec})
}

fn decoded(value: &Value) -> String {
    String::from_utf8_lossy(&STANDARD.decode(value.as_str().unwrap()).unwrap()).into_owned()
}

fn text(rig: &Rig, secret: &str, key: &str) -> String {
    decoded(&rig.get("Secret", secret)["data"][key])
}

fn status(rig: &Rig) -> String {
    rig.get("KafkaCluster", "a")["status"].to_string()
}

#[test]
fn a_new_cluster_waits_for_the_ca_and_then_trusts_nothing_else() {
    let rig = Rig::new([cluster(certificates("company"))]);
    rig.reconcile();
    assert!(rig.stalled("KafkaCluster", "a").unwrap().contains("clientsCa.secretName: there is no Secret company"));
    assert_eq!(rig.names(Kind::Secret), [""; 0]);

    let theirs = rig.api.state().put(NAMESPACE, company_ca(KEY));
    rig.reconcile();
    assert_eq!(text(&rig, "a-ca-cert", "ca.crt"), ROOT);
    assert!(text(&rig, "a-node-tls", "keystore-tls.pem").ends_with(CA));
    let truststore = text(&rig, "a-node-tls", "truststore-tls.pem");
    assert!(truststore.starts_with(CA));
    assert_eq!(truststore.matches("BEGIN CERTIFICATE").count(), 2, "the CA and the marker");
    assert_eq!(rig.get("Secret", "company"), theirs);

    let stored: Value = serde_json::from_str(&text(&rig, "a-clients-ca", "succession.json")).unwrap();
    let part_of_key = stored["current"].as_str().unwrap().lines().nth(5).unwrap();
    let holds_key = |secret: &Value| {
        secret["data"].as_object().into_iter().flatten().any(|(_, value)| decoded(value).contains(part_of_key))
    };
    let holders = rig.all(Kind::Secret).into_iter().filter(holds_key);
    let holders = Vec::from_iter(holders.map(|secret| secret["metadata"]["name"].clone()));
    assert_eq!(holders, ["a-clients-ca"]);
}

#[test]
fn at_rest_with_a_bad_secret_or_with_a_request_for_a_new_ca_no_secret_is_written() {
    let mut rig = Rig::new([cluster(certificates("company")), company_ca(KEY)]);
    rig.reconcile();
    rig.draw_other_tokens();
    let written = |rig: &Rig| rig.api.state().writes.iter().filter(|write| write.kind == Kind::Secret).count();
    let before = written(&rig);
    let other_key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for (key, is_refused) in [(KEY, false), (other_key.as_str(), true), (KEY, false)] {
        rig.api.state().put(NAMESPACE, company_ca(key));
        rig.reconcile();
        assert_eq!(status(&rig).contains("in the Secret company, tls.key is not the CA's key"), is_refused);
    }
    rig.edit("KafkaCluster", "a", |it| it["metadata"]["annotations"] = json!({"quorate.dev/replace-clients-ca": "1"}));
    rig.reconcile();
    assert!(status(&rig).contains("ClientsCaNotReplaced"), "{}", status(&rig));
    assert_eq!(written(&rig), before);
}

#[test]
fn going_back_makes_a_new_ca_and_keeps_the_listeners_certificate_meanwhile() {
    let rig = Rig::new([cluster(certificates("company")), company_ca(KEY)]);
    rig.reconcile();
    let (unused, keystore) = (text(&rig, "a-clients-ca", "ca.crt"), text(&rig, "a-node-tls", "keystore-tls.pem"));
    rig.edit("KafkaCluster", "a", |it| it["spec"]["certificates"] = json!({}));
    rig.reconcile();
    let own = text(&rig, "a-clients-ca", "ca.crt");
    assert_ne!(own, unused);
    assert_eq!(text(&rig, "a-ca-cert", "ca.crt"), own + ROOT);
    assert_eq!(text(&rig, "a-node-tls", "keystore-tls.pem"), keystore);
    assert!(status(&rig).contains("ReplacingClientsCa"), "{}", status(&rig));
}

#[test]
fn the_internal_ca_is_refused() {
    let rig = Rig::new([cluster(json!({}))]);
    rig.reconcile();
    rig.edit("KafkaCluster", "a", |it| it["spec"]["certificates"] = certificates("a-internal-ca"));
    rig.reconcile();
    assert!(rig.stalled("KafkaCluster", "a").unwrap().contains("keep your CA under another"));
}

/// The rig's brokers do not answer.
#[test]
fn a_running_cluster_moves_on_only_once_its_brokers_are_seen_to_trust_the_ca() {
    let rig = Rig::new(released().into_iter().chain([company_ca(KEY)]));
    let keystore = text(&rig, "demo-node-tls", "keystore-certificates.pem");
    for (kind, name) in [("KafkaCluster", "demo"), ("ZooKeeperEnsemble", "zk")] {
        rig.edit(kind, name, |it| it["spec"]["certificates"] = certificates("company"));
    }
    rig.reconcile();
    assert!(text(&rig, "zk-zookeeper-ca-cert", "ca.crt").starts_with(ROOT));
    assert!(text(&rig, "demo-node-tls", "truststore-certificates.pem").starts_with(CA));
    assert_eq!(text(&rig, "demo-node-tls", "keystore-certificates.pem"), keystore);
    let stored: Value = serde_json::from_str(&text(&rig, "demo-clients-ca", "succession.json")).unwrap();
    assert_eq!(stored["former"][0].get("replaced"), Some(&Value::Null));
}

#[test]
fn only_the_secret_without_a_key_gets_the_labels_and_annotations() {
    let rig = Rig::new([cluster(json!({"secretLabels": {"copy": "yes"}, "secretAnnotations": {"copy": "yes"}}))]);
    rig.reconcile();
    for secret in rig.all(Kind::Secret) {
        let metadata = &secret["metadata"];
        for field in ["labels", "annotations"] {
            assert_eq!(metadata[field]["copy"] == "yes", metadata["name"] == "a-ca-cert", "{metadata}");
        }
    }
    assert!(rig.get("Secret", "a-ca-cert")["metadata"]["labels"]["copy"].is_string());
}
