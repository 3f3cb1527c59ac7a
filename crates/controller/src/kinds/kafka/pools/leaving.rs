//! The nodes and pools that the spec has dropped, and that still run or still hold data.

use std::ops::Range;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{KafkaClusterSpec, Pool, keys};
use quorate_planner::{NodeId, Nodes};

use crate::kinds::kafka::desired::{KafkaInput, KafkaIntent};
use crate::nodes::inventory::Inventory;
use crate::nodes::pvcs;
use crate::objects::owner::Owner;

/// The most `replicas` that the schema allows in a pool.
const LARGEST_POOL: NodeId = 1000;

/// Whether the cluster may still need the PVC's data: Kafka has run on it, and it has not been retired.
pub fn is_in_use(pvc: &PersistentVolumeClaim) -> bool {
    pvc.annotations().contains_key(keys::CLUSTER_ID) && !pvcs::is_retired(pvc)
}

/// The pool's size in Kubernetes: up to the highest id that has a pod, a PVC in use, or a place in the StatefulSet.
fn members(owner: &Owner, pool: &Pool, inventory: &Inventory) -> i32 {
    let layout = owner.layout().kafka_pool(pool);
    let used =
        inventory.pvcs_of(&layout, pool.storage.first_volume()).filter(|(_, pvc)| is_in_use(pvc)).map(|(id, _)| id);
    let ends = inventory.pods_of(&layout).map(|(id, _)| id).chain(used).map(|id| id.saturating_add(1));
    let counts =
        ends.chain(inventory.running_end(&layout.statefulset)).map(|end| end.saturating_sub(pool.first_node_id));
    counts.filter(|count| *count <= LARGEST_POOL).max().unwrap_or_default().max(0)
}

/// The ids of the pool's nodes that exist in Kubernetes. They stay the same when a reconcile shrinks the pool.
pub fn member_ids(owner: &Owner, pool: &Pool, inventory: &Inventory) -> Range<NodeId> {
    pool.first_node_id..pool.first_node_id.saturating_add(members(owner, pool, inventory))
}

/// Whether the pool still has nodes, or a retired PVC that has yet to be deleted.
fn lingers(owner: &Owner, pool: &Pool, inventory: &Inventory) -> bool {
    let first = inventory.pvcs_of(&owner.layout().kafka_pool(pool), pool.storage.first_volume()).map(|(_, pvc)| pvc);
    let mut own = first.chain(inventory.pvcs_in_pool(&pool.name));
    members(owner, pool, inventory) > 0
        || pool.storage.goes_with_node()
            && own.any(|pvc| pvcs::is_retired(pvc) && pvc.metadata.deletion_timestamp.is_none())
}

/// The pools that the spec has dropped and that are not gone yet, as they were last accepted.
pub fn former_pools(
    owner: &Owner,
    spec: &KafkaClusterSpec,
    accepted: Option<&KafkaInput>,
    inventory: &Inventory,
) -> Vec<Pool> {
    let earlier =
        accepted.into_iter().flat_map(|accepted| accepted.former_pools.iter().chain(&accepted.intent.spec.pools));
    let former = earlier.filter(|earlier| spec.pools.iter().all(|pool| pool.name != earlier.name));
    former.filter(|pool| lingers(owner, pool, inventory)).cloned().collect()
}

/// The spec with the leaving nodes added back to their pools, and the ids of those nodes.
pub fn with_leaving_nodes(owner: &Owner, input: &KafkaInput, inventory: &Inventory) -> (KafkaIntent, Nodes) {
    let (mut intent, mut leaving) = (input.intent.clone(), Nodes::new());
    let former = input.former_pools.iter().filter(|pool| lingers(owner, pool, inventory));
    intent.spec.pools.extend(former.map(|pool| Pool { replicas: 0, ..pool.clone() }));
    for pool in &mut intent.spec.pools {
        let wanted = pool.node_ids();
        pool.replicas = pool.replicas.max(members(owner, pool, inventory));
        leaving.extend(wanted.end..pool.node_ids().end);
    }
    (intent, leaving)
}
