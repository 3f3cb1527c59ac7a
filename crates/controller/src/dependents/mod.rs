//! What the reconciles of topics, users and connectors share. They yield between batches, as all reconciles run on one thread.

pub mod cluster;
pub mod limits;
pub mod progress;
pub mod resource;
pub mod unseen;
