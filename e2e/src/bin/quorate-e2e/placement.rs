//! Node labels and zones.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use quorate_e2e::shell::kubectl;
use quorate_e2e::{Admin, Cluster, block_on, client, eventually, operator};
use serde_json::json;

use crate::shared::{self, ONLY_POD};

const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";

pub fn each_node_knows_its_zone() -> Result<()> {
    let cluster = shared::zones()?;
    let brokers = Admin::new(&cluster)?.placement()?.brokers;
    let mut spread: BTreeMap<String, Vec<i32>> = BTreeMap::new();
    for node in cluster.status()?.nodes {
        let pod = cluster.pod(&node.pod)?;
        let host = block_on(
            Api::<Node>::all(client())
                .get(pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()).context("unscheduled")?),
        )?;
        for label in [ZONE, REGION] {
            ensure!(
                host.labels().contains_key(label) && pod.annotations().get(label) == host.labels().get(label),
                "{}: {label}",
                node.pod
            );
        }
        ensure!(node.zone.as_ref() == host.labels().get(ZONE), "{node:?}");
        ensure!(
            node.id < 100 || brokers.iter().any(|broker| broker.id == node.id && broker.rack == node.zone),
            "{brokers:?}"
        );
        spread.entry(node.zone.unwrap_or_default()).or_default().push(node.id);
    }
    let even = |ids: &Vec<i32>| ids.len() == 3 && ids.iter().filter(|id| **id < 100).count() == 1;
    ensure!(spread.len() == 3 && spread.values().all(even), "{spread:?}");

    // A pod that has never restarted still has the constraint that gave it a machine of its own.
    let constraints = shared::single()?.pod(ONLY_POD)?.spec.and_then(|spec| spec.topology_spread_constraints);
    let keys = Vec::from_iter(constraints.into_iter().flatten().map(|constraint| constraint.topology_key));
    ensure!(keys.iter().all(|key| key == "kubernetes.io/hostname"), "a cluster without zones is spread: {keys:?}");
    Ok(())
}

pub fn a_label_is_refused_or_reported() -> Result<()> {
    const ROW: &str = "topology.kubernetes.io/row";
    let mut manifest = Cluster::single_node()?;
    manifest["metadata"]["annotations"] = json!({"quorate.dev/downward-node-labels": "kubernetes.io/hostname"});
    let cluster = Cluster::apply("labels", &manifest)?;
    let refusal = cluster.condition("Stalled")?;
    ensure!(refusal.contains("kubernetes.io/hostname is not exposed") && cluster.pods()?.is_empty(), "{refusal}");

    cluster.annotate("kafkacluster/demo", &format!("quorate.dev/downward-node-labels={REGION}, {ROW}"))?;
    let missing = cluster.blocker("NodeLabelMissing")?;
    ensure!(missing.contains(ROW) && missing.contains(ONLY_POD), "{missing}");
    eventually("the launcher says what it waits for", || {
        let log = cluster.log(ONLY_POD)?;
        ensure!(log.contains(&format!("copy the node label {ROW}")), "{log}");
        Ok(())
    })?;
    cluster.is_unformatted(ONLY_POD)?;

    kubectl(&["label", "nodes", "--all", "--overwrite", &format!("{ROW}=7")])?;
    let ready = cluster.ready();
    kubectl(&["label", "nodes", "--all", &format!("{ROW}-")])?;
    ready?;
    ensure!(cluster.pod(ONLY_POD)?.annotations().get(ROW).is_some_and(|row| row == "7"));
    Ok(())
}

pub fn a_known_broker_starts_while_the_operator_is_away() -> Result<()> {
    let cluster = shared::zones()?;
    let (admin, pod) = (Admin::new(&cluster)?, cluster.pod_of(104)?);
    let zone = cluster.pod(&pod)?.annotations().get(ZONE).cloned().context("no zone")?;
    operator::with(&["replicas=0"], || {
        cluster.delete_pods(&[&pod])?;
        eventually("the broker is back in its zone", || {
            cluster.pod_is_ready(&pod)?;
            admin.in_effect(&[104], "broker.rack", &zone)
        })?;
        ensure!(!cluster.pod(&pod)?.annotations().contains_key(ZONE), "something copied the label");
        Ok(())
    })?;
    cluster.ready()
}
