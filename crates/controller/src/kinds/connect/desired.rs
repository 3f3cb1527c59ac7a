//! What the engine needs to know of a `KafkaConnect`'s spec.

use quorate_api::{KafkaConnectSpec, Restarts, SecretSetting};

use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::snapshot::Snapshot;
use crate::engine::spec::{ClusterSpec, SecretReference};
use crate::kinds::connect::connection::BOOTSTRAP_SERVERS;
use crate::kinds::single_pool::SinglePool;

pub type ConnectContext<'a> = Context<'a, KafkaConnectSpec>;
/// Its secret settings are those of `configFrom`, and those of the connection to Kafka.
pub type ConnectInput = Input<KafkaConnectSpec>;
pub type ConnectSnapshot<'a> = Snapshot<'a, KafkaConnectSpec, SinglePool>;

impl ClusterSpec for KafkaConnectSpec {
    type Pool = ();
    const HAS_CREDENTIALS: bool = true;

    fn restarts(&self) -> Option<&Restarts> {
        self.restarts.as_ref()
    }

    fn take_paused(&mut self) -> bool {
        std::mem::take(&mut self.paused)
    }

    /// Workers have no volumes.
    fn retain_volumes_like(&mut self, _: &Self) {}

    fn secret_settings(&self) -> Vec<SecretReference> {
        let reference = |setting: &SecretSetting| SecretReference {
            key: setting.key.clone(),
            field: format!("spec.configFrom[{}]", setting.key),
            source: setting.secret_key_ref.clone(),
        };
        self.config_from.iter().map(reference).collect()
    }
}

impl ConnectInput {
    /// `None` while the workers have no credentials. No worker is added then, and none restarts.
    pub fn bootstrap_servers(&self) -> Option<&str> {
        self.secrets.get(BOOTSTRAP_SERVERS).map(String::as_str)
    }
}
