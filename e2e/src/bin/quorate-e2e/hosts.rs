//! One node on each Kubernetes node.

use anyhow::{Context, Result, ensure};
use quorate_api::{Status, StatusReason};
use quorate_e2e::shell::kubectl;
use quorate_e2e::{Closed, Cluster, eventually, operator, throughout};
use serde_json::{Map, Value, json};

fn all_but(open: usize) -> Result<Closed> {
    let nodes =
        kubectl(&["get", "nodes", "-l", "topology.kubernetes.io/zone", "-o", "jsonpath={.items[*].metadata.name}"])?;
    Closed::cordoned(nodes.split_whitespace().skip(open).map(str::to_owned))
}

fn sharing(cluster: &Cluster) -> Result<String> {
    let warnings = cluster.status_as::<Status<Value, Map<_, _>>>()?.warnings;
    Ok(warnings.into_iter().find(|it| it.reason == StatusReason::SharedHost).context("no warning")?.message)
}

pub fn a_new_member_waits_for_a_machine_and_one_with_a_volume_never_does() -> Result<()> {
    let _closed = all_but(1)?;
    let spec = json!({"version": "3.9.4", "replicas": 3, "storage": {"size": "1Gi"}});
    let manifest =
        json!({"apiVersion": "quorate.dev/v1", "kind": "ZooKeeperEnsemble", "metadata": {"name": "zk"}, "spec": spec});
    let zk = Cluster::apply("laptop", &manifest)?;
    ensure!(zk.blocker("NoFreeHost")?.contains("sharedHosts: true"));
    let one_is_placed = || {
        let placed = zk.pods()?.into_iter().filter_map(|pod| pod.spec?.node_name).count();
        ensure!(placed == 1, "{placed} members were given the one machine");
        Ok(())
    };
    eventually("one member is placed", one_is_placed)?;
    throughout(3, one_is_placed)?;
    zk.change(json!({"sharedHosts": true}))?;
    zk.ready()?;
    ensure!(sharing(&zk).is_err(), "it warns of what was asked for");

    let before = zk.processes()?;
    zk.change(json!({"sharedHosts": null}))?;
    ensure!(eventually("it warns", || sharing(&zk))?.contains("zk-zookeeper-1, zk-zookeeper-2, zk-zookeeper-3"));
    zk.untouched_since(&before)?;

    // While a new member waits, the template has required anti-affinity. An old member recreated from it must still come back.
    zk.change(json!({"replicas": 4}))?;
    ensure!(zk.blocker("NoFreeHost")?.contains("zk-zookeeper-4"));
    operator::with(&["replicas=0"], || {
        zk.delete_pods(&["zk-zookeeper-2"])?;
        eventually("it cannot be scheduled", || {
            json!(zk.pod("zk-zookeeper-2")?.status).to_string().find("Unschedulable").context("not yet")
        })
    })?;
    eventually("the old member is back", || zk.pod_is_ready("zk-zookeeper-2"))?;
    ensure!(
        zk.pod("zk-zookeeper-4")?.spec.and_then(|spec| spec.node_name).is_none(),
        "the new member shares a machine"
    );
    zk.change(json!({"replicas": 3}))?;
    zk.ready()
}

pub fn brokers_are_kept_apart_across_pools() -> Result<()> {
    let closed = all_but(1)?;
    let mut manifest = Cluster::with_brokers(1)?;
    let more =
        json!({"name": "more", "roles": ["broker"], "replicas": 1, "firstNodeId": 200, "storage": {"size": "1Gi"}});
    manifest["spec"]["pools"].as_array_mut().context("no pools")?.push(more);
    let cluster = Cluster::apply("apart", &manifest)?;
    let waiting = cluster.blocker("NoFreeHost")?;
    ensure!(!waiting.contains("controller"), "{waiting}");
    drop(closed);
    cluster.ready()?;
    let hosts = cluster.hosts()?;
    ensure!(hosts.values().all(|pods| pods.iter().filter(|pod| !pod.contains("controller")).count() <= 1), "{hosts:?}");
    ensure!(sharing(&cluster).is_err(), "a controller and a broker may share a machine");
    Ok(())
}
