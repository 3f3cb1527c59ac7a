//! Kafka's part in a rolling restart.

pub mod leadership;
pub mod rules;
pub mod safety;
