//! One bad resource delays no other.

use anyhow::{Context, Result, ensure};
use quorate_e2e::shell::run;
use quorate_e2e::{Cluster, Resource, eventually};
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
    // Judged by order, not by a clock: if passes took turns, the hung cluster's would come before the third.
    let mut edits = 0;
    let mut edit = |cluster: &Cluster| {
        edits += 1;
        cluster.edit(|resource| resource["spec"]["restarts"] = json!({"maxParallel": edits}))
    };
    eventually("one cluster takes three changes while the other takes none", || {
        edit(&hung)?;
        (0..3).try_for_each(|_| edit(&well).and_then(|()| well.ready()))?;
        ensure!(hung.status().is_err(), "the hung cluster's pass ended first");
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
