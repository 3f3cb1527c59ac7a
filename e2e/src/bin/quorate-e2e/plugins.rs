//! `plugins` and `jvmOptions`, with an authorizer and a policy that real Kafka loads.

use anyhow::{Result, ensure};
use quorate_e2e::plugin_server::{PASSWORD, PluginServer, checksum};
use quorate_e2e::{Cluster, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::topics::{says, topic};

const ARCHIVE: &str = "house-rules.zip";
/// A shell, or a launcher that split it, would not leave it as it is.
const REFUSAL: &str = "no \"such\" topics; $(here) -Xmx1m";

/// Node 0 with both roles, and node 100 as a second broker.
pub fn two_nodes() -> Result<Value> {
    let mut manifest = Cluster::with_brokers(1)?;
    manifest["spec"]["pools"][0]["roles"] = json!(["controller", "broker"]);
    manifest["spec"]["listeners"] =
        json!([{"name": "tls", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}}]);
    Ok(manifest)
}

fn plugins(sha256: &str) -> Value {
    json!([{"name": "house-rules", "urlFrom": {"name": "urls", "key": "house-rules"}, "sha256": sha256}])
}

fn is_in_force(cluster: &Cluster) -> Result<()> {
    for node in [0, 100] {
        ensure!(cluster.log(&cluster.pod_of(node)?)?.contains("The house rules authorize"), "not on node {node}");
    }
    let forbidden = topic(cluster, "forbidden", json!({}))?;
    says(&forbidden, "Stalled", REFUSAL)?;
    forbidden.delete()
}

fn keeps_the_password_secret(cluster: &Cluster, pod: &str) -> Result<()> {
    let objects = cluster.kubectl(&["get", "kafkaclusters,configmaps,statefulsets,pods,events", "-o", "json"])?;
    for (place, text) in [("an object", objects), ("its log", cluster.log(pod)?), ("the operator", operator::log()?)] {
        ensure!(!text.contains(PASSWORD), "the URL's password is in {place}");
    }
    Ok(())
}

pub fn a_wrong_checksum_reaches_one_node_and_its_revert_needs_no_server() -> Result<()> {
    println!("starting two nodes with a plugin from a URL");
    let (server, right) = (PluginServer::start()?, checksum(ARCHIVE)?);
    let mut manifest = two_nodes()?;
    let spec = &mut manifest["spec"];
    spec["plugins"] = plugins(&right);
    spec["authorization"] = json!({"className": "HouseRules$Authorizer"});
    spec["config"] = json!({"create.topic.policy.class.name": "HouseRules$Policy"});
    spec["pools"][0]["jvmOptions"] = json!([format!("-Dhouse.refusal={REFUSAL}")]);
    // The Secret comes first, so that no node fails for the lack of it.
    let cluster = Cluster { kind: "KafkaCluster".into(), namespace: "plugins".into(), name: "demo".into() };
    Cluster::create_namespace(&cluster.namespace)?;
    cluster.put_secret("urls", &[("house-rules", &server.private_url(ARCHIVE))])?;
    Cluster::create(&cluster.namespace, &manifest)?;
    is_in_force(&cluster)?;

    println!("giving a wrong checksum");
    let before = cluster.processes()?;
    cluster.change(json!({"plugins": plugins(&"ab".repeat(32))}))?;
    let stalled = eventually("the status names the plugin", || {
        let stalled = cluster.condition("Stalled")?;
        ensure!(stalled.contains("spec.plugins[house-rules] cannot be installed: its checksum is wrong"), "{stalled}");
        Ok(stalled)
    })?;
    let down = cluster.restarted_since(&before)?;
    ensure!(matches!(&down[..], [pod] if stalled.contains(pod)) && stalled.contains(&right), "{down:?}: {stalled}");
    throughout(10, || {
        ensure!(cluster.restarted_since(&before)? == down, "the change spread");
        Ok(())
    })?;
    keeps_the_password_secret(&cluster, &down[0])?;

    println!("reverting it while the server and the Secret are away");
    drop(server);
    cluster.kubectl(&["delete", "secret", "urls"])?;
    cluster.change(json!({"plugins": plugins(&right)}))?;
    cluster.has_restarted(&before, &[&down[0]])?;
    is_in_force(&cluster)
}
