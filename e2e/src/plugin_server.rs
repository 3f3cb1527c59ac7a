//! Serves the suite's Kafka plugins to pods.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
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
/// Its plugin for PostgreSQL.
pub const DEBEZIUM: &str = "debezium.tgz";

pub struct PluginServer {
    address: String,
    task: JoinHandle<()>,
}

/// One of the files that `xtask/src/connect_fixtures.rs` prepares.
pub(crate) fn connect_fixture(name: &str) -> Result<PathBuf> {
    let path = PathBuf::from(variable("QUORATE_CONNECT_FIXTURES")?).join(name);
    ensure!(path.exists(), "there is no {}: run `cargo xtask connect-fixtures`", path.display());
    Ok(path)
}

fn path(file: &str) -> Result<String> {
    match file {
        DEBEZIUM => Ok(connect_fixture(file)?.display().to_string()),
        _ => Ok(format!("{}/{file}", variable("QUORATE_TEST_PLUGINS")?)),
    }
}

/// The API server's address, which the suite shares and every pod of the sandbox reaches.
pub(crate) fn suite_address() -> Result<Ipv4Addr> {
    let query = "jsonpath={.endpoints[0].addresses[0]}";
    Ok(kubectl(&["get", "endpointslice", "kubernetes", "-n", "default", "-o", query])?.parse()?)
}

pub fn checksum(file: &str) -> Result<String> {
    Ok(run("sha256sum", &[&path(file)?], "")?.split(' ').next().context("no checksum")?.to_owned())
}

impl PluginServer {
    pub fn start() -> Result<Self> {
        let host = suite_address()?;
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
