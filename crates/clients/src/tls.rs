//! TLS settings, from PEM.

use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
};

const NO_TLS: &str = "TLS is not available";
const MISMATCH: &str = "the key does not fit the certificate";

/// `ca` may hold several certificates. `identity` is a chain and its key.
pub(crate) fn config(ca: Option<&[u8]>, identity: Option<(&[u8], &[u8])>) -> Result<ClientConfig, &'static str> {
    const BAD_CA: &str = "the CA is not a PEM certificate";
    let mut roots = RootCertStore::empty();
    for root in ca.map_or(Some(Vec::new()), certificates).ok_or(BAD_CA)? {
        roots.add(root).map_err(|_| BAD_CA)?;
    }
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    with_identity(builder.map_err(|_| NO_TLS)?.with_root_certificates(roots), identity)
}

/// Trusts only the server that has the certificate of this `keystore`, which is a key and its chain.
pub(crate) fn pinned(keystore: &[u8], presents_it: bool) -> Result<ClientConfig, &'static str> {
    let certificate = CertificateDer::from_pem_slice(keystore).map_err(|_| "the certificate is not PEM")?;
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let verifier = Arc::new(Pin { certificate, algorithms: provider().signature_verification_algorithms });
    let builder = builder.map_err(|_| NO_TLS)?.dangerous().with_custom_certificate_verifier(verifier);
    with_identity(builder, presents_it.then_some((keystore, keystore)))
}

/// For a server that presents this `keystore`, and asks for no certificate.
pub fn server(keystore: &[u8]) -> Result<ServerConfig, &'static str> {
    let (chain, key) = pair(keystore, keystore)?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    builder.map_err(|_| NO_TLS)?.with_no_client_auth().with_single_cert(chain, key).map_err(|_| MISMATCH)
}

#[allow(deprecated, reason = "ring builds without cmake, and these servers offer no post-quantum TLS")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn with_identity(
    builder: ConfigBuilder<ClientConfig, WantsClientCert>,
    identity: Option<(&[u8], &[u8])>,
) -> Result<ClientConfig, &'static str> {
    let Some((certificate, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let (chain, key) = pair(certificate, key)?;
    builder.with_client_auth_cert(chain, key).map_err(|_| MISMATCH)
}

fn pair(chain: &[u8], key: &[u8]) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), &'static str> {
    let chain = certificates(chain).ok_or("the certificate is not PEM")?;
    Ok((chain, PrivateKeyDer::from_pem_slice(key).map_err(|_| "the key is not PEM")?))
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty())
}

#[derive(Debug)]
struct Pin {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        (*leaf == self.certificate).then(ServerCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use tokio_rustls::{TlsAcceptor, TlsConnector};

    use super::*;

    #[tokio::test]
    async fn a_pinned_client_takes_no_other_certificate_of_the_same_name() {
        let [known, other] = [(); 2].map(|()| {
            let made = rcgen::generate_simple_self_signed(["zk".to_owned()]).unwrap();
            made.signing_key.serialize_pem() + &made.cert.pem()
        });
        for (keystore, is_taken) in [(&known, true), (&other, false)] {
            let (near, far) = tokio::io::duplex(1 << 16);
            let client = TlsConnector::from(Arc::new(pinned(known.as_bytes(), false).unwrap()));
            let server = TlsAcceptor::from(Arc::new(server(keystore.as_bytes()).unwrap()));
            let (connected, _) = tokio::join!(client.connect("zk".try_into().unwrap(), near), server.accept(far));
            assert_eq!(connected.is_ok(), is_taken);
        }
    }
}
