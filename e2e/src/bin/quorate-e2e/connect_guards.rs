//! Stages of the Connect scenario: what the workers and the operator must refuse.

use anyhow::{Context, Result, ensure};
use quorate_api::{ChangeAction, Effect};
use quorate_e2e::connect::{Connect, Console, TICKER, ticker_config};
use quorate_e2e::eventually;
use quorate_e2e::plugin::plan;
use serde_json::{Value, json};

use crate::connect::{PODS, STEADY, STEADY_TASKS, secret};
use crate::network_policies::reaches;
use crate::topics::says;

/// A ticker that a console makes, and that has no resource.
pub const BY_HAND: &str = "by-hand";
const VALUES: &str = "values";

/// `configFrom` for one setting, from a key of the Secret that [`put_values`] writes.
pub fn from_values(setting: &str, key: &str) -> Value {
    json!([{"key": setting, "secretKeyRef": {"name": VALUES, "key": key}}])
}

/// Its key `word` is secret, and is no number.
pub fn put_values(connect: &Connect) -> Result<()> {
    connect.workers.put_secret(VALUES, &[("word", &secret("word"))])
}

pub fn only_a_console_gets_in(connect: &Connect) -> Result<()> {
    let (workers, home) = (&connect.workers, connect.workers.namespace.as_str());
    let port = format!("{}.pipes-connect-nodes.{home}.svc:8083", PODS[0]);
    workers.change(json!({"console": null}))?;
    eventually("the port is closed to its own namespace", || reaches(home, json!({}), &[&port], &[]))?;

    workers.change(json!({"console": {}}))?;
    let console = eventually("the console has a certificate", || Console::new(workers))?;
    eventually("the port is open to its own namespace", || reaches(home, json!({}), &[&port], &[&port]))?;
    reaches("strangers", json!({}), &[&port], &[])?;

    // The second is Kafka's own super user, from another CA.
    for certificate in [None, Some(format!("{}-operator", connect.kafka.name))] {
        let answer = Console::presenting(workers, certificate.as_deref())?.connectors();
        let refusal = answer.err().with_context(|| format!("a client with {certificate:?} was let in"))?;
        ensure!(refusal.is::<reqwest::Error>(), "a client with {certificate:?} got an answer: {refusal:#}");
    }
    let connectors = console.connectors()?;
    ensure!(connectors.iter().any(|name| name == STEADY), "the console sees {connectors:?}");
    Ok(())
}

fn ticker_by_hand(more: Value) -> Value {
    let mut config = ticker_config(&format!("ticks.{BY_HAND}"));
    config["connector.class"] = json!(TICKER);
    for (key, value) in more.as_object().into_iter().flatten() {
        config[key] = value.clone();
    }
    config
}

/// Straight to the REST port, past the operator's own checks. It leaves [`BY_HAND`] running.
pub fn the_key_is_out_of_reach(connect: &Connect) -> Result<()> {
    let console = Console::new(&connect.workers)?;
    let file_connector = json!({
        "connector.class": "org.apache.kafka.connect.file.FileStreamSourceConnector",
        "file": "/quorate/run/worker.properties",
        "topic": format!("ticks.{BY_HAND}"),
    });
    let own_provider = ticker_by_hand(json!({
        "config.providers": "own",
        "config.providers.own.class": "org.apache.kafka.common.config.provider.DirectoryConfigProvider",
        "say": "${own:/quorate/tls:user.password}",
    }));
    let overriding = ticker_by_hand(json!({"producer.override.ssl.keystore.location": "/quorate/tls/user.p12"}));
    for (name, config, words) in [
        ("file", file_connector, "Failed to find any class"),
        ("own-provider", own_provider, "DirectoryConfigProvider is not allowed"),
        ("overriding", overriding, "policy does not allow"),
    ] {
        fails(&console, name, &config, words)?;
    }

    let placeholders = "${quorate:/quorate/run/worker.properties:sasl.jaas.config} \
        ${quorate:/quorate/connector-secrets/../run/worker.properties:sasl.jaas.config}";
    let refusal = console.put(BY_HAND, &ticker_by_hand(json!({"say": placeholders})))?;
    ensure!(refusal.is_none(), "{refusal:?}");
    connect.next_ticks(BY_HAND, 1)?;
    let ticks = connect.ticks(BY_HAND)?;
    ensure!(ticks.0.iter().all(|tick| tick.said == placeholders), "the workers' provider has read a file of theirs");
    Ok(())
}

/// The worker refuses the config with these words, or else the connector fails with them.
fn fails(console: &Console, name: &str, config: &Value, words: &str) -> Result<()> {
    if let Some(refusal) = console.put(name, config)? {
        ensure!(refusal.contains(words), "{name} is refused for something else: {refusal}");
        return Ok(());
    }
    eventually(&format!("{name} has failed with {words:?}"), || {
        let status = console.get(&format!("/connectors/{name}/status"))?.to_string();
        ensure!(status.contains(words), "{status}");
        Ok(())
    })?;
    console.delete(name)
}

fn planned(connect: &Connect, spec: Value) -> Result<Effect> {
    let metadata = json!({"name": "planned"});
    let manifest =
        json!({"apiVersion": "quorate.dev/v1", "kind": "KafkaConnector", "metadata": metadata, "spec": spec});
    plan(&connect.workers.namespace, &[], &manifest.to_string())?.0.pop().context("the plan is empty")
}

pub fn a_plan_resolves_nothing(connect: &Connect) -> Result<()> {
    put_values(connect)?;
    let before = connect.stored_configs()?;
    let mut inline = connect.ticker("planned");
    inline["config"]["interval.ms"] = json!("soon");
    eventually("a worker refuses a value that is written out", || {
        let effect = planned(connect, inline.clone())?;
        ensure!(effect.refusals.iter().any(|it| it.message.contains("spec.config[interval.ms]")), "{effect:?}");
        Ok(())
    })?;

    // The worker would refuse this value too, if it got to see it.
    let mut referring = connect.ticker("planned");
    referring["configFrom"] = from_values("interval.ms", "word");
    let effect = planned(connect, referring)?;
    let creates = effect.changes.iter().any(|change| change.action == ChangeAction::CreateConnector);
    let has_doubts = !(effect.refusals.is_empty() && effect.blockers.is_empty() && effect.warnings.is_empty());
    ensure!(creates && !has_doubts, "{effect:?}");
    ensure!(connect.stored_configs()? == before, "a plan has changed a connector");
    Ok(())
}

pub fn bad_connectors_are_refused(connect: &Connect, mark: &str) -> Result<()> {
    put_values(connect)?;
    let before = connect.stored_configs()?;
    let with = |name: &'static str, change: &dyn Fn(&mut Value)| {
        let mut spec = connect.ticker(name);
        change(&mut spec);
        connect.apply(name, spec)
    };
    let cases = [
        (
            with("no-class", &|spec| spec["class"] = json!("com.example.Missing"))?,
            "spec.class: the workers have no connector com.example.Missing",
        ),
        (
            with("no-number", &|spec| spec["config"]["interval.ms"] = json!("soon"))?,
            "spec.config[interval.ms]: Invalid value soon",
        ),
        (
            with("quoted", &|spec| spec["configFrom"] = from_values("interval.ms", "word"))?,
            "Invalid value <redacted> for configuration interval.ms",
        ),
        (
            with("no-key", &|spec| spec["configFrom"] = from_values("say", "absent"))?,
            "the Secret values has no key absent",
        ),
        (
            with("borrowing", &|spec| {
                spec["config"]["say"] = json!("${quorate:/quorate/connector-secrets/index:value}")
            })?,
            "that placeholder is Quorate's own",
        ),
    ];
    cases.iter().try_for_each(|(connector, words)| says(connector, "Stalled", words))?;
    connect.has_not_leaked(mark)?;
    ensure!(connect.stored_configs()? == before, "a refused config has reached the config topic");
    connect.connector(STEADY).condition("Ready")?;
    connect.next_ticks(STEADY, STEADY_TASKS)?;
    cases.iter().try_for_each(|(connector, _)| connector.delete())
}
