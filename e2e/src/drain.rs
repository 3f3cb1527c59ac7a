//! Taking Kubernetes nodes away from under a cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use quorate_api::keys;
use serde_json::{Value, json};

use crate::Cluster;
use crate::shell::{kubectl, run};

/// Makes its nodes schedulable again when it is dropped.
pub struct Closed(Vec<String>);

impl Closed {
    pub fn cordoned(hosts: impl IntoIterator<Item = String>) -> Result<Self> {
        let closed = Self(Vec::from_iter(hosts));
        closed.0.iter().try_for_each(|host| kubectl(&["cordon", host]).map(drop))?;
        Ok(closed)
    }

    /// As the cluster autoscaler does before it removes them.
    pub fn tainted(hosts: impl IntoIterator<Item = String>) -> Result<Self> {
        let closed = Self(Vec::from_iter(hosts));
        let hosts = closed.0.iter().map(String::as_str);
        kubectl(&Vec::from_iter(
            ["taint", "nodes"].into_iter().chain(hosts).chain(["ToBeDeletedByClusterAutoscaler:NoSchedule"]),
        ))?;
        Ok(closed)
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        for host in &self.0 {
            drop(kubectl(&[
                "patch",
                "node",
                host,
                "--type=merge",
                "-p",
                r#"{"spec": {"unschedulable": null, "taints": null}}"#,
            ]));
        }
    }
}

/// A Kubernetes node that Karpenter has chosen to remove. When this is dropped, the node is replaced by a copy as it was.
pub struct Disrupted {
    host: String,
    original: Value,
}

impl Disrupted {
    pub fn by_karpenter(host: &str) -> Result<Self> {
        let mut original: Value = serde_json::from_str(&kubectl(&["get", "node", host, "-o", "json"])?)?;
        original["metadata"] = json!({"name": host, "labels": original["metadata"]["labels"]});
        let disrupted = Self { host: host.to_owned(), original };
        let taint = json!({"key": "karpenter.sh/disrupted", "effect": "NoSchedule"});
        disrupted
            .patch(&json!({"metadata": {"finalizers": ["karpenter.sh/termination"]}, "spec": {"taints": [taint]}}))?;
        Ok(disrupted)
    }

    /// As Karpenter does once there is room for its pods. The finalizer keeps the Node meanwhile.
    pub fn delete(&self) -> Result<()> {
        kubectl(&["delete", "node", &self.host, "--wait=false"]).map(drop)
    }

    fn patch(&self, patch: &Value) -> Result<()> {
        kubectl(&["patch", "node", &self.host, "--type=merge", "-p", &patch.to_string()]).map(drop)
    }
}

impl Drop for Disrupted {
    fn drop(&mut self) {
        drop(self.patch(&json!({"metadata": {"finalizers": null}, "spec": {"taints": null}})));
        drop(run("kubectl", &["create", "-f", "-"], &self.original.to_string()));
        // Admission taints a new node as not ready, and the sandbox has no controller that would undo that.
        drop(self.patch(&json!({"spec": {"taints": null}})));
    }
}

impl Cluster {
    /// The names of its nodes' pods, by Kubernetes node.
    pub fn hosts(&self) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
        for pod in self.pods()?.into_iter().filter(|pod| pod.labels().contains_key(keys::POOL)) {
            let name = pod.name_any();
            hosts
                .entry(pod.spec.and_then(|spec| spec.node_name).context("a pod has no node")?)
                .or_default()
                .insert(name);
        }
        Ok(hosts)
    }

    /// `kubectl drain`, for this cluster's pods alone.
    pub fn drain(&self, host: &str) -> Result<Closed> {
        let closed = Closed(vec![host.to_owned()]);
        let selector = format!("--pod-selector={}={},{}={}", keys::KIND, self.kind, keys::CLUSTER, self.name);
        kubectl(&["drain", host, &selector, "--delete-emptydir-data", "--timeout=10m"])?;
        Ok(closed)
    }

    /// Drains every Kubernetes node that it runs on, with no pause between them.
    pub fn drain_all(&self) -> Result<()> {
        let (before, hosts) = (self.processes()?, self.hosts()?);
        hosts.keys().try_for_each(|host| self.drain(host).map(drop))?;
        let restarted = self.restarted_since(&before)?;
        ensure!(hosts.values().flatten().all(|pod| restarted.contains(pod)), "only {restarted:?} were evicted");
        self.is_whole()
    }

    /// Tries to evict the pod. Returns false if a PDB forbids that.
    pub fn evict(&self, pod: &str) -> Result<bool> {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
        let path = format!("/api/v1/namespaces/{}/pods/{pod}/eviction", self.namespace);
        match run("kubectl", &["create", "--raw", &path, "-f", "-"], &eviction.to_string()) {
            Err(refusal) if refusal.to_string().contains("disruption budget") => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}
