//! What the process keeps between reconciles. Losing it costs a write or a resync, and never safety.

pub mod draining;
pub mod rewrites;
