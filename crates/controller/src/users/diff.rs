//! What the principals' ACLs and quotas need in order to match their specs. Pure.

use std::collections::{BTreeMap, BTreeSet};

use quorate_clients::kafka::{Acl, QuotaChanges, Quotas};

use crate::users::rights::Rights;

/// By principal, without `User:`. `None` is a principal that is to be revoked. Any other principal is left alone.
pub type WantedRights<'a> = BTreeMap<String, Option<&'a Rights>>;

#[derive(Debug, PartialEq)]
pub struct AclChanges {
    pub add: Vec<Acl>,
    pub remove: Vec<Acl>,
}

pub fn acls(wanted: &WantedRights<'_>, found: &[Acl]) -> AclChanges {
    let is_ours = |acl: &&Acl| acl.principal.strip_prefix("User:").is_some_and(|name| wanted.contains_key(name));
    let found = BTreeSet::from_iter(found.iter().filter(is_ours));
    let wanted = BTreeSet::from_iter(wanted.values().flatten().flat_map(|rights| &rights.acls));
    AclChanges {
        add: wanted.difference(&found).copied().cloned().collect(),
        remove: found.difference(&wanted).copied().cloned().collect(),
    }
}

pub fn quotas(wanted: &WantedRights<'_>, found: &BTreeMap<String, Quotas>) -> Vec<(String, QuotaChanges)> {
    let none = Quotas::new();
    let changes = |(principal, rights): (&String, &Option<&Rights>)| {
        let (wanted, found) = (rights.map_or(&none, |it| &it.quotas), found.get(principal).unwrap_or(&none));
        let keys = wanted.keys().chain(found.keys()).filter(|key| wanted.get(*key) != found.get(*key));
        let changes: QuotaChanges = keys.map(|key| (key.clone(), wanted.get(key).copied())).collect();
        (!changes.is_empty()).then(|| (principal.clone(), changes))
    };
    wanted.iter().filter_map(changes).collect()
}

#[test]
fn a_principal_gets_what_its_spec_says_a_revoked_one_nothing_and_a_stranger_is_left_alone() {
    let rights = |principal: &str, topic: &str, rate: u32| {
        let acls = serde_json::json!([{"topic": topic, "operations": ["Read"]}]);
        let spec = serde_json::json!({"cluster": {"name": "k"}, "acls": acls, "quotas": {"requestPercentage": rate}});
        Rights::of_user(principal, &serde_json::from_value(spec).unwrap()).unwrap()
    };
    let found = ["kept", "edited", "revoked", "stranger"].map(|principal| (principal, rights(principal, "old", 1)));
    let (kept, edited) = (rights("kept", "old", 1), rights("edited", "new", 2));
    let wanted =
        WantedRights::from([("kept".into(), Some(&kept)), ("edited".into(), Some(&edited)), ("revoked".into(), None)]);

    let changes = acls(&wanted, &Vec::from_iter(found.iter().flat_map(|(_, rights)| rights.acls.clone())));
    let names = |acls: &[Acl]| Vec::from_iter(acls.iter().map(|acl| format!("{} {}", acl.principal, acl.name)));
    assert_eq!(names(&changes.add), ["User:edited new"]);
    assert_eq!(names(&changes.remove), ["User:edited old", "User:revoked old"]);

    let changes =
        quotas(&wanted, &found.into_iter().map(|(principal, rights)| (principal.to_owned(), rights.quotas)).collect());
    let values = changes.iter().map(|(principal, changes)| (principal.as_str(), changes["request_percentage"]));
    assert_eq!(Vec::from_iter(values), [("edited", Some(2.0)), ("revoked", None)]);
}
