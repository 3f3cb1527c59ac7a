//! A storage driver whose volumes are file systems in memory, each tied to a zone as a cloud's disks are.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use quorate_api::quantity::millis;
use serde_json::json;
use tokio::sync::Notify;

use crate::mirror::mirror;
use crate::nodes::ZONE_LABEL;
use crate::state::State;

const PROVISIONER: &str = "sandbox.quorate.dev/directory";
const WANTED_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const RETRY: Duration = Duration::from_secs(5);

pub async fn create_class(client: &Client) -> Result<()> {
    let class = serde_json::from_value(json!({
        "metadata": {
            "name": "standard",
            "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
        },
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
        "volumeBindingMode": "WaitForFirstConsumer",
    }))?;
    let classes = Api::<StorageClass>::all(client.clone());
    classes.create(&PostParams::default(), &class).await?;
    Ok(())
}

pub async fn run(state: &State, client: &Client) -> Result<()> {
    let changed = Arc::new(Notify::new());
    let claims = mirror::<PersistentVolumeClaim>(client, &changed).await?;
    let volumes = mirror::<PersistentVolume>(client, &changed).await?;
    loop {
        for claim in claims.state().iter().filter(|claim| needs_volume(claim)) {
            if let Err(error) = provision(state, client, claim).await {
                tracing::warn!(claim = claim.name_any(), "cannot provision: {error:#}");
            }
        }
        for claim in claims.state().iter() {
            if let Err(error) = expand(state, client, claim).await {
                tracing::warn!(claim = claim.name_any(), "cannot expand: {error:#}");
            }
        }
        for volume in volumes.state().iter().filter(|volume| is_spent(volume)) {
            if let Err(error) = reclaim(state, client, &volume.name_any()).await {
                tracing::warn!(volume = volume.name_any(), "cannot reclaim: {error:#}");
            }
        }
        let _ = tokio::time::timeout(RETRY, changed.notified()).await;
    }
}

fn names_us(object: &impl Resource, annotation: &str) -> bool {
    object.annotations().get(annotation).map(String::as_str) == Some(PROVISIONER)
}

fn needs_volume(claim: &PersistentVolumeClaim) -> bool {
    let unbound = claim.spec.iter().all(|spec| spec.volume_name.is_none());
    unbound
        && claim.metadata.deletion_timestamp.is_none()
        && names_us(claim, WANTED_PROVISIONER)
        && claim.annotations().contains_key(SELECTED_NODE)
}

fn is_spent(volume: &PersistentVolume) -> bool {
    let (Some(spec), Some(status)) = (&volume.spec, &volume.status) else {
        return false;
    };
    names_us(volume, PROVISIONED_BY)
        && volume.metadata.deletion_timestamp.is_none()
        && status.phase.as_deref() == Some("Released")
        && spec.persistent_volume_reclaim_policy.as_deref() == Some("Delete")
}

async fn provision(state: &State, client: &Client, claim: &PersistentVolumeClaim) -> Result<()> {
    let volumes = Api::<PersistentVolume>::all(client.clone());
    let name = format!("pvc-{}", claim.uid().context("no uid")?);
    if volumes.get_opt(&name).await?.is_some() {
        return Ok(());
    }
    let spec = claim.spec.as_ref().context("no spec")?;
    let class = spec.storage_class_name.as_deref().context("no class")?;
    let class = Api::<StorageClass>::all(client.clone()).get(class).await?;
    let node = claim.annotations().get(SELECTED_NODE).context("no node")?;
    let node = Api::<Node>::all(client.clone()).get(node).await?;
    let zone = node.labels().get(ZONE_LABEL).context("no zone")?;

    let dir = state.volume(&name);
    fs::create_dir_all(&dir)?;
    let size = spec.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage"));
    mount(&dir, "mode=0777", size.context("no size")?)?;
    // As on ext4. Kafka refuses a log directory that has one.
    fs::create_dir_all(dir.join("lost+found"))?;
    let volume = serde_json::from_value(json!({
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "accessModes": spec.access_modes,
            "capacity": spec.resources.as_ref().map(|resources| &resources.requests),
            "claimRef": claim.object_ref(&()),
            "hostPath": {"path": dir},
            "persistentVolumeReclaimPolicy": class.reclaim_policy,
            "storageClassName": spec.storage_class_name,
            "nodeAffinity": {"required": {"nodeSelectorTerms": [
                {"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]},
            ]}},
        },
    }))?;
    volumes.create(&PostParams::default(), &volume).await?;
    Ok(())
}

/// So a server sees the size of its PVC, and can fill it, however full the host's disk is.
fn mount(dir: &Path, options: &str, size: &Quantity) -> Result<()> {
    let options = format!("{options},size={}", millis(&size.0).context("the size is no quantity")? / 1000);
    ensure!(
        Command::new("mount").args(["-t", "tmpfs", "-o", &options, "volume"]).arg(dir).status()?.success(),
        "mount failed"
    );
    Ok(())
}

async fn expand(state: &State, client: &Client, claim: &PersistentVolumeClaim) -> Result<()> {
    let asked = claim.spec.as_ref().and_then(|spec| spec.resources.as_ref()?.requests.as_ref()?.get("storage"));
    let has = claim.status.as_ref().and_then(|status| status.capacity.as_ref()?.get("storage"));
    if let Some((asked, _)) = asked.zip(has).filter(|(asked, has)| millis(&asked.0) > millis(&has.0)) {
        let volume = claim.spec.as_ref().and_then(|spec| spec.volume_name.as_ref()).context("no volume")?;
        mount(&state.volume(volume), "remount", asked)?;
        let grown = Patch::Merge(json!({"status": {"capacity": {"storage": asked}}}));
        let claims = Api::<PersistentVolumeClaim>::namespaced(client.clone(), &claim.namespace().unwrap_or_default());
        claims.patch_status(&claim.name_any(), &PatchParams::default(), &grown).await?;
    }
    Ok(())
}

async fn reclaim(state: &State, client: &Client, name: &str) -> Result<()> {
    let dir = state.volume(name);
    if dir.exists() {
        // It fails on a directory that a scenario has made by hand.
        Command::new("umount").args(["--lazy", "--quiet"]).arg(&dir).status()?;
        tokio::fs::remove_dir_all(dir).await?;
    }
    let volumes = Api::<PersistentVolume>::all(client.clone());
    volumes.delete_opt(name, &DeleteParams::default()).await?;
    Ok(())
}
