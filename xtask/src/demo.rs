//! Runs the smallest example, and sends a record through it.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cluster::{Cluster, DOMAIN};
use crate::process::{Checked, step};
use crate::{maven, paths};

const EXAMPLE: &str = "docs/examples/kafka-minimal.yaml";
const TOPIC: &str = "greetings";
const PATIENCE: Duration = Duration::from_secs(600);

pub fn run(cluster: &'static dyn Cluster) -> Result<()> {
    step(format!("Applying {EXAMPLE}"));
    cluster.client("kubectl")?.args(["apply", "--filename"]).arg(paths::root().join(EXAMPLE)).run()?;
    step("Waiting for Kafka to be ready");
    let demo = wait_until_ready(cluster)?;
    let version = demo["spec"]["version"].as_str();
    let bootstrap = format!("demo-bootstrap.default.svc.{DOMAIN}:9092");
    round_trip(cluster, version.context("no version")?, &bootstrap)?;
    println!(
        "
Kafka is ready at {bootstrap}. Try:

  cargo xtask run -- kubectl get kafkaclusters,pods
  cargo xtask run -- kubectl edit kafkacluster demo
  cargo xtask run -- kubectl events --for kafkacluster/demo
  cargo xtask logs demo-node-0
  cargo xtask run -- bash     # a shell in the cluster's network
  cargo xtask down"
    );
    Ok(())
}

fn wait_until_ready(cluster: &'static dyn Cluster) -> Result<Value> {
    let start = Instant::now();
    let mut shown = String::new();
    loop {
        let demo = get(cluster, &["kafkacluster", "demo"])?;
        let ready = condition(&demo, "Ready");
        if ready["status"] == "True" && ready["observedGeneration"] == demo["metadata"]["generation"] {
            return Ok(demo);
        }
        let pods = get(cluster, &["pods", "--selector=quorate.dev/cluster=demo"])?;
        let pods = pods["items"].as_array().map_or(&[][..], Vec::as_slice);
        let is_ready = |pod: &&Value| condition(pod, "Ready")["status"] == "True";
        let progress = format!(
            "{} of {} pods ready. {}",
            pods.iter().filter(is_ready).count(),
            pods.len(),
            ready["message"].as_str().unwrap_or_default()
        );
        if progress != shown {
            eprintln!("{:>5} s  {progress}", start.elapsed().as_secs());
            shown = progress;
        }
        ensure!(
            start.elapsed() < PATIENCE,
            "Kafka is still not ready: see `cargo xtask run -- kubectl describe kafkacluster demo` \
             and `cargo xtask logs demo-node-0`"
        );
        std::thread::sleep(Duration::from_secs(2));
    }
}

fn get(cluster: &'static dyn Cluster, what: &[&str]) -> Result<Value> {
    let mut kubectl = cluster.client("kubectl")?;
    let json = kubectl.args(["get", "--output=json"]).args(what).read()?;
    Ok(serde_json::from_str(&json)?)
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let conditions = object["status"]["conditions"].as_array();
    let found = conditions.and_then(|all| all.iter().find(|each| each["type"] == kind));
    found.unwrap_or(&Value::Null)
}

fn round_trip(cluster: &'static dyn Cluster, version: &str, bootstrap: &str) -> Result<()> {
    let jars = maven::KAFKA.jars(version)?.join("*");
    let tool = |class: &str| -> Result<Command> {
        let mut java = cluster.command("java")?;
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"])
            .arg(&jars)
            .arg(format!("org.apache.kafka.tools.{class}"))
            .args(["--bootstrap-server", bootstrap, "--topic", TOPIC]);
        Ok(java)
    };

    step("Producing a record");
    let record = format!("hello at {}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    let input = cluster.state().join("record");
    fs::write(&input, format!("{record}\n"))?;
    tool("TopicCommand")?.args(["--create", "--if-not-exists", "--partitions", "1"]).read()?;
    tool("ConsoleProducer")?.arg("--sync").stdin(File::open(input)?).read()?;

    step("Consuming it");
    // Earlier runs left records too, so read until the topic falls silent.
    let records = tool("consumer.ConsoleConsumer")?
        .args(["--partition", "0", "--offset", "earliest"])
        .args(["--timeout-ms", "5000"])
        .read()?;
    ensure!(records.lines().any(|line| line == record), "`{record}` did not come back. The consumer said:\n{records}");
    eprintln!("    {record}");
    Ok(())
}
