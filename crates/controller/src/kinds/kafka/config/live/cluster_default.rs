//! Reaching the dedicated controllers of Kafka before 4.3, which stores no setting for a single one of them.
//!
//! They do read the default of the whole cluster. While Quorate uses that for a key, every other node has an override of
//! its own, so that the default changes nothing there.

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

/// To be asked only while no pool has a trial, as the pools would seem to disagree.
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
        // A new broker runs on the default until it has its override, so it must be right for brokers too.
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
    // A silent controller may have the key in its file, and still need the default.
    let have_all_answered = reports.len() == ids().count();
    let next = steps.into_iter().find(|alter| !alter.is_empty()).unwrap_or_default();
    step.alter.extend(next.into_iter().filter(|(_, value)| value.is_some() || have_all_answered));
    step
}

/// The report as if the cluster's default were the node's own override, and its file the worst of all their files.
fn as_one_node(catalog: &Catalog, report: &Report, all: &[&Report]) -> BTreeMap<String, Reported> {
    let entry = |(key, reported): (&String, &Reported)| {
        let files = all.iter().filter_map(|other| other.config.get(key)?.file.clone());
        let file = files.max_by_key(|file| Some(file) != catalog.built_in(key).as_ref());
        let (effective, node_override) = (reported.effective.clone(), reported.cluster_default.clone());
        (key.clone(), Reported { effective, node_override, cluster_default: None, file })
    };
    report.config.iter().map(entry).collect()
}
