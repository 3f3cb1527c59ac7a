//! Clients for the servers that Quorate runs. Nothing here knows about Kubernetes.

pub mod handshake;
pub mod kafka;
pub mod zookeeper;
