//! Makes ext4 disks from directories, with no mount.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::network::run;

/// Puts a file or a tree at `target`, as hard links where that works. Class-data archives need the jars' times kept.
pub async fn place(source: &Path, target: &Path) -> Result<()> {
    let source = fs::canonicalize(source).with_context(|| format!("cannot find {}", source.display()))?;
    fs::create_dir_all(target.parent().context("no directory")?)?;
    let copy = async |how: &str| {
        let flags = ["--archive", "--no-preserve=ownership", "--no-target-directory", how];
        run(Command::new("cp").args(flags).args([&source, target])).await
    };
    match copy("--link").await {
        Ok(()) => Ok(()),
        Err(_) => copy("--remove-destination").await,
    }
}

/// The file is sparse.
pub async fn format(disk: &Path, size: &str, content: Option<&Path>) -> Result<()> {
    let mut mke2fs = Command::new("mke2fs");
    mke2fs.args(["-q", "-t", "ext4", "-O", "^has_journal", "-E", "root_owner=0:0"]);
    if let Some(content) = content {
        mke2fs.arg("-d").arg(content);
    }
    run(mke2fs.arg(disk).arg(size)).await
}
