//! Serves the suite's Kafka plugins to pods.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::Path;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::block_on;
use crate::shell::{kubectl, run, variable};

/// Of the user `suite`, for the files under `/private`.
pub const PASSWORD: &str = "open-sesame";

pub struct PluginServer {
    address: String,
    task: JoinHandle<()>,
}

fn path(file: &str) -> Result<String> {
    Ok(format!("{}/{file}", variable("QUORATE_TEST_PLUGINS")?))
}

pub fn checksum(file: &str) -> Result<String> {
    Ok(run("sha256sum", &[&path(file)?], "")?.split(' ').next().context("no checksum")?.to_owned())
}

impl PluginServer {
    /// At the API server's address, which the suite shares and every pod of the sandbox reaches.
    pub fn start() -> Result<Self> {
        let query = "jsonpath={.endpoints[0].addresses[0]}";
        let host: Ipv4Addr = kubectl(&["get", "endpointslice", "kubernetes", "-n", "default", "-o", query])?.parse()?;
        let routes = Router::new().route("/{access}/{file}", get(answer));
        block_on(async {
            let listener = TcpListener::bind((host, 0)).await?;
            let address = listener.local_addr()?.to_string();
            let task = tokio::spawn(async move {
                let _ = axum::serve(listener, routes).await;
            });
            Ok(Self { address, task })
        })
    }

    pub fn url(&self, file: &str) -> String {
        format!("http://{}/public/{file}", self.address)
    }

    pub fn private_url(&self, file: &str) -> String {
        format!("http://suite:{PASSWORD}@{}/private/{file}", self.address)
    }
}

impl Drop for PluginServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(Path((access, file)): Path<(String, String)>, headers: HeaderMap) -> Result<Vec<u8>, StatusCode> {
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("suite:{PASSWORD}")));
    if access == "private" && headers.get(AUTHORIZATION).is_none_or(|given| *given != login) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let path = path(&file).ok().filter(|_| !file.contains('/'));
    path.and_then(|path| std::fs::read(path).ok()).ok_or(StatusCode::NOT_FOUND)
}
