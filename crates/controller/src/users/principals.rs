//! Which `KafkaUser` holds, and so manages, each principal.

use std::collections::BTreeMap;

use quorate_api::{Login, Problem, StatusReason, UserFacts};

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::NamedCluster;
use crate::dependents::resource::refused;
use crate::users::ledger::{Entry, Ledger};
use crate::users::rights::Rights;
use crate::users::user::User;

pub struct PrincipalRequest<'a> {
    pub user: &'a User,
    /// Without `User:`. `None` unless it holds one.
    pub principal: Option<String>,
    pub rights: Result<Rights, Phase>,
}

impl PrincipalRequest<'_> {
    /// For the status. A user that holds no principal keeps only its Secret's name, so that the Secret can be removed
    /// later.
    pub fn facts(&self, facts: UserFacts) -> UserFacts {
        match &self.principal {
            Some(principal) => UserFacts { principal: Some(format!("User:{principal}")), ..facts },
            None => UserFacts { secret_name: facts.secret_name, ..Default::default() },
        }
    }
}

/// A user that holds a principal keeps it. Otherwise the oldest gets it, so `users` must be oldest first. The
/// principals in `unseen` are held by users that could not be listed.
pub fn settle<'a>(
    named: &NamedCluster<'_>,
    users: &'a [User],
    ledger: &Ledger,
    unseen: &BTreeMap<String, Entry>,
) -> Vec<PrincipalRequest<'a>> {
    let asked: Vec<_> = users.iter().map(|user| (user, principal(named, user, ledger))).collect();
    let candidates = asked.iter().filter_map(|(user, principal)| Some((*user, principal.as_ref().ok()?)));
    let (holding, others): (Vec<_>, Vec<_>) =
        candidates.partition(|(user, principal)| ledger.holder(principal) == Some(&user.owner.uid));
    let mut holders = BTreeMap::new();
    for (user, principal) in holding.into_iter().chain(others) {
        holders.entry(principal.clone()).or_insert(user);
    }
    let request = |(user, principal): (&'a User, Result<String, Phase>)| {
        let held = principal.and_then(|principal| match holders.get(&principal) {
            _ if unseen.contains_key(&principal) => Err(held_unseen(&principal, unseen)),
            Some(holder) if holder.owner.uid != user.owner.uid => {
                Err(holder.holds("spec.username", &format!("User:{principal}")))
            }
            _ => Ok(principal),
        });
        let principal = held.as_ref().ok().cloned();
        let rights = held.and_then(|principal| {
            let spec = user.spec.as_ref().map_err(Problem::clone);
            spec.and_then(|spec| Rights::of_user(&principal, spec)).map_err(refused)
        });
        PrincipalRequest { user, principal, rights }
    };
    asked.into_iter().map(request).collect()
}

fn held_unseen(principal: &str, unseen: &BTreeMap<String, Entry>) -> Phase {
    let namespace = unseen.get(principal).and_then(|entry| entry.namespace.as_ref());
    let place = namespace.map_or_else(|| "a namespace".to_owned(), |namespace| format!("the namespace {namespace}"));
    let message = format!(
        "spec.username: User:{principal} is held in {place}, where the operator cannot list KafkaUsers: choose another \
         name, or remove that namespace from the cluster's spec.allowedNamespaces"
    );
    Phase::Stalled(notice(StatusReason::Conflict, message))
}

fn principal(named: &NamedCluster<'_>, user: &User, ledger: &Ledger) -> Result<String, Phase> {
    let cluster = named.admitting(&user.owner.namespace)?;
    let principal = match &user.spec {
        Ok(spec) if spec.authentication.as_ref().is_some_and(|it| it.kind == Login::MutualTls) => {
            format!("CN={}", user.username())
        }
        Ok(_) => user.username().to_owned(),
        Err(problem) => {
            let held = ledger.entries.keys().find(|principal| ledger.holder(principal) == Some(&user.owner.uid));
            held.cloned().ok_or_else(|| refused(problem.clone()))?
        }
    };
    let refusal =
        |why: &str| Err(refused(Problem::new("spec.username", format!("User:{principal} {why}: choose another"))));
    if is_reserved(&principal) {
        return refusal("is reserved");
    }
    let mut super_users = cluster.intent.spec.authorization.iter().flat_map(|it| it.super_principals());
    if user.owner.namespace != named.namespace && super_users.any(|name| name == format!("User:{principal}")) {
        return refusal("is a super user, which is allowed only in the cluster's own namespace");
    }
    Ok(principal)
}

fn is_reserved(principal: &str) -> bool {
    let name = principal.to_ascii_lowercase();
    name == "*" || name == "anonymous" || name.strip_prefix("cn=").unwrap_or(&name).starts_with("quorate-")
}

#[test]
fn the_wildcard_anonymous_and_quorates_own_principals_are_reserved() {
    for (principal, expected) in [
        ("*", true),
        ("ANONYMOUS", true),
        ("quorate-operator", true),
        ("CN=Quorate-node", true),
        ("quorate", false),
        ("CN=checkout", false),
    ] {
        assert_eq!(is_reserved(principal), expected, "{principal}");
    }
}
