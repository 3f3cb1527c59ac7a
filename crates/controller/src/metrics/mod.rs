//! The operator's metrics for each resource. `docs/reference/monitoring.md` lists them.

pub mod figures;
pub mod measurement;
pub mod mirror_figures;
pub mod page;
