//! The operator's pass over a real Kafka with many partitions, by its own log.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_clients::kafka::{NewTopic, TopicShape};
use quorate_e2e::{Admin, Cluster, block_on, eventually, operator};

use crate::{median_and_slowest, verdict};

const NAMESPACE: &str = "bench-partitions";
const FEW_TOPICS: usize = 10;
const TOPICS: usize = 1000;
const PER_TOPIC: i32 = 5;
const PASSES: usize = 15;
const TARGET: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
struct Pass {
    took: Duration,
    requests: usize,
}

pub fn measure() -> Result<bool> {
    operator::with(&["logLevel=quorate=trace", "resyncSeconds=1"], || {
        let cluster = Cluster::create(NAMESPACE, &Cluster::single_node()?)?;
        create(&cluster, 0..FEW_TOPICS)?;
        let few = most_requests(&next_passes(3)?)?;
        create(&cluster, FEW_TOPICS..TOPICS)?;
        let passes = next_passes(PASSES)?;
        // It is not Ready if it has failed to observe.
        cluster.is_whole()?;
        let (median, slowest) = median_and_slowest(passes.iter().map(|pass| pass.took).collect());
        let many = most_requests(&passes)?;

        let (fast, flat) = (median < TARGET, many <= few);
        println!(
            "a pass over {TOPICS} topics of {PER_TOPIC} partitions: median {median:.0?} (under {TARGET:?}: {}), slowest of {PASSES} {slowest:.0?}",
            verdict(fast)
        );
        println!(
            "requests to Kafka in a pass: {many}, and {few} with {FEW_TOPICS} topics (no more: {})",
            verdict(flat)
        );
        Ok(fast && flat)
    })
}

fn most_requests(passes: &[Pass]) -> Result<usize> {
    passes.iter().map(|pass| pass.requests).max().filter(|most| *most > 0).context("the log shows no request")
}

fn create(cluster: &Cluster, numbers: Range<usize>) -> Result<()> {
    let admin = Admin::new(cluster)?;
    let shape = TopicShape::Sized { partitions: Some(PER_TOPIC), replicas: None };
    // Small indexes, as each is a file that is mapped.
    let config = [("segment.index.bytes".to_owned(), "4096".to_owned())];
    let topic = |number| NewTopic { name: format!("n{number}"), shape, config: config.clone().into() };
    let topics: Vec<_> = numbers.clone().map(topic).collect();
    block_on(admin.broker()?.create_topics(&topics))?.into_iter().try_for_each(|created| created.map(drop))?;
    eventually("the broker has a log for every partition", || {
        let logs = block_on(admin.broker()?.describe_sizes())?.len();
        ensure!(logs == numbers.end * usize::try_from(PER_TOPIC)?, "it has {logs}");
        Ok(())
    })?;
    cluster.is_whole()
}

/// Those that begin after now.
fn next_passes(count: usize) -> Result<Vec<Pass>> {
    let skipped = logged_passes()?.len() + 1;
    eventually("the operator has logged its passes", || {
        std::thread::sleep(Duration::from_secs(2));
        Ok(logged_passes()?.get(skipped..skipped + count).context("there are too few")?.to_vec())
    })
}

fn logged_passes() -> Result<Vec<Pass>> {
    let (mut passes, mut requests) = (Vec::new(), 0);
    for line in operator::log()?.lines().filter(|line| line.contains(&format!("KafkaCluster/{NAMESPACE}/"))) {
        requests += usize::from(line.contains("asking Kafka"));
        if let Some((_, micros)) = line.split_once("the pass ended micros=") {
            passes.push(Pass { took: Duration::from_micros(micros.parse()?), requests: std::mem::take(&mut requests) });
        }
    }
    Ok(passes)
}
