//! The defaults of a cluster that grows to three brokers, or shrinks from them.

use quorate_api::{Notice, StatusReason};
use quorate_kafka_config::size_defaults;

use super::live::{LiveRecord, RecordChange};
use super::observe::Servers;
use super::render::Rendered;
use crate::conditions::notice;

pub(super) const REPLICATION: &str = "default.replication.factor";
const MINIMUM: &str = "min.insync.replicas";

/// Keeps the default minimum at 1 while raising it would leave topics with no replica to spare, and says what lags.
pub(super) fn defer_defaults(rendered: &Rendered, changes: &mut [RecordChange], servers: &Servers) -> Vec<Notice> {
    let defaults = size_defaults(rendered.staying_brokers().len());
    let is_default = |key: &str| {
        rendered
            .pools
            .iter()
            .all(|pool| !pool.settings.plain.contains_key(key) && !pool.settings.secret.contains_key(key))
    };
    let controllers = servers.kafka.controllers.iter().filter_map(|id| servers.reports.get(id));
    let in_effect: Vec<&String> =
        controllers.filter_map(|report| report.config.get(REPLICATION)?.effective.as_ref()).collect();
    let mut warnings = Vec::new();
    if let Some(stale) =
        in_effect.iter().find(|now| is_default(REPLICATION) && Some(**now) != defaults.get(REPLICATION))
    {
        let message = format!(
            "new topics get {stale} replicas, as when the nodes started; annotate the cluster with quorate.dev/restart to take the default for its size"
        );
        warnings.push(notice(StatusReason::StaleDefaults, message));
    }

    let has = |record: &LiveRecord, value: &str| {
        record.settings.values().any(|settings| settings.get(MINIMUM).is_some_and(|now| now == value))
    };
    let rises = changes.iter().any(|RecordChange { before, after }| {
        before.as_ref().is_some_and(|before| has(before, "1")) && has(after, "2")
    });
    let would_harm = servers.kafka.placement.as_ref().map_or(true, |placement| placement.has_partition_with(2))
        || in_effect.iter().any(|now| *now == "2");
    if is_default(MINIMUM) && rises && would_harm {
        set_minimum(changes, "1");
        warnings.push(notice(
            StatusReason::StaleDefaults,
            format!("{MINIMUM} stays 1 until no topic, present or new, has just two replicas"),
        ));
    }
    // A scale-down that was accepted while Kafka was silent may yet be refused.
    let falls = changes.iter().any(|RecordChange { before, after }| {
        before.as_ref().is_some_and(|before| has(before, "2")) && has(after, "1")
    });
    if is_default(MINIMUM)
        && falls
        && !servers.kafka.brokers.is_disjoint(&rendered.leaving)
        && servers.kafka.placement.as_ref().map_or(true, |it| it.has_partition_with(3))
    {
        set_minimum(changes, "2");
    }
    warnings
}

fn set_minimum(changes: &mut [RecordChange], value: &str) {
    for settings in changes.iter_mut().flat_map(|RecordChange { after, .. }| after.settings.values_mut()) {
        settings.insert(MINIMUM.to_owned(), value.to_owned());
    }
}
