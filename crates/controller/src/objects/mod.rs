//! Kubernetes objects of any kind: who owns them, what exists, and the writes that change them.

pub mod child;
pub mod existing;
pub mod metadata;
pub mod network;
pub mod owner;
pub mod pod_spec;
pub mod secrets;
