//! What `/metrics` says.

use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text::encode};
use prometheus_client::metrics::family::{Family, MetricConstructor};
use prometheus_client::metrics::{counter::Counter, gauge::Gauge, histogram::Histogram};
use prometheus_client::registry::Registry;

use crate::settings::Buckets;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    broker: i32,
}

impl MetricConstructor<Histogram> for Buckets {
    fn new_metric(&self) -> Histogram {
        Histogram::new(self.0.iter().copied())
    }
}

/// One thing that is tried on each broker.
pub struct Probe {
    attempts: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    latency: Family<Labels, Histogram, Buckets>,
}

impl Probe {
    fn new(buckets: &Buckets) -> Self {
        let latency = Family::new_with_constructor(buckets.clone());
        Self { attempts: Family::default(), failures: Family::default(), latency }
    }

    fn register(&self, registry: &mut Registry, prefix: &str, attempts: &str, what: &str) {
        registry.register(format!("{prefix}_{attempts}"), what, self.attempts.clone());
        registry.register(format!("{prefix}_failures"), format!("{what} that failed"), self.failures.clone());
        let help = format!("{what} that succeeded, by the time taken");
        registry.register(format!("{prefix}_latency_seconds"), help, self.latency.clone());
    }

    /// `latency` is `None` for a failure.
    pub fn record(&self, broker: i32, latency: Option<Duration>) {
        let labels = Labels { broker };
        self.attempts.get_or_create(&labels).inc();
        // Present from the start, so that `rate` sees the first failure.
        self.failures.get_or_create(&labels).inc_by(latency.is_none().into());
        if let Some(latency) = latency {
            self.latency.get_or_create(&labels).observe(latency.as_secs_f64());
        }
    }
}

pub struct Metrics {
    registry: Registry,
    pub produce: Probe,
    pub end_to_end: Probe,
    pub connection: Probe,
    pub topic_failures: Counter,
    pub foreign_topic: Gauge,
}

impl Metrics {
    pub fn new(buckets: &Buckets, checks_connections: bool) -> Self {
        let mut registry = Registry::with_prefix("quorate_canary");
        let [produce, end_to_end, connection] = [(); 3].map(|()| Probe::new(buckets));
        produce.register(&mut registry, "produce", "records", "Writes");
        end_to_end.register(&mut registry, "end_to_end", "records", "Round trips");
        if checks_connections {
            connection.register(&mut registry, "connection", "checks", "New connections");
        }
        let (topic_failures, foreign_topic) = (Counter::default(), Gauge::default());
        registry.register("topic_failures", "Failed attempts to check or shape the topic", topic_failures.clone());
        registry.register("foreign_topic", "1 while TOPIC names someone else's topic", foreign_topic.clone());
        Self { registry, produce, end_to_end, connection, topic_failures, foreign_topic }
    }

    /// For a broker that has left the cluster.
    pub fn forget(&self, broker: i32) {
        let labels = Labels { broker };
        for probe in [&self.produce, &self.end_to_end, &self.connection] {
            probe.attempts.remove(&labels);
            probe.failures.remove(&labels);
            probe.latency.remove(&labels);
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connection_checks_show_by_broker_and_only_when_on() {
        let buckets = Buckets(vec![1.0]);
        assert!(!Metrics::new(&buckets, false).text().contains("connection"));
        let metrics = Metrics::new(&buckets, true);
        metrics.connection.record(101, Some(Duration::ZERO));
        metrics.connection.record(101, None);
        assert!(metrics.text().contains("quorate_canary_connection_checks_total{broker=\"101\"} 2"));
        assert!(metrics.text().contains("quorate_canary_connection_failures_total{broker=\"101\"} 1"));
        metrics.forget(101);
        assert!(!metrics.text().contains("101"));
    }
}
