//! Building the workspace.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::{Checked, step};
use crate::{image, paths, tools};

#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
}

pub fn command() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(paths::root());
    // `cargo run` describes xtask in these. Build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}

pub fn require_c_toolchain() -> Result<()> {
    for tool in ["cc", "c++", "make"] {
        tools::require(tool, "install a C toolchain (Debian: build-essential)")?;
    }
    tools::require("perl", "install it, as OpenSSL's build needs it (Debian: perl)")
}

/// Always selects the whole workspace: a narrower selection would change features, and compile crates twice.
pub fn build(profile: Profile) -> Result<()> {
    require_c_toolchain()?;
    step("Building");
    match profile {
        Profile::Debug => command().args(["build", "--workspace", "--all-targets"]).run(),
        Profile::Release => build_optimised(&image::BINARIES),
    }
}

/// Link-time optimisation takes minutes for each binary, so only those that are needed are built.
pub fn build_optimised(binaries: &[&str]) -> Result<()> {
    let selection = binaries.iter().flat_map(|name| ["--bin", name]);
    command().args(["build", "--workspace", "--release"]).args(selection).run()
}

pub fn binary(profile: Profile, name: &str) -> PathBuf {
    directory(profile).join(name)
}

pub fn directory(profile: Profile) -> PathBuf {
    output(match profile {
        Profile::Debug => "debug",
        Profile::Release => "release",
    })
}

/// Where Cargo puts what a profile builds.
pub fn output(profile: &str) -> PathBuf {
    paths::target().join(format!("{}-unknown-linux-gnu", std::env::consts::ARCH)).join(profile)
}
