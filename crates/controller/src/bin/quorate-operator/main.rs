//! The operator: leader election, watches, and the scheduling of reconciles.

mod lease;
mod reconciler;
mod telemetry;
mod watch;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use clap::Parser;
use quorate_controller::{ClusterDomain, ExposedLabels, Metrics, Options, Platform, Purpose, adapters};
use tokio::signal::unix::{SignalKind, signal};

use crate::lease::Election;
use crate::telemetry::LogFormat;
use crate::watch::Extras;

#[derive(Parser)]
#[command(version, about = "A Kubernetes operator for Apache Kafka and ZooKeeper that restarts as little as it can")]
struct Flags {
    /// Quorate's own image, from which each node copies its launcher.
    #[arg(long)]
    image: String,

    /// The namespaces to watch. Default: all.
    #[arg(long, value_delimiter = ',')]
    namespaces: Vec<String>,

    /// The namespaces whose pods may scrape the metrics of every cluster.
    #[arg(long, value_delimiter = ',')]
    monitoring_namespaces: Vec<String>,

    /// Comma-separated regular expressions for the node labels that may be copied to pods. Each must match a whole key.
    #[arg(long)]
    exposed_node_labels: Vec<String>,

    /// Watch Kubernetes' nodes, and move pods off those that are tainted for removal.
    #[arg(long)]
    watch_nodes: bool,

    /// Answer the ChangePreviews that `kubectl quorate plan` creates.
    #[arg(long)]
    answer_previews: bool,

    /// Secrets, in each resource's namespace, for every pod to pull its images with.
    #[arg(long, value_delimiter = ',')]
    image_pull_secrets: Vec<String>,

    /// For Quorate's own image in the pods that it runs. Default: Kubernetes'.
    #[arg(long, value_parser = ["Always", "IfNotPresent", "Never"])]
    image_pull_policy: Option<String>,

    /// Where to pull a server's image from if it names no registry, such as registry.example.com/hub.
    #[arg(long)]
    docker_hub_mirror: Option<String>,

    /// Leave each pod's user and group to admission, as OpenShift wants.
    #[arg(long)]
    platform_assigns_users: bool,

    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    log_format: LogFormat,

    /// Seconds between reconciles of a cluster that is Ready. A change made by hand in Kafka is undone within this
    /// time.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    resync_seconds: u64,

    /// The most clusters that take a change of an override at once, after the first has taken it and is healthy.
    #[arg(long, default_value = "3")]
    max_rolling_clusters: std::num::NonZeroUsize,

    /// The Lease, in the operator's namespace, that elects the leader.
    #[arg(long, default_value = "quorate")]
    lease: String,

    /// This process's name in the Lease.
    #[arg(long, env = "POD_NAME")]
    identity: String,

    /// Serves /healthz, /readyz and /metrics.
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let flags = Flags::parse();
    // kube, Kafka's client and the exporter of traces all take the process's default.
    #[allow(deprecated, reason = "ring builds without cmake")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let traces = telemetry::start(flags.log_format)?;
    let mut config = kube::Config::infer().await?;
    // A retried write could land long after the check that allowed it.
    config.default_retry = false;
    let client = kube::Client::try_from(config.clone())?;
    let names = |list: &[String]| list.iter().map(|name| name.trim().to_owned()).filter(|it| !it.is_empty()).collect();
    let options = Options {
        image: flags.image.clone(),
        exposed_node_labels: ExposedLabels::new(&flags.exposed_node_labels).context("--exposed-node-labels")?,
        namespace: client.default_namespace().to_owned(),
        watched: names(&flags.namespaces),
        monitoring_namespaces: names(&flags.monitoring_namespaces),
        rollouts_config_map: format!("{}-rollouts", flags.lease),
        max_rolling_clusters: flags.max_rolling_clusters.get(),
        platform: Platform {
            pull_secrets: flags.image_pull_secrets,
            pull_policy: flags.image_pull_policy,
            docker_hub_mirror: flags.docker_hub_mirror,
            assigns_users: flags.platform_assigns_users,
        },
        cluster_domain: ClusterDomain::of_search_path(&std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default()),
        purpose: Purpose::Act,
    };

    let addresses: [SocketAddr; 2] =
        [(Ipv6Addr::UNSPECIFIED, flags.port).into(), (Ipv4Addr::UNSPECIFIED, flags.port).into()];
    let listener = tokio::net::TcpListener::bind(&addresses[..]).await?;
    let metrics = Arc::<Metrics>::default();
    let registry = Arc::new(telemetry::registry(metrics.clone()));
    let page = async move || {
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut page, &registry);
        ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page)
    };
    let election = Arc::new(Election::new(client.clone(), flags.lease.clone(), flags.identity.clone()));
    let routes = axum::Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(page));
    let health = axum::serve(listener, routes.with_state(election.clone()));
    let lead = async {
        let lease = election.win().await;
        tracing::info!("leading");
        telemetry::LEADS.set(1);
        let extras = Extras { nodes: flags.watch_nodes, previews: flags.answer_previews };
        let resync = Duration::from_secs(flags.resync_seconds);
        let reconcile = async move || {
            // A client's connections are driven by the thread that made it.
            let client = match kube::Client::try_from(config) {
                Ok(client) => client,
                Err(error) => return error.into(),
            };
            let world = adapters::world(client.clone(), lease, metrics);
            watch::run(client, world, options, resync, extras).await;
            anyhow!("the watches ended")
        };
        tokio::select! {
            lost = election.hold() => Err(lost),
            Err(ended) = reconciler::run(reconciler::STUCK_AFTER, reconcile) => Err(ended),
        }
    };

    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = lead => return result,
        result = health => return Ok(result?),
        _ = terminate.recv() => {}
    }
    // Running reconciles are simply dropped. That is safe, as any reconcile may crash at any point.
    election.resign().await;
    if let Some(traces) = traces {
        tokio::task::spawn_blocking(move || traces.shutdown()).await?.context("cannot export the last traces")?;
    }
    Ok(())
}

/// A standby is ready too, as long as it could take over.
async fn readiness(State(election): State<Arc<Election>>) -> (StatusCode, &'static str) {
    match election.reaches_the_lease() {
        true => (StatusCode::OK, "ok"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "cannot read or write the Lease; the operator's log says why"),
    }
}
