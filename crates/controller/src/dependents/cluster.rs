//! The cluster, as its topics and users need it: the spec that is in force, and the nodes to ask.

use std::sync::Arc;

use quorate_api::{
    ClusterLayout, KafkaCluster, KafkaClusterSpec, KafkaClusterStatus, NodeStatus, Notice, Pool, Role, StatusReason,
    TakeoverPhase, Tenant, keys,
};
use quorate_kafka_config::spelling;
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};

use crate::conditions::{Phase, notice};
use crate::kinds::kafka::companions::workload::{self, Companion};
use crate::kinds::kafka::desired::{KafkaIntent, retain_pools_like};
use crate::kinds::kafka::security::identities::Identity;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::options::Options;
use crate::ports::kafka::{Credentials, Endpoint, KafkaError};
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

pub struct Cluster {
    pub owner: Owner,
    pub intent: KafkaIntent,
    pub status: KafkaClusterStatus,
    pub paused: bool,
    /// Whether a takeover from Strimzi has yet to hand topics and users to Quorate, or they are being handed back.
    pub is_strimzis: bool,
    credentials: Option<Arc<Credentials>>,
}

/// The cluster that topics or users name in `spec.cluster`, whether it exists or not.
pub struct NamedCluster<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub cluster: Option<Cluster>,
}

impl<'a> NamedCluster<'a> {
    /// A cluster that is being deleted counts as missing.
    pub async fn read(io: &Reader, options: &Options, namespace: &'a str, name: &'a str) -> Result<Self, ApiError> {
        let cluster = if options.watches(namespace) { Cluster::read(io, namespace, name).await? } else { None };
        Ok(Self { namespace, name, cluster })
    }

    /// The cluster, if it exists and allows resources in this namespace. An error reveals nothing else about it.
    pub fn admitting(&self, namespace: &str) -> Result<&Cluster, Phase> {
        let name = format!("{}/{}", self.namespace, self.name);
        match &self.cluster {
            None => Err(Phase::Reconciling(notice(
                StatusReason::ClusterMissing,
                format!("spec.cluster: there is no KafkaCluster {name} that Quorate runs: create it"),
            ))),
            Some(cluster) if cluster.accepts(namespace) => Ok(cluster),
            Some(_) => Err(Phase::Stalled(notice(
                StatusReason::NamespaceNotAllowed,
                format!(
                    "spec.cluster: {name} does not allow the namespace {namespace}: add it to spec.tenants there, or for full trust to spec.allowedNamespaces"
                ),
            ))),
        }
    }
}

impl Cluster {
    /// For a preview of a cluster that does not exist yet.
    pub fn not_running(owner: Owner, spec: KafkaClusterSpec) -> Self {
        let intent = KafkaIntent { spec, node_labels: Default::default(), overrides: Default::default() };
        Self { owner, intent, status: Default::default(), paused: false, is_strimzis: false, credentials: None }
    }

    async fn read(io: &Reader, namespace: &str, name: &str) -> Result<Option<Self>, ApiError> {
        let Some((owner, resource)) = Owner::read(io, Kind::KafkaCluster, namespace, name).await? else {
            return Ok(None);
        };
        let (mut existing, operator) = (Existing::new(io, &owner), Identity::Operator.secret_name(&owner));
        let accepted = owner.layout().accepted_spec();
        existing.look_up(io, vec![(Kind::ConfigMap, accepted), (Kind::Secret, operator.clone())]).await?;
        let mut intent = match KafkaIntent::accepted(&existing, &owner) {
            Some(accepted) => accepted,
            None => KafkaIntent {
                spec: decode::<KafkaCluster>(&resource)?.spec,
                node_labels: Default::default(),
                overrides: Default::default(),
            },
        };
        // Going back to `Retain` counts at once, even in a spec that is paused or refused.
        let newer: Vec<Pool> = decode(&resource["spec"]["pools"]).unwrap_or_default();
        retain_pools_like(&mut intent.spec.pools, &newer);
        let credentials = SecretData::read(&existing, &operator).map(|entries| entries.credentials());
        let status: KafkaClusterStatus = decode::<Option<_>>(&resource["status"])?.unwrap_or_default();
        let spec = &intent.spec;
        let mut owner = owner.with_common(&spec.common_labels, &spec.common_annotations, spec.storage());
        owner.deletes_all_data &= !may_be_reverted(&owner, &status);
        let is_asked_back = !resource["metadata"]["annotations"][keys::TAKEOVER_REVERT].is_null();
        Ok(Some(Self {
            is_strimzis: is_strimzis(&owner, &status, is_asked_back),
            owner,
            status,
            paused: resource["spec"]["paused"] == true,
            intent,
            credentials,
        }))
    }

    pub fn accepts(&self, namespace: &str) -> bool {
        self.intent.spec.accepts(&self.owner.namespace, namespace)
    }

    pub fn tenant(&self, namespace: &str) -> Option<&Tenant> {
        self.intent.spec.tenant(namespace)
    }

    pub fn broker_count(&self) -> usize {
        let pools = self.intent.spec.pools.iter().filter(|pool| pool.has(Role::Broker));
        pools.map(|pool| pool.node_ids().len()).sum()
    }

    /// The highest `num.partitions` in the spec.
    pub fn default_partitions(&self) -> usize {
        let spec = &self.intent.spec;
        let configs = spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]);
        let defaults =
            configs.filter_map(|config| spelling::integer(&spelling::flattened(config.get("num.partitions")?)?));
        defaults.max().and_then(|most| most.try_into().ok()).unwrap_or(1)
    }

    pub fn pause(&self) -> Option<Notice> {
        let takeover =
            self.is_strimzis.then_some("the cluster's topics and users are Strimzi's: see its status.takeover");
        let why = self.paused.then_some("the cluster has spec.paused set").or(takeover);
        why.map(|why| notice(StatusReason::Paused, why))
    }

    /// While it may go back to Strimzi, a deleted resource deletes no topic, password, ACL or Secret. A revert deletes them
    /// all, and so may a GitOps tool.
    pub fn may_be_reverted(&self) -> bool {
        may_be_reverted(&self.owner, &self.status)
    }

    /// `None` without a canary.
    pub fn canary_topic(&self) -> Option<String> {
        let companions = workload::render(&self.owner, &self.intent.spec, &self.intent.overrides, &Options::default());
        companions.iter().find_map(Companion::canary_topic)
    }

    pub fn broker(&self) -> Result<Endpoint, Notice> {
        let brokers = self.status.nodes.iter().filter(|node| node.roles.contains(&Role::Broker));
        self.endpoint(brokers.min_by_key(|node| (!node.caught_up, node.leaving)), REPLICATION_PORT)
    }

    pub fn brokers(&self) -> Vec<Endpoint> {
        let brokers = self.status.nodes.iter().filter(|node| node.roles.contains(&Role::Broker));
        brokers.filter_map(|node| self.endpoint(Some(node), REPLICATION_PORT).ok()).collect()
    }

    /// The brokers that may have lost SCRAM credentials. Such a broker never counts as caught up in the cluster's
    /// status.
    pub fn brokers_that_may_lack_users(&self) -> Vec<Endpoint> {
        let is_awaited = self.status.blockers.iter().any(|blocker| blocker.reason == StatusReason::RestoringUsers);
        let brokers =
            self.status.nodes.iter().filter(|node| is_awaited && !node.caught_up && node.roles.contains(&Role::Broker));
        brokers.filter_map(|node| self.endpoint(Some(node), REPLICATION_PORT).ok()).collect()
    }

    pub fn active_controller(&self) -> Result<Endpoint, Notice> {
        let active = self.status.facts.active_controller;
        self.endpoint(self.status.nodes.iter().find(|node| Some(node.id) == active), CONTROLLER_PORT)
    }

    fn endpoint(&self, node: Option<&NodeStatus>, port: u16) -> Result<Endpoint, Notice> {
        let (node, credentials) = node.zip(self.credentials.clone()).ok_or(unavailable("it is not running yet"))?;
        let host = format!("{}.{}", node.pod, self.owner.layout().kafka_domain());
        // The status does not identify the pod's process. After a restart, a pooled connection fails once and is
        // dropped.
        Ok(Endpoint { process: format!("{}/{}", self.owner.uid, node.pod), host, port, credentials })
    }
}

/// A status that does not say so yet is no sign that the takeover is finished.
fn may_be_reverted(owner: &Owner, status: &KafkaClusterStatus) -> bool {
    let is_finished = status.facts.takeover.as_ref().is_some_and(|it| it.phase == TakeoverPhase::Finished);
    owner.cluster_layout == ClusterLayout::Strimzi && !is_finished
}

fn is_strimzis(owner: &Owner, status: &KafkaClusterStatus, is_asked_back: bool) -> bool {
    let is_in_charge = status.facts.takeover.as_ref().is_some_and(|takeover| takeover.is_in_charge());
    let is_going_back = is_asked_back && may_be_reverted(owner, status);
    owner.cluster_layout == ClusterLayout::Strimzi && (!is_in_charge || is_going_back)
}

pub fn unavailable(cause: impl std::fmt::Display) -> Notice {
    notice(StatusReason::ClusterUnavailable, format!("waiting for the cluster: {cause}"))
}

/// The phase after an attempt to do `what` has failed: `Stalled` if a retry would be refused too, or else
/// `Reconciling`.
pub fn failure(what: &str, error: &KafkaError) -> Phase {
    use quorate_clients::kafka::ResponseError::*;
    match error.refusal() {
        Some(InvalidConfig | InvalidRequest | InvalidTopicException | PolicyViolation | UnacceptableCredential) => {
            Phase::Stalled(notice(StatusReason::KafkaRefused, format!("Kafka refuses to {what}: {error}")))
        }
        _ => Phase::Reconciling(notice(StatusReason::ActionFailed, format!("cannot {what} yet: {error}"))),
    }
}

#[test]
fn a_takeover_decides_whether_anything_is_changed_and_whether_anything_is_deleted() {
    use ClusterLayout::{Quorate, Strimzi};
    use TakeoverPhase::*;

    // Whether a revert is asked for; then whether nothing is changed, and whether nothing is deleted.
    for (layout, phase, is_asked_back, expected) in [
        (Quorate, None, true, (false, false)),
        (Strimzi, None, false, (true, true)),
        (Strimzi, Some(Observed), false, (true, true)),
        (Strimzi, Some(Rolling), false, (false, true)),
        (Strimzi, Some(Reversible), false, (false, true)),
        (Strimzi, Some(Reversible), true, (true, true)),
        (Strimzi, Some(Released), false, (true, true)),
        (Strimzi, Some(Finished), true, (false, false)),
    ] {
        let owner = Owner { cluster_layout: layout, ..Owner::new(Kind::KafkaCluster, "ns", "k", "uid") };
        let mut status = KafkaClusterStatus::default();
        status.facts.takeover = phase.map(|phase| quorate_api::TakeoverStatus { phase, ..Default::default() });
        let found = (is_strimzis(&owner, &status, is_asked_back), may_be_reverted(&owner, &status));
        assert_eq!(found, expected, "{layout} {phase:?} {is_asked_back}");
    }
}
