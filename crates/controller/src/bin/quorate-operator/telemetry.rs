//! Logs, traces, and the page of metrics.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::tonic_types::transport::ClientTlsConfig;
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use quorate_controller::Metrics;
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

type ByKind = [(&'static str, &'static str); 1];

pub static LEADS: LazyLock<Gauge> = LazyLock::new(Gauge::default);
static RECONCILES: LazyLock<Family<ByKind, Histogram>> =
    LazyLock::new(|| Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 2.5, 9))));
static FAILED_RECONCILES: LazyLock<Family<ByKind, Counter>> = LazyLock::new(Family::default);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Gives the exporter of traces, if there is one, to be shut down at the end.
pub fn start(format: LogFormat) -> Result<Option<SdkTracerProvider>> {
    let filter = EnvFilter::builder().with_default_directive(Level::INFO.into()).from_env_lossy();
    // The ZooKeeper client logs every session, and the status reports its failures anyway.
    let filter = filter.add_directive("zookeeper_client=off".parse()?);
    let logs = tracing_subscriber::fmt::layer().with_ansi(false).with_target(false);
    let logs = match format {
        LogFormat::Text => logs.boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };
    let provider = wants_traces().then(provider).transpose()?;
    let ours = filter_fn(|it| it.target().starts_with("quorate") && (it.is_span() || *it.level() <= Level::INFO));
    let traces = provider.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("quorate"));
        layer.with_location(false).with_threads(false).with_filter(ours)
    });
    tracing_subscriber::registry().with(logs.with_filter(filter)).with(traces).init();
    Ok(provider)
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_lowercase()).filter(|value| !value.is_empty())
}

/// The SDK reads the other variables, but would export to localhost unasked.
fn wants_traces() -> bool {
    let has_endpoint =
        ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"].map(variable) != [None, None];
    variable("OTEL_SDK_DISABLED").as_deref() != Some("true")
        && variable("OTEL_TRACES_EXPORTER").map_or(has_endpoint, |names| names.contains("otlp"))
}

fn provider() -> Result<SdkTracerProvider> {
    let setting =
        |name: &str| ["TRACES_", ""].iter().find_map(|it| variable(&format!("OTEL_EXPORTER_OTLP_{it}{name}")));
    let is_grpc_over_tls = setting("PROTOCOL").is_some_and(|it| it == "grpc")
        && setting("ENDPOINT").is_some_and(|it| it.starts_with("https"));
    let exporter = match is_grpc_over_tls {
        // Left to itself, it would trust no CA.
        true => {
            SpanExporter::builder().with_tonic().with_tls_config(ClientTlsConfig::new().with_enabled_roots()).build()
        }
        false => SpanExporter::builder().build(),
    };
    let exporter = exporter.context("the OTEL_EXPORTER_OTLP_* variables")?;
    let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "quorate".into());
    let resource = Resource::builder().with_service_name(name).build();
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
}

pub fn note_reconcile(kind: &'static str, took: Duration, has_failed: bool) {
    RECONCILES.get_or_create(&[("kind", kind)]).observe(took.as_secs_f64());
    FAILED_RECONCILES.get_or_create(&[("kind", kind)]).inc_by(has_failed.into());
}

pub fn registry(resources: Arc<Metrics>) -> Registry {
    let mut registry = Registry::with_prefix("quorate");
    registry.register("leader", "Whether this process holds the leader Lease", LEADS.clone());
    registry.register("pass_duration_seconds", "How long reconciles take", RECONCILES.clone());
    registry.register(
        "pass_failures",
        "Reconciles that failed, not counting write conflicts",
        FAILED_RECONCILES.clone(),
    );
    registry.register_collector(Box::new(resources));
    registry
}
