//! Runs scenarios one after another, each within its time budget, and prints what each took.

use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use libtest_mimic::{Arguments, Completion, Trial};
use quorate_e2e::shell::is_on_kind;
use quorate_e2e::{Cluster, Zone, budget};

use crate::{exits, shared};

/// Set to anything, it lets the run go on after a failure.
const KEEP_GOING: &str = "QUORATE_KEEP_GOING";
/// So does this flag, which is not libtest's.
const KEEP_GOING_FLAG: &str = "--keep-going";
/// The scenarios that kind cannot run, by the start of their names, and why.
const SANDBOX_ONLY: [(&str, &str); 10] = [
    ("connect::", "it runs PostgreSQL and serves files at the API server's address"),
    ("disk_space::", "kind's volumes have no size of their own"),
    ("operator_upgrade::", "its backup needs the sandbox's volumes"),
    ("plugins::", "it serves files at the API server's address"),
    ("restores::", "it needs the sandbox's volumes"),
    ("routes::a_client", "its proxy listens on the sandbox's one node address"),
    ("takeover::", "it needs the sandbox's likeness of Strimzi's image"),
    ("takeover_faults::", "it needs the sandbox's likeness of Strimzi's image"),
    ("takeover_oldest::", "it needs the sandbox's likeness of Strimzi's image"),
    ("tiered_storage::", "it serves files at the API server's address, and its brokers share a volume"),
];
/// A scenario that is this far past its budget hangs in a call, not in a wait. Only ending the process stops it.
const HUNG: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    Quick,
    Full,
}

impl Suite {
    /// In seconds, for a scenario that states none.
    pub fn budget(self) -> u32 {
        match self {
            Self::Quick => 240,
            Self::Full => 900,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub suite: Suite,
    /// In seconds. Starting a shared cluster and cleaning up are not charged to it.
    pub budget: u32,
    pub run: fn() -> Result<()>,
}

struct Timing {
    scenario: Scenario,
    charged: Duration,
    total: Duration,
    passed: bool,
}

static TIMINGS: Mutex<Vec<Timing>> = Mutex::new(Vec::new());

fn timings() -> MutexGuard<'static, Vec<Timing>> {
    TIMINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(scenarios: &[Scenario]) -> Result<ExitCode> {
    let (own, words): (Vec<_>, Vec<_>) = std::env::args().partition(|word| word == KEEP_GOING_FLAG);
    let keeps_going = !own.is_empty() || std::env::var_os(KEEP_GOING).is_some();
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_iter(words) };
    let trials = select(&arguments, scenarios, keeps_going)?;
    if arguments.list {
        return Ok(libtest_mimic::run(&arguments, trials).exit_code());
    }
    quorate_e2e::mesh::Injector::unregister()?;
    Zone::restore_all()?;
    Cluster::remove_all_but(&[])?;
    thread::spawn(watch_for_hangs);
    let conclusion = libtest_mimic::run(&arguments, trials);
    print_timings();
    Cluster::remove_all_but(&[])?;
    Ok(conclusion.exit_code())
}

/// A run of no scenario would pass, so it is refused.
fn select(arguments: &Arguments, scenarios: &[Scenario], keeps_going: bool) -> Result<Vec<Trial>> {
    let trials: Vec<_> = scenarios.iter().map(|scenario| trial(*scenario, keeps_going)).collect();
    let named = || trials.iter().filter(|trial| !arguments.is_filtered_out(trial));
    let name = arguments.filter.as_deref().unwrap_or_default();
    match named().find(|trial| !arguments.is_ignored(trial)) {
        Some(_) => Ok(trials),
        None if named().next().is_some() => bail!("only slow scenarios match {name:?}: use `cargo xtask test --full`"),
        None => bail!("no scenario matches {name:?}: e2e/src/bin/quorate-e2e/main.rs lists them"),
    }
}

fn trial(scenario: Scenario, keeps_going: bool) -> Trial {
    let run = move || {
        if !keeps_going && timings().iter().any(|timing| !timing.passed) {
            return Ok(Completion::ignored_with("an earlier scenario failed"));
        }
        if let Some((_, why)) = SANDBOX_ONLY.iter().find(|(start, _)| is_on_kind() && scenario.name.starts_with(start))
        {
            return Ok(Completion::ignored_with(*why));
        }
        let start = Instant::now();
        println!();
        let (outcome, charged) = budget::within(scenario.budget, || {
            std::panic::catch_unwind(scenario.run).unwrap_or_else(|_| bail!("it panicked"))
        });
        let outcome = outcome.inspect_err(|_| exits::report());
        let cleaned = shared::tidy(outcome.is_ok());
        let outcome = outcome.and(cleaned);
        print!("    {} s ", start.elapsed().as_secs());
        timings().push(Timing { scenario, charged, total: start.elapsed(), passed: outcome.is_ok() });
        outcome.map(|()| Completion::Completed).map_err(|error| {
            println!("{error:#}");
            format!("{error:#}").into()
        })
    };
    Trial::ignorable_test(scenario.name, run).with_ignored_flag(scenario.suite == Suite::Full)
}

fn watch_for_hangs() {
    while budget::overrun().is_none_or(|overrun| overrun < HUNG) {
        thread::sleep(Duration::from_secs(1));
    }
    println!("FAILED: the scenario hangs, {} s past its time budget", HUNG.as_secs());
    print_timings();
    std::process::exit(101);
}

fn print_timings() {
    let mut timings = timings();
    timings.sort_by_key(|timing| std::cmp::Reverse(timing.total));
    println!(
        "{:>7} {:>7} {:>7}  scenario (in seconds; total includes shared clusters and clean-up)",
        "total", "own", "budget"
    );
    for Timing { scenario, charged, total, passed } in timings.iter() {
        let verdict = if *passed { "" } else { " FAILED" };
        println!("{:>7} {:>7} {:>7}  {}{verdict}", total.as_secs(), charged.as_secs(), scenario.budget, scenario.name);
    }
    println!("{:>7} in all", timings.iter().map(|timing| timing.total).sum::<Duration>().as_secs());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_selects_nothing_is_refused() {
        let scenario = |name, suite| Scenario { name, suite, budget: 1, run: || Ok(()) };
        let scenarios = [scenario("rolls::quick", Suite::Quick), scenario("rolls::slow", Suite::Full)];
        let refusal = |name: &str, include_ignored| {
            let arguments = Arguments { filter: Some(name.into()), include_ignored, ..Default::default() };
            select(&arguments, &scenarios, false).err().map(|error| error.to_string())
        };
        assert_eq!([refusal("rolls", false), refusal("slow", true)], [None, None]);
        assert!(refusal("slow", false).unwrap().contains("--full"));
        assert!(refusal("misspelt", true).unwrap().contains("no scenario matches"));
    }
}
