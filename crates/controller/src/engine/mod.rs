//! The one reconcile of every kind of cluster. Start at [`reconcile`].

pub mod accepted;
pub mod apply;
pub mod context;
pub mod custody;
pub mod decision;
mod deferral;
pub mod desired;
pub mod dry_run;
pub mod history;
pub mod kind;
pub mod observe;
pub mod plan;
pub mod preview;
mod preview_changes;
pub mod reconcile;
pub mod render;
pub mod restarts;
pub mod snapshot;
pub mod spec;
pub mod status;
pub mod stop;
pub mod validate;
