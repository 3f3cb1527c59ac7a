//! What is really on a node's volume.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use quorate_api::DATA_VOLUME;
use quorate_node_spec::{EMPTY_DISK, WAITING_PORT, annotation};

use crate::shell::{kubectl, run, variable};
use crate::{Cluster, block_on};

/// The files of a PersistentVolume, on whichever node it is. Paths are relative to its root.
pub struct Files {
    volume: String,
}

impl Files {
    fn run(&self, command: &[&str], input: &str) -> Result<String> {
        let start = ["volume", self.volume.as_str(), "--"];
        run(&variable("QUORATE_CLUSTERCTL")?, &[&start[..], command].concat(), input)
    }

    pub fn read(&self, path: &str) -> Result<String> {
        self.run(&["cat", path], "")
    }

    /// A file that exists keeps its owner.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        self.run(&["tee", path], text).map(drop)
    }

    pub fn size(&self, path: &str) -> Result<u64> {
        Ok(self.run(&["stat", "-c", "%s", path], "")?.trim().parse()?)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.run(&["mv", from, to], "").map(drop)
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.run(&["rm", "-r", path], "").map(drop)
    }
}

impl Cluster {
    /// The name of the PersistentVolume behind a pod's first PVC.
    pub fn volume(&self, pod: &str) -> Result<String> {
        self.named_volume(DATA_VOLUME, pod)
    }

    /// The same for any of its volumes.
    pub fn named_volume(&self, name: &str, pod: &str) -> Result<String> {
        self.kubectl(&["get", "pvc", &format!("{name}-{pod}"), "-o", "jsonpath={.spec.volumeName}"])
    }

    pub fn files(&self, pod: &str) -> Result<Files> {
        self.files_on(DATA_VOLUME, pod)
    }

    pub fn files_on(&self, name: &str, pod: &str) -> Result<Files> {
        let volume = self.named_volume(name, pod)?;
        ensure!(!volume.is_empty(), "the PVC {name}-{pod} has no volume");
        Ok(Files { volume })
    }

    /// Only the sandbox's volumes are directories on this machine.
    pub fn volume_path(&self, pod: &str) -> Result<PathBuf> {
        let path = PathBuf::from(kubectl(&["get", "pv", &self.volume(pod)?, "-o", "jsonpath={.spec.hostPath.path}"])?);
        ensure!(path.is_dir(), "the volume of {pod} is not at {path:?}");
        Ok(path)
    }

    /// A value from Kafka's `meta.properties`, such as `directory.id`.
    pub fn formatted_with(&self, pod: &str, key: &str) -> Result<String> {
        let meta = self.files(pod)?.read("log/meta.properties")?;
        let value = meta.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        Ok(value.with_context(|| format!("no {key} in {meta}"))?.to_owned())
    }

    /// Asks a Kafka node's launcher, as the operator does.
    pub fn waits_on_empty_disk(&self, pod: &str) -> Result<()> {
        let address = self.pod(pod)?.status.and_then(|status| status.pod_ip).context("the pod has no address")?;
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(3)).build()?;
        let answer =
            block_on(async { http.get(format!("http://{address}:{WAITING_PORT}/")).send().await?.text().await })?;
        ensure!(answer == EMPTY_DISK, "the launcher answers {answer:?}");
        Ok(())
    }

    /// Fails if the launcher has begun to format a Kafka node's volume.
    pub fn is_unformatted(&self, pod: &str) -> Result<()> {
        let names = self.files(pod)?.run(&["ls", "-1A"], "")?;
        for directory in ["log", "formatting"] {
            ensure!(names.lines().all(|name| name != directory), "the volume of {pod} has {directory}/");
        }
        Ok(())
    }

    /// Fails as well if the operator has allowed it to.
    pub fn may_not_format(&self, pod: &str) -> Result<()> {
        let permit = self.pod(pod)?.annotations().get(annotation::PERMIT).cloned();
        ensure!(permit.is_none(), "{pod} has the permit {permit:?}");
        self.is_unformatted(pod)
    }
}
