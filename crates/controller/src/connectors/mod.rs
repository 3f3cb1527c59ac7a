//! All the `KafkaConnector`s and `KafkaMirror`s of one `KafkaConnect`, and its workers' `KafkaUser`: observe, diff, apply.

pub mod acls;
pub mod admission;
mod apply;
mod backoff;
pub mod connect;
pub mod connector;
mod deletion;
mod diff;
pub mod grants;
pub mod member;
pub mod mirror;
mod offsets;
pub mod principal;
pub mod reconcile;
pub mod redaction;
pub mod settings;
mod status;
pub mod validation;
pub mod values;
pub mod wanted;
pub mod workers;
