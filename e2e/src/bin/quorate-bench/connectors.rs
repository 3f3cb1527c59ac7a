//! Many connectors on two workers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_e2e::audit::Audit;
use quorate_e2e::connect::{self, Connect, ticker_plugin};
use quorate_e2e::{block_on, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::batches::{create, ready};
use crate::{api, is_ready, sampling_memory, verdict};

const NAMESPACE: &str = "bench-connectors";
const KIND: &str = "KafkaConnector";
const CONNECTORS: usize = 200;
const SETTLING_SECONDS: u64 = 40;
/// Six resyncs of the connectors, and three of the workers.
const IDLE_SECONDS: u64 = 100;
const GIVE_UP: Duration = Duration::from_secs(1200);

pub fn measure() -> Result<bool> {
    let connect = Connect::named(NAMESPACE, "orders");
    run(&connect).inspect_err(|_| connect::report(&connect.workers))
}

fn run(connect: &Connect) -> Result<bool> {
    connect.kafka.apply_secured(&[])?;
    connect.start_workers(2, json!([ticker_plugin()?]))?;
    connect.workers.put_secret("values", &[("word", "from a Secret")])?;
    let (connectors, workers) = (api(NAMESPACE, KIND), connect.workers.processes()?);
    let all_are_ready = || -> Result<()> {
        let all = block_on(connectors.list(&Default::default()))?;
        let waiting = all.iter().find(|connector| !is_ready(connector));
        ensure!(waiting.is_none(), "{:#?}", waiting.map(|connector| &connector.data["status"]));
        Ok(())
    };

    let start = Instant::now();
    let (took, busy) = sampling_memory(|| {
        let spec = |name: &str| ticker(connect, name);
        let all = async {
            tokio::try_join!(create(&connectors, KIND, CONNECTORS, spec), ready(&connectors, CONNECTORS, start))
        };
        let outcome = block_on(async { tokio::time::timeout(GIVE_UP, all).await });
        Ok(outcome.with_context(|| format!("not all connectors were Ready within {GIVE_UP:?}"))??.1)
    })?;
    println!("{CONNECTORS} connectors Ready after {took:.1?}");
    let last = format!("n{}", CONNECTORS - 1);
    eventually("the last connector has written its Secret's value", || {
        ensure!(connect.ticks(&last)?.0.iter().any(|tick| tick.said == "from a Secret"), "it has not");
        Ok(())
    })?;
    eventually("all are Ready at once", all_are_ready)?;
    connect.workers.ready()?;
    // The cluster's status takes in the new topics only at its next resync.
    throughout(SETTLING_SECONDS, || Ok(()))?;

    let configs = connect.stored_configs()?.len();
    let (audit, lines, used) = (Audit::from_now()?, operator::log()?.lines().count(), operator::cpu_time()?);
    let ((), idle) = sampling_memory(|| throughout(IDLE_SECONDS, || Ok(())))?;
    let cpu = 100.0 * (operator::cpu_time()? - used).as_secs_f64() / IDLE_SECONDS as f64;
    let writes = audit.writes()?.into_iter().filter(|write| write.resource != "leases");
    let writes = writes.inspect(|write| println!("    {write:?}")).count();
    // Every request that changes a connector or Kafka is logged.
    let logged = operator::log()?.lines().skip(lines).inspect(|line| println!("    {line}")).count();
    let stored = connect.stored_configs()?.len() - configs;

    let quiet = writes + logged + stored == 0;
    println!("operator RSS, highest sample: {:.1} MiB; its CPU at rest: {cpu:.1}% of a core", busy.max(idle));
    println!(
        "in {IDLE_SECONDS} s at rest: {writes} writes to Kubernetes, {stored} to the config topic, {logged} lines logged (none: {})",
        verdict(quiet)
    );
    all_are_ready()?;
    connect.workers.untouched_since(&workers)?;
    Ok(quiet)
}

/// It has a topic, ACLs and a secret value of its own, and writes a record a minute.
fn ticker(connect: &Connect, name: &str) -> Value {
    let mut spec = connect.ticker(name);
    spec["config"]["interval.ms"] = json!(60_000);
    spec["configFrom"] = json!([{"key": "say", "secretKeyRef": {"name": "values", "key": "word"}}]);
    spec
}
