//! What makes a volume unfit to start on, whatever the server: it is a copy, or it has data in an unexpected place.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_node_spec::Refusal;

use crate::waiting::{self, Poll};

/// How many levels are searched. Enough for `<pvc>/data/kafka-log0/orders-0/<segment>`.
const DEEPEST: usize = 6;
/// Some storage shows its read-only snapshots in these.
const SNAPSHOTS: [&str; 2] = [".snapshot", ".zfs"];

/// Looks for a file or directory whose path `is_data`, and names the directory that has it. `skipped` is a directory at
/// the top of the volume that is not searched.
pub fn unknown_data(volume: &Path, skipped: &str, is_data: fn(&Path) -> bool) -> Result<Option<Refusal>> {
    let mut level = vec![volume.to_owned()];
    for _ in 0..DEEPEST {
        for directory in std::mem::take(&mut level) {
            let entries = match fs::read_dir(&directory).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
                // Only root can read it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied && directory.ends_with("lost+found") => {
                    continue;
                }
                entries => entries.context("the volume may not be empty: make all of it readable")?,
            };
            for entry in entries {
                let path = entry.path();
                if path == volume.join(skipped) || SNAPSHOTS.iter().any(|name| path.ends_with(name)) {
                    continue;
                }
                if is_data(&path) {
                    return Ok(Some(Refusal::UnknownData { path: directory.display().to_string() }));
                }
                level.extend(entry.file_type()?.is_dir().then_some(path));
            }
        }
    }
    Ok(None)
}

/// `domains` are the DNS domains of the quorum's members, as recorded on a volume. The volume is a copy from another
/// cluster if there are some, and `own` is not among them.
pub fn copy_of(own: &str, domains: Vec<String>) -> Option<Refusal> {
    let is_own = domains.iter().any(|domain| domain == own);
    domains.into_iter().next().filter(|_| !is_own).map(|domain| Refusal::Copy { domain })
}

/// Never returns. If the launcher exited, nothing would be left to answer the operator with the refusal.
pub fn stay_down(refusal: &Refusal) -> Result<()> {
    eprintln!("{}", refusal.line());
    waiting::until(|| {
        Ok(Poll::WaitingFor("this pod to be deleted. The resource's status.blockers say what to do".into()))
    })
}

#[cfg(test)]
pub fn with_files(paths: &[&str]) -> Result<tempfile::TempDir> {
    let volume = tempfile::tempdir()?;
    for path in paths {
        let (directory, file) = path.rsplit_once('/').unwrap_or(("", path));
        fs::create_dir_all(volume.path().join(directory))?;
        if !file.is_empty() {
            fs::write(volume.path().join(path), "")?;
        }
    }
    Ok(volume)
}
