//! The part of Kafka's Admin API that Quorate needs, for brokers and controllers alike.
//!
//! - A [`Connection`] talks to one node. Most requests must go to a particular node, and each method says which.
//! - A [`Pool`] reuses connections. It is enough for a caller that picks the node itself, as the operator does.
//! - A [`Client`] adds routing to a pool: it finds a bootstrap server, partition leaders and group coordinators.

mod acls;
mod answer;
mod batch;
mod brokers;
mod client;
mod config;
mod connection;
mod error;
mod features;
mod group_members;
mod groups;
mod log;
mod log_dirs;
mod placement;
mod pool;
mod quorum;
mod reassignments;
mod tls;
mod topic_batches;
mod topics;
mod users;

pub use acls::{Acl, Operation, Pattern, Permission, ResourceType};
pub use batch::Results;
pub use brokers::{Address, RegisteredBroker};
pub use client::Client;
pub use config::{AlterMode, ConfigEntry, ConfigTarget};
pub use connection::Connection;
pub use error::Error;
pub use features::MetadataLevel;
pub use group_members::GroupType;
pub use groups::{ByGroup, Group, GroupMember};
pub use kafka_protocol::ResponseError;
pub use log::{ByPartition, LogPosition};
pub use log_dirs::{DiskSpace, LogDir, LogDirDetail};
pub use placement::{Broker, Partition, Placement, Topic};
pub use pool::{Pool, PooledConnection, Target};
pub use quorum::{ControllerView, Quorum, Replica};
pub use reassignments::Reassignment;
pub use tls::{Credentials, Tls};
pub use topic_batches::{ConfigChanges, Growth, NewTopic, TopicSize};
pub use topics::{TopicConfig, TopicLayout, TopicShape};
pub use users::{Password, QuotaChanges, Quotas};
pub use uuid::Uuid;

use kafka_protocol::protocol::StrBytes;

fn text(value: impl Into<String>) -> StrBytes {
    StrBytes::from_string(value.into())
}
