//! Changes of the pools: which are refused, and how nodes leave.

pub mod changes;
pub mod leaving;
pub mod recorded_layout;
pub mod scale_down;
