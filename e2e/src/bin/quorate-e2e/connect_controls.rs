//! Stages of the Connect scenario: a connector's life, and what a person can do to it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_e2e::connect::ticks::now_millis;
use quorate_e2e::connect::{ADMIN, Connect, Console, TICKER, TICKER_IMAGE, WORKERS, ticker_config};
use quorate_e2e::shell::run;
use quorate_e2e::{Cluster, Resource, block_on, eventually, operator, plugin, throughout};
use quorate_node_spec::connect::placeholder_key;
use serde_json::{Value, json};

use crate::connect::{DRAIN, PODS, STEADY, STEADY_TASKS, secret};
use crate::connect_guards::{BY_HAND, from_values, put_values};
use crate::topics::{rejected, says};

const FRAGILE: &str = "fragile";
/// Long enough for the operator to notice, and to try twice.
const JAMMED_MILLIS: i64 = 45_000;
/// Two of the connectors' resyncs.
const QUIET_SECONDS: u64 = 35;

/// It leaves [`FRAGILE`] running.
pub fn a_failed_task_is_restarted(connect: &Connect, mark: &str) -> Result<()> {
    put_values(connect)?;
    let mut spec = connect.ticker(FRAGILE);
    spec["configFrom"] = from_values("say", "word");
    let fragile = connect.apply(FRAGILE, spec)?;
    let ticks = connect.next_ticks(FRAGILE, 1)?;
    ensure!(ticks.0.iter().all(|tick| tick.said == secret("word")), "the task has another value: {:?}", ticks.0);

    let until = now_millis() + JAMMED_MILLIS;
    fragile.edit(|resource| resource["spec"]["config"]["fail.until"] = json!(until.to_string()))?;
    eventually("the status has the task's failure, and its root cause", || {
        let status: Value = fragile.status()?;
        let task = &status["connectors"][0]["tasks"][0];
        let cause = task["cause"].as_str().unwrap_or_default();
        let is_explained = cause.contains("The ticker is jammed") && cause.contains("it cannot say <redacted>");
        ensure!(task["state"] == "Failed" && is_explained, "{status}");
        Ok(())
    })?;
    connect.has_not_leaked(mark)?;

    // Connect never restarts a task by itself.
    connect.next_ticks(FRAGILE, 1)?;
    fragile.condition("Ready")?;
    let count = fragile.status::<Value>()?["connectors"][0]["restarts"]["count"].as_u64();
    ensure!(matches!(count, Some(2..=5)), "it was restarted {count:?} times, which is no back-off from 10 s");
    let events = connect.workers.events("Restarting")?;
    ensure!(events.iter().any(|note| note.contains("The ticker is jammed")), "{events:?}");
    Ok(())
}

/// Neither a connector whose resource changes in other ways, nor one that has no resource.
pub fn nothing_is_restarted(connect: &Connect) -> Result<()> {
    let runs = || -> Result<_> {
        Ok([connect.next_ticks(STEADY, STEADY_TASKS)?.runs(), connect.next_ticks(BY_HAND, 1)?.runs()])
    };
    let (configs, before) = (connect.stored_configs()?, runs()?);
    operator::replace_pod()?;
    let steady = connect.connector(STEADY);
    steady.edit(|resource| {
        resource["spec"]["state"] = json!("Running");
        resource["spec"]["config"]["topic.creation.default.partitions"] = json!(1);
    })?;
    steady.condition("Ready")?;
    throughout(QUIET_SECONDS, || Ok(()))?;
    let written = Vec::from_iter(connect.stored_configs()?.into_iter().skip(configs.len()));
    ensure!(written.is_empty(), "the config topic got {written:?}");
    ensure!(runs()? == before, "a task has restarted");
    Ok(())
}

fn offsets(connect: &Connect, arguments: &[&str], input: &str) -> Result<Value> {
    let command = [&["quorate", "offsets"], arguments, &["-n", &connect.workers.namespace]].concat();
    Ok(serde_json::from_str::<Value>(&run("kubectl", &command, input)?)?["offsets"].take())
}

pub fn offsets_are_changed(connect: &Connect) -> Result<()> {
    eventually("the sink has committed offsets", || {
        let shown = offsets(connect, &["show", DRAIN], "")?;
        ensure!(shown[0]["offset"]["kafka_offset"].as_u64() > Some(0), "{shown}");
        Ok(())
    })?;

    let fragile = connect.connector(FRAGILE);
    let enter = |state: &str| {
        fragile.edit(|resource| resource["spec"]["state"] = json!(state))?;
        fragile.condition("Ready").map(drop)
    };
    let resumes_at = |sequence: u64| {
        let written = connect.ticks(FRAGILE)?.0.len();
        enter("Running")?;
        connect.next_ticks(FRAGILE, 1)?;
        let first = connect.ticks(FRAGILE)?.0.into_iter().nth(written).context("it has written nothing")?;
        ensure!(first.sequence == sequence, "it went on at {}, not {sequence}", first.sequence);
        Ok(())
    };
    enter("Running")?;
    rejected(offsets(connect, &["reset", FRAGILE], ""), "set spec.state to Stopped")?;

    enter("Stopped")?;
    let mut shown = eventually("the offset is that of the last record", || {
        let (shown, last) = (offsets(connect, &["show", FRAGILE], "")?, connect.ticks(FRAGILE)?.0.pop());
        let sequence = last.context("there is no record")?.sequence;
        ensure!(shown[0]["offset"]["sequence"] == sequence, "it is {shown}, not {sequence}");
        Ok(shown)
    })?;
    shown[0]["offset"]["sequence"] = json!(1_000_000);
    offsets(connect, &["set", FRAGILE, "-f", "-"], &json!({"offsets": shown}).to_string())?;
    resumes_at(1_000_001)?;

    enter("Stopped")?;
    offsets(connect, &["reset", FRAGILE], "")?;
    resumes_at(1)?;
    fragile.delete()
}

pub fn another_namespace_is_allowed(connect: &Connect) -> Result<()> {
    const VISITOR: &str = "visitor";
    let team = Cluster::named("KafkaConnector", "connect-team", VISITOR);
    connect.workers.change(json!({"allowedNamespaces": null}))?;
    Cluster::create_namespace(&team.namespace)?;
    // The workers' namespace has a Secret with the same name and key.
    team.put_secret("values", &[("word", "the team's own\n")])?;
    let mut spec = connect.ticker(VISITOR);
    spec["configFrom"] = from_values("say", "word");
    let visitor = Resource::apply(&team.kind, &team.namespace, VISITOR, spec)?;
    says(&visitor, "Stalled", "does not allow the namespace connect-team")?;
    let console = Console::new(&connect.workers)?;
    let exists = || anyhow::Ok(console.connectors()?.iter().any(|name| name == VISITOR));
    ensure!(!exists()?, "it was created");

    connect.workers.change(json!({"allowedNamespaces": [team.namespace]}))?;
    says(&visitor, "Stalled", "the workers' KafkaCluster connect/orders does not allow the namespace connect-team")?;
    connect.kafka.change(json!({"allowedNamespaces": [team.namespace]}))?;
    visitor.condition("Ready")?;
    let ticks = connect.next_ticks(VISITOR, 1)?;
    ensure!(ticks.0.iter().all(|tick| tick.said == "the team's own"), "{:?}", ticks.0);
    visitor.delete()?;
    eventually("the connector has gone with its resource", || (!exists()?).then_some(()).context("it exists"))
}

/// Kafka would leave the placeholder of a value that it cannot find, and the task would use that as its password.
pub fn a_lost_value_fails_its_task(connect: &Connect) -> Result<()> {
    const FORGETFUL: &str = "forgetful";
    let workers = &connect.workers;
    workers.put_secret(FORGETFUL, &[("word", &secret("lost"))])?;
    let mut spec = connect.ticker(FORGETFUL);
    spec["configFrom"] = json!([{"key": "say", "secretKeyRef": {"name": FORGETFUL, "key": "word"}}]);
    let forgetful = connect.apply(FORGETFUL, spec)?;
    connect.next_ticks(FORGETFUL, 1)?;

    workers.kubectl(&["delete", "secret", FORGETFUL])?;
    says(&forgetful, "Stalled", FORGETFUL)?;
    let console = Console::new(workers)?;
    let config = console.get(&format!("/connectors/{FORGETFUL}/config"))?;
    let key = config["say"].as_str().and_then(placeholder_key).context("it has no placeholder")?;
    let removal = json!({"data": {key: null}}).to_string();
    workers.kubectl(&["patch", "secret", "pipes-connect-secrets", "--type=merge", "-p", &removal])?;
    // Until the kubelet has removed the file, a restart succeeds.
    eventually("it fails to start", || {
        let request = now_millis().to_string();
        forgetful.edit(|resource| resource["metadata"]["annotations"] = json!({"quorate.dev/restart": request}))?;
        throughout(3, || Ok(()))?;
        // Connect leaves a task whose restart has failed as `RESTARTING`, and only logs why.
        let logs = PODS.into_iter().map(|pod| workers.log(pod)).collect::<Result<String>>()?;
        ensure!(logs.contains(&format!("Task '{FORGETFUL}-0' restart failed")), "it has started");
        let status = console.get(&format!("/connectors/{FORGETFUL}/status"))?;
        ensure!(status["tasks"][0]["state"] == "RESTARTING", "{status}");
        Ok(())
    })?;

    workers.put_secret(FORGETFUL, &[("word", &secret("found"))])?;
    eventually("it runs with the new value", || {
        ensure!(connect.next_ticks(FORGETFUL, 1)?.0.iter().all(|tick| tick.said == secret("found")), "not yet");
        Ok(())
    })?;
    let values = [secret("lost"), secret("found")];
    let ticks = connect.ticks(FORGETFUL)?;
    ensure!(ticks.0.iter().all(|tick| values.contains(&tick.said)), "it has run with another value: {:?}", ticks.0);
    forgetful.delete()
}

pub fn workers_are_watched(connect: &Connect) -> Result<()> {
    const LOGGER: &str = "org.apache.kafka.connect.runtime.WorkerSourceTask";
    let workers = &connect.workers;
    let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(30)).build()?;
    let metrics = |pod: &str| -> Result<String> {
        let url = format!("http://{pod}.pipes-connect-nodes.{}.svc:9404/metrics", workers.namespace);
        block_on(async { Ok(http.get(url).send().await?.error_for_status()?.text().await?) })
    };
    eventually("the metrics have each task's state", || {
        let pages = PODS.into_iter().map(metrics).collect::<Result<String>>()?;
        let states = Vec::from_iter(pages.lines().filter(|line| line.starts_with("kafka_connect_task_status{")));
        let is_steady = |line: &str| line.contains(r#"connector="steady""#) && line.contains(r#"status="running""#);
        ensure!(states.iter().filter(|line| is_steady(line)).count() == STEADY_TASKS, "{states:#?}");
        Ok(())
    })?;

    workers.change(json!({"logging": {"loggers": {LOGGER: "DEBUG"}}}))?;
    eventually("a worker logs at the new level", || {
        let logs = PODS.into_iter().map(|pod| workers.log(pod)).collect::<Result<String>>()?;
        ensure!(logs.lines().any(|line| line.contains(" DEBUG ") && line.contains(LOGGER)), "none does");
        Ok(())
    })?;
    workers.change(json!({"logging": null}))
}

/// Strimzi's manifests for the workers that run now, and for [`STEADY`].
fn strimzi_manifests(connect: &Connect) -> Result<String> {
    let (kafka, group) = (&connect.kafka, connect.group());
    let ca = json!({"secretName": format!("{}-ca-cert", kafka.name), "certificate": "ca.crt"});
    let password = json!({"secretName": ADMIN, "password": "password"});
    let workers = json!({
        "apiVersion": "kafka.strimzi.io/v1",
        "kind": "KafkaConnect",
        "metadata": {"name": "imported", "annotations": {"strimzi.io/use-connector-resources": "true"}},
        "spec": {
            "version": "4.3.1",
            "replicas": 1,
            "bootstrapServers": kafka.bootstrap()?,
            "tls": {"trustedCertificates": [ca]},
            "authentication": {"type": "scram-sha-512", "username": ADMIN, "passwordSecret": password},
            "groupId": group,
            "configStorageTopic": format!("{group}.configs"),
            "offsetStorageTopic": format!("{group}.offsets"),
            "statusStorageTopic": format!("{group}.status"),
            "plugins": [{"name": "ticker", "artifacts": [{"type": "image", "reference": TICKER_IMAGE}]}],
        },
    });
    let mut config = ticker_config("ticks.steady");
    config["say"] = json!("imported");
    let connector = json!({
        "apiVersion": "kafka.strimzi.io/v1",
        "kind": "KafkaConnector",
        "metadata": {"name": STEADY, "labels": {"strimzi.io/cluster": "imported"}},
        "spec": {"class": TICKER, "tasksMax": STEADY_TASKS, "config": config},
    });
    Ok(format!("{workers}\n---\n{connector}\n"))
}

/// The steps of docs/guides/moving-connect.md, in which Quorate's own workers play Strimzi's.
pub fn an_import_keeps_the_offsets(connect: &Connect) -> Result<()> {
    let workers = &connect.workers;
    let converted = plugin::ask(&["import", "-f", "-"], &strimzi_manifests(connect)?)?;
    ensure!(converted.exit == 0, "{}", converted.complaints);

    workers.kubectl(&["delete", "kafkaconnect", WORKERS, "--ignore-not-found"])?;
    eventually("the old workers have gone", || workers.pods()?.is_empty().then_some(()).context("they run"))?;
    workers.kubectl(&["delete", "kafkaconnectors", "--all", "--timeout=60s"])?;
    let written = connect.ticks(STEADY)?.0.len();

    run("kubectl", &["apply", "-n", &workers.namespace, "-f", "-"], &converted.output)?;
    connect.connector(STEADY).condition("Ready")?;
    eventually("the tasks have the imported config", || {
        ensure!(connect.next_ticks(STEADY, STEADY_TASKS)?.0.iter().all(|tick| tick.said == "imported"), "not yet");
        Ok(())
    })?;
    let start = connect.ticks(STEADY)?.0.into_iter().skip(written).find(|tick| tick.sequence == 1);
    ensure!(start.is_none(), "a task has started from the beginning: {start:?}");
    Ok(())
}
