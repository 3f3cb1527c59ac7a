//! `OperandOverride`: which ones reach a resource, what they do to its containers, and how they spread over a fleet.

pub mod env;
pub mod reconcile;
pub mod references;
pub mod rollout;
pub mod rules;
pub mod slots;
