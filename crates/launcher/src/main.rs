//! Prepares a node inside its container, then becomes the server.

mod app;
mod connect;
mod files;
mod hosts;
mod java;
mod kafka;
mod node;
mod plugins;
mod responder;
mod stop;
mod volume;
mod waiting;
mod zookeeper;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use fs_err as fs;
use quorate_node_spec::zookeeper::{CLIENT_PORT, DATA};
use quorate_node_spec::{Server, file, path};

use crate::node::Node;

/// Files from the volumes of the last release's nodes.
#[cfg(test)]
const RELEASED_VOLUMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/released");

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Copy this binary, and a hosts file, to the volume that the main container takes them from.
    Install {
        /// Copy the agent that serves Kafka's metrics too.
        #[arg(long)]
        jmx_agent: bool,
        /// Copy the program that installs plugins too.
        #[arg(long)]
        plugin_installer: bool,
    },
    /// Wait for what the node needs, write its config, and run the server.
    Run,
    /// Wait until the container's first process handles SIGTERM.
    BeforeStop {
        /// Seconds for which it goes on serving first.
        #[arg(long, default_value_t = 0)]
        linger: u64,
    },
    /// Wait until Kafka's JMX exporter has started, and hand it the user's rules.
    LinkMetricRules,
    /// Succeed only if the ZooKeeper in this pod serves clients.
    ZookeeperServes,
    /// Copy a stopped ZooKeeper's snapshots and transaction logs to the empty volume at /data.
    ImportZookeeper {
        /// The old server's dataDir, and its dataLogDir if that is another.
        #[arg(required = true)]
        from: Vec<PathBuf>,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Install { jmx_agent, plugin_installer } => {
            install(path::IMAGE_LAUNCHER, path::LAUNCHER)?;
            let hosts = hosts::with_own_name(&fs::read_to_string(path::HOSTS)?);
            fs::write(Path::new(path::LAUNCHER_DIR).join(file::HOSTS), hosts)?;
            if plugin_installer {
                install(path::IMAGE_PLUGIN_INSTALLER, path::PLUGIN_INSTALLER)?;
            }
            if jmx_agent { install(path::IMAGE_JMX_AGENT, path::JMX_AGENT) } else { Ok(()) }
        }
        Command::Run => run(),
        Command::BeforeStop { linger } => stop::prepare(Duration::from_secs(linger)),
        Command::LinkMetricRules => kafka::metric_rules::link_once_loaded(),
        Command::ZookeeperServes => zookeeper::port::serves(&format!("127.0.0.1:{CLIENT_PORT}")),
        Command::ImportZookeeper { from } => zookeeper::import::copy(&from, Path::new(DATA)),
    }
}

fn install(from: &str, to: &str) -> Result<()> {
    // Init containers run again when a pod's sandbox is rebuilt. The earlier copy is read-only, so it is replaced by a rename.
    let partial = Path::new(to).with_extension("partial");
    let _ = fs::remove_file(&partial);
    fs::copy(from, &partial)?;
    Ok(fs::rename(&partial, to)?)
}

fn run() -> Result<()> {
    // Process 1 ignores SIGTERM unless it has a handler. Without this, deleting a waiting pod would take its whole grace period.
    signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGTERM,
        0,
        std::sync::Arc::new(true.into()),
    )?;
    let node = Node::read()?;
    match &node.spec.server {
        Server::App(server) => app::run(&node, server),
        Server::Connect(worker) => connect::run(&node, worker),
        Server::Kafka(server) => kafka::run(&node, server),
        Server::ZooKeeper(server) => zookeeper::run(&node, server),
    }
}
