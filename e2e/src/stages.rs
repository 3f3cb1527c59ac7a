//! A long scenario in stages that each have a time budget and explain their failure.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use crate::shell::kubectl;
use crate::{budget, eventually};

/// Set to anything, it keeps everything running after a stage has failed, until the namespace gets [`NEXT`].
pub const HOLD: &str = "QUORATE_HOLD";
const NEXT: &str = "next";
const LONGEST_HOLD_SECONDS: u32 = 86_400;
const LAST_LINES: usize = 40;

enum Next {
    Retry,
    Skip,
    Stop,
}

pub struct Stages {
    namespace: String,
    has_failed: Cell<bool>,
}

impl Stages {
    /// A person answers a hold on this namespace.
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), has_failed: Cell::new(false) }
    }

    pub fn run(&self, what: &str, seconds: u32, work: impl Fn() -> Result<()>, report: impl Fn()) -> Result<()> {
        loop {
            println!("    {what}");
            let start = Instant::now();
            let Err(error) = budget::within(seconds, &work).0 else {
                println!("      {} s", start.elapsed().as_secs());
                return Ok(());
            };
            self.has_failed.set(true);
            println!("    FAILED: {what}: {error:#}");
            report();
            match self.hold()? {
                Next::Retry => {}
                Next::Skip => return Ok(()),
                Next::Stop => return Err(error.context(format!("at the stage {what:?}"))),
            }
        }
    }

    pub fn end(&self) -> Result<()> {
        ensure!(!self.has_failed.get(), "a stage failed, and was retried or skipped");
        Ok(())
    }

    /// With [`HOLD`], leaves everything running until told otherwise.
    pub fn stand(&self) -> Result<()> {
        self.hold().map(drop)
    }

    fn hold(&self) -> Result<Next> {
        if std::env::var_os(HOLD).is_none() {
            return Ok(Next::Stop);
        }
        let namespace = self.namespace.as_str();
        println!("    holding, until: kubectl annotate namespace {namespace} {NEXT}=retry (or skip, or stop)");
        let answer = || -> Result<Next> {
            let path = format!("jsonpath={{.metadata.annotations.{NEXT}}}");
            Ok(match kubectl(&["get", "namespace", namespace, "-o", &path])?.as_str() {
                "retry" => Next::Retry,
                "skip" => Next::Skip,
                "stop" => Next::Stop,
                other => bail!("{NEXT} is {other:?}"),
            })
        };
        // A single wait gives up long before a person does.
        let wait = || loop {
            let outcome = eventually("the namespace says what is next", answer);
            if outcome.is_ok() || budget::overrun().is_some() {
                break outcome;
            }
        };
        let next = budget::within(LONGEST_HOLD_SECONDS, wait).0?;
        kubectl(&["annotate", "namespace", namespace, &format!("{NEXT}-")])?;
        Ok(next)
    }
}

pub fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines());
    lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
}

pub fn show(title: &str, text: Result<String>) {
    println!("    {title}:");
    for line in text.unwrap_or_else(|error| format!("{error:#}")).lines() {
        println!("      {line}");
    }
}
