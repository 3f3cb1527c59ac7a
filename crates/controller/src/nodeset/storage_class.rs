//! Correcting `storage.class`, which is possible only while no PVC of the set is bound.
//!
//! Kubernetes lets neither a PVC nor a StatefulSet's template change its class. So the PVCs are marked, the StatefulSet is
//! recreated, and then the marked PVCs are deleted with their pods.

use k8s_openapi::api::core::v1::PersistentVolumeClaim as Claim;
use kube::ResourceExt;
use quorate_api::{Problem, keys};

use super::live::Live;
use super::statefulset::{claim_class, is_seen};
use super::{NodeSet, claims};
use crate::effects::{Chain, chain};
use crate::metadata::{self, Changes};
use crate::world::{Kind, Verb, Write};

/// On a PVC that was made for an earlier class. Its class alone cannot tell, as Kubernetes fills in the default.
const WRONG_CLASS: &str = "quorate.dev/wrong-class";

impl NodeSet {
    fn has_other_class(&self, live: &Live) -> bool {
        live.sets.get(&self.name()).is_some_and(|set| claim_class(set) != self.storage.class.as_ref())
    }

    /// `at` is where the storage stands in the spec.
    pub(crate) fn class_change(&self, at: &str, live: &Live) -> Option<Problem> {
        let running = claim_class(live.sets.get(&self.name())?).map_or("unset", String::as_str);
        let (_, claim) = claims::of_set(live, &self.name()).find(|(_, claim)| may_hold_data(claim))?;
        let message =
            format!("cannot be changed, as the PVC {} has a volume: put it back to {running}", claim.name_any());
        self.has_other_class(live).then(|| Problem::new(format!("{at}.storage.class"), message))
    }

    /// Whether its StatefulSet is to be recreated for another class.
    pub(super) fn corrects_class(&self, live: &Live) -> bool {
        self.has_other_class(live) && !claims::of_set(live, &self.name()).any(|(_, claim)| may_hold_data(claim))
    }

    /// To be written before the StatefulSet is deleted.
    pub(super) fn mark_claims_of_wrong_class(&self, live: &Live) -> Vec<Write> {
        let mark = |(_, claim): (_, &Claim)| {
            let mark = [(WRONG_CLASS.to_owned(), Some("true".to_owned()))].into();
            metadata::patch(Kind::PersistentVolumeClaim, &claim.metadata, Changes::new(), mark)
        };
        claims::of_set(live, &self.name()).filter(|_| self.corrects_class(live)).filter_map(mark).collect()
    }

    pub(super) fn replace_claims_of_wrong_class(&self, live: &Live) -> Vec<Chain> {
        if self.has_other_class(live) || !live.sets.get(&self.name()).is_some_and(is_seen) {
            return Vec::new();
        }
        let is_wrong = |claim: &Claim| claim.annotations().contains_key(WRONG_CLASS) && !may_hold_data(claim);
        let replace = |(id, claim)| {
            let name = self.pod_name(id);
            let uid = live.pods.get(&name).and_then(ResourceExt::uid);
            let pod = uid.map(|uid| Write { kind: Kind::Pod, name, verb: Verb::Delete { uid } });
            chain(claims::delete(claim).into_iter().chain(pod))
        };
        claims::of_set(live, &self.name()).filter(|(_, claim)| is_wrong(claim)).map(replace).collect()
    }
}

/// A PVC that is being restored has its data before it is bound.
fn may_hold_data(claim: &Claim) -> bool {
    claims::is_bound(claim)
        || claim.annotations().contains_key(keys::NODE_ID)
        || claim.spec.as_ref().is_some_and(|spec| spec.data_source.is_some() || spec.data_source_ref.is_some())
}
