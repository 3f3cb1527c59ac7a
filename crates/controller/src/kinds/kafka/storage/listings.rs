//! Asks brokers which replicas each of their volumes has. The answers are large, so only while something depends on them.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use quorate_api::RebalanceStatus;
use quorate_clients::kafka::LogDirDetail;
use quorate_planner::NodeId;
use quorate_planner::kafka::Kafka;

use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::directories::{Directories, Outlook};
use crate::nodes::node_sets::NodeSets;
use crate::reader::Reader;

/// The log directories with their replicas, for the brokers that were asked and have answered.
pub type Listings = BTreeMap<NodeId, Directories>;

pub async fn read(io: &Reader, sets: &NodeSets<'_>, servers: &Servers, rebalance: &RebalanceStatus) -> Listings {
    let wanted = servers.reports.iter().filter(|(id, report)| is_needed(**id, &report.directories, rebalance));
    let asked = wanted.map(|(id, report)| async move {
        let reported = io.kafka.log_dirs(&report.endpoint, LogDirDetail::SpaceAndReplicas).await.ok()?;
        let directories = Directories::new(sets.nodes.get(id)?, reported);
        (!directories.0.is_empty()).then_some((*id, directories))
    });
    join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

fn is_needed(id: NodeId, directories: &Directories, rebalance: &RebalanceStatus) -> bool {
    let changes = directories.has_failed() || directories.0.iter().any(|it| it.outlook != Outlook::Stays);
    directories.0.len() > 1 && (changes || rebalance.evens_volumes)
        || rebalance.volume_moves.iter().any(|step| step.broker == id)
}

/// Makes the replicas on failed volumes count as down.
pub fn note_failures(listings: &Listings, kafka: &mut Kafka) {
    let Ok(placement) = &mut kafka.placement else { return };
    for (id, directories) in listings.iter().filter(|(_, directories)| directories.has_failed()) {
        let online = BTreeSet::from_iter(directories.0.iter().flat_map(|directory| directory.replicas.keys()));
        placement.note_failed_volume(*id, &online);
    }
}

#[test]
fn a_broker_at_rest_is_not_asked_for_its_replicas() {
    use crate::kinds::kafka::storage::directories::Directory;

    let (idle, evening) = (RebalanceStatus::default(), RebalanceStatus { evens_volumes: true, ..Default::default() });
    for (case, second, rebalance, expected) in [
        ("one volume", None, &evening, false),
        ("two at rest", Some((Outlook::Stays, Some(0))), &idle, false),
        ("a rebalance", Some((Outlook::Stays, Some(0))), &evening, true),
        ("one has failed", Some((Outlook::Stays, None)), &idle, true),
        ("one is being removed", Some((Outlook::Removed, Some(0))), &idle, true),
        ("one is to be replaced", Some((Outlook::Replaced, Some(0))), &idle, true),
    ] {
        let mut directories = vec![Directory::with("data", Outlook::Stays, Some(0), &[])];
        directories.extend(second.map(|(outlook, used)| Directory::with("more", outlook, used, &[])));
        assert_eq!(is_needed(1, &Directories(directories), rebalance), expected, "{case}");
    }
}
