//! `ChangePreview`, which `kubectl quorate plan` asks. Only `reconcile` and `parts` write, and only to previews.

mod access;
mod acls;
mod answer;
mod applying;
mod connectors;
mod dependents;
mod fields;
mod parts;
mod question;
pub mod reconcile;
mod remote_data;
mod retention;
mod secrecy;
mod takeover;
mod topics;
mod users;
