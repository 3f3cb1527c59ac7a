//! A client's side of TLS, from PEM.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};

/// `ca` may hold several certificates. `identity` is a chain and its key.
pub(crate) fn config(ca: Option<&[u8]>, identity: Option<(&[u8], &[u8])>) -> Result<ClientConfig, &'static str> {
    const BAD_CA: &str = "the CA is not a PEM certificate";
    let mut roots = RootCertStore::empty();
    for root in ca.map_or(Some(Vec::new()), certificates).ok_or(BAD_CA)? {
        roots.add(root).map_err(|_| BAD_CA)?;
    }
    #[allow(deprecated, reason = "ring builds without cmake, and these servers offer no post-quantum TLS")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|_| "TLS is not available")?.with_root_certificates(roots);
    let Some((certificate, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let chain = certificates(certificate).ok_or("the certificate is not PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the key is not PEM")?;
    builder.with_client_auth_cert(chain, key).map_err(|_| "the key does not fit the certificate")
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty())
}
