//! A set's claims: their size, and how long they last.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::PersistentVolumeClaim as Claim;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, Notice, Problem, StatusReason, keys, quantity};
use quorate_planner::{NodeId, PodState, Reason};
use serde_json::json;

use super::live::{Live, numbered};
use super::node::Node;
use super::{NodeSet, pods};
use crate::conditions::notice;
use crate::metadata::{self, Changes};
use crate::owner::Owner;
use crate::world::{Kind, Verb, Write};

/// A kubelet that can grow a mounted file system has done so by then.
const ONLINE_GROWTH: SignedDuration = SignedDuration::from_mins(5);

/// Those of a StatefulSet's name, whether it runs their nodes or not.
pub(crate) fn of_set<'a>(live: &'a Live, set: &str) -> impl Iterator<Item = (NodeId, &'a Claim)> + use<'a> {
    numbered(&live.claims, &format!("{DATA_VOLUME}-{set}"))
}

pub(crate) fn is_bound(claim: &Claim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
}

pub(crate) fn is_retired(claim: &Claim) -> bool {
    claim.annotations().contains_key(keys::RETIRED)
}

/// Records that the cluster needs nothing on the claim, or that it does again. Only a retired claim goes with its node.
pub(crate) fn retire(claim: &Claim, retired: bool) -> Option<Write> {
    let mark = [(keys::RETIRED.to_owned(), retired.then(|| "true".to_owned()))].into();
    metadata::patch(Kind::PersistentVolumeClaim, &claim.metadata, Changes::new(), mark)
        .filter(|_| is_retired(claim) != retired)
}

pub(crate) fn delete(claim: &Claim) -> Option<Write> {
    let uid = claim.uid().filter(|_| claim.metadata.deletion_timestamp.is_none())?;
    Some(Write { kind: Kind::PersistentVolumeClaim, name: claim.name_any(), verb: Verb::Delete { uid } })
}

/// A new resource must not take its identity from claims that are going with the last one of its name.
pub(crate) fn going_with_predecessor(live: &Live, owner: &Owner) -> Option<Problem> {
    let own = owner.reference();
    let is_predecessor =
        |other: &OwnerReference| other.kind == own.kind && other.name == own.name && other.uid != own.uid;
    let (name, _) = live.claims.iter().find(|(_, claim)| claim.owner_references().iter().any(is_predecessor))?;
    let message = "is being deleted with an earlier resource of this name: wait until it has gone";
    Some(Problem::new(format!("PersistentVolumeClaim {name}"), message))
}

impl NodeSet {
    /// `whenDeleted` is an owner reference, so it holds while the operator is away.
    pub(super) fn claims_to_keep(&self, live: &Live) -> Vec<Write> {
        let kept = of_set(live, &self.name()).filter(|_| !self.storage.goes_with_resource());
        kept.filter_map(|(_, claim)| self.ownership(claim)).collect()
    }

    pub(super) fn claims_to_lose(&self, live: &Live, is_complete: bool) -> Vec<Write> {
        let name = self.name();
        let write = |(id, claim): (NodeId, &Claim)| {
            let has_left = is_complete
                && is_retired(claim)
                && !self.ids.contains(&id)
                && !live.pods.contains_key(&self.pod_name(id))
                && live.settled_end(&name).is_some_and(|end| end <= id);
            if has_left && self.storage.goes_with_node() {
                delete(claim)
            } else {
                self.ownership(claim).filter(|_| self.storage.goes_with_resource())
            }
        };
        of_set(live, &name).filter_map(write).collect()
    }

    /// The first PVC that is to go with its node, and has yet to be deleted.
    pub(super) fn awaited_deletion(&self, live: &Live) -> Option<Notice> {
        let has_left =
            |(id, claim): &(NodeId, &Claim)| is_retired(claim) && !self.ids.contains(id) && delete(claim).is_some();
        let (_, claim) = of_set(live, &self.name()).find(has_left).filter(|_| self.storage.goes_with_node())?;
        Some(notice(
            StatusReason::Scaling,
            format!("the PVC {} is deleted once its node has surely left", claim.name_any()),
        ))
    }

    fn ownership(&self, claim: &Claim) -> Option<Write> {
        let (ours, mut owners): (Vec<_>, Vec<_>) =
            claim.owner_references().iter().cloned().partition(|reference| reference.uid == self.owner.uid);
        let is_wanted = self.storage.goes_with_resource();
        owners.extend(is_wanted.then(|| OwnerReference { controller: None, ..self.owner.reference() }));
        // The patch replaces the whole list.
        let patch =
            json!({"metadata": {"resourceVersion": claim.metadata.resource_version, "ownerReferences": owners}});
        (ours.is_empty() == is_wanted).then(|| Write {
            kind: Kind::PersistentVolumeClaim,
            name: claim.name_any(),
            verb: Verb::Patch(patch),
        })
    }
}

impl Node<'_> {
    /// Its claim and the size that it has, if that is too small.
    fn small_claim(&self) -> Option<(&Claim, &str)> {
        let claim = self.claim.filter(|claim| claim.metadata.deletion_timestamp.is_none())?;
        let size = claim.status.as_ref()?.capacity.as_ref()?.get("storage")?;
        (quantity::millis(&size.0) < quantity::millis(&self.set.storage.size.0)).then_some((claim, &size.0))
    }

    pub(super) fn grow_claim(&self) -> Option<Write> {
        let ((claim, _), wanted) = (self.small_claim()?, &self.set.storage.size);
        let asked = claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?;
        let patch = json!({"metadata": {"uid": claim.uid()}, "spec": {"resources": {"requests": {"storage": wanted}}}});
        (quantity::millis(&asked.0) < quantity::millis(&wanted.0)).then(|| Write {
            kind: Kind::PersistentVolumeClaim,
            name: claim.name_any(),
            verb: Verb::Patch(patch),
        })
    }

    pub(super) fn awaited_growth(&self) -> Option<Notice> {
        let (claim, size) = self.small_claim()?;
        let message = format!(
            "the claim {} has {size}, and is to have {}; if its storage cannot grow, annotate its pod with {}, which waits for any pending restart",
            claim.name_any(),
            self.set.storage.size.0,
            keys::REPLACE
        );
        Some(notice(StatusReason::VolumeGrowing, message))
    }

    /// Some storage grows a file system only while mounting it. A server that is down need not wait to find out.
    pub(super) fn reason_to_remount(&self, now: Timestamp) -> Option<Reason> {
        let conditions = self.small_claim()?.0.status.as_ref()?.conditions.as_ref()?;
        let pending = conditions.iter().find(|it| it.type_ == "FileSystemResizePending" && it.status == "True")?;
        let is_crashing = matches!(pods::state(self.pod?, self.set.server.container), PodState::FailingToStart(_));
        (is_crashing || now.duration_since(pending.last_transition_time.as_ref()?.0) > ONLINE_GROWTH)
            .then(|| Reason::Volume(self.set.storage.size.0.clone()))
    }
}
