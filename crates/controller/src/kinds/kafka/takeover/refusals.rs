//! The specs that a takeover refuses: one that is not the cluster that runs, and one that Strimzi could not take back. Pure.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::checks::kafka::{METADATA_VERSION_FIELD, metadata_version};
use quorate_api::{ClusterLayout, DATA_VOLUME, KafkaClusterSpec, KafkaFacts, Pool, Problem, Role};
use quorate_kafka_config::{Release, Version};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};
use quorate_planner::NodeId;

use crate::kinds::kafka::listeners::exposure::ADVERTISED;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::inventory::Inventory;
use crate::text::listed;

const UNTIL_FINISHED: &str =
    "while the cluster can be given back to Strimzi: put it back, or run `kubectl quorate takeover --finish` first";

/// Compares a spec with the `accepted` one. Until the pods are adopted, [`mismatches`] compares it with those instead.
pub fn changes(spec: &KafkaClusterSpec, accepted: Option<&KafkaClusterSpec>, facts: &KafkaFacts) -> Vec<Problem> {
    let is_adopted = facts.takeover.as_ref().is_some_and(|takeover| takeover.adopted);
    let accepted = accepted.filter(|_| is_adopted);
    if facts.may_be_reverted() {
        let mut changed = accepted.map(|accepted| changed_fields(spec, accepted)).unwrap_or_default();
        changed.extend(raises_metadata(spec, facts).then_some((METADATA_VERSION_FIELD, "it")));
        let refusal =
            |(field, what): (&str, &str)| Problem::new(field, format!("{what} cannot be changed {UNTIL_FINISHED}"));
        return changed.into_iter().map(refusal).collect();
    }
    let changes_voters =
        accepted.is_some_and(|it| it.nodes_with(Role::Controller) != spec.nodes_with(Role::Controller));
    let message = "no controller can be added or removed while the quorum is static: put them back, and run `kubectl quorate takeover --finish` on Kafka 4.1 or later";
    Vec::from_iter((changes_voters && facts.has_static_quorum()).then(|| Problem::new("spec.pools", message)))
}

/// Each field, with the part of it that differs.
fn changed_fields(spec: &KafkaClusterSpec, accepted: &KafkaClusterSpec) -> Vec<(&'static str, &'static str)> {
    let nodes = |spec: &KafkaClusterSpec| {
        BTreeSet::from_iter(spec.pools.iter().map(|it| (it.name.clone(), Vec::from_iter(it.node_ids()))))
    };
    let changes_volumes =
        |pool: &Pool| accepted.pools.iter().any(|it| it.name == pool.name && volumes(it) != volumes(pool));
    let fields = [
        ("spec.version", "it", version(&spec.version) != version(&accepted.version)),
        ("spec.pools", "the set of nodes", nodes(spec) != nodes(accepted)),
        ("spec.pools", "the set of volumes", spec.pools.iter().any(changes_volumes)),
        ("spec.listeners", "their names and ports", listener_names(spec) != listener_names(accepted)),
        ("spec.authorization", "whether it is on", spec.authorization.is_some() != accepted.authorization.is_some()),
    ];
    fields.into_iter().filter(|(.., differs)| *differs).map(|(field, what, _)| (field, what)).collect()
}

fn raises_metadata(spec: &KafkaClusterSpec, facts: &KafkaFacts) -> bool {
    let wanted = version(&spec.version).and_then(|version| metadata_version(spec, version).ok()?);
    let in_force = facts.metadata_version.as_ref().and_then(|release| release.parse::<Release>().ok());
    wanted.zip(in_force).is_some_and(|(wanted, in_force)| wanted > in_force)
}

fn version(text: &str) -> Option<Version> {
    text.parse().ok()
}

fn volumes(pool: &Pool) -> BTreeSet<&str> {
    pool.storage.volumes.iter().map(|volume| volume.name.as_str()).chain([pool.storage.first_volume()]).collect()
}

/// As Kafka knows them, in lower case.
fn listener_names(spec: &KafkaClusterSpec) -> BTreeSet<String> {
    spec.listeners.iter().map(|it| ClusterLayout::Strimzi.listener_name(&it.name, it.port)).collect()
}

/// Where the spec differs from Strimzi's `pods`. With no pods it is a restore, and there is nothing to compare.
pub fn mismatches(cluster: &str, spec: &KafkaClusterSpec, pods: &[Pod], inventory: &Inventory) -> Vec<Problem> {
    let nodes = Vec::from_iter(spec.pools.iter().flat_map(|pool| pool.node_ids().map(move |id| (pool, id))));
    let name = |(pool, id): &(&Pool, NodeId)| pool.pod_name(cluster, *id);
    let mut problems = BTreeSet::new();
    for pod in pods {
        match nodes.iter().find(|node| name(node) == pod.name_any()) {
            Some((pool, _)) => problems.extend(pod_mismatches(spec, pool, pod)),
            None => {
                let message = format!(
                    "no pool has the node that runs in pod {}, and a StatefulSet would delete it: give the pools Strimzi's names and ids",
                    pod.name_any()
                );
                problems.insert(Problem::new("spec.pools", message));
            }
        }
    }
    // A pod may be missing for a moment, so its PVC says whether a node exists.
    let is_new = |node: &&(&Pool, NodeId)| {
        !inventory.pvcs.contains_key(&format!("{}-{}", node.0.storage.first_volume(), name(node)))
    };
    let new = listed(nodes.iter().filter(is_new).map(name)).filter(|_| !pods.is_empty());
    problems.extend(new.map(|pods| {
        let message =
            format!("there is no PVC with this cluster's labels for {pods}: add nodes only after the takeover");
        Problem::new("spec.pools", message)
    }));
    problems.into_iter().collect()
}

fn pod_mismatches(spec: &KafkaClusterSpec, pool: &Pool, pod: &Pod) -> Vec<Problem> {
    let mut problems = Vec::new();
    let running = pod.annotations().get(ClusterLayout::STRIMZI_VERSION);
    if let Some(running) = running.filter(|running| version(running) != version(&spec.version)) {
        let message = format!("the cluster runs {running}: give that, and upgrade after the takeover");
        problems.push(Problem::new("spec.version", message));
    }
    let has_role = |label: &str| pod.labels().get(label).is_some_and(|value| value == "true");
    let roles = [(Role::Broker, "strimzi.io/broker-role"), (Role::Controller, "strimzi.io/controller-role")];
    if roles.iter().any(|(role, label)| pool.has(*role) != has_role(label)) {
        problems.push(Problem::new(format!("{}.roles", pool.field()), "its pods have other roles: give those"));
    }
    let claimed =
        pod.spec.iter().flat_map(|spec| &spec.volumes).flatten().filter(|it| it.persistent_volume_claim.is_some());
    let is_data = |name: &&str| name.split('-').next() == Some(DATA_VOLUME);
    let mounted = BTreeSet::from_iter(claimed.map(|volume| volume.name.as_str()).filter(is_data));
    if mounted != volumes(pool) {
        let names = listed(&mounted).unwrap_or_else(|| "none".into());
        let message = format!("its pods have these volumes on PVCs, so name the same: {names}");
        problems.push(Problem::new(format!("{}.storage", pool.field()), message));
    }
    problems
}

/// Where the spec and the PVCs differ from what the nodes say, as far as they answer.
pub fn contradictions(spec: &KafkaClusterSpec, facts: &KafkaFacts, servers: &Servers) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Some((running, marked)) = servers.cluster_id().zip(facts.cluster_id.as_ref()).filter(|(a, b)| a != b) {
        let message = format!(
            "the nodes belong to the Kafka cluster {running}, and the PVCs are marked with {marked}: run `kubectl quorate takeover --revert`, and correct status.clusterId of Strimzi's Kafka"
        );
        problems.push(Problem::new("status.clusterId", message));
    }
    let brokers = servers.reports.iter().filter(|(id, _)| servers.kafka.brokers.contains(id));
    let advertised = brokers.filter_map(|(_, report)| report.config.get(ADVERTISED)?.effective.as_deref());
    if let Some(running) = advertised.map(client_listeners).find(|running| *running != listener_names(spec)) {
        let names = listed(&running).unwrap_or_else(|| "none".into());
        let message = format!("the brokers have these, each as name-port, so give the same: {names}");
        problems.push(Problem::new("spec.listeners", message));
    }
    problems
}

/// The names in a value of `advertised.listeners`, without those of the ports between nodes.
fn client_listeners(advertised: &str) -> BTreeSet<String> {
    let own = [CONTROLLER_PORT, REPLICATION_PORT].map(|port| format!("-{port}"));
    let names = advertised.split(',').filter_map(|entry| Some(entry.trim().split_once("://")?.0.to_lowercase()));
    names.filter(|name| !own.iter().any(|port| name.ends_with(port.as_str()))).collect()
}

#[cfg(test)]
mod tests {
    use quorate_clients::kafka::ControllerView;
    use quorate_kafka_config::Reported;
    use serde_json::{Value, json};

    use super::*;
    use crate::kinds::kafka::servers::Report;

    /// Controller 0 and broker 1, with the value at `pointer` replaced.
    fn spec(pointer: &str, value: &Value) -> KafkaClusterSpec {
        let pool = |name: &str, role: &str, id: NodeId| {
            let storage = json!({"name": "data-0", "size": "1Gi", "volumes": []});
            json!({"name": name, "roles": [role], "replicas": 1, "firstNodeId": id, "storage": storage})
        };
        let mut spec = json!({
            "version": "4.3.1", "metadataVersion": null, "layout": "Strimzi", "authorization": null, "config": {},
            "pools": [pool("ctl", "controller", 0), pool("brk", "broker", 1)],
            "listeners": [{"name": "plain", "port": 9092}],
        });
        *spec.pointer_mut(pointer).unwrap() = value.clone();
        serde_json::from_value(spec).unwrap()
    }

    fn unchanged() -> KafkaClusterSpec {
        spec("/config", &json!({}))
    }

    fn fields(problems: Vec<Problem>) -> String {
        Vec::from_iter(problems.into_iter().map(|problem| problem.field)).join(", ")
    }

    #[test]
    fn what_strimzi_could_not_take_back_waits_for_the_finish_and_a_controller_for_a_dynamic_quorum() {
        let facts = |phase: &str, quorum: &str| -> KafkaFacts {
            let takeover = json!({"phase": phase, "quorum": quorum, "adopted": true});
            serde_json::from_value(json!({"metadataVersion": "4.2", "takeover": takeover})).unwrap()
        };
        let stages = [facts("Reversible", "Static"), facts("Finished", "Static"), facts("Finished", "Dynamic")];
        for (pointer, value, expected) in [
            ("/config", json!({"num.io.threads": 9}), ["", "", ""]),
            ("/pools/1/storage/size", json!("2Gi"), ["", "", ""]),
            ("/version", json!("v4.3.1"), ["", "", ""]),
            ("/version", json!("4.4.0"), ["spec.version", "", ""]),
            ("/metadataVersion", json!("4.2"), ["", "", ""]),
            ("/metadataVersion", json!("4.3"), [METADATA_VERSION_FIELD, "", ""]),
            ("/pools/1/replicas", json!(2), ["spec.pools", "", ""]),
            ("/pools/0/firstNodeId", json!(5), ["spec.pools", "spec.pools", ""]),
            ("/pools/1/storage/volumes", json!([{"name": "more", "size": "1Gi"}]), ["spec.pools", "", ""]),
            ("/listeners/0/port", json!(9095), ["spec.listeners", "", ""]),
            ("/authorization", json!({}), ["spec.authorization", "", ""]),
        ] {
            let found =
                stages.each_ref().map(|facts| fields(changes(&spec(pointer, &value), Some(&unchanged()), facts)));
            assert_eq!(found, expected, "{pointer}: {value}");
        }
        let upgrade = spec("/version", &json!("4.4.0"));
        assert_eq!(fields(changes(&upgrade, Some(&unchanged()), &KafkaFacts::default())), "");
    }

    #[test]
    fn the_first_spec_must_describe_the_pods() {
        let pod = |name: &str, role: &str| -> Pod {
            let labels = json!({format!("strimzi.io/{role}-role"): "true"});
            let metadata =
                json!({"name": name, "labels": labels, "annotations": {ClusterLayout::STRIMZI_VERSION: "4.3.1"}});
            let volumes =
                ["data-0", "database"].map(|it| json!({"name": it, "persistentVolumeClaim": {"claimName": it}}));
            serde_json::from_value(json!({"metadata": metadata, "spec": {"containers": [], "volumes": volumes}}))
                .unwrap()
        };
        let pods = [pod("c-ctl-0", "controller"), pod("c-brk-1", "broker")];
        let mut inventory = Inventory::default();
        inventory.pvcs.extend(["data-0-c-ctl-0", "data-0-c-brk-1"].map(|name| (name.to_owned(), Default::default())));
        for (pointer, value, expected) in [
            ("/config", json!({}), ""),
            ("/version", json!("4.4.0"), "spec.version"),
            ("/pools/1/replicas", json!(2), "spec.pools"),
            ("/pools/1/firstNodeId", json!(2), "spec.pools, spec.pools"),
            ("/pools/0/roles", json!(["controller", "broker"]), "spec.pools[ctl].roles"),
            ("/pools/1/storage/volumes", json!([{"name": "data-1", "size": "1Gi"}]), "spec.pools[brk].storage"),
        ] {
            assert_eq!(fields(mismatches("c", &spec(pointer, &value), &pods, &inventory)), expected, "{pointer}");
        }
        assert_eq!(fields(mismatches("c", &unchanged(), &pods[..1], &inventory)), "", "a pod is missing");
        assert_eq!(fields(mismatches("c", &unchanged(), &[], &Inventory::default())), "", "a restore");
    }

    #[test]
    fn the_nodes_must_have_the_cluster_id_of_the_pvcs_and_the_listeners_of_the_spec() {
        let facts = KafkaFacts { cluster_id: Some("id".into()), ..KafkaFacts::default() };
        for (cluster_id, listener, expected) in [
            ("id", "PLAIN-9092", ""),
            ("other", "PLAIN-9092", "status.clusterId"),
            ("id", "OPEN-9092", "spec.listeners"),
        ] {
            let effective = Some(format!("CONTROLPLANE-9090://a:9090, REPLICATION-9091://a:9091,{listener}://a:9092"));
            let config = [(ADVERTISED.to_owned(), Reported { effective, ..Reported::default() })].into();
            let view = Some(ControllerView { cluster_id: cluster_id.into(), leader: Some(0) });
            let mut servers = Servers::with_one_partition(&[1], &[1]);
            servers.reports.insert(1, Report { config, view, ..Report::default() });
            assert_eq!(fields(contradictions(&unchanged(), &facts, &servers)), expected);
        }
    }
}
