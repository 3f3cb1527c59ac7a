//! One thing that a reconcile does.

use std::fmt;

use serde_json::Value;

use crate::effects::classes::Chain;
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
    /// Takes or gives up a slot among the clusters that roll out an override. That record is in the operator's namespace.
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
    /// A chain that counts the action if it lands.
    pub fn counted(self, measurement: Measurement) -> Chain {
        vec![self, Self::Count(measurement)]
    }

    /// Whether it is safe only while the cluster is as it was observed.
    pub fn rests_on_a_check(&self) -> bool {
        match self {
            Self::Write(write) => matches!(
                (write.kind, &write.verb),
                (Kind::Pod | Kind::PersistentVolumeClaim, Verb::Delete { .. } | Verb::DeletePod { .. })
                    | (Kind::StatefulSet | Kind::PodDisruptionBudget, Verb::ApplyUnlessChanged { .. })
            ),
            Self::Kafka(_, change) => matches!(
                change,
                KafkaChange::AddVoter { .. } | KafkaChange::RemoveVoter { .. } | KafkaChange::Reassign(_)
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
            Self::RecordStatus(_) => f.write_str("record the plan"),
            Self::Kafka(_, change) => change.fmt(f),

            Self::ZooKeeper(change) => change.fmt(f),
            Self::Http(change) => f.write_str(&change.purpose),
            Self::Publish(event) => write!(f, "publish {}", event.reason),
            Self::Count(_) => f.write_str("update the metrics"),
        }
    }
}
