//! Real Solr on a real ensemble.

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Closed, Cluster, eventually, throughout};
use reqwest::Method;
use serde_json::json;

use crate::apps::{call, ensemble, get, logs, roll, status};
use crate::network_policies::reaches;

const CONFIG: &str = r#"<config><luceneMatchVersion>9.12</luceneMatchVersion>
<schemaFactory class="ClassicIndexSchemaFactory"/>
<updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
<requestHandler name="/select" class="solr.SearchHandler"/></config>"#;
const SCHEMA: &str = r#"<schema name="books" version="1.7"><uniqueKey>id</uniqueKey>
<fieldType name="string" class="solr.StrField"/><fieldType name="long" class="solr.LongPointField"/>
<field name="id" type="string"/><field name="_version_" type="long"/></schema>"#;

pub fn two_nodes(namespace: &str, home: &str) -> Result<Cluster> {
    let mut manifest = Cluster::example("solr.yaml")?;
    manifest["spec"]["replicas"] = json!(2);
    manifest["spec"]["zookeeper"]["ensemble"]["namespace"] = json!(home);
    Cluster::apply(namespace, &manifest)
}

fn url(app: &Cluster, path: &str) -> String {
    format!("http://catalog-solr.{}.svc:8983/solr/{path}", app.namespace)
}

/// The config set `books`. The sandbox's image has none.
pub fn upload_config(app: &Cluster) -> Result<()> {
    for (file, content) in [("solrconfig.xml", CONFIG), ("schema.xml", SCHEMA)] {
        let upload = url(app, &format!("admin/configs?action=UPLOAD&name=books&overwrite=true&filePath={file}"));
        eventually("the Service leads to Solr", || call(Method::POST, &upload, content))?;
    }
    Ok(())
}

/// Three documents, with a replica on each node.
pub fn create_books(app: &Cluster) -> Result<()> {
    upload_config(app)?;
    let create =
        "action=CREATE&name=books&numShards=1&replicationFactor=2&collection.configName=books&waitForFinalState=true";
    get(&url(app, &format!("admin/collections?{create}")))?;
    call(Method::POST, &url(app, "books/update?commit=true"), r#"[{"id": "a"}, {"id": "b"}, {"id": "c"}]"#).map(drop)
}

pub fn finds_the_books(app: &Cluster) -> Result<()> {
    let answer = get(&url(app, "books/select?q=*:*"))?;
    ensure!(answer["response"]["numFound"] == 3, "{answer}");
    Ok(())
}

/// Node 0 has a shard's only TLOG replica, and another shard has no replica at all.
fn a_pull_replica_is_no_spare_and_an_empty_shard_holds_no_restart(app: &Cluster) -> Result<()> {
    let collections = |query: &str| get(&url(app, &format!("admin/collections?{query}"))).map(drop);
    let add = |kind: &str, id: i32| {
        let node = format!("catalog-solr-{id}.catalog-solr-nodes.{}.svc:8983_solr", app.namespace);
        let replica = format!("collection=pulled&shard=shard1&type={kind}&node={node}");
        collections(&format!("action=ADDREPLICA&{replica}&waitForFinalState=true"))
    };
    collections("action=CREATE&name=pulled&numShards=2&createNodeSet=EMPTY&collection.configName=books")?;
    add("tlog", 0)?;
    add("pull", 1)?;
    app.change(json!({"restarts": {"unprotected": "Block"}}))?;
    app.ready()?;

    let before = app.processes()?;
    app.annotate("pod/catalog-solr-0", "quorate.dev/restart=1")?;
    let blocker = app.blocker("ShardUnprotected")?;
    ensure!(blocker.contains("pod catalog-solr-0 has the only replica of pulled/shard1"), "{blocker}");
    throughout(5, || app.untouched_since(&before))?;

    // Solr puts only one replica of a shard on a node. This keeps the leader.
    collections("action=DELETEREPLICA&collection=pulled&shard=shard1&count=1")?;
    // Straight to the node that stays, as the other restarts as soon as this replica is active.
    let node = format!("catalog-solr-1.catalog-solr-nodes.{}.svc:8983", app.namespace);
    let replica = format!("collection=pulled&shard=shard1&type=tlog&node={node}_solr");
    get(&format!("http://{node}/solr/admin/collections?action=ADDREPLICA&{replica}"))?;
    app.has_restarted(&before, &["catalog-solr-0"])?;
    eventually("the Service leads to Solr", || collections("action=LIST"))?;
    collections("action=DELETE&name=pulled")?;
    app.change(json!({"restarts": {"unprotected": null}}))?;
    app.ready()
}

pub fn it_waits_for_its_ensemble_and_answers_every_query_through_a_roll() -> Result<()> {
    let app = two_nodes("solr", "solr")?;
    app.blocker("EnsembleMissing")?;
    logs(&app, "catalog-solr-0", "waiting for ZooKeeper's address")?;
    let waiting = app.processes()?;
    ensemble("solr", &[])?.change(json!({"clientTls": {}}))?;
    app.ready()?;
    ensure!(app.restarted_since(&waiting)?.iter().all(|pod| pod != "catalog-solr-0"), "it crashed while it waited");

    let properties = get("http://catalog-solr-1.catalog-solr-nodes.solr.svc:8983/solr/admin/info/properties")?;
    let property = |name: &str| properties["system.properties"][name].as_str();
    ensure!(
        property("availability_zone").is_some()
            && property("availability_zone") == status(&app)?.nodes[1].zone.as_deref()
    );
    ensure!(property("solr.autoSoftCommit.maxTime") == Some("3000"), "the user's SOLR_OPTS are lost");
    ensure!(property("zkHost").is_some_and(|address| address.ends_with(":2181/catalog")), "{properties}");

    let api = "catalog-solr.solr.svc:8983".to_owned();
    let zookeeper = "zk-zookeeper-1.zk-zookeeper-nodes.solr.svc:2181".to_owned();
    reaches("solr", json!({}), &[&api, &zookeeper], &[&api])?;
    reaches("strangers", json!({}), &[&api, &zookeeper], &[])?;
    let mut probing = app.foresee(|app| app["spec"]["health"] = json!({"credentialsSecret": "someone-elses"}))?;
    // The changed fields only repeat what was asked.
    probing.fields.clear();
    ensure!(!json!(probing).to_string().contains("someone-elses"), "a preview looked for the Secret: {probing:?}");

    create_books(&app)?;
    roll(&app, || finds_the_books(&app))
}

pub fn it_outlasts_changes_to_its_ensemble_and_is_not_scaled_away_from_its_data() -> Result<()> {
    let ensemble = ensemble("solr-zk", &["solr-data"])?;
    let app = two_nodes("solr-data", "solr-zk")?;
    app.ready()?;
    create_books(&app)?;
    a_pull_replica_is_no_spare_and_an_empty_shard_holds_no_restart(&app)?;
    let before = app.processes()?;

    ensemble.change(json!({"replicas": 3}))?;
    ensemble.ready()?;
    app.annotate("statefulapp/catalog", "look=now")?;
    eventually("a new node would learn of all three members", || {
        let live = app.kubectl(&["get", "configmap", "catalog-solr-live", "-o", "jsonpath={.data}"])?;
        ensure!(live.contains("zk-zookeeper-3."), "{live}");
        Ok(())
    })?;

    ensemble.change(json!({"allowedNamespaces": null}))?;
    app.change(json!({"heap": "512Mi"}))?;
    app.blocker("EnsembleForbidden")?;
    throughout(5, || app.untouched_since(&before))?;
    app.change(json!({"heap": null}))?;
    ensemble.change(json!({"allowedNamespaces": ["solr-data"]}))?;

    app.change(json!({"replicas": 1}))?;
    let holds = app.blocker("HoldsData")?;
    ensure!(holds.contains("pod catalog-solr-1 still holds books/shard1"), "{holds}");
    throughout(5, || app.untouched_since(&before))?;

    let cluster = get(&url(&app, "admin/collections?action=CLUSTERSTATUS"))?;
    let replicas = cluster["cluster"]["collections"]["books"]["shards"]["shard1"]["replicas"].as_object();
    let on_leaver =
        replicas.into_iter().flatten().find(|(_, replica)| replica["node_name"].to_string().contains("solr-1."));
    let (replica, _) = on_leaver.context("node 1 has no replica")?;
    get(&url(
        &app,
        &format!("admin/collections?action=DELETEREPLICA&collection=books&shard=shard1&replica={replica}"),
    ))?;
    app.ready()?;
    ensure!(
        app.restarted_since(&before)? == ["catalog-solr-1"] && app.pods()?.len() == 1,
        "node 1 alone should have gone"
    );

    // The same ZooKeeper, as if it were run elsewhere.
    let before = app.processes()?;
    app.change(json!({"zookeeper": {"ensemble": null, "connectionString": ensemble.connection_string()?}}))?;
    app.has_restarted(&before, &["catalog-solr-0"])?;
    finds_the_books(&app)
}

pub fn it_is_drained_with_no_pause() -> Result<()> {
    let app = two_nodes("drained", "drained")?;
    ensemble("drained", &[])?;
    app.ready()?;
    create_books(&app)?;
    app.is_whole()?;
    ensure!(app.evict("catalog-solr-0")? && !app.evict("catalog-solr-1")?, "not just one of two replicas was evicted");
    app.drain_all()?;
    app.annotate("pod/catalog-solr-0", "quorate.dev/replace=true")?;
    ensure!(app.blocker("HoldsData")?.contains("books"));
    eventually("the books are found", || finds_the_books(&app))
}

pub fn replicas_are_placed_by_zone_with_no_further_step() -> Result<()> {
    let closed = Closed::cordoned(["node-b2", "node-c1", "node-c2"].map(str::to_owned))?;
    ensemble("solr-zones", &[])?;
    // Two nodes in one zone and one in another, which the default spread would not allow.
    let mut example = Cluster::example("solr.yaml")?;
    example["spec"]["pod"]["topologySpreadConstraints"] =
        json!([{"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]);
    let app = Cluster::create("solr-zones", &example)?;
    drop(closed);
    let alone = status(&app)?
        .nodes
        .into_iter()
        .find(|node| node.zone.as_deref() == Some("zone-b"))
        .context("no node in zone b")?;
    upload_config(&app)?;
    let create = "action=CREATE&name=zoned&numShards=4&replicationFactor=2&collection.configName=books";
    get(&url(&app, &format!("admin/collections?{create}")))?;
    let state = get(&url(&app, "admin/collections?action=CLUSTERSTATUS"))?;
    let shards = state["cluster"]["collections"]["zoned"]["shards"].as_object().context("no shards")?;
    ensure!(shards.len() == 4 && shards.values().all(|shard| shard.to_string().contains(&alone.pod)), "{shards:?}");

    app.change(json!({"zoneAwareness": null}))?;
    app.ready()?;
    let state = get(&url(&app, "admin/collections?action=CLUSTERSTATUS"))?;
    ensure!(!state["cluster"]["properties"].to_string().contains("placement"), "{state}");
    Ok(())
}
