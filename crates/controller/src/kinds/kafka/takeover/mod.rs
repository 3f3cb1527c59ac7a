//! The operator's side of a takeover from Strimzi. `docs/concepts/takeover.md` has the phases.
//!
//! [`custody`] runs before the spec is looked at. It reads [`strimzi`], moves the [`phase`] on, and sees to a [`revert`].
//! The rest is part of an ordinary reconcile.

pub mod custody;
pub mod phase;
pub mod quorum;
pub mod refusals;
pub mod revert;
pub mod review;
pub mod settings;
pub mod strimzi;
