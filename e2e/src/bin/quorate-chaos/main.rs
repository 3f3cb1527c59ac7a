//! Random changes and faults on real servers, under writers. `docs/development.md` has the method.

mod changes;
mod faults;
mod journal;
mod servers;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use fastrand::Rng;
use quorate_e2e::zookeeper::{Ledger, Writer};
use quorate_e2e::{Cluster, Traffic, read_back, shell};

use crate::changes::Change;
use crate::faults::Fault;
use crate::journal::Journal;
use crate::servers::Servers;

#[derive(Parser)]
struct Flags {
    /// How long changes and faults go on.
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
    /// One round of short faults and cheap changes instead.
    #[arg(long, conflicts_with = "minutes")]
    brief: bool,
    /// It fixes the steps and their pauses, but not what the servers are doing at each. Default: a new one.
    #[arg(long)]
    seed: Option<u64>,
}

/// The ranges are in seconds.
struct Pace {
    changes: &'static [Change],
    /// From a change to the fault that disturbs it.
    lead: RangeInclusive<u64>,
    fault: RangeInclusive<u64>,
    /// From a fault to the next change.
    rest: RangeInclusive<u64>,
}

/// Faults fall on both sides of the servers' timeouts and of the operator's lease.
const LONG: Pace = Pace { changes: &Change::ALL, lead: 0..=12, fault: 5..=40, rest: 0..=25 };
const BRIEF: Pace = Pace { changes: &Change::CHEAP, lead: 0..=1, fault: 4..=6, rest: 0..=1 };

struct Run {
    servers: Servers,
    journal: Journal,
    rng: Rng,
    pace: Pace,
    /// Shuffled and used up in turn, so that no kind is left out for long.
    changes: Vec<Change>,
    records: BTreeSet<String>,
    refused_records: usize,
    znodes: Ledger,
}

impl Run {
    /// Each kind of fault once, or as many as there is time for. Then all must heal, with nothing lost.
    fn round(&mut self, number: u32, end: Option<Instant>) -> Result<()> {
        let (traffic, writer) = (Traffic::start(&self.servers.kafka)?, Writer::start(&self.servers.zookeeper)?);
        let mut faults = Fault::supported()?;
        self.rng.shuffle(&mut faults);
        for fault in faults.into_iter().take_while(|_| end.is_none_or(|end| Instant::now() < end)) {
            self.step(fault)?;
        }
        self.journal.note("waiting until all is Ready");
        self.servers.settle(number)?;

        for outcome in traffic.stop()? {
            match outcome {
                Ok(record) => drop(self.records.insert(record)),
                Err(_) => self.refused_records += 1,
            }
        }
        self.znodes.merge(writer.stop()?);
        read_back(&self.servers.kafka, self.records.clone())?;
        self.znodes.is_whole(&self.servers.zookeeper)?;
        self.journal.note(&format!(
            "round {number}: all is Ready. Read back so far: {} Kafka records ({} more were not acknowledged), {} znodes",
            self.records.len(),
            self.refused_records,
            self.znodes.count()
        ));
        Ok(())
    }

    fn step(&mut self, fault: Fault) -> Result<()> {
        if self.changes.is_empty() {
            self.changes = self.pace.changes.to_vec();
            self.rng.shuffle(&mut self.changes);
        }
        let change = self.changes.pop().context("there are no changes")?;
        let [lead, length, rest] = [&self.pace.lead, &self.pace.fault, &self.pace.rest]
            .map(|range| Duration::from_secs(self.rng.u64(range.clone())));
        // Forked, since how much a step draws depends on the pods that it finds.
        self.journal.step(change, || change.make(&mut self.servers, &mut self.rng.fork()))?;
        sleep(lead);
        self.journal.step(fault, || fault.inflict(&self.servers, &mut self.rng.fork(), length))?;
        sleep(rest);
        Ok(())
    }

    fn rounds(&mut self, end: Option<Instant>) -> Result<()> {
        for number in 1.. {
            self.round(number, end)?;
            if end.is_none_or(|end| Instant::now() >= end) {
                break;
            }
            faults::forgive_the_operator()?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let seed = flags.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let journal = Journal::start();
    journal.note(&format!("seed {seed}"));
    Cluster::remove_all_but(&[])?;
    let mut run = Run {
        servers: Servers::create()?,
        journal,
        rng: Rng::with_seed(seed),
        pace: if flags.brief { BRIEF } else { LONG },
        changes: Vec::new(),
        records: BTreeSet::new(),
        refused_records: 0,
        znodes: Ledger::default(),
    };
    run.journal.note("Kafka and ZooKeeper are Ready");
    let outcome = run.rounds((!flags.brief).then(|| Instant::now() + Duration::from_mins(flags.minutes.into())));
    run.journal.summarise();
    if outcome.is_err() {
        println!("{}", shell::kubectl(&["get", "quorate,pods", "-A"]).unwrap_or_else(|error| error.to_string()));
    }
    outcome.with_context(|| format!("seed {seed} failed"))?;
    Cluster::remove_all_but(&[])
}
