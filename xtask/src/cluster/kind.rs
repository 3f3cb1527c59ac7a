//! A kind cluster with one control-plane node and six workers in three zones.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Cluster, ContainerName, DOMAIN, Fault, NodeProcess};
use crate::process::Checked;
use crate::{paths, tools};

const NAME: &str = "quorate";
const CONTROL_PLANE: &str = "quorate-control-plane";
const NODE_IMAGE: &str = "kindest/node:v1.34.3";
const SERVICE_SUBNET: &str = "10.96.0.0/16";
/// kubeadm gives DNS the tenth address of the subnet.
const NAME_SERVER: &str = "10.96.0.10";
const AUDIT_DIR: &str = "/var/log/audit";
/// Set inside the cluster's network, which needs no second entry.
const ENTERED_VARIABLE: &str = "QUORATE_IN_KIND";

pub struct Kind;

impl Kind {
    /// Reaches the API server by its published port, so it works outside `run` as well.
    fn kubectl(&self) -> Result<Command> {
        let file = match std::env::var_os(ENTERED_VARIABLE) {
            Some(_) => "kubeconfig",
            None => "host-kubeconfig",
        };
        let mut kubectl = Command::new(tools::bin("kubectl")?);
        kubectl.arg("--kubeconfig").arg(self.state().join(file));
        Ok(kubectl)
    }

    fn kind(&self, subcommand: [&str; 2]) -> Result<Command> {
        let mut kind = Command::new(tools::bin("kind")?);
        kind.env("KUBECONFIG", self.state().join("host-kubeconfig")).args(subcommand).args(["--name", NAME]);
        Ok(kind)
    }

    fn config(&self) -> Value {
        let kubeadm = json!({
            "kind": "ClusterConfiguration",
            "networking": {"dnsDomain": DOMAIN},
            "apiServer": {
                "extraArgs": {
                    "audit-policy-file": format!("{AUDIT_DIR}/policy.yaml"),
                    "audit-log-path": format!("{AUDIT_DIR}/audit.log"),
                    "audit-log-maxsize": "4096",
                },
                "extraVolumes": [{"name": "audit", "hostPath": AUDIT_DIR, "mountPath": AUDIT_DIR}],
            },
        });
        let mut nodes = vec![json!({
            "role": "control-plane",
            "extraMounts": [{"hostPath": self.state().join("audit"), "containerPath": AUDIT_DIR}],
        })];
        nodes.extend(["a", "a", "b", "b", "c", "c"].map(|zone| {
            json!({"role": "worker", "labels": {
                "topology.kubernetes.io/zone": format!("zone-{zone}"),
                "topology.kubernetes.io/region": "region-1",
            }})
        }));
        json!({
            "apiVersion": "kind.x-k8s.io/v1alpha4",
            "kind": "Cluster",
            "networking": {"serviceSubnet": SERVICE_SUBNET},
            "kubeadmConfigPatches": [kubeadm.to_string()],
            "nodes": nodes,
        })
    }
}

impl Cluster for Kind {
    fn name(&self) -> &'static str {
        "kind"
    }

    fn is_running(&self) -> bool {
        self.state().join("kubeconfig").exists() && control_plane_pid().is_ok_and(|pid| pid != 0)
    }

    fn start(&self) -> Result<()> {
        tools::require("sudo", "kind needs it; or set QUORATE_BACKEND=sandbox")?;
        for tool in ["nsenter", "unshare", "setpriv"] {
            tools::require(tool, "install util-linux")?;
        }
        // Clears what a reboot or `cargo clean` left behind.
        self.stop()?;
        let state = self.state();
        fs::create_dir_all(state.join("audit"))?;
        let policy = paths::root().join("e2e/sandbox/audit-policy.yaml");
        fs::copy(policy, state.join("audit/policy.yaml"))?;
        // The API server keeps the owner of a file that exists. One that it creates is root's.
        fs::write(state.join("audit/audit.log"), "")?;
        let search = format!("default.svc.{DOMAIN} svc.{DOMAIN} {DOMAIN}");
        let resolver = format!("nameserver {NAME_SERVER}\nsearch {search}\noptions ndots:5\n");
        fs::write(state.join("resolv.conf"), resolver)?;
        fs::write(state.join("config.json"), self.config().to_string())?;

        self.kind(["create", "cluster"])?
            .args(["--image", NODE_IMAGE, "--wait", "5m", "--config"])
            .arg(state.join("config.json"))
            .run()?;
        self.kubectl()?.args(["wait", "nodes", "--all", "--for=condition=Ready"]).arg("--timeout=5m").run()?;
        fs::copy(state.join("host-kubeconfig"), state.join("kubeconfig"))?;
        Command::new(tools::bin("kubectl")?)
            .env("KUBECONFIG", state.join("kubeconfig"))
            .args(["config", "set-cluster", &format!("kind-{NAME}")])
            .arg("--server=https://127.0.0.1:6443")
            .run()
    }

    fn stop(&self) -> Result<()> {
        fs::create_dir_all(self.state())?;
        self.kind(["delete", "cluster"])?.run()?;
        Ok(fs::remove_dir_all(self.state())?)
    }

    fn load(&self, archive: &Path) -> Result<()> {
        self.kind(["load", "image-archive"])?.arg(archive).run()
    }

    /// Joins the control-plane node's network, which routes to pods and Services. The
    /// command still sees the host's files and Docker, and runs as the caller.
    fn enter(&self) -> Result<Command> {
        if std::env::var_os(ENTERED_VARIABLE).is_some() {
            return Ok(Command::new("env"));
        }
        let id = |flag| Command::new("id").arg(flag).read();
        // sudo resets these two even when it preserves the rest.
        let mut path = OsString::from("PATH=");
        path.push(tools::search_path()?);
        let mut home = OsString::from("HOME=");
        home.push(std::env::home_dir().unwrap_or_default());
        let mut command = Command::new("sudo");
        command
            .env(ENTERED_VARIABLE, "1")
            .args(["--preserve-env", "nsenter", "--net"])
            .arg(format!("--target={}", control_plane_pid()?))
            .args(["unshare", "--mount", "sh", "-c"])
            .arg(r#"mount --bind "$0" /etc/resolv.conf && exec "$@""#)
            .arg(self.state().join("resolv.conf"))
            .arg("setpriv")
            .arg(format!("--reuid={}", id("-u")?))
            .arg(format!("--regid={}", id("-g")?))
            .arg(format!("--groups={}", id("-G")?.replace(' ', ",")))
            .arg("env")
            .args([path, home]);
        Ok(command)
    }

    fn logs(&self, name: &ContainerName, previous: bool) -> Result<Command> {
        let mut kubectl = self.kubectl()?;
        kubectl
            .args(["logs", &name.pod, "--namespace", &name.namespace])
            .args(name.container.iter().map(|c| format!("--container={c}")))
            .args(previous.then_some("--previous"));
        Ok(kubectl)
    }

    fn inject(&self, _: &Fault) -> Result<()> {
        anyhow::bail!("kind has no outages or partitions: set QUORATE_BACKEND=sandbox")
    }

    fn main_process(&self, name: &ContainerName) -> Result<NodeProcess> {
        let pod = self
            .kubectl()?
            .args(["get", "pod", &name.pod, "--namespace", &name.namespace])
            .arg("--output=json")
            .read()?;
        let pod: Value = serde_json::from_str(&pod)?;
        let first = pod["spec"]["containers"][0]["name"].as_str();
        let container = name.container.as_deref().or(first);
        let id = ["containerStatuses", "initContainerStatuses"]
            .iter()
            .filter_map(|list| pod["status"][list].as_array())
            .flatten()
            .find(|status| status["name"].as_str() == container)
            .and_then(|status| status["containerID"].as_str())
            .and_then(|id| id.strip_prefix("containerd://"))
            .context("the container has not started")?;
        let node = pod["spec"]["nodeName"].as_str().context("not scheduled")?;
        let on_node = || {
            let mut docker = Command::new("docker");
            docker.args(["exec", node]);
            docker
        };
        let details = on_node().args(["crictl", "inspect", id]).read()?;
        let pid = serde_json::from_str::<Value>(&details)?["info"]["pid"].as_u64();
        let pid = pid.filter(|pid| *pid != 0);
        Ok(NodeProcess { pid: pid.context("the container is not running")?.try_into()?, on_node: on_node() })
    }
}

/// Zero for a container that is stopped.
fn control_plane_pid() -> Result<u32> {
    let pid = Command::new("docker").args(["inspect", "--format={{.State.Pid}}", CONTROL_PLANE]).read()?;
    Ok(pid.parse()?)
}
