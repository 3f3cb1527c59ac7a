//! One real node in the place of the stand-ins: a kubelet, containerd and kube-proxy. They change their machine's cgroups,
//! sysctls and firewall, so they run only inside QEMU.

mod config;
mod disk;
mod images;
mod qemu;
mod volumes;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};

pub use self::images::userland;
use crate::state::{Settings, State};
use crate::{cluster, nodes};

const NODE: &str = "guest";

pub async fn run(state: &State, settings: &Settings, client: &Client, packages: &Path) -> Result<()> {
    let (staged, root_disk) = (state.guest().join("root"), state.guest().join("root.img"));
    disk::place(packages, &staged).await?;
    for program in ["kubelet", "kube-proxy"] {
        disk::place(&settings.tool(program), &staged.join("usr/local/bin").join(program)).await?;
    }
    config::write(state, settings, &staged)?;
    images::write(state, settings, packages, &staged).await?;
    disk::format(&root_disk, "8G", Some(&staged)).await?;
    fs::remove_dir_all(staged)?;
    let volumes = volumes::create(state, client).await?;

    let mut qemu = qemu::start(state, &packages.join("vmlinuz"), &root_disk, &volumes)?;
    tokio::select! {
        status = qemu.wait() => bail!("the guest ended ({}): see {}", status?, state.logs().display()),
        result = async { admit_pods(client).await?; cluster::announce_ready(state, client).await } => result,
    }
}

async fn admit_pods(client: &Client) -> Result<()> {
    let is_ready = |node: Node| {
        let conditions = node.status.and_then(|status| status.conditions).unwrap_or_default();
        conditions.iter().any(|condition| condition.type_ == "Ready" && condition.status == "True")
    };
    let api = Api::<Node>::all(client.clone());
    while !api.get_opt(NODE).await?.is_some_and(is_ready) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    nodes::untaint(&api, NODE).await
}
