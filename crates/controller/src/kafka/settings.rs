//! A pool's settings, from the spec's layers, in one spelling.

use std::collections::BTreeMap;

use quorate_api::{KafkaClusterSpec, Notice, Pool, Problem, RawConfig, Role, StatusReason};
use quorate_kafka_config::{Catalog, Effect, Roles, Scope, Settings};

use super::listeners;
use crate::conditions::notice;

/// The values of `configFrom`, by the key as the user wrote it.
pub type SecretValues = BTreeMap<String, String>;

pub struct PoolSettings {
    pub roles: Roles,
    /// What the user set in the open, whoever reads it.
    pub plain: Settings,
    /// The part of it that needs a restart.
    pub fixed: Settings,
    pub secret: Settings,
}

pub(super) struct Resolver<'a> {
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
            resolver.problems.extend(listeners::problems(spec, listener));
            let own =
                resolver.layer(&format!("{}.config", listener.field()), &listeners::config(listener), Scope::Cluster);
            resolver.cluster.extend(own);
        }
        resolver
    }

    pub fn pool(&mut self, pool: &Pool) -> PoolSettings {
        let roles = Roles { controller: pool.has(Role::Controller), broker: pool.has(Role::Broker) };
        let mut plain = self.cluster.clone();
        plain.extend(self.layer(&format!("{}.config", pool.field()), &pool.config, Scope::Pool));
        let (mut fixed, mut secret) = (plain.clone(), self.secret.clone());
        fixed.retain(|key, _| self.catalog.effect(key, roles) == Effect::Restart);
        secret.retain(|key, _| self.catalog.effect(key, roles) != Effect::Unread);
        PoolSettings { roles, plain, fixed, secret }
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
        normalized.settings
    }
}
