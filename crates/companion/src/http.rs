//! The HTTP server. Anyone can connect before any token is checked, so connections are bounded in number and time.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener;
use axum::{Router, routing::get};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

const MOST_CONNECTIONS: usize = 256;
/// For a handshake, for a request's headers, and between two requests.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// After this a connection takes no further request, and has as long again for its last.
const LONGEST_CONNECTION: Duration = Duration::from_secs(60);

/// Serves `routes`, and `/healthz` outside all their layers. With a `keystore` it speaks HTTPS alone.
pub async fn serve(port: u16, keystore: Option<PathBuf>, routes: Router) -> Result<()> {
    keystore.as_deref().map(acceptor).transpose()?;
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    let mut listener = (TcpListener::bind(&addresses[..]).await)
        .with_context(|| format!("cannot listen on port {port}: set PORT to a free one"))?;
    tracing::info!(port, "listening");
    let (routes, slots) = (routes.route("/healthz", get(async || "ok")), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    loop {
        let slot = slots.clone().acquire_owned().await?;
        let (stream, _) = Listener::accept(&mut listener).await;
        let (keystore, routes) = (keystore.clone(), routes.clone());
        tokio::spawn(async move {
            if let Err(error) = welcome(stream, keystore, routes).await {
                tracing::debug!("a connection has ended: {error:#}");
            }
            drop(slot);
        });
    }
}

/// Made for each connection, so that a renewed certificate needs no restart.
fn acceptor(keystore: &Path) -> Result<TlsAcceptor> {
    let cure = "HTTPS_KEYSTORE_FILE must name a key and its certificate, in PEM";
    let config = quorate_clients::tls::server(&std::fs::read(keystore).context(cure)?);
    Ok(Arc::new(config.map_err(anyhow::Error::msg).context(cure)?).into())
}

async fn welcome(stream: TcpStream, keystore: Option<PathBuf>, routes: Router) -> Result<()> {
    match keystore {
        Some(keystore) => answer(timeout(LONGEST_SILENCE, acceptor(&keystore)?.accept(stream)).await??, routes).await,
        None => answer(stream, routes).await,
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router) -> Result<()> {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)));
    if let Ok(outcome) = timeout(LONGEST_CONNECTION, connection.as_mut()).await {
        return Ok(outcome?);
    }
    connection.as_mut().graceful_shutdown();
    Ok(timeout(LONGEST_CONNECTION, connection).await??)
}
