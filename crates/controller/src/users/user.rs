//! A `KafkaUser`, as its reconcile keeps it.

use quorate_api::{ClusterLayout, KafkaUserSpec, Login, StatusReason, UserFacts};

use crate::conditions::{Phase, notice};
use crate::dependents::cluster::{Cluster, unavailable};
use crate::dependents::resource::Dependent;

pub type User = Dependent<KafkaUserSpec, UserFacts>;

impl User {
    pub fn username(&self) -> &str {
        self.spec.as_ref().ok().and_then(|spec| spec.username.as_ref()).unwrap_or(&self.owner.name)
    }

    /// As [`Self::unprotected`], unless the user may go on with a certificate that it has.
    pub fn unenforced(&self, cluster: &Cluster) -> Option<Phase> {
        self.unprotected(cluster).filter(|_| !self.may_renew_without_acls(cluster))
    }

    /// Strimzi issues certificates on a cluster that has no authorizer. Renewing one lets nobody new in, and withholding
    /// it would lock out a client that works today.
    pub fn may_renew_without_acls(&self, cluster: &Cluster) -> bool {
        let needs_no_acls = self.spec.as_ref().is_ok_and(|spec| spec.acls.is_empty());
        cluster.owner.cluster_layout == ClusterLayout::Strimzi
            && cluster.intent.spec.authorization.is_none()
            && cluster.tenant(&self.owner.namespace).is_none()
            && needs_no_acls
    }

    /// Why the user gets no new credentials, if the cluster does not enforce ACLs. They would then allow everything,
    /// and a certificate could not be revoked.
    pub fn unprotected(&self, cluster: &Cluster) -> Option<Phase> {
        let spec = self
            .spec
            .as_ref()
            .ok()
            .filter(|_| cluster.intent.spec.authorization.is_none() || !cluster.status.facts.enforces_acls)?;
        let why = match spec.authentication.as_ref().map(|authentication| authentication.kind) {
            _ if !spec.acls.is_empty() => "spec.acls: the cluster does not enforce ACLs",
            Some(Login::MutualTls) => "spec.authentication: the cluster could not revoke a certificate",
            _ if cluster.tenant(&self.owner.namespace).is_some() => {
                "spec.cluster: only ACLs keep a tenant within its limits"
            }
            _ => return None,
        };
        if cluster.intent.spec.authorization.is_some() {
            return Some(Phase::Reconciling(unavailable("not every broker is known to enforce ACLs yet")));
        }
        let message = format!("{why}, so the user gets no new credentials: set spec.authorization on the cluster");
        Some(Phase::Stalled(notice(StatusReason::AclsIgnored, message)))
    }
}
