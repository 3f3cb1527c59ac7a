//! The last spec that was accepted. It stays in force while a newer one is refused.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Problem, SecretKeyRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::spec::ClusterSpec;
use crate::engine::stop::Stop;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::overrides::rules::Overrides;
use crate::ports::kubernetes::{Kind, Write, decode_text};
use crate::reader::Reader;
use crate::state::{ACCEPTED_FILE, FORMER_POOLS_FILE};

/// The size limit of a ConfigMap or a Secret.
const MOST_BYTES: usize = 1 << 20;
/// All of a pool's secret settings share one Secret.
const LONGEST_SECRET_VALUE: usize = 64 * 1024;
/// The key of the salt among the secret settings. No other has a space.
const SALT: &str = "the salt";

/// The spec, with the annotation and the overrides that count as part of it.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Intent<S> {
    pub spec: S,
    #[serde(default)]
    pub node_labels: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Overrides::is_empty")]
    pub overrides: Overrides,
}

impl<S: DeserializeOwned> Intent<S> {
    /// `None` if the ConfigMap is missing, unreadable or another resource's.
    pub fn accepted(existing: &Existing, owner: &Owner) -> Option<Self> {
        let name = owner.layout().accepted_spec();
        existing.json_file(&name, ACCEPTED_FILE).filter(|_| existing.is_ours(Kind::ConfigMap, &name))
    }
}

/// The secret settings of the accepted spec. It is empty if their Secret is missing or unreadable.
pub fn accepted_secrets(existing: &Existing, owner: &Owner) -> BTreeMap<String, String> {
    let stored = SecretData::read(existing, &owner.layout().accepted_spec());
    stored.and_then(|entries| serde_json::from_str(&entries.text(ACCEPTED_FILE)).ok()).unwrap_or_default()
}

/// All that rendering depends on and that a user can change.
#[derive(Clone, PartialEq)]
pub struct Input<S: ClusterSpec> {
    pub intent: Intent<S>,
    /// The values of `configFrom`, or passwords. They are stored too, so that a user's Secret which goes missing blocks
    /// nothing else.
    pub secrets: BTreeMap<String, String>,
    /// Pools that have left the spec, as they last were, until their nodes have left the cluster.
    pub former_pools: Vec<S::Pool>,
}

impl<S: ClusterSpec> Input<S> {
    /// `None` if the ConfigMap is missing or unreadable. If only the Secret is, `secrets` is empty.
    ///
    /// Going back to `Retain` counts at once, even if the `requested` spec is paused or refused.
    pub fn read(existing: &Existing, owner: &Owner, requested: &S) -> Option<Self> {
        let mut intent = Intent::<S>::accepted(existing, owner)?;
        intent.spec.retain_volumes_like(requested);
        let has_secrets = S::HAS_CREDENTIALS || !intent.spec.secret_settings().is_empty();
        let secrets = if has_secrets { accepted_secrets(existing, owner) } else { BTreeMap::new() };
        let name = owner.layout().accepted_spec();
        let former_pools = decode_text(existing.data(Kind::ConfigMap, &name, FORMER_POOLS_FILE).unwrap_or("[]"))?;
        Some(Self { intent, secrets, former_pools })
    }

    /// Reads the secret settings from the user's Secrets.
    pub async fn with_secrets(
        io: &Reader,
        intent: Intent<S>,
        former_pools: Vec<S::Pool>,
        existing: &mut Existing,
    ) -> Result<Self, Stop> {
        let settings = intent.spec.secret_settings();
        existing
            .look_up(io, settings.iter().map(|setting| (Kind::Secret, setting.source.name.clone())).collect())
            .await?;
        let (mut secrets, mut problems) = (BTreeMap::new(), Vec::new());
        for setting in settings {
            match secret_value(existing, &setting.source) {
                Ok(value) => drop(secrets.insert(setting.key, value)),
                Err(message) => problems.push(Problem::new(setting.field, message)),
            }
        }
        if problems.is_empty() { Ok(Self { intent, secrets, former_pools }) } else { Err(problems.into()) }
    }

    /// Adds the salt of the `accepted` input, or else a new one, if this kind of spec keeps one.
    pub fn salted(mut self, io: &Reader, accepted: Option<&Self>) -> Self {
        if S::KEEPS_SALT && !self.secrets.is_empty() {
            let kept = accepted.and_then(|accepted| accepted.secrets.get(SALT)).cloned();
            self.secrets.insert(SALT.into(), kept.unwrap_or_else(|| io.entropy.token()));
        }
        self
    }

    /// Hashed with the secret settings, so that a pod's revision cannot be used to guess them.
    pub fn salt(&self) -> Option<&String> {
        self.secrets.get(SALT)
    }

    pub fn with_overrides(&self, overrides: &Overrides) -> Self {
        Self { intent: Intent { overrides: overrides.clone(), ..self.intent.clone() }, ..self.clone() }
    }

    /// Refuses a spec that is too large to be stored as the accepted spec.
    pub fn size_problems(&self) -> Vec<Problem> {
        let too_large = |(field, what, content): (&str, &str, serde_json::Value)| {
            let bytes = content.to_string().len();
            let message = format!("{what} {bytes} bytes, and the limit is 1 MiB: mount large values as files");
            (bytes > MOST_BYTES).then(|| Problem::new(field, message))
        };
        let parts = [
            ("spec", "with its overrides it takes", json!(self.intent)),
            ("spec.configFrom", "its values take", json!(self.secrets)),
        ];
        parts.into_iter().filter_map(too_large).collect()
    }

    pub fn children(&self, owner: &Owner) -> Vec<Child> {
        let metadata = owner.child(&owner.layout().accepted_spec());
        let mut children = Vec::new();
        if !self.secrets.is_empty() {
            children.push(SecretData::new([(ACCEPTED_FILE, json!(self.secrets).to_string())]).child(metadata.clone()));
        }
        let former = (!self.former_pools.is_empty()).then(|| (FORMER_POOLS_FILE, json!(self.former_pools)));
        let files = former.into_iter().chain([(ACCEPTED_FILE, json!(self.intent))]);
        children.push(Child::config_map(metadata, files.map(|(name, content)| (name, content.to_string()))));
        children
    }

    pub fn delete_unused_secret(&self, existing: &Existing, owner: &Owner) -> Option<Write> {
        existing.delete(Kind::Secret, &owner.layout().accepted_spec()).filter(|_| self.secrets.is_empty())
    }
}

fn secret_value(existing: &Existing, SecretKeyRef { name, key }: &SecretKeyRef) -> Result<String, String> {
    let value = SecretData::users_text(existing, name, key)?;
    match value.len() > LONGEST_SECRET_VALUE {
        true => Err(format!(
            "the key {key} of the Secret {name} is longer than {LONGEST_SECRET_VALUE} bytes: mount it as a file instead"
        )),
        false => Ok(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl ClusterSpec for String {
        type Pool = ();

        fn restarts(&self) -> Option<&quorate_api::Restarts> {
            None
        }

        fn take_paused(&mut self) -> bool {
            false
        }

        fn retain_volumes_like(&mut self, _: &Self) {}
    }

    #[test]
    fn what_no_config_map_or_secret_could_hold_is_refused() {
        let fields = |bytes: usize| {
            let text = "x".repeat(bytes);
            let intent = Intent { spec: text.clone(), node_labels: [].into(), overrides: Overrides::default() };
            let input = Input { intent, secrets: [("key".into(), text)].into(), former_pools: Vec::new() };
            Vec::from_iter(input.size_problems().into_iter().map(|problem| problem.field))
        };
        assert_eq!(fields(MOST_BYTES - 100), [""; 0]);
        assert_eq!(fields(MOST_BYTES), ["spec", "spec.configFrom"]);
    }
}
