//! A decision that is not carried out, in words.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Effect, ForeseenRestart, NodeStatus, Status, StatusReason};
use quorate_planner::NodeId;

use crate::act::Action;
use crate::conditions::{capped, notice, notice_of};
use crate::effects::Effects;
use crate::metrics::{Tally, Way};
use crate::pass::Decision;
use crate::world::{KafkaChange, Kind, Verb};

/// The blockers and warnings that mean that the change is not taken.
const REFUSALS: [StatusReason; 2] = [StatusReason::NotValidated, StatusReason::OverrideRefused];
/// The blockers that tell of work which needs no restart.
const WORK: [StatusReason; 3] =
    [StatusReason::Resizing, StatusReason::MetadataVersionPending, StatusReason::MovingReplicas];

pub(super) fn of<R, F>(decision: Decision<R, F>, previous: &Status<R, F>) -> Effect {
    let Decision { status, forecast, problems, effects, paused, .. } = decision;
    let notices = || status.blockers.iter().chain(&status.warnings);
    let mut refusals: Vec<_> = problems.iter().map(|problem| notice(StatusReason::Refused, problem)).collect();
    // An override that was refused before keeps nothing else from being taken.
    refusals.extend(notices().filter(|it| REFUSALS.contains(&it.reason) && !previous.warnings.contains(it)).cloned());
    if !refusals.is_empty() {
        return Effect { refusals: capped(refusals), ..Effect::default() };
    }

    let mut live = membership(&previous.nodes, &status.nodes);
    if !previous.nodes.is_empty() {
        live.extend(on_running_nodes(&effects).chain(effects.actions().filter_map(beside_the_nodes)));
        let work = status.blockers.iter().filter(|blocker| WORK.contains(&blocker.reason));
        live.extend(work.map(|blocker| blocker.message.clone()));
    }

    let mut staying: BTreeMap<NodeId, _> =
        status.nodes.iter().filter(|node| !node.leaving).map(|node| (node.id, foreseen(node))).collect();
    let waves = forecast.waves.iter().map(|wave| wave.iter().filter_map(|it| staying.remove(&it.node)).collect());
    let mut waves: Vec<Vec<ForeseenRestart>> = waves.filter(|wave: &Vec<_>| !wave.is_empty()).collect();
    for newcomer in waves.iter_mut().flatten().filter(|restart| restart.reasons.is_empty()) {
        newcomer.reasons.push("it is new, and starts on the revision that is proven".into());
    }
    let mut blocked: Vec<_> = staying.into_values().filter(|restart| !restart.reasons.is_empty()).collect();
    let cut = forecast
        .is_cut
        .then(|| notice(StatusReason::TooManyWaves, "the last wave stands for all that were not worked out"));
    waves.extend(forecast.is_cut.then(|| std::mem::take(&mut blocked)));

    let mut blockers = Vec::from_iter(paused.then(|| notice(StatusReason::Paused, "spec.paused is set")));
    blockers.extend(forecast.blockers.iter().map(notice_of));
    let standing =
        status.blockers.iter().filter(|blocker| blocker.reason.needs_a_person() && !blockers.contains(blocker));
    blockers.extend(standing.cloned().collect::<Vec<_>>());
    let risks = forecast.waves.iter().flatten().flat_map(|restart| &restart.warnings);
    let risks: BTreeSet<_> = risks.map(|risk| format!("a node restarts although {risk}")).collect();
    let risks = risks.into_iter().map(|risk| notice(StatusReason::UnprotectedRestart, risk));
    Effect {
        live,
        restarts: waves.iter().flatten().chain(&blocked).map(|_| 1).sum(),
        waves,
        probation_seconds: forecast.probation.as_secs().try_into().unwrap_or(u32::MAX),
        blocked,
        blockers: capped(blockers),
        warnings: capped(cut.into_iter().chain(risks).chain(status.warnings).collect()),
        ..Effect::default()
    }
}

fn foreseen<R>(node: &NodeStatus<R>) -> ForeseenRestart {
    ForeseenRestart { pod: node.pod.clone(), zone: node.zone.clone(), reasons: node.pending_restart.clone() }
}

fn membership<R>(before: &[NodeStatus<R>], after: &[NodeStatus<R>]) -> Vec<String> {
    let running: BTreeSet<_> = before.iter().map(|node| node.id).collect();
    let staying: BTreeSet<_> = after.iter().filter(|node| !node.leaving).map(|node| node.id).collect();
    let changes = [(&staying - &running, "start"), (&running - &staying, "hand over what they hold, and stop")];
    let changes = changes.into_iter().filter(|(ids, _)| !ids.is_empty());
    changes.map(|(ids, what)| format!("the nodes {:?} {what}", Vec::from_iter(ids))).collect()
}

fn on_running_nodes(effects: &Effects) -> impl Iterator<Item = String> {
    let mut changes = BTreeMap::<Way, (usize, BTreeSet<&str>)>::new();
    for action in effects.actions() {
        if let Action::Count(Tally::Live { way, nodes, keys }) = action {
            let (all_nodes, all_keys) = changes.entry(*way).or_default();
            *all_nodes += nodes;
            all_keys.extend(keys.iter().map(String::as_str));
        }
    }
    changes.into_iter().map(|(way, (nodes, keys))| {
        let keys = Vec::from_iter(keys).join(", ");
        let nodes = if nodes == 1 { "1 node".to_owned() } else { format!("{nodes} nodes") };
        match way {
            Way::Settings => format!("config {keys}, on {nodes}"),
            Way::LogLevels => format!("the log level of {keys}, on {nodes}"),
            Way::Certificate => format!("the certificates of the listener {keys}"),
            Way::Resources => format!("the resources of {nodes}"),
            Way::Metadata => format!("the labels or annotations of {nodes}"),
            Way::Volume => format!("the volumes of {nodes} grow; some storage needs a restart for that"),
        }
    })
}

/// The objects that only serve a roll are left out.
fn beside_the_nodes(action: &Action) -> Option<String> {
    match action {
        Action::Write(write) => {
            let is_seen = matches!(write.kind, Kind::Service | Kind::Deployment | Kind::NetworkPolicy);
            let verb = if matches!(write.verb, Verb::Delete { .. }) { "is deleted" } else { "is written" };
            is_seen.then(|| format!("the {} {} {verb}", write.kind, write.name))
        }
        Action::Kafka(_, change @ KafkaChange::RaiseMetadata { .. }) => Some(format!("{change}, for good")),
        _ => None,
    }
}
