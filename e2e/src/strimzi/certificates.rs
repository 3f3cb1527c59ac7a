//! The Secrets of the CAs, the nodes and the cluster operator. Keys and certificates that exist are kept.

use std::net::IpAddr;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::NAME;
use super::model::{Exposure, Model, Node, labels};
use super::network::address;
use super::objects::{Kind, Objects, annotation, encoded};
use super::openssl::{self, Identity, STORE_PASSWORD};
use crate::shell::variable;

const CLUSTER_CA_GENERATION: &str = "strimzi.io/cluster-ca-cert-generation";

#[derive(Clone, Copy)]
pub(super) enum Ca {
    Cluster,
    Clients,
}

impl Ca {
    const BOTH: [Self; 2] = [Self::Cluster, Self::Clients];

    fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster-ca",
            Self::Clients => "clients-ca",
        }
    }

    fn is_the_users_own(self, kafka: &Value) -> bool {
        let field = match self {
            Self::Cluster => "clusterCa",
            Self::Clients => "clientsCa",
        };
        kafka["spec"][field]["generateCertificateAuthority"] == false
    }

    fn key_secret(self) -> String {
        format!("{NAME}-{}", self.name())
    }

    fn certificate_secret(self) -> String {
        format!("{NAME}-{}-cert", self.name())
    }

    pub fn certificate(self, objects: &Objects) -> Result<String> {
        objects.secret(&self.certificate_secret(), "ca.crt")
    }

    pub fn read(self, objects: &Objects) -> Result<Identity> {
        Ok(Identity { certificate: self.certificate(objects)?, key: objects.secret(&self.key_secret(), "ca.key")? })
    }

    /// `metadata` takes a Secret's name.
    fn store(self, objects: &Objects, ca: &Identity, metadata: impl Fn(&str) -> Value) -> Result<()> {
        let annotated = |name: String, generation: &str| {
            let mut metadata = metadata(&name);
            metadata["annotations"] = json!({generation: "0"});
            metadata
        };
        keep(objects, annotated(self.key_secret(), "strimzi.io/ca-key-generation"), || {
            Ok(encoded(&[("ca.key", ca.key.as_bytes())]))
        })?;
        keep(objects, annotated(self.certificate_secret(), "strimzi.io/ca-cert-generation"), || {
            Ok(encoded(&[
                ("ca.crt", ca.certificate.as_bytes()),
                ("ca.p12", ca.trust_store()?.as_slice()),
                ("ca.password", STORE_PASSWORD.as_bytes()),
            ]))
        })
    }
}

/// Writes a Secret with the data that it has, or with new data if there is no such Secret.
fn keep(objects: &Objects, metadata: Value, new_data: impl FnOnce() -> Result<Value>) -> Result<()> {
    let found = objects.find(Kind::SECRET, metadata["name"].as_str().unwrap_or_default())?;
    let data = found.map_or_else(new_data, |secret| Ok(secret["data"].clone()))?;
    objects.overwrite(Kind::SECRET, json!({"metadata": metadata, "type": "Opaque", "data": data})).map(drop)
}

/// As a user does before applying the `Kafka`. Each CA is an intermediate one, and its `ca.crt` ends with its root.
pub(super) fn bring_own_cas(objects: &Objects, kafka: &Value) -> Result<()> {
    for ca in Ca::BOTH.into_iter().filter(|ca| ca.is_the_users_own(kafka)) {
        let subject = format!("/O=Example/CN=Kafka {}", ca.name());
        let root = Identity::new(&format!("{subject} root"), &openssl::ROOT_CA, None)?;
        let labels = json!({"strimzi.io/cluster": NAME, "strimzi.io/kind": "Kafka"});
        let intermediate = Identity::chained(&subject, &openssl::CA, &root)?;
        ca.store(objects, &intermediate, |name| json!({"name": name, "labels": labels}))?;
    }
    Ok(())
}

/// Like Strimzi, it goes no further if a generation is no number.
fn read_generations(objects: &Objects) -> Result<()> {
    let keys = Ca::BOTH.map(|ca| (ca.key_secret(), "strimzi.io/ca-key-generation"));
    for (name, key) in keys.into_iter().chain([(format!("{NAME}-cluster-operator-certs"), CLUSTER_CA_GENERATION)]) {
        let secret = objects.find(Kind::SECRET, &name)?.unwrap_or_default();
        let generation = annotation(&secret, key);
        if !generation.is_empty() {
            generation.parse::<i32>().with_context(|| format!("cannot read the generation of {name}"))?;
        }
    }
    Ok(())
}

/// Like Strimzi, it makes a new CA if one of its Secrets has gone. The clients then notice.
pub(super) fn write_cas(objects: &Objects, model: &Model) -> Result<()> {
    read_generations(objects)?;
    for ca in Ca::BOTH.into_iter().filter(|ca| !ca.is_the_users_own(&model.kafka)) {
        let identity = match objects.find(Kind::SECRET, &ca.key_secret())? {
            Some(_) => ca.read(objects)?,
            None => Identity::new(&format!("/O=io.strimzi/CN={} v0", ca.name()), &openssl::CA, None)?,
        };
        ca.store(objects, &identity, |name| model.metadata_with(name, labels("certificate-authority", "strimzi")))?;
    }

    let (cluster, clients) = (Ca::Cluster.read(objects)?, Ca::Clients.certificate(objects)?);
    let mut metadata = model.metadata_with(&format!("{NAME}-trustbundle"), labels("trust-bundle", "strimzi"));
    metadata["annotations"] = json!({CLUSTER_CA_GENERATION: "0", "strimzi.io/clients-ca-cert-generation": "0"});
    let data = encoded(&[("cluster-ca.crt", cluster.certificate.as_bytes()), ("clients-ca.crt", clients.as_bytes())]);
    objects.overwrite(Kind::SECRET, json!({"metadata": metadata, "data": data}))?;

    let metadata = model.metadata_with(&format!("{NAME}-cluster-operator-certs"), labels("strimzi", "strimzi"));
    keep_identity(objects, metadata, "cluster-operator", || {
        Identity::new("/O=io.strimzi/CN=cluster-operator", &openssl::CLIENT, Some(&cluster))
    })
}

pub(super) fn write_nodes(objects: &Objects, model: &Model, services: &[Value]) -> Result<()> {
    let ca = Ca::Cluster.read(objects)?;
    model.nodes().try_for_each(|node| {
        keep_identity(objects, model.metadata(&node.pod()), &node.pod(), || {
            let names = format!("subjectAltName={}", names(model, services, node)?.join(","));
            Identity::chained(&format!("/O=io.strimzi/CN={NAME}-kafka"), &[names.as_str()], &ca)
        })
    })
}

/// Under the keys `<stem>.crt` and `<stem>.key`.
fn keep_identity(
    objects: &Objects,
    mut metadata: Value,
    stem: &str,
    issue: impl FnOnce() -> Result<Identity>,
) -> Result<()> {
    metadata["annotations"] = json!({CLUSTER_CA_GENERATION: "0"});
    keep(objects, metadata, || {
        let Identity { certificate, key } = issue()?;
        let (certificate_file, key_file) = (format!("{stem}.crt"), format!("{stem}.key"));
        Ok(encoded(&[(certificate_file.as_str(), certificate.as_bytes()), (key_file.as_str(), key.as_bytes())]))
    })
}

/// The addresses of Kubernetes' nodes are not among them, so clients of a node port cannot check host names.
fn names(model: &Model, services: &[Value], node: Node<'_>) -> Result<Vec<String>> {
    let (namespace, domain) = (&model.namespace, variable("QUORATE_CLUSTER_DOMAIN")?);
    let mut hosts = vec![model.host(node), format!("{}.{domain}", model.host(node))];
    for service in [format!("{NAME}-kafka-bootstrap"), format!("{NAME}-kafka-brokers")] {
        let qualified = format!("{service}.{namespace}");
        hosts.extend([format!("{qualified}.svc.{domain}"), format!("{qualified}.svc"), qualified, service]);
    }
    for listener in &model.listeners {
        if node.pool.is_broker() && matches!(listener.exposure, Exposure::LoadBalancer | Exposure::TlsRoute) {
            hosts.push(address(model, services, listener, None)?.host);
            hosts.push(address(model, services, listener, Some(node))?.host);
        }
    }
    let typed = |host: &String| format!("{}:{host}", if host.parse::<IpAddr>().is_ok() { "IP" } else { "DNS" });
    Ok(hosts.iter().map(typed).collect())
}
