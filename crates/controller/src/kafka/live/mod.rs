//! Settings that change with no restart: Kafka's dynamic configuration.
//!
//! A change is validated, written to its pool's [`record`], tried on a [`scout`], and then set on every node by
//! [`converge`]. Each key is entered in the [`ledger`] before it is set, so that it can be removed however late.

mod cluster_default;
mod converge;
mod ledger;
mod record;
mod scout;
#[cfg(test)]
mod tests;

pub(super) use self::converge::{LiveChanges, converge};
pub(super) use self::ledger::Ledger;
pub(super) use self::record::{LiveRecord, RecordChange, news};
