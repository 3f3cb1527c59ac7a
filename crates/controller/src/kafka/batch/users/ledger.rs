//! The principals that Quorate has given anything to. One that no resource holds any longer is revoked, so a user needs
//! no finalizer, and its deletion takes effect even if Kafka or the operator was away.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use quorate_api::{Notice, StatusReason};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rights::Rights;
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::kafka::batch::write;
use crate::owner::Owner;
use crate::world::{Kind, Verb, World};

const FILE: &str = "principals.json";
/// A ConfigMap takes a mebibyte.
const LARGEST: usize = 1_000_000;
const LONGEST_ENTRY: usize = 84;

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq)]
pub(super) enum Password {
    Holders,
    /// From an earlier holder, or an earlier spec. It must be replaced or deleted.
    Stale,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub(super) struct Entry {
    /// A resource's uid, or a companion's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// Without this, a password that it has was made elsewhere, and is left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<Password>,
    /// Whether it may have ACLs. They outlast `authorization`, and would count again if that came back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub acls: bool,
}

/// A principal's name is without `User:`.
#[derive(Default)]
pub(super) struct Ledger {
    pub entries: BTreeMap<String, Entry>,
    stored: BTreeMap<String, Entry>,
}

/// What a holder asks for its principal.
pub(super) struct Grant<'a> {
    pub holder: &'a str,
    /// `None` while its spec is refused, which changes nothing.
    pub rights: Option<&'a Rights>,
}

impl Ledger {
    pub fn name(owner: &Owner) -> (Kind, String) {
        (Kind::ConfigMap, owner.name_for("principals"))
    }

    pub fn read(owner: &Owner, existing: &Existing<'_>) -> Self {
        let (kind, name) = Self::name(owner);
        let text = existing.get(kind, &name).filter(|it| existing.is_ours(it)).and_then(|it| it["data"][FILE].as_str());
        let entries: BTreeMap<_, _> = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Self { stored: entries.clone(), entries }
    }

    /// The most bytes that an entry takes.
    pub fn cost(principal: &str) -> usize {
        json!(principal).to_string().len() + LONGEST_ENTRY
    }

    /// The bytes left for new users. A ledger that could not be stored would stop revocation too.
    pub fn room(&self) -> Option<usize> {
        LARGEST.checked_sub(self.entries.keys().map(|principal| Self::cost(principal)).sum())
    }

    pub fn holder(&self, principal: &str) -> Option<&str> {
        self.entries.get(principal)?.holder.as_deref()
    }

    pub fn book(&mut self, grants: &BTreeMap<&str, Grant<'_>>, has_authorizer: bool) {
        for (principal, _) in grants.iter().filter(|(_, grant)| grant.rights.is_some()) {
            self.entries.entry((*principal).to_owned()).or_default();
        }
        for (principal, entry) in &mut self.entries {
            let grant = grants.get(principal.as_str());
            let is_same = grant.is_some_and(|grant| Some(grant.holder) == entry.holder.as_deref());
            let rights = grant.and_then(|grant| grant.rights);
            if is_same && rights.is_none() {
                continue;
            }
            let wants_password = rights.is_some_and(|rights| rights.has_password);
            entry.password = match entry.password {
                None => wants_password.then_some(Password::Holders),
                Some(password) if is_same && wants_password => Some(password),
                Some(_) => Some(Password::Stale),
            };
            entry.holder = grant.filter(|_| rights.is_some()).map(|grant| grant.holder.to_owned());
            entry.acls |= has_authorizer && rights.is_some();
        }
    }

    /// It outlives the cluster, as the volumes do that hold what it lists.
    pub async fn store(&mut self, world: &World, owner: &Owner, existing: &Existing<'_>) -> Result<(), Notice> {
        let (kind, name) = Self::name(owner);
        if existing.foreign(kind, &name).is_some() {
            return Err(notice(
                StatusReason::ActionFailed,
                format!("the cluster's ConfigMap {name} belongs to something else: remove it"),
            ));
        }
        if self.entries != self.stored {
            let data = [(FILE.to_owned(), json!(self.entries).to_string())].into();
            let config = ConfigMap { metadata: owner.heir(&name), data: Some(data), ..Default::default() };
            write(world, owner, vec![Child::new(kind, &config).write(Verb::Apply)]).await?;
            self.stored.clone_from(&self.entries);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_outlives_neither_its_holder_nor_its_spec() {
        let [scram, plain] = [true, false].map(|has_password| Rights { has_password, ..Default::default() });
        let (holders, stale) = (Some(Password::Holders), Some(Password::Stale));
        for (case, before, next, expected) in [
            ("unchanged", &scram, Some(("a", Some(&scram))), (Some("a"), holders)),
            ("a refused edit", &scram, Some(("a", None)), (Some("a"), holders)),
            ("deleted", &scram, None, (None, stale)),
            ("authentication is removed", &scram, Some(("a", Some(&plain))), (Some("a"), stale)),
            ("another takes over", &scram, Some(("b", Some(&scram))), (Some("b"), stale)),
            ("a refused one is next in line", &scram, Some(("b", None)), (None, stale)),
            ("made elsewhere, and deleted", &plain, None, (None, None)),
        ] {
            let mut ledger = Ledger::default();
            ledger.book(&[("p", Grant { holder: "a", rights: Some(before) })].into(), true);
            ledger.book(&next.map(|(holder, rights)| ("p", Grant { holder, rights })).into_iter().collect(), true);
            assert_eq!((ledger.holder("p"), ledger.entries["p"].password), expected, "{case}");
        }
    }
}
