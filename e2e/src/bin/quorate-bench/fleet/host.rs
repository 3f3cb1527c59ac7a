//! A Kubernetes node with no kubelet. Each of its pods is reported ready, at the address of the fake Kafka.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use quorate_e2e::{client, is_ready};
use serde_json::{Value, json};

const NAME: &str = "bench-fleet";
const HOSTNAME: &str = "kubernetes.io/hostname";

/// The settings that put a pod here.
pub fn placement() -> Value {
    json!({"nodeSelector": {HOSTNAME: NAME}, "tolerations": [{"key": NAME, "operator": "Exists"}]})
}

/// Returns the address of the sandbox's own nodes, which this process shares.
pub async fn register() -> Result<IpAddr> {
    let nodes = Api::<Node>::all(client());
    let all = nodes.list(&ListParams::default()).await?;
    let addresses = all.into_iter().filter_map(|node| node.status?.addresses).flatten();
    let address = addresses.into_iter().find(|address| address.type_ == "InternalIP").context("no node")?;

    let room = json!({"cpu": "100000", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "100000"});
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": NAME, "labels": {HOSTNAME: NAME, "topology.kubernetes.io/zone": NAME}},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    nodes.patch(NAME, &PatchParams::apply(NAME), &Patch::Apply(node)).await?;
    // This also takes off the taint that admission gives a new node.
    let taints = json!({"spec": {"taints": [{"key": NAME, "effect": "NoSchedule"}]}});
    nodes.patch(NAME, &PatchParams::default(), &Patch::Merge(taints)).await?;
    Ok(address.address.parse()?)
}

/// Fails while it has pods.
pub async fn remove() -> Result<()> {
    let pods = Api::<Pod>::all(client()).list(&ListParams::default().fields(&here()).limit(1)).await?;
    ensure!(pods.items.is_empty(), "some are left");
    Ok(Api::<Node>::all(client()).delete(NAME, &DeleteParams::default()).await.map(drop)?)
}

fn here() -> String {
    format!("spec.nodeName={NAME}")
}

pub async fn run(address: IpAddr) {
    let events = watcher(Api::<Pod>::all(client()), watcher::Config::default().fields(&here())).default_backoff();
    let tend = |pod| async move {
        match tend(pod, address).await {
            Err(error) if !matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404) => {
                eprintln!("cannot tend a pod of the fleet: {error:#}");
            }
            _ => {}
        }
    };
    events.applied_objects().for_each_concurrent(8, tend).await;
}

async fn tend(pod: Result<Pod, watcher::Error>, address: IpAddr) -> Result<()> {
    let pod = pod?;
    let (pods, name) = (Api::<Pod>::namespaced(client(), &pod.namespace().context("no namespace")?), pod.name_any());
    if pod.metadata.deletion_timestamp.is_some() {
        pods.delete(&name, &DeleteParams::default().grace_period(0)).await?;
    } else if !is_ready(&pod) {
        let conditions = ["PodScheduled", "Ready"].map(|kind| json!({"type": kind, "status": "True"}));
        let server = json!({"name": "kafka", "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {}}});
        let status = json!({
            "phase": "Running",
            "podIP": address,
            "podIPs": [{"ip": address}],
            "conditions": conditions,
            "containerStatuses": [server],
        });
        pods.patch_status(&name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await?;
    }
    Ok(())
}
