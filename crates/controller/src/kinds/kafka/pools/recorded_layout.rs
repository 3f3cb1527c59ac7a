//! Refuses a `spec.layout` that is not the one of the cluster's PVCs.
//!
//! The schema keeps the field from changing, but knows nothing of a resource that is deleted and created again.

use kube::ResourceExt;
use quorate_api::{ClusterLayout, KafkaFacts, Problem, keys};

use crate::nodes::inventory::Inventory;
use crate::objects::owner::Owner;

const RECREATE: &str = "delete this resource with --cascade=orphan, and create it again";

/// Since Strimzi's layout needs a cluster id from the PVCs or the status, no cluster is ever bootstrapped with it.
pub fn check(owner: &Owner, inventory: &Inventory, facts: &KafkaFacts) -> Result<(), Problem> {
    let with = |key: &'static str| inventory.pvcs.iter().filter(move |(_, pvc)| pvc.annotations().contains_key(key));
    let strimzis = with(ClusterLayout::ANNOTATION).find(|(_, pvc)| pvc.annotations().contains_key(keys::CLUSTER_ID));
    let message = match (owner.cluster_layout, strimzis, with(keys::CLUSTER_ID).next()) {
        (ClusterLayout::Quorate, None, _) | (ClusterLayout::Strimzi, Some(_), _) => return Ok(()),
        (ClusterLayout::Quorate, Some((pvc, _)), _) => {
            format!("the PVC {pvc} is of a cluster that was taken over from Strimzi: {RECREATE} with layout: Strimzi")
        }
        (ClusterLayout::Strimzi, None, Some((pvc, _))) => {
            format!("the PVC {pvc} is of a cluster with Quorate's own layout: {RECREATE} without this field")
        }
        // It has had PVCs, and they have been deleted or have lost their labels.
        (ClusterLayout::Strimzi, None, None) if facts.cluster_id.is_some() => return Ok(()),
        (ClusterLayout::Strimzi, None, None) => format!(
            "Strimzi is only for a cluster that has been taken over, and no PVC is marked as this one's. Run `kubectl quorate takeover {}`, or restore its PVCs. For a new cluster, {RECREATE} without this field",
            owner.name
        ),
    };
    Err(Problem::new("spec.layout", message))
}

#[test]
fn the_layout_is_that_of_the_pvcs_and_strimzis_never_starts_a_cluster() {
    use ClusterLayout::{Quorate, Strimzi};

    let (layout, id) = (ClusterLayout::ANNOTATION, keys::CLUSTER_ID);
    // The annotations of the one PVC, whether the status has a cluster id, and the start of the refusal.
    for (cluster_layout, annotations, has_run, expected) in [
        (Quorate, vec![], false, None),
        (Quorate, vec![id], true, None),
        (Quorate, vec![id, layout], false, Some("the PVC a is of a cluster that was taken over")),
        (Strimzi, vec![id, layout], false, None),
        (Strimzi, vec![id], false, Some("the PVC a is of a cluster with Quorate's own")),
        (Strimzi, vec![], false, Some("Strimzi is only for")),
        (Strimzi, vec![layout], false, Some("Strimzi is only for")),
        (Strimzi, vec![], true, None),
    ] {
        let mut inventory = Inventory::default();
        let pvc = inventory.pvcs.entry("a".into()).or_default();
        pvc.annotations_mut().extend(annotations.iter().map(|key| ((*key).to_owned(), "x".to_owned())));
        let owner = Owner { cluster_layout, ..Owner::new(crate::ports::kubernetes::Kind::KafkaCluster, "ns", "k", "") };
        let facts = KafkaFacts { cluster_id: has_run.then(|| "x".to_owned()), ..KafkaFacts::default() };
        let found = check(&owner, &inventory, &facts).err().map(|problem| problem.message);
        let start = found.as_deref().map(|message| &message[..expected.map_or(0, str::len)]);
        assert_eq!(start, expected, "{cluster_layout} on {annotations:?}");
    }
}
