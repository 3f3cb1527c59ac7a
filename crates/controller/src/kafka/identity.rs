//! Which cluster the disks belong to, and who may format one.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::future::join_all;
use kube::ResourceExt;
use quorate_api::{Founder, KafkaFacts, Notice, Problem, StatusReason, keys};
use quorate_clients::http::Request;
use quorate_kafka_config::Release;
use quorate_node_spec::{EMPTY_DISK, Permit, Purpose, Refusal, Voter, WAITING_PORT, annotation};
use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, Nodes};
use sha2::{Digest, Sha256};

use super::moves_backup;
use super::observe::Servers;
use crate::conditions::{notice, notice_of};
use crate::nodeset::live::Live;
use crate::nodeset::node::Node;
use crate::nodeset::pods;
use crate::nodeset::roll::Fleet;
use crate::refused_volumes;
use crate::world::{World, Write};

const METADATA_VERSION: &str = "quorate.dev/metadata-version";

/// Takes the identity from the claims where the status has none, as after a restore.
pub(super) fn recall(status: &mut KafkaFacts, live: &Live) -> Result<(), Problem> {
    if status.cluster_id.is_none() {
        status.rebalance.moves = moves_backup::restore(live);
    }
    for (name, claim) in &live.claims {
        let Some(id) = claim.annotations().get(keys::CLUSTER_ID) else { continue };
        if status.cluster_id.get_or_insert_with(|| id.clone()) != id {
            return Err(Problem::new(
                format!("PersistentVolumeClaim {name}"),
                format!("holds data of another Kafka cluster, {id}: remove it"),
            ));
        }
        let releases = [status.metadata_version.take(), claim.annotations().get(METADATA_VERSION).cloned()];
        status.metadata_version = releases.into_iter().flatten().max_by_key(|release| release.parse::<Release>().ok());
        status.founders.clear();
    }
    Ok(())
}

/// Names the founders of a new cluster once they all wait on their disks, and dismisses them at the first leader.
pub(super) fn found(
    status: &mut KafkaFacts,
    fleet: &Fleet<'_>,
    servers: &Servers,
    launchers: &Launchers,
    release: String,
) {
    // With all their PVCs replaced, nothing of that attempt is left, and it could never finish.
    let is_replaced =
        |founder: &Founder| fleet.nodes.get(&founder.id).is_some_and(|node| node.has_other_claim_than(founder));
    if !status.founders.is_empty() && status.founders.iter().all(is_replaced) {
        (status.cluster_id, status.founders) = (None, Vec::new());
    }
    if status.cluster_id.is_none() && launchers.refusals.is_empty() {
        let founder = |node: &Node<'_>| node.process().and(node.founder());
        if let Some(founders) =
            fleet.nodes.values().filter(|node| node.set.votes).map(founder).collect::<Option<Vec<_>>>()
        {
            status.cluster_id =
                Some(kafka_id(&founders.iter().map(|founder| founder.claim_uid.as_str()).collect::<String>()));
            status.founders = founders;
        }
    }
    if !status.founders.is_empty() {
        (status.metadata_version, status.has_topics) = (Some(release), Some(false));
    }
    if let Some(id) = servers.cluster_id().filter(|_| !status.founders.is_empty()) {
        // It is another id if the claims were new but the volumes behind them were not.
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

/// What the launchers say that have not started their servers.
#[derive(Default)]
pub(super) struct Launchers {
    /// The nodes that wait on an empty disk.
    pub empty: Nodes,
    /// For the nodes that refuse their volumes.
    pub refusals: Vec<Notice>,
}

pub(super) async fn ask_launchers(world: &World, fleet: &Fleet<'_>, status: &KafkaFacts) -> Launchers {
    let may_wait = |node: &&Node<'_>| !node.serves() && node.process().is_some();
    let asked = fleet.nodes.values().filter(may_wait).map(|node| async move {
        let answer = world.http.send(&Request::get(format!("http://{}:{WAITING_PORT}/", node.set.host(node.id)))).await;
        Some((node, String::from_utf8(answer.ok()?).ok()?))
    });
    let answers: Vec<_> = join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    // Before a cluster has its id, an empty disk is no loss.
    let empty = answers.iter().filter(|(_, answer)| status.cluster_id.is_some() && answer == EMPTY_DISK);
    let refusals = answers.iter().filter_map(|(node, answer)| Some((*node, Refusal::from_line(answer)?)));
    Launchers {
        empty: empty.map(|(node, _)| node.id).collect(),
        refusals: refused_volumes::blockers(refusals.collect()),
    }
}

/// Formatting these would let them elect a leader that lacks what was committed.
fn lost_majority(status: &KafkaFacts, kafka: &Kafka) -> Option<Notice> {
    let voters =
        if status.voters.is_empty() { kafka.controllers.clone() } else { status.voters.iter().copied().collect() };
    let lost = Vec::from_iter(&voters & &kafka.empty);
    let message = format!(
        "the controllers {lost:?} have lost their disks, so no leader can be elected, and none of them is formatted. Give them their volumes back, or delete the cluster and its claims to start with no data"
    );
    (kafka.quorum.is_err() && !lost.is_empty() && 2 * lost.len() >= voters.len())
        .then(|| notice(StatusReason::QuorumLost, message))
}

/// Ids are derived from claims. So a founder's directory id can never be given to another disk, and a founding that
/// is started again over the same claims is the same founding.
fn kafka_id(claim_uids: &str) -> String {
    let mut bytes = Sha256::digest(claim_uids)[..16].to_vec();
    // Or the text could start with a hyphen, which Kafka's tools take for an option.
    bytes[0] &= 0x7f;
    URL_SAFE_NO_PAD.encode(bytes)
}

#[derive(Default)]
pub(super) struct Permits {
    pub writes: Vec<Write>,
    pub blockers: Vec<Notice>,
}

/// A claim is marked once a server has been seen running on it. Its pod gets a permit only if the disk is known to be empty.
pub(super) fn permits(status: &KafkaFacts, fleet: &Fleet<'_>, kafka: &Kafka) -> Permits {
    let mut permits = Permits::default();
    let holders = &fleet.used() - &kafka.empty;
    let founded = status.cluster_id.is_some() && status.founders.is_empty();
    let answering: BTreeSet<_> = kafka.answers.iter().filter(|(_, answer)| answer.is_ok()).map(|(id, _)| *id).collect();
    permits.blockers.extend(lost_majority(status, kafka).filter(|_| founded));
    let marks = [(keys::CLUSTER_ID, &status.cluster_id), (METADATA_VERSION, &status.metadata_version)];
    let mark = |node: &Node<'_>| node.mark(marks.map(|(key, value)| (key.to_owned(), value.clone())).into());

    for node in fleet.nodes.values() {
        let Some(pod) = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else { continue };
        let Some(claim) = node.claim else {
            // Otherwise its StatefulSet has yet to create the PVC again.
            if node.process().is_none() {
                continue;
            }
            let name = node.set.claim_name(node.id);
            permits.blockers.push(notice(
                StatusReason::ClaimUnknown,
                format!(
                    "there is no claim {name} with this cluster's labels, so node {} may not format a disk",
                    node.id
                ),
            ));
            continue;
        };
        let given: Option<Permit> = pods::json_annotation(pod, annotation::PERMIT);
        let purpose = if holders.contains(&node.id) {
            permits.writes.extend(
                mark(node).filter(|_| claim.annotations().get(METADATA_VERSION) != status.metadata_version.as_ref()),
            );
            None
        } else if !founded {
            node.is_among(&status.founders).then(|| Purpose::Found(voters(status, fleet)))
        } else if answering.contains(&node.id) {
            permits.writes.extend(mark(node));
            None
        } else if given.as_ref().is_some_and(|permit| permit.to == Purpose::Join) {
            // An empty node cannot become the last copy of anything, so this stays safe.
            Some(Purpose::Join)
        } else {
            let withheld = |blocker| match blocker {
                Blocker::LeaderLost { .. } | Blocker::DataLost { .. } => notice_of(&blocker),
                _ => notice(
                    StatusReason::PermitWithheld,
                    format!("node {} has a new disk, and may not format it: {blocker}", node.id),
                ),
            };
            kafka
                .may_join(node.id, &holders)
                .and_then(|()| match pods::asks_for(pod, keys::RECOVER) {
                    true => Ok(()),
                    false => kafka.has_other_replicas(node.id, &holders, status.has_topics != Some(false)),
                })
                .map_err(|blocker| permits.blockers.push(withheld(blocker)))
                .ok()
                .map(|()| Purpose::Join)
        };
        let wanted = status.cluster_id.clone().zip(purpose).map(|(cluster_id, to)| Permit {
            cluster_id,
            release: status.metadata_version.clone(),
            to,
        });
        permits.writes.extend(node.permit(wanted));
    }
    permits
}

fn voters(status: &KafkaFacts, fleet: &Fleet<'_>) -> Vec<Voter> {
    let voter = |founder: &Founder| {
        Some(Voter {
            id: founder.id,
            host: fleet.nodes.get(&founder.id)?.set.host(founder.id),
            directory_id: kafka_id(&format!("directory {}", founder.claim_uid)),
        })
    };
    status.founders.iter().filter_map(voter).collect()
}
