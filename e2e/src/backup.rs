//! A namespace's backup and its restore, as Velero makes them: new uids, no owners, no status, and copied volumes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Cluster;
use crate::shell::{kubectl, run};

/// What the manual says to restore, in its order.
pub const DATA_AND_RESOURCES: [&str; 7] =
    ["PersistentVolumeClaim", "Secret", "ConfigMap", "KafkaCluster", "ZooKeeperEnsemble", "KafkaTopic", "KafkaUser"];
/// What a tool restores unless it is told otherwise.
pub const EVERYTHING: [&str; 11] = [
    "PersistentVolumeClaim",
    "Secret",
    "ConfigMap",
    "Pod",
    "Service",
    "StatefulSet",
    "PodDisruptionBudget",
    "KafkaCluster",
    "ZooKeeperEnsemble",
    "KafkaTopic",
    "KafkaUser",
];

pub struct Backup {
    pub objects: Vec<Value>,
    /// By the name of the PVC.
    volumes: Vec<(String, Value)>,
    files: TempDir,
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    run("cp", &["-a", &from.display().to_string(), &to.display().to_string()], "").map(drop)
}

fn create(object: &Value) -> Result<()> {
    run("kubectl", &["create", "-f", "-"], &object.to_string()).map(drop)
}

impl Backup {
    /// The servers go on running.
    pub fn take(namespace: &str) -> Result<Self> {
        let list: Value =
            serde_json::from_str(&kubectl(&["get", &EVERYTHING.join(","), "-n", namespace, "-o", "json"])?)?;
        let mut objects = list["items"].as_array().context("no items")?.clone();
        objects.retain(|object| object["metadata"]["name"] != "kube-root-ca.crt");
        let (mut volumes, files) = (Vec::new(), tempfile::tempdir()?);
        for pvc in objects.iter().filter(|object| object["kind"] == "PersistentVolumeClaim") {
            let volume: Value =
                serde_json::from_str(&kubectl(&["get", "pv", text(&pvc["spec"]["volumeName"])?, "-o", "json"])?)?;
            let name = text(&pvc["metadata"]["name"])?;
            let from = Path::new(text(&volume["spec"]["hostPath"]["path"])?);
            // A server may rename a file while it is being copied.
            crate::eventually("the volume is copied", || {
                drop(std::fs::remove_dir_all(files.path().join(name)));
                copy(from, &files.path().join(name))
            })?;
            volumes.push((name.to_owned(), volume));
        }
        Ok(Self { objects, volumes, files })
    }

    /// The files of a pod's volume, as they were backed up.
    pub fn files_of(&self, pod: &str) -> PathBuf {
        self.files.path().join(format!("data-{pod}"))
    }

    pub fn restore(&self, namespace: &str, kinds: &[&str]) -> Result<()> {
        Cluster::create_namespace(namespace)?;
        let in_order = kinds.iter().flat_map(|kind| self.objects.iter().filter(move |object| object["kind"] == *kind));
        for original in in_order {
            let (mut object, metadata) = (original.clone(), &original["metadata"]);
            object["metadata"] = json!({
                "name": metadata["name"],
                "namespace": namespace,
                "labels": metadata["labels"],
                "annotations": metadata["annotations"],
            });
            object.as_object_mut().context("no object")?.remove("status");
            match text(&original["kind"])? {
                "PersistentVolumeClaim" => {
                    object["spec"]["volumeName"] = self.restore_volume(namespace, text(&metadata["name"])?)?.into();
                    let annotations = object["metadata"]["annotations"].as_object_mut().context("no annotations")?;
                    annotations.retain(|key, _| !key.starts_with("pv.kubernetes.io/"));
                }
                "Pod" => drop(object["spec"]["nodeName"].take()),
                "Service" if original["spec"]["clusterIP"] != "None" => {
                    let spec = object["spec"].as_object_mut().context("no spec")?;
                    spec.retain(|key, _| !key.starts_with("clusterIP"));
                    for port in spec["ports"].as_array_mut().into_iter().flatten() {
                        port["nodePort"].take();
                    }
                }
                _ => {}
            }
            create(&object)?;
        }
        Ok(())
    }

    /// Returns the name of the new PersistentVolume.
    fn restore_volume(&self, namespace: &str, pvc: &str) -> Result<String> {
        let (_, original) = self.volumes.iter().find(|(name, _)| name == pvc).context("no such volume")?;
        let (name, mut spec) = (format!("restored-{}", fastrand::u64(..)), original["spec"].clone());
        let path = Path::new(text(&spec["hostPath"]["path"])?).with_file_name(&name);
        copy(&self.files.path().join(pvc), &path)?;
        (spec["hostPath"]["path"], spec["claimRef"]) = (json!(path), json!({"namespace": namespace, "name": pvc}));
        let metadata = json!({"name": name, "annotations": original["metadata"]["annotations"]});
        create(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}))?;
        Ok(name)
    }
}
