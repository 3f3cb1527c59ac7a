//! Sets the ACLs and quotas of each principal in the ledger to what its holder asks for, or removes them if it has no
//! holder. While a takeover from Strimzi may be reverted, nothing is revoked: the ledger keeps it for afterwards.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Notice, StatusReason};
use quorate_clients::kafka::ResponseError;

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::{Cluster, failure, unavailable};
use crate::effects::direct::send_batch;
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kafka_batches::BatchChange;
use crate::users::diff::{self, AclChanges, WantedRights};
use crate::users::ledger::{Grant, Ledger, Password};
use crate::users::limits::Confined;
use crate::world::World;

const PER_REQUEST: usize = 1000;
/// For each filter of a DeleteAcls request, the active controller scans every ACL on the thread that also runs
/// elections.
const DELETIONS_PER_REQUEST: usize = 50;

pub struct Converger<'a> {
    world: &'a World,
    cluster: &'a Cluster,
    wanted: WantedRights<'a>,
    confined: Confined<'a>,
    /// Why a principal is not as it should be.
    pub failures: BTreeMap<String, Phase>,
    /// The principals that were changed. The next reconcile confirms that nothing is left to change.
    pub changed: BTreeSet<String>,
}

impl<'a> Converger<'a> {
    pub fn new(world: &'a World, cluster: &'a Cluster, ledger: &Ledger, grants: &BTreeMap<&str, Grant<'a>>) -> Self {
        let wanted = ledger.entries.iter().filter_map(|(principal, entry)| {
            let rights = match entry.holder {
                Some(_) => Some(grants.get(principal.as_str())?.rights?),
                None if cluster.may_be_reverted() => return None,
                None => None,
            };
            Some((principal.clone(), rights))
        });
        let (wanted, confined) = (wanted.collect(), Confined::new(&cluster.intent.spec, ledger, grants));
        Self { world, cluster, wanted, confined, failures: BTreeMap::new(), changed: BTreeSet::new() }
    }

    /// Returns whether every ACL is in place, apart from those that Kafka refuses for good.
    ///
    /// They go to the active controller. When `authorization` is turned on, it gets an authorizer before the brokers
    /// do, and the ACLs must exist by the time that those enforce them.
    pub async fn acls(&mut self) -> bool {
        let observed = async {
            let controller = self.cluster.active_controller()?;
            let found = self.world.reader.batches.acls(&controller).await.map_err(|error| match error.refusal() {
                Some(ResponseError::SecurityDisabled) => notice(
                    StatusReason::ClusterUnavailable,
                    "waiting for the active controller to restart with an authorizer",
                ),
                _ => unavailable(error),
            })?;
            Ok((controller, found))
        };
        let (controller, found) = match observed.await {
            Ok(observed) => observed,
            Err(why) => {
                self.postpone(why);
                return false;
            }
        };
        let AclChanges { add, mut remove } = diff::acls(&self.wanted, &found);
        remove.extend(self.confined.excess_acls(&found));
        // Additions first, so that a rule which is rewritten leaves no gap.
        let steps: [(_, fn(_) -> _, _, _); 2] = [
            (add, BatchChange::CreateAcls, "add an ACL", PER_REQUEST),
            (remove, BatchChange::DeleteAcls, "remove an ACL", DELETIONS_PER_REQUEST),
        ];
        for (acls, change, what, per_request) in steps {
            for acls in acls.chunks(per_request) {
                let principals = acls.iter().map(|acl| acl.principal["User:".len()..].to_owned()).collect();
                self.send(&controller, change(acls.to_vec()), principals, what).await;
            }
        }
        self.failures.values().all(|failure| matches!(failure, Phase::Stalled(_)))
    }

    pub async fn quotas(&mut self) {
        let observed = async {
            let broker = self.cluster.broker()?;
            Ok((self.world.reader.batches.quotas(&broker).await.map_err(unavailable)?, broker))
        };
        let (found, broker) = match observed.await {
            Ok(observed) => observed,
            Err(why) => return self.postpone(why),
        };
        let mut drifts = diff::quotas(&self.wanted, &found);
        drifts.extend(self.confined.excess_quotas(&found));
        for drifts in drifts.chunks(PER_REQUEST) {
            let principals = drifts.iter().map(|(principal, _)| principal.clone()).collect();
            self.send(&broker, BatchChange::SetQuotas(drifts.to_vec()), principals, "apply spec.quotas").await;
        }
    }

    /// Deletes the passwords that are still stale, and forgets the principals that have nothing left.
    pub async fn revoke(&mut self, ledger: &mut Ledger) {
        if self.cluster.may_be_reverted() {
            return;
        }
        let stale = ledger.entries.iter().filter(|(_, entry)| entry.password == Some(Password::Stale));
        let stale: Vec<String> = stale.map(|(principal, _)| principal.clone()).collect();
        let Ok(broker) = self.cluster.broker() else { return };
        for stale in stale.chunks(PER_REQUEST) {
            let results = send_batch(self.world, &broker, BatchChange::DeletePasswords(stale.to_vec())).await;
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
        for (principal, result) in principals.into_iter().zip(send_batch(self.world, at, change).await) {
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
        for principal in self.wanted.keys().chain(self.confined.principals()) {
            self.failures.entry(principal.clone()).or_insert_with(|| Phase::Reconciling(why.clone()));
        }
    }
}
