//! Real OpenSearch.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use quorate_e2e::{Cluster, eventually, throughout};
use reqwest::Method;
use serde_json::{Value, json};

use crate::apps::{call, get, logs, roll, status};

fn three_nodes(namespace: &str) -> Result<Cluster> {
    let mut manifest = Cluster::example("opensearch.yaml")?;
    // The disk is the host's, however full that is.
    let any_disk = json!({"name": "cluster.routing.allocation.disk.threshold_enabled", "value": "false"});
    manifest["spec"]["pod"]["env"].as_array_mut().into_iter().for_each(|env| env.push(any_disk.clone()));
    let app = Cluster::create(namespace, &manifest)?;
    eventually("the Service leads to OpenSearch", || get(&url(&app, "")))?;
    put(&app, "books", json!({"settings": {"number_of_shards": 3, "number_of_replicas": 1}}))?;
    get(&url(&app, "_cluster/health?wait_for_status=green&timeout=50s"))?;
    put(&app, "books/_doc/1?refresh=true", json!({"title": "a"}))?;
    Ok(app)
}

fn url(app: &Cluster, path: &str) -> String {
    format!("http://logs-opensearch.{}.svc:9200/{path}", app.namespace)
}

fn put(app: &Cluster, path: &str, body: Value) -> Result<()> {
    call(Method::PUT, &url(app, path), &body.to_string()).map(drop)
}

fn has_the_book(app: &Cluster) -> Result<()> {
    ensure!(get(&url(app, "books/_count"))?["count"] == 1, "the document is lost");
    Ok(())
}

pub fn each_node_has_its_zone_and_a_roll_never_turns_red() -> Result<()> {
    let app = three_nodes("opensearch")?;
    let attributes: Vec<Value> =
        serde_json::from_value(get(&url(&app, "_cat/nodeattrs?format=json&h=node,attr,value"))?)?;
    let nodes = status(&app)?.nodes;
    for node in &nodes {
        ensure!(attributes.contains(&json!({"node": node.pod, "attr": "zone", "value": node.zone})), "{attributes:?}");
    }
    ensure!(nodes.iter().map(|node| &node.zone).collect::<BTreeSet<_>>().len() == 3, "{nodes:?}");

    roll(&app, || {
        // A node that has just started has yet to learn the cluster's state, and says so with a 503 if that lasts.
        let health = get(&url(&app, "_cluster/health"))?;
        ensure!(health["status"] != "red", "{health}");
        Ok(())
    })?;
    has_the_book(&app)
}

pub fn it_shrinks_to_one_node_and_an_empty_disk_founds_nothing() -> Result<()> {
    let app = three_nodes("opensearch-shrink")?;
    let before = app.processes()?;
    app.change(json!({"replicas": 1}))?;
    let holds = app.blocker("HoldsData")?;
    ensure!(holds.contains("still holds books/"), "{holds}");
    throughout(5, || app.untouched_since(&before))?;

    put(&app, "books/_settings", json!({"number_of_replicas": 0}))?;
    let away = json!({"cluster.routing.allocation.exclude._name": "logs-opensearch-1,logs-opensearch-2"});
    put(&app, "_cluster/settings", json!({"persistent": away}))?;
    app.ready()?;
    ensure!(app.restarted_since(&before)? == ["logs-opensearch-1", "logs-opensearch-2"]);
    eventually("the voting exclusions are cleared", || {
        let state = get(&url(&app, "_cluster/state/metadata"))?;
        ensure!(state["metadata"]["cluster_coordination"]["voting_config_exclusions"] == json!([]), "some are left");
        Ok(())
    })?;
    // Two of three voters went, and the one that is left still commits.
    put(&app, "more", json!({}))?;
    has_the_book(&app)?;

    app.lose_disk("logs-opensearch-0")?;
    // It says so once it has looked for a cluster in vain.
    logs(&app, "logs-opensearch-0", "[cluster.initial_cluster_manager_nodes] is empty on this node")
}
