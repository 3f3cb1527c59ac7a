//! What only a real kubelet, containerd and kube-proxy can show. These run in the guest, and no others do.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use quorate_e2e::shell::{kubectl, run};
use quorate_e2e::zookeeper::Ledger;
use quorate_e2e::{Admin, Cluster, Traffic, eventually};
use regex::Regex;
use serde_json::{Value, json};

use crate::shared::ONLY_POD;

const MEMBER: &str = "zk-zookeeper-1";

pub fn kafka_runs_confined_and_takes_a_live_key_and_a_restart() -> Result<()> {
    let labels = kubectl(&["get", "namespace", "quorate", "-o", "jsonpath={.metadata.labels}"])?;
    ensure!(labels.contains(r#""pod-security.kubernetes.io/enforce":"restricted""#), "{labels}");
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["pools"][0]["resources"] = json!({"limits": {"memory": "1Gi"}});
    manifest["spec"]["config"] = json!({"offsets.topic.num.partitions": 1});
    let cluster = timed("a start", || Cluster::create("kubelet-kafka", &manifest))?;
    is_confined(&cluster, ONLY_POD)?;
    owns_its_volume(&cluster, ONLY_POD, "/var/lib/kafka/data")?;
    let mode = exec(&cluster, ONLY_POD, &["stat", "-c", "%a", "/quorate/run/node.pem"])?;
    ensure!(mode == "600", "node.pem has mode {mode}");
    // The JVM unmaps an archive that does not fit its class path.
    exec(&cluster, ONLY_POD, &["grep", "-q", "/opt/kafka/kafka.jsa", "/proc/1/maps"])?;

    // The bootstrap address is a ClusterIP, so this goes through kube-proxy.
    let records_are_there = eventually("a record is acknowledged", || Traffic::start(&cluster))?.finish()?;
    let (before, admin) = (cluster.processes()?, Admin::new(&cluster)?);
    let set = |key: &str, value: &str| {
        cluster.change(json!({"config": {key: value}}))?;
        cluster.ready()?;
        eventually("Kafka has the value", || admin.in_effect(&[0], key, value))
    };
    timed("a live key", || set("log.cleaner.backoff.ms", "20000"))?;
    cluster.untouched_since(&before)?;
    report_has_in_its_log(&cluster, "log.cleaner.backoff.ms = 20000")?;

    timed("a restart", || set("queued.max.requests", "501"))?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    knows_its_own_name(&cluster, ONLY_POD, &format!("{ONLY_POD}.demo-nodes.{}.svc", cluster.namespace))?;
    records_are_there()
}

pub fn zookeeper_is_resized_and_runs_out_of_memory() -> Result<()> {
    let memory = |limit: &str| json!({"requests": {"memory": "256Mi"}, "limits": {"memory": limit}});
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    manifest["spec"] = json!({
        "version": manifest["spec"]["version"],
        "replicas": 1,
        "storage": {"size": "1Gi"},
        "heap": "128Mi",
        "resources": memory("512Mi"),
    });
    let zk = timed("a start", || Cluster::create("kubelet-zookeeper", &manifest))?;
    is_confined(&zk, MEMBER)?;
    owns_its_volume(&zk, MEMBER, "/data")?;
    knows_its_own_name(&zk, MEMBER, &zk.member_host(1))?;
    log_has_line_ends(&zk)?;
    let (before, mut ledger) = (zk.processes()?, Ledger::default());
    eventually("a write is acknowledged", || ledger.write(&zk.connection_string()?, 1))?;

    // No whole number of bytes.
    zk.change(json!({"resources": memory("1.2Gi")}))?;
    timed("a resize", || zk.ready())?;
    has_limit(&zk, 1228)?;
    zk.untouched_since(&before)?;

    // The page cache counts as in use.
    exec(&zk, MEMBER, &["dd", "if=/dev/zero", "of=/tmp/ballast", "bs=1M", "count=400"])?;
    zk.change(json!({"resources": memory("320Mi")}))?;
    timed("a refused resize", || {
        status_says(&zk, "the kubelet says: .*below current usage")?;
        zk.has_restarted(&before, &[MEMBER])
    })?;
    has_limit(&zk, 320)?;
    ledger.is_whole(&zk)?;

    // Such a `heap` would be refused.
    let flags = json!({"name": "SERVER_JVMFLAGS", "value": "-Xms512m -Xmx512m -XX:+AlwaysPreTouch"});
    zk.change(json!({"pod": {"env": [flags]}}))?;
    timed("an out-of-memory kill", || status_says(&zk, "OOMKilled"))
}

/// Each step takes up to minutes.
fn timed<T>(what: &str, step: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let outcome = step().with_context(|| format!("during {what}"))?;
    println!("    {what}: {} s", start.elapsed().as_secs());
    Ok(outcome)
}

fn exec(cluster: &Cluster, pod: &str, command: &[&str]) -> Result<String> {
    Ok(cluster.kubectl(&[&["exec", pod, "--", "/bin/busybox"], command].concat())?.trim_end().to_owned())
}

fn is_confined(cluster: &Cluster, pod: &str) -> Result<()> {
    let status = exec(cluster, pod, &["cat", "/proc/1/status"])?;
    for line in ["Name:\tjava\n", "Uid:\t1000\t", "CapBnd:\t0000000000000000\n", "NoNewPrivs:\t1\n", "Seccomp:\t2\n"] {
        ensure!(status.contains(line), "no {line:?} in {status}");
    }
    Ok(())
}

/// The disk is root's until the kubelet applies `fsGroup`.
fn owns_its_volume(cluster: &Cluster, pod: &str, path: &str) -> Result<()> {
    let owners = exec(cluster, pod, &["stat", "-c", "%u:%g %a", path, &format!("{path}/lost+found")])?;
    ensure!(owners == "0:1000 2775\n0:1000 2770", "{owners}");
    Ok(())
}

fn knows_its_own_name(cluster: &Cluster, pod: &str, name: &str) -> Result<()> {
    let address = cluster.pod(pod)?.status.and_then(|status| status.pod_ip).context("the pod has no address")?;
    let hosts = exec(cluster, pod, &["cat", "/etc/hosts"])?;
    let mut lines = hosts.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    ensure!(lines.any(|words| words.first() == Some(&address.as_str()) && words.contains(&name)), "{hosts}");
    Ok(())
}

fn log_has_line_ends(zk: &Cluster) -> Result<()> {
    let (log, entry) = (zk.log(MEMBER)?, Regex::new(r"\[\d{4}-\d\d-\d\d [\d:,]+\] [A-Z]+ ")?);
    let entries = Vec::from_iter(log.lines().map(|line| entry.find_iter(line).count()).filter(|count| *count > 0));
    ensure!(entries.len() > 10 && entries.iter().all(|count| *count == 1), "{log}");
    Ok(())
}

fn report_has_in_its_log(cluster: &Cluster, text: &str) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let file = directory.path().join("report.tar.gz").display().to_string();
    cluster.plugin("report", &["--to", &file])?;
    let log = run("tar", &["-xzOf", &file, "--wildcards", &format!("*logs/{ONLY_POD}/kafka.log")], "")?;
    ensure!(log.contains(text), "none of its {} lines has {text:?}", log.lines().count());
    Ok(())
}

/// As the kernel has it, in whole mebibytes.
fn has_limit(zk: &Cluster, mebibytes: u64) -> Result<()> {
    let bytes: u64 = exec(zk, MEMBER, &["cat", "/sys/fs/cgroup/memory.max"])?.parse()?;
    ensure!(bytes >> 20 == mebibytes, "the limit is {bytes} bytes, not {mebibytes}Mi");
    Ok(())
}

fn status_says(cluster: &Cluster, pattern: &str) -> Result<()> {
    let pattern = Regex::new(pattern)?;
    let message = eventually(&format!("a blocker says {pattern}"), || {
        let status: Value = cluster.status_as()?;
        let mut messages = status["blockers"].as_array().into_iter().flatten().filter_map(|it| it["message"].as_str());
        messages.find(|message| pattern.is_match(message)).map(str::to_owned).with_context(|| format!("{status:#}"))
    })?;
    println!("    status: {message}");
    Ok(())
}
