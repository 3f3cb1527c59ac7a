//! Which Kafka cluster the volumes belong to, and the bootstrap of a new one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kube::ResourceExt;
use quorate_api::{InitialNode, KafkaFacts, Problem, keys};
use quorate_kafka_config::Release;
use quorate_node_spec::Voter;
use quorate_planner::Nodes;
use sha2::{Digest, Sha256};

use crate::kinds::kafka::reassignment::backup;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::launchers::Launchers;
use crate::nodes::inventory::Inventory;
use crate::nodes::node_sets::NodeSets;
use crate::state::METADATA_VERSION;

/// Takes the cluster id and the metadata version from the PVCs if the status has lost them, as after a restore. Fails
/// if a PVC belongs to another cluster.
pub fn recall(status: &mut KafkaFacts, inventory: &Inventory) -> Result<(), Problem> {
    if status.cluster_id.is_none() {
        status.rebalance.moves = backup::restore(inventory);
    }
    for (name, pvc) in &inventory.pvcs {
        let Some(id) = pvc.annotations().get(keys::CLUSTER_ID) else { continue };
        if status.cluster_id.get_or_insert_with(|| id.clone()) != id {
            return Err(Problem::new(
                format!("PersistentVolumeClaim {name}"),
                format!("holds data of another Kafka cluster, {id}: remove it"),
            ));
        }
        let releases = [status.metadata_version.take(), pvc.annotations().get(METADATA_VERSION).cloned()];
        status.metadata_version = releases.into_iter().flatten().max_by_key(|release| release.parse::<Release>().ok());
        status.founders.clear();
    }
    Ok(())
}

/// Records the initial controllers of a new cluster once they all wait for a format permit, and clears that record when
/// the first leader is elected. Also notes the voters and whether there are topics, for when Kafka cannot be asked.
pub fn bootstrap(
    status: &mut KafkaFacts,
    sets: &NodeSets<'_>,
    servers: &Servers,
    launchers: &Launchers,
    release: String,
) {
    // If all the initial controllers' PVCs were replaced, that bootstrap can never finish, so it starts over.
    if sets.is_bootstrap_erased(&status.founders) {
        (status.cluster_id, status.founders) = (None, Vec::new());
    }
    if status.cluster_id.is_none() && launchers.refusals.is_empty() {
        let controllers = || sets.nodes.values().filter(|node| node.set.votes);
        let initial_nodes = sets.initial_nodes(controllers().map(|node| node.id));
        if !initial_nodes.is_empty() && controllers().all(|node| node.process().is_some()) {
            status.cluster_id = Some(kafka_id(
                &initial_nodes.iter().map(|initial_node| initial_node.claim_uid.as_str()).collect::<String>(),
            ));
            status.founders = initial_nodes;
        }
    }
    if !status.founders.is_empty() {
        (status.metadata_version, status.has_topics) = (Some(release), Some(false));
    }
    if let Some(id) = servers.cluster_id().filter(|_| !status.founders.is_empty()) {
        // Kafka reports a different id if the PVCs were new but bound to volumes that already had data.
        status.cluster_id = Some(id.clone());
        status.founders.clear();
    }
    if let Ok(placement) = &servers.kafka.placement {
        status.has_topics = Some(placement.has_topics());
    }
    if let Ok(quorum) = &servers.kafka.quorum {
        status.voters = Vec::from_iter(Nodes::from_iter(quorum.voters.iter().map(|voter| voter.id)));
    }
}

/// Ids are derived from the uids of PVCs. So a directory id can never be given to another volume, and a bootstrap that is
/// started again on the same PVCs gives the same cluster.
fn kafka_id(pvc_uids: &str) -> String {
    let mut bytes = Sha256::digest(pvc_uids)[..16].to_vec();
    // This keeps the text from starting with a hyphen, which Kafka's tools take for an option.
    bytes[0] &= 0x7f;
    URL_SAFE_NO_PAD.encode(bytes)
}

/// The voters that the initial controllers format their volumes with.
pub fn initial_voters(status: &KafkaFacts, sets: &NodeSets<'_>) -> Vec<Voter> {
    let voter = |initial_node: &InitialNode| {
        Some(Voter {
            id: initial_node.id,
            host: sets.nodes.get(&initial_node.id)?.set.host(initial_node.id),
            directory_id: kafka_id(&format!("directory {}", initial_node.claim_uid)),
        })
    };
    status.founders.iter().filter_map(voter).collect()
}

/// A bootstrap can outlast an upgrade of Quorate, so these must not change.
#[test]
fn an_id_depends_on_the_uids_alone_and_never_starts_with_a_hyphen() {
    // Without its top bit cleared, the second would start with one.
    for (uids, expected) in [("uid", "F7eIpw7sy9wvyy0tPbIWwA"), ("uid-76", "ekBipzj_DbT9eLUp-v1sAA")] {
        assert_eq!(kafka_id(uids), expected);
    }
}
