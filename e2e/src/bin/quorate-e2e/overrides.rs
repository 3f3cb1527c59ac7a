//! `OperandOverride`, on one cluster and across a fleet.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_api::OverrideState;
use quorate_e2e::{Admin, Cluster, Override, Processes, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::shared::{self, ONLY_POD};

const CHECKS: &str = "quorate_canary_connection_checks_total{";

fn with_canary(namespace: &str) -> Result<Cluster> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["canary"] = json!({});
    Cluster::apply(namespace, &manifest)
}

fn checks_connections(cluster: &Cluster) -> Result<()> {
    eventually("the canary checks connections", || {
        ensure!(cluster.companion_page("canary", "/metrics")?.contains(CHECKS), "it has not");
        Ok(())
    })
}

pub fn one_canary_is_quietened_and_nothing_else_is_touched() -> Result<()> {
    let (quiet, other) = (with_canary("quiet")?, with_canary("loud")?);
    for cluster in [&quiet, &other] {
        cluster.ready()?;
        checks_connections(cluster)?;
    }
    let (before, others) = (quiet.processes()?, other.processes()?);
    // Both clusters have this name, and only the override's own namespace is reached.
    let mut example = Cluster::example("override.yaml")?;
    example["spec"]["target"]["name"] = json!("demo");
    let change = Override::apply("quiet", "quiet-canary", example["spec"].take())?;
    change.condition("Ready")?;
    let reached = change.status()?.reached;
    ensure!(
        matches!(&reached[..], [only] if only.namespace == "quiet" && only.progress.containers == ["canary"]),
        "{reached:?}"
    );

    eventually("the new canary has been through its rounds", || {
        let status: Value = serde_json::from_str(&quiet.companion_page("canary", "/status")?)?;
        ensure!(status["delivered"].as_u64() >= Some(3) && quiet.pods()?.len() == 2, "{status}");
        Ok(())
    })?;
    ensure!(!quiet.companion_page("canary", "/metrics")?.contains(CHECKS), "the check is still on");
    let restarted = quiet.restarted_since(&before)?;
    ensure!(matches!(&restarted[..], [pod] if pod.starts_with("demo-canary-")), "{restarted:?}");
    other.untouched_since(&others)?;

    change.delete()?;
    checks_connections(&quiet)?;
    ensure!(quiet.restarted_since(&before)? == restarted, "a broker restarted");
    Ok(())
}

fn kafka_env(env: Value) -> Value {
    json!({"target": {"name": "demo"}, "containers": [{"name": "kafka", "env": env}]})
}

pub fn variables_reach_the_server_and_status_tells_the_rest() -> Result<()> {
    let cluster = shared::single()?;
    let before = cluster.processes()?;
    let options = json!({"name": "KAFKA_OPTS", "value": "-Dkafka.logs.dir=$(PLACE) -XshowSettings:properties"});
    let place = json!({"name": "PLACE", "valueFrom": {"configMapKeyRef": {"name": "places", "key": "place"}}});
    let strong = Override::apply("single", "strong", kafka_env(json!([options, place])))?;
    let refusal = strong.condition("Stalled")?;
    ensure!(refusal.contains("ConfigMap places"), "{refusal}");
    cluster.ready()?;
    cluster.untouched_since(&before)?;

    // Only Kubernetes knows that there is no such field. The refusal must stop no other override.
    let field = json!({"name": "F", "valueFrom": {"fieldRef": {"fieldPath": "metadata.nme"}}});
    let rejected = Override::apply("single", "rejected", kafka_env(json!([field])))?;
    ensure!(rejected.condition("Stalled")?.contains("metadata.nme"));

    cluster.kubectl(&["create", "configmap", "places", "--from-literal=place=/somewhere"])?;
    strong.condition("Ready")?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    ensure!(cluster.log(ONLY_POD)?.contains("kafka.logs.dir = /somewhere"), "the reference was not expanded");

    // Its result is the same, so nothing restarts.
    let before = cluster.processes()?;
    let shadowed =
        json!({"name": "kafka", "image": "apache/kafka:4.3.1", "env": [{"name": "KAFKA_OPTS", "value": "-Dweak"}]});
    let weak = Override::apply("single", "weak", json!({"containers": [shadowed, {"name": "kafak", "image": "x"}]}))?;
    weak.condition("Ready")?;
    let warnings = format!("{:?}", weak.status()?.warnings);
    ensure!(
        warnings.contains("spec.containers[kafak]")
            && warnings.contains("KAFKA_OPTS of the container kafka is decided by single/strong"),
        "{warnings}"
    );
    let bad = Override::apply("single", "bad", kafka_env(json!([{"name": "A=B", "value": ""}])))?;
    ensure!(bad.condition("Stalled")?.contains("spec.containers[kafka].env[A=B]"));
    throughout(2, || cluster.untouched_since(&before))?;

    [rejected, bad, weak, strong].iter().try_for_each(Override::delete)?;
    eventually("the overrides are undone", || {
        ensure!(
            cluster.status()?.overrides.is_empty()
                && !json!(cluster.pod(ONLY_POD)?.spec).to_string().contains("KAFKA_OPTS")
        );
        Ok(())
    })?;
    cluster.ready()?;
    Admin::new(&cluster)?.connect(0).map(drop)
}

/// The clusters whose node is not the one that it was, and those of them that are not back.
fn moved(fleet: &[(Cluster, Processes)]) -> Result<(BTreeSet<String>, usize)> {
    let (mut touched, mut down) = (BTreeSet::new(), 0);
    for (cluster, before) in fleet {
        if !cluster.restarted_since(before)?.is_empty() {
            touched.insert(cluster.namespace.clone());
            down += usize::from(cluster.pod_is_ready(ONLY_POD).is_err());
        }
    }
    Ok((touched, down))
}

fn snapshot(clusters: &[Cluster]) -> Result<Vec<(Cluster, Processes)>> {
    clusters.iter().map(|cluster| Ok((cluster.clone(), cluster.processes()?))).collect()
}

pub fn a_fleet_change_goes_to_one_cluster_then_a_few_and_stops_at_a_failure() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["metadata"]["labels"] = json!({"fleet": "test"});
    let clusters =
        (0..4).map(|index| Cluster::apply(&format!("fleet-{index}"), &manifest)).collect::<Result<Vec<_>>>()?;
    clusters.iter().try_for_each(Cluster::ready)?;
    let spec = |container: Value| json!({"target": {"selector": {"matchLabels": {"fleet": "test"}}}, "containers": [container]});

    operator::with(&["maxRollingClusters=2"], || {
        let fleet = snapshot(&clusters)?;
        let good = Override::apply(
            operator::NAMESPACE,
            "good",
            spec(json!({"name": "install-launcher", "env": [{"name": "A", "value": "1"}]})),
        )?;
        let mut seen = Vec::new();
        eventually("the change is everywhere", || {
            let (touched, down) = moved(&fleet)?;
            seen.push((touched.len(), down));
            ensure!(touched.len() == fleet.len() && down == 0, "it has reached {touched:?}");
            Ok(())
        })?;
        seen.dedup();
        println!("    (touched, down): {seen:?}");
        ensure!(seen.iter().all(|&(touched, down)| down <= 2 && (touched <= 1 || down < touched)), "{seen:?}");
        ensure!(seen.iter().any(|&(_, down)| down == 2), "no two clusters went together");
        good.condition("Ready")?;

        let fleet = snapshot(&clusters)?;
        let bad = Override::apply(
            operator::NAMESPACE,
            "bad",
            spec(json!({"name": "kafka", "image": "apache/kafka:no-such-tag"})),
        )?;
        bad.condition("Stalled")?;
        throughout(12, || {
            ensure!(moved(&fleet)?.0.len() == 1, "it spread to {:?}", moved(&fleet)?.0);
            Ok(())
        })?;
        let states: Vec<_> = bad.status()?.reached.iter().map(|each| each.progress.state).collect();
        ensure!(
            states == [OverrideState::Failing, OverrideState::Waiting, OverrideState::Waiting, OverrideState::Waiting],
            "{states:?}"
        );

        let victim = bad.status()?.reached.remove(0).namespace;
        let victim = clusters.iter().find(|cluster| cluster.namespace == victim).context("no such cluster")?;
        // As whoever is on call would, before anything else.
        victim.change(json!({"restarts": {"hold": true}}))?;
        bad.delete()?;
        eventually("deleting the override heals the cluster", || victim.pod_is_ready(ONLY_POD))?;
        victim.ready()?;
        ensure!(moved(&fleet)?.0 == [victim.namespace.clone()].into());
        Ok(())
    })
}
