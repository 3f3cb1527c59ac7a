//! What is Kafka's own in a status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{KafkaClusterStatus, KafkaFacts, ListenerStatus, NodeStatus, Notice, StatusReason};
use quorate_planner::kafka::FULL_PERCENT;
use quorate_planner::{NodeId, Plan, Safety};

use super::addresses::Addresses;
use super::observe::Servers;
use super::render::Rendered;
use crate::conditions::notice;
use crate::nodeset::node::Node;
use crate::nodeset::roll::Fleet;
use crate::pass::Facts;

const MOST_TOPICS_NAMED: usize = 10;

impl Facts for KafkaFacts {
    fn with_memory_of(self, stored: Self) -> Self {
        Self { listeners: self.listeners, active_controller: self.active_controller, ..stored }
    }
}

/// The part of the status that describes the cluster.
pub(super) fn seen(
    rendered: &Rendered,
    fleet: &Fleet<'_>,
    servers: &Servers,
    plan: &Plan,
    mut zones: BTreeMap<NodeId, String>,
    addresses: &Addresses,
    expiries: &BTreeMap<String, Timestamp>,
) -> KafkaClusterStatus {
    let spec = &rendered.intent.spec;
    let quorum = servers.kafka.quorum.as_ref().ok();
    let nodes = fleet.nodes.values().map(|node| {
        let pools = spec.pools.iter().filter(|pool| pool.name == node.set.pool);
        let votes =
            quorum.filter(|_| node.set.votes).map(|quorum| quorum.voters.iter().any(|voter| voter.id == node.id));
        NodeStatus {
            roles: pools.flat_map(|pool| pool.roles.clone()).collect(),
            votes,
            leaving: rendered.leaving.contains(&node.id),
            ..node.status(plan, zones.remove(&node.id))
        }
    });
    let listeners = spec.listeners.iter().map(|listener| ListenerStatus {
        name: listener.name.clone(),
        bootstrap: addresses
            .bootstrap
            .get(&listener.name)
            .into_iter()
            .flatten()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(","),
        certificate_expires: expiries.get(&listener.name).copied().map(Time),
    });
    KafkaClusterStatus {
        nodes: nodes.collect(),
        facts: KafkaFacts {
            listeners: listeners.collect(),
            active_controller: servers.kafka.leader(),
            ..Default::default()
        },
        warnings: unprotected(servers)
            .into_iter()
            .chain(filling(&volumes_used(fleet, servers)))
            .chain(rendered.warnings.clone())
            .collect(),
        ..Default::default()
    }
}

/// The first few, if there are any.
pub(super) fn listed<'a>(topics: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut topics: Vec<&str> = topics.into_iter().take(MOST_TOPICS_NAMED + 1).collect();
    let more = if topics.len() > MOST_TOPICS_NAMED { " and others" } else { "" };
    topics.truncate(MOST_TOPICS_NAMED);
    (!topics.is_empty()).then(|| topics.join(", ") + more)
}

/// Percent, by pod.
pub(super) fn volumes_used(fleet: &Fleet<'_>, servers: &Servers) -> BTreeMap<String, u64> {
    let used = |node: &Node<'_>| Some((node.set.pod_name(node.id), servers.reports.get(&node.id)?.disk?.percent()));
    fleet.nodes.values().filter_map(used).collect()
}

/// It gives no figure, or every megabyte would rewrite the status.
fn filling(used: &BTreeMap<String, u64>) -> Option<Notice> {
    let pods = listed(used.iter().filter(|(_, percent)| **percent > FULL_PERCENT).map(|(pod, _)| pod.as_str()))?;
    let message = format!(
        "the volumes of {pods} are over {FULL_PERCENT}% full, and a broker stops when its volume is full: raise storage.size, or shorten retention"
    );
    Some(notice(StatusReason::DiskFilling, message))
}

fn unprotected(servers: &Servers) -> Option<Notice> {
    let topics = listed(servers.kafka.placement.as_ref().ok()?.unprotected_topics())?;
    let consequence = match servers.kafka.allow_unprotected {
        true => "they will take no acks=all writes while one of their brokers restarts",
        false => {
            "they will block the restart or eviction of their brokers: add replicas, or set spec.restarts.unprotected to Allow"
        }
    };
    Some(notice(
        StatusReason::UnprotectedTopics,
        format!("the topics {topics} have no more replicas than their minimum, so {consequence}"),
    ))
}
