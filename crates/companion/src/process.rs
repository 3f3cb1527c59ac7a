//! Logging and signals.

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// librdkafka logs every reconnection during a rolling restart as an error, so its log is off.
const DEFAULT_LOG: &str = "info,librdkafka=off,rdkafka=off";

/// Runs `work` on one thread, until it ends or the process is told to.
pub fn run(work: impl Future<Output = Result<()>>) -> Result<()> {
    let wanted = std::env::var("RUST_LOG").unwrap_or_default();
    let filter = EnvFilter::try_new(Some(wanted.trim()).filter(|text| !text.is_empty()).unwrap_or(DEFAULT_LOG))
        .context("RUST_LOG must be a level such as `debug`, or a list of `target=level`")?;
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).init();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        tokio::select! {
            outcome = work => outcome,
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    });
    // A name lookup or a closing client could take many seconds.
    runtime.shutdown_background();
    outcome
}
