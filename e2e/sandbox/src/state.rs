//! The layout of the state directory, through which the sandbox's processes share what they know.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct Settings {
    /// The cluster's DNS domain
    #[arg(long)]
    pub domain: String,
    /// The conda prefix with Kubernetes, etcd, CoreDNS, bubblewrap and a JDK
    #[arg(long)]
    pub tools: PathBuf,
    /// The program whose `image-files REPOSITORY VERSION` supplies the servers
    #[arg(long)]
    pub xtask: PathBuf,
    /// Boot one real node in QEMU from these unpacked packages, and run no stand-in
    #[arg(long)]
    pub guest_root: Option<PathBuf>,
    /// The OCI archives that the guest has
    #[arg(long, requires = "guest_root")]
    pub guest_archives: Vec<PathBuf>,
    /// The servers' images that the guest has
    #[arg(long, requires = "guest_root", num_args = 1..)]
    pub guest_servers: Vec<String>,
}

impl Settings {
    pub fn tool(&self, name: &str) -> PathBuf {
        self.tools.join("bin").join(name)
    }
}

#[derive(Clone)]
pub struct State {
    pub dir: PathBuf,
}

impl State {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(serde_json::from_slice(&fs::read(self.settings_file())?)?)
    }

    pub fn settings_file(&self) -> PathBuf {
        self.dir.join("settings.json")
    }

    /// Locked for as long as any process of the cluster lives.
    pub fn alive_lock(&self) -> PathBuf {
        self.dir.join("alive.lock")
    }

    pub fn ready_marker(&self) -> PathBuf {
        self.dir.join("ready")
    }

    /// The API server is down while it exists.
    pub fn outage_marker(&self) -> PathBuf {
        self.dir.join("outage")
    }

    /// The host's id of the process that owns the namespaces.
    pub fn owner_pid_file(&self) -> PathBuf {
        self.dir.join("owner.pid")
    }

    pub fn network_identity_file(&self) -> PathBuf {
        self.dir.join("network-namespace")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    pub fn audit_log(&self) -> PathBuf {
        self.dir.join("audit/audit.log")
    }

    pub fn control_plane(&self) -> PathBuf {
        self.dir.join("control-plane")
    }

    pub fn guest(&self) -> PathBuf {
        self.dir.join("guest")
    }

    pub fn images(&self) -> PathBuf {
        self.dir.join("images")
    }

    pub fn volume(&self, name: &str) -> PathBuf {
        self.dir.join("volumes").join(name)
    }

    pub fn pods(&self) -> PathBuf {
        self.dir.join("pods")
    }

    pub fn pod(&self, uid: &str) -> PathBuf {
        self.pods().join(uid)
    }

    pub fn logs(&self) -> PathBuf {
        self.dir.join("logs")
    }

    /// Holds a directory for each pod that has had this name, and `latest`.
    pub fn pod_logs(&self, namespace: &str, name: &str) -> PathBuf {
        self.logs().join("pods").join(namespace).join(name)
    }
}

/// Points `link` at `target` in one step, whether or not it exists.
pub fn swap_symlink(target: impl AsRef<Path>, link: &Path) -> Result<()> {
    let staged = link.with_added_extension("new");
    symlink(target, &staged)?;
    Ok(fs::rename(staged, link)?)
}
