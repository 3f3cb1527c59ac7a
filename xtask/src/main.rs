//! Builds, runs and tests Quorate. `docs/development.md` is the manual.

mod cargo;
mod class_data;
mod cluster;
mod connect_fixtures;
mod debian;
mod demo;
mod dist;
mod elf;
mod glibc;
mod guest_root;
mod image;
mod install;
mod kafka_keys;
mod maven;
mod paths;
mod process;
mod released;
mod soak;
mod stock_images;
mod suite;
mod test_plugins;
mod tools;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::cargo::Profile;
use crate::cluster::{Cluster, ContainerName, Fault, Guest, Signal};
use crate::process::Checked;

/// Builds, runs and tests Quorate
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Start a cluster, install Quorate and run a small Kafka
    Up {
        /// Stop after the Helm install
        #[arg(long)]
        bare: bool,
    },
    /// Run a command with the cluster's kubeconfig, network and DNS
    Run {
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Print a container's log
    Logs {
        #[command(flatten)]
        container: ContainerName,
        /// The run before the last restart
        #[arg(short, long)]
        previous: bool,
    },
    /// Remove the cluster and its data
    Down,
    /// Run lints, unit tests and end-to-end scenarios
    Test(suite::Selection),
    /// Measure a release build
    Bench {
        /// `waves`, `planner`, `nodes`, `partitions`, `batches`, `exporter`, `workers`, `connectors` or `fleet`. Default: all
        case: Option<String>,
    },
    /// Make random changes and faults, and check that nothing is lost
    Soak {
        /// On real servers, not in the simulator
        #[arg(long)]
        real: bool,
        /// How long the faults go on. Default: 60
        #[arg(long, requires = "real")]
        minutes: Option<u32>,
        /// Repeat an earlier run
        #[arg(long)]
        seed: Option<u64>,
        /// How many schedules to simulate. Default: 100,000
        #[arg(long, conflicts_with = "real")]
        schedules: Option<u64>,
    },
    /// Regenerate the CRDs and the field reference
    Crds,
    /// Regenerate the table of Kafka's settings
    KafkaKeys,
    /// Build the image as an OCI archive
    Image {
        /// Optimise the binaries
        #[arg(long)]
        release: bool,
    },
    /// Build a release's image and plugin archive for this architecture, and print their directory
    Dist {
        /// Optimise the binaries
        #[arg(long)]
        release: bool,
    },
    /// Build what the scenario that installs as a user does needs
    #[command(hide = true)]
    PrepareUserInstall,
    /// Build the last release from the git history, and print the directory of its image and chart
    Released,
    /// Fetch and build what the scenarios of Kafka Connect need, and print its directory
    ConnectFixtures,
    /// Start an empty cluster from what is already built
    #[command(hide = true)]
    Start,
    /// Load an OCI archive into the cluster
    #[command(hide = true)]
    Load { archive: PathBuf },
    /// Pack and load the image that plays a mesh's containers
    #[command(hide = true)]
    LoadStandIn,
    /// Pack and load an image that has nothing but a Kafka plugin
    #[command(hide = true)]
    LoadPluginImage,
    /// Pack and load an image that has nothing but the suite's own connectors
    #[command(hide = true)]
    LoadTickerImage,
    /// Signal a container's main process
    #[command(hide = true)]
    Signal {
        #[command(flatten)]
        container: ContainerName,
        signal: Signal,
    },
    /// Print the resident size of a container's main process, in KiB
    #[command(hide = true)]
    Rss(ContainerName),
    /// Print the highest resident size that a container's main process has had, in KiB
    #[command(hide = true)]
    PeakRss(ContainerName),
    /// Run a command in a PersistentVolume's directory
    #[command(hide = true)]
    Volume {
        name: String,
        #[arg(required = true, last = true)]
        command: Vec<OsString>,
    },
    /// Let the commands under `run` through the NetworkPolicies of Quorate's pods in a namespace
    #[command(hide = true)]
    Admit { namespace: String },
    /// Break the cluster, or heal it
    #[command(hide = true, subcommand)]
    Fault(Fault),
    /// Print the processor time that a container's main process has used, in milliseconds
    #[command(hide = true)]
    Cpu(ContainerName),
    /// Print the files that the sandbox puts in a server's home, one on each line
    #[command(hide = true)]
    ImageFiles { repository: String, version: String },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    ensure!(std::env::consts::OS == "linux", "Quorate builds and runs only on Linux: use a Linux virtual machine");
    match task {
        Task::Up { bare } => {
            let cluster = cluster::choose()?;
            install::install(cluster, Profile::Debug)?;
            if !bare {
                demo::run(cluster)?;
            }
        }
        Task::Run { program, arguments } => {
            let error = cluster::running()?.command(program)?.args(arguments).exec();
            return Err(error).context("cannot enter the cluster");
        }
        Task::Logs { container, previous } => {
            let error = cluster::running()?.logs(&container, previous)?.exec();
            return Err(error).context("cannot read the log");
        }
        Task::Down => cluster::choose()?.stop().and(Guest.stop())?,
        Task::Test(selection) => suite::test(selection)?,
        Task::Bench { case } => suite::bench(case.as_deref())?,
        Task::Soak { real: true, minutes, seed, .. } => soak::real(minutes, seed)?,
        Task::Soak { real: false, seed, schedules, .. } => soak::simulated(schedules, seed)?,
        Task::Crds => {
            cargo::build(Profile::Debug)?;
            suite::codegen().run()?;
        }
        Task::KafkaKeys => kafka_keys::write()?,
        Task::Image { release } => {
            let profile = if release { Profile::Release } else { Profile::Debug };
            glibc::require()?;
            cargo::build(profile)?;
            let image = image::pack(profile, image::TAG)?;
            println!("{} {}", image.archive.display(), image.digest);
        }
        Task::Dist { release } => {
            dist::build(if release { Profile::Release } else { Profile::Debug })?;
            println!("{}", dist::directory().display());
        }
        Task::PrepareUserInstall => dist::prepare_scenarios()?,
        Task::Released => println!("{}", released::build()?.display()),
        Task::ConnectFixtures => println!("{}", connect_fixtures::prepare()?.display()),
        Task::Start => cluster::choose()?.run_with(&[])?,
        Task::Load { archive } => cluster::running()?.load(&archive)?,
        Task::LoadStandIn => cluster::running()?.load(&image::pack_stand_in()?.archive)?,
        Task::LoadPluginImage => cluster::running()?.load(&image::pack_plugin()?.archive)?,
        Task::LoadTickerImage => cluster::running()?.load(&image::pack_ticker()?.archive)?,
        Task::Signal { container, signal } => {
            let process = cluster::running()?.main_process(&container)?;
            process.signal(signal)?;
        }
        Task::Rss(container) => {
            let process = cluster::running()?.main_process(&container)?;
            println!("{}", process.resident_kib()?);
        }
        Task::PeakRss(container) => {
            let process = cluster::running()?.main_process(&container)?;
            println!("{}", process.peak_resident_kib()?);
        }
        Task::Volume { name, command } => {
            let error = cluster::running()?.in_volume(&name)?.args(command).exec();
            return Err(error).context("cannot reach the volume");
        }
        Task::Admit { namespace } => cluster::running()?.admit(&namespace)?,
        Task::Fault(fault) => cluster::running()?.inject(&fault)?,
        Task::Cpu(container) => println!("{}", cluster::running()?.main_process(&container)?.cpu_millis()?),
        Task::ImageFiles { repository, version } => {
            for file in stock_images::files(&repository, &version)? {
                println!("{}", file.display());
            }
        }
    }
    Ok(())
}
