//! What is wrong with a spec, as far as that can be told without a cluster.
//!
//! The operator and `kubectl quorate import` both ask here, so they refuse the same things.

pub mod connect;
mod connect_settings;
mod jvm_options;
pub mod kafka;
mod kafka_settings;
mod listeners;
mod logging;
pub mod metric_rules;
pub mod mirror;
mod plugins;
pub mod principal;
pub(crate) mod storage;
mod tenants;
mod tiered_storage;
pub mod user;
pub mod zookeeper;
