//! How much a reconcile may do to a cluster that another operator has run, and may run again.

use quorate_api::{Notice, StatusReason, TakeoverPreview};

use crate::effects::action::Action;
use crate::effects::classes::{Chain, Effects};
use crate::ports::kubernetes::Kind;

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Scope {
    #[default]
    Everything,
    /// The other operator still has the pods. Only what lies beside them is written: Secrets, ConfigMaps and the network.
    BesideThePods,
    /// The PDB is closed, and a pod gets what it needs in order to start. Nothing else is written.
    Recovery,
    /// The spec is not even rendered.
    Nothing,
}

/// It is settled before the spec is looked at, so it holds for a refused spec too. `F` is the kind's facts.
#[derive(Default)]
pub struct Custody<F> {
    pub scope: Scope,
    /// Whether restarts and repairs must wait.
    pub holds_restarts: bool,
    /// They come before all others.
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    /// Writes that the scope does not limit.
    pub effects: Effects,
    pub undoing: Option<Undoing<F>>,
}

/// Takes back what Quorate has changed in the servers.
pub struct Undoing<F> {
    pub actions: Chain,
    /// Notes in the facts that all of them have succeeded.
    pub then: fn(&mut F),
}

/// What a preview adds for a cluster that would be taken over.
#[derive(Clone)]
pub struct ForeseenTakeover {
    pub preview: TakeoverPreview,
    pub refusals: Vec<Notice>,
}

impl Scope {
    /// Drops each chain that has an action beyond this scope.
    pub fn limit(self, effects: &mut Effects) {
        let Effects { protect, reserve, prepare, disrupt, recover, converge, .. } = effects;
        match self {
            Self::Everything => {}
            Self::BesideThePods => {
                [protect, disrupt, recover].into_iter().for_each(Vec::clear);
                for chains in [prepare, converge] {
                    chains.retain(|chain| chain.iter().all(is_beside_the_pods));
                }
            }
            Self::Recovery => {
                *reserve = None;
                [prepare, disrupt, converge].into_iter().for_each(Vec::clear);
                recover.retain(|chain| !chain.iter().any(writes_statefulset));
            }
            Self::Nothing => [protect, prepare, disrupt, recover, converge].into_iter().for_each(Vec::clear),
        }
    }

    /// Whether the spec is pursued. If not, what stands in its way is not reported either: the cure might be to delete an
    /// object that the other operator has only taken back.
    pub fn pursues_the_spec(self) -> bool {
        matches!(self, Self::Everything | Self::BesideThePods)
    }

    pub fn reports(self, blocker: &Notice) -> bool {
        let awaits_the_pods = self == Self::BesideThePods && blocker.reason == StatusReason::StatefulSetPending;
        self.pursues_the_spec() && !awaits_the_pods
    }
}

fn is_beside_the_pods(action: &Action) -> bool {
    const KINDS: [Kind; 4] = [Kind::Secret, Kind::ConfigMap, Kind::Service, Kind::NetworkPolicy];
    match action {
        Action::Write(write) => KINDS.contains(&write.kind) || Kind::ROUTES.contains(&write.kind),
        Action::Publish(_) | Action::Count(_) => true,
        _ => false,
    }
}

fn writes_statefulset(action: &Action) -> bool {
    matches!(action, Action::Write(write) if write.kind == Kind::StatefulSet)
}

#[test]
fn a_scope_keeps_only_its_own_writes() {
    use crate::effects::classes::independent;
    use crate::ports::kafka::{Endpoint, KafkaChange};
    use crate::ports::kubernetes::{Verb, Write};

    let writes = |kinds: &[Kind]| -> Vec<Chain> {
        let write = |kind: &Kind| Write { kind: *kind, name: "a".into(), verb: Verb::Patch(serde_json::Value::Null) };
        independent(kinds.iter().map(write)).collect()
    };
    for (scope, expected) in [
        (Scope::BesideThePods, "patch Secret a, patch Route a"),
        (Scope::Recovery, "patch PodDisruptionBudget a, patch Pod a"),
        (Scope::Nothing, ""),
    ] {
        let mut effects = Effects {
            protect: writes(&[Kind::PodDisruptionBudget]),
            prepare: writes(&[Kind::Secret, Kind::PersistentVolumeClaim]),
            disrupt: writes(&[Kind::Pod]),
            recover: writes(&[Kind::StatefulSet, Kind::Pod]),
            converge: writes(&[Kind::Route, Kind::Deployment]),
            ..Effects::default()
        };
        effects.converge.push(vec![Action::Kafka(Endpoint::default(), KafkaChange::Unregister(1))]);
        scope.limit(&mut effects);
        assert_eq!(Vec::from_iter(effects.actions().map(ToString::to_string)).join(", "), expected, "{scope:?}");
    }
}
