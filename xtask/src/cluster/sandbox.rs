//! Drives `quorate-sandbox`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Cluster, ContainerName, DOMAIN, Fault, NodeProcess};
use crate::cargo::{self, Profile};
use crate::process::Checked;
use crate::tools;

pub struct Sandbox;

impl Sandbox {
    fn call_about(&self, subcommand: &str, name: &ContainerName) -> Command {
        let mut command = call(self, subcommand);
        command.args([&name.namespace, &name.pod]).args(&name.container);
        command
    }
}

impl Cluster for Sandbox {
    fn name(&self) -> &'static str {
        "sandbox"
    }

    fn is_running(&self) -> bool {
        is_running(self)
    }

    fn start(&self) -> Result<()> {
        start(self)?.run()
    }

    fn stop(&self) -> Result<()> {
        stop(self)
    }

    fn load(&self, archive: &Path) -> Result<()> {
        call(self, "load").arg(archive).run()
    }

    fn enter(&self) -> Result<Command> {
        Ok(enter(self))
    }

    fn logs(&self, container: &ContainerName, previous: bool) -> Result<Command> {
        let mut command = self.call_about("logs", container);
        command.args(previous.then_some("--previous"));
        Ok(command)
    }

    fn main_process(&self, container: &ContainerName) -> Result<NodeProcess> {
        Ok(NodeProcess { pid: self.call_about("pid", container).read()?.parse()?, on_node: self.enter()? })
    }

    fn inject(&self, fault: &Fault) -> Result<()> {
        let (subcommand, arguments) = match fault {
            Fault::Outage => ("outage", vec![]),
            Fault::Isolate { pod, namespace } => ("isolate", vec![namespace, pod]),
            Fault::Heal => ("heal", vec![]),
        };
        let call = call(self, subcommand);
        self.enter()?.arg(call.get_program()).args(call.get_args()).args(arguments).run()
    }

    fn in_volume(&self, name: &str) -> Result<Command> {
        let mut command = self.enter()?;
        command.args(["env", "--chdir"]).arg(self.state().join("volumes").join(name));
        Ok(command)
    }

    /// The commands come from every pod's own node, which no policy keeps out.
    fn admit(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

fn call(cluster: &dyn Cluster, subcommand: &str) -> Command {
    let mut command = Command::new(cargo::binary(Profile::Debug, "quorate-sandbox"));
    command.arg("--state").arg(cluster.state()).arg(subcommand);
    command
}

pub(super) fn is_running(cluster: &dyn Cluster) -> bool {
    call(cluster, "status").succeeds()
}

pub(super) fn start(cluster: &dyn Cluster) -> Result<Command> {
    tools::require("ip", "install iproute2")?;
    for tool in ["unshare", "nsenter", "setsid", "mount", "umount"] {
        tools::require(tool, "install util-linux")?;
    }
    let mut command = call(cluster, "start");
    command.env("PATH", tools::search_path()?).args(["--domain", DOMAIN, "--tools"]).arg(tools::prefix()?);
    command.arg("--xtask").arg(cargo::binary(Profile::Debug, "xtask"));
    Ok(command)
}

pub(super) fn stop(cluster: &dyn Cluster) -> Result<()> {
    if !cluster.state().exists() {
        return Ok(());
    }
    call(cluster, "stop").run()
}

pub(super) fn enter(cluster: &dyn Cluster) -> Command {
    let mut command = call(cluster, "enter");
    command.arg("--");
    command
}
