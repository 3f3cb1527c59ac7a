//! TLS handshakes, which show the certificate that a port presents.

use async_trait::async_trait;
use quorate_clients::handshake::Presented;

/// A port of one process.
pub struct TlsPort {
    pub host: String,
    pub number: u16,
    /// Differs for each process behind the name.
    pub process: String,
}

#[async_trait]
pub trait Handshakes: Send + Sync {
    /// What the process presented lately, if that `will_do`; otherwise what it presents now.
    async fn presented(
        &self,
        at: &TlsPort,
        will_do: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync),
    ) -> Option<Presented>;
}
