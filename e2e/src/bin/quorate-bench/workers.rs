//! How long a task of Kafka Connect stands still while its workers restart.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_e2e::connect::ticks::{longest_gap, now_millis};
use quorate_e2e::connect::{self, Connect, SINK, WORKERS, ticker_plugin};
use quorate_e2e::{Resource, eventually, records, throughout};
use serde_json::json;

use crate::verdict;

const PODS: [&str; 3] = ["pipes-connect-0", "pipes-connect-1", "pipes-connect-2"];
const SOURCE: &str = "source";
const SOURCE_TASKS: usize = 6;
/// The sink can decode none of its records, and so passes each on to this topic, where the broker notes the time.
const DEAD_LETTERS: &str = "dead-letters";
const ROLLS: u32 = 3;
const SETTLING_SECONDS: u64 = 15;
const IDLE_TARGET: Duration = Duration::from_secs(15);

pub fn measure() -> Result<bool> {
    let connect = Connect::named("bench-workers", "orders");
    start(&connect).and_then(|()| roll(&connect)).inspect_err(|_| connect::report(&connect.workers))
}

fn start(connect: &Connect) -> Result<()> {
    connect.kafka.apply_secured(&[])?;
    connect.start_workers(3, json!([ticker_plugin()?]))?;
    let mut source = connect.ticker(SOURCE);
    source["tasks"] = json!(SOURCE_TASKS);
    connect.apply(SOURCE, source)?.condition("Ready")?;
    connect.next_ticks(SOURCE, SOURCE_TASKS)?;

    let stamped = json!({"message.timestamp.type": "LogAppendTime"});
    let topic = json!({"cluster": {"name": connect.kafka.name}, "partitions": 1, "config": stamped});
    Resource::apply("KafkaTopic", &connect.kafka.namespace, DEAD_LETTERS, topic)?.condition("Ready")?;
    let config = json!({
        "topics": format!("ticks.{SOURCE}"),
        "errors.tolerance": "all",
        "errors.deadletterqueue.topic.name": DEAD_LETTERS,
    });
    connect
        .apply("sink", json!({"connect": {"name": WORKERS}, "class": SINK, "config": config}))?
        .condition("Ready")?;
    all_work(connect)?;
    throughout(SETTLING_SECONDS, || Ok(()))
}

/// When the sink has handled each record.
fn sink_times(connect: &Connect, since: i64) -> Result<Vec<i64>> {
    let records = records::read(&connect.kafka.as_admin()?, DEAD_LETTERS)?;
    Ok(records.into_iter().map(|record| record.millis).filter(|millis| *millis >= since).collect())
}

/// Waits until each task has handled another record, so that no pause is still open.
fn all_work(connect: &Connect) -> Result<()> {
    let now = now_millis();
    connect.next_ticks(SOURCE, SOURCE_TASKS)?;
    eventually("the sink handles a record", || sink_times(connect, now)?.pop().map(drop).context("it is idle"))
}

fn roll(connect: &Connect) -> Result<bool> {
    let (workers, since) = (&connect.workers, now_millis());
    all_work(connect)?;
    for round in 1..=ROLLS {
        let (before, start) = (workers.processes()?, Instant::now());
        // Nothing that a task does depends on it.
        workers.change(json!({"config": {"metrics.num.samples": 2 + round}}))?;
        workers.has_restarted(&before, &PODS)?;
        println!("    rolling restart {round} took {:.0?}", start.elapsed());
        throughout(SETTLING_SECONDS, || Ok(()))?;
        all_work(connect)?;
    }

    let ticks = connect.ticks(SOURCE)?.since(since);
    let starts = ticks.runs().len() - SOURCE_TASKS;
    ensure!(starts >= SOURCE_TASKS, "the source's tasks have started only {starts} times");
    let source = ticks.longest_gaps().into_values().max().context("there are no ticks")?;
    let sink = longest_gap(sink_times(connect, since)?);
    let met = source.max(sink) <= IDLE_TARGET;
    println!(
        "the longest idle time in {ROLLS} rolling restarts of {} workers: {source:.1?} for a source's task, {sink:.1?} for a sink's (at most {IDLE_TARGET:?}: {})",
        PODS.len(),
        verdict(met)
    );
    println!("    the source's {SOURCE_TASKS} tasks have started {starts} times");
    Ok(met)
}
