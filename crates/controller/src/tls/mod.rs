//! Certificates: Quorate's own, those that users bring, and those that servers really present.

mod authorities;
mod authority;
mod keystore;
mod leaf;
mod served;
mod stores;
mod x509;

pub(crate) use self::authorities::Authorities;
pub(crate) use self::authority::{Authority, Trust};
pub(crate) use self::leaf::{Certificate, Subject, Usage};
pub(crate) use self::served::Served;
pub use self::served::{Handshakes, Port};
pub(crate) use self::stores::{Faults, Request, Stores};

/// Stands for the nodes' own ports where a listener is named. No listener can have the name.
pub(crate) const OWN_PORTS: &str = "_internal";
pub(crate) use self::served::TAKES_NEW_CA;
