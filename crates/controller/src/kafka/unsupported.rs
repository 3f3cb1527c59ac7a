//! Changes that cannot be made safely. They are found against what exists, so a revert is always accepted.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::StatefulSetSpec;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use quorate_api::{KafkaFacts, Listener, Pool, Problem, Role, keys};
use quorate_node_spec as node_spec;
use quorate_planner::NodeId;

use super::exposure;
use super::listeners::TLS_ANNOTATION;
use super::membership::is_in_use;
use super::render::{Intent, Rendered};
use super::services::{PORTS_ANNOTATION, role_label};
use crate::nodeset::live::Live;
use crate::nodeset::{claims, pods};

pub(super) fn problems(
    rendered: &Rendered,
    accepted: Option<&Intent>,
    live: &Live,
    status: &KafkaFacts,
) -> Vec<Problem> {
    let (mut problems, pools) = (Vec::new(), &rendered.intent.spec.pools);
    for (pool, rendered) in pools.iter().zip(&rendered.pools) {
        let running = live.sets.get(&rendered.set.name()).and_then(|set| set.spec.as_ref());
        problems.extend(running.into_iter().flat_map(|running| pool_changes(pool, running)));
        problems.extend(rendered.set.class_change(&pool.field(), live));
    }
    // A changed first id would be taken for either of these.
    if problems.is_empty() {
        problems.extend(shared_ids(pools).chain(forgotten_nodes(rendered, accepted.is_some(), live, status)));
    }
    let accepted = accepted.filter(|_| status.cluster_id.is_some());
    problems.extend(accepted.into_iter().flat_map(|accepted| moved_ports(&rendered.intent, accepted)));
    problems.extend(accepted.into_iter().flat_map(|accepted| exposed_too_early(&rendered.intent, accepted, live)));
    problems
}

/// A listener's Services are made at once, but it gets its TLS and authentication only as each broker restarts.
fn exposed_too_early(intent: &Intent, accepted: &Intent, live: &Live) -> Vec<Problem> {
    let problem = |listener: &Listener| {
        let was_public =
            accepted.spec.listeners.iter().any(|it| it.port == listener.port && exposure::leaves_kubernetes(it));
        let is_open_on = |pod: &Pod| {
            let with_tls: Vec<node_spec::Listener> = pods::json_annotation(pod, TLS_ANNOTATION).unwrap_or_default();
            pod.annotations()
                .get(PORTS_ANNOTATION)
                .is_some_and(|all| all.split(',').any(|it| it == listener.port.to_string()))
                && !with_tls.iter().any(|it| i32::from(it.port) == listener.port && it.authentication.is_some())
        };
        let is_guarded = exposure::leaves_kubernetes(listener) && !listener.expose.as_ref()?.allow_insecure;
        let pod = live.node_pods().find(|pod| is_guarded && !was_public && is_open_on(pod))?.name_any();
        let message = format!(
            "pod {pod} still serves this port without TLS or authentication: add expose once the cluster is Ready with both"
        );
        Some(Problem::new(format!("{}.expose", listener.field()), message))
    };
    intent.spec.listeners.iter().filter_map(problem).collect()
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

/// Pools that no accepted spec describes, as after a restore. They cannot be run, so they cannot be emptied.
fn forgotten_nodes(rendered: &Rendered, has_accepted_spec: bool, live: &Live, status: &KafkaFacts) -> Vec<Problem> {
    let sets = || rendered.pools.iter().map(|pool| &pool.set);
    let unknown = live.sets.iter().filter(|(name, _)| sets().all(|wanted| wanted.name() != **name));
    // A StatefulSet whose creation landed after its pool was removed has never had a server. It goes, and its PVCs stay.
    let may_have_run = |set: &str, id: NodeId, claim: &PersistentVolumeClaim| {
        !has_accepted_spec
            || is_in_use(claim)
            || status.founders.iter().any(|founder| founder.id == id)
            || live.pods.get(&format!("{set}-{id}")).is_some_and(pods::reads_ready)
    };
    let running = unknown.filter(|(name, set)| {
        set.spec.as_ref().is_some_and(|spec| spec.replicas != Some(0))
            && claims::of_set(live, name).any(|(id, claim)| {
                claims::is_bound(claim) && !claims::is_retired(claim) && may_have_run(name, id, claim)
            })
    });
    let pools = running.filter_map(|(_, set)| set.labels().get(keys::POOL));
    let pools = pools.map(|pool| {
        format!(
            "the pool {pool} runs, but is in no accepted spec: put it back, and remove it once the cluster is Ready"
        )
    });
    let known: BTreeSet<String> = sets().flat_map(|set| set.ids.clone().map(|id| set.claim_name(id))).collect();
    let left_out = live.claims.iter().filter(|(name, claim)| is_in_use(claim) && !known.contains(*name)).map(|(name, _)| {
        format!("the claim {name} holds this cluster's data, but no pool has its node: restore that pool, or delete the claim")
    });
    pools.chain(left_out).map(|message| Problem::new("spec.pools", message)).collect()
}

/// An exposed listener's Services have one port, so outside clients would be cut off until the roll's end.
fn moved_ports(intent: &Intent, accepted: &Intent) -> Vec<Problem> {
    let moved = |listener: &Listener| {
        let earlier =
            accepted.spec.listeners.iter().find(|earlier| earlier.name == listener.name && earlier.expose.is_some())?;
        let message = format!(
            "cannot be changed on an exposed listener: put it back to {}, and add another listener",
            earlier.port
        );
        (earlier.port != listener.port).then(|| Problem::new(format!("{}.port", listener.field()), message))
    };
    intent.spec.listeners.iter().filter_map(moved).collect()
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
