//! Plays the containers of a mesh, and a user's own. It carries no traffic.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use clap::Parser;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// Long enough to tell containers that take turns from those that start or stop together.
const LINGER: Duration = Duration::from_secs(2);
const TERMINATION_LOG: &str = "/dev/termination-log";

#[derive(Parser)]
enum Part {
    /// Say in the termination message whether the API server can be dialled
    Init {
        #[arg(long, env = "KUBERNETES_SERVICE_HOST")]
        host: IpAddr,
        #[arg(long, env = "KUBERNETES_SERVICE_PORT")]
        port: u16,
    },
    /// Answer rewritten probes, and say in the termination message whether the application still ran
    Proxy {
        port: u16,
        #[arg(long, env = "POD_IP")]
        pod: IpAddr,
        /// JSON: the port of the original TCP probe, by path
        #[arg(long, env = "APP_PROBES")]
        probes: String,
    },
    /// List in the termination message each `host:port` that takes a connection, and keeps it
    Dial { addresses: Vec<String> },
    /// Listen on a port, and be slow to stop
    App { port: u16 },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // Process 1 ignores a signal that it does not handle.
    let mut terminate = signal(SignalKind::terminate())?;
    match Part::parse() {
        Part::Init { host, port } => {
            std::fs::write(TERMINATION_LOG, if accepts(host, port).await { "connected" } else { "cut off" })?;
        }
        Part::Proxy { port, pod, probes } => {
            let probes: BTreeMap<String, u16> = serde_json::from_str(&probes)?;
            let mut routes = Router::new().route("/healthz/ready", get(StatusCode::OK));
            for (path, &port) in &probes {
                routes = routes.route(path, get(move || probe(pod, port)));
            }
            sleep(LINGER).await;
            serve(port, routes).await?;
            terminate.recv().await;
            let mut is_last = true;
            for &port in probes.values() {
                is_last &= !accepts(pod, port).await;
            }
            std::fs::write(TERMINATION_LOG, if is_last { "stopped last" } else { "stopped early" })?;
        }
        Part::Dial { addresses } => {
            // Until the network plugin has heard of this pod.
            sleep(LINGER).await;
            let mut dialled = JoinSet::new();
            for address in addresses {
                dialled.spawn(async move { keeps_connection(&address).await.then_some(address) });
            }
            std::fs::write(TERMINATION_LOG, Vec::from_iter(dialled.join_all().await.into_iter().flatten()).join(" "))?;
        }
        Part::App { port } => {
            serve(port, Router::new()).await?;
            terminate.recv().await;
            sleep(LINGER).await;
        }
    }
    Ok(())
}

async fn serve(port: u16, routes: Router) -> Result<()> {
    tokio::spawn(axum::serve(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await?, routes).into_future());
    Ok(())
}

async fn probe(pod: IpAddr, port: u16) -> StatusCode {
    if accepts(pod, port).await { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}

async fn accepts(host: IpAddr, port: u16) -> bool {
    matches!(timeout(Duration::from_secs(3), TcpStream::connect((host, port))).await, Ok(Ok(_)))
}

/// A proxy in front of a Service takes the connection first, and then hangs up.
async fn keeps_connection(address: &str) -> bool {
    let Ok(Ok(stream)) = timeout(Duration::from_secs(4), TcpStream::connect(address)).await else { return false };
    timeout(Duration::from_secs(1), stream.readable()).await.is_err()
}
