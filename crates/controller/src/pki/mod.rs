//! Certificates: Quorate's own, those that users bring, and those that servers really present.

pub mod adopted_ca;
pub mod authorities;
pub mod authority;
pub mod brought_ca;
pub mod clients_authority;
pub mod keystore;
pub mod leaf;
pub mod listener_stores;
pub mod pkcs12;
pub mod renewal;
pub mod served;
pub mod signer;
pub mod stores;
pub mod succession;
#[cfg(test)]
mod test_ca;
pub mod x509;
