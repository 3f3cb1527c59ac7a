//! What changes under running workers: their log levels and the rules for their metrics.

use quorate_api::KafkaConnectSpec;
use quorate_api::checks::connect::log_levels;
use quorate_node_spec::{LiveSpec, Settings, file};
use serde_json::json;

use crate::digest::digest;
use crate::effects::action::Action;
use crate::kinds::connect::cluster::{HomeCluster, MOST_REPLICAS};
use crate::kinds::connect::desired::ConnectSnapshot;
use crate::kinds::connect::settings::replication_defaults;
use crate::kinds::kafka::config::logging;
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::objects::child::Child;
use crate::ports::kubernetes::Write;
use crate::state::LOG_LEVELS_ANNOTATION;

/// Each line names its connector and task.
const PATTERN: &str = "[%d] %p %X{connector.context}%m (%c)%n";
/// It logs each request, and the operator makes several a minute.
const REQUEST_LOGGER: &str = "org.apache.kafka.connect.runtime.rest.RestServer";

fn levels(spec: &KafkaConnectSpec) -> Settings {
    let mut levels = log_levels(spec, &mut Vec::new());
    levels.entry(REQUEST_LOGGER.to_owned()).or_insert_with(|| "WARN".to_owned());
    levels
}

/// The mutable ConfigMap.
pub fn config(snapshot: &ConnectSnapshot<'_>, cluster: Option<&HomeCluster>, metric_rules: Option<String>) -> Child {
    let (set, spec) = (&snapshot.desired.set, snapshot.spec());
    let earlier = snapshot.existing.json_file::<LiveSpec>(&set.layout().live_config(), file::LIVE);
    let defaults = match (cluster, earlier) {
        (Some(cluster), _) => replication_defaults(cluster.replication_factor()),
        (None, Some(earlier)) if spec.access.cluster.is_some() => earlier.defaults,
        _ => replication_defaults(MOST_REPLICAS),
    };
    let mut files = vec![(file::LOGGING, logging::file_with_pattern(PATTERN, &levels(spec)))];
    files.extend(metric_rules.map(|rules| (file::METRIC_RULES, rules)));
    set.live_config(&LiveSpec { defaults, ..LiveSpec::default() }, files)
}

/// If this reconcile changes log levels: what counts that, and the patches that make kubelets refresh the file at once.
pub fn log_level_change(snapshot: &ConnectSnapshot<'_>) -> Option<(Action, Vec<Write>)> {
    let (before, after) = (levels(snapshot.context.accepted_spec()?), levels(snapshot.spec()));
    let keys = changed(&before, &after);
    let hash = digest(&json!(after));
    let nodes = snapshot.sets.nodes.values();
    let patches = Vec::from_iter(nodes.filter_map(|node| node.annotate(LOG_LEVELS_ANNOTATION, Some(hash.clone()))));
    let count = Measurement::Live { change: LiveChangeKind::LogLevels, nodes: snapshot.sets.pods().count(), keys };
    (before != after).then_some((Action::Count(count), patches))
}

fn changed(before: &Settings, after: &Settings) -> Vec<String> {
    let removed = before.keys().filter(|name| !after.contains_key(*name));
    after.keys().filter(|name| before.get(*name) != after.get(*name)).chain(removed).cloned().collect()
}

#[test]
fn a_change_names_the_loggers_whose_levels_differ() {
    let of = |loggers: serde_json::Value| {
        levels(&serde_json::from_value(json!({"cluster": {"name": "k"}, "logging": {"loggers": loggers}})).unwrap())
    };
    let before = of(json!({"root": "WARN", "io.debezium": "DEBUG"}));
    for (after, expected) in [
        (json!({"ROOT": "warn", "io.debezium": "DEBUG"}), ""),
        (json!({"root": "INFO"}), "root io.debezium"),
        (json!({"root": "WARN", "io.debezium": "DEBUG", REQUEST_LOGGER: "INFO"}), REQUEST_LOGGER),
    ] {
        assert_eq!(changed(&before, &of(after)).join(" "), expected);
    }
}
