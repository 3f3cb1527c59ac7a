//! The last spec that was accepted. It stays in force while a newer one is refused.

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use super::render::{Intent, SecretValues};
use crate::children::{Child, Existing};
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{Kind, Write};

const FILE: &str = "accepted.json";

/// All that rendering depends on and that a user can change.
#[derive(Clone, PartialEq)]
pub(super) struct Input {
    pub intent: Intent,
    /// Kept too, so that a Secret which goes missing or bad stops nothing else.
    pub secrets: SecretValues,
}

fn name(owner: &Owner) -> String {
    format!("{}-accepted-spec", owner.name)
}

pub(super) fn secret_name(owner: &Owner) -> (Kind, String) {
    (Kind::Secret, name(owner))
}

pub(super) fn read(existing: &Existing<'_>, owner: &Owner) -> Option<Input> {
    let ours = |kind| existing.get(kind, &name(owner)).filter(|object| existing.is_ours(object));
    let intent: Intent = serde_json::from_str(ours(Kind::ConfigMap)?["data"][FILE].as_str()?).ok()?;
    let secrets = match intent.spec.config_from.is_empty() {
        true => SecretValues::new(),
        false => serde_json::from_str(&Entries::read(existing, &name(owner))?.text(FILE)).ok()?,
    };
    Some(Input { intent, secrets })
}

impl Input {
    pub fn children(&self, owner: &Owner) -> Vec<Child> {
        let metadata = owner.child(&name(owner));
        let mut children = Vec::new();
        if !self.secrets.is_empty() {
            children.push(Entries::new([(FILE, json!(self.secrets).to_string())]).child(metadata.clone()));
        }
        let data = [(FILE.to_owned(), json!(self.intent).to_string())].into();
        children.push(Child::new(Kind::ConfigMap, &ConfigMap { metadata, data: Some(data), ..Default::default() }));
        children
    }

    pub fn leftover(&self, existing: &Existing<'_>, owner: &Owner) -> Option<Write> {
        existing.delete(Kind::Secret, &name(owner)).filter(|_| self.secrets.is_empty())
    }
}
