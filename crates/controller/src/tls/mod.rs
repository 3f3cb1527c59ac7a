//! Certificates: Quorate's own, and those that users bring.

mod authority;
mod keystore;

pub(crate) use self::authority::{Authority, Subject};
pub(crate) use self::keystore::users_keystore;
