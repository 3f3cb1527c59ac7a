//! Real OpenSearch.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Cluster, eventually, operator, throughout};
use reqwest::Method;
use serde_json::{Value, json};

use crate::apps::{call, get, logs, roll, status};

const DELAY: &str = "index.unassigned.node_left.delayed_timeout";

fn three_nodes(namespace: &str, example: &str) -> Result<Cluster> {
    let mut manifest = Cluster::example(example)?;
    // The disk is the host's, however full that is.
    let any_disk = json!({"name": "cluster.routing.allocation.disk.threshold_enabled", "value": "false"});
    manifest["spec"]["pod"]["env"].as_array_mut().into_iter().for_each(|env| env.push(any_disk.clone()));
    let app = Cluster::create(namespace, &manifest)?;
    eventually("the Service leads to a node", || get(&url(&app, "_cluster/health")))?;
    put(&app, "books", json!({"settings": {"number_of_shards": 3, "number_of_replicas": 1}}))?;
    get(&url(&app, "_cluster/health?wait_for_status=green&timeout=50s"))?;
    put(&app, "books/_doc/1?refresh=true", json!({"title": "a"}))?;
    Ok(app)
}

/// Each namespace's name starts with its system's.
fn url(app: &Cluster, path: &str) -> String {
    let system = app.namespace.split('-').next().unwrap_or_default();
    format!("http://logs-{system}.{}.svc:9200/{path}", app.namespace)
}

fn put(app: &Cluster, path: &str, body: Value) -> Result<()> {
    call(Method::PUT, &url(app, path), &body.to_string()).map(drop)
}

fn has_the_book(app: &Cluster) -> Result<()> {
    ensure!(get(&url(app, "books/_count"))?["count"] == 1, "the document is lost");
    Ok(())
}

/// Waits until the index has this delay, or none.
fn has_delay(app: &Cluster, index: &str, expected: Option<&str>) -> Result<()> {
    eventually(&format!("the delay of {index} is {expected:?}"), || {
        let answer = get(&url(app, &format!("{index}/_settings?flat_settings=true")))?;
        let settings = &answer[index]["settings"];
        ensure!(settings.is_object() && settings[DELAY].as_str() == expected, "{answer}");
        Ok(())
    })
}

fn is_settled(app: &Cluster) -> Result<()> {
    let settled = "_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true&timeout=20s";
    eventually("the cluster is green, and no shard moves", || get(&url(app, settled)))?;
    app.is_whole()
}

fn a_relocation_is_no_blocker(app: &Cluster) -> Result<()> {
    put(app, "moving", json!({"settings": {"number_of_shards": 1, "number_of_replicas": 1}}))?;
    put(app, "moving/_doc/1", json!({"title": "a"}))?;
    is_settled(app)?;
    call(Method::POST, &url(app, "moving/_flush"), "")?;
    let copies: Vec<Value> = serde_json::from_value(get(&url(app, "_cat/shards/moving?format=json&h=node"))?)?;
    let mut pods = (0..3).map(|id| format!("logs-opensearch-{id}"));
    let free = pods.find(|pod| copies.iter().all(|copy| copy["node"] != pod.as_str())).context("no node is free")?;
    let from = &copies.first().context("the shard has no copy")?["node"];

    // At this rate its few kilobytes take about a minute.
    let rate = |rate: Value| {
        put(app, "_cluster/settings", json!({"persistent": {"indices.recovery.max_bytes_per_sec": rate}}))
    };
    rate(json!("100b"))?;
    let command = json!({"move": {"index": "moving", "shard": 0, "from_node": from, "to_node": free}});
    call(Method::POST, &url(app, "_cluster/reroute"), &json!({"commands": [command]}).to_string())?;
    app.annotate("statefulapp/logs", "look=now")?;
    throughout(5, || {
        let (health, blockers) = (get(&url(app, "_cluster/health/moving"))?, status(app)?.blockers);
        ensure!(health["relocating_shards"] == 1 && blockers.is_empty(), "{health}, {blockers:?}");
        Ok(())
    })?;
    rate(Value::Null)?;
    is_settled(app)
}

pub fn replicas_wait_for_a_slow_restart_and_a_relocation_holds_nothing() -> Result<()> {
    let app = three_nodes("opensearch-delay", "opensearch.yaml")?;
    a_relocation_is_no_blocker(&app)?;
    put(&app, "own", json!({"settings": {DELAY: "20m"}}))?;
    // It would fail a request that named it, for the other indices too.
    put(&app, "locked", json!({}))?;
    put(&app, "locked/_settings", json!({"index.blocks.read_only": true}))?;
    is_settled(&app)?;
    has_delay(&app, "books", None)?;

    // The scout finds no Kubernetes node, and so stays away for longer than the default delay of a minute.
    app.change(json!({"pod": {"nodeSelector": {"quorate.dev/nowhere": "true"}}}))?;
    app.blocker("PodUnschedulable")?;
    has_delay(&app, "books", Some("601s"))?;
    has_delay(&app, "own", Some("20m"))?;
    operator::kill()?;
    let replicas_wait = || -> Result<()> {
        let health = get(&url(&app, "_cluster/health/books"))?;
        let is_waiting = health["unassigned_shards"].as_u64() > Some(0) && health["initializing_shards"] == 0;
        ensure!(health["status"] == "yellow" && is_waiting, "{health}");
        Ok(())
    };
    eventually("the cluster misses the scout's replicas", replicas_wait)?;
    throughout(75, replicas_wait)?;

    app.change(json!({"pod": {"nodeSelector": null}}))?;
    is_settled(&app)?;
    has_delay(&app, "books", None)?;
    has_delay(&app, "own", Some("20m"))?;
    has_the_book(&app)
}

pub fn each_node_has_its_zone_and_a_roll_never_turns_red() -> Result<()> {
    zones_and_roll("opensearch", "opensearch.yaml")
}

/// Elasticsearch's scenario runs this too.
pub fn zones_and_roll(namespace: &str, example: &str) -> Result<()> {
    let app = three_nodes(namespace, example)?;
    let attributes: Vec<Value> =
        serde_json::from_value(get(&url(&app, "_cat/nodeattrs?format=json&h=node,attr,value"))?)?;
    let nodes = status(&app)?.nodes;
    for node in &nodes {
        ensure!(attributes.contains(&json!({"node": node.pod, "attr": "zone", "value": node.zone})), "{attributes:?}");
    }
    ensure!(nodes.iter().map(|node| &node.zone).collect::<BTreeSet<_>>().len() == 3, "{nodes:?}");

    let was_delayed = AtomicBool::new(false);
    roll(&app, || {
        // A node that has just started has yet to learn the cluster's state, and says so with a 503 if that lasts.
        let health = get(&url(&app, "_cluster/health"))?;
        ensure!(health["status"] != "red", "{health}");
        let settings = get(&url(&app, "books/_settings?flat_settings=true")).unwrap_or_default();
        was_delayed.fetch_or(settings["books"]["settings"][DELAY] == "601s", Ordering::Relaxed);
        Ok(())
    })?;
    ensure!(was_delayed.into_inner(), "the replicas did not wait for their nodes");
    has_delay(&app, "books", None)?;
    has_the_book(&app)
}

pub fn it_shrinks_to_one_node_and_an_empty_disk_founds_nothing() -> Result<()> {
    let app = three_nodes("opensearch-shrink", "opensearch.yaml")?;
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
