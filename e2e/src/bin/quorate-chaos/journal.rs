//! What a run prints.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Instant;

use anyhow::{Context, Result};

pub struct Journal {
    start: Instant,
    counts: BTreeMap<String, usize>,
}

impl Journal {
    pub fn start() -> Self {
        Self { start: Instant::now(), counts: BTreeMap::new() }
    }

    /// The time is the one that the pods' logs use.
    pub fn note(&self, text: &str) {
        println!("{} {text}", jiff::Timestamp::now().strftime("%T"));
    }

    /// `action` says what it did.
    pub fn step(&mut self, kind: impl Debug, action: impl FnOnce() -> Result<String>) -> Result<()> {
        let kind = format!("{kind:?}");
        self.note(&kind);
        self.note(&format!("    {}", action().with_context(|| format!("{kind} failed"))?));
        *self.counts.entry(kind).or_default() += 1;
        Ok(())
    }

    pub fn summarise(&self) {
        println!("In {} s:", self.start.elapsed().as_secs());
        for (kind, count) in &self.counts {
            println!("{count:>6} {kind}");
        }
    }
}
