use std::sync::Arc;

use ring::digest;
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::Error;

/// PEM text for mutual TLS. Has no `Debug`, so that the key cannot be logged.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

/// A hash of [`Credentials`], so that an idle connection need not keep kilobytes of PEM to notice a change.
#[derive(PartialEq)]
pub(super) struct Fingerprint(Vec<u8>);

impl Credentials {
    pub fn tls(&self) -> Result<Tls, Error> {
        Tls::from_pem(self.ca.as_bytes(), self.certificate.as_bytes(), self.key.as_bytes())
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        let mut hash = digest::Context::new(&digest::SHA256);
        for pem in [&self.ca, &self.certificate, &self.key] {
            hash.update(&pem.len().to_be_bytes());
            hash.update(pem.as_bytes());
        }
        Fingerprint(hash.finish().as_ref().to_vec())
    }
}

/// The trusted CAs and the client certificate, parsed.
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
