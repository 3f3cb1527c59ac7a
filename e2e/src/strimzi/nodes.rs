//! The Kafka nodes of a namespace, whichever operator has them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use quorate_clients::kafka::{Connection, Credentials};
use rdkafka::admin::{AdminClient, AdminOptions, ConfigSource, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use serde_json::Value;

use super::NAME;
use super::certificates::Ca;
use super::model::{CONTROL_PORT, REPLICATION_PORT};
use super::objects::{Kind, Objects, has_condition, items, name, text};
use crate::block_on;
use crate::traffic::config_for;

const DEADLINE: Duration = Duration::from_secs(10);
/// An idle quorum writes two records a second.
const CAUGHT_UP_RECORDS: i64 = 4;

pub struct NodePod {
    pub id: i32,
    pub pod: Value,
}

impl NodePod {
    pub fn name(&self) -> &str {
        name(&self.pod)
    }

    pub fn is_ready(&self) -> bool {
        has_condition(&self.pod, "Ready")
    }

    pub fn is_broker(&self) -> bool {
        self.pod["metadata"]["labels"]["strimzi.io/broker-role"] == "true"
    }

    /// The kind of its controller, or an empty text.
    pub fn controlled_by(&self) -> &str {
        let mut owners = items(&self.pod["metadata"]["ownerReferences"]).iter();
        owners.find(|owner| owner["controller"] == true).map_or("", |owner| text(&owner["kind"]))
    }

    /// Its uid, and how often its server has been started again in it.
    pub(super) fn process(&self) -> (String, u64) {
        let mut statuses = items(&self.pod["status"]["containerStatuses"]).iter();
        let restarts = statuses.find(|it| it["name"] == "kafka").and_then(|it| it["restartCount"].as_u64());
        (text(&self.pod["metadata"]["uid"]).to_owned(), restarts.unwrap_or_default())
    }

    pub fn host(&self) -> String {
        let (subdomain, namespace) = (text(&self.pod["spec"]["subdomain"]), text(&self.pod["metadata"]["namespace"]));
        format!("{}.{subdomain}.{namespace}.svc", self.name())
    }
}

impl Objects {
    /// By id.
    pub fn nodes(&self) -> Result<Vec<NodePod>> {
        let runs_kafka = |pod: &Value| items(&pod["spec"]["containers"]).iter().any(|it| it["name"] == "kafka");
        let node = |pod: Value| {
            let id = name(&pod).rsplit('-').next()?.parse().ok()?;
            Some(NodePod { id, pod })
        };
        let mut nodes = Vec::from_iter(self.list(Kind::POD, "")?.into_iter().filter(runs_kafka).filter_map(node));
        nodes.sort_by_key(|node| node.id);
        Ok(nodes)
    }

    /// Those of Strimzi's operator, and once they have been removed, those of Quorate's.
    fn credentials(&self) -> Result<Credentials> {
        let strimzis = format!("{NAME}-cluster-operator-certs");
        let (secret, stem) = match self.find(Kind::SECRET, &strimzis)?.filter(|it| it["data"].is_object()) {
            Some(_) => (strimzis, "cluster-operator"),
            None => (format!("{NAME}-operator"), "tls"),
        };
        Ok(Credentials {
            ca: Ca::Cluster.certificate(self)?,
            certificate: self.secret(&secret, &format!("{stem}.crt"))?,
            key: self.secret(&secret, &format!("{stem}.key"))?,
        })
    }

    pub fn connect(&self, node: &NodePod) -> Result<Connection> {
        let port = if node.is_broker() { REPLICATION_PORT } else { CONTROL_PORT };
        let connection = block_on(Connection::open(&node.host(), port, &self.credentials()?.tls()?, DEADLINE));
        connection.with_context(|| format!("cannot connect to {}", node.name()))
    }

    pub fn broker(&self) -> Result<Connection> {
        let nodes = self.nodes()?;
        self.connect(nodes.iter().find(|node| node.is_broker() && node.is_ready()).context("no broker is ready")?)
    }

    /// Fails unless these nodes are ready, every replica is in the ISR, and every voter has caught up.
    pub fn all_in_sync(&self, ids: &[i32]) -> Result<()> {
        let nodes = self.nodes()?;
        for id in ids {
            ensure!(nodes.iter().any(|node| node.id == *id && node.is_ready()), "node {id} is not ready");
        }
        let mut broker = self.broker()?;
        let placement = block_on(broker.describe_placement())?;
        let brokers = nodes.iter().filter(|node| node.is_broker()).count();
        ensure!(placement.brokers.len() == brokers, "only {:?} are unfenced", placement.brokers);
        for topic in &placement.topics {
            let short = topic.partitions.iter().find(|partition| partition.in_sync.len() < partition.replicas.len());
            ensure!(short.is_none(), "{} has {short:?}", topic.name);
        }
        let quorum = block_on(broker.describe_quorum())?;
        let behind = quorum.voters.iter().find(|it| it.log_end_offset + CAUGHT_UP_RECORDS < quorum.high_watermark);
        ensure!(behind.is_none(), "{behind:?} lags");
        Ok(())
    }

    /// Every dynamic setting, as `<node id or default> <key>=<value>`.
    pub fn dynamic_settings(&self) -> Result<BTreeSet<String>> {
        let (nodes, mut settings, mut keys) = (self.nodes()?, BTreeSet::new(), BTreeSet::new());
        for node in nodes.iter().filter(|node| node.is_broker()) {
            for (key, value) in self.overrides(node)? {
                settings.extend(value.map(|value| format!("{} {key}={value}", node.id)));
                keys.insert(key);
            }
        }
        // librdkafka cannot reach a controller, and the other client asks only for keys that it is given.
        let keys = Vec::from_iter(keys);
        for node in nodes.iter().filter(|node| !node.is_broker()) {
            for (key, entry) in block_on(self.connect(node)?.describe_node_config(node.id, &keys))? {
                settings.extend(entry.node_override.map(|value| format!("{} {key}={value}", node.id)));
            }
        }
        let defaults = block_on(self.broker()?.describe_cluster_defaults())?;
        settings.extend(defaults.iter().map(|(key, value)| format!("default {key}={value}")));
        Ok(settings)
    }

    /// Each key that a broker knows, with a value if that is a dynamic one of its own. A hidden value is empty.
    fn overrides(&self, broker: &NodePod) -> Result<BTreeMap<String, Option<String>>> {
        let Credentials { ca, certificate, key } = self.credentials()?;
        let admin: AdminClient<DefaultClientContext> = config_for(&format!("{}:{REPLICATION_PORT}", broker.host()))
            .set("security.protocol", "ssl")
            .set("ssl.ca.pem", ca)
            .set("ssl.certificate.pem", certificate)
            .set("ssl.key.pem", key)
            .create()?;
        let asked = ResourceSpecifier::Broker(broker.id);
        let options = AdminOptions::new().request_timeout(Some(DEADLINE));
        let answer = block_on(admin.describe_configs([&asked], &options))?.pop().context("no answer")?;
        let entries = answer.map_err(|code| anyhow!("cannot describe {}: {code}", broker.name()))?.entries;
        let entries = entries.into_iter().map(|entry| {
            let is_own = entry.source == ConfigSource::DynamicBroker;
            (entry.name, is_own.then_some(entry.value.unwrap_or_default()))
        });
        Ok(entries.collect())
    }
}
