//! The engine's snapshot, for this kind.

use quorate_api::{SetSpec, StatefulAppSpec, ZooKeeperUser};

use crate::engine::snapshot::Snapshot;
use crate::kinds::single_pool::{HasOnePool, SinglePool};

pub type AppSnapshot<'a> = Snapshot<'a, StatefulAppSpec, SinglePool>;

impl HasOnePool for StatefulAppSpec {
    fn pool(&self) -> &SetSpec {
        &self.set
    }

    fn pool_mut(&mut self) -> &mut SetSpec {
        &mut self.set
    }

    fn zookeeper_users(&self) -> Vec<(String, &ZooKeeperUser)> {
        Vec::from_iter(self.zookeeper_user())
    }
}
