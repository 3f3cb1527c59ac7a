//! A deterministic simulator. `docs/concepts/evidence.md` says what it checks, and what it leaves out.

mod advice;
mod brokers;
mod changes;
mod checks;
mod excuses;
mod faults;
mod fingerprint;
mod history;
mod kafka_api;
mod ledger;
mod live_settings;
mod machine;
mod operator;
mod other_ports;
mod quorum;
#[cfg(test)]
mod rare_cases;
mod readiness;
mod revisions;
mod roll;
mod sabotage;
mod schedule;
mod store;
mod universe;
mod volume_events;
mod volumes;
mod workloads;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};

use crate::excuses::Excuse;
use crate::sabotage::Sabotage;
use crate::universe::{Omissions, Universe};

/// A reconcile is mostly JSON being built and dropped.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The most schedules that a sabotage may go unnoticed for.
const SEARCH: u64 = 500;

/// One reconcile can run inside another, and their frames are large in a debug build.
const STACK: usize = 16 << 20;

#[derive(Parser)]
enum Command {
    /// Run schedules until one fails
    Run {
        #[arg(long, default_value_t = 2000)]
        schedules: u64,
        /// Of the first
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// How many lines of a failure's trace to print
        #[arg(long, default_value_t = 60)]
        trace: usize,
        /// List every failure
        #[arg(long)]
        keep_going: bool,
        #[command(flatten)]
        omissions: Omissions,
    },
    /// Break each safety rule in turn, and fail unless a schedule notices
    Sabotage {
        /// Only these
        only: Vec<Sabotage>,
    },
    /// Time a roll of 63 nodes
    Roll,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Run { schedules, seed, trace, keep_going, omissions } => {
            run(seed..seed.saturating_add(schedules), trace, keep_going, &omissions)
        }
        Command::Sabotage { only } => sabotage(if only.is_empty() { Sabotage::value_variants() } else { &only }),
        Command::Roll => roll::measure(),
    }
}

/// On every core, until `visit` says to stop.
fn search(
    seeds: Range<u64>,
    sabotage: Option<Sabotage>,
    omissions: &Omissions,
    mut visit: impl FnMut(u64, Universe) -> bool,
) {
    let (next, stop) = (&AtomicU64::new(seeds.start), &AtomicBool::new(false));
    let (sender, ended) = mpsc::sync_channel(16);
    thread::scope(|scope| {
        for sender in vec![sender; thread::available_parallelism().map_or(1, usize::from)] {
            let seeds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(move |seed| *seed < seeds.end && !stop.load(Relaxed));
            let work =
                move || seeds.for_each(|seed| drop(sender.send((seed, schedule::run(seed, sabotage, omissions)))));
            thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).expect("a thread starts");
        }
        for (seed, universe) in ended {
            if !stop.load(Relaxed) && !visit(seed, universe) {
                stop.store(true, Relaxed);
            }
        }
    });
}

fn run(seeds: Range<u64>, lines: usize, keep_going: bool, omissions: &Omissions) -> Result<()> {
    let (start, mut totals, mut failures) = (Instant::now(), BTreeMap::<&str, u64>::new(), Vec::new());
    let [once, again] = [(); 2].map(|()| schedule::run(seeds.start, None, omissions).trace);
    ensure!(once == again, "seed {} does not give the same schedule twice", seeds.start);
    let mut excuses: BTreeMap<Excuse, u64> = Excuse::value_variants().iter().map(|excuse| (*excuse, 0)).collect();
    search(seeds, None, omissions, |seed, universe| {
        universe.ledger.excuses.iter().for_each(|(excuse, count)| *excuses.entry(*excuse).or_default() += count);
        let counts =
            universe.ledger.checked.into_iter().chain([("schedules", 1), ("reconciles", universe.ledger.reconciles)]);
        counts.for_each(|(what, count)| *totals.entry(what).or_default() += count);
        if totals["schedules"] % 5000 == 0 {
            println!("{} schedules in {:.0?}", totals["schedules"], start.elapsed());
        }
        let Some(violation) = universe.ledger.violation else { return true };
        universe.trace[universe.trace.len().saturating_sub(lines)..].iter().for_each(|line| println!("{line}"));
        println!("seed {seed}: {violation}");
        failures.push(seed);
        keep_going
    });
    let totals: Vec<String> = totals.iter().map(|(what, count)| format!("{count} {what}")).collect();
    println!("{} in {:.0?}", totals.join(", "), start.elapsed());
    println!("Excused:");
    excuses.iter().for_each(|(excuse, count)| println!("{count:>8} {excuse:?}"));
    match failures.first() {
        Some(seed) => {
            bail!("{} failed; repeat one with `cargo xtask soak --seed {seed} --schedules 1`", failures.len())
        }
        None => Ok(()),
    }
}

fn sabotage(all: &[Sabotage]) -> Result<()> {
    let mut unnoticed = Vec::new();
    for (sabotage, symptom) in all.iter().flat_map(|it| it.symptoms().into_iter().map(move |symptom| (*it, symptom))) {
        let mut caught = None;
        search(0..SEARCH, Some(sabotage), &symptom.omissions, |seed, universe| {
            caught = universe.ledger.violation.filter(|it| it.contains(symptom.text)).map(|it| (seed, it));
            caught.is_none()
        });
        match caught {
            Some((seed, violation)) => println!("{sabotage:?} is caught by seed {seed}: {violation:.100}"),
            None => unnoticed.push((sabotage, symptom.text)),
        }
    }
    ensure!(unnoticed.is_empty(), "under these sabotages, no schedule failed as it should: {unnoticed:?}");
    Ok(())
}
