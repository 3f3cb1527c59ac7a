//! A pod's volumes, as directories of the host.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::Api;

use super::pod::Worker;
use super::projection::Projection;
use super::sources::Read;

const REFRESH: Duration = Duration::from_millis(1500);

pub struct HostDir {
    pub path: PathBuf,
    pub read_only: bool,
}

pub type Volumes = HashMap<String, HostDir>;

/// Like a kubelet, leaves out volumes that no container mounts.
pub async fn prepare(worker: &Worker, address: Ipv4Addr) -> Result<(Volumes, Vec<Projection>)> {
    let spec = &worker.spec;
    let containers = spec.init_containers.iter().flatten().chain(&spec.containers);
    let mounts = containers.flat_map(|container| container.volume_mounts.iter().flatten());
    let mounted: Vec<_> = mounts.map(|mount| &mount.name).collect();

    let (mut volumes, mut projections) = (Volumes::new(), Vec::new());
    for volume in spec.volumes.iter().flatten() {
        let name = &volume.name;
        if !mounted.contains(&name) {
            continue;
        }
        let own = worker.dir().join("volumes").join(name);
        let (path, read_only) = if let Some(claim) = &volume.persistent_volume_claim {
            let path = claimed(worker, &claim.claim_name).await?;
            (path, claim.read_only == Some(true))
        } else if volume.empty_dir.is_some() {
            fs::create_dir_all(&own)?;
            (own, false)
        } else if let Some(mut projection) = Projection::of(volume, own.clone()) {
            let synced = projection.sync(worker, address, Read::Fresh).await;
            synced.with_context(|| format!("volume {name}"))?;
            projections.push(projection);
            (own, true)
        } else {
            bail!("the sandbox does not support the kind of volume {name}");
        };
        volumes.insert(name.clone(), HostDir { path, read_only });
    }
    Ok((volumes, projections))
}

async fn claimed(worker: &Worker, name: &str) -> Result<PathBuf> {
    let client = &worker.kubelet.client;
    let claims = Api::<PersistentVolumeClaim>::namespaced(client.clone(), &worker.namespace);
    let bound = claims.get(name).await?.spec.and_then(|spec| spec.volume_name);
    let bound = bound.with_context(|| format!("the PVC {name} is not bound"))?;
    let volume = Api::<PersistentVolume>::all(client.clone()).get(&bound).await?;
    let host_path = volume.spec.and_then(|spec| spec.host_path);
    Ok(host_path.context("not a hostPath volume")?.path.into())
}

pub async fn keep_current(worker: &Worker, address: Ipv4Addr, mut projections: Vec<Projection>) -> Infallible {
    loop {
        tokio::time::sleep(REFRESH).await;
        for projection in &mut projections {
            // A source that has gone leaves its last files in place.
            if let Err(error) = projection.sync(worker, address, Read::Cached).await {
                tracing::debug!("cannot refresh a volume: {error:#}");
            }
        }
    }
}
