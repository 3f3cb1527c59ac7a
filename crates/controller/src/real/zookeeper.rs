use async_trait::async_trait;
use quorate_clients::zookeeper::{self, Error, Health, Membership};

use super::{Mandate, traced};
use crate::world::{ZooKeeper, ZooKeeperChange};

pub(super) struct Client(pub Mandate);

#[async_trait]
impl ZooKeeper for Client {
    async fn health(&self, address: &str) -> Result<Health, Error> {
        traced(("zookeeper", "health", address), zookeeper::health(address)).await
    }

    async fn membership(&self, address: &str) -> Result<Membership, Error> {
        traced(("zookeeper", "membership", address), zookeeper::membership(address)).await
    }

    async fn change(&self, change: &ZooKeeperChange) -> Result<(), Error> {
        if !self.0.holds() {
            return Err(Error::Unanswered);
        }
        let call = zookeeper::change(&change.address, change.login.as_ref(), &change.change);
        traced(("zookeeper", "change", &change.address), call).await
    }
}
