//! `KafkaConnect`: its workers. [`kind`] ties it to the engine. What runs on them is reconciled in `connectors/`.

pub mod certificates;
pub mod cluster;
pub mod completion;
pub mod connection;
pub mod credentials;
pub mod desired;
pub mod identity;
pub mod kind;
pub mod live;
pub mod login;
pub mod render;
pub mod rest;
pub mod settings;
pub mod storage_topics;
pub mod tasks;
pub mod workers;
