//! What the reconcile of a cluster's users would do, by its own rules and its own diffs.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Change, ChangeAction, Destructive, DestructiveReason, Effect, Notice};
use quorate_clients::kafka::{Acl, Quotas, ResponseError};

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, unavailable};
use crate::dependents::progress::bounded;
use crate::dependents::resource;
use crate::dependents::unseen::Unseen;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::previews::acls;
use crate::previews::dependents::{ClusterState, Effects, Scope, conclude, unobserved};
use crate::previews::question::Asked;
use crate::reader::Reader;
use crate::text::listed;
use crate::users::credentials::Issuer;
use crate::users::diff::{self, AclChanges, WantedRights};
use crate::users::ledger::{Grant, Ledger};
use crate::users::limits::Confined;
use crate::users::principals::{self, PrincipalRequest};
use crate::users::rights::Rights;
use crate::users::user::User;

pub async fn preview(scope: &Scope<'_>, asked: Vec<Asked<User>>) -> Result<Vec<Effect>, ApiError> {
    let (io, (namespace, name)) = (scope.io, scope.cluster);
    let (mut users, forbidden): (Vec<User>, _) =
        resource::list(io, scope.options, Kind::KafkaUser, namespace, name).await?;
    users.retain(|user| user.deleted.is_none());
    let own = users.iter().filter(|user| user.owner.namespace == scope.namespace);
    let names_by_uid = BTreeMap::from_iter(own.map(|user| (user.owner.uid.clone(), user.owner.name.clone())));
    let mut effects = Effects::applying(scope.namespace, &mut users, asked);
    let mut named = scope.stored_cluster().await?;
    let state = scope.propose(&mut named);
    let cluster = match named.admitting(scope.namespace) {
        Ok(cluster) => cluster,
        Err(phase) => return Ok(all_in(&phase, effects, &state)),
    };
    let mut existing = Existing::new(io, &cluster.owner);
    existing.look_up(io, [Issuer::secret_names(cluster), vec![Ledger::name(&cluster.owner)]].concat()).await?;
    let ledger = match Ledger::read(&cluster.owner, &existing) {
        Ok(ledger) => ledger,
        Err(why) => return Ok(all_in(&Phase::Stalled(why), effects, &state)),
    };

    let unseen = Unseen::among(io, scope.options, &named, forbidden).await;
    let unseen = ledger.unseen(&unseen, &users.iter().map(|user| user.owner.uid.as_str()).collect());
    let mut requests = principals::settle(&named, &users, &ledger, &unseen);
    requests.retain(|request| effects.get(&request.user.owner).is_some());
    // The salt goes only into the hash of a password that is set.
    let issuer = Issuer::new(io, cluster, &existing, "").await;
    refuse_without_credentials(&mut requests, &issuer, cluster).await;

    // The principals that this namespace holds, and the name of each one's resource.
    let holder = |principal: &str| names_by_uid.get(ledger.holder(principal)?).map(String::as_str);
    let held = BTreeMap::from_iter(ledger.entries.keys().filter_map(|it| Some((it.as_str(), holder(it.as_str())?))));
    let mut found = if state.is_new { Ok(Found::default()) } else { observe(io, cluster).await };
    if let Ok(found) = &mut found
        && scope.namespace != cluster.owner.namespace
    {
        found.keep_only(&held);
    }

    preview_revocations(&mut effects, &held, &requests);
    for request in &requests {
        if let Some(effect) = effects.get_mut(&request.user.owner) {
            Previewer { cluster, ledger: &ledger, request }.preview(effect, &found);
        }
    }
    Ok(effects.finish(&state))
}

/// For when nothing would be done in Kafka.
fn all_in(phase: &Phase, mut effects: Effects<'_>, state: &ClusterState) -> Vec<Effect> {
    for effect in effects.by_name.values_mut().filter(|effect| !effect.is_deleted) {
        conclude(effect, phase.clone());
    }
    effects.finish(state)
}

/// What a user would only wait for, such as the CA of a new cluster, is no refusal.
async fn refuse_without_credentials(requests: &mut [PrincipalRequest<'_>], issuer: &Issuer<'_>, cluster: &Cluster) {
    let mut checks = Vec::new();
    for request in requests.iter_mut().filter(|request| request.rights.is_ok()) {
        checks.push(async move {
            let reasons = [issuer.refusal(request.user).await, request.user.unenforced(cluster)];
            if let Some(refusal) = reasons.into_iter().flatten().find(|why| matches!(why, Phase::Stalled(_))) {
                request.rights = Err(refusal);
            }
        });
    }
    bounded(checks).await;
}

/// What Kafka has, by principal without `User:`.
#[derive(Default)]
struct Found {
    acls: BTreeMap<String, Vec<Acl>>,
    quotas: BTreeMap<String, Quotas>,
    passwords: BTreeSet<String>,
}

impl Found {
    /// Applying a user reveals nothing of what its principal had before. So a preview from another namespace than the
    /// cluster's sees only what that namespace has granted itself.
    fn keep_only(&mut self, held: &BTreeMap<&str, &str>) {
        self.acls.retain(|principal, _| held.contains_key(principal.as_str()));
        self.quotas.retain(|principal, _| held.contains_key(principal.as_str()));
        self.passwords.retain(|principal| held.contains_key(principal.as_str()));
    }
}

async fn observe(io: &Reader, cluster: &Cluster) -> Result<Found, Notice> {
    let broker = cluster.broker()?;
    let quotas = io.batches.quotas(&broker).await.map_err(unavailable)?;
    let passwords = io.batches.passwords(&broker).await.map_err(unavailable)?;
    let mut found = Found { acls: BTreeMap::new(), quotas, passwords: passwords.into_keys().collect() };
    if cluster.intent.spec.authorization.is_some() {
        let controller = cluster.active_controller()?;
        let acls = match io.batches.acls(&controller).await {
            // The same files may be the ones that turn `authorization` on.
            Err(error) if error.refusal() == Some(ResponseError::SecurityDisabled) => Vec::new(),
            other => other.map_err(unavailable)?,
        };
        for acl in acls {
            if let Some(principal) = acl.principal.strip_prefix("User:") {
                found.acls.entry(principal.to_owned()).or_default().push(acl);
            }
        }
    }
    Ok(found)
}

/// A principal is revoked when its resource is deleted, or would no longer hold it.
fn preview_revocations(effects: &mut Effects<'_>, held: &BTreeMap<&str, &str>, requests: &[PrincipalRequest<'_>]) {
    let holding = requests.iter().filter_map(|it| Some((it.principal.as_deref()?, it.user.owner.name.as_str())));
    let holding = BTreeSet::from_iter(holding);
    for (&principal, &name) in held {
        let Some(effect) = effects.by_name.get_mut(name).filter(|_| !holding.contains(&(principal, name))) else {
            continue;
        };
        let principal = format!("User:{principal}");
        let reason =
            if effect.is_deleted { DestructiveReason::UserDeleted } else { DestructiveReason::CredentialsRevoked };
        let message = format!("{principal} loses its ACLs, its quotas, and any password that Quorate has set");
        effect.destructive.push(Destructive::new(reason, [&principal], message));
        effect.push(Change::new(ChangeAction::RevokeCredentials, [&principal], format!("revoke {principal}")));
    }
}

struct Previewer<'a> {
    cluster: &'a Cluster,
    ledger: &'a Ledger,
    request: &'a PrincipalRequest<'a>,
}

impl Previewer<'_> {
    fn preview(&self, effect: &mut Effect, found: &Result<Found, Notice>) {
        effect.warnings.extend(self.request.warning.clone());
        match (&self.request.rights, found) {
            (Err(phase), _) => conclude(effect, phase.clone()),
            (Ok(_), Err(why)) => unobserved(effect, why.clone()),
            (Ok(_), Ok(_)) => {}
        }
        let (Some(principal), Ok(found)) = (self.request.principal.as_deref(), found) else { return };
        let found_acls = found.acls.get(principal).map(Vec::as_slice).unwrap_or_default();
        let Ok(rights) = &self.request.rights else {
            acls::describe(effect, found_acls, &self.beyond_limits(principal, found_acls));
            return;
        };

        self.preview_password(effect, principal, rights, found.passwords.contains(principal));
        let wanted = WantedRights::from([(principal.to_owned(), Some(rights))]);
        acls::describe(effect, found_acls, &diff::acls(&wanted, found_acls));
        for (_, changes) in diff::quotas(&wanted, &found.quotas) {
            let message = format!("the quotas {}", listed(changes.keys()).unwrap_or_default());
            effect.push(Change::new(ChangeAction::SetQuotas, changes.keys(), message));
        }
    }

    /// A refused user keeps its ACLs, except for those that its tenant may no longer grant.
    fn beyond_limits(&self, principal: &str, found: &[Acl]) -> AclChanges {
        let owner = &self.request.user.owner;
        let namespace = Some(Ledger::namespace(&self.cluster.owner, owner));
        let grants = BTreeMap::from([(principal, Grant { holder: &owner.uid, namespace, rights: None })]);
        let remove = Confined::new(&self.cluster.intent.spec, self.ledger, &grants).excess_acls(found);
        AclChanges { add: Vec::new(), remove }
    }

    fn preview_password(&self, effect: &mut Effect, principal: &str, rights: &Rights, has_password: bool) {
        let user = self.request.user;
        let authentication = user.spec.as_ref().ok().and_then(|spec| spec.authentication.as_ref());
        let is_held = self.ledger.holder(principal) == Some(user.owner.uid.as_str());
        let has_set_one = is_held && self.ledger.entries.get(principal).is_some_and(|entry| entry.password.is_some());
        let principal = format!("User:{principal}");
        let loss = |message| Destructive::new(DestructiveReason::CredentialsRevoked, [&principal], message);

        if has_set_one && !rights.has_password {
            let message = format!("delete the password of {principal}");
            effect.push(Change::new(ChangeAction::RevokeCredentials, [&principal], message));
            effect.destructive.push(loss(format!("{principal} loses its password")));
        } else if authentication.is_some() && (!is_held || rights.has_password && !has_set_one) {
            let message = format!("write a Secret with credentials for {principal}");
            effect.push(Change::new(ChangeAction::IssueCredentials, [&principal], message));
            let may_replace = rights.has_password && has_password && !self.cluster.may_be_reverted();
            if may_replace && authentication.is_some_and(|it| it.password_from.is_none()) {
                let cure = "to keep it, give it in spec.authentication.passwordFrom";
                effect.destructive.push(loss(format!("the password that {principal} has is replaced: {cure}")));
            }
        }
    }
}
