//! The `KafkaCluster` that workers connect to.

use quorate_api::{ClusterAccess, KafkaClusterSpec, KafkaClusterStatus, Listener, Role};
use quorate_node_spec::file;

use crate::kinds::connect::connection::Connection;
use crate::kinds::kafka::desired::KafkaIntent;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

/// Connect's own default.
pub const MOST_REPLICAS: usize = 3;

pub struct HomeCluster {
    pub owner: Owner,
    /// The spec in force.
    pub spec: KafkaClusterSpec,
    pub status: KafkaClusterStatus,
}

impl HomeCluster {
    /// `None` if `access` names no cluster, or none that Quorate runs. `home` is the namespace of the resource that has it.
    pub async fn read(
        io: &Reader,
        options: &Options,
        access: &ClusterAccess,
        home: &str,
    ) -> Result<Option<Self>, ApiError> {
        let Some((namespace, name)) = access.cluster_in(home).filter(|(namespace, _)| options.watches(namespace))
        else {
            return Ok(None);
        };
        let Some((owner, resource)) = Owner::read(io, Kind::KafkaCluster, namespace, name).await? else {
            return Ok(None);
        };
        let mut existing = Existing::new(io, &owner);
        existing.look_up(io, vec![(Kind::ConfigMap, owner.layout().accepted_spec())]).await?;
        let Some(intent) = KafkaIntent::accepted(&existing, &owner) else { return Ok(None) };
        let status = decode::<Option<KafkaClusterStatus>>(&resource["status"])?.unwrap_or_default();
        Ok(Some(Self { owner, spec: intent.spec, status }))
    }

    pub fn accepts(&self, namespace: &str) -> bool {
        self.spec.accepts(&self.owner.namespace, namespace)
    }

    /// Whether every node runs its spec.
    pub fn is_settled(&self) -> bool {
        self.status.observed_generation == self.owner.generation
            && self.status.conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True")
            && self.status.nodes.iter().all(|node| node.pending_restart.is_empty())
    }

    /// For the workers' three topics.
    pub fn replication_factor(&self) -> usize {
        self.spec.nodes_with(Role::Broker).len().min(MOST_REPLICAS)
    }

    /// Whether enough brokers have caught up for those topics to be created.
    pub fn serves(&self) -> bool {
        let brokers = self.status.nodes.iter().filter(|node| node.caught_up && node.roles.contains(&Role::Broker));
        brokers.count() >= self.replication_factor()
    }

    /// `None` until the listener has an address.
    pub fn bootstrap_servers(&self, listener: &str) -> Option<&str> {
        let status = self.status.facts.listeners.iter().find(|it| it.name == listener && !it.bootstrap.is_empty())?;
        Some(status.bootstrap.as_str())
    }

    /// For a listener that asks for no login. `None` until it has an address, and its certificate exists.
    pub async fn anonymous_connection(&self, io: &Reader, listener: &Listener) -> Result<Option<Connection>, ApiError> {
        let Some(servers) = self.bootstrap_servers(&listener.name) else { return Ok(None) };
        let connection = Connection { bootstrap_servers: servers.to_owned(), ..Connection::default() };
        let Some(tls) = &listener.tls else { return Ok(Some(connection)) };
        let name = tls.secret_name.clone().unwrap_or_else(|| self.owner.layout().ca_certificate());
        let mut existing = Existing::new(io, &self.owner);
        existing.look_up(io, vec![(Kind::Secret, name.clone())]).await?;
        let Some(secret) = SecretData::read(&existing, &name) else { return Ok(None) };
        let ca = Some(secret.text(file::CA)).filter(|ca| !ca.trim().is_empty());
        Ok(Some(Connection { tls: true, ca, ..connection }))
    }
}
