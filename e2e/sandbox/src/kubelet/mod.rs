//! Stands in for the kubelets of the sandbox's nodes: one task for each pod that is bound to one.

mod container;
mod data_dir;
mod downward;
mod env;
mod launch;
mod pod;
mod probe;
mod process;
mod projection;
mod resize;
mod sequence;
mod sources;
mod status;
mod volumes;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt};
use tokio::sync::{Notify, watch};

use self::sources::Sources;
use crate::images::Images;
use crate::mirror::mirror;
use crate::state::{Settings, State};

/// What all pods share.
struct Kubelet {
    state: State,
    settings: Settings,
    client: Client,
    images: Images,
    sources: Sources,
    /// A full path, because it is started with a container's environment.
    nsenter: PathBuf,
}

pub async fn run(state: &State, settings: &Settings, client: &Client) -> Result<()> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let kubelet = Arc::new(Kubelet {
        state: state.clone(),
        settings: settings.clone(),
        client: client.clone(),
        images: Images::new(state, settings),
        sources: Sources::watch(client).await?,
        nsenter: std::env::split_paths(&search_path)
            .map(|dir| dir.join("nsenter"))
            .find(|path| path.is_file())
            .context("nsenter is not on PATH")?,
    });
    let changed = Arc::new(Notify::new());
    let pods = mirror::<Pod>(client, &changed).await?;
    let mut workers: HashMap<String, watch::Sender<Arc<Pod>>> = HashMap::new();
    let ours: Vec<String> = crate::nodes::all().map(|(name, _)| name).collect();
    loop {
        let bound: HashMap<String, Arc<Pod>> = pods
            .state()
            .into_iter()
            .filter(|pod| pod.spec.iter().any(|spec| spec.node_name.as_ref().is_some_and(|node| ours.contains(node))))
            .filter_map(|pod| Some((pod.uid()?, pod)))
            .collect();
        // A closed channel tells a worker that its pod is gone.
        workers.retain(|uid, _| bound.contains_key(uid));
        for (uid, pod) in bound {
            let worker = workers.entry(uid).or_insert_with(|| {
                let (sender, updates) = watch::channel(pod.clone());
                tokio::spawn(pod::work(kubelet.clone(), updates));
                sender
            });
            if !Arc::ptr_eq(&worker.borrow(), &pod) {
                worker.send_replace(pod);
            }
        }
        changed.notified().await;
    }
}
