//! Admission reviews over TLS.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, bail};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use axum::serve::Listener;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::mutation::{self, Placement};
use crate::block_on;

pub struct Server {
    pub url: String,
    /// Self-signed, as PEM.
    pub certificate: String,
    task: JoinHandle<()>,
}

impl Server {
    /// On loopback, since the suite shares the API server's network namespace.
    pub fn start(placement: Placement) -> Result<Self> {
        let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config = crate::tls::server(vec![identity.cert.der().clone()], key.into())?;
        let answer = move |body: String| async move {
            review(&body, placement).map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}")))
        };
        block_on(async {
            let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let url = format!("https://{}/", tcp.local_addr()?);
            let listener = TlsListener { tcp, tls: Arc::new(config).into() };
            let task = tokio::spawn(async move {
                let _ = axum::serve(listener, Router::new().route("/", post(answer))).await;
            });
            Ok(Self { url, certificate: identity.cert.pem(), task })
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn review(body: &str, placement: Placement) -> Result<([(&'static str, &'static str); 1], String)> {
    let mut review: Value = serde_json::from_str(body)?;
    let mut object = review["request"]["object"].take();
    match review["request"]["kind"]["kind"].as_str() {
        Some("Pod") => mutation::inject(&mut object, placement),
        Some("StatefulSet") => mutation::mirror_images(&mut object["spec"]["template"]["spec"]),
        other => bail!("not registered for {other:?}"),
    }
    let patch =
        ["metadata", "spec"].map(|part| json!({"op": "replace", "path": format!("/{part}"), "value": object[part]}));
    let response = json!({
        "uid": review["request"]["uid"],
        "allowed": true,
        "patchType": "JSONPatch",
        "patch": BASE64_STANDARD.encode(json!(patch).to_string()),
    });
    let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    Ok(([("content-type", "application/json")], answer.to_string()))
}

struct TlsListener {
    tcp: TcpListener,
    tls: TlsAcceptor,
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.tcp).await;
            match self.tls.accept(stream).await {
                Ok(stream) => return (stream, peer),
                Err(error) => eprintln!("the webhook's handshake failed: {error}"),
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
