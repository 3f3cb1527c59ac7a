//! Asking Kafka whether it would take new live settings, before they are recorded.

use std::collections::BTreeSet;

use quorate_api::{Notice, Problem, StatusReason};
use quorate_kafka_config::{Catalog, Version};
use quorate_planner::PodState;

use crate::conditions::notice;
use crate::kinds::kafka::config::live::record::{LiveRecord, RecordChange};
use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::servers::Servers;
use crate::nodes::inventory::Inventory;
use crate::nodes::pods;
use crate::reader::Reader;
use crate::state::VERSION_ANNOTATION;

pub enum Verdict {
    Valid,
    Invalid(Problem),
    Unknown(Notice),
}

pub async fn validate(
    io: &Reader,
    inventory: &Inventory,
    rendered: &Rendered,
    changes: &[RecordChange],
    servers: &Servers,
) -> Verdict {
    for (pool, RecordChange { before, after }) in rendered.pools.iter().zip(changes) {
        let changed = after.settings.iter().filter(|(version, settings)| {
            !before.as_ref().is_some_and(|before| before.has_validated(version, settings))
        });
        let versions: BTreeSet<Version> = changed.filter_map(|(version, _)| version.parse().ok()).collect();
        for version in versions {
            match ask_a_broker(io, inventory, rendered, pool, after, version, servers).await {
                Verdict::Valid => {}
                other => return other,
            }
        }
    }
    Verdict::Valid
}

/// Controllers validate nothing, so a broker does it for them too. With no broker up there is nothing to protect, and
/// the change may be the fix.
async fn ask_a_broker(
    io: &Reader,
    inventory: &Inventory,
    rendered: &Rendered,
    pool: &RenderedPool,
    record: &LiveRecord,
    version: Version,
    servers: &Servers,
) -> Verdict {
    let unknown = |cause: String| {
        Verdict::Unknown(notice(
            StatusReason::NotValidated,
            format!(
                "the spec is not applied until a broker has validated its live settings ({cause}): bring a broker back, or revert those settings"
            ),
        ))
    };
    let brokers = [pool].into_iter().chain(&rendered.pools).filter(|pool| pool.settings.roles.broker);
    let ready = brokers.flat_map(|pool| pool.set.ids.clone().map(move |id| (id, &pool.set))).filter(|(id, set)| {
        inventory.pods.get(&set.pod_name(*id)).is_some_and(|pod| {
            let runs = pod.metadata.annotations.as_ref().and_then(|annotations| annotations.get(VERSION_ANNOTATION));
            runs == Some(&version.to_string()) && pods::state(pod, set.server.container) == PodState::Ready
        })
    });
    let ready: Vec<i32> = ready.map(|(id, _)| id).collect();
    let Some((id, report)) = ready.iter().find_map(|id| Some((*id, servers.reports.get(id)?))) else {
        return if ready.is_empty() { Verdict::Valid } else { unknown("no ready broker answers".into()) };
    };
    let mut wanted = record.wanted(true, version, pool.settings.roles, pool.settings.file_keys());
    wanted.settings.retain(|key, _| report.config.contains_key(key));
    let changes = Catalog::for_version(version).converge(&wanted, &report.config).alter;
    if changes.is_empty() {
        return Verdict::Valid;
    }
    let keys = changes.keys().cloned().collect::<Vec<_>>().join(", ");
    match io.kafka_dry_runs.validate_config(&report.endpoint, id, &changes).await {
        Ok(()) => Verdict::Valid,
        Err(error) if error.is_invalid_config() => Verdict::Invalid(Problem::new(
            format!("config[{keys}]"),
            format!("Kafka refuses this for the pool {}: {error}", pool.set.pool),
        )),
        Err(error) => unknown(error.to_string()),
    }
}
