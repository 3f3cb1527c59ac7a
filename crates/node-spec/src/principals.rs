//! The Kafka principals of the nodes, the operator and the companions.
//!
//! Each name ends in `@` and a secret key. So a client on one of the user's listeners cannot become one of these
//! principals by choosing its user name, or the subject of its certificate.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Principals {
    /// The internal listeners' `ssl.principal.mapping.rules`, which add the key to a certificate's name.
    pub mapping_rules: String,
    /// Quorate's own entries in `super.users`.
    pub super_users: Vec<String>,
}

/// A principal as it may be shown or logged. One of Quorate's own loses its secret key, and any other is unchanged.
pub fn without_key(principal: &str) -> &str {
    principal.find('@').filter(|_| principal.starts_with("User:quorate-")).map_or(principal, |at| &principal[..=at])
}
