//! Life under a webhook that injects a proxy and rewrites what the operator asked for.

use anyhow::{Context, Result, ensure};
use quorate_e2e::audit::Audit;
use quorate_e2e::mesh::{self, INIT, Injector, PROXY, Placement, STATUS_PORT};
use quorate_e2e::shell::{clusterctl, kubectl, run, variable};
use quorate_e2e::{Cluster, Traffic, eventually, throughout};
use serde_json::{Value, json};

const POD: &str = "demo-node-0";
const SIDECAR: &str = "exporter";

pub fn a_classic_proxy_ahead_of_kafka_restarts_nothing() -> Result<()> {
    live_under("mesh-first", Placement::First)
}

pub fn a_classic_proxy_after_kafka_restarts_nothing() -> Result<()> {
    live_under("mesh-last", Placement::Last)
}

pub fn a_native_proxy_restarts_nothing() -> Result<()> {
    live_under("mesh-native", Placement::Native)
}

fn live_under(namespace: &str, placement: Placement) -> Result<()> {
    let _injector = Injector::start(namespace, placement)?;
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["pools"][0]["pod"] = json!({
        "annotations": {"prometheus.io/port": "8080", "kubectl.kubernetes.io/default-container": SIDECAR},
        "sidecars": [application(SIDECAR)],
    });
    let cluster = Cluster::create(namespace, &manifest)?;
    is_injected(&cluster, placement)?;
    let set: Value = serde_json::from_str(&cluster.kubectl(&["get", "statefulset", "demo-node", "-o", "json"])?)?;
    let image = &named(&set["spec"]["template"]["spec"]["containers"], SIDECAR)?["image"];
    ensure!(*image == mesh::mirrored(mesh::IMAGE), "the template has the image {image}");

    let before = cluster.processes()?;
    cluster.edit(|it| it["spec"]["pools"][0]["pod"]["annotations"]["example.com/team"] = json!("data"))?;
    eventually("a new annotation is on the pod", || {
        ensure!(json!(cluster.pod(POD)?)["metadata"]["annotations"]["example.com/team"] == "data", "it is not");
        Ok(())
    })?;
    comes_to_rest(&cluster)?;
    cluster.untouched_since(&before)?;
    ensure!(cluster.events("Restart")?.is_empty(), "a restart was ordered");
    let annotations = json!(cluster.pod(POD)?.metadata.annotations);
    let records_are_there = Traffic::start(&cluster)?.finish()?;

    let pod = rolls_once(&cluster, placement, |pod| pod["probes"] = json!({"readiness": {"periodSeconds": 3}}))?;
    let probe = &named(&pod["spec"]["containers"], "kafka")?["readinessProbe"];
    ensure!(probe["periodSeconds"] == 3, "the probe is {probe}");

    let pod = rolls_once(&cluster, placement, |pod| pod["sidecars"] = json!([]))?;
    ensure!(named(&pod["spec"]["containers"], SIDECAR).is_err(), "the sidecar is still there");
    records_are_there()?;
    comes_to_rest(&cluster)?;
    ensure!(json!(cluster.pod(POD)?)["metadata"]["uid"] == pod["metadata"]["uid"], "the pod was replaced again");

    for annotations in [&annotations, &pod["metadata"]["annotations"]] {
        ensure!(
            annotations["prometheus.io/port"] == STATUS_PORT.to_string().as_str()
                && annotations["kubectl.kubernetes.io/default-container"] == "kafka",
            "the operator took back what the webhook overwrote: {annotations:#}"
        );
    }
    Ok(())
}

fn application(name: &str) -> Value {
    let mut container = mesh::stand_in(name, &["app", "8080"]);
    container["readinessProbe"] = json!({"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5});
    container
}

fn named<'a>(list: &'a Value, name: &str) -> Result<&'a Value> {
    list.as_array().into_iter().flatten().find(|item| item["name"] == name).with_context(|| format!("no {name}"))
}

/// Returns the pod, in which no container has restarted.
fn is_injected(cluster: &Cluster, placement: Placement) -> Result<Value> {
    let pod = json!(cluster.pod(POD)?);
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let proxy = match placement {
        Placement::First => spec["containers"].get(0),
        Placement::Last => spec["containers"].as_array().and_then(|all| all.last()),
        Placement::Native => spec["initContainers"].get(1),
    };
    ensure!(proxy.is_some_and(|proxy| proxy["name"] == PROXY), "the proxy is not {placement:?}: {spec:#}");
    let kafka = named(&spec["containers"], "kafka")?;
    ensure!(kafka["readinessProbe"]["httpGet"]["port"] == STATUS_PORT, "the probe was not rewritten: {kafka:#}");

    let network = &named(&status["initContainerStatuses"], INIT)?["state"]["terminated"]["message"];
    let expected = if variable("QUORATE_BACKEND")? == "sandbox" { "cut off" } else { "connected" };
    ensure!(network == expected, "init containers were {network}");
    let lists = ["initContainerStatuses", "containerStatuses"].map(|list| status[list].as_array());
    ensure!(lists.into_iter().flatten().flatten().all(|it| it["restartCount"] == 0), "a restart: {status:#}");
    Ok(pod)
}

/// One last write may follow Ready. Each annotation triggers a reconcile, so a fight with the webhook would keep writing.
fn comes_to_rest(cluster: &Cluster) -> Result<()> {
    cluster.ready()?;
    eventually("the operator writes nothing in the namespace", || {
        let audit = Audit::from_now()?;
        throughout(10, || {
            cluster.annotate("kafkacluster/demo", &format!("example.com/look={}", jiff::Timestamp::now()))?;
            let mut writes = audit.writes()?;
            writes.retain(|write| write.namespace == cluster.namespace);
            ensure!(writes.is_empty(), "{writes:?}");
            Ok(())
        })
    })
}

/// Changes the pool's `pod` block, and returns the new pod.
fn rolls_once(cluster: &Cluster, placement: Placement, change: impl Fn(&mut Value)) -> Result<Value> {
    let (before, audit) = (cluster.processes()?, Audit::from_now()?);
    cluster.edit(|resource| change(&mut resource["spec"]["pools"][0]["pod"]))?;
    cluster.has_restarted(&before, &[POD])?;
    let mut deletions = audit.writes()?;
    deletions.retain(|it| it.namespace == cluster.namespace && it.resource == "pods" && it.verb == "delete");
    ensure!(deletions.len() == 1, "{deletions:?}");
    is_injected(cluster, placement)
}

/// What the scenario with a native proxy takes for granted of the kubelet, or of its stand-in.
pub fn a_native_sidecar_starts_first_and_stops_last() -> Result<()> {
    const NAMESPACE: &str = "mesh-order";
    let _injector = Injector::start(NAMESPACE, Placement::Native)?;
    let spec = json!({"restartPolicy": "Never", "containers": [application("app")]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec});
    run("kubectl", &["create", "-n", NAMESPACE, "-f", "-"], &pod.to_string())?;
    let status_once = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        eventually(what, || {
            let status = kubectl(&["get", "pod", "app", "-n", NAMESPACE, "-o", "jsonpath={.status}"])?;
            let status: Value = serde_json::from_str(&status)?;
            ensure!(holds(&status), "{status:#}");
            Ok(status)
        })
    };
    let proxy = |status: &Value| status["initContainerStatuses"][1].clone();
    let app = |status: &Value| status["containerStatuses"][0].clone();
    let signal = |container, signal| clusterctl(&["signal", "app", "-n", NAMESPACE, "-c", container, signal]);

    let status = status_once("the application is ready", &|status| app(status)["ready"] == true)?;
    let since = |it: Value| serde_json::from_value::<jiff::Timestamp>(it["state"]["running"]["startedAt"].clone());
    let lead = since(app(&status))?.duration_since(since(proxy(&status))?);
    ensure!(lead.as_secs() >= 1, "the application did not wait for the proxy's startup probe: {status:#}");

    signal(PROXY, "TERM")?;
    let is_back = |status: &Value| proxy(status)["restartCount"] == 1 && proxy(status)["ready"] == true;
    let status = status_once("the proxy is back", &is_back)?;
    ensure!(proxy(&status)["lastState"]["terminated"]["message"] == "stopped early", "{status:#}");

    // The finalizer keeps the last status readable.
    let finalize = |finalizers: Value| {
        let patch = json!({"metadata": {"finalizers": finalizers}}).to_string();
        kubectl(&["patch", "pod", "app", "-n", NAMESPACE, "--type=merge", "-p", &patch])
    };
    finalize(json!(["example.com/keep"]))?;
    let last = kubectl(&["delete", "pod", "app", "-n", NAMESPACE, "--wait=false"])
        .and_then(|_| status_once("the pod has ended", &|status| status["phase"] == "Succeeded"));
    finalize(Value::Null)?;
    let last = last?;
    ensure!(proxy(&last)["state"]["terminated"]["message"] == "stopped last", "{last:#}");
    Ok(())
}
