//! The traits through which a reconcile reaches the world. Reads, dry runs and writes are separate traits.

pub mod connect;
pub mod http;
pub mod kafka;
pub mod kafka_batches;
pub mod kafka_offsets;
pub mod kubernetes;
pub mod system;
pub mod tls;
pub mod zookeeper;
