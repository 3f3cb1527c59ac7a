//! The records of `xtask/java/TickerSource.java`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};
use rdkafka::ClientConfig;

use crate::records;

#[derive(Debug, Clone)]
pub struct Tick {
    pub task: u32,
    pub sequence: u64,
    /// New whenever the task starts.
    pub run: String,
    pub millis: i64,
    /// The connector's `say`, as the task got it.
    pub said: String,
}

impl Tick {
    fn parse(value: &str) -> Result<Self> {
        let [task, sequence, run, millis, said] = Vec::from_iter(value.splitn(5, ' '))[..] else {
            bail!("{value:?} is not a tick");
        };
        let (run, said) = (run.to_owned(), said.to_owned());
        Ok(Self { task: task.parse()?, sequence: sequence.parse()?, run, millis: millis.parse()?, said })
    }
}

/// Oldest first.
pub struct Ticks(pub Vec<Tick>);

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn longest_gap(mut millis: Vec<i64>) -> Duration {
    millis.sort_unstable();
    let gaps = millis.iter().zip(millis.iter().skip(1)).map(|(earlier, later)| later.abs_diff(*earlier));
    Duration::from_millis(gaps.max().unwrap_or_default())
}

impl Ticks {
    pub fn read(config: &ClientConfig, topic: &str) -> Result<Self> {
        records::read(config, topic)?.iter().map(|record| Tick::parse(&record.value)).collect::<Result<_>>().map(Self)
    }

    pub fn since(mut self, millis: i64) -> Self {
        self.0.retain(|tick| tick.millis >= millis);
        self
    }

    pub fn tasks(&self) -> BTreeSet<u32> {
        self.0.iter().map(|tick| tick.task).collect()
    }

    pub fn runs(&self) -> BTreeSet<String> {
        self.0.iter().map(|tick| tick.run.clone()).collect()
    }

    /// For each task, the longest time between two of its ticks.
    pub fn longest_gaps(&self) -> BTreeMap<u32, Duration> {
        let times = |task: u32| self.0.iter().filter(|tick| tick.task == task).map(|tick| tick.millis).collect();
        self.tasks().into_iter().map(|task| (task, longest_gap(times(task)))).collect()
    }
}

#[test]
fn a_gap_is_measured_within_one_task_and_across_its_runs() {
    let values = ["0 1 a 1000 ", "1 1 b 1100 two words", "1 2 b 4000 ", "0 1 c 9000 ", "1 3 b 6000 ", "0 2 c 9200 "];
    let ticks = Ticks(values.map(|value| Tick::parse(value).unwrap()).to_vec());
    assert_eq!(ticks.longest_gaps(), [(0, Duration::from_secs(8)), (1, Duration::from_millis(2900))].into());
    assert_eq!(ticks.0[1].said, "two words");
    assert_eq!(ticks.since(6000).runs(), ["b", "c"].map(str::to_owned).into());
}
