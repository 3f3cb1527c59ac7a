//! A `Kafka` and its pools as they are stored, and the names and labels that Strimzi derives from them.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::NAME;
use super::objects::{Kind, Objects, annotation, conditions, items, name, text};

pub(super) const CONTROL_PORT: u16 = 9090;
pub(super) const REPLICATION_PORT: u16 = 9091;
pub(super) const AGENT_PORT: u16 = 8443;
pub(super) const STRIMZI_VERSION: &str = "1.2.0";

pub(super) struct Model {
    pub namespace: String,
    pub kafka: Value,
    pub cluster_id: String,
    pub listeners: Vec<Listener>,
    pub pools: Vec<Pool>,
}

pub(super) struct Pool {
    pub resource: Value,
    pub ids: Vec<i32>,
    /// The first has the metadata log.
    pub volumes: Vec<Volume>,
}

pub(super) struct Volume {
    pub name: String,
    pub size: Value,
    pub deletes_claim: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub pool: &'a Pool,
    pub id: i32,
}

/// Each has TLS and a login.
#[derive(Deserialize)]
pub(super) struct Listener {
    pub name: String,
    pub port: u16,
    #[serde(rename = "type")]
    pub exposure: Exposure,
    pub authentication: Login,
    #[serde(default)]
    pub configuration: Value,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Exposure {
    Internal,
    LoadBalancer,
    NodePort,
    TlsRoute,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(tag = "type")]
pub(super) enum Login {
    #[serde(rename = "scram-sha-512")]
    Scram,
    #[serde(rename = "tls")]
    MutualTls,
}

/// Selects the pools, topics and users.
pub(super) fn of_cluster() -> String {
    format!("strimzi.io/cluster={NAME}")
}

/// Selects the nodes, and their Services, ConfigMaps and Secrets.
pub(super) fn selector() -> Value {
    json!({"strimzi.io/cluster": NAME, "strimzi.io/kind": "Kafka", "strimzi.io/name": format!("{NAME}-kafka")})
}

/// `value` with the keys of `more`.
pub(super) fn with(mut value: Value, more: &Value) -> Value {
    for (key, entry) in more.as_object().into_iter().flatten() {
        value[key.as_str()] = entry.clone();
    }
    value
}

/// `group` is the label `strimzi.io/name`.
pub(super) fn labels(component: &str, group: &str) -> Value {
    json!({
        "app.kubernetes.io/instance": NAME,
        "app.kubernetes.io/managed-by": "strimzi-cluster-operator",
        "app.kubernetes.io/name": component,
        "app.kubernetes.io/part-of": format!("strimzi-{NAME}"),
        "strimzi.io/cluster": NAME,
        "strimzi.io/component-type": component,
        "strimzi.io/kind": "Kafka",
        "strimzi.io/name": group,
    })
}

fn kafka_labels() -> Value {
    labels("kafka", &format!("{NAME}-kafka"))
}

impl Model {
    pub fn read(objects: &Objects, kafka: Value) -> Result<Self> {
        let pools = objects.list(Kind::POOL, &of_cluster())?;
        let known_id = [&kafka].into_iter().chain(&pools).find_map(|it| it["status"]["clusterId"].as_str());
        // Sixteen bytes in Base64.
        let new_id = || (0..21).map(|_| fastrand::alphanumeric()).chain(['A']).collect::<String>();
        let cluster_id = known_id.map_or_else(new_id, str::to_owned);
        Ok(Self {
            namespace: objects.namespace.clone(),
            cluster_id,
            listeners: serde_json::from_value(kafka["spec"]["kafka"]["listeners"].clone())?,
            pools: pools.into_iter().map(Pool::new).collect::<Result<_>>()?,
            kafka,
        })
    }

    pub fn spec(&self) -> &Value {
        &self.kafka["spec"]["kafka"]
    }

    pub fn version(&self) -> &str {
        text(&self.spec()["version"])
    }

    pub fn metadata_version(&self) -> String {
        let release = self.version().rsplit_once('.').unwrap_or_default().0;
        let latest = if release == "4.0" { "IV3" } else { "IV0" };
        format!("{release}-{latest}")
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.pools.iter().flat_map(Pool::nodes)
    }

    pub fn brokers(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes().filter(|node| node.pool.is_broker())
    }

    pub fn host(&self, node: Node<'_>) -> String {
        format!("{}.{NAME}-kafka-brokers.{}.svc", node.pod(), self.namespace)
    }

    /// For a child of the `Kafka` that belongs to its nodes.
    pub fn metadata(&self, name: &str) -> Value {
        self.metadata_with(name, kafka_labels())
    }

    pub fn metadata_with(&self, name: &str, labels: Value) -> Value {
        json!({"name": name, "labels": labels, "ownerReferences": Kind::KAFKA.owners(&self.kafka)})
    }

    /// All that Strimzi keeps in the status of a `Kafka` that is paused or has failed.
    pub fn bare_status(&self, condition: &str) -> Value {
        json!({
            "clusterId": self.cluster_id,
            "conditions": conditions(&self.kafka, condition),
            "observedGeneration": self.kafka["status"]["observedGeneration"].as_i64().unwrap_or_default(),
        })
    }

    pub fn ready_status(&self, listeners: Value) -> Value {
        let pools = Vec::from_iter(self.pools.iter().map(|pool| json!({"name": pool.name()})));
        let facts = json!({
            "kafkaVersion": self.version(),
            "kafkaMetadataVersion": self.metadata_version(),
            "kafkaNodePools": pools,
            "listeners": listeners,
            "observedGeneration": self.kafka["metadata"]["generation"],
            "operatorLastSuccessfulVersion": STRIMZI_VERSION,
        });
        with(self.bare_status("Ready"), &facts)
    }

    pub fn pool_status(&self, pool: &Pool) -> Value {
        json!({
            "clusterId": self.cluster_id,
            "conditions": [],
            "nodeIds": pool.ids,
            "observedGeneration": pool.resource["metadata"]["generation"],
            "replicas": pool.ids.len(),
            "roles": pool.resource["spec"]["roles"],
        })
    }
}

impl Pool {
    fn new(resource: Value) -> Result<Self> {
        let ids: Vec<i32> = match &resource["status"]["nodeIds"] {
            Value::Null => serde_json::from_str(annotation(&resource, "strimzi.io/next-node-ids")),
            known => serde_json::from_value(known.clone()),
        }
        .with_context(|| format!("the pool {} has no node ids", name(&resource)))?;
        let volume = |name: String, storage: &Value| Volume {
            name,
            size: storage["size"].clone(),
            deletes_claim: storage["deleteClaim"] == true,
        };
        let storage = &resource["spec"]["storage"];
        let volumes = match items(&storage["volumes"]) {
            [] => vec![volume("data".into(), storage)],
            jbod => jbod.iter().map(|storage| volume(format!("data-{}", storage["id"]), storage)).collect(),
        };
        Ok(Self { resource, ids, volumes })
    }

    pub fn name(&self) -> &str {
        name(&self.resource)
    }

    pub fn pod_set(&self) -> String {
        format!("{NAME}-{}", self.name())
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.ids.iter().map(move |id| Node { pool: self, id: *id })
    }

    pub fn roles(&self) -> Vec<&str> {
        items(&self.resource["spec"]["roles"]).iter().map(text).collect()
    }

    pub fn is_broker(&self) -> bool {
        self.roles().contains(&"broker")
    }

    pub fn is_controller(&self) -> bool {
        self.roles().contains(&"controller")
    }

    pub fn selector(&self) -> Value {
        with(selector(), &json!({"strimzi.io/pool-name": self.name()}))
    }

    pub fn labels(&self) -> Value {
        with(kafka_labels(), &self.selector())
    }

    /// For a child of the pool.
    pub fn metadata(&self, name: &str) -> Value {
        json!({"name": name, "labels": self.labels(), "ownerReferences": Kind::POOL.owners(&self.resource)})
    }
}

impl Node<'_> {
    pub fn pod(self) -> String {
        format!("{}-{}", self.pool.pod_set(), self.id)
    }

    pub fn log_directories(self) -> Vec<String> {
        self.pool.volumes.iter().map(|volume| format!("/var/lib/kafka/{}/kafka-log{}", volume.name, self.id)).collect()
    }
}

impl Listener {
    /// Kafka's name for it.
    pub fn identifier(&self) -> String {
        format!("{}-{}", self.name.to_uppercase(), self.port)
    }

    pub fn port_name(&self) -> String {
        match (self.name.as_str(), self.port) {
            ("tls", 9093) => "tcp-clientstls".into(),
            (name, _) => format!("tcp-{name}"),
        }
    }

    pub fn bootstrap_service(&self) -> String {
        match self.exposure {
            Exposure::Internal => format!("{NAME}-kafka-bootstrap"),
            _ => format!("{NAME}-kafka-{}-bootstrap", self.name),
        }
    }

    pub fn broker_service(&self, node: Node<'_>) -> String {
        match (self.name.as_str(), self.port) {
            ("external", 9094) => node.pod(),
            (name, _) => format!("{}-{name}-{}", node.pool.pod_set(), node.id),
        }
    }
}
