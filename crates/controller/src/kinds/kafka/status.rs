//! Kafka's own part of the status, and its warnings.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::checks::principal::impossibility;
use quorate_api::{KafkaClusterSpec, KafkaFacts, Listener, ListenerStatus, Notice, Role, StatusReason};
use quorate_planner::kafka::FULL_PERCENT;
use quorate_planner::{NodeId, Safety};

use crate::conditions::notice;
use crate::engine::kind::Seen;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::addresses::Addresses;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::directories::Directories;
use crate::kinds::kafka::tenants;
use crate::metrics::figures::Gauges;
use crate::nodes::node_sets::NodeSets;
use crate::text::listed;

/// `expiries` are by listener.
pub fn seen(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    addresses: &Addresses,
    expiries: BTreeMap<String, Timestamp>,
) -> Seen<Role, KafkaFacts> {
    let listener = |listener: &Listener| ListenerStatus {
        name: listener.name.clone(),
        bootstrap: Vec::from_iter(
            addresses.bootstrap.get(&listener.name).into_iter().flatten().map(ToString::to_string),
        )
        .join(","),
        certificate_expires: expiries.get(&listener.name).copied().map(Time),
    };
    let facts = KafkaFacts {
        listeners: snapshot.spec().listeners.iter().map(listener).collect(),
        active_controller: servers.kafka.leader(),
        tenants: tenants::status(snapshot, servers),
        ..Default::default()
    };
    let pools = snapshot.desired.intent.spec.pools.iter();
    let roles = pools.flat_map(|pool| pool.node_ids().map(|id| (id, pool.roles.clone()))).collect();
    let voters = servers.kafka.quorum.as_ref().ok().map(|quorum| &quorum.voters);
    let votes = |id: &NodeId| Some((*id, voters?.iter().any(|voter| voter.id == *id)));
    let mut gauges = Gauges { expiries, ..Gauges::default() };
    for (pod, directories) in directories_by_pod(&snapshot.sets, servers) {
        let fullest = directories.0.iter().filter_map(|directory| Some(directory.disk?.percent())).max();
        gauges.volumes_used.extend(fullest.map(|percent| (pod.clone(), percent)));
        gauges.volumes_failed.insert(pod, directories.failed().count() as u64);
    }
    Seen { gauges, ..Seen::new(facts, roles, servers.kafka.controllers.iter().filter_map(votes).collect()) }
}

pub fn warnings(sets: &NodeSets<'_>, servers: &Servers) -> Vec<Notice> {
    unprotected(servers).into_iter().chain(filling(&directories_by_pod(sets, servers))).collect()
}

/// A warning for each super user that no client can be.
pub fn impossible_super_users(spec: &KafkaClusterSpec) -> Vec<Notice> {
    let principals = spec.authorization.iter().flat_map(|authorization| authorization.super_principals());
    let causes = principals.filter_map(|principal| impossibility(spec, principal.strip_prefix("User:")?));
    let warning = |why| notice(StatusReason::ImpossiblePrincipal, format!("spec.authorization.superUsers: {why}"));
    causes.map(warning).collect()
}

/// For the brokers that have reported theirs.
fn directories_by_pod<'a>(sets: &NodeSets<'_>, servers: &'a Servers) -> BTreeMap<String, &'a Directories> {
    let reported = servers.reports.iter().filter(|(_, report)| !report.directories.0.is_empty());
    reported.filter_map(|(id, report)| Some((sets.nodes.get(id)?.pod_name(), &report.directories))).collect()
}

/// The warning gives no exact figure, or the status would be rewritten whenever a volume fills a little.
fn filling(brokers: &BTreeMap<String, &Directories>) -> Option<Notice> {
    let (mut full, mut has_several) = (Vec::new(), false);
    for (pod, Directories(all)) in brokers {
        for directory in all.iter().filter(|it| it.disk.is_some_and(|disk| disk.percent() > FULL_PERCENT)) {
            has_several |= all.len() > 1;
            full.push(if all.len() > 1 { format!("{pod} ({})", directory.volume) } else { pod.clone() });
        }
    }
    let consequence = match has_several {
        true => "a full volume fails: raise its size in storage, rebalance, or shorten retention",
        false => "a broker stops when its volume is full: raise storage.size, or shorten retention",
    };
    let message = format!("the volumes of {} are over {FULL_PERCENT}% full, and {consequence}", listed(full)?);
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
        format!("the topics {topics} have no more replicas than their min.insync.replicas, so {consequence}"),
    ))
}

#[test]
fn a_volume_is_reported_once_it_is_over_the_limit() {
    use crate::kinds::kafka::storage::directories::{Directory, Outlook};

    let cases: [(&[u64], _); 3] = [
        (&[FULL_PERCENT], None),
        (&[FULL_PERCENT + 1], Some("the volumes of k-broker-1")),
        (&[0, FULL_PERCENT + 1], Some("the volumes of k-broker-1 (more)")),
    ];
    for (used, expected) in cases {
        let directory = |(name, used): (&str, &u64)| Directory::with(name, Outlook::Stays, Some(*used), &[]);
        let directories = Directories(["data", "more"].into_iter().zip(used).map(directory).collect());
        let warning = filling(&BTreeMap::from([("k-broker-1".to_owned(), &directories)]));
        assert_eq!(warning.as_ref().and_then(|it| it.message.split(" are over").next()), expected, "{used:?}");
    }
}

#[test]
fn a_topic_with_no_replica_to_spare_is_reported_with_what_follows() {
    assert_eq!(unprotected(&Servers::with_one_partition(&[1, 2, 3], &[1, 2, 3])), None);
    for (is_allowed, consequence) in [(false, "will block the restart"), (true, "no acks=all writes")] {
        let mut servers = Servers::with_one_partition(&[1, 2], &[1, 2]);
        servers.kafka.allow_unprotected = is_allowed;
        assert!(unprotected(&servers).is_some_and(|it| it.message.contains(consequence)), "{consequence}");
    }
}

#[test]
fn a_super_user_that_no_client_can_be_is_reported_with_its_spelling() {
    let listener = serde_json::json!({"name": "tls", "port": 9093, "authentication": {"type": "MutualTls"}});
    let mut spec = serde_json::json!({"version": "4.3.1", "pools": [], "listeners": [listener]});
    spec["authorization"] = serde_json::json!({"superUsers": ["User:CN=on-call", "CN=backup", "admin"]});
    let warnings = impossible_super_users(&serde_json::from_value(spec).unwrap());
    assert!(matches!(&warnings[..], [only] if only.message.ends_with("did you mean \"CN=admin\"?")), "{warnings:?}");
}
