//! Telling which pods have restarted.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::cluster::is_ready;
use crate::{Cluster, eventually};

/// Each pod's uid and container restarts, by name.
#[derive(Debug, PartialEq)]
pub struct Processes(BTreeMap<String, (String, i32)>);

impl Processes {
    pub fn retain(&mut self, is_of_interest: impl Fn(&str) -> bool) {
        self.0.retain(|pod, _| is_of_interest(pod));
    }
}

impl Cluster {
    pub fn processes(&self) -> Result<Processes> {
        let process = |pod: &Pod| {
            let containers = pod.status.iter().flat_map(|status| &status.container_statuses).flatten();
            let going = if pod.metadata.deletion_timestamp.is_some() { "terminating" } else { "" };
            (
                pod.name_any(),
                (pod.uid().unwrap_or_default() + going, containers.map(|container| container.restart_count).sum()),
            )
        };
        Ok(Processes(self.pods()?.iter().map(process).collect()))
    }

    /// The pods whose server is not the process that it was.
    pub fn restarted_since(&self, before: &Processes) -> Result<Vec<String>> {
        let now = self.processes()?;
        Ok(before
            .0
            .iter()
            .filter(|(name, process)| now.0.get(*name) != Some(process))
            .map(|(name, _)| name.clone())
            .collect())
    }

    /// `kubectl delete pods WHICH`. Its own wait never ends if a successor appears just before it starts to watch.
    pub fn delete_pods(&self, which: &[&str]) -> Result<()> {
        self.kubectl(&[&["delete", "pods", "--wait=false"], which].concat())?;
        let terminating = || -> Result<Vec<_>> {
            let pods = self.pods()?.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_some());
            Ok(pods.map(|pod| (pod.name_any(), pod.uid())).collect())
        };
        let deleted = terminating()?;
        eventually("the deleted pods have gone", || {
            let left = Vec::from_iter(terminating()?.into_iter().filter(|pod| deleted.contains(pod)));
            ensure!(left.is_empty(), "there are {left:?}");
            Ok(())
        })
    }

    pub fn untouched_since(&self, before: &Processes) -> Result<()> {
        let restarted = self.restarted_since(before)?;
        ensure!(restarted.is_empty(), "{restarted:?} restarted");
        Ok(())
    }

    /// Waits until exactly these pods have restarted, and the cluster is Ready after it.
    pub fn has_restarted(&self, before: &Processes, pods: &[&str]) -> Result<()> {
        eventually("the pods have restarted", || {
            let restarted = self.restarted_since(before)?;
            ensure!(restarted == pods, "{restarted:?} restarted, not {pods:?}");
            pods.iter().try_for_each(|pod| self.pod_is_ready(pod))
        })?;
        self.ready()?;
        ensure!(self.restarted_since(before)? == pods, "more than {pods:?} restarted");
        Ok(())
    }

    pub fn pod_is_ready(&self, name: &str) -> Result<()> {
        ensure!(is_ready(&self.pod(name)?), "{name} is not ready");
        Ok(())
    }
}
