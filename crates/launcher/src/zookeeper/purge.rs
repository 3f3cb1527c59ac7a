//! Making room on a full volume. ZooKeeper purges old snapshots as it starts, but the launcher has to write before that.

use std::io::{self, ErrorKind};

use anyhow::{Context, Result, ensure};
use quorate_node_spec::Settings;
use quorate_node_spec::zookeeper::DATA;

use super::LOGGING;
use crate::java::Environment;

/// Runs `write`. If the volume is full, it removes what ZooKeeper's own purge would, and runs `write` once more.
pub fn making_room<T>(settings: &Settings, write: impl Fn() -> Result<T>) -> Result<T> {
    retried(settings, purge, write)
}

fn retried<T>(settings: &Settings, purge: impl FnOnce(&str) -> Result<()>, write: impl Fn() -> Result<T>) -> Result<T> {
    match write() {
        Err(error) if is_full(&error) => {
            let off =
                "the volume is full, and autopurge.purgeInterval is 0: raise spec.storage.size, or turn purging on";
            purge(snapshots_to_keep(settings).ok_or_else(|| error.context(off))?)?;
            write().context("the volume is full even without its old snapshots: raise spec.storage.size")
        }
        outcome => outcome,
    }
}

fn is_full(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

/// `None` if the user keeps them all.
fn snapshots_to_keep(settings: &Settings) -> Option<&str> {
    settings.get("autopurge.purgeInterval").filter(|hours| *hours != "0")?;
    settings.get("autopurge.snapRetainCount").map(String::as_str)
}

/// ZooKeeper's own tool knows which snapshots are whole, and which logs they need.
fn purge(kept: &str) -> Result<()> {
    eprintln!("quorate: the volume is full, so all but the newest {kept} snapshots are removed");
    let mut command = Environment::of_process().java("lib");
    command.args(["-Xmx64m", &format!("-Dlogback.configurationFile={LOGGING}")]);
    command.args(["org.apache.zookeeper.server.PurgeTxnLog", DATA, "-n", kept]);
    let status = command.status().context("cannot run java: the image must be laid out like zookeeper")?;
    ensure!(status.success(), "the volume is full, and the purge ended with {status}: raise spec.storage.size");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::OnceCell;

    use super::*;

    #[test]
    fn only_a_full_volume_is_purged_and_only_as_far_as_the_settings_allow() {
        let (full, denied) = (Some(ErrorKind::StorageFull), Some(ErrorKind::PermissionDenied));
        // The purge interval, and how a write fails before and after a purge; then what is kept, and the error.
        for (hours, before, after, kept, said) in [
            ("1", None, None, None, None),
            ("1", full, None, Some("5"), None),
            ("1", Some(ErrorKind::QuotaExceeded), None, Some("5"), None),
            ("1", full, full, Some("5"), Some("even without its old snapshots")),
            ("0", full, None, None, Some("turn purging on")),
            ("1", denied, None, None, Some("cannot write")),
        ] {
            let settings = [("autopurge.purgeInterval", hours), ("autopurge.snapRetainCount", "5")];
            let settings = Settings::from(settings.map(|(key, value)| (key.to_owned(), value.to_owned())));
            let purged = OnceCell::<String>::new();
            let write = || {
                let failure = if purged.get().is_none() { before } else { after };
                failure.map_or(Ok(()), |kind| Err(io::Error::from(kind))).context("cannot write")
            };
            let outcome = retried(&settings, |kept| purged.set(kept.to_owned()).map_err(anyhow::Error::msg), write);
            let error = outcome.err().map(|error| error.to_string());
            assert_eq!((purged.get().map(String::as_str), error.is_some()), (kept, said.is_some()), "{error:?}");
            assert!(error.unwrap_or_default().contains(said.unwrap_or_default()), "{said:?}");
        }
    }
}
