//! What each kind of cluster adds to the engine.

pub mod app;
#[cfg(test)]
pub mod bad_input;
pub mod connect;
pub mod kafka;
pub mod registry;
pub mod single_pool;
pub mod zookeeper;
