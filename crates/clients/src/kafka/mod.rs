//! The part of Kafka's Admin API that Quorate needs, for brokers and controllers alike.
//!
//! A [`Connection`] talks to one node. Kafka is particular about which node takes which request,
//! so each method says where to send it.

mod answer;
mod config;
mod connection;
mod error;
mod placement;
mod quorum;
mod tls;

pub use config::{AlterMode, ConfigEntry, ConfigTarget};
pub use connection::Connection;
pub use error::Error;
pub use placement::{Broker, Partition, Placement, Topic};
pub use quorum::{ControllerView, Quorum, Replica};
pub use tls::Tls;
pub use uuid::Uuid;

use kafka_protocol::protocol::StrBytes;

fn text(value: impl Into<String>) -> StrBytes {
    StrBytes::from_string(value.into())
}
