//! A pool's settings, sorted by whether changing one restarts its nodes.

use std::collections::BTreeSet;

use quorate_kafka_config::{Catalog, ChangeCost, Roles, Settings};

pub struct PoolSettings {
    pub roles: Roles,
    /// All of `config`. [`super::live`] takes the live keys from here.
    pub all: Settings,
    /// The part of `all` that Kafka reads only at its start. It enters the revision, so a change restarts the pool.
    pub restart_only: Settings,
    /// The values of `configFrom`. Changing one always restarts the pool, since a live value would be stored in Kafka.
    pub secret: Settings,
}

impl PoolSettings {
    /// `catalog` knows for each key whether Kafka takes it live, and which roles read it at all.
    pub fn new(catalog: &Catalog, roles: Roles, all: Settings, mut secret: Settings) -> Self {
        let mut restart_only = all.clone();
        restart_only.retain(|key, _| catalog.change_cost(key, roles) == ChangeCost::Restart);
        secret.retain(|key, _| catalog.change_cost(key, roles) != ChangeCost::Ignored);
        Self { roles, all, restart_only, secret }
    }

    /// The keys that only a node's file sets.
    pub fn file_keys(&self) -> BTreeSet<String> {
        self.restart_only.keys().chain(self.secret.keys()).cloned().collect()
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
        assert_eq!(settings.restart_only.contains_key(key), restarts, "{key} on {roles:?}");
    }
}
