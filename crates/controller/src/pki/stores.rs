//! The keystore and the truststore of a client-facing port.

use quorate_clients::handshake::Presented;

use crate::digest::digest;
use crate::pki::x509::{self, Summary};

/// How the name of a truststore's marker certificate starts.
pub const MARKER: &str = "quorate-truststore-";

/// In PEM. Has no `Debug`, as it holds a key.
#[derive(Clone, Default)]
pub struct Stores {
    /// The key, then the chain.
    pub keystore: String,
    /// Empty if clients need no certificate.
    pub truststore: String,
}

impl Stores {
    pub fn are(&self, presented: &Presented) -> bool {
        let names_it = |name: String| {
            presented.client_cas.iter().any(|subject| subject.windows(name.len()).any(|part| part == name.as_bytes()))
        };
        // A port that asks for no client certificate yet needs a restart for that, not a reload.
        let trusts_as_wanted = presented.client_cas.is_empty() || marker(&self.truststore).is_none_or(names_it);
        presented.chain == x509::chain(&self.keystore) && trusts_as_wanted
    }

    /// A hash of the keystore's certificate chain.
    pub fn fingerprint(&self) -> String {
        digest(&x509::chain(&self.keystore).concat().into())
    }
}

pub fn marker(truststore: &str) -> Option<String> {
    let mut names = x509::chain(truststore).into_iter().filter_map(|der| Some(Summary::of(&der)?.common_name));
    names.find(|name| name.starts_with(MARKER))
}
