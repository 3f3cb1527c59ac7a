//! Pinned tools from conda-forge, and the few that the host must have.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::cargo::{self, Profile};
use crate::paths;
use crate::process::{Checked, step};

const PACKAGES: [&str; 8] = [
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
    "kubernetes-helm=4.2.0",
    "kubernetes-kind=0.31.0",
    "coredns=1.8.4",
    "etcd=3.4.16",
    "bubblewrap=0.11.1",
    JDK,
];
const JDK: &str = "openjdk=21.0.10";

/// All that building the image needs.
const MAVEN: [&str; 2] = [JDK, "maven=3.9.16"];

/// Argo CD's dialect. It has a prefix of its own, as a new prefix for the rest also means new class-data archives.
const LUA: &str = "lua=5.1.5";

const PROMETHEUS: &str = "prometheus=2.34.0";

/// It makes the RSA keys and certificates of the Strimzi fixture.
const OPENSSL: &str = "openssl=3.6.5";

/// The proxy of the scenarios with routes. conda-forge does not have it for arm64.
const TRAEFIK: &str = "traefik=3.7.1";

/// What Debezium reads from.
pub const POSTGRESQL: &str = "postgresql=18.6";

/// The prefix also holds a kubelet and kube-proxy, which would take over the host.
const ON_PATH: [&str; 3] = ["kubectl", "helm", "java"];

/// A pinned tool, installed on demand.
pub fn bin(name: &str) -> Result<PathBuf> {
    let path = prefix()?.join("bin").join(name);
    ensure!(path.exists(), "{name} is not among the pinned tools");
    Ok(path)
}

pub fn prefix() -> Result<PathBuf> {
    install(&PACKAGES, &ON_PATH)
}

fn install(packages: &[&str], on_path: &[&str]) -> Result<PathBuf> {
    let pins = hex::encode(&Sha256::digest(packages.join(" "))[..6]);
    let prefix = paths::cache()?.join(format!("tools-{pins}"));
    paths::fill_once(&prefix, || {
        require("micromamba", "install it as https://mamba.readthedocs.io describes")?;
        step(format!("Installing tools in {}", prefix.display()));
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args(packages)
            .read()?;
        let exposed = prefix.join("exposed");
        fs::create_dir(&exposed)?;
        for name in on_path {
            std::os::unix::fs::symlink(prefix.join("bin").join(name), exposed.join(name))?;
        }
        Ok(())
    })?;
    Ok(prefix)
}

pub fn maven() -> Result<Command> {
    let prefix = install(&MAVEN, &[])?;
    let mut maven = Command::new(prefix.join("bin/mvn"));
    maven.env("JAVA_HOME", prefix.join("lib/jvm"));
    Ok(maven)
}

/// The directory of PostgreSQL's programs.
pub fn postgresql() -> Result<PathBuf> {
    Ok(install(&[POSTGRESQL], &[])?.join("bin"))
}

pub fn java_home() -> Result<PathBuf> {
    Ok(prefix()?.join("lib/jvm"))
}

/// `PATH` with kubectl, its plugin, helm, java, lua, prometheus, openssl and traefik first.
pub fn search_path() -> Result<OsString> {
    let mut prefixes = vec![prefix()?, install(&[LUA], &["lua"])?, install(&[PROMETHEUS], &["prometheus"])?];
    prefixes.push(install(&[OPENSSL], &["openssl"])?);
    if cfg!(target_arch = "x86_64") {
        prefixes.push(install(&[TRAEFIK], &["traefik"])?);
    }
    let pinned = prefixes.into_iter().map(|prefix| prefix.join("exposed"));
    // For `kubectl quorate`.
    let built = cargo::binary(Profile::Debug, "");
    Ok(std::env::join_paths(pinned.chain([built]).chain(host_dirs()))?)
}

/// Fails with `cure` unless the host has the program.
pub fn require(name: &str, cure: &str) -> Result<()> {
    let found = host_dirs().iter().any(|dir| dir.join(name).is_file());
    ensure!(found, "`{name}` is not on PATH: {cure}");
    Ok(())
}

fn host_dirs() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // An ordinary user's PATH often lacks the directories that hold `ip`.
    let system = ["/usr/sbin", "/sbin"].map(PathBuf::from);
    std::env::split_paths(&path).chain(system).collect()
}
