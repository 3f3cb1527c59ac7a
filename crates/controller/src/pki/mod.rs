//! Certificates: Quorate's own, those that users bring, and those that servers really present.

pub mod authorities;
pub mod authority;
pub mod keystore;
pub mod leaf;
pub mod listener_stores;
pub mod renewal;
pub mod served;
pub mod stores;
pub mod x509;
