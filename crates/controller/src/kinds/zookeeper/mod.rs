//! `ZooKeeperEnsemble`. [`kind`] ties it to the engine.

pub mod format;
pub mod kind;
pub mod members;
pub mod render;
pub mod secrets;
pub mod slow_sync;
pub mod snapshot;
pub mod voters;
