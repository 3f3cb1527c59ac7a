//! The canary and the admin server.

pub mod canary;
pub mod companion_kind;
pub mod upkeep;
pub mod workload;
