//! Encodes the metrics of each resource for Prometheus.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use strum::IntoEnumIterator;

use crate::metrics::figures::{Figures, Metrics};
use crate::metrics::measurement::{Cause, LiveChangeKind};
use crate::ports::kubernetes::Kind;

struct Metric {
    name: &'static str,
    help: &'static str,
    kind: MetricType,
    /// The label that tells a resource's series apart, if it has several.
    label: Option<&'static str>,
    values: fn(&Figures) -> Vec<(&str, f64)>,
}

/// Counters start at zero for every value of their label, or `increase` would miss the first event.
const METRICS: [Metric; 11] = [
    Metric {
        name: "restarts",
        help: "Pods that the operator has deleted to restart them",
        kind: Counter,
        label: Some("reason"),
        values: |all| Cause::iter().map(|it| (it.into(), *all.restarts.get(&it).unwrap_or(&0) as f64)).collect(),
    },
    Metric {
        name: "live_changes",
        help: "Changes that running nodes took with no restart",
        kind: Counter,
        label: Some("change"),
        values: |all| {
            LiveChangeKind::iter().map(|it| (it.into(), *all.live_changes.get(&it).unwrap_or(&0) as f64)).collect()
        },
    },
    Metric {
        name: "restarts_avoided",
        help: "Nodes that took a live change, counted once for each change",
        kind: Counter,
        label: None,
        values: |all| vec![("", all.restarts_avoided as f64)],
    },
    Metric {
        name: "blocked_seconds",
        help: "Time for which the resource was stalled, or restarts were due and none was under way",
        kind: Counter,
        label: Some("reason"),
        values: |all| all.seconds_blocked.iter().map(|(reason, seconds)| (reason.as_str(), *seconds)).collect(),
    },
    Metric {
        name: "blocked",
        help: "Whether the resource is stalled, or restarts are due and none is under way",
        kind: Gauge,
        label: Some("reason"),
        values: |all| vec![all.blocked.as_ref().map_or(("", 0.0), |(reason, _)| (reason, 1.0))],
    },
    Metric {
        name: "condition",
        help: "Whether a condition holds",
        kind: Gauge,
        label: Some("condition"),
        values: |all| all.conditions.iter().map(|(name, holds)| (name.as_str(), f64::from(*holds))).collect(),
    },
    Metric {
        name: "nodes",
        help: "The resource's nodes",
        kind: Gauge,
        label: Some("state"),
        values: |all| all.nodes.iter().filter(|(state, _)| !state.is_empty()).map(|(it, n)| (*it, *n as f64)).collect(),
    },
    Metric {
        name: "feature_in_use",
        help: "Present for each feature that the resource uses",
        kind: Gauge,
        label: Some("feature"),
        values: |all| all.features.iter().map(|feature| (*feature, 1.0)).collect(),
    },
    Metric {
        name: "volume_used_percent",
        help: "How full a broker's fullest volume is",
        kind: Gauge,
        label: Some("node_pod"),
        values: |all| all.gauges.volumes_used.iter().map(|(pod, percent)| (pod.as_str(), *percent as f64)).collect(),
    },
    Metric {
        name: "volumes_failed",
        help: "The volumes that a running broker has taken offline",
        kind: Gauge,
        label: Some("node_pod"),
        values: |all| all.gauges.volumes_failed.iter().map(|(pod, count)| (pod.as_str(), *count as f64)).collect(),
    },
    Metric {
        name: "certificate_expiry_timestamp_seconds",
        help: "When the first certificate that a listener presents expires",
        kind: Gauge,
        label: Some("listener"),
        values: |all| all.gauges.expiries.iter().map(|(name, end)| (name.as_str(), end.as_second() as f64)).collect(),
    },
];

/// All but the first are absent while the lag is not known.
const OF_MIRRORS: [Metric; 5] = [
    Metric {
        name: "mirror_healthy",
        help: "Whether the mirror is Ready and can be measured, or is stopped",
        kind: Gauge,
        label: None,
        values: |all| vec![("", f64::from(all.mirror.is_healthy))],
    },
    Metric {
        name: "mirror_lag",
        help: "The records that are not copied yet, and those that the groups would read again on the target",
        kind: Gauge,
        label: Some("of"),
        values: |all| {
            let Some(progress) = &all.mirror.progress else { return Vec::new() };
            let offsets = progress.offset_lag.map(|lag| ("offsets", lag as f64));
            [("records", progress.record_lag as f64)].into_iter().chain(offsets).collect()
        },
    },
    Metric {
        name: "mirror_source_records",
        help: "The sum of the end offsets of the source's mirrored partitions",
        kind: Gauge,
        label: None,
        values: |all| all.mirror.progress.iter().map(|it| ("", it.source_records as f64)).collect(),
    },
    Metric {
        name: "mirror_partitions",
        help: "The source's mirrored partitions",
        kind: Gauge,
        label: None,
        values: |all| all.mirror.progress.iter().map(|it| ("", it.partitions as f64)).collect(),
    },
    Metric {
        name: "mirror_groups_without_offsets",
        help: "The groups that lack an offset on the target for a partition that they read on the source",
        kind: Gauge,
        label: None,
        values: |all| all.mirror.progress.iter().map(|it| ("", it.groups_without_offsets.len() as f64)).collect(),
    },
];

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let all = self.all();
        let of_mirrors = OF_MIRRORS.map(|metric| (metric, true));
        for (metric, is_of_mirrors) in METRICS.map(|metric| (metric, false)).into_iter().chain(of_mirrors) {
            let mut family = encoder.encode_descriptor(metric.name, metric.help, None, metric.kind)?;
            for ((kind, namespace, name), figures) in all.iter() {
                if is_of_mirrors != (*kind == Kind::KafkaMirror) {
                    continue;
                }
                let kind = kind.to_string();
                for (which, value) in (metric.values)(figures) {
                    let mut labels =
                        vec![("kind", kind.as_str()), ("resource_namespace", namespace), ("resource", name)];
                    labels.extend(metric.label.map(|label| (label, which)));
                    let series = family.encode_family(&labels)?;
                    match metric.kind {
                        Counter => ConstCounter::new(value).encode(series)?,
                        _ => ConstGauge::new(value as i64).encode(series)?,
                    }
                }
            }
        }
        Ok(())
    }
}
