//! What the resource's status says after a pass.

use std::collections::BTreeMap;

use jiff::Timestamp;
use quorate_api::{KafkaClusterStatus, ListenerStatus, NodeStatus, Notice, OverrideState};
use quorate_planner::{NodeId, Plan, Safety};
use serde_json::json;

use super::decide::Decision;
use super::observe::Servers;
use super::render::Rendered;
use super::services::Front;
use crate::Outcome;
use crate::act::Event;
use crate::conditions::{REFUSED, Standing, capped, condition, conditions, notice, refusal};
use crate::digest::digest;
use crate::nodeset::roll::Fleet;

const UNPROTECTED: &str = "UnprotectedTopics";
const NEED_A_PERSON: [&str; 3] = ["RestartIneffective", "NodeLabelMissing", "ReferenceMissing"];
const MOST_TOPICS_NAMED: usize = 10;

/// The part of the status that describes the cluster.
pub(super) fn seen(
    rendered: &Rendered,
    fleet: &Fleet<'_>,
    servers: &Servers,
    plan: &Plan,
    mut zones: BTreeMap<NodeId, String>,
) -> KafkaClusterStatus {
    let spec = &rendered.intent.spec;
    let nodes = fleet.nodes.values().map(|node| NodeStatus {
        id: node.id,
        pod: node.set.pod_name(node.id),
        roles: spec
            .pools
            .iter()
            .filter(|pool| pool.name == node.set.pool)
            .flat_map(|pool| pool.roles.clone())
            .collect(),
        zone: zones.remove(&node.id),
        caught_up: !plan.down.contains(&node.id),
        pending_restart: node.explain(plan.pending.get(&node.id).map_or(&[], Vec::as_slice)),
    });
    let listeners = spec.listeners.iter().map(|listener| ListenerStatus {
        name: listener.name.clone(),
        bootstrap: format!("{}:{}", Front::Bootstrap.host(&rendered.owner), listener.port),
    });
    KafkaClusterStatus {
        nodes: nodes.collect(),
        listeners: listeners.collect(),
        active_controller: servers.kafka.leader(),
        warnings: unprotected(servers).into_iter().chain(rendered.warnings.clone()).collect(),
        ..Default::default()
    }
}

fn unprotected(servers: &Servers) -> Option<Notice> {
    let topics: Vec<&str> =
        servers.kafka.placement.as_ref().ok()?.unprotected_topics().take(MOST_TOPICS_NAMED + 1).collect();
    let more = if topics.len() > MOST_TOPICS_NAMED { " and others" } else { "" };
    let consequence = match servers.kafka.allow_unprotected {
        true => "they will take no acks=all writes while one of their brokers restarts",
        false => {
            "they will block the restart of their brokers: add replicas, or set spec.restarts.unprotected to Allow"
        }
    };
    let named = topics.iter().take(MOST_TOPICS_NAMED).copied().collect::<Vec<_>>().join(", ");
    (!topics.is_empty()).then(|| {
        notice(
            UNPROTECTED,
            format!("the topics {named}{more} have no more replicas than their minimum, so {consequence}"),
        )
    })
}

/// `stored` holds what must be remembered, as far as acting got.
pub(super) fn after(
    decision: &Decision,
    failures: Vec<Notice>,
    stored: KafkaClusterStatus,
    generation: i64,
    now: Timestamp,
) -> KafkaClusterStatus {
    let seen = decision.status.clone();
    let refusals = decision.problems.iter().map(|problem| notice(REFUSED, problem));
    let undone = decision
        .actions
        .first()
        .filter(|_| decision.paused)
        .map(|action| notice("Paused", format!("spec.paused is set; the next step would be to {action}")));
    let mut status = KafkaClusterStatus {
        observed_generation: generation,
        blockers: refusals.chain(undone).chain(failures).chain(seen.blockers).collect(),
        warnings: capped(seen.warnings),
        nodes: seen.nodes,
        listeners: seen.listeners,
        overrides: seen.overrides,
        active_controller: seen.active_controller,
        ..stored
    };
    let serving = decision
        .serving
        .clone()
        .map(|(holds, why)| condition("Serving", holds, why, generation, &status.conditions, now));
    status.conditions = conditions(&standing(decision, &status), generation, &status.conditions, now);
    status.conditions.extend(serving);
    status.blockers = capped(status.blockers);
    status
}

pub(super) fn is_failure(blocker: &Notice) -> bool {
    ["PodFailing", "CompanionFailing"].contains(&blocker.reason.as_str())
}

fn standing(decision: &Decision, status: &KafkaClusterStatus) -> Standing {
    let due = status.nodes.iter().filter(|node| !node.pending_restart.is_empty()).count();
    let wave: Vec<NodeId> = status.roll.wave.iter().map(|member| member.id).collect();
    if !decision.problems.is_empty() {
        Standing::Stalled(refusal(&decision.problems))
    } else if let Some(stuck) =
        status.blockers.iter().find(|blocker| is_failure(blocker) || NEED_A_PERSON.contains(&blocker.reason.as_str()))
    {
        Standing::Stalled(stuck.clone())
    } else if !wave.is_empty() {
        Standing::Reconciling(notice(
            "Restarting",
            format!("waiting for the nodes {wave:?} to restart and catch up; {due} are due"),
        ))
    } else if let Some(first) = status.blockers.first() {
        Standing::Reconciling(first.clone())
    } else if due > 0 {
        Standing::Reconciling(notice("Restarting", format!("{due} nodes are due for a restart")))
    } else {
        Standing::Ready(notice("InForce", format!("all {} nodes run the spec and have caught up", status.nodes.len())))
    }
}

/// An event for each refusal and warning that is new.
pub(super) fn news(previous: &KafkaClusterStatus, status: &KafkaClusterStatus) -> Vec<Event> {
    let reported =
        status.blockers.iter().filter(|blocker| [REFUSED, "NodeLabelMissing"].contains(&blocker.reason.as_str()));
    // The topics drop out whenever Kafka cannot be observed, and would be news again each time.
    let warnings = status.warnings.iter().filter(|warning| warning.reason != UNPROTECTED);
    let new = reported
        .chain(warnings)
        .filter(|notice| !previous.blockers.contains(notice) && !previous.warnings.contains(notice));
    new.map(|notice| Event::warning(&notice.reason, notice.message.clone())).collect()
}

pub(super) fn outcome(decision: &Decision, status: &KafkaClusterStatus) -> Outcome {
    let holds =
        |kind: &str| status.conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True");
    let actions: Vec<String> = decision.actions.iter().map(ToString::to_string).collect();
    // Its turn, and the canary's word on its last wave, come with no event.
    let awaits_more = status.overrides.iter().any(|entry| entry.progress.state != OverrideState::InForce)
        || status.roll.canary_watches.is_some();
    let unsure = status.conditions.iter().any(|condition| condition.type_ == "Serving" && condition.status != "True");
    if holds("Ready") && !awaits_more && !unsure && (actions.is_empty() || decision.paused) {
        Outcome::Settled
    } else {
        Outcome::Waiting(digest(&json!([status, actions])))
    }
}
