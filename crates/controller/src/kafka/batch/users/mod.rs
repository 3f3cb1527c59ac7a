//! The pass over all the `KafkaUser`s of one cluster. It also keeps the companions' ACLs.

mod claims;
mod client_files;
mod converge;
mod credentials;
mod ledger;
mod rights;

use std::collections::BTreeMap;

use quorate_api::{KafkaUserSpec, Login, Problem, StatusReason, UserFacts};

use self::claims::Claim;
use self::converge::Converger;
pub(in crate::kafka) use self::credentials::ITERATIONS;
use self::credentials::{Issued, Issuer};
pub(in crate::kafka) use self::ledger::are_acls_stored;
use self::ledger::{Entry, Grant, Ledger, Password};
use self::rights::Rights;
use super::cluster::{Cluster, Named, failure, unavailable};
use super::member::{self, Member, Report, refused};
use super::unseen::Unseen;
use super::{BatchChange, Unsettled, bounded};
use crate::children::Existing;
use crate::conditions::{Standing, notice};
use crate::owner::Owner;
use crate::tls::{Authority, Trust};
use crate::world::{ApiError, Kind, World};
use crate::{Options, Outcome};

/// What is wrong with a user's ACLs or quotas, whatever exists.
pub fn rights_problem(spec: &KafkaUserSpec) -> Option<Problem> {
    Rights::of_user("", spec).err()
}

const SLICE: usize = 100;

type User = Member<KafkaUserSpec, UserFacts>;

/// `round` counts the passes. In each, one slice of the users has its Secrets read although nothing calls for that.
pub async fn pass(
    world: &World,
    options: &Options,
    namespace: &str,
    name: &str,
    round: usize,
) -> Result<Outcome, ApiError> {
    let (mut users, forbidden): (Vec<User>, _) = member::list(world, options, Kind::KafkaUser, namespace, name).await?;
    users.retain(|user| user.deleted.is_none());
    let named = Named::read(world, options, namespace, name).await?;
    let Some(cluster) = &named.cluster else {
        let claims = claims::settle(&named, &users, &Ledger::default(), &BTreeMap::new());
        return Ok(postpone(world, claims, Standing::Reconciling(unavailable("it is missing"))).await.outcome(&named));
    };
    let (owner, spec) = (&cluster.owner, &cluster.intent.spec);
    let mut existing = Existing::new(world, owner);
    existing.look_up(vec![Ledger::name(owner)]).await?;
    let mut ledger = match Ledger::read(owner, &existing) {
        Ok(ledger) => ledger,
        Err(why) => {
            let claims = claims::settle(&named, &users, &Ledger::default(), &BTreeMap::new());
            postpone(world, claims, Standing::Stalled(why.clone())).await;
            return Ok(Outcome::Waiting(why.message));
        }
    };
    if users.is_empty() && ledger.entries.is_empty() && !ledger.acls_stored && spec.authorization.is_none() {
        return Ok(Outcome::Gone);
    }
    existing.look_up([Issuer::secret_names(cluster), vec![Trust::Internal.secret_name(owner)]].concat()).await?;

    let listed = users.iter().map(|user| user.owner.uid.as_str()).collect();
    let unseen = ledger.unseen(&Unseen::among(world, options, &named, forbidden).await, &listed);
    let mut claims = claims::settle(&named, &users, &ledger, &unseen);
    let salt = Authority::read(owner, &existing, Trust::Internal).map(|authority| authority.salt());
    let salt = match cluster.pause().map_or_else(|| salt.ok_or(unavailable("it is not running yet")), Err) {
        Ok(salt) => salt,
        Err(why) => {
            let mut unsettled = postpone(world, claims, Standing::Reconciling(why)).await;
            // Going back to `Retain` must reach the ledger before the cluster is deleted, paused or not.
            let (kind, name) = Ledger::name(owner);
            let is_owned = existing.get(kind, &name).is_some_and(|it| it["metadata"]["ownerReferences"].is_array());
            if is_owned && !owner.leaves_nothing {
                unsettled.count(ledger.store(world, owner, &existing).await.is_err());
            }
            unsettled.count(!cluster.paused);
            return Ok(unsettled.outcome(&named));
        }
    };
    let issuer = Issuer::new(world, cluster, &existing, &salt).await;
    screen_newcomers(owner, &mut claims, &issuer, &ledger).await;
    let companions = spec.authorization.as_ref().map(|_| Rights::of_companions(cluster, &salt)).unwrap_or_default();
    let grants = grants(owner, &claims, &companions, &unseen);
    // Before anything is granted, so that it can be revoked whatever happens next.
    ledger.book(&grants, spec.authorization.is_some());
    if let Err(why) = ledger.store(world, owner, &existing).await {
        postpone(world, claims, Standing::Reconciling(why.clone())).await;
        return Ok(Outcome::Waiting(why.message));
    }

    let mut converger = Converger::new(world, cluster, &ledger, &grants);
    let have_landed = spec.authorization.is_some() && converger.acls().await;
    ledger.acls_stored |= have_landed && cluster.status.facts.awaits_acls;
    converger.quotas().await;
    let (mut unsettled, turn) = (Unsettled::default(), round % claims.len().div_ceil(SLICE).max(1));
    for (index, slice) in claims.chunks(SLICE).enumerate() {
        let issued = give_credentials(world, cluster, &issuer, slice, index == turn, &mut ledger).await;
        let reports = slice.iter().zip(issued).map(|(claim, issued)| {
            let report = report(claim, issued, &converger.failures, cluster);
            let waits = matches!(report.standing, Standing::Reconciling(_));
            async move { claim.user.report(world, report).await && !waits }
        });
        bounded(reports.collect()).await.into_iter().for_each(|is_settled| unsettled.count(!is_settled));
        tokio::task::yield_now().await;
    }
    converger.revoke(&mut ledger).await;
    unsettled.count(cluster.status.facts.awaits_acls && !ledger.acls_stored);
    unsettled.count(ledger.store_again(world, owner).await.is_err() || !converger.changed.is_empty());
    unsettled.count(converger.failures.values().any(|failure| matches!(failure, Standing::Reconciling(_))));
    Ok(unsettled.outcome(&named))
}

/// A principal may be in use already, as during a migration. A resource that is refused must not take it over.
async fn screen_newcomers(cluster: &Owner, claims: &mut [Claim<'_>], issuer: &Issuer<'_>, ledger: &Ledger) {
    let mut room = ledger.room();
    let checks = claims.iter_mut().filter_map(|claim| {
        let principal = claim
            .principal
            .as_ref()
            .filter(|principal| claim.rights.is_ok() && ledger.holder(principal) != Some(&claim.user.owner.uid))?;
        let cost = Ledger::cost(principal, Some(Ledger::namespace(cluster, &claim.user.owner)));
        room = room.and_then(|room| room.checked_sub(cost));
        let full = room.is_none().then(|| {
            refused(Problem::new("spec.cluster", "the cluster has as many users as Quorate can keep: remove some"))
        });
        Some(async move {
            if let Some(refusal) = full.or(issuer.refusal(claim.user).await) {
                claim.rights = Err(refusal);
            }
        })
    });
    bounded(checks.collect()).await;
}

fn grants<'a>(
    cluster: &Owner,
    claims: &'a [Claim<'_>],
    companions: &'a [(crate::kafka::companions::Which, String, Rights)],
    unseen: &'a BTreeMap<String, Entry>,
) -> BTreeMap<&'a str, Grant<'a>> {
    let unseen = unseen.iter().filter_map(|(principal, Entry { holder, namespace, .. })| {
        Some((principal.as_str(), Grant { holder: holder.as_deref()?, namespace: namespace.as_deref(), rights: None }))
    });
    let users = claims.iter().filter_map(|Claim { user, principal, rights }| {
        let namespace = Some(Ledger::namespace(cluster, &user.owner));
        Some((principal.as_deref()?, Grant { holder: &user.owner.uid, namespace, rights: rights.as_ref().ok() }))
    });
    let companions = (companions.iter()).map(|(which, principal, rights)| {
        (principal.as_str(), Grant { holder: which.container(), namespace: Some(""), rights: Some(rights) })
    });
    unseen.chain(users).chain(companions).collect()
}

/// For when nothing can be done in Kafka.
async fn postpone(world: &World, claims: Vec<Claim<'_>>, why: Standing) -> Unsettled {
    let reports = claims.iter().map(|claim| {
        let standing = claim.rights.as_ref().err().cloned().unwrap_or_else(|| why.clone());
        claim.user.report(world, Report::new(standing, claim.facts(claim.user.status.facts.clone())))
    });
    Unsettled(bounded(reports.collect()).await.into_iter().filter(|is_stored| !is_stored).count())
}

/// The Secret comes first, so that Kafka never has a password that nobody knows.
async fn give_credentials(
    world: &World,
    cluster: &Cluster,
    issuer: &Issuer<'_>,
    claims: &[Claim<'_>],
    have_turn: bool,
    ledger: &mut Ledger,
) -> Vec<Result<UserFacts, Standing>> {
    let issued = claims.iter().map(|claim| async move {
        claim.rights.as_ref().map_err(Standing::clone)?;
        issuer.issue(claim.user, have_turn).await
    });
    let (mut outcomes, mut passwords, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    for issued in bounded(issued.collect()).await {
        let index = outcomes.len();
        outcomes.push(issued.map(|Issued { facts, password }| {
            if let Some((password, revision)) = password {
                pending.push((index, password.user.clone(), revision));
                passwords.push(password);
            }
            facts
        }));
    }
    // Without a broker, no password has got this far.
    let Ok(broker) = cluster.broker() else { return outcomes };
    let results = cluster.send(world, &broker, BatchChange::SetPasswords(passwords, ITERATIONS)).await;
    for ((index, principal, revision), result) in pending.into_iter().zip(results) {
        match (result, &mut outcomes[index]) {
            (Ok(_), Ok(facts)) => {
                facts.password_revision = Some(revision);
                ledger.entries.entry(principal).or_default().password = Some(Password::Holders);
            }
            (Err(error), outcome) => *outcome = Err(failure("take the password", &error)),
            (Ok(_), Err(_)) => {}
        }
    }
    outcomes
}

fn report(
    claim: &Claim<'_>,
    issued: Result<UserFacts, Standing>,
    failures: &BTreeMap<String, Standing>,
    cluster: &Cluster,
) -> Report<UserFacts> {
    let facts = claim.facts(issued.as_ref().unwrap_or(&claim.user.status.facts).clone());
    let failure = issued.err().or_else(|| failures.get(claim.principal.as_ref()?).cloned());
    let in_force = || Standing::Ready(notice(StatusReason::InForce, "the user is as specified"));
    Report::new(failure.or_else(|| claim.user.unenforced(cluster)).unwrap_or_else(in_force), facts)
}

impl User {
    /// Why it gets no new credentials: without an authorizer they would allow everything, and a certificate could not be revoked.
    fn unenforced(&self, cluster: &Cluster) -> Option<Standing> {
        let spec = self
            .spec
            .as_ref()
            .ok()
            .filter(|_| cluster.intent.spec.authorization.is_none() || !cluster.status.facts.enforces_acls)?;
        let why = match spec.authentication.as_ref().map(|authentication| authentication.kind) {
            _ if !spec.acls.is_empty() => "spec.acls: the cluster allows everything to everyone",
            Some(Login::MutualTls) => "spec.authentication: the cluster could not revoke a certificate",
            _ => return None,
        };
        if cluster.intent.spec.authorization.is_some() {
            return Some(Standing::Reconciling(unavailable("not every broker is known to enforce ACLs yet")));
        }
        let message = format!("{why}, so the user gets no new credentials: set spec.authorization on the cluster");
        Some(Standing::Stalled(notice(StatusReason::AclsIgnored, message)))
    }
}
