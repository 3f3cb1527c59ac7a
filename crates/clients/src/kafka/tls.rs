use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::Error;

/// Whom to trust and who we are, for mutual TLS.
#[derive(Clone)]
pub struct Tls(TlsConnector);

impl Tls {
    /// `ca` may hold several certificates, and `certificate` a chain.
    pub fn from_pem(ca: &[u8], certificate: &[u8], key: &[u8]) -> Result<Tls, Error> {
        let bad_ca = || Error::Credentials("the CA is not a PEM certificate");
        let mut roots = RootCertStore::empty();
        for root in certificates(ca).ok_or_else(bad_ca)? {
            roots.add(root).map_err(|_| bad_ca())?;
        }
        let chain = certificates(certificate).ok_or(Error::Credentials("the certificate is not PEM"))?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| Error::Credentials("the key is not PEM"))?;
        #[allow(deprecated, reason = "ring builds without cmake, and Kafka offers no post-quantum TLS")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_root_certificates(roots).with_client_auth_cert(chain, key))
            .map_err(|_| Error::Credentials("the key does not fit the certificate"))?;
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

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty())
}
