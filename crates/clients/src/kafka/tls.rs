use std::sync::Arc;

use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::Error;

/// Whom to trust and who we are, for mutual TLS.
#[derive(Clone)]
pub struct Tls(TlsConnector);

impl Tls {
    /// `ca` may hold several certificates, and `certificate` a chain.
    pub fn from_pem(ca: &[u8], certificate: &[u8], key: &[u8]) -> Result<Tls, Error> {
        let config = crate::tls::config(Some(ca), Some((certificate, key))).map_err(Error::Credentials)?;
        Ok(Tls(TlsConnector::from(Arc::new(config))))
    }

    pub(super) async fn connect(&self, host: &str, port: u16) -> Result<TlsStream<TcpStream>, Error> {
        let name = ServerName::try_from(host.to_owned()).map_err(|_| Error::Unresolved)?;
        let addresses = lookup_host((host, port)).await;
        let addresses: Vec<_> = addresses.map_err(|_| Error::Unresolved)?.collect();
        let socket = TcpStream::connect(addresses.as_slice()).await?;
        socket.set_nodelay(true)?;
        Ok(self.0.connect(name, socket).await?)
    }
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
