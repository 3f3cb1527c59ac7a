//! The files, annotations and answers through which the operator and the launcher talk to each other.
//!
//! A pod keeps its launcher until it restarts, so an operator must work with the launchers of earlier releases. Changes
//! here are therefore additive: new fields have defaults, unknown fields are ignored, and no path, key or file name is
//! ever reused for something else.

pub mod annotation;
pub mod app;
pub mod connect;
mod empty_volumes;
pub mod file;
mod kafka;
mod layout;
mod node;
pub mod path;
mod permit;
mod plugin;
mod principals;
mod properties;
mod refusal;
pub mod zookeeper;

pub use empty_volumes::{EMPTY_DISK, EmptyReport, EmptyVolumes, Loss, WAITING_PORT};
pub use kafka::{Addresses, Authentication, CANARY_TOPIC, CONTROLLER_PORT, Kafka, Listener, REPLICATION_PORT};
pub use layout::{CONTROLLER_LISTENER, KafkaLayout, KafkaVolume, LEAVING_VOLUMES, STRIMZI_LOG_DIRECTORY};
pub use node::{LiveSpec, METRICS_PORT, NodeLabels, NodeSpec, Server, Settings};
pub use permit::{Permit, Purpose, Voter};
pub use plugin::{Download, Plugin, PluginFailure, plugin_class_path};
pub use principals::{Principals, without_key};
pub use properties::properties;
pub use refusal::Refusal;
