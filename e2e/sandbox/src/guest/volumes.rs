//! Local PersistentVolumes, each a disk that the kubelet mounts. None is used twice.

use std::path::PathBuf;

use anyhow::Result;
use k8s_openapi::api::core::v1::PersistentVolume;
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::{from_value, json};

use super::{NODE, disk};
use crate::state::State;

const CLASS: &str = "standard";
/// In the order that the guest's kernel names them.
const DEVICES: [&str; 8] = ["vda", "vdb", "vdc", "vdd", "vde", "vdf", "vdg", "vdh"];
const GIBIBYTES: u32 = 10;

/// Returns the disks.
pub async fn create(state: &State, client: &Client) -> Result<Vec<PathBuf>> {
    let class = from_value(json!({
        "metadata": {"name": CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }))?;
    Api::<StorageClass>::all(client.clone()).create(&PostParams::default(), &class).await?;

    let mut disks = Vec::new();
    for device in DEVICES {
        let file = state.guest().join(format!("{device}.img"));
        disk::format(&file, &format!("{GIBIBYTES}G"), None).await?;
        disks.push(file);
        let on_the_node = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE]});
        let volume = from_value(json!({"metadata": {"name": device}, "spec": {
            "storageClassName": CLASS,
            "capacity": {"storage": format!("{GIBIBYTES}Gi")},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": format!("/dev/{device}"), "fsType": "ext4"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_the_node]}]}},
        }}))?;
        Api::<PersistentVolume>::all(client.clone()).create(&PostParams::default(), &volume).await?;
    }
    Ok(disks)
}
