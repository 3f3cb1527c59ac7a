//! `kubectl quorate`. It talks to the Kubernetes API, and to nothing else.

mod connection;
mod controls;
mod history;
mod import;
mod manifests;
mod offsets;
mod output;
mod plan;
mod report;
mod status;
mod takeover;
mod target;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::connection::Connection;
use crate::output::{Format, Output};

/// See what a change would do to Kafka or ZooKeeper, and what Quorate is doing now
#[derive(Parser)]
#[command(name = "kubectl-quorate", version)]
struct Arguments {
    #[command(flatten)]
    connection: Connection,
    /// Print JSON or YAML instead of text, or for plan Markdown
    #[arg(short, long, global = true, value_enum, ignore_case = true)]
    output: Option<Output>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what applying some files would do, and change nothing
    Plan(plan::Plan),
    /// Show a cluster's nodes and what it waits for, or list the clusters
    Status(status::Status),
    /// Show what has changed and restarted in a cluster, when and why
    History(history::History),
    #[command(flatten)]
    Control(controls::Control),
    /// Show, set or reset the offsets of a connector
    #[command(subcommand)]
    Offsets(offsets::Offsets),
    /// Write a support bundle with no secrets in it
    Report(report::Report),
    /// Convert the resources of Strimzi and of pravega's ZooKeeper operator. It needs no cluster
    Import(import::Import),
    /// Take over a running Strimzi cluster on its own volumes, in one rolling restart, or give it back
    Takeover(takeover::Takeover),
    /// Print a shell's completions of `kubectl-quorate`. Those of kubectl cover `kubectl quorate`
    Completion { shell: clap_complete::Shell },
    /// List what the last word could become
    #[command(hide = true)]
    Complete { words: Vec<OsString> },
}

/// 1 is an error, and 2 a wrong command line.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Fine = 0,
    Refused = 3,
    Restarts = 4,
    Blocked = 5,
    Destructive = 6,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(exit) => ExitCode::from(exit as u8),
        // As under `| head`.
        Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(Arguments { connection, output: asked, command }: Arguments) -> Result<Exit> {
    let is_plan = matches!(command, Command::Plan(_));
    let output = asked.filter(|_| !is_plan).map(Output::format).transpose()?;
    match command {
        Command::Plan(plan) => return plan.run(&connection, asked).await,
        Command::Status(status) => status.run(connection.open().await?, output).await?,
        Command::History(history) => history.run(connection.open().await?, output).await?,
        Command::Control(control) => control.run(connection.open().await?, output).await?,
        Command::Offsets(offsets) => offsets.run(connection.open().await?, output).await?,
        Command::Report(report) => report.run(connection.open().await?).await?,
        Command::Import(import) => {
            let converted = import.convert(connection.namespace.as_deref())?;
            output.unwrap_or(Format::Yaml).print_manifests(&converted.resources)?;
            converted.notes.iter().for_each(|note| eprintln!("{note}"));
            return Ok(if converted.is_complete { Exit::Fine } else { Exit::Refused });
        }
        Command::Takeover(takeover) => return takeover.run(connection.open().await?, output).await,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kubectl-quorate", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Complete { words } => {
            let (last, line) = (words.len(), [vec!["kubectl-quorate".into()], words].concat());
            for candidate in clap_complete::engine::complete(&mut Arguments::command(), line, last, None)? {
                writeln!(io::stdout(), "{}", candidate.get_value().display())?;
            }
        }
    }
    Ok(Exit::Fine)
}
