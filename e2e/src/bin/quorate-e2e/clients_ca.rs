//! A CA of the user's own, and the PKCS#12 stores.

use std::fs;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use quorate_api::StatusReason;
use quorate_e2e::login::{Login, delivers, is_refused};
use quorate_e2e::shell::project_file;
use quorate_e2e::tls::Session;
use quorate_e2e::{Cluster, block_on, eventually};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

use crate::topics::topic;
use crate::users::{login, writer};

const NAMESPACE: &str = "own-ca";
const SECRET: &str = "company-ca";
/// Also the name of its topic.
const USER: &str = "audit";

/// An intermediate CA, in PEM.
#[derive(Clone)]
struct CompanyCa {
    certificate: String,
    key: String,
    root: String,
}

impl CompanyCa {
    /// RSA in PKCS#1, with CRLF.
    fn from_openssl() -> Result<Self> {
        let read = |file: &str| -> Result<String> {
            Ok(fs::read_to_string(project_file(&format!("e2e/fixtures/clients-ca/{file}"))?)?.replace('\n', "\r\n"))
        };
        Ok(Self { certificate: read("tls.crt")?, key: read("tls.key")?, root: read("ca.crt")? })
    }

    fn under(root: &CertifiedIssuer<'_, KeyPair>) -> Result<Self> {
        let (certificate, key) = signed(ca_named("kafka"), root)?;
        Ok(Self { certificate, key, root: root.pem() })
    }

    fn put(&self, cluster: &Cluster) -> Result<()> {
        cluster.put_secret(SECRET, &[("tls.crt", &self.certificate), ("tls.key", &self.key), ("ca.crt", &self.root)])
    }
}

fn named(name: &str) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.use_authority_key_identifier_extension = true;
    parameters
}

fn ca_named(name: &str) -> CertificateParams {
    let mut parameters = named(name);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters
}

fn signed(parameters: CertificateParams, by: &CertifiedIssuer<'_, KeyPair>) -> Result<(String, String)> {
    let key = KeyPair::generate()?;
    Ok((parameters.signed_by(&key, by)?.pem(), key.serialize_pem()))
}

fn secret(cluster: &Cluster, name: &str) -> Result<Secret> {
    Ok(block_on(cluster.api::<Secret>().get(name))?)
}

/// Waits for the user's next certificate. It must work, and so must `earlier`.
fn next_login(cluster: &Cluster, earlier: &Login) -> Result<Login> {
    let next = eventually("the user has a new certificate", || {
        let next = Login::read(NAMESPACE, USER)?;
        ensure!(next.get("tls.crt")? != earlier.get("tls.crt")?, "it has the earlier one");
        Ok(next)
    })?;
    ensure!(next.get("user.password")? == earlier.get("user.password")?, "the keystore's password has changed");
    delivers(&next.librdkafka()?, USER, "with the new Secret")?;
    cluster.ready()?;
    delivers(&earlier.librdkafka()?, USER, "with the earlier Secret")?;
    Ok(next)
}

/// Kafka's console producer, with the user's keystore and the truststore in the Secret `trusted`.
fn java_produces_with_stores(cluster: &Cluster, trusted: &str) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let mut properties = "security.protocol=SSL\n".to_owned();
    for (store, name, file) in [("keystore", USER, "user"), ("truststore", trusted, "ca")] {
        let mut data = secret(cluster, name)?.data.unwrap_or_default();
        let mut take = |key: String| data.remove(&key).with_context(|| format!("the Secret {name} has no {key}"));
        let path = directory.path().join(store);
        fs::write(&path, take(format!("{file}.p12"))?.0)?;
        let password = String::from_utf8(take(format!("{file}.password"))?.0)?;
        for (key, value) in
            [("type", "PKCS12".into()), ("location", path.display().to_string()), ("password", password)]
        {
            properties.push_str(&format!("ssl.{store}.{key}={value}\n"));
        }
    }
    let mut login = Login::read(NAMESPACE, USER)?;
    login.0.insert("client.properties".into(), properties);
    login.java("ConsoleProducer", &["--topic", USER, "--sync"], "from Java\n").map(drop)
}

fn warns(cluster: &Cluster, reason: StatusReason) -> Result<()> {
    eventually(&format!("the status warns of {reason}"), || {
        let warnings = cluster.status()?.warnings;
        ensure!(warnings.iter().any(|warning| warning.reason == reason), "{warnings:?}");
        Ok(())
    })
}

/// Ends the overlap, and waits until a client that trusts only `root` accepts the listeners.
fn move_listeners_to(cluster: &Cluster, root: &str) -> Result<()> {
    cluster.change(json!({"certificates": {"renewBefore": "10s"}}))?;
    eventually("only the new CA is left", || {
        ensure!(cluster.secret("demo-ca-cert", "ca.crt")? == root.replace('\r', ""), "another CA is trusted");
        Session::open(&format!("demo-node-0.demo-nodes.{NAMESPACE}.svc"), 9093, root).map(drop)
    })?;
    cluster.change(json!({"certificates": {"renewBefore": null}}))?;
    cluster.ready()
}

pub fn it_is_taken_up_renewed_and_given_up_with_no_restart_and_no_client_locked_out() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["authorization"] = json!({});
    manifest["spec"]["listeners"] = json!([
        {"name": "tls", "port": 9093, "tls": {}},
        {"name": "certificates", "port": 9094, "tls": {}, "authentication": {"type": "MutualTls"}},
    ]);
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    topic(&cluster, USER, json!({}))?.condition("Ready")?;
    let (first, before) = (login(&cluster, USER, writer("MutualTls", USER))?, cluster.processes()?);

    println!("    turning it on");
    cluster.change(json!({"certificates": {"clientsCa": {"secretName": SECRET}}}))?;
    let refusal = cluster.condition("Stalled")?;
    ensure!(refusal.contains("there is no Secret company-ca"), "{refusal}");
    let company = CompanyCa::from_openssl()?;
    company.put(&cluster)?;
    let theirs = secret(&cluster, SECRET)?;
    let second = next_login(&cluster, &first)?;
    warns(&cluster, StatusReason::ReplacingClientsCa)?;
    java_produces_with_stores(&cluster, "demo-ca-cert")?;

    println!("    ending the overlap");
    move_listeners_to(&cluster, &company.root)?;
    java_produces_with_stores(&cluster, USER)?;
    let mut with_first_certificate = first.librdkafka()?;
    is_refused(with_first_certificate.set("ssl.ca.pem", second.get("ca.crt")?), USER, "alert")?;
    ensure!(secret(&cluster, SECRET)? == theirs, "the user's Secret was changed");

    println!("    a new key under a new root");
    let root = CertifiedIssuer::self_signed(ca_named("root"), KeyPair::generate()?)?;
    CompanyCa::under(&root)?.put(&cluster)?;
    let third = next_login(&cluster, &second)?;
    let (namesake, key) = signed(named(USER), &root)?;
    is_refused(third.librdkafka()?.set("ssl.certificate.pem", namesake).set("ssl.key.pem", key), USER, "alert")?;

    println!("    a new key under the same name and root");
    let renewed = CompanyCa::under(&root)?;
    renewed.put(&cluster)?;
    let fourth = next_login(&cluster, &third)?;

    println!("    a key that does not match, and its revert");
    let stored = secret(&cluster, "demo-node-tls")?.data;
    CompanyCa { key: KeyPair::generate()?.serialize_pem(), ..renewed.clone() }.put(&cluster)?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-clients-ca=1")?;
    let refusal = cluster.blocker("CertificateRefused")?;
    ensure!(refusal.contains("tls.key is not the CA's key"), "{refusal}");
    warns(&cluster, StatusReason::ClientsCaNotReplaced)?;
    delivers(&fourth.librdkafka()?, USER, "while it is refused")?;
    renewed.put(&cluster)?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-clients-ca-")?;
    cluster.ready()?;
    ensure!(secret(&cluster, "demo-node-tls")?.data == stored, "the nodes' certificates have changed");

    println!("    turning it off");
    cluster.change(json!({"certificates": null}))?;
    next_login(&cluster, &fourth)?;
    delivers(&second.librdkafka()?, USER, "three changes later")?;
    cluster.untouched_since(&before)
}
