//! Live settings for dedicated controllers before Kafka 4.3, which cannot store a dynamic setting for a single one.
//!
//! They do read the cluster-wide default. While Quorate uses that for a key, it gives every other node its own
//! override, so that the default changes nothing there.

use std::collections::{BTreeMap, BTreeSet};

use quorate_clients::kafka::ConfigChanges;
use quorate_kafka_config::{Catalog, Reported, Wanted};

use crate::kinds::kafka::config::live::ledger::{Keys, Ledger};
use crate::kinds::kafka::config::live::view::{LivePool, LiveView, known_to};
use crate::kinds::kafka::servers::Report;

#[derive(Default)]
pub struct Step {
    pub alter: ConfigChanges,
    /// The keys that the controllers get this way. Any other costs them a restart.
    pub carried: Keys,
}

/// The next change of the cluster-wide defaults. Call it only while no pool has a change on trial, since the pools
/// would then seem to want different values.
pub fn step(pools: &[LivePool<'_>], view: &LiveView<'_>, ledger: &Ledger) -> Step {
    let catalog = Catalog::for_version(view.version);
    let wanted: Vec<(&LivePool<'_>, Wanted)> =
        pools.iter().map(|pool| (pool, pool.wanted(None, view.version))).collect();
    let controllers = || wanted.iter().filter(|(pool, _)| !pool.is_addressable);
    let ids = || controllers().flat_map(|(pool, _)| pool.ids.clone());
    let reports: Vec<&Report> = ids().filter_map(|id| view.reports.get(&id)).collect();

    let mentioned = controllers().flat_map(|(_, it)| it.settings.keys().chain(&it.removing));
    let (mut goal, mut step) = (Wanted::default(), Step::default());
    for key in mentioned.chain(&ledger.cluster).collect::<BTreeSet<_>>() {
        // A new broker runs on the cluster-wide default until it has its override. So a default for topics, such as the
        // retention, must be right for brokers too.
        let readers = wanted.iter().filter(|(pool, _)| !pool.is_addressable || catalog.is_topic_default(key));
        let values: BTreeSet<_> = readers.map(|(_, it)| it.settings.get(key)).collect();
        let is_shared = values.len() == 1 && controllers().any(|(_, it)| !it.from_file.contains(key));
        let has_default = reports.iter().any(|it| it.config.get(key).is_some_and(|it| it.cluster_default.is_some()));
        let is_ours = ledger.cluster.contains(key);
        match values.first().filter(|_| is_shared) {
            Some(Some(value)) => _ = goal.settings.insert(key.clone(), (*value).clone()),
            Some(None) if is_ours || !has_default => _ = goal.removing.insert(key.clone()),
            _ if is_ours && view.cluster_defaults.is_some_and(|all| all.contains_key(key)) => {
                step.alter.insert(key.clone(), None);
            }
            _ => continue,
        }
        step.carried.insert(key.clone());
    }

    let steps = reports.iter().map(|report| {
        let reported = as_one_node(catalog, report, &reports);
        catalog.converge(&known_to(&reported, goal.clone()), &reported).alter
    });
    // A default is deleted only if all have answered. One that has not may have the key in its file, and need the
    // default to hide that value.
    let have_all_answered = reports.len() == ids().count();
    let next = steps.into_iter().find(|alter| !alter.is_empty()).unwrap_or_default();
    step.alter.extend(next.into_iter().filter(|(_, value)| value.is_some() || have_all_answered));
    step
}

/// Lets [`Catalog::converge`] treat all the controllers as one node. The cluster-wide default stands for that node's
/// override. Its file has a value other than Kafka's default if any controller's file does.
fn as_one_node(catalog: &Catalog, report: &Report, all: &[&Report]) -> BTreeMap<String, Reported> {
    let entry = |(key, reported): (&String, &Reported)| {
        let files = all.iter().filter_map(|other| other.config.get(key)?.file.clone());
        let file = files.max_by_key(|file| Some(file) != catalog.built_in(key).as_ref());
        let (effective, node_override) = (reported.effective.clone(), reported.cluster_default.clone());
        (key.clone(), Reported { effective, node_override, cluster_default: None, file })
    };
    report.config.iter().map(entry).collect()
}
