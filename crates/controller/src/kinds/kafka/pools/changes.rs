//! Changes of the pools and listeners that are refused. The spec is compared with what runs, so a revert is always
//! accepted.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetSpec};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, KafkaFacts, Pool, Problem, Role, keys};
use quorate_planner::NodeId;

use crate::kinds::kafka::desired::{KafkaIntent, Rendered};
use crate::kinds::kafka::listeners::changes::{exposed_too_early, moved_ports};
use crate::kinds::kafka::listeners::cluster_services::role_label;
use crate::kinds::kafka::pools::leaving::is_in_use;
use crate::layout::PoolLayout;
use crate::nodes::inventory::{Inventory, node_count};
use crate::nodes::statefulset::pvc_templates;
use crate::nodes::{pods, pvcs};
use crate::state::FORMER_POOL;

pub fn problems(
    rendered: &Rendered,
    accepted: Option<&KafkaIntent>,
    inventory: &Inventory,
    status: &KafkaFacts,
) -> Vec<Problem> {
    let (mut problems, pools) = (Vec::new(), &rendered.intent.spec.pools);
    for (pool, rendered) in pools.iter().zip(&rendered.pools) {
        let Some(running) = inventory.statefulsets.get(&rendered.set.name()) else { continue };
        problems.extend(running.spec.iter().flat_map(|running| pool_changes(pool, running)));
        problems.extend(renamings(pool, running));
    }
    // A changed `firstNodeId` would trigger these two as well, with misleading messages.
    if problems.is_empty() {
        problems.extend(shared_ids(pools).chain(forgotten_nodes(rendered, accepted.is_some(), inventory, status)));
    }
    let accepted = accepted.filter(|_| status.cluster_id.is_some());
    problems.extend(accepted.into_iter().flat_map(|accepted| moved_ports(&rendered.intent, accepted)));
    problems.extend(accepted.into_iter().flat_map(|accepted| exposed_too_early(&rendered.intent, accepted, inventory)));
    problems
}

/// The schema keeps the spec's own ranges apart, but knows nothing of nodes that are leaving.
fn shared_ids(pools: &[Pool]) -> impl Iterator<Item = Problem> {
    pools.iter().enumerate().flat_map(|(index, pool)| {
        pools[..index].iter().filter_map(move |other| {
            let id = pool.node_ids().find(|id| other.node_ids().contains(id))?;
            let message = format!(
                "the pools {} and {} would both have node {id} until one has left: give the new nodes ids of their own with firstNodeId",
                other.name, pool.name
            );
            Some(Problem::new("spec.pools", message))
        })
    })
}

/// Refuses a spec that leaves out a pool which no accepted spec describes, as after a restore. Without its spec,
/// Quorate cannot run that pool's nodes to reassign their partitions.
fn forgotten_nodes(
    rendered: &Rendered,
    has_accepted_spec: bool,
    inventory: &Inventory,
    status: &KafkaFacts,
) -> Vec<Problem> {
    let sets = || rendered.pools.iter().map(|pool| &pool.set);
    let unknown = inventory.statefulsets.iter().filter(|(name, _)| sets().all(|wanted| wanted.name() != **name));
    // A StatefulSet that was created just as its pool was removed has never run Kafka. It is deleted, and its PVCs
    // stay.
    let may_have_run = |pool: &PoolLayout, id: NodeId, pvc: &PersistentVolumeClaim| {
        !has_accepted_spec
            || is_in_use(pvc)
            || status.founders.iter().any(|initial_node| initial_node.id == id)
            || inventory.pods.get(&pool.pod(id)).is_some_and(pods::reads_ready)
    };
    let pools = unknown.filter_map(|(_, set)| {
        let pool = set.labels().get(keys::POOL).filter(|_| node_count(set) != Some(0))?;
        let layout = rendered.owner.layout().pool_with_pods(pool, set.annotations().get(FORMER_POOL).unwrap_or(pool));
        let mut own = inventory.pvcs_of(&layout, first_volume(set));
        own.any(|(id, pvc)| pvcs::is_bound(pvc) && !pvcs::is_retired(pvc) && may_have_run(&layout, id, pvc))
            .then_some(pool)
    });
    let pools = pools.map(|pool| {
        format!(
            "the pool {pool} runs, but is in no accepted spec: put it back, and remove it once the cluster is Ready"
        )
    });
    let own = sets().flat_map(|set| set.pvcs(inventory).filter(move |(id, ..)| set.ids.contains(id)));
    let known: BTreeSet<String> = own.map(|(.., pvc)| pvc.name_any()).collect();
    let left_out = inventory.pvcs.iter().filter(|(name, pvc)| is_in_use(pvc) && !known.contains(*name)).map(|(name, _)| {
        format!("the PVC {name} holds this cluster's data, but no pool has its node: restore that pool, or delete the PVC")
    });
    pools.chain(left_out).map(|message| Problem::new("spec.pools", message)).collect()
}

fn first_volume(running: &StatefulSet) -> &str {
    pvc_templates(running).first().and_then(|template| template.metadata.name.as_deref()).unwrap_or(DATA_VOLUME)
}

/// Either would give the nodes other PVCs than those with their data.
fn renamings(pool: &Pool, running: &StatefulSet) -> Vec<Problem> {
    let fields = [
        ("storage.name", Some(pool.storage.first_volume()), Some(first_volume(running))),
        ("formerPool", pool.former_pool.as_deref(), running.annotations().get(FORMER_POOL).map(String::as_str)),
    ];
    let problem = |(field, _, was): (&str, _, Option<&str>)| {
        let message = format!("cannot be changed: put it back to {}", was.unwrap_or("unset"));
        Problem::new(format!("{}.{field}", pool.field()), message)
    };
    fields.into_iter().filter(|(_, wanted, was)| wanted != was).map(problem).collect()
}

fn has_role(running: &StatefulSetSpec, role: Role) -> bool {
    let labels = running.template.metadata.as_ref().and_then(|metadata| metadata.labels.as_ref());
    labels.is_some_and(|labels| labels.contains_key(role_label(role)))
}

fn pool_changes(pool: &Pool, running: &StatefulSetSpec) -> Vec<Problem> {
    let (at, first) = (pool.field(), running.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default());
    let roles = [Role::Controller, Role::Broker].iter().any(|role| has_role(running, *role) != pool.has(*role));
    let problems = [
        roles.then(|| Problem::new(format!("{at}.roles"), "cannot be changed: put them back, and add a pool instead")),
        (pool.first_node_id != first)
            .then(|| Problem::new(format!("{at}.firstNodeId"), format!("cannot be changed: put it back to {first}"))),
    ];
    problems.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// With three nodes.
    fn pool(role: &str, first: NodeId) -> Pool {
        let pool =
            json!({"name": "p", "roles": [role], "replicas": 3, "firstNodeId": first, "storage": {"size": "1Gi"}});
        serde_json::from_value(pool).unwrap()
    }

    #[test]
    fn two_pools_may_not_share_an_id() {
        for (first, problems) in [(0, 1), (2, 1), (3, 0)] {
            let pools = [pool("broker", 0), pool("broker", first)];
            assert_eq!(shared_ids(&pools).count(), problems, "from {first}");
        }
    }

    #[test]
    fn a_running_pool_keeps_the_names_of_its_pods_and_its_first_volume() {
        let claims = json!([{"metadata": {"name": "data-1"}}, {"metadata": {"name": "data-0"}}]);
        let spec = json!({"selector": {}, "template": {}, "volumeClaimTemplates": claims});
        let running = json!({"metadata": {"annotations": {FORMER_POOL: "brk"}}, "spec": spec});
        let running: StatefulSet = serde_json::from_value(running).unwrap();
        for (volume, former, expected) in [
            (Some("data-1"), Some("brk"), ""),
            (Some("data-0"), Some("brk"), "spec.pools[p].storage.name"),
            (None, Some("brk"), "spec.pools[p].storage.name"),
            (Some("data-1"), None, "spec.pools[p].formerPool"),
        ] {
            let mut pool = pool("broker", 6);
            (pool.storage.name, pool.former_pool) = (volume.map(str::to_owned), former.map(str::to_owned));
            let fields = Vec::from_iter(renamings(&pool, &running).into_iter().map(|it| it.field));
            assert_eq!(fields.join(", "), expected);
        }
    }

    #[test]
    fn a_running_pool_keeps_its_roles_and_its_first_id() {
        let labels = std::collections::BTreeMap::from([(role_label(Role::Broker), "true")]);
        let running = json!({"selector": {}, "ordinals": {"start": 100}, "template": {"metadata": {"labels": labels}}});
        let running: StatefulSetSpec = serde_json::from_value(running).unwrap();
        for (role, first, expected) in [
            ("broker", 100, ""),
            ("controller", 100, "spec.pools[p].roles"),
            ("broker", 0, "spec.pools[p].firstNodeId"),
        ] {
            let fields: Vec<String> =
                pool_changes(&pool(role, first), &running).into_iter().map(|it| it.field).collect();
            assert_eq!(fields.join(", "), expected);
        }
    }
}
