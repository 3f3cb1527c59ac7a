//! What a TLS port really presents. Nothing is sent over the connection, so nothing needs to be trusted.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

const DEADLINE: Duration = Duration::from_secs(5);

/// In DER.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Presented {
    /// The server's certificate first.
    pub chain: Vec<Vec<u8>>,
    /// The subjects of the CAs whose clients it takes, if it asks for a certificate.
    pub client_cas: Vec<Vec<u8>>,
}

/// `None` if the port presents no certificate in time.
pub async fn presented(host: &str, port: u16) -> Option<Presented> {
    let provider = crate::tls::provider();
    let recorder = Arc::new(Recorder { seen: Mutex::default(), provider: provider.clone() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().ok()?;
    let config = builder
        .dangerous()
        .with_custom_certificate_verifier(recorder.clone())
        .with_client_cert_resolver(recorder.clone());
    let name = ServerName::try_from(host.to_owned()).ok()?;
    let handshake = async {
        let socket = TcpStream::connect((host, port)).await?;
        TlsConnector::from(Arc::new(config)).connect(name, socket).await?.shutdown().await
    };
    // A port that wants a client's certificate fails the handshake, after it has shown its own.
    let _ = tokio::time::timeout(DEADLINE, handshake).await.ok()?;
    Some(recorder.seen().clone()).filter(|seen| !seen.chain.is_empty())
}

#[derive(Debug)]
struct Recorder {
    seen: Mutex<Presented>,
    provider: Arc<CryptoProvider>,
}

impl Recorder {
    fn seen(&self) -> MutexGuard<'_, Presented> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ServerCertVerifier for Recorder {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        signers: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.seen().chain = [leaf].into_iter().chain(signers).map(|der| der.to_vec()).collect();
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

impl ResolvesClientCert for Recorder {
    fn resolve(&self, client_cas: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.seen().client_cas = client_cas.iter().map(|subject| subject.to_vec()).collect();
        None
    }

    fn has_certs(&self) -> bool {
        true
    }
}
