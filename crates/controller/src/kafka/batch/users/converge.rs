//! Bringing the ACLs and quotas of every principal in the ledger to what its holder asks, or to nothing.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Notice, StatusReason};
use quorate_clients::kafka::{Acl, QuotaChanges, Quotas, ResponseError};

use super::ledger::{Grant, Ledger, Password};
use super::rights::Rights;
use crate::conditions::{Standing, notice};
use crate::kafka::batch::BatchChange;
use crate::kafka::batch::cluster::{Cluster, failure, unavailable};
use crate::world::{Endpoint, KafkaError, World};

const PER_REQUEST: usize = 1000;
/// For each filter of a DeleteAcls request, the active controller scans every ACL on the thread that also runs elections.
const DELETIONS_PER_REQUEST: usize = 50;

pub(super) struct Converger<'a> {
    world: &'a World,
    cluster: &'a Cluster,
    /// `None` for a principal that is to be revoked.
    wanted: BTreeMap<String, Option<&'a Rights>>,
    /// Why a principal is not as it should be.
    pub failures: BTreeMap<String, Standing>,
    /// The principals that were changed. The next pass sees whether that was all.
    pub changed: BTreeSet<String>,
}

impl<'a> Converger<'a> {
    pub fn new(world: &'a World, cluster: &'a Cluster, ledger: &Ledger, grants: &BTreeMap<&str, Grant<'a>>) -> Self {
        let wanted = ledger.entries.iter().filter_map(|(principal, entry)| {
            let rights = match entry.holder {
                Some(_) => Some(grants.get(principal.as_str())?.rights?),
                None => None,
            };
            Some((principal.clone(), rights))
        });
        Self { world, cluster, wanted: wanted.collect(), failures: BTreeMap::new(), changed: BTreeSet::new() }
    }

    /// The active controller has its authorizer before the brokers, and the ACLs must be there when they get theirs.
    /// Says whether Kafka has all that it will take.
    pub async fn acls(&mut self) -> bool {
        let observed = async {
            let controller = self.cluster.active_controller()?;
            let found = self.world.batches.acls(&controller).await.map_err(|error| match error.refusal() {
                Some(ResponseError::SecurityDisabled) => notice(
                    StatusReason::ClusterUnavailable,
                    "waiting for the active controller to restart with an authorizer",
                ),
                _ => unavailable(error),
            })?;
            Ok((controller, found))
        };
        let (controller, mut found) = match observed.await {
            Ok(observed) => observed,
            Err(why) => {
                self.postpone(why);
                return false;
            }
        };
        found.retain(|acl| acl.principal.strip_prefix("User:").is_some_and(|name| self.wanted.contains_key(name)));
        let wanted: BTreeSet<&Acl> = self.wanted.values().flatten().flat_map(|rights| &rights.acls).collect();
        let found: BTreeSet<&Acl> = found.iter().collect();
        // Additions first, so that a rule which is rewritten leaves no gap.
        let steps: [(_, fn(_) -> _, _, _); 2] = [
            (&wanted - &found, BatchChange::CreateAcls, "add an ACL", PER_REQUEST),
            (&found - &wanted, BatchChange::DeleteAcls, "remove an ACL", DELETIONS_PER_REQUEST),
        ];
        for (acls, change, what, per_request) in steps {
            for acls in Vec::from_iter(acls).chunks(per_request) {
                let principals = acls.iter().map(|acl| acl.principal["User:".len()..].to_owned()).collect();
                self.send(&controller, change(acls.iter().copied().cloned().collect()), principals, what).await;
            }
        }
        self.failures.values().all(|failure| matches!(failure, Standing::Stalled(_)))
    }

    pub async fn quotas(&mut self) {
        let observed = async {
            let broker = self.cluster.broker()?;
            Ok((self.world.batches.quotas(&broker).await.map_err(unavailable)?, broker))
        };
        let (found, broker) = match observed.await {
            Ok(observed) => observed,
            Err(why) => return self.postpone(why),
        };
        let none = Quotas::new();
        let drifts = self.wanted.iter().filter_map(|(principal, rights)| {
            let (wanted, found) = (rights.map_or(&none, |it| &it.quotas), found.get(principal).unwrap_or(&none));
            let keys = wanted.keys().chain(found.keys()).filter(|key| wanted.get(*key) != found.get(*key));
            let drift: QuotaChanges = keys.map(|key| (key.clone(), wanted.get(key).copied())).collect();
            (!drift.is_empty()).then(|| (principal.clone(), drift))
        });
        for drifts in Vec::from_iter(drifts).chunks(PER_REQUEST) {
            let principals = drifts.iter().map(|(principal, _)| principal.clone()).collect();
            self.send(&broker, BatchChange::SetQuotas(drifts.to_vec()), principals, "take spec.quotas").await;
        }
    }

    /// Deletes the passwords that are still stale, and forgets the principals that have nothing left.
    pub async fn revoke(&mut self, ledger: &mut Ledger) {
        let stale = ledger.entries.iter().filter(|(_, entry)| entry.password == Some(Password::Stale));
        let stale: Vec<String> = stale.map(|(principal, _)| principal.clone()).collect();
        let Ok(broker) = self.cluster.broker() else { return };
        for stale in stale.chunks(PER_REQUEST) {
            let results = self.cluster.send(self.world, &broker, BatchChange::DeletePasswords(stale.to_vec())).await;
            for (principal, result) in stale.iter().zip(results) {
                let error = result.err().filter(|error| error.refusal() != Some(ResponseError::ResourceNotFound));
                if let Some(entry) = ledger.entries.get_mut(principal).filter(|_| error.is_none()) {
                    entry.password = None;
                }
                self.note(principal.clone(), error, "delete the password");
            }
        }
        let has_authorizer = self.cluster.intent.spec.authorization.is_some();
        ledger.entries.retain(|principal, entry| {
            let is_unsettled = self.changed.contains(principal) || self.failures.contains_key(principal);
            entry.holder.is_some() || is_unsettled || (entry.acls && !has_authorizer)
        });
    }

    async fn send(&mut self, at: &Endpoint, change: BatchChange, principals: Vec<String>, what: &str) {
        for (principal, result) in principals.into_iter().zip(self.cluster.send(self.world, at, change).await) {
            self.note(principal, result.err(), what);
        }
    }

    fn note(&mut self, principal: String, error: Option<KafkaError>, what: &str) {
        match error {
            Some(error) => drop(self.failures.insert(principal, failure(what, &error))),
            None => drop(self.changed.insert(principal)),
        }
    }

    fn postpone(&mut self, why: Notice) {
        for principal in self.wanted.keys() {
            self.failures.entry(principal.clone()).or_insert_with(|| Standing::Reconciling(why.clone()));
        }
    }
}
