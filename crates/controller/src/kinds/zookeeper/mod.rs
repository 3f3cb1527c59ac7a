//! `ZooKeeperEnsemble`. [`kind`] ties it to the engine.

pub mod format;
pub mod kind;
pub mod members;
pub mod render;
pub mod secrets;
pub mod settings;
pub mod snapshot;
pub mod voters;
