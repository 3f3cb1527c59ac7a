//! A pool's settings, sorted by how they reach a node.

use std::collections::{BTreeMap, BTreeSet};

use quorate_kafka_config::{Catalog, Effect, Roles, Settings};

/// The values of `configFrom`, by the key as the user wrote it.
pub type SecretValues = BTreeMap<String, String>;

pub struct PoolSettings {
    pub roles: Roles,
    /// All of `config`, however each key reaches a node. [`super::live`] takes the live keys from here.
    pub plain: Settings,
    /// The keys that Kafka reads only at its start. They are part of the revision, so changing one restarts the pool.
    pub fixed: Settings,
    /// The values of `configFrom`. Changing one always restarts the pool, since a live value would be stored in Kafka.
    pub secret: Settings,
}

impl PoolSettings {
    /// `catalog` knows for each key whether Kafka takes it live, and which roles read it at all.
    pub fn new(catalog: &Catalog, roles: Roles, plain: Settings, mut secret: Settings) -> Self {
        let mut fixed = plain.clone();
        fixed.retain(|key, _| catalog.effect(key, roles) == Effect::Restart);
        secret.retain(|key, _| catalog.effect(key, roles) != Effect::Unread);
        Self { roles, plain, fixed, secret }
    }

    /// The keys that only a node's file sets.
    pub fn file_keys(&self) -> BTreeSet<String> {
        self.fixed.keys().chain(self.secret.keys()).cloned().collect()
    }
}

#[test]
fn only_a_key_that_the_pool_reads_and_cannot_take_live_restarts_it() {
    let catalog = Catalog::for_version("4.3.1".parse().unwrap());
    let [broker, controller] = [true, false].map(|broker| Roles { broker, controller: !broker });
    for (key, roles, restarts) in [
        ("num.io.threads", broker, false),
        ("log.retention.ms", broker, false),
        ("queued.max.requests", broker, true),
        ("queued.max.requests", controller, true),
        ("replica.selector.class", broker, true),
        ("replica.selector.class", controller, false),
        ("some.plugin.key", broker, true),
    ] {
        let settings = PoolSettings::new(catalog, roles, [(key.to_owned(), "1".to_owned())].into(), Settings::new());
        assert_eq!(settings.fixed.contains_key(key), restarts, "{key} on {roles:?}");
    }
}
