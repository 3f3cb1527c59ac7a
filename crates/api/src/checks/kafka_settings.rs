//! Kafka's settings from the cluster, its listeners and its pools, normalized and merged.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::EnvVar;
use quorate_kafka_config::{Catalog, CertificateKey, Refusal, Scope, Settings, Surroundings, tiered};

use crate::checks::{listeners, tiered_storage};
use crate::{KafkaClusterSpec, Listener, Pool, Problem, RawConfig, Role};

/// The values of `configFrom`, by the key as the user wrote it.
pub type SecretValues = BTreeMap<String, String>;

pub struct KafkaSettings {
    catalog: &'static Catalog,
    has_tiered_storage: bool,
    /// For each of `spec.pools`: the cluster's `config`, the listeners', its own and those of `tieredStorage`, merged.
    pub pools: Vec<Settings>,
    /// From `configFrom`.
    pub secret: Settings,
    /// A warning for each setting that is passed on although this Kafka is not known to take it.
    pub unknown: Vec<String>,
}

impl KafkaSettings {
    pub(super) fn new(
        catalog: &'static Catalog,
        spec: &KafkaClusterSpec,
        secrets: &SecretValues,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let has_tiered_storage = spec.tiered_storage.is_some();
        let mut settings =
            Self { catalog, has_tiered_storage, pools: Vec::new(), secret: Settings::new(), unknown: Vec::new() };
        for (key, value) in secrets {
            match catalog.check_secret(key, value) {
                Ok((key, value)) => _ = settings.secret.insert(key, value),
                Err(refusal) => problems.push(Problem::new(format!("spec.configFrom[{key}]"), refusal.message)),
            }
        }
        let mut cluster = settings.layer("spec", &spec.config, Scope::Cluster, problems);
        for listener in &spec.listeners {
            problems.extend(listeners::config_problems(spec, listener));
            cluster.extend(settings.layer(&listener.field(), &listeners::config(listener), Scope::Cluster, problems));
        }
        listeners::guard_strimzis_subjects(spec, &mut cluster);
        problems.extend(listeners::layout_problems(spec));
        let of_tiered_storage = tiered_storage::broker_settings(catalog, spec, problems);
        for pool in &spec.pools {
            let own = settings.layer(&pool.field(), &pool.config, Scope::Pool, problems);
            let mut merged: Settings =
                cluster.clone().into_iter().chain(own).chain(of_tiered_storage.clone()).collect();
            settings.drop_unread(pool, &mut merged);
            settings.pools.push(merged);
        }
        settings
    }

    /// The values of `configFrom` that the pool gets.
    pub fn secret_for(&self, pool: &Pool) -> Settings {
        let mut secret = self.secret.clone();
        self.drop_unread(pool, &mut secret);
        secret
    }

    /// Spares controllers the settings that only a broker's tiered storage reads. Without `tieredStorage` they stay, as they
    /// are in the revisions of running controllers.
    fn drop_unread(&self, pool: &Pool, settings: &mut Settings) {
        if self.has_tiered_storage && !pool.has(Role::Broker) {
            settings.retain(|key, _| !tiered::is_passed_on(key));
        }
    }

    /// Normalizes the `config` of the field `parent`.
    fn layer(&mut self, parent: &str, raw: &RawConfig, scope: Scope, problems: &mut Vec<Problem>) -> Settings {
        let field = |key: &str| format!("{parent}.config[{key}]");
        let normalized = self.catalog.normalize(raw, scope);
        for Refusal { key, message } in normalized.refusals {
            problems.push(Problem::new(field(&key), message));
        }
        for key in normalized.settings.keys().filter(|key| self.secret.contains_key(*key)) {
            problems.push(Problem::new(field(key), "is also in spec.configFrom: keep one of the two"));
        }
        for key in &normalized.unknown {
            if self.has_tiered_storage && tiered::is_passed_on(key) {
                continue;
            }
            self.unknown.push(format!(
                "{}: this Kafka does not know the key. It is passed on for a plugin, and changing it is a restart",
                field(key)
            ));
        }
        for (key, expected) in &normalized.out_of_range {
            self.unknown.push(format!(
                "{}: the newest Kafka that Quorate knows takes only {expected}. It is passed on as it is",
                field(key)
            ));
        }
        normalized.settings
    }

    /// The settings that are valid one by one, but not together or not on these nodes.
    ///
    /// `environments` has each pool's variables, overrides included, since one of them can replace the heap's size.
    pub fn conflicts<'a>(
        &self,
        spec: &KafkaClusterSpec,
        environments: impl IntoIterator<Item = &'a [EnvVar]>,
    ) -> BTreeSet<Problem> {
        let pools = || spec.pools.iter().zip(&self.pools);
        let brokers = Vec::from_iter(pools().filter(|(pool, _)| pool.has(Role::Broker)).map(|(_, settings)| settings));
        let tls_listeners = Vec::from_iter(spec.listeners.iter().filter_map(|listener| {
            let is_own = listener.tls.as_ref()?.secret_name.is_none();
            Some((listener.name.as_str(), if is_own { CertificateKey::Ecdsa } else { CertificateKey::Unknown }))
        }));
        let mut problems = BTreeSet::new();
        for ((pool, settings), environment) in pools().zip(environments) {
            let sets_heap = environment.iter().any(|variable| variable.name == "KAFKA_HEAP_OPTS");
            let around = Surroundings {
                roles: pool.kafka_roles(),
                heap_mebibytes: (!sets_heap).then(|| pool.heap_mebibytes()),
                nodes: spec.pools.iter().map(|pool| pool.node_ids().len()).sum(),
                brokers: &brokers,
                tls_listeners: &tls_listeners,
            };
            for Refusal { key, message } in self.catalog.conflicts(settings, &around) {
                problems.insert(Problem::new(format!("{}.config[{key}]", parent_of(spec, pool, &key)), message));
            }
        }
        problems
    }
}

/// The field in whose `config` the user has set this key.
fn parent_of(spec: &KafkaClusterSpec, pool: &Pool, key: &str) -> String {
    if pool.config.contains_key(key) {
        return pool.field();
    }
    let listener = spec.listeners.iter().find(|listener| listeners::config(listener).contains_key(key));
    listener.map_or_else(|| "spec".into(), Listener::field)
}
