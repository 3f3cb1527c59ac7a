//! What a cluster's status says after a pass.

use jiff::Timestamp;
use quorate_api::{Notice, OverrideState, Status, StatusReason};
use quorate_planner::NodeId;
use serde_json::json;

use crate::Outcome;
use crate::act::Event;
use crate::conditions::{Standing, capped, condition, conditions, notice, refusal};
use crate::digest::digest;
use crate::overrides::ledger::Progress;
use crate::pass::{Decision, Facts, Stored};

/// How a change fares, for the ledger of overrides.
pub(crate) fn progress(blockers: &[Notice], is_done: bool) -> Progress {
    match blockers.iter().any(|blocker| blocker.reason.is_failure()) {
        true => Progress::Failing,
        false if is_done => Progress::Back,
        false => Progress::Rolling,
    }
}

/// `stored` holds what must be remembered, as far as acting got.
pub(crate) fn after<R: Stored, F: Facts>(
    decision: &Decision<R, F>,
    failures: Vec<Notice>,
    stored: Status<R, F>,
    generation: i64,
    now: Timestamp,
) -> Status<R, F> {
    let seen = decision.status.clone();
    let refusals = decision.problems.iter().map(|problem| notice(StatusReason::Refused, problem));
    let undone =
        decision.effects.held_by_a_pause().next().filter(|_| decision.paused).map(|action| {
            notice(StatusReason::Paused, format!("spec.paused is set; the next step would be to {action}"))
        });
    let mut status = Status {
        observed_generation: generation,
        blockers: refusals.chain(undone).chain(failures).chain(seen.blockers).collect(),
        warnings: capped(seen.warnings),
        nodes: seen.nodes,
        overrides: seen.overrides,
        facts: seen.facts.with_memory_of(stored.facts),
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

fn standing<R: Stored, F: Facts>(decision: &Decision<R, F>, status: &Status<R, F>) -> Standing {
    let due = status.nodes.iter().filter(|node| !node.pending_restart.is_empty()).count();
    let wave: Vec<NodeId> = status.roll.wave.iter().map(|member| member.id).collect();
    if !decision.problems.is_empty() {
        Standing::Stalled(refusal(&decision.problems))
    } else if let Some(stuck) = status.blockers.iter().find(|blocker| blocker.reason.needs_a_person()) {
        Standing::Stalled(stuck.clone())
    } else if !wave.is_empty() {
        Standing::Reconciling(notice(
            StatusReason::Restarting,
            format!("waiting for the nodes {wave:?} to restart and catch up; {due} are due"),
        ))
    } else if let Some(first) = status.blockers.first() {
        Standing::Reconciling(first.clone())
    } else if due > 0 {
        Standing::Reconciling(notice(StatusReason::Restarting, format!("{due} nodes are due for a restart")))
    } else {
        Standing::Ready(notice(
            StatusReason::InForce,
            format!("all {} nodes run the spec and have caught up", status.nodes.len()),
        ))
    }
}

/// An event for each refusal and warning that is new.
pub(crate) fn news<R: Stored, F: Facts>(previous: &Status<R, F>, status: &Status<R, F>) -> Vec<Event> {
    let reported = status.blockers.iter().filter(|blocker| blocker.reason.is_announced());
    // The topics drop out whenever Kafka cannot be observed, and would be news again each time.
    let warnings = status.warnings.iter().filter(|warning| warning.reason != StatusReason::UnprotectedTopics);
    let new = reported
        .chain(warnings)
        .filter(|notice| !previous.blockers.contains(notice) && !previous.warnings.contains(notice));
    new.map(|notice| Event::warning(&notice.reason.to_string(), notice.message.clone())).collect()
}

pub(crate) fn outcome<R: Stored, F: Facts>(decision: &Decision<R, F>, status: &Status<R, F>) -> Outcome {
    let holds =
        |kind: &str| status.conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True");
    let actions: Vec<String> = decision.effects.actions().map(ToString::to_string).collect();
    // Its turn, and the canary's word on its last wave, come with no event.
    let awaits_more = status.overrides.iter().any(|entry| entry.progress.state != OverrideState::InForce)
        || status.roll.canary_watches.is_some();
    let unsure = status.conditions.iter().any(|condition| condition.type_ == "Serving" && condition.status != "True");
    if holds("Ready")
        && !awaits_more
        && !unsure
        && (actions.is_empty() && decision.effects.commit.is_none() || decision.paused)
    {
        Outcome::Settled
    } else {
        Outcome::Waiting(digest(&json!([status, actions])))
    }
}
