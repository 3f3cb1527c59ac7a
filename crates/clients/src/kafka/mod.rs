//! The part of Kafka's Admin API that Quorate needs, for brokers and controllers alike.
//!
//! A [`Connection`] talks to one node. Kafka is particular about which node takes which request,
//! so each method says where to send it.

mod acls;
mod answer;
mod batch;
mod brokers;
mod config;
mod connection;
mod error;
mod features;
mod groups;
mod log;
mod log_dirs;
mod moves;
mod placement;
mod quorum;
mod tls;
mod topic_batches;
mod topics;
mod users;

pub use acls::{Acl, Operation, Pattern, Permission, ResourceType};
pub use batch::Results;
pub use brokers::{Address, RegisteredBroker};
pub use config::{AlterMode, ConfigEntry, ConfigTarget};
pub use connection::Connection;
pub use error::Error;
pub use features::MetadataLevel;
pub use groups::{Group, GroupMember};
pub use kafka_protocol::ResponseError;
pub use log::{ByPartition, LogPosition};
pub use log_dirs::DiskSpace;
pub use moves::Reassignment;
pub use placement::{Broker, Partition, Placement, Topic};
pub use quorum::{ControllerView, Quorum, Replica};
pub use tls::Tls;
pub use topic_batches::{ConfigChanges, Growth, NewTopic, TopicSize};
pub use topics::{TopicConfig, TopicLayout, TopicShape};
pub use users::{Password, QuotaChanges, Quotas};
pub use uuid::Uuid;

use kafka_protocol::protocol::StrBytes;

fn text(value: impl Into<String>) -> StrBytes {
    StrBytes::from_string(value.into())
}
