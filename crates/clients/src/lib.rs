//! Clients for the servers that Quorate runs. Nothing here knows about Kubernetes.

pub mod connect;
pub mod handshake;
pub mod http;
pub mod kafka;
pub mod tls;
pub mod zookeeper;
