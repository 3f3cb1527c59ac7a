//! Volumes and resources change under a running node.

use anyhow::{Result, ensure};
use quorate_e2e::shell::is_on_kind;
use quorate_e2e::{Cluster, Traffic, eventually, operator};
use serde_json::{Value, json};

use crate::shared::ONLY_POD;

/// Those of kind's local-path provisioner cannot.
fn volumes_can_grow() -> bool {
    !is_on_kind()
}

pub fn they_change_in_place_where_they_can() -> Result<()> {
    let resources = |cpu: &str, memory: &str| json!({"resources": {"requests": {"cpu": cpu, "memory": memory}}});
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["pools"][0]["resources"] = resources("1", "2Gi")["resources"].clone();
    manifest["spec"]["pools"][0]["heap"] = json!("512Mi");
    let cluster = Cluster::create("sizes", &manifest)?;
    let (traffic, before) = (Traffic::start(&cluster)?, cluster.processes()?);
    let read = |object: &str, path: &str| cluster.kubectl(&["get", object, "-o", &format!("jsonpath={{{path}}}")]);
    let becomes = |change: Value| cluster.change_pool(0, change).and_then(|()| cluster.ready());

    let sizes = if volumes_can_grow() { vec![("20Gi", "20Gi"), ("15Gi", "20Gi")] } else { Vec::new() };
    for (size, volume) in sizes {
        becomes(json!({"storage": {"size": size}}))?;
        ensure!(read("pvc/data-demo-node-0", ".status.capacity.storage")? == volume);
        eventually("a new PVC would get that size", || {
            ensure!(
                read("statefulset/demo-node", ".spec.volumeClaimTemplates[0].spec.resources.requests.storage")? == size
            );
            Ok(())
        })?;
    }

    let given = || read("pod/demo-node-0", ".status.containerStatuses[0].resources.requests");
    cluster.change_pool(0, resources("2", "3Gi"))?;
    operator::kill()?;
    cluster.ready()?;
    ensure!(given()? == r#"{"cpu":"2","memory":"3Gi"}"#, "{}", given()?);
    eventually("a recreated pod would get the same", || {
        ensure!(read("statefulset/demo-node", ".spec.template.spec.containers[0].resources.requests.cpu")? == "2");
        Ok(())
    })?;

    // No node has room for this, so only a restart could do it.
    cluster.change(json!({"restarts": {"hold": true}}))?;
    cluster.change_pool(0, resources("1000", "3Gi"))?;
    cluster.blocker("Held")?;
    ensure!(read("statefulset/demo-node", ".spec.template.spec.containers[0].resources.requests.cpu")? == "2");
    becomes(resources("2", "3Gi"))?;
    ensure!(
        read("pod/demo-node-0", ".spec.containers[0].resources.requests.cpu")? == "2",
        "the revert did not reach the pod"
    );
    cluster.untouched_since(&before)?;

    // Kubernetes cannot take a request away in place.
    cluster.change(json!({"restarts": null}))?;
    cluster.change_pool(0, json!({"resources": null}))?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    traffic.finish().map(drop)
}

pub fn memory_that_moves_the_heap_is_a_restart_and_cpu_is_not() -> Result<()> {
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    manifest["spec"]["resources"] = json!({"requests": {"cpu": "500m", "memory": "1Gi"}});
    let zk = Cluster::create("resized", &manifest)?;
    let (writer, before) = (quorate_e2e::zookeeper::Writer::start(&zk)?, zk.processes()?);
    let mut change = json!({"resources": {"requests": {"cpu": "700m"}}});
    if volumes_can_grow() {
        change["storage"] = json!({"size": "77Gi"});
    }
    zk.change(change)?;
    zk.ready()?;
    let given = zk.kubectl(&["get", "pods", "-o", "jsonpath={..containerStatuses[0].resources.requests.cpu}"])?;
    ensure!(given == "700m 700m 700m", "{given}");
    if volumes_can_grow() {
        let given = zk.kubectl(&["get", "pvc", "-o", "jsonpath={..capacity.storage}"])?;
        ensure!(given == "77Gi 77Gi 77Gi", "{given}");
    }
    // The heap that it has, and then more memory for the page cache.
    for change in [json!({"heap": "512Mi"}), json!({"resources": {"requests": {"memory": "1.2Gi"}}})] {
        zk.change(change)?;
        zk.ready()?;
    }
    zk.untouched_since(&before)?;
    zk.change(json!({"heap": null, "resources": {"requests": {"memory": "2Gi"}}}))?;
    zk.has_restarted(&before, &crate::zookeeper::PODS)?;
    writer.finish()
}
