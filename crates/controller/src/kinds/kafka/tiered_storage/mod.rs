//! Keeps a change of the spec from orphaning the segments that tiered storage has moved to a remote store.

pub mod guard;
pub mod location;
