//! One bridge, with a network namespace on it for each pod. Nothing routes to the host.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::state::{Settings, State};

/// The address of every node, of the API server and of the name server.
pub const NODE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);
pub const SERVICE_RANGE: &str = "10.96.0.0/16";
pub const API_SERVICE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
pub const API_PORT: u16 = 6443;
/// The guest is on the bridge, and routes to its own pods and to Services.
pub const GUEST_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 2);
pub const GUEST_POD_RANGE: &str = "10.245.0.0/24";
pub const GUEST_LINK: &str = "guest0";
/// In a pod's directory.
const NAMESPACE_FILE: &str = "network";

pub async fn set_up(state: &State, settings: &Settings) -> Result<()> {
    let routes = match settings.guest_root {
        // This lets a relay listen on any ClusterIP.
        None => format!("route add local {SERVICE_RANGE} dev lo src {NODE_ADDRESS}"),
        Some(_) => format!(
            "tuntap add {GUEST_LINK} mode tap
             link set {GUEST_LINK} master bridge0 up
             route add {SERVICE_RANGE} via {GUEST_ADDRESS}
             route add {GUEST_POD_RANGE} via {GUEST_ADDRESS}"
        ),
    };
    // A bridge without an address of its own borrows a port's, and changes it as pods go.
    let script = format!(
        "link set lo up
         link add bridge0 address 02:00:00:00:00:01 type bridge
         address add {NODE_ADDRESS}/16 dev bridge0
         link set bridge0 up
         {routes}"
    );
    let dir = state.control_plane();
    ip_batch(Command::new("ip"), &dir, &script).await?;

    cover(&dir, "resolv.conf", &resolv_conf("default", &settings.domain)).await?;
    // The host's resolver daemon would answer for the host's network.
    if let Ok(switch) = fs::read_to_string("/etc/nsswitch.conf") {
        let others = switch.lines().filter(|line| !line.starts_with("hosts:"));
        let lines: Vec<_> = others.chain(["hosts: files dns\n"]).collect();
        cover(&dir, "nsswitch.conf", &lines.join("\n")).await?;
    }
    Ok(())
}

pub fn resolv_conf(namespace: &str, domain: &str) -> String {
    let search = format!("{namespace}.svc.{domain} svc.{domain} {domain}");
    format!("search {search}\nnameserver {NODE_ADDRESS}\noptions ndots:5\n")
}

/// Replaces a file of /etc, in the sandbox's mount namespace alone.
async fn cover(dir: &Path, name: &str, content: &str) -> Result<()> {
    fs::write(dir.join(name), content)?;
    run(Command::new("mount").args(["--no-mtab", "--bind"]).args([dir.join(name), Path::new("/etc").join(name)])).await
}

pub struct PodNetwork {
    pub address: Ipv4Addr,
    pub namespace: PathBuf,
    link: String,
}

impl PodNetwork {
    /// Each pod gets a new address, as in a real cluster.
    pub async fn create(dir: &Path) -> Result<Self> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let number = CREATED.fetch_add(1, Ordering::Relaxed) % 65_000 + 1;
        let address = Ipv4Addr::from_bits(NODE_ADDRESS.to_bits() + number);
        let link = format!("pod{number}");
        let namespace = dir.join(NAMESPACE_FILE);
        fs::write(&namespace, "")?;
        let flag = format!("--net={}", namespace.display());
        run(Command::new("unshare").args([&flag, "true"])).await?;

        let outer = format!(
            "link add {link} type veth peer name eth0 netns ./{NAMESPACE_FILE}
             link set {link} master bridge0 up"
        );
        ip_batch(Command::new("ip"), dir, &outer).await?;
        let inner = format!(
            "link set lo up
             address add {address}/16 dev eth0
             link set eth0 up
             route add default via {NODE_ADDRESS}"
        );
        let network = Self { address, namespace, link };
        network.configure(&inner).await?;
        Ok(network)
    }

    /// Stops the pod from dialling out. It still answers probes: a reply has its source address before it is routed,
    /// and a new connection does not.
    pub async fn cut(&self) -> Result<()> {
        self.configure(&format!(
            "rule add priority 1 from {} table main\nrule add priority 2 unreachable",
            self.address
        ))
        .await
    }

    pub async fn mend(&self) -> Result<()> {
        self.configure("rule delete priority 2\nrule delete priority 1").await
    }

    async fn configure(&self, script: &str) -> Result<()> {
        configure_pod(self.namespace.parent().context("no pod directory")?, script).await
    }

    pub async fn remove(&self) -> Result<()> {
        run(Command::new("ip").args(["link", "delete", &self.link])).await?;
        run(Command::new("umount").args(["--no-mtab", "--lazy"]).arg(&self.namespace)).await
    }
}

/// The pod still reaches its node, and so the API server, the name server, its probes and the suite's clients.
pub async fn isolate(pod_dir: &Path) -> Result<()> {
    let script = format!(
        "rule add priority 3 to {NODE_ADDRESS} table main
         rule add priority 4 to {NODE_ADDRESS}/16 unreachable"
    );
    configure_pod(pod_dir, &script).await
}

pub async fn rejoin(pod_dir: &Path) -> Result<()> {
    configure_pod(pod_dir, "rule delete priority 4\nrule delete priority 3").await
}

pub async fn configure_pod(dir: &Path, script: &str) -> Result<()> {
    let mut ip = Command::new("nsenter");
    ip.arg(format!("--net={}", dir.join(NAMESPACE_FILE).display())).arg("ip");
    ip_batch(ip, dir, script).await
}

async fn ip_batch(mut ip: Command, dir: &Path, script: &str) -> Result<()> {
    let batch = tempfile::NamedTempFile::new_in(dir)?;
    fs::write(&batch, format!("{script}\n"))?;
    run(ip.current_dir(dir).arg("-batch").arg(batch.path())).await
}

pub async fn run(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output().await;
    let command = command.as_std();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
