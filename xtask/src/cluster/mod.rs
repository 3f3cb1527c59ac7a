//! The cluster that Quorate is tried on: kind, the sandbox or the guest, behind one interface.

mod engine;
mod environment;
mod guest;
mod kind;
mod sandbox;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

pub use self::guest::Guest;
use crate::cargo::{self, Profile};
use crate::process::{Checked, step};
use crate::{paths, tools};

/// Not `cluster.local`, so that every test shows that another domain works.
pub const DOMAIN: &str = "quorate.test";
/// The Kafka whose tools the suite runs as clients.
const TOOLS_VERSION: &str = "4.3.1";
const BACKEND_VARIABLE: &str = "QUORATE_BACKEND";
/// The only context in a cluster's kubeconfig. The suite's programs refuse any other.
const CONTEXT: &str = "quorate-xtask";

#[derive(clap::Args)]
pub struct ContainerName {
    pub pod: String,
    #[arg(short, long, default_value = "default")]
    pub namespace: String,
    /// Defaults to the pod's first container
    #[arg(short, long)]
    pub container: Option<String>,
}

impl ContainerName {
    /// For kubectl.
    fn logs_arguments(&self, previous: bool) -> Vec<String> {
        let mut words = ["logs", &self.pod, "--namespace", &self.namespace].map(str::to_owned).to_vec();
        words.extend(self.container.iter().map(|name| format!("--container={name}")));
        words.extend(previous.then(|| "--previous".to_owned()));
        words
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Signal {
    Stop,
    Cont,
    Term,
    Kill,
}

/// What can go wrong with the cluster itself.
#[derive(clap::Subcommand)]
pub enum Fault {
    /// Kill the API server, and keep it down until `heal`
    Outage,
    /// Cut a pod off from all other pods until `heal`
    Isolate {
        pod: String,
        #[arg(short, long, default_value = "default")]
        namespace: String,
    },
    /// End the outage and every isolation
    Heal,
}

/// A container's main process, seen from its node.
pub struct NodeProcess {
    /// Runs the arguments that are added to it on that node.
    on_node: Command,
    pid: u32,
}

impl NodeProcess {
    pub fn signal(mut self, signal: Signal) -> Result<()> {
        let name = match signal {
            Signal::Stop => "STOP",
            Signal::Cont => "CONT",
            Signal::Term => "TERM",
            Signal::Kill => "KILL",
        };
        let kill = format!("kill -s {name} {}", self.pid);
        self.on_node.args(["sh", "-c", &kill]).run()
    }

    pub fn resident_kib(self) -> Result<u64> {
        self.status_kib("VmRSS:")
    }

    /// The highest since the process started.
    pub fn peak_resident_kib(self) -> Result<u64> {
        self.status_kib("VmHWM:")
    }

    fn status_kib(mut self, field: &str) -> Result<u64> {
        let file = format!("/proc/{}/status", self.pid);
        let status = self.on_node.args(["cat", &file]).read()?;
        let line = status.lines().find_map(|line| line.strip_prefix(field));
        let amount = line.and_then(|line| line.split_whitespace().next());
        Ok(amount.context("the process has ended")?.parse()?)
    }

    pub fn cpu_millis(mut self) -> Result<u64> {
        const MILLIS_PER_TICK: u64 = 10;
        let stat = self.on_node.args(["cat", &format!("/proc/{}/stat", self.pid)]).read()?;
        // `utime` and `stime` are the 12th and 13th fields after the name, which may hold spaces.
        let (_, fields) = stat.rsplit_once(')').context("the process has ended")?;
        let ticks = fields.split_whitespace().skip(11).take(2).map(str::parse::<u64>);
        Ok(ticks.sum::<Result<u64, _>>()? * MILLIS_PER_TICK)
    }
}

pub trait Cluster {
    fn name(&self) -> &'static str;
    fn is_running(&self) -> bool;
    fn start(&self) -> Result<()>;
    fn stop(&self) -> Result<()>;
    fn load(&self, archive: &Path) -> Result<()>;
    /// Runs the arguments that are added to it with the cluster's network and DNS.
    fn enter(&self) -> Result<Command>;
    fn logs(&self, container: &ContainerName, previous: bool) -> Result<Command>;
    fn main_process(&self, container: &ContainerName) -> Result<NodeProcess>;
    fn inject(&self, fault: &Fault) -> Result<()>;
    /// Runs the arguments that are added to it in a PersistentVolume's directory.
    fn in_volume(&self, name: &str) -> Result<Command>;
    /// Lets the commands under `enter` through the NetworkPolicies of Quorate's pods in a namespace.
    fn admit(&self, namespace: &str) -> Result<()>;

    /// Starts it unless it runs, and loads these images.
    fn run_with(&self, archives: &[&Path]) -> Result<()> {
        if !self.is_running() {
            step(format!("Starting a cluster ({})", self.name()));
            self.start()?;
        }
        archives.iter().try_for_each(|archive| self.load(archive))
    }

    /// Holds `kubeconfig` and `audit/audit.log`.
    fn state(&self) -> PathBuf {
        paths::state().join(self.name())
    }
}

impl dyn Cluster {
    /// A command inside the cluster's network, with its credentials and tools. Give it no variable with `Command::env`: on
    /// kind, that would not arrive.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let kubeconfig = self.state().join("kubeconfig");
        // A cloud's tool that runs under `run` writes its own context there.
        let context = kubectl(&kubeconfig)?.args(["config", "current-context"]).read();
        ensure!(
            context.is_ok_and(|context| context == CONTEXT),
            "the current context of {} is not {CONTEXT}, so it may be another cluster: run `cargo xtask down`, and \
             start again",
            kubeconfig.display()
        );
        let own: &[(&str, OsString)] = &[
            ("PATH", tools::search_path()?),
            ("JAVA_HOME", tools::java_home()?.into()),
            ("KUBECONFIG", kubeconfig.into()),
            // Every sandbox has the same address, under which kubectl would remember the kinds of another.
            ("KUBECACHEDIR", self.state().join("kubectl-cache").into()),
            (BACKEND_VARIABLE, self.name().into()),
            ("QUORATE_CLUSTER_DOMAIN", DOMAIN.into()),
            ("QUORATE_AUDIT_LOG", self.state().join("audit/audit.log").into()),
            ("QUORATE_KAFKA_JARS", crate::maven::KAFKA.jars(TOOLS_VERSION)?.into()),
            ("QUORATE_TEST_PLUGINS", crate::test_plugins::directory()?.into()),
            ("QUORATE_CONNECT_FIXTURES", crate::connect_fixtures::directory()?.into()),
            ("QUORATE_RELEASED", crate::released::directory()?.into()),
            ("QUORATE_DIST", crate::dist::directory().into()),
            ("QUORATE_GIT_INSTALL", crate::dist::git_root().into()),
            ("QUORATE_ROOT", paths::root().into()),
            ("QUORATE_CLUSTERCTL", cargo::binary(Profile::Debug, "xtask").into()),
        ];
        let mut command = self.enter()?;
        command.args(environment::confined(own, std::env::vars_os().map(|(name, _)| name))).arg(program);
        Ok(command)
    }

    /// `kubectl` or `helm`. Unlike the variable, the flag never falls back on another cluster if the file is missing.
    pub fn client(&self, program: &str) -> Result<Command> {
        let mut client = self.command(program)?;
        client.arg("--kubeconfig").arg(self.state().join("kubeconfig"));
        Ok(client)
    }
}

/// In the caller's own network.
fn kubectl(kubeconfig: &Path) -> Result<Command> {
    let mut kubectl = Command::new(tools::bin("kubectl")?);
    kubectl.envs([environment::NO_KUBERC]).arg("--kubeconfig").arg(kubeconfig);
    Ok(kubectl)
}

pub fn choose() -> Result<&'static dyn Cluster> {
    Ok(match std::env::var(BACKEND_VARIABLE).ok().as_deref() {
        Some("kind") => &kind::Kind,
        Some("sandbox") => &sandbox::Sandbox,
        Some("guest") => &Guest,
        Some(other) => bail!("{BACKEND_VARIABLE} is `{other}`: use `kind`, `sandbox` or `guest`"),
        None if sandbox::Sandbox.is_running() || !engine::answers() => &sandbox::Sandbox,
        // So that `down` finds a cluster that could not be started today.
        None if kind::Kind.state().exists() => &kind::Kind,
        None => match engine::check() {
            Ok(()) => &kind::Kind,
            Err(obstacle) => {
                eprintln!("Using the sandbox, not kind: {obstacle:#}");
                &sandbox::Sandbox
            }
        },
    })
}

pub fn running() -> Result<&'static dyn Cluster> {
    let cluster = choose()?;
    ensure!(cluster.is_running(), "no cluster is running: start one with `cargo xtask up`");
    Ok(cluster)
}
