//! A preview runs the first four steps of a reconcile, and describes the decision instead of applying it.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Effect, ForeseenRestart, NodeStatus, Status, StatusReason, keys};
use quorate_planner::NodeId;
use serde_json::Value;

use crate::conditions::{capped, notice, reason_of};
use crate::engine::custody::ForeseenTakeover;
use crate::engine::decision::Decision;
use crate::engine::kind::ClusterKind;
use crate::engine::reconcile::decide;
use crate::engine::{preview_changes, status};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::pki::served::is_first_step_to_new_ca;
use crate::ports::kubernetes::{ApiError, metadata_of};
use crate::reader::Reader;

/// The blockers and warnings that mean that the change is not taken.
const REFUSALS: [StatusReason; 2] = [StatusReason::NotValidated, StatusReason::OverrideRefused];

/// `before` is the resource as it is stored, and `after` as it would be.
pub async fn preview<K: ClusterKind>(
    io: &Reader,
    options: &Options,
    owner: &Owner,
    before: Option<&Value>,
    after: &Value,
) -> Result<Effect, ApiError> {
    let previous = match status::read::<K>(after) {
        Ok(previous) => previous,
        Err(problem) => {
            return Ok(Effect { refusals: vec![notice(StatusReason::Refused, problem)], ..Effect::default() });
        }
    };
    let mut decision = decide::<K>(io, options, owner, after, &previous).await?;
    let takeover = decision.takeover.take().filter(|_| before.is_none());
    let staying = decision.status.nodes.iter().filter(|node| !node.leaving);
    let restarting_twice = staying
        .filter_map(|node| decision.pending.get(&node.id))
        .filter(|reasons| reasons.iter().any(is_first_step_to_new_ca))
        .count();
    let mut effect = describe(decision, &previous);
    if let Some(takeover) = takeover.filter(|_| effect.refusals.is_empty()) {
        return Ok(with_takeover(effect, takeover));
    }

    // A new CA takes two rolling restarts, and the planner learns of the second only once the first is over.
    let token = |resource: &Value| metadata_of(resource).ok()?.annotations?.remove(keys::REPLACE_CA);
    let is_asked = token(after).is_some() && before.is_some_and(|before| token(before) != token(after));
    if is_asked && restarting_twice > 0 && effect.refusals.is_empty() {
        effect.restarts += u32::try_from(restarting_twice).unwrap_or_default();
        effect
            .warnings
            .push(notice(StatusReason::CaReplaced, format!("for {}, every node restarts twice", keys::REPLACE_CA)));
    }
    Ok(effect)
}

fn describe<R, F>(decision: Decision<R, F>, previous: &Status<R, F>) -> Effect {
    let Decision { status, forecast, problems, effects, paused, .. } = decision;
    let notices = || status.blockers.iter().chain(&status.warnings);
    let mut refusals: Vec<_> = problems.iter().map(|problem| notice(StatusReason::Refused, problem)).collect();
    // An override that was refused already is no reason to refuse this change.
    refusals.extend(notices().filter(|it| REFUSALS.contains(&it.reason) && !previous.warnings.contains(it)).cloned());
    if !refusals.is_empty() {
        return Effect { refusals: capped(refusals), ..Effect::default() };
    }

    let changes = preview_changes::without_restart(previous, &status, &effects);
    let destructive = Vec::from_iter(preview_changes::scale_down(&previous.nodes, &status.nodes));

    let mut staying: BTreeMap<NodeId, _> =
        status.nodes.iter().filter(|node| !node.leaving).map(|node| (node.id, foreseen(node))).collect();
    let waves = forecast.waves.iter().map(|wave| wave.iter().filter_map(|it| staying.remove(&it.node)).collect());
    let mut waves: Vec<Vec<ForeseenRestart>> = waves.filter(|wave: &Vec<_>| !wave.is_empty()).collect();
    for newcomer in waves.iter_mut().flatten().filter(|restart| restart.reasons.is_empty()) {
        newcomer.reasons.push("it is new, and first starts on the last proven revision".into());
    }
    let mut blocked: Vec<_> = staying.into_values().filter(|restart| !restart.reasons.is_empty()).collect();
    let cut = forecast.is_cut.then(|| {
        notice(
            StatusReason::TooManyWaves,
            "there are too many waves to work out: the last one lists all the remaining pods",
        )
    });
    waves.extend(forecast.is_cut.then(|| std::mem::take(&mut blocked)));

    let mut blockers = Vec::from_iter(paused.then(|| notice(StatusReason::Paused, "spec.paused is set")));
    let pods = BTreeMap::from_iter(status.nodes.iter().map(|node| (node.id, node.pod.clone())));
    blockers.extend(forecast.blockers.iter().map(|blocker| notice(reason_of(blocker), blocker.message(&pods))));
    let restarts_freely = !previous.nodes.is_empty() && !waves.is_empty() && blocked.is_empty();
    let stalls = status.blockers.iter().filter(|it| lasts(it.reason, restarts_freely) && !blockers.contains(it));
    blockers.extend(stalls.cloned().collect::<Vec<_>>());
    let risks = forecast.waves.iter().flatten().flat_map(|restart| &restart.warnings);
    let risks: BTreeSet<_> = risks.map(|risk| format!("a node restarts although {risk}")).collect();
    let risks = risks.into_iter().map(|risk| notice(StatusReason::UnprotectedRestart, risk));
    Effect {
        live: changes.iter().map(|change| change.message.clone()).collect(),
        changes,
        destructive,
        restarts: waves.iter().flatten().chain(&blocked).map(|_| 1).sum(),
        waves,
        probation_seconds: forecast.probation.as_secs().try_into().unwrap_or(u32::MAX),
        blocked,
        blockers: capped(blockers),
        warnings: capped(cut.into_iter().chain(risks).chain(status.warnings).collect()),
        ..Effect::default()
    }
}

/// Whether a change would wait for a blocker of the present reconcile. `restarts_freely` means that it restarts nodes
/// of a running cluster, and that none of those is blocked.
fn lasts(reason: StatusReason, restarts_freely: bool) -> bool {
    match reason {
        // The cluster of a `KafkaConnect` may be part of the same change, so its absence is no refusal.
        StatusReason::ClusterMissing => true,
        // Such a change is usually the fix that the failing pod waits for.
        StatusReason::PodFailing => !restarts_freely,
        other => other.needs_a_person(),
    }
}

/// A takeover must not begin unless it can end, so whatever would stall its rolling restart refuses it.
fn with_takeover(effect: Effect, ForeseenTakeover { preview, mut refusals }: ForeseenTakeover) -> Effect {
    let is_blocked = preview.unobserved.is_none() && !effect.blocked.is_empty() && refusals.is_empty();
    let only_defers = |reason| matches!(reason, StatusReason::Held | StatusReason::OutsideWindow);
    for blocker in &effect.blockers {
        let stalls = blocker.reason.needs_a_person() || is_blocked && !only_defers(blocker.reason);
        if stalls && !refusals.contains(blocker) {
            refusals.push(blocker.clone());
        }
    }
    // Its nodes are not new, and so are not started.
    Effect { refusals: capped(refusals), takeover: Some(preview), changes: Vec::new(), live: Vec::new(), ..effect }
}

fn foreseen<R>(node: &NodeStatus<R>) -> ForeseenRestart {
    ForeseenRestart { pod: node.pod.clone(), zone: node.zone.clone(), reasons: node.pending_restart.clone() }
}

#[test]
fn a_takeover_is_refused_for_what_would_stall_it_and_not_for_what_could_not_be_seen() {
    use StatusReason::{Held, NodeLabelMissing, NotObserved, PartitionAtRisk};

    // Whether Kafka was observed, whether a restart is blocked, the blockers, and the refusals.
    for (is_observed, is_blocked, blockers, expected) in [
        (true, false, vec![Held], vec![]),
        (true, true, vec![Held, PartitionAtRisk], vec![PartitionAtRisk]),
        (false, true, vec![NotObserved], vec![]),
        (false, true, vec![NotObserved, NodeLabelMissing], vec![NodeLabelMissing]),
    ] {
        let restart = ForeseenRestart { pod: "a-0".into(), zone: None, reasons: Vec::new() };
        let effect = Effect {
            blocked: Vec::from_iter(is_blocked.then_some(restart)),
            blockers: blockers.iter().map(|reason| notice(*reason, "")).collect(),
            ..Effect::default()
        };
        let preview =
            quorate_api::TakeoverPreview { unobserved: (!is_observed).then(String::new), ..Default::default() };
        let refusals = with_takeover(effect, ForeseenTakeover { preview, refusals: Vec::new() }).refusals;
        assert_eq!(Vec::from_iter(refusals.iter().map(|it| it.reason)), expected, "{blockers:?}");
    }
}

#[test]
fn a_revert_does_not_wait_for_the_pod_that_it_replaces() {
    use StatusReason::{ClusterMissing, NodeLabelMissing, NotObserved, PodFailing};

    for (reason, restarts_freely, expected) in [
        (PodFailing, true, false),
        (PodFailing, false, true),
        (NodeLabelMissing, true, true),
        (ClusterMissing, false, true),
        (NotObserved, false, false),
    ] {
        assert_eq!(lasts(reason, restarts_freely), expected, "{reason}");
    }
}
