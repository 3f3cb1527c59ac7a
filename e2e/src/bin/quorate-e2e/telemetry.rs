//! What Quorate and its servers say of themselves, as Prometheus and a collector of traces receive it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::lag::Groups;
use quorate_e2e::otlp::Receiver;
use quorate_e2e::prometheus::Prometheus;
use quorate_e2e::{Cluster, TOPIC, Traffic, eventually, operator};
use regex::Regex;
use serde_json::{Value, json};

use crate::{mirrors, shared};

const SECRET: &str = "not-for-any-trace";

/// Each `expr`, at any depth, for all resources.
fn expressions(value: &Value) -> Vec<String> {
    let inner: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    let own = value["expr"].as_str().map(|it| it.replace("$namespace", ".+").replace("$resource", ".+"));
    inner.into_iter().flat_map(expressions).chain(own).collect()
}

/// Each metric with its matchers.
fn selectors(expression: &str) -> Result<Vec<String>> {
    let bare = Regex::new(r"\b(by|ignoring|on) \([^)]*\)")?.replace_all(expression, "");
    let selector = Regex::new(r"[a-z]+(_[a-z0-9]+)+(\{[^}]*\}|\()?")?;
    Ok(selector.find_iter(&bare).map(|it| it.as_str().to_owned()).filter(|it| !it.ends_with('(')).collect())
}

pub fn prometheus_has_every_series_of_the_alerts_and_the_dashboard() -> Result<()> {
    let chart =
        operator::templates(&["--set=monitoring.podMonitors=true,monitoring.alerts=true,monitoring.dashboard=true"])?;
    let of = |kind: &str| Vec::from_iter(chart.iter().filter(|object| object["kind"] == kind));
    let rules = &of("PrometheusRule").first().context("no rules")?["spec"];
    let dashboard =
        of("ConfigMap").first().and_then(|it| it["data"]["quorate.json"].as_str()).context("no dashboard")?;
    let expressions = [expressions(rules), expressions(&serde_json::from_str(dashboard)?)].concat();

    let (mut kafka, mut zookeeper) = (Cluster::single_node()?, Cluster::example("zookeeper.yaml")?);
    (kafka["spec"]["metrics"], kafka["spec"]["canary"]) = (json!({}), json!({}));
    kafka["spec"]["exporter"] = json!({});
    (zookeeper["spec"]["metrics"], zookeeper["spec"]["replicas"]) = (json!({}), json!(1));
    let (kafka, zookeeper) = (Cluster::apply("watched", &kafka)?, Cluster::create("watched", &zookeeper)?);
    kafka.ready()?;
    let (prometheus, traffic) = (Prometheus::start(&of("PodMonitor"), rules)?, Traffic::start(&kafka)?);
    // Prometheus refuses a whole page if one label is not escaped.
    Groups::new(&kafka)?.commit("a \"quoted\"\\\ngroup", &[TOPIC], &[0])?;
    kafka.change(json!({"config": {"log.cleaner.backoff.ms": 19_000}}))?;
    zookeeper.change(json!({"restarts": {"hold": true}, "config": {"maxClientCnxns": 201}}))?;
    zookeeper.blocker("Held")?;
    let has = |selector: &str, is_right: fn(f64) -> bool| {
        eventually(&format!("{selector} is right"), || {
            let values = prometheus.query(&selector.replacen('{', r#"{resource_namespace="watched","#, 1))?;
            ensure!(matches!(values[..], [value] if is_right(value)), "it is {values:?}");
            Ok(())
        })
    };
    has(r#"quorate_blocked{reason="Held"}"#, |value| value == 1.0)?;
    has(r#"quorate_feature_in_use{feature="hold"}"#, |value| value == 1.0)?;
    zookeeper.change(json!({"restarts": null}))?;
    zookeeper.ready()?;
    has(r#"quorate_blocked_seconds_total{reason="Held"}"#, |seconds| seconds > 1.0)?;
    has(r#"quorate_restarts_total{resource="zk",reason="revision"}"#, |count| count == 1.0)?;
    has(r#"quorate_live_changes_total{resource="demo",change="settings"}"#, |count| count == 1.0)?;
    has(r#"quorate_restarts_avoided_total{resource="demo"}"#, |count| count == 1.0)?;
    has(r#"kafka_consumergroup_lag_sum{consumergroup="a \"quoted\"\\\ngroup"}"#, |lag| lag >= 1.0)?;
    has(r#"quorate_exporter_complete{resource="demo"}"#, |value| value == 1.0)?;

    let mut used = BTreeSet::new();
    for expression in &expressions {
        prometheus.query(expression)?;
        used.extend(selectors(expression)?);
    }
    // The scenario with a mirror looks for those.
    used.retain(|selector| !selector.starts_with(mirrors::SERIES));
    ensure!(used.len() > 25, "only {used:?} were found in the chart");
    eventually("every series exists", || {
        let missing = Vec::from_iter(used.iter().filter(|it| prometheus.query(it).is_ok_and(|found| found.is_empty())));
        ensure!(missing.is_empty() && prometheus.query("up == 0")?.is_empty(), "{missing:#?} are missing");
        Ok(())
    })?;
    println!("    {} selectors in {} expressions", used.len(), expressions.len());

    zookeeper.change(json!({"config": {"tickTime": "soon"}}))?;
    has(r#"ALERTS{alertname="QuorateStalled",resource="zk"}"#, |value| value == 1.0)?;
    let others = prometheus.query(r#"ALERTS{resource_namespace="watched",alertname!="QuorateStalled"}"#)?;
    ensure!(others.is_empty(), "{}", prometheus.api("alerts", &[])?);
    traffic.finish().map(drop)
}

pub fn spans_arrive_over_either_protocol_and_logs_are_json() -> Result<()> {
    let cluster = shared::single()?;
    cluster.change(json!({"config": {"my.plugin.note": SECRET}, "restarts": {"hold": true}}))?;
    for protocol in ["http/protobuf", "grpc"] {
        let receiver = Receiver::start()?;
        let address = if protocol == "grpc" { receiver.grpc } else { receiver.http };
        let settings = [
            "logFormat=json".to_owned(),
            format!("env[0].name=OTEL_EXPORTER_OTLP_ENDPOINT,env[0].value=http://{address}"),
            format!("env[1].name=OTEL_EXPORTER_OTLP_PROTOCOL,env[1].value={protocol}"),
            "env[2].name=OTEL_SERVICE_NAME,env[2].value=under-test".to_owned(),
        ];
        operator::with(&settings.each_ref().map(String::as_str), || {
            eventually("a reconcile has arrived with its calls", || {
                let received = receiver.received();
                let spans = Vec::from_iter(received.iter().flat_map(|it| &it.scope_spans).flat_map(|it| &it.spans));
                let mut reconciles =
                    spans.iter().filter(|it| format!("{:?}", it.attributes).contains("KafkaCluster/single/demo"));
                let reconcile = reconciles.find(|span| span.name == "reconcile").context("no reconcile")?;
                let calls = spans.iter().filter(|span| span.parent_span_id == reconcile.span_id);
                let calls = BTreeSet::from_iter(calls.map(|span| span.name.as_str()));
                ensure!(calls.is_superset(&["kubernetes GET", "kafka quorum", "kafka placement"].into()), "{calls:?}");
                let all = format!("{received:?}");
                ensure!(all.contains("under-test") && !all.contains(SECRET) && !all.contains("PRIVATE KEY"));
                Ok(())
            })?;
            let lines = operator::log()?.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
            ensure!(lines.iter().any(|line| line["message"] == "leading" && line["level"] == "INFO"), "{lines:?}");
            Ok(())
        })?;
    }
    cluster.change(json!({"config": {"my.plugin.note": null}, "restarts": null}))?;
    cluster.ready()
}
