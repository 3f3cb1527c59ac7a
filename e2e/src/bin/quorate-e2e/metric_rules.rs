//! `metrics.rulesFrom`, with the real JMX exporter.

use std::time::Duration;

use anyhow::{Result, ensure};
use quorate_e2e::shell::run;
use quorate_e2e::{Cluster, block_on, eventually};
use serde_json::json;

use crate::shared::ONLY_POD;

/// A series that only Quorate's own rules make.
const BUILT_IN: &str = "kafka_server_replicamanager_leadercount";
const LEADERS: &str = "kafka.server<type=ReplicaManager, name=LeaderCount><>Value";

fn rule(pattern: &str, name: &str) -> String {
    format!("rules:\n  - pattern: '{pattern}'\n    name: {name}\n")
}

/// The user's ConfigMaps are not watched. This triggers a reconcile instead of waiting for the resync.
fn look_again(cluster: &Cluster) -> Result<()> {
    cluster.annotate("kafkacluster/demo", &format!("example.com/look={}", jiff::Timestamp::now()))
}

fn store(cluster: &Cluster, rules: &str) -> Result<()> {
    let data = json!({"rules.yaml": rules});
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jmx"}, "data": data});
    run("kubectl", &["apply", "--server-side", "-n", &cluster.namespace, "-f", "-"], &config_map.to_string())?;
    look_again(cluster)
}

fn page(cluster: &Cluster) -> Result<String> {
    let url = format!("http://{ONLY_POD}.demo-nodes.{}.svc:9404/metrics", cluster.namespace);
    let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30)).build()?;
    block_on(async { Ok(http.get(url).send().await?.error_for_status()?.text().await?) })
}

fn serves(cluster: &Cluster, series: &str, not: &str) -> Result<()> {
    eventually(&format!("the node serves {series}"), || {
        let page = page(cluster)?;
        ensure!(page.contains(series) && !page.contains(not), "it is missing, or {not} is there");
        Ok(())
    })
}

fn is_refused(cluster: &Cluster, words: &str) -> Result<()> {
    eventually("the rules are refused", || {
        let refusal = cluster.condition("Stalled")?;
        ensure!(refusal.contains("spec.metrics.rulesFrom") && refusal.contains(words), "{refusal}");
        Ok(())
    })
}

fn has_failed_to_reload(cluster: &Cluster) -> Result<()> {
    eventually("the exporter has refused the rules", || {
        let page = page(cluster)?;
        let failures = page.lines().find_map(|line| line.strip_prefix("jmx_config_reload_failure_total "));
        ensure!(failures.is_some_and(|count| count != "0.0"), "it counts {failures:?} failures");
        Ok(())
    })
}

pub fn they_change_live_and_bad_ones_stop_no_node() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["metrics"] = json!({"rulesFrom": {"name": "jmx", "key": "rules.yaml"}});
    let cluster = Cluster::apply("metric-rules", &manifest)?;
    is_refused(&cluster, "there is no ConfigMap jmx")?;
    store(&cluster, &rule(LEADERS, "first_leaders"))?;
    cluster.ready()?;
    serves(&cluster, "first_leaders", BUILT_IN)?;

    let before = cluster.processes()?;
    store(&cluster, &rule(LEADERS, "second_leaders"))?;
    serves(&cluster, "second_leaders", "first_leaders")?;
    // The exporter would end the JVM on reading this.
    store(&cluster, "hostPort: localhost:9999")?;
    is_refused(&cluster, "hostPort")?;
    serves(&cluster, "second_leaders", BUILT_IN)?;
    cluster.untouched_since(&before)?;

    // Without the user's ConfigMap, a new pod gets the rules that were last accepted.
    cluster.kubectl(&["delete", "configmap", "jmx"])?;
    look_again(&cluster)?;
    is_refused(&cluster, "there is no ConfigMap jmx")?;
    cluster.delete_pods(&[ONLY_POD])?;
    serves(&cluster, "second_leaders", BUILT_IN)?;

    // Only Java knows that it has no such class of characters. A server that started on this file would exit.
    store(&cluster, &rule(r"\p{Nonsense}", "third_leaders"))?;
    has_failed_to_reload(&cluster)?;
    serves(&cluster, "second_leaders", BUILT_IN)?;
    let before = cluster.processes()?;
    cluster.signal(ONLY_POD, "KILL")?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    has_failed_to_reload(&cluster)?;
    serves(&cluster, BUILT_IN, "second_leaders")?;

    let before = cluster.processes()?;
    store(&cluster, &rule(LEADERS, "third_leaders"))?;
    serves(&cluster, "third_leaders", BUILT_IN)?;
    cluster.untouched_since(&before)?;

    cluster.change(json!({"metrics": {"rulesFrom": null}}))?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    serves(&cluster, BUILT_IN, "third_leaders")
}
