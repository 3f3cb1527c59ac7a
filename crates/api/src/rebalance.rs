//! Partition reassignments: their settings, and the record of the batch under way.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Problem, quantity};

/// Below this, a fetch of one batch outlasts Kafka's quota window.
const LOWEST_THROTTLE: i64 = 100 << 10;

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Rebalance {
    /// `true`: new brokers are given their share of the existing replicas.
    #[serde(default)]
    pub on_scale_up: bool,

    /// The replication throttle: the bytes a second that reassignments may copy to or from each broker, and that a
    /// broker may copy between its own volumes. Default: `50Mi`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttle: Option<Quantity>,

    /// The most partitions that are reassigned at once. Default: 20.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 500))]
    pub max_moves: Option<i32>,
}

impl Rebalance {
    pub fn bytes_per_second(&self) -> Result<i64, Problem> {
        let text = self.throttle.as_ref().map_or("50Mi", |throttle| &throttle.0);
        let bytes = quantity::millis(text).and_then(|millis| i64::try_from(millis / 1000).ok());
        bytes.filter(|bytes| *bytes >= LOWEST_THROTTLE).ok_or_else(|| {
            let message =
                format!("{text:?} is not 100Ki or more: write bytes a second like 50Mi (m means thousandths)");
            Problem::new("spec.rebalance.throttle", message)
        })
    }

    pub fn batch_size(&self) -> usize {
        self.max_moves.and_then(|most| most.try_into().ok()).unwrap_or(20)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct RebalanceStatus {
    /// The batch of reassignments under way. Its topics and brokers are throttled until all of it is over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<PartitionReassignment>,
    /// The volume for each new replica of that batch, on the brokers that have several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrivals: Vec<ReplicaVolume>,
    /// The batch of moves between the volumes of a broker that is under way. It never runs beside `moves`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volume_moves: Vec<ReplicaVolume>,
    /// Whether a rebalance has evened out the brokers, and has yet to even out each broker's volumes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evens_volumes: bool,
    /// The throttle that is set on the brokers, in bytes a second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttle: Option<i64>,
    /// The bytes that the batch has to copy, as measured before it began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<i64>,
    /// When the brokers were given that throttle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttled_since: Option<Time>,
    /// The last value of `quorate.dev/rebalance` that was carried out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// With `onScaleUp`: the brokers that have been given their share of the replicas.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filled: Vec<i32>,
}

impl RebalanceStatus {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct PartitionReassignment {
    /// The topic's name.
    pub topic: String,
    /// The partition's index.
    pub partition: i32,
    /// The brokers that held it.
    pub from: Vec<i32>,
    /// The brokers that are to hold it.
    pub to: Vec<i32>,
    /// The `min.insync.replicas` that its topic is lowered to until the batch is over, so that it goes on taking
    /// writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minimum: Option<i32>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct ReplicaVolume {
    /// The topic's name.
    pub topic: String,
    /// The partition's index.
    pub partition: i32,
    /// The broker of the replica.
    pub broker: i32,
    /// The volume that is to hold it.
    pub volume: String,
}
