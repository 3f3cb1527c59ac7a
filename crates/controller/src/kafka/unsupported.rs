//! Changes that Quorate cannot yet make safely. They are found against what exists, so a revert is always accepted.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::StatefulSetSpec;
use kube::ResourceExt;
use quorate_api::{DATA_VOLUME, KafkaFacts, Listener, Pool, Problem, Role, keys};

use super::render::{Intent, Rendered};
use super::services::role_label;
use crate::nodeset::live::Live;
use crate::nodeset::statefulset::storage_changes;

pub(super) fn problems(
    rendered: &Rendered,
    accepted: Option<&Intent>,
    live: &Live,
    status: &KafkaFacts,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let has_quorum = status.cluster_id.is_some();
    for (pool, rendered) in rendered.intent.spec.pools.iter().zip(&rendered.pools) {
        let earlier =
            accepted.and_then(|accepted| accepted.spec.pools.iter().find(|earlier| earlier.name == pool.name));
        if let Some(running) = live.sets.get(&rendered.set.name()).and_then(|set| set.spec.as_ref()) {
            // Someone may have scaled the StatefulSet by hand, which is to be undone.
            let replicas = earlier.map(|earlier| earlier.replicas).or(running.replicas).unwrap_or(1);
            // A node that never got a volume holds nothing, so a mistaken scale-up can be taken back.
            let first = pool.first_node_id;
            let fewest = (0..replicas)
                .rfind(|index| has_volume(live, &rendered.set.claim_name(first + index)))
                .map_or(0, |last| last + 1);
            problems.extend(pool_changes(
                pool,
                running,
                if pool.has(Role::Controller) { replicas } else { fewest },
                has_quorum,
            ));
        } else if pool.has(Role::Controller) && has_quorum && accepted.is_some() && earlier.is_none() {
            problems.push(Problem::new(
                pool.field(),
                "the controllers of a running cluster cannot be changed yet: remove this pool",
            ));
        }
    }
    let sets = || rendered.pools.iter().map(|pool| &pool.set);
    for set in live.sets.values().filter(|set| sets().all(|wanted| wanted.name() != set.name_any())) {
        let pool = set.labels().get(keys::POOL).cloned().unwrap_or_default();
        let is_its_claim = |name: &&String| {
            name.rsplit_once('-').is_some_and(|(stem, _)| stem == format!("{DATA_VOLUME}-{}", set.name_any()))
        };
        let votes = set.spec.as_ref().is_some_and(|running| has_role(running, Role::Controller));
        if !(votes && has_quorum || live.claims.keys().filter(is_its_claim).any(|claim| has_volume(live, claim))) {
            continue;
        }
        problems.push(Problem::new(
            "spec.pools",
            format!("the pool {pool} cannot be removed or renamed yet, as its data would be lost: put it back"),
        ));
    }
    if problems.is_empty() {
        let wanted: BTreeSet<String> = sets().flat_map(|set| set.ids.clone().map(|id| set.claim_name(id))).collect();
        let left_out = live
            .claims
            .iter()
            .filter(|(name, claim)| claim.annotations().contains_key(keys::CLUSTER_ID) && !wanted.contains(*name));
        let message = |name| {
            format!(
                "the claim {name} holds this cluster's data, but no pool has its node: restore that pool, or delete the claim"
            )
        };
        problems.extend(left_out.map(|(name, _)| Problem::new("spec.pools", message(name))));
    }
    problems.extend(downgrade(rendered, status));
    problems.extend(
        accepted.filter(|_| has_quorum).into_iter().flat_map(|accepted| moved_ports(&rendered.intent, accepted)),
    );
    problems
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

fn has_volume(live: &Live, claim: &str) -> bool {
    live.claims.get(claim).and_then(|claim| claim.spec.as_ref()?.volume_name.as_ref()).is_some()
}

fn has_role(running: &StatefulSetSpec, role: Role) -> bool {
    let labels = running.template.metadata.as_ref().and_then(|metadata| metadata.labels.as_ref());
    labels.is_some_and(|labels| labels.contains_key(role_label(role)))
}

fn pool_changes(pool: &Pool, running: &StatefulSetSpec, replicas: i32, has_quorum: bool) -> Vec<Problem> {
    let first = running.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default();
    let voters_change = pool.has(Role::Controller) && has_quorum && pool.replicas != replicas;
    let checks = [
        (
            "roles",
            [Role::Controller, Role::Broker].iter().any(|role| has_role(running, *role) != pool.has(*role)),
            "cannot be changed: put them back, and add a pool instead".to_owned(),
        ),
        ("firstNodeId", pool.first_node_id != first, format!("cannot be changed: put it back to {first}")),
        (
            "replicas",
            voters_change,
            format!("the number of controllers cannot be changed yet: put it back to {replicas}"),
        ),
        (
            "replicas",
            !voters_change && pool.replicas < replicas,
            format!("cannot be lowered yet, as data would be lost: put it back to {replicas}"),
        ),
    ];
    checks
        .into_iter()
        .filter(|(_, changed, _)| *changed)
        .map(|(field, _, message)| Problem::new(format!("{}.{field}", pool.field()), message))
        .chain(storage_changes(&pool.field(), &pool.storage, running))
        .collect()
}

fn downgrade(rendered: &Rendered, status: &KafkaFacts) -> Option<Problem> {
    let release = status.metadata_version.as_ref().filter(|_| status.founders.is_empty())?;
    let oldest: quorate_kafka_config::Version = format!("{release}.0").parse().ok()?;
    let message = format!(
        "{} cannot read this cluster's metadata, which has the format of {release}: use {oldest} or later",
        rendered.version
    );
    (rendered.version < oldest).then(|| Problem::new("spec.version", message))
}
