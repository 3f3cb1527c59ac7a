//! Gives a pool its further volumes: those of the spec, and those that have left it.
//!
//! A volume that leaves the spec stays in the revision while any of its PVCs is in use. That follows from the PVCs alone,
//! so a removal can be taken back at any point.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{Problem, Storage, keys};
use quorate_node_spec::{KafkaVolume, Server};

use crate::kinds::kafka::pools::leaving::is_in_use;
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::{DataVolume, NodeSet, VolumeState};
use crate::nodes::revision::RevisionPart;
use crate::nodes::statefulset::{pvc_template, pvc_templates, requested_size, storage_class};
use crate::state::VOLUME_CLASS;

/// A pool that has never had a further volume is left as it is.
pub fn attach(set: &mut NodeSet, storage: &Storage, inventory: &Inventory) {
    let shared = Storage { volumes: Vec::new(), ..storage.clone() };
    let mut further = former_volumes(set, storage, &shared, inventory);
    for volume in &storage.volumes {
        let own = Storage { size: volume.size.clone(), class: volume.class.clone(), ..shared.clone() };
        further.push(data_volume(set, &volume.name, own, VolumeState::Wanted));
    }
    // Their order in the spec means nothing, so changing it restarts nothing.
    further.sort_by(|a, b| a.name.cmp(&b.name));

    let mounted = Vec::from_iter(further.iter().filter(|it| it.is_in_revision()).map(|it| it.name.as_str()));
    let directories = Vec::from_iter(mounted.iter().map(|name| directories_of(set, name)));
    if let Server::Kafka(launch) = &mut set.node_spec.server {
        launch.layout.volumes.extend(directories);
    }
    set.revision.add(RevisionPart::Volumes, &mounted);
    set.annotations.extend((!mounted.is_empty()).then(|| (keys::VOLUMES.to_owned(), mounted.join(","))));
    set.volumes.extend(further);
}

/// Refuses a pool's first further volume until its kept template has today's launcher. A scout can be recreated on that
/// template, and a launcher that knows only one volume would start it with the others' partitions empty.
pub fn launcher_may_be_too_old(set: &NodeSet, inventory: &Inventory) -> Option<Problem> {
    set.volumes.iter().find(|volume| !volume.is_first() && volume.is_wanted())?;
    let kept = set.kept_template(inventory).filter(|kept| !kept.annotations.contains_key(keys::VOLUMES))?;
    let installer = kept.spec.init_containers.iter().flatten().find(|it| it.name == set.installer.name)?;
    let message = "cannot be added while the pool's last proven pod template has another install-launcher image. After an \
        upgrade of Quorate this clears by itself. Otherwise finish or revert the pool's other changes first";
    (installer.image != set.installer.image).then(|| Problem::new(format!("{}.storage.volumes", set.field), message))
}

fn directories_of(set: &NodeSet, volume: &str) -> KafkaVolume {
    set.owner.cluster_layout.of_node(set.first_volume()).further_volume(volume)
}

fn data_volume(set: &NodeSet, name: &str, storage: Storage, state: VolumeState) -> DataVolume {
    DataVolume { name: name.to_owned(), mount_path: directories_of(set, name).mount_path, storage, state }
}

/// The volumes that are not in the spec, and that a PVC, a pod or a template still has.
fn former_volumes(set: &NodeSet, storage: &Storage, shared: &Storage, inventory: &Inventory) -> Vec<DataVolume> {
    let (layout, running) = (set.layout(), inventory.statefulsets.get(&set.name()));
    let lists = inventory.in_use(set, keys::VOLUMES);
    let mut mounted = BTreeSet::from_iter(lists.iter().flat_map(|list| list.split(',')).map(str::to_owned));
    mounted.extend(running.into_iter().flat_map(pvc_templates).map(ResourceExt::name_any));
    // Only a further volume's template gives this annotation. A user's copy of the first volume may have the same labels.
    let further_pvcs = inventory.pvcs_in_pool(&set.pool).filter(|pvc| pvc.annotations().contains_key(VOLUME_CLASS));
    let of_pvcs = further_pvcs.filter_map(|pvc| volume_of(&pvc.name_any(), &layout.pods));

    let mut names = BTreeSet::from_iter(of_pvcs.chain(mounted.iter().cloned()));
    names.retain(|name| name != storage.first_volume() && storage.volumes.iter().all(|volume| volume.name != *name));
    let former = |name: String| {
        let pvcs = || inventory.pvcs_of(&layout, &name);
        let may_have_data = pvcs().any(|(id, pvc)| set.ids.contains(&id) && is_in_use(pvc));
        let model = running.and_then(|running| pvc_template(running, &name)).or_else(|| Some(pvcs().next()?.1));
        let storage = model.map_or_else(|| shared.clone(), |model| storage_like(model, shared));
        data_volume(set, &name, storage, state(may_have_data, mounted.contains(&name)))
    };
    names.into_iter().map(former).collect()
}

fn state(may_have_data: bool, is_mounted: bool) -> VolumeState {
    match (may_have_data, is_mounted) {
        (true, _) => VolumeState::Leaving,
        (false, true) => VolumeState::Unmounting,
        (false, false) => VolumeState::Removed,
    }
}

fn volume_of(pvc: &str, pods: &str) -> Option<String> {
    let (without_id, _) = pvc.rsplit_once('-')?;
    Some(without_id.strip_suffix(pods)?.strip_suffix('-')?.to_owned())
}

/// The spec no longer gives the volume's size and class, and a StatefulSet that is recreated needs them.
fn storage_like(model: &PersistentVolumeClaim, shared: &Storage) -> Storage {
    let class = model.annotations().get(VOLUME_CLASS).or(storage_class(model)).filter(|class| !class.is_empty());
    Storage { size: requested_size(model).unwrap_or(&shared.size).clone(), class: class.cloned(), ..shared.clone() }
}

#[test]
fn a_pvc_is_traced_to_its_volume() {
    for (pvc, volume) in [("more-k-p-7", Some("more")), ("data-1-k-p-100", Some("data-1")), ("more-k-q-7", None)] {
        assert_eq!(volume_of(pvc, "k-p").as_deref(), volume, "{pvc}");
    }
}
