//! A pool's settings, from the spec's layers, in one spelling.

use std::collections::BTreeSet;

use quorate_api::{KafkaClusterSpec, Listener, Notice, Pool, Problem, RawConfig, Role, StatusReason};
use quorate_kafka_config::{Catalog, CertificateKey, Refusal, Roles, Scope, Settings, Surroundings};

use crate::conditions::notice;
use crate::kinds::kafka::config::pool_settings::{PoolSettings, SecretValues};
use crate::kinds::kafka::desired::RenderedPool;
use crate::kinds::kafka::listeners::listener_settings;

pub struct Resolver<'a> {
    catalog: &'static Catalog,
    problems: &'a mut Vec<Problem>,
    pub warnings: Vec<Notice>,
    cluster: Settings,
    secret: Settings,
}

impl<'a> Resolver<'a> {
    pub fn new(
        catalog: &'static Catalog,
        spec: &KafkaClusterSpec,
        secrets: &SecretValues,
        problems: &'a mut Vec<Problem>,
    ) -> Self {
        let mut resolver =
            Self { catalog, problems, warnings: Vec::new(), cluster: Settings::new(), secret: Settings::new() };
        for (key, value) in secrets {
            match catalog.check_secret(key, value) {
                Ok((key, value)) => drop(resolver.secret.insert(key, value)),
                Err(refusal) => {
                    resolver.problems.push(Problem::new(format!("spec.configFrom[{key}]"), refusal.message))
                }
            }
        }
        resolver.cluster = resolver.layer("spec.config", &spec.config, Scope::Cluster);
        for listener in &spec.listeners {
            resolver.problems.extend(listener_settings::problems(spec, listener));
            let own = resolver.layer(
                &format!("{}.config", listener.field()),
                &listener_settings::config(listener),
                Scope::Cluster,
            );
            resolver.cluster.extend(own);
        }
        resolver
    }

    pub fn pool(&mut self, pool: &Pool) -> PoolSettings {
        let roles = Roles { controller: pool.has(Role::Controller), broker: pool.has(Role::Broker) };
        let mut plain = self.cluster.clone();
        plain.extend(self.layer(&format!("{}.config", pool.field()), &pool.config, Scope::Pool));
        PoolSettings::new(self.catalog, roles, plain, self.secret.clone())
    }

    fn layer(&mut self, field: &str, raw: &RawConfig, scope: Scope) -> Settings {
        let normalized = self.catalog.normalize(raw, scope);
        self.problems.extend(
            normalized
                .refusals
                .into_iter()
                .map(|refusal| Problem::new(format!("{field}[{}]", refusal.key), refusal.message)),
        );
        let twice = normalized.settings.keys().filter(|key| self.secret.contains_key(*key));
        self.problems.extend(
            twice.map(|key| Problem::new(format!("{field}[{key}]"), "is also in spec.configFrom: keep one of the two")),
        );
        let unknown = |key| {
            format!(
                "{field}[{key}]: this Kafka does not know the key. It is passed on for a plugin, and changing it is a restart"
            )
        };
        self.warnings.extend(normalized.unknown.iter().map(|key| notice(StatusReason::UnknownSetting, unknown(key))));
        self.warnings.extend(normalized.out_of_range.iter().map(|(key, expected)| {
            let message = format!(
                "{field}[{key}]: the newest Kafka that Quorate knows takes only {expected}. It is passed on as it is"
            );
            notice(StatusReason::UnknownSetting, message)
        }));
        normalized.settings
    }
}

/// What is wrong with the pools' settings taken together. They stay as they are, so no revision depends on this.
pub fn conflicts(catalog: &Catalog, spec: &KafkaClusterSpec, pools: &[RenderedPool]) -> BTreeSet<Problem> {
    let brokers: Vec<&Settings> =
        pools.iter().filter(|it| it.settings.roles.broker).map(|it| &it.settings.plain).collect();
    let with_tls = spec.listeners.iter().filter_map(|listener| {
        let is_own = listener.tls.as_ref()?.secret_name.is_none();
        Some((listener.name.as_str(), if is_own { CertificateKey::Ecdsa } else { CertificateKey::Unknown }))
    });
    let tls_listeners: Vec<_> = with_tls.collect();
    let mut problems = BTreeSet::new();
    for (pool, RenderedPool { set, settings, .. }) in spec.pools.iter().zip(pools) {
        let around = Surroundings {
            roles: settings.roles,
            heap_mebibytes: set
                .pod
                .env
                .iter()
                .all(|variable| variable.name != "KAFKA_HEAP_OPTS")
                .then(|| pool.heap_mebibytes()),
            nodes: spec.pools.iter().map(|pool| pool.node_ids().len()).sum(),
            brokers: &brokers,
            tls_listeners: &tls_listeners,
        };
        for Refusal { key, message } in catalog.conflicts(&settings.plain, &around) {
            let listener =
                spec.listeners.iter().find(|listener| listener_settings::config(listener).contains_key(&key));
            let owner = pool.config.contains_key(&key).then(|| pool.field()).or(listener.map(Listener::field));
            problems.insert(Problem::new(format!("{}.config[{key}]", owner.as_deref().unwrap_or("spec")), message));
        }
    }
    problems
}
