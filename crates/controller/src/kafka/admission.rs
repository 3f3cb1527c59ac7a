//! Whether a spec may take effect. A refused one reaches nothing, and the last accepted one stays in force.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use quorate_api::{KafkaClusterStatus, Notice, Problem, SecretSetting};
use quorate_clients::kafka::{AlterMode, ConfigTarget};
use quorate_kafka_config::{Catalog, Version};
use quorate_planner::PodState;

use super::accepted::Input;
use super::live_record::LiveRecord;
use super::observe::Servers;
use super::render::{Intent, Rendered, RenderedPool, SecretValues, Secrets, VERSION_ANNOTATION, render};
use super::{services, unsupported};
use crate::Options;
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::nodeset::live::Live;
use crate::nodeset::pods;
use crate::owner::Owner;
use crate::world::{ApiError, Credentials, KafkaChange, Kind, Verb, World, decode};

/// All of a pool's secret settings share one Secret.
const LONGEST_SECRET_VALUE: usize = 64 * 1024;

/// The children that depend on the spec alone.
pub(super) fn plain_children(input: &Input, rendered: &Rendered, live: &Live) -> Vec<Child> {
    let fixed = rendered.pools.iter().flat_map(|pool| pool.set.fixed_config());
    input.children(&rendered.owner).into_iter().chain(services::render(rendered, live)).chain(fixed).collect()
}

pub(super) struct Admission<'a> {
    pub world: &'a World,
    pub options: &'a Options,
    pub owner: &'a Owner,
    pub live: &'a Live,
    pub status: &'a KafkaClusterStatus,
    pub salt: &'a str,
    pub credentials: Arc<Credentials>,
    pub accepted: Option<&'a Input>,
    pub paused: bool,
}

/// What Kafka says of new live settings.
pub(super) enum Verdict {
    Valid,
    Invalid(Problem),
    Unknown(Notice),
}

impl Admission<'_> {
    pub async fn with_secrets(
        &self,
        intent: Intent,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Input, Vec<Problem>>, ApiError> {
        let names = intent.spec.config_from.iter().map(|setting| (Kind::Secret, setting.secret_key_ref.name.clone()));
        existing.look_up(names.collect()).await?;
        let (mut secrets, mut problems) = (SecretValues::new(), Vec::new());
        for setting in &intent.spec.config_from {
            match secret_value(existing, setting) {
                Ok(value) => drop(secrets.insert(setting.key.clone(), value)),
                Err(message) => problems.push(Problem::new(format!("spec.configFrom[{}]", setting.key), message)),
            }
        }
        Ok(if problems.is_empty() { Ok(Input { intent, secrets }) } else { Err(problems) })
    }

    pub fn render(&self, input: &Input) -> Result<Rendered, Vec<Problem>> {
        render(self.owner, &input.intent, &Secrets { values: &input.secrets, salt: self.salt }, self.options)
    }

    /// Renders, and checks against Kubernetes.
    pub async fn admit(
        &self,
        input: &Input,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Rendered, Vec<Problem>>, ApiError> {
        let rendered = match self.render(input) {
            Ok(rendered) => rendered,
            Err(problems) => return Ok(Err(problems)),
        };
        let accepted = self.accepted.map(|accepted| &accepted.intent);
        let mut problems = unsupported::problems(&rendered, accepted, self.live, self.status);

        let of_pools = rendered
            .pools
            .iter()
            .flat_map(|pool| [(Kind::StatefulSet, pool.set.name()), (Kind::ConfigMap, pool.set.live_config_name())]);
        let plain = plain_children(input, &rendered, self.live).into_iter().map(|child| (child.kind, child.name));
        let names: Vec<_> = plain
            .chain(of_pools)
            .chain(rendered.companions.iter().flat_map(|companion| companion.which.objects(self.owner)))
            .collect();
        existing.look_up(names.clone()).await?;
        problems.extend(names.iter().filter_map(|(kind, name)| existing.foreign(*kind, name)));

        if problems.is_empty() && !self.paused && accepted != Some(&input.intent) {
            problems = self.ask_kubernetes(&rendered).await?;
        }
        Ok(if problems.is_empty() { Ok(rendered) } else { Err(problems) })
    }

    pub async fn ask_kubernetes(&self, rendered: &Rendered) -> Result<Vec<Problem>, ApiError> {
        let mut problems = Vec::new();
        let pools = rendered
            .intent
            .spec
            .pools
            .iter()
            .zip(&rendered.pools)
            .map(|(pool, rendered)| (pool.field(), rendered.set.final_statefulset(self.live)));
        let companions = rendered.companions.iter().map(|companion| {
            (format!("the {}", companion.which.container()), companion.deployment(&rendered.owner, None))
        });
        for (field, child) in pools.chain(companions).collect::<Vec<_>>() {
            match self.world.kubernetes.write(&self.owner.namespace, &child.write(Verb::DryRun)).await {
                Err(ApiError::Refused { code: 400 | 403 | 413 | 422 | 500, message }) => {
                    problems.push(Problem::new(field, format!("Kubernetes refuses it: {message}")))
                }
                other => drop(other?),
            }
        }
        Ok(problems)
    }

    /// `changes` holds each pool's record, as it is and as it would be.
    pub async fn ask_kafka(
        &self,
        rendered: &Rendered,
        changes: &[(Option<LiveRecord>, LiveRecord)],
        servers: &Servers,
    ) -> Verdict {
        for (pool, (before, after)) in rendered.pools.iter().zip(changes) {
            let changed = after.settings.iter().filter(|(version, settings)| {
                before.as_ref().and_then(|before| before.settings.get(*version)) != Some(settings)
            });
            let versions: BTreeSet<Version> = changed.filter_map(|(version, _)| version.parse().ok()).collect();
            for version in versions {
                match self.ask_a_broker(rendered, pool, after, version, servers).await {
                    Verdict::Valid => {}
                    other => return other,
                }
            }
        }
        Verdict::Valid
    }

    /// Controllers take anything, so a broker judges for them too. With no broker up there is nothing to protect, and
    /// the change may be the cure.
    async fn ask_a_broker(
        &self,
        rendered: &Rendered,
        pool: &RenderedPool,
        record: &LiveRecord,
        version: Version,
        servers: &Servers,
    ) -> Verdict {
        let unknown = |cause: String| {
            Verdict::Unknown(notice(
                "NotValidated",
                format!("the spec waits until a broker can validate its live settings: {cause}"),
            ))
        };
        let brokers = [pool].into_iter().chain(&rendered.pools).filter(|pool| pool.settings.roles.broker);
        let ready = brokers.flat_map(|pool| pool.set.ids.clone().map(move |id| (id, &pool.set))).filter(|(id, set)| {
            self.live.pods.get(&set.pod_name(*id)).is_some_and(|pod| {
                let runs =
                    pod.metadata.annotations.as_ref().and_then(|annotations| annotations.get(VERSION_ANNOTATION));
                runs == Some(&version.to_string()) && pods::state(pod, set.server.container) == PodState::Ready
            })
        });
        let ready: Vec<i32> = ready.map(|(id, _)| id).collect();
        let Some((id, report)) = ready.iter().find_map(|id| Some((*id, servers.reports.get(id)?))) else {
            return if ready.is_empty() { Verdict::Valid } else { unknown("none answers".into()) };
        };
        let changes = Catalog::for_version(version).converge(&record.wanted(version, pool), &report.config).alter;
        if changes.is_empty() {
            return Verdict::Valid;
        }
        let keys = changes.keys().cloned().collect::<Vec<_>>().join(", ");
        let check = KafkaChange::Config { target: ConfigTarget::Node(id), changes, mode: AlterMode::ValidateOnly };
        match self.world.kafka.change(&report.endpoint, &check).await {
            Ok(()) => Verdict::Valid,
            Err(error) if error.is_invalid_config() => Verdict::Invalid(Problem::new(
                format!("config[{keys}]"),
                format!("Kafka refuses this for the pool {}: {error}", pool.set.pool),
            )),
            Err(error) => unknown(error.to_string()),
        }
    }
}

fn secret_value(existing: &Existing<'_>, setting: &SecretSetting) -> Result<String, String> {
    let (name, key) = (&setting.secret_key_ref.name, &setting.secret_key_ref.key);
    let secret: Secret = existing
        .get(Kind::Secret, name)
        .and_then(|secret| decode(secret).ok())
        .ok_or(format!("there is no Secret {name}: create it"))?;
    let value =
        secret.data.unwrap_or_default().remove(key).ok_or(format!("the Secret {name} has no key {key}: add it"))?;
    if value.0.len() > LONGEST_SECRET_VALUE {
        return Err(format!(
            "the key {key} of the Secret {name} is longer than {LONGEST_SECRET_VALUE} bytes: mount it as a file instead"
        ));
    }
    String::from_utf8(value.0)
        .map_err(|_| format!("the key {key} of the Secret {name} is not UTF-8 text: mount it as a file instead"))
}
