//! The real reconciles, against an API server in memory.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod api_server;
mod clients_ca;
mod connect_workers;
mod connectors;
mod history;
mod metric_rules;
mod passwords;
mod revisions;
mod rig;
mod routes;
mod servers;
mod stored;
mod takeover;
mod tenants;
mod topic_store;
mod topics;
mod users;
mod volumes;
mod workers;
