//! Settings that change with no restart: Kafka's dynamic configuration.
//!
//! A change passes [`validation`], is written to its pool's [`record`], is tried on a [`scout`], and is then set on every node
//! by [`converge`]. Each key is entered in the [`ledger`] before it is set, so that it can be removed however late.

pub mod cluster_default;
pub mod converge;
pub mod ledger;
pub mod record;
pub mod scout;
#[cfg(test)]
mod tests;
pub mod validation;
pub mod view;
