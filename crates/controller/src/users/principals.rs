//! Which `KafkaUser` holds, and so manages, each principal.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::adoption;
use quorate_api::checks::principal::impossibility;
use quorate_api::{ClusterLayout, Login, Notice, Problem, StatusReason, Tenant, UserFacts};

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::{Cluster, NamedCluster};
use crate::dependents::limits::{limit, out_of_bounds, outside_prefixes};
use crate::dependents::resource::{Report, refused};
use crate::objects::owner::Owner;
use crate::users::ledger::{Entry, Ledger};
use crate::users::limits;
use crate::users::rights::Rights;
use crate::users::user::User;

pub struct PrincipalRequest<'a> {
    pub user: &'a User,
    /// Without `User:`. `None` unless it holds one.
    pub principal: Option<String>,
    pub rights: Result<Rights, Phase>,
    /// That no client can have the principal.
    pub warning: Option<Notice>,
}

impl PrincipalRequest<'_> {
    /// A user that holds no principal keeps only its Secret's name, so that the Secret can be removed later.
    pub fn report(&self, phase: Phase, facts: UserFacts) -> Report<UserFacts> {
        let facts = match &self.principal {
            Some(principal) => UserFacts { principal: Some(format!("User:{principal}")), ..facts },
            None => UserFacts { secret_name: facts.secret_name, ..Default::default() },
        };
        Report { phase, warnings: Vec::from_iter(self.warning.clone()), facts }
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
        let cluster = named.cluster.as_ref();
        let tenant = cluster.and_then(|cluster| cluster.tenant(&user.owner.namespace));
        let rights = held.and_then(|principal| rights(user, &principal, tenant));
        let warning = cluster.zip(principal.as_deref()).and_then(|(cluster, name)| warning(cluster, user, name));
        PrincipalRequest { user, principal, rights, warning }
    };
    let mut requests = Vec::from_iter(asked.into_iter().map(request));
    let granted = BTreeSet::from_iter(ledger.entries.values().filter_map(|entry| entry.holder.as_deref()));
    for tenant in named.cluster.iter().flat_map(|cluster| &cluster.intent.spec.tenants) {
        cap_users(tenant, &granted, &mut requests);
    }
    requests
}

fn rights(user: &User, principal: &str, tenant: Option<&Tenant>) -> Result<Rights, Phase> {
    let spec = user.spec.as_ref().map_err(|problem| refused(problem.clone()))?;
    let mut rights = Rights::of_user(principal, spec).map_err(refused)?;
    if let Some(tenant) = tenant {
        limits::check_acls(tenant, principal, spec).map_err(out_of_bounds)?;
        limits::apply_ceilings(tenant, spec, &mut rights.quotas).map_err(out_of_bounds)?;
    }
    Ok(rights)
}

/// Refuses the newest users that a tenant has no room for. Those whose uids are among `granted` stay, even if the cap has
/// been lowered.
fn cap_users(tenant: &Tenant, granted: &BTreeSet<&str>, requests: &mut [PrincipalRequest<'_>]) {
    let its = requests.iter_mut().filter(|it| it.user.owner.namespace == tenant.namespace && it.principal.is_some());
    let (staying, new): (Vec<_>, Vec<_>) = its.partition(|it| granted.contains(it.user.owner.uid.as_str()));
    let cap = tenant.user_cap();
    for request in new.into_iter().filter(|it| it.rights.is_ok()).skip(cap.saturating_sub(staying.len())) {
        let message = format!(
            "one more user would exceed {}, which is {cap}: delete one, or have the limit raised",
            limit(tenant, "maxUsers")
        );
        request.rights = Err(out_of_bounds(Problem::new("spec.cluster", message)));
    }
}

/// A user with `authentication` needs none, as it is refused unless it has a listener.
fn warning(cluster: &Cluster, user: &User, principal: &str) -> Option<Notice> {
    user.spec.as_ref().ok().filter(|spec| spec.authentication.is_none())?;
    let why = impossibility(&cluster.intent.spec, principal)?;
    Some(notice(
        StatusReason::ImpossiblePrincipal,
        format!("spec.username: {why} (another name needs a new KafkaUser)"),
    ))
}

fn held_unseen(principal: &str, unseen: &BTreeMap<String, Entry>) -> Phase {
    let namespace = unseen.get(principal).and_then(|entry| entry.namespace.as_ref());
    let place = namespace.map_or_else(|| "a namespace".to_owned(), |namespace| format!("the namespace {namespace}"));
    let message = format!(
        "spec.username: User:{principal} is held in {place}, where the operator cannot list KafkaUsers: choose another \
         name, or remove that namespace from the cluster's spec.tenants or spec.allowedNamespaces"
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
    if is_reserved(&principal) || is_strimzis_own(&cluster.owner, &principal) {
        return refusal("is reserved");
    }
    if let Some(tenant) = cluster.tenant(&user.owner.namespace).filter(|tenant| !tenant.owns_principal(&principal)) {
        let message = format!("User:{principal} {}", outside_prefixes(tenant));
        return Err(out_of_bounds(Problem::new("spec.username", message)));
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

/// A quota on one of these would throttle the nodes or the operator.
fn is_strimzis_own(cluster: &Owner, principal: &str) -> bool {
    cluster.cluster_layout == ClusterLayout::Strimzi
        && adoption::super_users(&cluster.name).contains(&format!("User:{principal}"))
}

#[test]
fn strimzis_own_principals_are_reserved_on_its_layout() {
    for (layout, principal, expected) in [
        (ClusterLayout::Strimzi, "CN=my-kafka,O=io.strimzi", true),
        (ClusterLayout::Strimzi, "CN=my-kafka", false),
        (ClusterLayout::Quorate, "CN=my-kafka,O=io.strimzi", false),
    ] {
        let cluster = Owner::new(crate::ports::kubernetes::Kind::KafkaCluster, "ns", "my", "uid");
        assert_eq!(is_strimzis_own(&Owner { cluster_layout: layout, ..cluster }, principal), expected, "{principal}");
    }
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
