//! Kafka's settings.
//!
//! [`pool_settings`] decides whether a changed key restarts a node or is set live, by `quorate_kafka_config`'s tables. [`live`]
//! then sets it.

pub mod live;
pub mod logging;
pub mod pool_settings;
pub mod settings;
pub mod size_keys;
