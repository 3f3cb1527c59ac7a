//! A node's volumes: which it has, when one may be formatted, and how one is replaced or removed.

pub mod directories;
pub mod format;
pub mod launchers;
pub mod listings;
pub mod replacement;
pub mod usage;
pub mod volumes;
