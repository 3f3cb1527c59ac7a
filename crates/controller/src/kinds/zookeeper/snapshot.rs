//! The engine's snapshot, for this kind.

use quorate_api::{SetSpec, ZooKeeperEnsembleSpec, ZooKeeperUser};

use crate::engine::snapshot::Snapshot;
use crate::kinds::single_pool::{HasOnePool, SinglePool};

pub type EnsembleSnapshot<'a> = Snapshot<'a, ZooKeeperEnsembleSpec, SinglePool>;

impl HasOnePool for ZooKeeperEnsembleSpec {
    fn pool(&self) -> &SetSpec {
        &self.set
    }

    fn pool_mut(&mut self) -> &mut SetSpec {
        &mut self.set
    }

    fn zookeeper_users(&self) -> Vec<(String, &ZooKeeperUser)> {
        self.users()
    }
}
