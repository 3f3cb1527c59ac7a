//! Where things are kept.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The checkout.
pub fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).to_owned()
}

/// Cargo's output directory.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Holds image archives and the cluster's state. Each such directory has a sandbox of its own.
pub fn state() -> PathBuf {
    let chosen = std::env::var_os("QUORATE_STATE_DIR").filter(|dir| !dir.is_empty());
    chosen.map_or_else(target, |dir| root().join(dir))
}

/// Downloads, shared by every checkout.
pub fn cache() -> Result<PathBuf> {
    let base = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .context("set HOME or XDG_CACHE_HOME: downloads are kept there")?;
    Ok(base.join("quorate"))
}

/// Runs `fill` once for `dir`, however many processes ask, and again if it was interrupted.
pub fn fill_once(dir: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let complete = dir.join(".complete");
    if complete.exists() {
        return Ok(());
    }
    fs::create_dir_all(dir.parent().context("a cache entry needs a parent")?)?;
    let lock = File::create(dir.with_added_extension("lock"))?;
    lock.lock()?;
    if !complete.exists() {
        if dir.exists() {
            fs::remove_dir_all(dir)?;
        }
        fill()?;
        File::create(complete)?;
    }
    Ok(())
}
