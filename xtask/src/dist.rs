//! What users install: a release's files for this architecture, and the plugin from a git URL.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use oci_spec::image::Arch;

use crate::cargo::{self, Profile};
use crate::process::{Checked, step};
use crate::{glibc, image, paths};

/// The module of the scenarios that need [`prepare_scenarios`].
pub const SCENARIOS: &str = "user_install";
const PLUGIN: [&str; 2] = ["kubectl-quorate", "kubectl_complete-quorate"];

/// Holds the image and the plugin's archive, and nothing else.
pub fn directory() -> PathBuf {
    paths::state().join("dist")
}

/// The root that `cargo install --git` installs into.
pub fn git_root() -> PathBuf {
    paths::state().join("git-install")
}

pub fn build(profile: Profile) -> Result<()> {
    glibc::require()?;
    cargo::build(profile)?;
    if let Profile::Release = profile {
        cargo::build_optimised(&PLUGIN)?;
    }
    step("Packing the image and the plugin");
    let (directory, arch) = (directory(), Arch::default());
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir_all(&directory)?;
    fs::copy(image::pack(profile, image::TAG)?.archive, directory.join(format!("quorate-image-{arch}.tar")))?;
    Command::new("tar")
        .current_dir(paths::root())
        .args(["--owner=0", "--group=0", "-czf"])
        .arg(directory.join(format!("kubectl-quorate-linux-{arch}.tar.gz")))
        .args(["LICENSE", "-C"])
        .arg(cargo::directory(profile))
        .args(PLUGIN)
        .run()
}

/// The scenarios cannot build, as the sandbox has no route to the dependencies.
pub fn prepare_scenarios() -> Result<()> {
    build(Profile::Debug)?;
    step("Installing the plugin from the last commit");
    let mut url = OsString::from("file://");
    url.push(paths::root());
    cargo::command()
        // A user has neither the checkout's .cargo/config.toml, nor the variables that it gave to xtask.
        .current_dir(std::env::temp_dir())
        .env_remove("OPENSSL_STATIC")
        .env_remove("OPENSSL_SRC_PERL")
        .args(["install", "--locked", "--git"])
        .arg(url)
        .args(["quorate-cli", "--debug", "--root"])
        .arg(git_root())
        // The dependencies are then compiled only once.
        .arg("--target-dir")
        .arg(paths::target())
        .run()
}
