//! All the `KafkaUser`s of one cluster, and the companions' ACLs: observe, diff, apply.

pub mod apply;
pub mod client_files;
pub mod credentials;
pub mod diff;
pub mod ledger;
pub mod limits;
pub mod principals;
pub mod reconcile;
pub mod rights;
pub mod strimzi_secret;
pub mod user;
