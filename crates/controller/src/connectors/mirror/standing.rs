//! Which mirrors count in the check for a loop. Pure.
//!
//! One that is refused and does not run blocks no other. That is safe because it starts only from a status in which it
//! counts again, and after another check. So of two that would close a loop, at least one sees the other.
//!
//! One that has been started always counts, whatever its namespace and however it fares. Nothing shows whether its
//! credentials work on an external address, and one that fails or has no task may begin to copy at any time.

use quorate_api::{ConnectorState, RunState, StatusReason};

use crate::conditions::{Phase, notice};
use crate::connectors::mirror::resource::Resource;

/// A mirror's request gives these, and no later step does. With any other, the status would go back and forth.
const REFUSALS: [StatusReason; 3] =
    [StatusReason::NamespaceNotAllowed, StatusReason::ReferenceMissing, StatusReason::TenantLimit];

#[derive(Debug, PartialEq)]
enum Standing {
    /// It runs, or is about to.
    Active,
    Stopped,
    /// It does not run, and is refused because of another resource.
    InConflict,
    /// It does not run, and is refused for one of [`REFUSALS`].
    Refused,
}

fn states(mirror: &Resource) -> Vec<RunState> {
    mirror.status.facts.run.connectors.iter().filter_map(|connector| connector.state).collect()
}

fn standing(mirror: &Resource) -> Standing {
    let states = states(mirror);
    let is_stopped = mirror.spec.as_ref().is_ok_and(|spec| spec.state == Some(ConnectorState::Stopped));
    // Connectors stay in Connect when their namespace is no longer allowed, or their `KafkaConnect` is deleted.
    let has_left_connectors = states.is_empty() && mirror.status.facts.loop_free_generation.is_some();
    let has_reason = |reason: StatusReason| {
        let reason = reason.to_string();
        mirror.status.conditions.iter().any(|condition| condition.reason == reason)
    };
    if states.iter().any(|state| *state != RunState::Stopped) || (has_left_connectors && !is_stopped) {
        Standing::Active
    } else if is_stopped {
        Standing::Stopped
    } else if has_reason(StatusReason::Conflict) {
        Standing::InConflict
    } else if REFUSALS.into_iter().any(has_reason) {
        Standing::Refused
    } else {
        Standing::Active
    }
}

fn is_older(one: &Resource, other: &Resource) -> bool {
    (one.created, &one.owner.namespace, &one.owner.name) < (other.created, &other.owner.namespace, &other.owner.name)
}

/// Whether `own` is refused if it would close a loop with `other`.
pub fn counts_against(other: &Resource, own: &Resource) -> bool {
    match standing(other) {
        Standing::Active => true,
        // Of two that have refused each other, the older goes on.
        Standing::InConflict => standing(own) == Standing::InConflict && is_older(other, own),
        Standing::Stopped | Standing::Refused => false,
    }
}

/// Holds back a mirror that the others may still be ignoring, until its status has changed.
pub fn check_counted(mirror: &Resource) -> Result<(), Phase> {
    match standing(mirror) {
        Standing::Active | Standing::Stopped => Ok(()),
        Standing::InConflict | Standing::Refused => {
            let why = "it is no longer refused, and starts after one more check for a loop";
            Err(Phase::Reconciling(notice(StatusReason::ConnectorPending, why)))
        }
    }
}

/// Whether its connectors may be in Connect.
pub fn was_started(mirror: &Resource) -> bool {
    mirror.status.facts.loop_free_generation.is_some() || !states(mirror).is_empty()
}

/// Whether it needs no check, so that no newer mirror can stall it. One that has lost its connectors does: another may
/// have started while its `KafkaConnect` was gone.
pub fn has_passed(mirror: &Resource) -> bool {
    mirror.status.facts.loop_free_generation == Some(mirror.generation) && !states(mirror).is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::connectors::mirror::sample::spec;
    use crate::ports::kubernetes::Kind;

    /// `facts` are words: the reason in its status, and then what else holds. Its age goes by its name.
    fn mirror(name: &str, facts: &str) -> Resource {
        let has = |word: &str| facts.split(' ').any(|fact| fact == word);
        let reason = facts.split(' ').next().unwrap();
        let time = "2026-01-01T00:00:00Z";
        let ready = json!({"type": "Ready", "status": "False", "reason": reason, "lastTransitionTime": time});
        let state = ["Running", "Failed", "Stopped"].into_iter().find(|state| has(state));
        let status = json!({
            "conditions": [ready],
            "connectors": [{"name": "c", "state": state}],
            "loopFreeGeneration": has("was-ready").then_some(1),
        });
        let metadata = json!({"namespace": "dr", "name": name, "generation": if has("edited") { 2 } else { 1 }});
        let spec = spec(json!({"state": if has("to-stop") { "Stopped" } else { "Running" }}));
        Resource::new(Kind::KafkaMirror, &json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    #[test]
    fn only_a_mirror_that_may_copy_blocks_another() {
        // Whether the other counts if it is the older, and if it is the newer.
        for (other, own, expected) in [
            ("AwaitingAcls", "AwaitingAcls", [true, true]),
            ("InForce Running", "Conflict", [true, true]),
            ("ConnectorFailed Failed", "AwaitingAcls", [true, true]),
            ("Conflict Running", "AwaitingAcls", [true, true]),
            ("ConnectorPending Running to-stop", "AwaitingAcls", [true, true]),
            ("InForce Stopped", "AwaitingAcls", [true, true]),
            ("NamespaceNotAllowed was-ready", "AwaitingAcls", [true, true]),
            ("InForce Stopped was-ready to-stop", "AwaitingAcls", [false, false]),
            ("NamespaceNotAllowed", "Conflict", [false, false]),
            ("ReferenceMissing", "AwaitingAcls", [false, false]),
            ("Conflict", "InForce Running was-ready edited", [false, false]),
            ("Conflict Stopped was-ready", "Conflict Running", [false, false]),
            ("Conflict", "Conflict", [true, false]),
        ] {
            let found = ["a", "z"].map(|name| counts_against(&mirror(name, other), &mirror("m", own)));
            assert_eq!(found, expected, "{other} against {own}");
        }
    }

    #[test]
    fn a_mirror_starts_only_from_a_status_in_which_it_counts() {
        for (facts, may_go_on) in [
            ("Conflict", false),
            ("Conflict Stopped", false),
            ("ReferenceMissing", false),
            ("TenantLimit", false),
            ("ConnectorPending", true),
            ("ConfigRefused", true),
            ("ReferenceMissing Running", true),
            ("Conflict to-stop", true),
        ] {
            assert_eq!(check_counted(&mirror("m", facts)).is_ok(), may_go_on, "{facts}");
        }
    }

    #[test]
    fn a_mirror_is_checked_again_after_an_edit_or_the_loss_of_its_workers() {
        for (facts, expected) in [
            ("InForce Running was-ready", true),
            ("WorkersUnavailable Running was-ready", true),
            ("InForce Running was-ready edited", false),
            ("ConnectorPending Running", false),
            ("ClusterMissing was-ready", false),
        ] {
            assert_eq!(has_passed(&mirror("m", facts)), expected, "{facts}");
        }
    }
}
