//! What a decision would do with no restart, as a preview lists it.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{Change, ChangeAction, Destructive, DestructiveReason, NodeStatus, Notice, Status, StatusReason};

use crate::effects::action::Action;
use crate::effects::classes::Effects;
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::ports::kafka::KafkaChange;
use crate::ports::kubernetes::{Kind, Verb};
use crate::text::{counted, listed};

pub fn without_restart<R, F>(before: &Status<R, F>, after: &Status<R, F>, effects: &Effects) -> Vec<Change> {
    let mut changes = membership(&before.nodes, &after.nodes);
    // For a new cluster these would only list every child.
    if !before.nodes.is_empty() {
        changes.extend(on_running_nodes(effects));
        changes.extend(effects.actions().filter_map(beside_the_nodes));
        changes.extend(after.blockers.iter().filter_map(work_in_several_steps));
    }
    changes
}

fn change(
    action: ChangeAction,
    names: impl IntoIterator<Item = impl ToString>,
    nodes: Option<usize>,
    message: String,
) -> Change {
    Change { nodes: nodes.and_then(|nodes| nodes.try_into().ok()), ..Change::new(action, names, message) }
}

/// Nodes that are leaving already do not count: an earlier change asked for that.
pub fn scale_down<R>(before: &[NodeStatus<R>], after: &[NodeStatus<R>]) -> Option<Destructive> {
    let removed = &staying(before) - &staying(after);
    let message = format!("the scale-down removes {}: {}", counted(removed.len(), "node"), listed(&removed)?);
    Some(Destructive::new(DestructiveReason::ScaledDown, &removed, message))
}

fn staying<R>(nodes: &[NodeStatus<R>]) -> BTreeSet<&String> {
    nodes.iter().filter(|node| !node.leaving).map(|node| &node.pod).collect()
}

fn membership<R>(before: &[NodeStatus<R>], after: &[NodeStatus<R>]) -> Vec<Change> {
    let running = BTreeSet::from_iter(before.iter().map(|node| &node.pod));
    let staying = staying(after);
    let (starting, stopping) = (&staying - &running, &running - &staying);
    let start = listed(&starting)
        .map(|pods| change(ChangeAction::StartNodes, &starting, Some(starting.len()), format!("start {pods}")));
    let stop = listed(&stopping).map(|pods| {
        let message = format!("stop {pods}, once their votes and data have been handed over");
        change(ChangeAction::StopNodes, &stopping, Some(stopping.len()), message)
    });
    start.into_iter().chain(stop).collect()
}

fn on_running_nodes(effects: &Effects) -> impl Iterator<Item = Change> {
    let mut totals = BTreeMap::<LiveChangeKind, (usize, BTreeSet<&str>)>::new();
    for action in effects.actions() {
        if let Action::Count(Measurement::Live { change, nodes, keys }) = action {
            let (all_nodes, all_keys) = totals.entry(*change).or_default();
            *all_nodes += nodes;
            all_keys.extend(keys.iter().map(String::as_str));
        }
    }
    totals.into_iter().map(|(kind, (count, names))| {
        let (keys, nodes) = (Vec::from_iter(names.iter().copied()).join(", "), counted(count, "node"));
        let (action, message) = match kind {
            LiveChangeKind::Settings => (ChangeAction::SetConfig, format!("config {keys}, on {nodes}")),
            LiveChangeKind::LogLevels => (ChangeAction::SetLogLevels, format!("the log level of {keys}, on {nodes}")),
            LiveChangeKind::Certificate => {
                (ChangeAction::ReloadCertificates, format!("the certificates of the listener {keys}"))
            }
            LiveChangeKind::Resources => (ChangeAction::ResizePods, format!("the resources of {nodes}")),
            LiveChangeKind::Metadata => (ChangeAction::PatchMetadata, format!("the labels or annotations of {nodes}")),
            LiveChangeKind::Volume => (
                ChangeAction::GrowVolumes,
                format!("the volumes of {nodes} grow; some storage needs a restart for that"),
            ),
        };
        change(action, names, Some(count), message)
    })
}

/// StatefulSets, ConfigMaps and PDBs are left out: they change only as part of a rolling restart.
fn beside_the_nodes(action: &Action) -> Option<Change> {
    let is_listed = |kind: Kind| {
        matches!(kind, Kind::Service | Kind::Deployment | Kind::NetworkPolicy) || Kind::ROUTES.contains(&kind)
    };
    match action {
        Action::Write(write) if is_listed(write.kind) => {
            let (action, verb) = match write.verb {
                Verb::Delete { .. } => (ChangeAction::DeleteObject, "deleted"),
                _ => (ChangeAction::WriteObject, "written"),
            };
            let (kind, name) = (write.kind, &write.name);
            Some(change(action, [format!("{kind}/{name}")], None, format!("the {kind} {name} is {verb}")))
        }
        Action::Kafka(_, raise @ KafkaChange::RaiseMetadata { level }) => {
            Some(change(ChangeAction::RaiseMetadataVersion, [level], None, format!("{raise}, which cannot be undone")))
        }
        _ => None,
    }
}

/// Such work shows as a blocker while it lasts, and the first reconcile may have no effect for it yet.
fn work_in_several_steps(blocker: &Notice) -> Option<Change> {
    let action = match blocker.reason {
        StatusReason::Resizing => ChangeAction::ResizePods,
        StatusReason::MetadataVersionPending => ChangeAction::RaiseMetadataVersion,
        StatusReason::MovingReplicas => ChangeAction::ReassignPartitions,
        _ => return None,
    };
    Some(Change { action, names: Vec::new(), nodes: None, message: blocker.message.clone() })
}

#[test]
fn the_same_live_change_on_several_nodes_is_one_entry() {
    let live = |key: &str| {
        Action::Count(Measurement::Live { change: LiveChangeKind::Settings, nodes: 1, keys: vec![key.into()] })
    };
    let effects = Effects { converge: vec![vec![live("b")], vec![live("a")], vec![live("b")]], ..Effects::default() };
    let expected = change(ChangeAction::SetConfig, ["a", "b"], Some(3), "config a, b, on 3 nodes".into());
    assert_eq!(Vec::from_iter(on_running_nodes(&effects)), [expected]);
}

#[test]
fn a_scale_down_is_destructive_only_when_it_is_first_asked_for() {
    let node = |pod: &str, leaving| {
        let node = serde_json::json!({"id": 0, "pod": pod, "roles": []});
        NodeStatus::<String> { leaving, ..serde_json::from_value(node).unwrap() }
    };
    let [whole, shrinking] = [false, true].map(|leaving| vec![node("a", false), node("b", leaving)]);
    let one = vec![node("a", false)];
    for (case, before, after, removed) in [
        ("it begins", &whole, &shrinking, "b"),
        ("the node can stop at once", &whole, &one, "b"),
        ("it is under way", &shrinking, &shrinking, ""),
        ("it grows", &one, &whole, ""),
    ] {
        assert_eq!(scale_down(before, after).map(|it| it.names.join(",")).unwrap_or_default(), removed, "{case}");
    }
}
