//! A kind cluster with one control-plane node and six workers in three zones.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::engine::{self, Container};
use super::{CONTEXT, Cluster, ContainerName, DOMAIN, Fault, NodeProcess, environment};
use crate::process::Checked;
use crate::{paths, tools};

const NAME: &str = "quorate";
const CONTROL_PLANE: &str = "quorate-control-plane";
const NODE_IMAGE: &str = "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48";
const SERVICE_SUBNET: &str = "10.96.0.0/16";
/// kubeadm gives DNS the tenth address of the subnet.
const NAME_SERVER: &str = "10.96.0.10";
/// On the control-plane node. This mount also tells xtask's cluster from a user's of the same name.
const AUDIT_DIR: &str = "/var/log/quorate-xtask";
/// Set inside the cluster's network, which needs no second entry.
const ENTERED_VARIABLE: &str = "QUORATE_IN_KIND";
/// Covers files of /etc with those in the directory `$0`, and runs the other arguments.
const COVER: &str = r#"for file in "$0"/*; do mount --bind "$file" "/etc/${file##*/}" || exit; done; exec "$@""#;

pub struct Kind;

impl Kind {
    /// Reaches the API server by its published port, so it works outside `run` as well.
    fn kubectl(&self) -> Result<Command> {
        let (file, context) = match std::env::var_os(ENTERED_VARIABLE) {
            Some(_) => ("kubeconfig", CONTEXT.to_owned()),
            None => ("host-kubeconfig", format!("kind-{NAME}")),
        };
        let mut kubectl = super::kubectl(&self.state().join(file))?;
        kubectl.args(["--context", &context]);
        Ok(kubectl)
    }

    fn kind(&self, subcommand: [&str; 2]) -> Result<Command> {
        let mut kind = Command::new(tools::bin("kind")?);
        kind.env("KUBECONFIG", self.state().join("host-kubeconfig")).env("KIND_EXPERIMENTAL_PROVIDER", "docker");
        kind.args(subcommand).args(["--name", NAME]);
        Ok(kind)
    }

    /// What `enter` puts over /etc, so that names are resolved as in a pod.
    fn write_resolver(&self) -> Result<()> {
        let etc = self.state().join("etc");
        fs::create_dir_all(&etc)?;
        let search = format!("default.svc.{DOMAIN} svc.{DOMAIN} {DOMAIN}");
        fs::write(etc.join("resolv.conf"), format!("nameserver {NAME_SERVER}\nsearch {search}\noptions ndots:5\n"))?;
        // The host's resolver daemon would answer for the host's network.
        if let Ok(switch) = fs::read_to_string("/etc/nsswitch.conf") {
            let others = switch.lines().filter(|line| !line.starts_with("hosts:"));
            fs::write(etc.join("nsswitch.conf"), Vec::from_iter(others.chain(["hosts: files dns\n"])).join("\n"))?;
        }
        Ok(())
    }

    fn config(&self) -> Value {
        let kubeadm = json!({
            "kind": "ClusterConfiguration",
            "networking": {"dnsDomain": DOMAIN},
            "apiServer": {
                "extraArgs": {
                    "enable-admission-plugins": "NodeRestriction,OwnerReferencesPermissionEnforcement",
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
        self.state().join("kubeconfig").exists() && control_plane().is_ok_and(|node| node.is_running())
    }

    fn start(&self) -> Result<()> {
        engine::check().context("kind cannot be used, but QUORATE_BACKEND=sandbox can")?;
        // Clears what a reboot or `cargo clean` left behind.
        self.stop()?;
        let state = self.state();
        fs::create_dir_all(state.join("audit"))?;
        let policy = paths::root().join("e2e/sandbox/audit-policy.yaml");
        fs::copy(policy, state.join("audit/policy.yaml"))?;
        // The API server keeps the owner of a file that exists. One that it creates is root's.
        fs::write(state.join("audit/audit.log"), "")?;
        self.write_resolver()?;
        fs::write(state.join("config.json"), self.config().to_string())?;

        self.kind(["create", "cluster"])?
            .args(["--image", NODE_IMAGE, "--wait", "5m", "--config"])
            .arg(state.join("config.json"))
            .run()?;
        self.kubectl()?.args(["wait", "nodes", "--all", "--for=condition=Ready"]).arg("--timeout=5m").run()?;
        fs::copy(state.join("host-kubeconfig"), state.join("kubeconfig"))?;
        let (inner, name) = (state.join("kubeconfig"), format!("kind-{NAME}"));
        super::kubectl(&inner)?.args(["config", "set-cluster", &name, "--server=https://127.0.0.1:6443"]).read()?;
        super::kubectl(&inner)?.args(["config", "rename-context", &name, CONTEXT]).read().map(drop)
    }

    fn stop(&self) -> Result<()> {
        let filter = format!("--filter=label=io.x-k8s.kind.cluster={NAME}");
        if !Command::new("docker").args(["ps", "--all", "--quiet", &filter]).read()?.is_empty() {
            control_plane().with_context(|| {
                format!(
                    "run `kind delete cluster --name {NAME}` if that cluster can go, or set QUORATE_BACKEND=sandbox"
                )
            })?;
            fs::create_dir_all(self.state())?;
            self.kind(["delete", "cluster"])?.run()?;
        }
        if self.state().exists() {
            fs::remove_dir_all(self.state())?;
        }
        Ok(())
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
        let user = [
            format!("--reuid={}", id("-u")?),
            format!("--regid={}", id("-g")?),
            format!("--groups={}", id("-G")?.replace(' ', ",")),
        ];
        Ok(through_sudo(control_plane()?.pid()?, &self.state().join("etc"), &user, std::env::vars_os()))
    }

    fn logs(&self, name: &ContainerName, previous: bool) -> Result<Command> {
        let mut kubectl = self.kubectl()?;
        kubectl.args(name.logs_arguments(previous));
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

    fn in_volume(&self, name: &str) -> Result<Command> {
        let volume: Value = serde_json::from_str(&self.kubectl()?.args(["get", "pv", name, "--output=json"]).read()?)?;
        let text = |pointer: &str| volume.pointer(pointer).and_then(Value::as_str);
        let node = text("/spec/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values/0");
        let (node, path) = node.zip(text("/spec/hostPath/path")).context("the volume is no directory on a node")?;
        let mut docker = Command::new("docker");
        docker.args(["exec", "--interactive", "--workdir", path, node]);
        Ok(docker)
    }

    fn admit(&self, namespace: &str) -> Result<()> {
        let file = self.state().join(format!("policies-{namespace}.json"));
        fs::write(&file, policies_for(control_plane()?.address()?).to_string())?;
        self.kubectl()?.args(["apply", "--namespace", namespace, "--filename"]).arg(file).read().map(drop)
    }
}

fn control_plane() -> Result<Container> {
    let node = Container::inspect(CONTROL_PLANE)?;
    ensure!(node.has_mount(AUDIT_DIR), "xtask did not make the kind cluster {NAME}");
    Ok(node)
}

/// `user` holds the flags of `setpriv`.
fn through_sudo(
    pid: u64,
    etc: &Path,
    user: &[String],
    inherited: impl IntoIterator<Item = (OsString, OsString)>,
) -> Command {
    let mut sudo = Command::new("sudo");
    sudo.args(["nsenter", "--net", &format!("--target={pid}")])
        .args(["unshare", "--mount", "sh", "-c", COVER])
        .arg(etc)
        .arg("setpriv")
        .args(user)
        .args(environment::restored(inherited))
        .arg(format!("{ENTERED_VARIABLE}=1"));
    sudo
}

/// kind enforces NetworkPolicies, and the control-plane node is no pod. A policy closes whatever it selects to all that it
/// does not name, so these select only pods that Quorate's own policies guard.
fn policies_for(address: &str) -> Value {
    let selectors = [
        ("xtask-servers", json!({"matchExpressions": [{"key": "quorate.dev/cluster", "operator": "Exists"}]})),
        ("xtask-operator", json!({"matchLabels": {"app.kubernetes.io/name": "quorate"}})),
    ];
    let policies = selectors.map(|(name, pods)| {
        json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": name},
            "spec": {"podSelector": pods, "ingress": [{"from": [{"ipBlock": {"cidr": format!("{address}/32")}}]}]},
        })
    });
    json!({"apiVersion": "v1", "kind": "List", "items": policies})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_depends_on_sudo_keeping_a_variable() {
        let inherited = [("HOME", "/home/me"), ("KUBECONFIG", "/home/me/production"), ("HELM_KUBETOKEN", "secret")];
        let inherited = inherited.map(|(name, value)| (OsString::from(name), OsString::from(value)));
        let sudo = through_sudo(42, Path::new("/state/etc"), &["--reuid=1000".to_owned()], inherited);
        let as_root = ["nsenter", "--net", "--target=42", "unshare", "--mount", "sh", "-c", COVER, "/state/etc"];
        let as_user = ["setpriv", "--reuid=1000", "env", "-i", "HOME=/home/me", "QUORATE_IN_KIND=1"];
        let words = Vec::from_iter(sudo.get_args().map(|word| word.to_str().unwrap()));
        assert_eq!(words, [&as_root[..], &as_user[..]].concat());
        assert_eq!(sudo.get_envs().count(), 0);
    }
}
