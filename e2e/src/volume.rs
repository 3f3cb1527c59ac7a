//! What is really on a node's volume. The sandbox's volumes are directories on this machine.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use quorate_node_spec::{EMPTY_DISK, WAITING_PORT, annotation};

use crate::shell::kubectl;
use crate::{Cluster, block_on};

impl Cluster {
    /// The name of the PersistentVolume behind a pod's PVC.
    pub fn volume(&self, pod: &str) -> Result<String> {
        self.kubectl(&["get", "pvc", &format!("data-{pod}"), "-o", "jsonpath={.spec.volumeName}"])
    }

    pub fn volume_path(&self, pod: &str) -> Result<PathBuf> {
        let path = PathBuf::from(kubectl(&["get", "pv", &self.volume(pod)?, "-o", "jsonpath={.spec.hostPath.path}"])?);
        ensure!(path.is_dir(), "the volume of {pod} is not at {path:?}");
        Ok(path)
    }

    /// A value from Kafka's `meta.properties`, such as `directory.id`.
    pub fn formatted_with(&self, pod: &str, key: &str) -> Result<String> {
        let meta = std::fs::read_to_string(self.volume_path(pod)?.join("log/meta.properties"))?;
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
        let volume = self.volume_path(pod)?;
        for directory in ["log", "formatting"] {
            ensure!(!volume.join(directory).exists(), "the volume of {pod} has {directory}/");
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
