//! What the reconciles of topics and of users share. Both work in slices, so that neither holds the thread for long.

pub mod cluster;
pub mod progress;
pub mod resource;
pub mod unseen;
