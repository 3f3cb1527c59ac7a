//! The cluster, as its topics and users need it: the spec that is in force, and the nodes to ask.

use std::sync::Arc;

use quorate_api::{KafkaCluster, KafkaClusterStatus, NodeStatus, Notice, Pool, Role, StatusReason, admits};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};

use super::{BatchChange, Results};
use crate::Options;
use crate::act::{Action, Executor};
use crate::admission::accepted;
use crate::children::Existing;
use crate::conditions::{Standing, notice};
use crate::kafka::certificates::Holder;
use crate::kafka::companions::{self, Companion};
use crate::kafka::input::Input;
use crate::kafka::render::Intent;
use crate::kafka::services::Front;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{ApiError, Credentials, Endpoint, KafkaError, Kind, World, decode};

pub(super) struct Cluster {
    pub owner: Owner,
    pub intent: Intent,
    pub status: KafkaClusterStatus,
    pub paused: bool,
    credentials: Option<Arc<Credentials>>,
}

/// The cluster that the members name, whether it exists or not.
pub(super) struct Named<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub cluster: Option<Cluster>,
}

impl<'a> Named<'a> {
    /// A cluster that is being deleted is missing already.
    pub async fn read(world: &World, options: &Options, namespace: &'a str, name: &'a str) -> Result<Self, ApiError> {
        let cluster = if options.watches(namespace) { Cluster::read(world, namespace, name).await? } else { None };
        Ok(Self { namespace, name, cluster })
    }

    /// The cluster, or all that a resource in this namespace may know of it.
    pub fn admitting(&self, namespace: &str) -> Result<&Cluster, Standing> {
        let name = format!("{}/{}", self.namespace, self.name);
        match &self.cluster {
            None => Err(Standing::Reconciling(notice(
                StatusReason::ClusterMissing,
                format!("spec.cluster: there is no KafkaCluster {name} that Quorate runs: create it"),
            ))),
            Some(cluster) if admits(self.namespace, &cluster.intent.spec.allowed_namespaces, namespace) => Ok(cluster),
            Some(_) => Err(Standing::Stalled(notice(
                StatusReason::NamespaceNotAllowed,
                format!(
                    "spec.cluster: {name} does not allow the namespace {namespace}: add it to spec.allowedNamespaces there"
                ),
            ))),
        }
    }
}

impl Cluster {
    async fn read(world: &World, namespace: &str, name: &str) -> Result<Option<Self>, ApiError> {
        let Some((owner, resource)) = Owner::read(world, Kind::KafkaCluster, namespace, name).await? else {
            return Ok(None);
        };
        let (mut existing, operator) = (Existing::new(world, &owner), Holder::Operator.secret_name(&owner));
        let (_, accepted) = accepted::secret_name(&owner);
        existing.look_up(vec![(Kind::ConfigMap, accepted), (Kind::Secret, operator.clone())]).await?;
        let mut intent = match Input::read(&existing, &owner, |_| false) {
            Some(accepted) => accepted.intent,
            None => Intent {
                spec: decode::<KafkaCluster>(&resource)?.spec,
                node_labels: Default::default(),
                overrides: Default::default(),
            },
        };
        // Going back to `Retain` counts at once, even in a spec that is paused or refused.
        let newer: Vec<Pool> = decode(&resource["spec"]["pools"]).unwrap_or_default();
        for pool in &mut intent.spec.pools {
            if let Some(newer) = newer.iter().find(|newer| newer.name == pool.name) {
                pool.storage.retain_like(&newer.storage);
            }
        }
        let credentials = Entries::read(&existing, &operator).map(|entries| entries.credentials());
        Ok(Some(Self {
            owner: owner.with_common(
                &intent.spec.common_labels,
                &intent.spec.common_annotations,
                intent.spec.storage(),
            ),
            status: decode::<Option<_>>(&resource["status"])?.unwrap_or_default(),
            paused: resource["spec"]["paused"] == true,
            intent,
            credentials,
        }))
    }

    pub fn pause(&self) -> Option<Notice> {
        self.paused.then(|| notice(StatusReason::Paused, "the cluster has spec.paused set"))
    }

    /// `None` without a canary.
    pub fn canary_topic(&self) -> Option<String> {
        let companions =
            companions::render(&self.owner, &self.intent.spec, &self.intent.overrides, &crate::Options::default());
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

    /// Such a broker never counts as caught up.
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
        let host = format!("{}.{}", node.pod, Front::Nodes.host(&self.owner));
        // A connection to an earlier process fails, and is dropped.
        Ok(Endpoint { process: format!("{}/{}", self.owner.uid, node.pod), host, port, credentials })
    }

    /// An empty change is not sent.
    pub async fn send(&self, world: &World, at: &Endpoint, change: BatchChange) -> Results {
        let mut executor = Executor::new(world, &self.owner, serde_json::Value::Null);
        if change.items() > 0 {
            // Only a write of the status can fail a run.
            drop(executor.run(&[Action::Batch(at.clone(), change)]).await);
        }
        executor.results
    }
}

pub(super) fn unavailable(cause: impl std::fmt::Display) -> Notice {
    notice(StatusReason::ClusterUnavailable, format!("waiting for the cluster: {cause}"))
}

/// What follows from Kafka's answer to an attempt to do `what`.
pub(super) fn failure(what: &str, error: &KafkaError) -> Standing {
    use quorate_clients::kafka::ResponseError::*;
    match error.refusal() {
        Some(InvalidConfig | InvalidRequest | InvalidTopicException | PolicyViolation | UnacceptableCredential) => {
            Standing::Stalled(notice(StatusReason::KafkaRefused, format!("Kafka refuses to {what}: {error}")))
        }
        _ => Standing::Reconciling(notice(StatusReason::ActionFailed, format!("cannot {what} yet: {error}"))),
    }
}
