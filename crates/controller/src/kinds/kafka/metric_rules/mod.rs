//! `metrics.rulesFrom`: the user's own rules for the JMX exporter.
//!
//! Each pool's live ConfigMap carries a checked copy, which the exporter reloads. No pod mounts the user's ConfigMap, so
//! nothing that happens to that one keeps a node from starting.

pub mod source;
