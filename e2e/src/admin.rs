//! Asking the nodes themselves, with the operator's certificate.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use quorate_api::{NodeStatus, Role};
use quorate_clients::kafka::{AlterMode, ConfigEntry, ConfigTarget, Connection, Placement, Quorum, Tls};

use crate::{Cluster, block_on};

pub struct Admin {
    cluster: Cluster,
    nodes: Vec<NodeStatus>,
    tls: Tls,
}

impl Admin {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        Self::with_certificate_of(cluster, cluster)
    }

    /// Trusts `cluster`, and presents the certificate of `holder`.
    pub fn with_certificate_of(cluster: &Cluster, holder: &Cluster) -> Result<Self> {
        let read = |cluster: &Cluster, key: &str| -> Result<Vec<u8>> {
            let secret = block_on(cluster.api::<Secret>().get(&format!("{}-operator", cluster.name)))?;
            Ok(secret.data.unwrap_or_default().remove(key).with_context(|| format!("no {key}"))?.0)
        };
        let tls = Tls::from_pem(&read(cluster, "ca.crt")?, &read(holder, "tls.crt")?, &read(holder, "tls.key")?)?;
        Ok(Self { cluster: cluster.clone(), nodes: cluster.get()?.status.unwrap_or_default().nodes, tls })
    }

    pub fn nodes(&self, role: Role) -> Vec<i32> {
        self.nodes.iter().filter(|node| node.roles.contains(&role)).map(|node| node.id).collect()
    }

    pub fn connect(&self, id: i32) -> Result<Connection> {
        let node = self.nodes.iter().find(|node| node.id == id).with_context(|| format!("no node {id}"))?;
        let host = format!("{}.{}-nodes.{}.svc", node.pod, self.cluster.name, self.cluster.namespace);
        let port = if node.roles.contains(&Role::Broker) { 9091 } else { 9090 };
        Ok(block_on(Connection::open(&host, port, &self.tls, Duration::from_secs(10)))?)
    }

    pub fn broker(&self) -> Result<Connection> {
        self.nodes(Role::Broker).into_iter().find_map(|id| self.connect(id).ok()).context("no broker answers")
    }

    pub fn setting(&self, node: i32, key: &str) -> Result<ConfigEntry> {
        Ok(block_on(self.connect(node)?.describe_node_config(node, &[key.to_owned()]))?.remove(key).unwrap_or_default())
    }

    /// Fails unless each of the nodes runs with this value.
    pub fn in_effect(&self, nodes: &[i32], key: &str, value: &str) -> Result<()> {
        ensure!(!nodes.is_empty(), "no node was asked");
        for node in nodes {
            let entry = self.setting(*node, key)?;
            ensure!(entry.effective.as_deref() == Some(value), "node {node} has {key} as {entry:?}, not {value:?}");
        }
        Ok(())
    }

    /// As someone would with `kafka-configs`.
    pub fn set_by_hand(&self, broker: i32, key: &str, value: Option<&str>) -> Result<()> {
        let changes = BTreeMap::from([(key.to_owned(), value.map(str::to_owned))]);
        Ok(block_on(self.connect(broker)?.alter_config(ConfigTarget::Node(broker), &changes, AlterMode::Apply))?)
    }

    pub fn log_level(&self, node: i32, logger: &str) -> Result<String> {
        block_on(self.connect(node)?.describe_loggers(node))?
            .remove(logger)
            .with_context(|| format!("node {node} has no logger {logger}"))
    }

    pub fn quorum(&self) -> Result<Quorum> {
        Ok(block_on(self.broker()?.describe_quorum())?)
    }

    pub fn placement(&self) -> Result<Placement> {
        Ok(block_on(self.broker()?.describe_placement())?)
    }
}
