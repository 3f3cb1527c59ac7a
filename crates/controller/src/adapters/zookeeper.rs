use async_trait::async_trait;
use quorate_clients::zookeeper::{self, Error, Health, Membership, Sasl};

use crate::adapters::lease::LeaseDeadline;
use crate::adapters::spans::traced;
use crate::ports::zookeeper::{ZooKeeperChange, ZooKeeperReads, ZooKeeperWrites};

pub struct Client(pub LeaseDeadline);

#[async_trait]
impl ZooKeeperReads for Client {
    async fn health(&self, address: &str) -> Result<Health, Error> {
        traced(("zookeeper", "health", address), zookeeper::health(address)).await
    }

    async fn membership(&self, address: &str, sasl: &Sasl) -> Result<Membership, Error> {
        traced(("zookeeper", "membership", address), zookeeper::membership(address, Some(sasl))).await
    }
}

#[async_trait]
impl ZooKeeperWrites for Client {
    async fn change(&self, change: &ZooKeeperChange) -> Result<(), Error> {
        if !self.0.holds() {
            return Err(Error::Unanswered);
        }
        let call = zookeeper::change(&change.address, change.login.as_ref(), &change.change);
        traced(("zookeeper", "change", &change.address), call).await
    }
}
