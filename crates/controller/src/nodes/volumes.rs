//! Which of its volumes a node uses, and which it is about to lose.

use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};

use crate::conditions::notice;
use crate::nodes::node::{Node, NodeVolume};
use crate::nodes::node_set::{DataVolume, VolumeState};
use crate::nodes::revision::RevisionPart;
use crate::nodes::{pods, pvcs};

impl NodeVolume<'_> {
    pub fn is_being_deleted(&self) -> bool {
        self.pvc.is_some_and(|pvc| pvc.metadata.deletion_timestamp.is_some())
    }
}

impl<'a> Node<'a> {
    pub fn mounts(&self, volume: &DataVolume) -> bool {
        self.pod.is_some_and(|pod| volume.is_mounted_by(pod.annotations()))
    }

    /// Those that its pod mounts, or else that its next one will, without the further volumes that it has stopped using.
    pub fn volumes_in_use(&self) -> impl Iterator<Item = &NodeVolume<'a>> {
        self.volumes.iter().filter(|volume| {
            let is_mounted = if self.pod.is_some() { self.mounts(volume.spec) } else { volume.spec.is_in_revision() };
            volume.spec.is_first() || is_mounted && !volume.pvc.is_some_and(pvcs::is_retired)
        })
    }

    /// Kubernetes deletes such a PVC as soon as its pod is gone, so any restart would erase the volume.
    pub fn pvc_is_being_deleted(&self) -> bool {
        self.volumes_in_use().any(NodeVolume::is_being_deleted)
    }

    /// The annotation that asks for a replacement. With both, it is the one that asks for every volume.
    pub fn replacement_key(&self) -> &'static str {
        let asks_for_all = self.pod.is_some_and(|pod| pods::asks_for(pod, keys::REPLACE));
        if asks_for_all || self.named_for_replacement().is_empty() { keys::REPLACE } else { keys::REPLACE_VOLUMES }
    }

    fn named_for_replacement(&self) -> Vec<String> {
        let names = self.pod.and_then(|pod| pod.annotations().get(keys::REPLACE_VOLUMES));
        let names = names.into_iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_ascii_lowercase());
        names.filter(|name| !name.is_empty()).collect()
    }

    /// The volumes that the annotations on its pod ask to replace.
    pub fn volumes_to_replace(&self) -> impl Iterator<Item = &NodeVolume<'a>> {
        let asks_for_all = self.pod.is_some_and(|pod| pods::asks_for(pod, keys::REPLACE));
        let named = self.named_for_replacement();
        self.volumes.iter().filter(move |volume| match asks_for_all {
            true => volume.spec.state != VolumeState::Removed,
            false => named.contains(&volume.spec.name) && self.mounts(volume.spec),
        })
    }

    /// The names of the volumes that its next restart erases, if it keeps another. Otherwise it is empty.
    pub fn partial_loss(&self) -> Vec<&'a str> {
        let is_lost = |volume: &NodeVolume<'_>| {
            volume.is_being_deleted() || self.volumes_to_replace().any(|asked| asked.spec.name == volume.spec.name)
        };
        let (lost, kept): (Vec<_>, Vec<_>) = self.volumes_in_use().partition(|volume| is_lost(volume));
        let keeps_one = kept.iter().any(|volume| volume.pvc.is_some());
        lost.into_iter().filter(|_| keeps_one).map(|volume| volume.spec.name.as_str()).collect()
    }

    /// A warning if `quorate.dev/replace-volumes` names a volume that the pod does not have.
    pub fn unknown_volume(&self) -> Option<Notice> {
        let mounted = || self.volumes.iter().filter(|it| self.mounts(it.spec)).map(|it| it.spec.name.as_str());
        let unknown = self.named_for_replacement().into_iter().find(|name| mounted().all(|it| it != name.as_str()))?;
        let message = format!(
            "{} on pod {} names the volume {unknown:?}, which is not replaced, as the pod has only {}: correct or remove that annotation",
            keys::REPLACE_VOLUMES,
            self.pod_name(),
            Vec::from_iter(mounted()).join(", ")
        );
        Some(notice(StatusReason::UnknownVolume, message))
    }

    /// Whether a restart would only give its pod volumes that are being removed, as when adding one is reverted halfway.
    pub fn lacks_only_leaving_volumes(&self) -> bool {
        let (leaving, others): (Vec<&DataVolume>, Vec<&DataVolume>) =
            self.set.volumes.iter().partition(|volume| volume.state == VolumeState::Leaving);
        leaving.iter().any(|volume| !self.mounts(volume))
            && others.iter().all(|volume| self.mounts(volume) == volume.is_wanted())
            && self.outdated_parts() == [RevisionPart::Volumes.to_string()]
    }
}
