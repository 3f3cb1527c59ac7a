//! Kafka's settings: is a changed key set live, or does it restart a node?
//!
//! `crates/kafka-config/src/change_cost.rs` has the answer for each key and role. [`pool_settings`] puts the keys that need a
//! restart into the pool's revision, and [`live`] sets the others through the Admin API. A live key can still cost a restart, when a
//! running node cannot take or forget it: see `needs_restart` in `crates/kafka-config/src/converge.rs`.

pub mod live;
pub mod logging;
pub mod pool_settings;
pub mod size_keys;
