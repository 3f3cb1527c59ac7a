//! Certificates that a user might bring, and what a port really serves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, StreamOwned};
use serde_json::json;

use crate::shell::run;
use crate::{Cluster, block_on};

pub struct Ca(CertifiedIssuer<'static, KeyPair>);

impl Ca {
    pub fn new(name: &str) -> Result<Self> {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate()?)?))
    }

    /// One that is about to expire, with its key.
    pub fn aging() -> Result<(String, String)> {
        let (key, mut parameters) = (KeyPair::generate()?, CertificateParams::default());
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.not_after = rcgen::date_time_ymd(i32::from(jiff::Zoned::now().year()) + 1, 1, 2);
        Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key, in PEM.
    pub fn issue(&self, common_name: &str, hosts: &[String]) -> Result<(String, String)> {
        let key = KeyPair::generate()?;
        Ok((self.certify(common_name, hosts, &key)?, key.serialize_pem()))
    }

    pub fn certify(&self, common_name: &str, hosts: &[String], key: &KeyPair) -> Result<String> {
        let mut parameters = CertificateParams::new(hosts)?;
        parameters.distinguished_name.push(DnType::CommonName, common_name);
        Ok(parameters.signed_by(key, &self.0)?.pem())
    }
}

/// For a server of the suite's own, which asks clients for no certificate.
pub fn server(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<ServerConfig> {
    #[allow(deprecated, reason = "ring builds without cmake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_single_cert(chain, key)?)
}

impl Cluster {
    pub fn secret(&self, name: &str, key: &str) -> Result<String> {
        let mut data = block_on(self.api::<Secret>().get(name))?.data.unwrap_or_default();
        Ok(String::from_utf8(data.remove(key).with_context(|| format!("the Secret {name} has no {key}"))?.0)?)
    }

    pub fn put_secret(&self, name: &str, entries: &[(&str, &str)]) -> Result<()> {
        let data: serde_json::Map<_, _> =
            entries.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect();
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        run("kubectl", &["apply", "-n", &self.namespace, "-f", "-"], &secret.to_string()).map(drop)
    }
}

/// A connection that trusts `ca`, and presents no certificate.
pub struct Session(StreamOwned<ClientConnection, TcpStream>);

impl Session {
    pub fn open(host: &str, port: u16, ca: &str) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca.as_bytes()).flatten());
        #[allow(deprecated, reason = "ring builds without cmake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut connection = ClientConnection::new(Arc::new(config), host.to_owned().try_into()?)?;
        let mut socket = TcpStream::connect((host, port))?;
        socket.set_read_timeout(Some(Duration::from_secs(10)))?;
        while connection.is_handshaking() {
            connection.complete_io(&mut socket)?;
        }
        Ok(Self(StreamOwned::new(connection, socket)))
    }

    pub fn certificate(&self) -> Option<&CertificateDer<'static>> {
        self.0.conn.peer_certificates()?.first()
    }

    /// Whether the server presented the first certificate in `pem`.
    pub fn presented(&self, pem: &str) -> bool {
        CertificateDer::from_pem_slice(pem.as_bytes()).is_ok_and(|wanted| self.certificate() == Some(&wanted))
    }

    /// The start of the answer.
    pub fn ask(&mut self, question: &str) -> Result<String> {
        self.0.write_all(question.as_bytes())?;
        let mut answer = [0; 1024];
        let length = self.0.read(&mut answer)?;
        Ok(String::from_utf8_lossy(&answer[..length]).into_owned())
    }
}
