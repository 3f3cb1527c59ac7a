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
    /// A recent handshake with this process, if `is_current` accepts it, and otherwise a new one.
    async fn presented(
        &self,
        at: &TlsPort,
        is_current: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync),
    ) -> Option<Presented>;
}
