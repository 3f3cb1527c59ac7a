//! A node's volume: when it may be formatted, and how it is replaced.

pub mod format;
pub mod launchers;
pub mod replacement;
