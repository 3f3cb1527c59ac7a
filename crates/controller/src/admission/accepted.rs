//! The last spec that was accepted. It stays in force while a newer one is refused.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use quorate_api::{Pool, Problem};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::children::{Child, Existing};
use crate::overrides::Overrides;
use crate::owner::Owner;
use crate::pass::Stored;
use crate::secrets::Entries;
use crate::world::{Kind, Write};

const FILE: &str = "accepted.json";
const FORMER_POOLS: &str = "former-pools.json";
/// Of a ConfigMap or a Secret.
const MOST_BYTES: usize = 1 << 20;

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

/// All that rendering depends on and that a user can change.
#[derive(Clone, PartialEq)]
pub(crate) struct Input<S> {
    pub intent: Intent<S>,
    /// Kept too, so that a Secret which goes missing or bad stops nothing else.
    pub secrets: BTreeMap<String, String>,
    /// Pools that have left the spec, as they last were, until their nodes have left the cluster.
    pub former_pools: Vec<Pool>,
}

fn name(owner: &Owner) -> String {
    owner.name_for("accepted-spec")
}

pub(crate) fn secret_name(owner: &Owner) -> (Kind, String) {
    (Kind::Secret, name(owner))
}

impl<S: Stored> Input<S> {
    /// `None` if the ConfigMap is missing or unreadable. If only the Secret is, `secrets` is empty.
    pub fn read(existing: &Existing<'_>, owner: &Owner, has_secrets: impl Fn(&S) -> bool) -> Option<Self> {
        let config = existing.get(Kind::ConfigMap, &name(owner)).filter(|object| existing.is_ours(object))?;
        let intent: Intent<S> = serde_json::from_str(config["data"][FILE].as_str()?).ok()?;
        let stored = Entries::read(existing, &name(owner)).filter(|_| has_secrets(&intent.spec));
        let secrets = stored.and_then(|entries| serde_json::from_str(&entries.text(FILE)).ok()).unwrap_or_default();
        let former_pools = serde_json::from_str(config["data"][FORMER_POOLS].as_str().unwrap_or("[]")).ok()?;
        Some(Self { intent, secrets, former_pools })
    }

    pub fn under(&self, overrides: &Overrides) -> Self {
        Self { intent: Intent { overrides: overrides.clone(), ..self.intent.clone() }, ..self.clone() }
    }

    /// What is too large to be kept.
    pub fn excess(&self) -> Vec<Problem> {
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
        let metadata = owner.child(&name(owner));
        let mut children = Vec::new();
        if !self.secrets.is_empty() {
            children.push(Entries::new([(FILE, json!(self.secrets).to_string())]).child(metadata.clone()));
        }
        let former = (!self.former_pools.is_empty()).then(|| (FORMER_POOLS, json!(self.former_pools)));
        let files = former.into_iter().chain([(FILE, json!(self.intent))]);
        let data = files.map(|(name, content)| (name.to_owned(), content.to_string())).collect();
        children.push(Child::new(Kind::ConfigMap, &ConfigMap { metadata, data: Some(data), ..Default::default() }));
        children
    }

    pub fn leftover(&self, existing: &Existing<'_>, owner: &Owner) -> Option<Write> {
        existing.delete(Kind::Secret, &name(owner)).filter(|_| self.secrets.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_no_config_map_or_secret_could_hold_is_refused() {
        let fields = |bytes: usize| {
            let text = "x".repeat(bytes);
            let intent = Intent { spec: text.clone(), node_labels: [].into(), overrides: Overrides::default() };
            let input = Input { intent, secrets: [("key".into(), text)].into(), former_pools: Vec::new() };
            Vec::from_iter(input.excess().into_iter().map(|problem| problem.field))
        };
        assert_eq!(fields(MOST_BYTES - 100), [""; 0]);
        assert_eq!(fields(MOST_BYTES), ["spec", "spec.configFrom"]);
    }
}
