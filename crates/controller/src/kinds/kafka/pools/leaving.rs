//! The nodes and pools that the spec has dropped, and that still run or still hold data.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, KafkaClusterSpec, Pool, keys};
use quorate_planner::{NodeId, Nodes};

use crate::kinds::kafka::desired::{KafkaInput, KafkaIntent};
use crate::nodes::inventory::Inventory;
use crate::nodes::pvcs;
use crate::objects::owner::Owner;

/// As in the schema.
const LARGEST_POOL: NodeId = 1000;

/// Whether the cluster may still need what is on it.
pub fn is_in_use(pvc: &PersistentVolumeClaim) -> bool {
    pvc.annotations().contains_key(keys::CLUSTER_ID) && !pvcs::is_retired(pvc)
}

/// How many nodes of the pool have yet to leave for good, counted from its first.
fn members(owner: &Owner, pool: &Pool, inventory: &Inventory) -> i32 {
    let layout = owner.layout().pool(&pool.name);
    let used = inventory.pvcs_of(&layout, DATA_VOLUME).filter(|(_, pvc)| is_in_use(pvc)).map(|(id, _)| id);
    let ends = inventory.pods_of(&layout).map(|(id, _)| id).chain(used).map(|id| id.saturating_add(1));
    let counts =
        ends.chain(inventory.running_end(&layout.statefulset)).map(|end| end.saturating_sub(pool.first_node_id));
    counts.filter(|count| *count <= LARGEST_POOL).max().unwrap_or_default().max(0)
}

fn lingers(owner: &Owner, pool: &Pool, inventory: &Inventory) -> bool {
    let mut own = inventory.pvcs_of(&owner.layout().pool(&pool.name), DATA_VOLUME);
    members(owner, pool, inventory) > 0
        || pool.storage.goes_with_node()
            && own.any(|(_, pvc)| pvcs::is_retired(pvc) && pvc.metadata.deletion_timestamp.is_none())
}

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

/// The spec with all the nodes that have yet to leave, and which those are.
pub fn with_leavers(owner: &Owner, input: &KafkaInput, inventory: &Inventory) -> (KafkaIntent, Nodes) {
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
