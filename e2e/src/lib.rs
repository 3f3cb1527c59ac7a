//! What the end-to-end scenarios and the benchmarks share. They run under `cargo xtask run`, and reach the cluster as a
//! user would.

mod admin;
pub mod audit;
pub mod backup;
pub mod budget;
mod cluster;
pub mod connect;
mod drain;
mod history;
pub mod lag;
pub mod login;
pub mod mesh;
pub mod operator;
pub mod otlp;
mod overrides;
mod own_cluster;
pub mod plugin;
pub mod plugin_server;
pub mod postgres;
pub mod probe;
mod processes;
pub mod prometheus;
pub mod proxy;
pub mod records;
mod resource;
pub mod shell;
pub mod stages;
pub mod strimzi;
pub mod tls;
mod traffic;
mod volume;
mod wait;
mod witness;
mod zones;
pub mod zookeeper;

pub use admin::Admin;
pub use cluster::{Cluster, is_ready};
pub use drain::{Closed, Disrupted};
pub use overrides::Override;
pub use processes::Processes;
pub use resource::Resource;
pub use traffic::{TOPIC, Traffic, read_back};
pub use volume::Files;
pub use wait::{block_on, client, eventually, throughout};
pub use witness::{Roll, Witness};
pub use zones::Zone;
