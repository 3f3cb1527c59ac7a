//! A `KafkaMirror`: the connectors and ACLs that it asks for, and how far its target is behind.

mod acls;
mod clients;
mod conclusion;
mod configs;
mod lag;
mod loops;
mod measure;
mod names;
mod observe;
mod request;
mod resource;
mod route;
#[cfg(test)]
mod sample;
mod selection;
mod source_user;
mod standing;
mod status;

pub use self::conclusion::conclude;
pub use self::request::wanted;
pub use self::resource::{Resource, names};
