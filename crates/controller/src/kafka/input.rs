//! A Kafka cluster's spec, with the values that it takes from Secrets.

use quorate_api::{KafkaClusterSpec, Pool, Problem, SecretSetting};

use super::render::{Intent, SecretValues};
use crate::admission;
use crate::children::Existing;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{ApiError, Kind};

/// All of a pool's secret settings share one Secret.
const LONGEST_SECRET_VALUE: usize = 64 * 1024;

pub(super) type Input = admission::Input<KafkaClusterSpec>;

pub(super) fn accepted(existing: &Existing<'_>, owner: &Owner, newer: &KafkaClusterSpec) -> Option<Input> {
    let mut accepted = Input::read(existing, owner, |spec| !spec.config_from.is_empty())?;
    for pool in &mut accepted.intent.spec.pools {
        if let Some(newer) = newer.pools.iter().find(|newer| newer.name == pool.name) {
            pool.storage.retain_like(&newer.storage);
        }
    }
    Some(accepted)
}

pub(super) async fn with_secrets(
    intent: Intent,
    former_pools: Vec<Pool>,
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
    Ok(if problems.is_empty() { Ok(Input { intent, secrets, former_pools }) } else { Err(problems) })
}

fn secret_value(existing: &Existing<'_>, setting: &SecretSetting) -> Result<String, String> {
    let (name, key) = (&setting.secret_key_ref.name, &setting.secret_key_ref.key);
    let value = Entries::users_text(existing, name, key)?;
    match value.len() > LONGEST_SECRET_VALUE {
        true => Err(format!(
            "the key {key} of the Secret {name} is longer than {LONGEST_SECRET_VALUE} bytes: mount it as a file instead"
        )),
        false => Ok(value),
    }
}
