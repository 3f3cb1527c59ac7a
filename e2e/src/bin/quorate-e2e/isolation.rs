//! One bad resource delays no other.

use anyhow::{Context, Result, ensure};
use quorate_e2e::audit::Audit;
use quorate_e2e::shell::{kubectl, run};
use quorate_e2e::{Cluster, Resource, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::shared::{self, ONLY_POD};
use crate::topics::{says, topic};

/// A time that the API server takes, and that is past the end of Quorate's calendar.
const UNREADABLE_TIME: &str = "9999-12-31T23:59:59Z";

pub fn a_hung_cluster_and_unreadable_resources_delay_no_other() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    // It stays Ready, so the operator goes on asking it.
    manifest["spec"]["pools"][0]["pod"] = json!({"probes": {"readiness": {"failureThreshold": 100_000}}});
    let hung = Cluster::apply("hung", &manifest)?;
    let well = shared::single()?;
    hung.ready()?;
    let before = hung.processes()?;

    manifest["spec"]["pools"][0]["pod"] = json!({"probes": {"readiness": {"tcpSocket": {"port": 99_999_999_999_i64}}}});
    let bad_spec = Resource::apply("KafkaCluster", "hung", "bad-spec", manifest["spec"].take())?;
    let mut paused = Cluster::single_node()?["spec"].take();
    paused["paused"] = json!(true);
    let bad_status = Resource::apply("KafkaCluster", "hung", "bad-status", paused)?;
    let set_time = |time: Option<&str>| {
        let patch = json!({"status": {"roll": {"lastWaveEnded": time}}}).to_string();
        hung.kubectl(&["patch", "kafkacluster", "bad-status", "--subresource=status", "--type=merge", "-p", &patch])
    };
    set_time(Some(UNREADABLE_TIME))?;
    says(&bad_spec, "Stalled", "spec.pools[0].pod.probes.readiness")?;
    says(&bad_status, "Stalled", "roll.lastWaveEnded")?;
    ensure!(bad_status.status::<Value>()?["roll"]["lastWaveEnded"] == UNREADABLE_TIME, "the record was dropped");

    hung.signal(ONLY_POD, "STOP")?;
    hung.blocker("NotObserved")?;
    let stuck = topic(&hung, "stuck", json!({"partitions": 1}))?;
    // This checks order, not time: if reconciles ran one at a time, the hung cluster's would end before the third change.
    let mut edits = 0;
    let mut edit = |cluster: &Cluster| {
        edits += 1;
        cluster.edit(|resource| resource["spec"]["restarts"] = json!({"maxParallel": edits}))
    };
    eventually("one cluster takes three changes while the other takes none", || {
        edit(&hung)?;
        (0..3).try_for_each(|_| edit(&well).and_then(|()| well.ready()))?;
        ensure!(hung.status().is_err(), "the hung cluster's reconcile ended first");
        Ok(())
    })?;
    let made = topic(&well, "made", json!({"partitions": 1}))?;
    made.condition("Ready")?;
    made.delete()?;
    well.change(json!({"restarts": null}))?;

    hung.signal(ONLY_POD, "CONT")?;
    set_time(None)?;
    says(&bad_status, "Reconciling", "spec.paused is set")?;
    stuck.condition("Ready")?;
    stuck.delete()?;
    hung.ready()?;
    well.ready()?;
    hung.untouched_since(&before)
}

/// Sets what is limited to the given number.
type Fill = fn(&mut Value, usize);

pub fn the_api_server_takes_each_limit_and_no_more() -> Result<()> {
    let name: Fill = |resource, length| resource["metadata"]["name"] = json!("x".repeat(length));
    let replicas: Fill = |resource, count| resource["spec"]["replicas"] = json!(count);
    let keys: Fill = |resource, count| resource["spec"]["config"] = (0..count).map(|n| (format!("k{n}"), 1)).collect();
    let pools: Fill = |resource, count| {
        let mut pool = resource["spec"]["pools"][0].take();
        let next = |n: usize| {
            (pool["name"], pool["firstNodeId"], pool["replicas"]) =
                (json!(format!("p{n}")), json!(n * 1000), json!(1000));
            pool.clone()
        };
        resource["spec"]["pools"] = (0..count).map(next).collect();
    };
    let listeners: Fill = |resource, count| {
        resource["spec"]["listeners"] = (0..count).map(|n| json!({"name": format!("l{n}"), "port": 9100 + n})).collect()
    };
    let kafka = "kafka-minimal.yaml";
    let cases: [(&str, Fill, usize, &str); 11] = [
        (kafka, pools, 20, "at most 20"),
        (kafka, |resource, count| resource["spec"]["pools"][0]["replicas"] = json!(count), 1000, "equal to 1000"),
        (kafka, listeners, 20, "at most 20"),
        (kafka, keys, 1000, "at most 1000"),
        (kafka, name, 51 - "node".len(), "51 characters"),
        ("zookeeper.yaml", replicas, 15, "at most 15"),
        ("zookeeper.yaml", keys, 1000, "at most 1000"),
        ("zookeeper.yaml", name, 42, "at most 42"),
        ("solr.yaml", replicas, 1000, "equal to 1000"),
        ("solr.yaml", name, 38, "at most 38"),
        ("user-scram.yaml", name, 63, "63"),
    ];
    for (example, fill, most, words) in cases {
        let check = |count| {
            let mut manifest = Cluster::example(example)?;
            fill(&mut manifest, count);
            run("kubectl", &["create", "--dry-run=server", "-n", "kube-public", "-f", "-"], &manifest.to_string())
        };
        check(most)?;
        let error = check(most + 1).err().with_context(|| format!("{example} took more than {most}"))?.to_string();
        ensure!(error.contains(words), "{error}");
    }
    Ok(())
}

pub fn nineteen_thousand_nodes_do_not_cost_the_lease() -> Result<()> {
    Cluster::create_namespace("huge")?;
    // The sandbox could not bear the pods.
    kubectl(&["create", "quota", "nothing", "-n", "huge", "--hard=pods=0,persistentvolumeclaims=0"])?;
    let pool = |index: i32| {
        let (role, replicas) = if index == 0 { ("controller", 3) } else { ("broker", 1000) };
        json!({"name": format!("p{index}"), "roles": [role], "replicas": replicas, "firstNodeId": index * 1000, "storage": {"size": "1Gi"}})
    };
    let mut manifest = Cluster::single_node()?;
    (manifest["metadata"]["name"], manifest["spec"]["pools"]) = (json!("a"), (0..20).map(pool).collect());
    let operators = || {
        let fields = "jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}";
        kubectl(&["get", "pods", "-n", operator::NAMESPACE, "-o", fields])
    };
    let (before, audit, start) = (operators()?, Audit::from_now()?, std::time::Instant::now());
    let cluster = Cluster::apply("huge", &manifest)?;
    cluster.blocker("PodMissing")?;
    ensure!(cluster.status()?.nodes.len() == 19_003, "not every node is in the status");
    println!("    the first status took {} s", start.elapsed().as_secs());
    throughout(40, || (operators()? == before).then_some(()).context("the operator has restarted"))?;
    // A lease renewal is due every five seconds.
    let renewals = audit.writes()?.iter().filter(|write| write.resource == "leases").count();
    ensure!(renewals as u64 >= start.elapsed().as_secs() / 10, "{renewals} renewals in {:?}", start.elapsed());
    Ok(())
}
