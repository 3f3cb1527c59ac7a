//! Whether the Docker engine can run kind's cluster, and what it says of the control-plane node.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::Checked;
use crate::tools;

/// What kind's documentation advises for a cluster of many nodes.
const INOTIFY: [(&str, u64); 2] = [("max_user_instances", 512), ("max_user_watches", 524_288)];

pub fn answers() -> bool {
    Command::new("docker").arg("info").succeeds()
}

/// Fails before any node is built, if the cluster could not start or could not be entered.
pub fn check() -> Result<()> {
    let info: Value = serde_json::from_str(&Command::new("docker").args(["info", "--format={{json .}}"]).read()?)?;
    check_engine(&info, fs::read_to_string("/proc/sys/kernel/hostname")?.trim())?;
    for (name, needed) in INOTIFY {
        let limit: u64 = fs::read_to_string(format!("/proc/sys/fs/inotify/{name}"))?.trim().parse()?;
        ensure!(limit >= needed, "seven nodes need a higher limit: run `sudo sysctl fs.inotify.{name}={needed}`");
    }
    tools::require("sudo", "install it")?;
    ["nsenter", "unshare", "setpriv"].into_iter().try_for_each(|tool| tools::require(tool, "install util-linux"))
}

/// A node's network is entered by its process id, which means something only on the engine's own machine.
fn check_engine(info: &Value, host_name: &str) -> Result<()> {
    ensure!(
        info["Name"] == host_name && info["OperatingSystem"] != "Docker Desktop",
        "Docker's engine is not on this machine, as with Docker Desktop or a remote DOCKER_HOST"
    );
    let mut options = info["SecurityOptions"].as_array().into_iter().flatten();
    ensure!(!options.any(|option| option == "name=rootless"), "Docker's engine is rootless");
    Ok(())
}

/// A container, as `docker inspect` describes it.
pub struct Container(Value);

impl Container {
    pub fn inspect(name: &str) -> Result<Self> {
        let json = Command::new("docker").args(["container", "inspect", "--format={{json .}}", name]).read()?;
        Ok(Self(serde_json::from_str(&json)?))
    }

    pub fn is_running(&self) -> bool {
        self.0["State"]["Running"] == true
    }

    pub fn has_mount(&self, destination: &str) -> bool {
        self.0["Mounts"].as_array().into_iter().flatten().any(|mount| mount["Destination"] == destination)
    }

    pub fn address(&self) -> Result<&str> {
        let networks = self.0["NetworkSettings"]["Networks"].as_object().into_iter().flatten();
        let mut addresses = networks.filter_map(|(_, network)| network["IPAddress"].as_str());
        addresses.find(|address| !address.is_empty()).context("the container has no IPv4 address")
    }

    /// Its first process, once that is seen to be the same one on this machine.
    pub fn pid(&self) -> Result<u64> {
        let (id, pid) = self.0["Id"].as_str().zip(self.0["State"]["Pid"].as_u64()).context("it has no process")?;
        let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
        ensure!(groups.contains(id), "process {pid} is not kind's node on this machine: set QUORATE_BACKEND=sandbox");
        Ok(pid)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_local_engine_that_runs_as_root_will_do() {
        let cases = [
            (json!({"Name": "laptop", "SecurityOptions": ["name=cgroupns"]}), true),
            (json!({"Name": "laptop", "SecurityOptions": ["name=cgroupns", "name=rootless"]}), false),
            (json!({"Name": "laptop", "OperatingSystem": "Docker Desktop"}), false),
            (json!({"Name": "build-server"}), false),
            // Podman.
            (json!({"host": {"hostname": "laptop"}}), false),
        ];
        for (info, will_do) in cases {
            assert_eq!(check_engine(&info, "laptop").is_ok(), will_do, "{info}");
        }
    }

    #[test]
    fn a_process_outside_the_container_is_not_entered() {
        let container = Container(json!({"Id": "f".repeat(64), "State": {"Pid": std::process::id()}}));
        assert!(container.pid().unwrap_err().to_string().contains("not kind's node"));
    }
}
