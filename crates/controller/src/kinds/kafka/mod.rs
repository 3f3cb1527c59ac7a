//! `KafkaCluster`. [`kind`] ties it to the engine, and each folder is one feature.

pub mod companions;
pub mod config;
pub mod desired;
pub mod kind;
pub mod listeners;
pub mod metric_rules;
pub mod observe;
pub mod plan;
pub mod pools;
pub mod quorum;
pub mod reassignment;
pub mod render;
#[cfg(test)]
mod render_tests;
pub mod restarts;
pub mod security;
pub mod servers;
pub mod status;
pub mod storage;
pub mod takeover;
pub mod tenants;
pub mod tiered_storage;
pub mod validate;
