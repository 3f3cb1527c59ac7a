//! ZooKeeper's four-letter commands and its reconfiguration.

use std::fmt;

use async_trait::async_trait;
use quorate_clients::zookeeper;

/// An address is `host:port`.
#[async_trait]
pub trait ZooKeeperReads: Send + Sync {
    async fn health(&self, address: &str) -> Result<zookeeper::Health, zookeeper::Error>;
    async fn membership(
        &self,
        address: &str,
        sasl: &zookeeper::Sasl,
    ) -> Result<zookeeper::Membership, zookeeper::Error>;
}

#[async_trait]
pub trait ZooKeeperWrites: Send + Sync {
    async fn change(&self, change: &ZooKeeperChange) -> Result<(), zookeeper::Error>;
}

/// Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct ZooKeeperChange {
    pub address: String,
    pub login: Option<zookeeper::Login>,
    pub change: zookeeper::Change,
}

impl fmt::Display for ZooKeeperChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.change {
            zookeeper::Change::Add { id, .. } => write!(f, "add member {id} to the voters"),
            zookeeper::Change::Remove { id, .. } => write!(f, "remove member {id} from the voters"),
            zookeeper::Change::CreatePath(path) => write!(f, "create {path} in ZooKeeper"),
        }
    }
}
