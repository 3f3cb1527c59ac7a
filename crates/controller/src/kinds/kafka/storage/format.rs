//! When an empty volume may be formatted.
//!
//! A node that starts on an empty volume too early could be elected leader, of the quorum or of a partition. The others
//! would then truncate their logs to match its empty one. So the launcher formats nothing by itself. It waits for a format
//! permit, which is an annotation on its pod, and [`decide`] says which volumes get one.

use std::collections::BTreeMap;

use kube::ResourceExt;
use quorate_api::{KafkaFacts, Notice, StatusReason, keys};
use quorate_node_spec::{Permit, Purpose, annotation};
use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::conditions::{notice, reason_of};
use crate::kinds::kafka::quorum::cluster_id::initial_voters;
use crate::nodes::bootstrap::Permits;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::ports::kubernetes::Write;
use crate::state::METADATA_VERSION;

/// What is known of the cluster as a whole.
struct Cluster<'a> {
    /// The quorum and the ISRs.
    kafka: &'a Kafka,
    /// The quorum has elected its first leader.
    is_bootstrapped: bool,
    /// The nodes whose PVCs are marked as used, except those whose launchers report that the disk is empty all the same.
    nodes_with_data: Nodes,
    /// False only if the cluster had no topics when it was last seen.
    may_have_topics: bool,
}

/// What is known of one volume, whose PVC and pod both exist.
#[derive(Clone, Copy, Default)]
struct Volume {
    node: NodeId,
    /// Its node is in [`Cluster::nodes_with_data`].
    holds_data: bool,
    /// The status names this very PVC as one of those that bootstrap the cluster.
    is_initial_controller: bool,
    /// Kafka runs on it and answers requests.
    kafka_answers: bool,
    /// An earlier reconcile gave it a permit to join.
    has_join_permit: bool,
    /// The user has put `quorate.dev/recover` on its pod.
    accepts_data_loss: bool,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    /// No permit, as it has data. Its PVC is marked as used.
    InUse,
    /// A permit to start a new cluster, as one of its initial controllers.
    Bootstrap,
    /// No permit until the initial controllers have elected a leader.
    AwaitsBootstrap,
    /// A permit to join the running cluster, from which the node fetches its data.
    Join,
    /// No permit, as formatting it now could lose data.
    Withheld(Blocker),
}

/// The first rule that applies decides.
fn decide(volume: Volume, cluster: &Cluster<'_>) -> Verdict {
    if volume.holds_data {
        return Verdict::InUse;
    }
    // A new cluster has nothing to lose, but only the recorded PVCs may start it, or there could be two quorums.
    if !cluster.is_bootstrapped {
        return if volume.is_initial_controller { Verdict::Bootstrap } else { Verdict::AwaitsBootstrap };
    }
    // It has been formatted, and its PVC is not marked as used yet.
    if volume.kafka_answers {
        return Verdict::InUse;
    }
    // An empty node cannot become the last replica of anything, so a permit that was safe to give stays safe.
    if volume.has_join_permit {
        return Verdict::Join;
    }

    // What is left is a new or wiped volume in a cluster that has run before. There are two conditions.
    let Cluster { kafka, nodes_with_data, may_have_topics, .. } = cluster;

    // 1. The empty node must not be able to overwrite what others hold. So the quorum must have a leader. And each of a
    //    broker's partitions that has data elsewhere must be led by another broker, with this one out of its ISR.
    if let Err(blocker) = kafka.may_join(volume.node, nodes_with_data) {
        return Verdict::Withheld(blocker);
    }
    // 2. Each of a broker's partitions must have a replica on another broker, or it would silently come back empty. The
    //    user can waive this condition, but not the first.
    if !volume.accepts_data_loss
        && let Err(blocker) = kafka.has_other_replicas(volume.node, nodes_with_data, *may_have_topics)
    {
        return Verdict::Withheld(blocker);
    }
    Verdict::Join
}

/// Gives each pod the permit that [`decide`] allows, and takes away any other.
///
/// A Kafka node has one volume today, and the permit names it. No other volume of a node is ever given a permit.
pub fn permits(facts: &KafkaFacts, sets: &NodeSets<'_>, kafka: &Kafka) -> Permits {
    // They are recorded together with the cluster id, and cleared when the first leader is elected.
    let initial_controllers = &facts.founders;
    let cluster = Cluster {
        kafka,
        is_bootstrapped: facts.cluster_id.is_some() && initial_controllers.is_empty(),
        nodes_with_data: &sets.used() - &kafka.empty,
        may_have_topics: facts.has_topics != Some(false),
    };
    let mut permits = Permits::default();
    permits.blockers.extend(lost_majority(facts, sets, kafka).filter(|_| cluster.is_bootstrapped));

    for node in sets.nodes.values() {
        let Some(pod) = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else { continue };
        let Some((name, pvc)) = node.volumes.first().and_then(|volume| Some((volume.spec.name, volume.pvc?))) else {
            // That is a blocker only if the pod runs. Otherwise its StatefulSet has merely yet to create the PVC again.
            permits.blockers.extend(node.process().map(|_| unknown_pvc(node)));
            continue;
        };
        let current: Option<Permit> = pods::json_annotation(pod, annotation::PERMIT);
        let volume = Volume {
            node: node.id,
            holds_data: cluster.nodes_with_data.contains(&node.id),
            is_initial_controller: node.is_among(initial_controllers),
            kafka_answers: kafka.answers.get(&node.id).is_some_and(Result::is_ok),
            has_join_permit: current.is_some_and(|permit| permit.purpose == Purpose::Join && permit.covers(name)),
            accepts_data_loss: pods::asks_for(pod, keys::RECOVER),
        };
        let purpose = match decide(volume, &cluster) {
            Verdict::InUse => {
                let is_marked =
                    volume.holds_data && pvc.annotations().get(METADATA_VERSION) == facts.metadata_version.as_ref();
                permits.writes.extend(mark_as_used(node, facts).filter(|_| !is_marked));
                None
            }
            Verdict::Bootstrap => Some(Purpose::Bootstrap(initial_voters(facts, sets))),
            Verdict::AwaitsBootstrap => None,
            Verdict::Join => Some(Purpose::Join),
            Verdict::Withheld(blocker) => {
                permits.blockers.push(withheld(node.id, node.pod_name(), &blocker));
                None
            }
        };
        let permit = facts.cluster_id.clone().zip(purpose).map(|(cluster_id, purpose)| Permit {
            cluster_id,
            release: facts.metadata_version.clone(),
            purpose,
            volumes: vec![name.to_owned()],
        });
        permits.writes.extend(node.permit(permit));
    }
    permits
}

/// Annotates the node's PVC with the cluster's id and metadata version, which then outlast the resource's status.
fn mark_as_used(node: &Node<'_>, facts: &KafkaFacts) -> Option<Write> {
    let marks = [(keys::CLUSTER_ID, &facts.cluster_id), (METADATA_VERSION, &facts.metadata_version)];
    node.mark(marks.map(|(key, value)| (key.to_owned(), value.clone())).into())
}

fn unknown_pvc(node: &Node<'_>) -> Notice {
    let (pvc, pod) = (node.set.pvc_name(node.id), node.pod_name());
    notice(
        StatusReason::ClaimUnknown,
        format!("there is no PVC {pvc} with this cluster's labels, so pod {pod} may not format a disk"),
    )
}

fn withheld(id: NodeId, pod: String, blocker: &Blocker) -> Notice {
    let why = blocker.message(&BTreeMap::from([(id, pod.clone())]));
    match blocker {
        Blocker::LeaderLost { .. } | Blocker::DataLost { .. } => notice(reason_of(blocker), why),
        Blocker::LastCopy { .. } => notice(StatusReason::PermitWithheld, why),
        _ => notice(StatusReason::PermitWithheld, format!("pod {pod} has a new disk, and may not format it: {why}")),
    }
}

/// The blocker for a quorum with no leader in which half or more of the voters have empty disks. If they were formatted,
/// they could elect a leader that lacks committed metadata.
fn lost_majority(facts: &KafkaFacts, sets: &NodeSets<'_>, kafka: &Kafka) -> Option<Notice> {
    let voters =
        if facts.voters.is_empty() { kafka.controllers.clone() } else { facts.voters.iter().copied().collect() };
    let lost = &voters & &kafka.empty;
    let is_majority = kafka.quorum.is_err() && 2 * lost.len() >= voters.len();
    let pods = sets.pod_names(lost).filter(|_| is_majority)?;
    let message = format!(
        "the controllers {pods} have lost their disks, so no leader can be elected, and none of them is formatted. Give them their volumes back, or delete the cluster and its PVCs to start with no data"
    );
    Some(notice(StatusReason::QuorumLost, message))
}

#[cfg(test)]
mod tests {
    use quorate_planner::kafka::{Partition, Placement, Quorum, Topic};

    use super::*;

    /// Brokers 1 and 2, of which only 2 runs, and the partition `t-0`.
    fn kafka(replicas: &[NodeId], leader: NodeId) -> Kafka {
        let partition =
            Partition { index: 0, leader: Some(leader), replicas: replicas.to_vec(), in_sync: vec![leader] };
        let topic = Topic { name: "t".into(), min_in_sync: 1, partitions: vec![partition] };
        Kafka {
            controllers: [0].into(),
            brokers: [1, 2].into(),
            leaving: Nodes::new(),
            empty: Nodes::new(),
            losing_disks: Nodes::new(),
            answers: [].into(),
            quorum: Ok(Quorum { leader: 0, voters: Vec::new(), observers: Vec::new() }),
            placement: Ok(Placement::new([2].into(), vec![topic])),
            allow_unprotected: false,
        }
    }

    #[test]
    fn only_a_volume_that_is_known_to_be_empty_is_formatted_and_only_when_that_is_safe() {
        let (safe, last_in_isr, only_replica) = (kafka(&[1, 2], 2), kafka(&[1, 2], 1), kafka(&[1], 1));
        let no_quorum = Kafka { quorum: Err("no leader".into()), ..kafka(&[1, 2], 2) };
        let last_copy = || Verdict::Withheld(Blocker::LastCopy { node: 1, partition: "t-0".into() });
        let data_lost = Verdict::Withheld(Blocker::DataLost { node: 1, partition: Some("t-0".into()) });
        let unobserved =
            Verdict::Withheld(Blocker::NotObserved { what: "the quorum".into(), cause: "no leader".into() });

        let empty = Volume { node: 1, ..Volume::default() };
        let initial = Volume { is_initial_controller: true, ..empty };
        let permitted = Volume { has_join_permit: true, ..empty };
        let recovering = Volume { accepts_data_loss: true, ..empty };
        let (new, running) = (false, true);
        for (case, volume, is_bootstrapped, kafka, expected) in [
            ("an initial controller", initial, new, &last_in_isr, Verdict::Bootstrap),
            ("one with data", Volume { holds_data: true, ..initial }, new, &safe, Verdict::InUse),
            ("any other node of a new cluster", empty, new, &safe, Verdict::AwaitsBootstrap),
            ("a used volume", Volume { holds_data: true, ..permitted }, running, &safe, Verdict::InUse),
            ("a server that answers", Volume { kafka_answers: true, ..empty }, running, &safe, Verdict::InUse),
            ("an empty volume", empty, running, &safe, Verdict::Join),
            ("an empty volume that had a last replica", empty, running, &last_in_isr, last_copy()),
            ("one that has its permit already", permitted, running, &last_in_isr, Verdict::Join),
            ("no quorum", empty, running, &no_quorum, unobserved),
            ("it had a partition's only replica", empty, running, &only_replica, data_lost),
            ("the user accepts that loss", recovering, running, &only_replica, Verdict::Join),
            ("but cannot let it overwrite another replica", recovering, running, &last_in_isr, last_copy()),
        ] {
            let cluster = Cluster { kafka, is_bootstrapped, nodes_with_data: [0, 2].into(), may_have_topics: true };
            assert_eq!(decide(volume, &cluster), expected, "{case}");
        }
    }

    #[test]
    fn a_withheld_permit_names_the_pod() {
        let unobserved = Blocker::NotObserved { what: "the quorum".into(), cause: "no leader".into() };
        for (blocker, reason) in [
            (Blocker::DataLost { node: 1, partition: None }, StatusReason::DataLost),
            (Blocker::LeaderLost { node: 1, partition: "t-0".into() }, StatusReason::LeaderLost),
            (Blocker::LastCopy { node: 1, partition: "t-0".into() }, StatusReason::PermitWithheld),
            (unobserved, StatusReason::PermitWithheld),
        ] {
            let found = withheld(1, "k-broker-1".into(), &blocker);
            assert_eq!(found.reason, reason);
            assert!(found.message.contains("pod k-broker-1 "), "{}", found.message);
        }
    }
}
