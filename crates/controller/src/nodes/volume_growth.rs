//! Growing a node's volumes to their sizes in the spec.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys, quantity};
use quorate_planner::Reason;
use serde_json::json;

use crate::conditions::notice;
use crate::nodes::node::Node;
use crate::nodes::statefulset::requested_size;
use crate::ports::kubernetes::{Kind, Verb, Write};

/// A kubelet that can grow a mounted file system has done so by then.
const ONLINE_GROWTH: SignedDuration = SignedDuration::from_mins(5);

struct SmallVolume<'a> {
    pvc: &'a PersistentVolumeClaim,
    capacity: &'a Quantity,
    wanted: &'a Quantity,
}

fn is_less(a: &Quantity, b: &Quantity) -> bool {
    quantity::millis(&a.0) < quantity::millis(&b.0)
}

impl Node<'_> {
    fn small_volumes(&self) -> impl Iterator<Item = SmallVolume<'_>> {
        self.volumes.iter().filter(|volume| volume.spec.is_wanted()).filter_map(|volume| {
            let pvc = volume.pvc.filter(|pvc| pvc.metadata.deletion_timestamp.is_none())?;
            let (capacity, wanted) =
                (pvc.status.as_ref()?.capacity.as_ref()?.get("storage")?, &volume.spec.storage.size);
            is_less(capacity, wanted).then_some(SmallVolume { pvc, capacity, wanted })
        })
    }

    pub fn grow_pvcs(&self) -> impl Iterator<Item = Write> {
        self.small_volumes().filter_map(|SmallVolume { pvc, wanted, .. }| {
            let patch =
                json!({"metadata": {"uid": pvc.uid()}, "spec": {"resources": {"requests": {"storage": wanted}}}});
            let write = Write { kind: Kind::PersistentVolumeClaim, name: pvc.name_any(), verb: Verb::Patch(patch) };
            is_less(requested_size(pvc)?, wanted).then_some(write)
        })
    }

    pub fn awaited_growth(&self) -> Option<Notice> {
        let SmallVolume { pvc, capacity, wanted } = self.small_volumes().next()?;
        let message = format!(
            "the PVC {} has {}, and is to have {}; if its storage cannot grow, annotate its pod with {}, which waits for any pending restart",
            pvc.name_any(),
            capacity.0,
            wanted.0,
            keys::REPLACE
        );
        Some(notice(StatusReason::VolumeGrowing, message))
    }

    /// Some storage grows a file system only while mounting it. A server that is down need not wait to find out.
    pub fn reason_to_remount(&self, now: Timestamp) -> Option<Reason> {
        self.small_volumes().find_map(|SmallVolume { pvc, wanted, .. }| {
            let conditions = pvc.status.as_ref()?.conditions.as_ref()?;
            let pending = conditions.iter().find(|it| it.type_ == "FileSystemResizePending" && it.status == "True")?;
            (self.is_failing() || now.duration_since(pending.last_transition_time.as_ref()?.0) > ONLINE_GROWTH)
                .then(|| Reason::Volume(wanted.0.clone()))
        })
    }
}
