//! Strimzi's `KafkaConnect`, `KafkaConnector` and `KafkaMirrorMaker2`. All their state is in Kafka, under names
//! that are kept.

mod access;
pub mod connector;
pub mod mirror_maker;
mod placeholders;
mod plugins;
pub mod workers;
