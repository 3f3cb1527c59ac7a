//! One download. No error quotes the URL, which may have credentials.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::blocking::{Client, ClientBuilder};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// How long the server may be silent.
const PATIENCE: Duration = Duration::from_secs(30);
const DEADLINE: Duration = Duration::from_secs(600);
const CA_FILE: &str = "SSL_CERT_FILE";

/// Trusts the public CAs, and those in `SSL_CERT_FILE`. The server's image need not have any.
pub fn client() -> Result<ClientBuilder> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
    if let Some(file) = std::env::var_os(CA_FILE) {
        let pem = fs_err::read(file).context(CA_FILE)?;
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
    }
    #[allow(deprecated, reason = "ring builds without cmake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let tls = tls.with_root_certificates(roots).with_no_client_auth();
    // After a redirect, a `Referer` would show the first URL's query to the next server.
    Ok(Client::builder().tls_backend_preconfigured(tls).referer(false).user_agent("quorate").timeout(PATIENCE))
}

pub fn fetch(client: ClientBuilder, url: &str, to: &Path, most_bytes: u64) -> Result<()> {
    let mut response = client.build().and_then(|client| client.get(url).send()).map_err(failure)?;
    let status = response.status();
    ensure!(status.is_success(), "its server answers {status}: check the URL");
    let check_size = |bytes: u64| -> Result<()> {
        ensure!(bytes <= most_bytes, "it is larger than the limit of {} MiB: bring it in an image", most_bytes >> 20);
        Ok(())
    };
    check_size(response.content_length().unwrap_or_default())?;

    let mut file = fs_err::File::create(to)?;
    let (start, mut buffer, mut bytes) = (Instant::now(), vec![0; 64 << 10], 0);
    loop {
        let length = response.read(&mut buffer).map_err(|_| anyhow!("its download broke off: check its server"))?;
        if length == 0 {
            return Ok(());
        }
        bytes += length as u64;
        check_size(bytes)?;
        ensure!(start.elapsed() < DEADLINE, "its download takes over {} s: use a nearer server", DEADLINE.as_secs());
        file.write_all(&buffer[..length])?;
    }
}

fn failure(error: reqwest::Error) -> anyhow::Error {
    let error = anyhow::Error::new(error.without_url());
    anyhow!("it cannot be downloaded ({}): check the URL, and that the pod can reach its server", error.root_cause())
}
