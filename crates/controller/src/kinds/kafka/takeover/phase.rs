//! Which phase a takeover is in. Pure.

use kube::ResourceExt;
use quorate_api::TakeoverPhase::{Finished, Observed, Observing, Released, Reversible, Reverting, Rolling};
use quorate_api::{QuorumKind, TakeoverStatus, keys};

use crate::engine::custody::Scope;
use crate::kinds::kafka::takeover::strimzi::Strimzi;
use crate::nodes::inventory::Inventory;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pvcs;
use crate::objects::child::Labels;
use crate::ports::kubernetes::Write;

/// What the resource's annotations and Quorate's own objects say.
#[derive(Debug, Clone, Copy, Default)]
pub struct Signs {
    pub asks_to_revert: bool,
    pub asks_to_finish: bool,
    pub has_statefulsets: bool,
    pub has_strimzis_pods: bool,
    pub is_marked_finished: bool,
    pub is_marked_dynamic: bool,
}

impl Signs {
    pub fn new(annotations: &Labels, inventory: &Inventory) -> Self {
        let is_marked = |key: &str| inventory.pvcs.values().any(|pvc| is_set(pvc.annotations(), key));
        Self {
            asks_to_revert: annotations.contains_key(keys::TAKEOVER_REVERT),
            asks_to_finish: is_set(annotations, keys::TAKEOVER_FINISHED),
            has_statefulsets: !inventory.statefulsets.is_empty(),
            has_strimzis_pods: has_strimzis_pods(inventory),
            is_marked_finished: is_marked(keys::TAKEOVER_FINISHED),
            is_marked_dynamic: is_marked(keys::DYNAMIC_QUORUM),
        }
    }
}

/// What these annotations ask for cannot be undone, so only `true` counts.
pub fn is_set(annotations: &Labels, key: &str) -> bool {
    annotations.get(key).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

pub fn has_strimzis_pods(inventory: &Inventory) -> bool {
    inventory.node_pods().any(|pod| !pod.annotations().contains_key(keys::REVISION))
}

/// All that follows from Kubernetes alone. `strimzi` is `None` if it could not be read.
///
/// `Observed` and `Reversible` depend on Kafka, and are reached later in the reconcile. `Observed` must be reached anew each time.
pub fn advance(status: &mut TakeoverStatus, signs: Signs, strimzi: Option<Strimzi>) {
    status.adopted |= signs.has_statefulsets || signs.is_marked_finished;
    status.quorum = status.quorum.or(signs.is_marked_dynamic.then_some(QuorumKind::Dynamic));
    let adopted = status.adopted;
    status.contested =
        strimzi.is_none_or(|it| it.reconciles || it.has_pod_sets && (adopted || it.runs_entity_operator));

    let has_let_go = !status.contested && strimzi.is_some_and(|it| !it.has_pod_sets);
    status.phase = match status.phase {
        Released => Released,
        Finished => Finished,
        _ if signs.is_marked_finished => Finished,
        _ if signs.asks_to_revert => Reverting,
        Reversible if signs.has_strimzis_pods => Rolling,
        Reversible if signs.asks_to_finish && has_let_go => Finished,
        Reversible => Reversible,
        _ if adopted || has_let_go => Rolling,
        _ => Observing,
    };
}

/// While Strimzi cannot be read (`is_observed` is false), only restarts are held, so that certificates are still renewed.
pub fn scope(status: &TakeoverStatus, is_observed: bool) -> Scope {
    let stands_back = status.phase == Reverting || status.contested && is_observed;
    match status.phase {
        Released => Scope::Nothing,
        _ if stands_back && status.adopted => Scope::Recovery,
        _ if stands_back => Scope::Nothing,
        Observing | Observed => Scope::BesideThePods,
        _ => Scope::Everything,
    }
}

/// Copies what cannot be undone to the controllers' PVCs, where it outlasts the status.
pub fn marks(status: &TakeoverStatus, sets: &NodeSets<'_>) -> Vec<Write> {
    let marks = [
        (keys::TAKEOVER_FINISHED, status.phase == Finished),
        (keys::DYNAMIC_QUORUM, status.quorum == Some(QuorumKind::Dynamic)),
    ];
    let mut writes = Vec::new();
    for pvc in sets.nodes.values().filter(|node| node.set.votes).filter_map(|node| node.pvc()) {
        writes
            .extend(marks.iter().filter_map(|(key, holds)| pvcs::annotate(pvc, key, holds.then(|| "true".to_owned()))));
    }
    writes
}

#[cfg(test)]
mod tests {
    use quorate_api::TakeoverPhase;

    use super::*;

    const GONE: Strimzi = Strimzi { reconciles: false, has_pod_sets: false, runs_entity_operator: false };
    const FROZEN: Strimzi = Strimzi { has_pod_sets: true, ..GONE };
    const UNPAUSED: Strimzi = Strimzi { reconciles: true, ..GONE };

    fn next(phase: TakeoverPhase, signs: Signs, strimzi: Option<Strimzi>) -> (TakeoverPhase, Scope) {
        let mut status = TakeoverStatus { phase, ..TakeoverStatus::default() };
        advance(&mut status, signs, strimzi);
        (status.phase, scope(&status, strimzi.is_some()))
    }

    #[test]
    fn the_pods_are_adopted_only_once_strimzi_is_seen_to_have_let_go() {
        let with_entity_operator = Strimzi { runs_entity_operator: true, ..FROZEN };
        for (strimzi, expected) in [
            (Some(FROZEN), (Observing, Scope::BesideThePods)),
            (Some(with_entity_operator), (Observing, Scope::Nothing)),
            (Some(UNPAUSED), (Observing, Scope::Nothing)),
            (None, (Observing, Scope::BesideThePods)),
            (Some(GONE), (Rolling, Scope::Everything)),
        ] {
            for phase in [Observing, Observed, Rolling, Reverting] {
                assert_eq!(next(phase, Signs::default(), strimzi), expected, "{phase} with {strimzi:?}");
            }
        }
    }

    #[test]
    fn after_the_adoption_a_strimzi_that_is_back_changes_the_scope_and_not_the_phase() {
        let adopted = Signs { has_statefulsets: true, ..Signs::default() };
        for (strimzi, expected) in [
            (Some(GONE), Scope::Everything),
            (None, Scope::Everything),
            (Some(FROZEN), Scope::Recovery),
            (Some(UNPAUSED), Scope::Recovery),
        ] {
            for phase in [Rolling, Reversible, Finished] {
                assert_eq!(next(phase, adopted, strimzi), (phase, expected), "{strimzi:?}");
            }
        }
    }

    #[test]
    fn the_way_back_is_open_until_a_whole_takeover_is_finished() {
        let adopted = Signs { has_statefulsets: true, ..Signs::default() };
        let (finish, revert) = (Signs { asks_to_finish: true, ..adopted }, Signs { asks_to_revert: true, ..adopted });
        let early = Signs { has_statefulsets: false, ..revert };
        let restored = Signs { is_marked_finished: true, ..early };
        for (case, phase, signs, strimzi, expected) in [
            ("finished", Reversible, finish, Some(GONE), (Finished, Scope::Everything)),
            ("too early", Rolling, finish, Some(GONE), (Rolling, Scope::Everything)),
            ("Strimzi is back", Reversible, finish, Some(UNPAUSED), (Reversible, Scope::Recovery)),
            ("Strimzi is not seen", Reversible, finish, None, (Reversible, Scope::Everything)),
            (
                "Strimzi has made a pod since",
                Reversible,
                Signs { has_strimzis_pods: true, ..finish },
                Some(GONE),
                (Rolling, Scope::Everything),
            ),
            ("both", Reversible, Signs { asks_to_finish: true, ..revert }, Some(GONE), (Reverting, Scope::Recovery)),
            ("reverted before the adoption", Observed, early, Some(GONE), (Reverting, Scope::Nothing)),
            ("reverted too late", Finished, revert, Some(GONE), (Finished, Scope::Everything)),
            ("the status is lost", Observing, restored, Some(GONE), (Finished, Scope::Everything)),
            ("released for good", Released, finish, Some(GONE), (Released, Scope::Nothing)),
        ] {
            assert_eq!(next(phase, signs, strimzi), expected, "{case}");
        }
    }
}
