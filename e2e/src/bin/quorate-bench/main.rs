//! Measures a release build. `docs/performance.md` has the method.

mod batches;
mod nodes;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use quorate_e2e::{Cluster, shell};

#[derive(Parser)]
struct Flags {
    /// Default: all.
    case: Option<Case>,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Case {
    /// Three controllers and six brokers.
    Nodes,
    /// 2,000 topics and 500 users.
    Batches,
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn main() -> Result<()> {
    let (chosen, mut met) = (Flags::parse().case, true);
    Cluster::remove_all_but(&[])?;
    let others = shell::kubectl(&["get", "kafkaclusters", "-A", "-o", "name"])?;
    ensure!(others.is_empty(), "the figures are for one cluster, so delete these first: {others}");
    // The smaller first, as a process keeps some of the memory that it has used.
    for case in Case::value_variants().iter().filter(|case| chosen.is_none_or(|chosen| chosen == **case)) {
        met &= match case {
            Case::Nodes => nodes::measure()?,
            Case::Batches => batches::measure()?,
        };
        Cluster::remove_all_but(&[])?;
    }
    ensure!(met, "a target was missed");
    Ok(())
}
