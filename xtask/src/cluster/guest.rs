//! The sandbox's control plane with one real node, which is a QEMU guest.

use std::fs::OpenOptions;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::{Cluster, ContainerName, Fault, NodeProcess, sandbox};
use crate::process::{Checked, step};
use crate::{guest_root, tools};

/// Those of the examples. The guest reaches no registry.
const SERVERS: [&str; 2] = ["apache/kafka:4.3.1", "zookeeper:3.9.4"];
const TUN: &str = "/dev/net/tun";

pub struct Guest;

impl Guest {
    pub fn require_host() -> Result<()> {
        ensure!(std::env::consts::ARCH == "x86_64", "the guest needs an x86-64 host");
        tools::require("qemu-system-x86_64", "install QEMU (Debian: qemu-system-x86)")?;
        tools::require("mke2fs", "install it (Debian: e2fsprogs)")?;
        let tun = OpenOptions::new().read(true).write(true).open(TUN);
        tun.map(drop).with_context(|| format!("the guest's network needs {TUN}"))
    }

    fn kubectl(&self) -> Result<Command> {
        <dyn Cluster>::client(&Self, "kubectl")
    }
}

impl Cluster for Guest {
    fn name(&self) -> &'static str {
        "guest"
    }

    fn is_running(&self) -> bool {
        sandbox::is_running(self)
    }

    fn start(&self) -> Result<()> {
        self.run_with(&[])
    }

    /// Images are on the disk that it boots from, so one that runs is replaced.
    fn run_with(&self, archives: &[&Path]) -> Result<()> {
        Self::require_host()?;
        let root = guest_root::directory()?;
        self.stop()?;
        step("Booting the guest");
        let mut start = sandbox::start(self)?;
        start.arg("--guest-root").arg(root).arg("--guest-servers").args(SERVERS);
        start.args(archives.iter().flat_map(|archive| ["--guest-archives".as_ref(), archive.as_os_str()])).run()?;

        self.kubectl()?.args(["create", "namespace", "quorate"]).read()?;
        let restricted = "pod-security.kubernetes.io/enforce=restricted";
        self.kubectl()?.args(["label", "namespace", "quorate", restricted]).read().map(drop)
    }

    fn stop(&self) -> Result<()> {
        sandbox::stop(self)
    }

    fn load(&self, _: &Path) -> Result<()> {
        bail!("the guest takes images only when it boots")
    }

    fn enter(&self) -> Result<Command> {
        Ok(sandbox::enter(self))
    }

    fn logs(&self, container: &ContainerName, previous: bool) -> Result<Command> {
        let mut kubectl = self.kubectl()?;
        kubectl.args(container.logs_arguments(previous));
        Ok(kubectl)
    }

    fn main_process(&self, _: &ContainerName) -> Result<NodeProcess> {
        bail!("the guest's processes are out of reach: use `kubectl exec`")
    }

    fn inject(&self, _: &Fault) -> Result<()> {
        bail!("the guest has no outages or partitions: set QUORATE_BACKEND=sandbox")
    }

    fn in_volume(&self, _: &str) -> Result<Command> {
        bail!("the guest's volumes are out of reach: use `kubectl exec`")
    }

    /// Nothing in the guest enforces NetworkPolicies.
    fn admit(&self, _: &str) -> Result<()> {
        Ok(())
    }
}
