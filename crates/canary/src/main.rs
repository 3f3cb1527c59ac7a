//! The canary: produces and consumes through every broker, and reports how that goes.

mod assignment;
mod connection_checks;
mod metrics;
mod producer;
mod reader;
mod rounds;
mod settings;
mod status;
mod topic;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::{Json, Router, http::header, response::IntoResponse, routing::get};
use clap::Parser;
use quorate_clients::kafka::Client;
use quorate_companion::Kafka;
use tokio::sync::{Mutex, watch};
use tokio::time::Instant;

use crate::{metrics::Metrics, settings::Settings, status::History};

/// Well below the delivery timeout, so that after a silent leader there is time to try the next one.
const REQUEST_DEADLINE: Duration = Duration::from_secs(4);

/// What the tasks share.
struct Canary {
    settings: Settings,
    kafka: Kafka,
    client: Client,
    view: watch::Sender<topic::View>,
    metrics: Metrics,
    history: Mutex<History>,
}

fn main() -> Result<()> {
    let settings = Settings::parse();
    let kafka = Kafka::new(settings.common.clone(), REQUEST_DEADLINE)?;
    let canary = Arc::new(Canary {
        client: kafka.client(),
        kafka,
        view: watch::Sender::default(),
        metrics: Metrics::new(&settings.latency_buckets_ms, !settings.connection_check_interval_ms.is_zero()),
        history: Mutex::new(History::new(settings.status_time_window_ms)),
        settings,
    });
    let routes = Router::new().route("/status", get(status)).route("/metrics", get(metrics)).with_state(canary.clone());
    quorate_companion::run(async {
        let work = async { tokio::join!(topic::keep(&canary), rounds::run(&canary), connection_checks::run(&canary)) };
        tokio::select! {
            outcome = quorate_companion::serve(canary.settings.common.port, None, routes) => outcome,
            _ = work => Ok(()),
        }
    })
}

async fn status(State(canary): State<Arc<Canary>>) -> impl IntoResponse {
    Json(canary.history.lock().await.status(Instant::now()))
}

async fn metrics(State(canary): State<Arc<Canary>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], canary.metrics.text())
}
