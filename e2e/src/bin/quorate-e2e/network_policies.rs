//! Who can reach which port, as pods see it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use quorate_e2e::shell::{clusterctl, kubectl, run};
use quorate_e2e::{Cluster, eventually, mesh, operator};
use serde_json::{Value, json};

use crate::shared::{self, ALLOWED};

const STRANGERS: &str = "strangers";

static LOADED: OnceLock<Result<String, String>> = OnceLock::new();

/// Fails unless a new pod with these labels reaches the `open` ones among `all`, and no other.
pub fn reaches(namespace: &str, labels: Value, all: &[&String], open: &[&String]) -> Result<()> {
    Cluster::create_namespace(namespace)?;
    LOADED
        .get_or_init(|| clusterctl(&["load-stand-in"]).map_err(|error| error.to_string()))
        .clone()
        .map_err(anyhow::Error::msg)?;
    let arguments = Vec::from_iter(["dial"].into_iter().chain(all.iter().map(|address| address.as_str())));
    let container = mesh::stand_in("dial", &arguments);
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "dial", "labels": labels},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    });
    eventually("the pod is created", || run("kubectl", &["create", "-n", namespace, "-f", "-"], &pod.to_string()))?;
    let reached = eventually("it has dialled", || {
        let pod: Value = serde_json::from_str(&kubectl(&["get", "pod", "dial", "-n", namespace, "-o", "json"])?)?;
        ensure!(pod["status"]["phase"] == "Succeeded", "{}", pod["status"]);
        let ended = &pod["status"]["containerStatuses"][0]["state"]["terminated"];
        Ok(ended["message"].as_str().unwrap_or_default().to_owned())
    })?;
    kubectl(&["delete", "pod", "dial", "-n", namespace])?;
    let expected = BTreeSet::from_iter(open.iter().map(|address| address.as_str()));
    ensure!(BTreeSet::from_iter(reached.split_whitespace()) == expected, "from {namespace} it reaches {reached:?}");
    Ok(())
}

fn on_node(cluster: &Cluster, port: u16) -> String {
    format!("demo-node-0.demo-nodes.{}.svc:{port}", cluster.namespace)
}

pub fn strangers_reach_only_what_asks_who_they_are() -> Result<()> {
    let (secured, plain) = (shared::secured()?, shared::single()?);
    let [passwords, controller, replication] = [9093, 9090, 9091].map(|port| on_node(&secured, port));
    let [admin, canary] = ["admin-server", "canary"].map(|name| format!("demo-{name}.{}.svc:8080", secured.namespace));
    let (anonymous, bootstrap) = (on_node(&plain, 9092), plain.bootstrap()?);
    let all = [&passwords, &controller, &replication, &admin, &canary, &anonymous, &bootstrap];
    reaches(STRANGERS, json!({}), &all, &[&passwords])?;
    reaches(ALLOWED, json!({}), &all, &[&passwords, &admin])?;
    reaches(&secured.namespace, json!({}), &all, &[&passwords, &admin, &canary])?;
    reaches(&plain.namespace, json!({}), &all, &[&passwords, &anonymous, &bootstrap])
}

pub fn metrics_jmx_and_a_listener_that_is_being_secured_open_only_as_asked() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["metrics"] =
        json!({"networkPolicyPeers": [{"namespaceSelector": {}, "podSelector": {"matchLabels": {"role": "scraper"}}}]});
    manifest["spec"]["pools"][0]["pod"] = json!({"env": [{"name": "JMX_PORT", "value": "9999"}]});
    let cluster = Cluster::create("guarded", &manifest)?;
    let [listener, metrics, jmx] = [9092, 9404, 9999].map(|port| on_node(&cluster, port));
    let all = [&listener, &metrics, &jmx];
    reaches(STRANGERS, json!({"role": "scraper"}), &all, &[&metrics])?;
    reaches(&cluster.namespace, json!({}), &all, &[&listener, &metrics])?;

    let own = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "jmx"},
        "spec": {"podSelector": {"matchLabels": {"quorate.dev/cluster": "demo"}}, "ingress": [{"ports": [{"port": 9999}]}]},
    });
    run("kubectl", &["apply", "-n", &cluster.namespace, "-f", "-"], &own.to_string())?;
    let secured = json!([{"name": "plain", "port": 9092, "authentication": {"type": "Scram"}}]);
    cluster.change(json!({"restarts": {"hold": true}, "listeners": secured}))?;
    cluster.blocker("Held")?;
    reaches(STRANGERS, json!({}), &all, &[&jmx])?;
    let mut exposed = secured.clone();
    exposed[0]["expose"] = json!({"type": "NodePort"});
    for (tls, words) in [(Value::Null, "expose.allowInsecure"), (json!({}), "still serves this port without")] {
        exposed[0]["tls"] = tls;
        cluster.edit(|resource| resource["spec"]["listeners"] = exposed.clone())?;
        let refusal = cluster.condition("Stalled")?;
        ensure!(refusal.contains(words), "{refusal}");
        ensure!(!cluster.kubectl(&["get", "services"])?.contains("NodePort"), "it is exposed");
    }
    cluster.change(json!({"listeners": secured}))?;
    cluster.change(json!({"restarts": null}))?;
    cluster.ready()?;
    operator::with(&[&format!("monitoring.namespaces={{{STRANGERS}}}")], || {
        eventually("the policy names the namespace", || {
            cluster.kubectl(&["get", "networkpolicy", "demo", "-o", "json"])?.find(STRANGERS).context("not yet")
        })?;
        let address = kubectl(&[
            "get",
            "pod",
            &operator::leader()?,
            "-n",
            operator::NAMESPACE,
            "-o",
            "jsonpath={.status.podIP}",
        ])?;
        let own_metrics = format!("{address}:8080");
        reaches(STRANGERS, json!({}), &[&listener, &metrics, &own_metrics], &[&listener, &metrics, &own_metrics])?;
        reaches(&cluster.namespace, json!({}), &[&metrics, &own_metrics], &[&metrics])
    })
}
