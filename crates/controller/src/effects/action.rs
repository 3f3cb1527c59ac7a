//! One thing that a reconcile does.

use std::fmt;

use serde_json::Value;

use crate::effects::event::Event;
use crate::metrics::measurement::Measurement;
use crate::ports::http::HttpChange;
use crate::ports::kafka::{Endpoint, KafkaChange};
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::ports::zookeeper::ZooKeeperChange;

pub enum Action {
    Write(Write),
    /// Replaces the status by compare-and-swap, to record that the actions before it are done.
    RecordStatus(Value),
    /// Takes or releases this cluster's slot in the rollout of an override. The slots are stored in the operator's
    /// namespace.
    ReserveSlot {
        namespace: String,
        write: Write,
    },
    Kafka(Endpoint, KafkaChange),

    ZooKeeper(ZooKeeperChange),
    Http(HttpChange),
    Publish(Event),
    Count(Measurement),
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        Self::Write(write)
    }
}

impl Action {
    /// A chain that updates the metrics if the action succeeds.
    pub fn counted(self, measurement: Measurement) -> Vec<Self> {
        vec![self, Self::Count(measurement)]
    }

    /// Whether it is safe only while the cluster is as it was observed.
    pub fn rests_on_a_check(&self) -> bool {
        match self {
            Self::Write(write) => matches!(
                (write.kind, &write.verb),
                (Kind::Pod | Kind::PersistentVolumeClaim, Verb::Delete { .. } | Verb::DeletePod { .. })
                    | (Kind::Pod, Verb::Create(_))
                    | (Kind::StatefulSet | Kind::PodDisruptionBudget, Verb::ApplyUnlessChanged { .. })
            ),
            Self::Kafka(_, change) => matches!(
                change,
                KafkaChange::AddVoter { .. }
                    | KafkaChange::RemoveVoter { .. }
                    | KafkaChange::Reassign(_)
                    | KafkaChange::MakeQuorumDynamic
            ),
            Self::ZooKeeper(_) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(write) | Self::ReserveSlot { write, .. } => write.fmt(f),
            Self::RecordStatus(_) => f.write_str("record the progress in the status"),
            Self::Kafka(_, change) => change.fmt(f),

            Self::ZooKeeper(change) => change.fmt(f),
            Self::Http(change) => f.write_str(&change.purpose),
            Self::Publish(event) => write!(f, "publish {}", event.reason),
            Self::Count(_) => f.write_str("update the metrics"),
        }
    }
}

#[test]
fn deleting_a_pod_or_changing_a_voter_needs_a_fresh_safety_check_and_closing_a_pdb_does_not() {
    let write = |kind: Kind, verb: Verb| Action::Write(Write { kind, name: "a".into(), verb });
    let kafka = |change: KafkaChange| Action::Kafka(Endpoint::default(), change);
    let delete = || Verb::Delete { uid: "u".into() };
    let unless_changed = || Verb::ApplyUnlessChanged { body: Value::Null, version: None };
    let cases = [
        (write(Kind::Pod, Verb::DeletePod { uid: "u".into(), version: None, grace_seconds: None }), true),
        (write(Kind::PersistentVolumeClaim, delete()), true),
        (write(Kind::Pod, Verb::Create(Value::Null)), true),
        (write(Kind::StatefulSet, unless_changed()), true),
        (write(Kind::PodDisruptionBudget, unless_changed()), true),
        (kafka(KafkaChange::RemoveVoter { id: 1, directory: uuid::Uuid::nil() }), true),
        (write(Kind::PodDisruptionBudget, Verb::Apply(Value::Null)), false),
        (write(Kind::ConfigMap, delete()), false),
        (write(Kind::Pod, Verb::Patch(Value::Null)), false),
        (kafka(KafkaChange::ElectPreferredLeaders(Vec::new())), false),
    ];
    for (action, expected) in cases {
        assert_eq!(action.rests_on_a_check(), expected, "{action}");
    }
}
