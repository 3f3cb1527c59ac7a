//! When an empty volume may be formatted.
//!
//! A node that starts on an empty volume too early could be elected leader, of the quorum or of a partition. The others
//! would then truncate their logs to match its empty one. So the launcher formats nothing by itself. It waits for a format
//! permit, which is an annotation on its pod, and [`decide`] says which volumes get one.

use std::collections::BTreeMap;

use kube::ResourceExt;
use quorate_api::{KafkaFacts, Notice, StatusReason, keys};
use quorate_node_spec::{EmptyReport, Loss, Permit, Purpose, annotation};
use quorate_planner::kafka::Kafka;
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::conditions::{notice, reason_of};
use crate::kinds::kafka::quorum::cluster_id::initial_voters;
use crate::kinds::kafka::storage::launchers::Launchers;
use crate::kinds::kafka::storage::usage::mark_in_use;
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
    /// The nodes whose PVCs are marked as used, except those whose launchers report a loss all the same.
    nodes_with_data: Nodes,
    /// False only if the cluster had no topics when it was last seen.
    may_have_topics: bool,
    /// The voters whose launchers wait for a permit, if no leader can be elected without one of them. Otherwise empty.
    awaited_voters: Nodes,
}

/// Which of a node's volumes are empty.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Emptiness {
    /// None is known to be, and the first has been used.
    Nothing,
    /// The first has not been used, but another has. Only the launcher can say what is left, and it has yet to answer.
    Unknown,
    /// Only volumes that have never been used.
    New,
    /// A further volume that has been used.
    Further,
    /// The first, which has the metadata log, and perhaps others.
    #[default]
    First,
}

/// What is known of one node's volumes, whose PVCs and pod exist.
#[derive(Clone, Copy, Default)]
struct Volume {
    node: NodeId,
    empty: Emptiness,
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
    /// No permit until the launcher has said which volumes are empty.
    AwaitsLauncher,
    /// A permit to join the running cluster, from which the node fetches its data.
    Join,
    /// No permit, as formatting it now could lose data.
    Withheld(Blocker),
    /// No permit until the user accepts the risk: nothing can be checked without a quorum, and the quorum needs this node.
    AwaitsUser,
}

/// The first rule that applies decides.
fn decide(volume: Volume, cluster: &Cluster<'_>) -> Verdict {
    if volume.empty == Emptiness::Nothing {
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
    if volume.empty == Emptiness::Unknown {
        return Verdict::AwaitsLauncher;
    }
    // An empty node cannot become the last replica of anything, so a permit that was safe to give stays safe. And a node
    // that only gains a volume has lost nothing.
    if volume.has_join_permit || volume.empty == Emptiness::New {
        return Verdict::Join;
    }

    // Its metadata log is whole, so its vote is safe. Only the partitions on the lost volume are at risk.
    if volume.empty == Emptiness::Further && cluster.awaited_voters.contains(&volume.node) {
        return if volume.accepts_data_loss { Verdict::Join } else { Verdict::AwaitsUser };
    }

    // What is left is a new or wiped volume in a cluster that has run before. There are three conditions. None
    // applies to the partitions on the node's other volumes.
    let Cluster { kafka, nodes_with_data, may_have_topics, .. } = cluster;

    // 1. The empty node must not be able to overwrite what others hold. So the quorum must have a leader. And each of a
    //    broker's partitions that has data elsewhere must be led by another broker, with this one out of its ISR.
    let may_start = match volume.empty {
        Emptiness::Further => kafka.may_start_without_replicas(volume.node, nodes_with_data),
        _ => kafka.may_join(volume.node, nodes_with_data),
    };
    if let Err(blocker) = may_start {
        return Verdict::Withheld(blocker);
    }
    // 2. Each of a broker's partitions must have a replica on another broker, or it would silently come back empty. The
    //    user can waive this condition, but not the first.
    if !volume.accepts_data_loss
        && let Err(blocker) = kafka.has_other_replicas(volume.node, nodes_with_data, *may_have_topics)
    {
        return Verdict::Withheld(blocker);
    }
    // 3. A static quorum would let a controller vote again with no record of its votes. The user can waive this too.
    if volume.empty == Emptiness::First
        && !volume.accepts_data_loss
        && let Err(blocker) = kafka.may_lose_vote(volume.node)
    {
        return Verdict::Withheld(blocker);
    }
    Verdict::Join
}

/// The launcher's word counts first, and then the marks on the PVCs. `marks` says for each mounted volume whether its PVC
/// is marked as used, beginning with the first.
fn emptiness(report: Option<&EmptyReport>, first_volume: &str, marks: &[bool]) -> Emptiness {
    match (report, marks) {
        (Some(report), _) if report.volumes.contains(first_volume) => Emptiness::First,
        (Some(EmptyReport { loss: Loss::Nothing, .. }), _) => Emptiness::New,
        (Some(_), _) => Emptiness::Further,
        (None, [true, ..]) => Emptiness::Nothing,
        (None, _) if marks.contains(&true) => Emptiness::Unknown,
        (None, _) => Emptiness::First,
    }
}

/// Gives each pod the permit that [`decide`] allows, and takes away any other.
///
/// A permit names the volumes that the launcher reports. Without a report it is only for a node on new PVCs, and names all.
pub fn permits(facts: &KafkaFacts, sets: &NodeSets<'_>, kafka: &Kafka, launchers: &Launchers) -> Permits {
    let losses = launchers.reports.iter().filter(|(_, report)| report.loss != Loss::Nothing);
    // They are recorded together with the cluster id, and cleared when the first leader is elected.
    let initial_controllers = &facts.founders;
    let cluster = Cluster {
        kafka,
        is_bootstrapped: facts.cluster_id.is_some() && initial_controllers.is_empty(),
        nodes_with_data: &sets.used() - &Nodes::from_iter(losses.map(|(id, _)| *id)),
        may_have_topics: facts.has_topics != Some(false),
        awaited_voters: awaited_voters(facts, kafka, launchers),
    };
    let mut permits = Permits::default();
    permits.blockers.extend(lost_majority(facts, sets, kafka).filter(|_| cluster.is_bootstrapped));

    for node in sets.nodes.values() {
        let Some(pod) = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else { continue };
        let mounted = Vec::from_iter(node.volumes.iter().filter(|volume| node.mounts(volume.spec)));
        if let Some(volume) = mounted.iter().find(|volume| volume.pvc.is_none()) {
            // That is a blocker only if the pod runs. Otherwise its StatefulSet has merely yet to create the PVC again.
            permits.blockers.extend(node.process().map(|_| unknown_pvc(node, &volume.spec.name)));
            continue;
        }
        if let Some(pvc) = launchers.left_out(node).and_then(|volume| volume.pvc) {
            // The mark keeps the volume in the revision, on which the pod is then repaired.
            permits.writes.extend(mark_in_use(pvc, node.id, facts).into_iter().chain(node.permit(None::<Permit>)));
            continue;
        }
        let report = launchers.reports.get(&node.id);
        let all_names = || mounted.iter().map(|volume| volume.spec.name.clone()).collect();
        let names: Vec<String> = report.map_or_else(all_names, |report| report.volumes.0.clone());
        let mounted_pvcs = mounted.iter().filter_map(|volume| volume.pvc);
        let marks = Vec::from_iter(mounted_pvcs.map(|pvc| pvc.annotations().contains_key(keys::NODE_ID)));
        let current: Option<Permit> = pods::json_annotation(pod, annotation::PERMIT);
        let volume = Volume {
            node: node.id,
            empty: emptiness(report, node.set.first_volume(), &marks),
            is_initial_controller: node.is_among(initial_controllers),
            kafka_answers: kafka.answers.get(&node.id).is_some_and(Result::is_ok),
            has_join_permit: current
                .is_some_and(|it| it.purpose == Purpose::Join && names.iter().all(|name| it.covers(name))),
            accepts_data_loss: pods::asks_for(pod, keys::RECOVER),
        };
        let purpose = match decide(volume, &cluster) {
            Verdict::InUse => {
                let release = node.pvc().and_then(|pvc| pvc.annotations().get(METADATA_VERSION));
                let is_marked = volume.empty == Emptiness::Nothing && release == facts.metadata_version.as_ref();
                permits.writes.extend(mark_as_used(node, facts).filter(|_| !is_marked));
                None
            }
            Verdict::Bootstrap => Some(Purpose::Bootstrap(initial_voters(facts, sets))),
            Verdict::AwaitsBootstrap | Verdict::AwaitsLauncher => None,
            Verdict::Join => Some(Purpose::Join),
            Verdict::AwaitsUser => {
                permits.blockers.push(vote_is_needed(node));
                None
            }
            Verdict::Withheld(blocker @ Blocker::DataLost { partition: None, .. })
                if others_kept_replicas(node, launchers) =>
            {
                permits.blockers.push(unknown_loss(node, &blocker));
                None
            }
            Verdict::Withheld(blocker) => {
                permits.blockers.push(withheld(node.id, node.pod_name(), &blocker));
                None
            }
        };
        let permit = facts.cluster_id.clone().zip(purpose).map(|(cluster_id, purpose)| Permit {
            cluster_id,
            release: facts.metadata_version.clone(),
            purpose,
            volumes: names,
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

fn unknown_pvc(node: &Node<'_>, volume: &str) -> Notice {
    let (pvc, pod) = (node.set.layout().pvc(volume, node.id), node.pod_name());
    notice(
        StatusReason::ClaimUnknown,
        format!("there is no PVC {pvc} with this cluster's labels, so pod {pod} may not format a disk"),
    )
}

/// Whether another broker that has lost a volume still has partitions on the rest.
fn others_kept_replicas(node: &Node<'_>, launchers: &Launchers) -> bool {
    let mut others = launchers.reports.iter().filter(|(id, _)| **id != node.id);
    others.any(|(_, report)| matches!(&report.loss, Loss::AllBut(left) if !left.is_empty()))
}

fn unknown_loss(node: &Node<'_>, blocker: &Blocker) -> Notice {
    let message = format!(
        "pod {} has lost a volume, and no broker runs to say which partitions were on it. Put that volume back, or annotate \
         the pod with {}=true. It may then lead those partitions with empty logs, and the other brokers would truncate their \
         replicas to match, so snapshot their volumes first",
        node.pod_name(),
        keys::RECOVER
    );
    notice(reason_of(blocker), message)
}

fn vote_is_needed(node: &Node<'_>) -> Notice {
    let message = format!(
        "pod {} has lost a volume, and the quorum has no leader until it votes, so its partitions cannot be checked. Put that \
         volume back, or annotate the pod with {}=true. If no other broker in a partition's ISR is running, it may then lead that \
         partition with an empty log, and the others would truncate theirs, so snapshot their volumes first",
        node.pod_name(),
        keys::RECOVER
    );
    notice(StatusReason::QuorumLost, message)
}

fn voters(facts: &KafkaFacts, kafka: &Kafka) -> Nodes {
    if facts.voters.is_empty() { kafka.controllers.clone() } else { facts.voters.iter().copied().collect() }
}

fn awaited_voters(facts: &KafkaFacts, kafka: &Kafka, launchers: &Launchers) -> Nodes {
    let voters = voters(facts, kafka);
    let has_lost = |id: &NodeId| launchers.reports.get(id).is_some_and(|report| report.loss != Loss::Nothing);
    let waiting = Nodes::from_iter(voters.iter().copied().filter(has_lost));
    let is_stuck = kafka.quorum.is_err() && 2 * waiting.len() >= voters.len();
    if is_stuck { waiting } else { Nodes::new() }
}

fn withheld(id: NodeId, pod: String, blocker: &Blocker) -> Notice {
    let why = blocker.message(&BTreeMap::from([(id, pod.clone())]));
    match blocker {
        Blocker::LeaderLost { .. } | Blocker::DataLost { .. } | Blocker::StaticQuorum { .. } => {
            notice(reason_of(blocker), why)
        }
        Blocker::LastCopy { .. } => notice(StatusReason::PermitWithheld, why),
        _ => notice(StatusReason::PermitWithheld, format!("pod {pod} has a new disk, and may not format it: {why}")),
    }
}

/// The blocker for a quorum with no leader in which half or more of the voters have empty disks. If they were formatted,
/// they could elect a leader that lacks committed metadata.
fn lost_majority(facts: &KafkaFacts, sets: &NodeSets<'_>, kafka: &Kafka) -> Option<Notice> {
    let voters = voters(facts, kafka);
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
    use quorate_planner::kafka::{Partition, Placement, Quorum, Replica, Topic};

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
        let with = |emptiness| Volume { empty: emptiness, ..empty };
        let (new, running) = (false, true);
        for (case, volume, is_bootstrapped, kafka, expected) in [
            ("an initial controller", initial, new, &last_in_isr, Verdict::Bootstrap),
            ("one with data", Volume { empty: Emptiness::Nothing, ..initial }, new, &safe, Verdict::InUse),
            ("any other node of a new cluster", empty, new, &safe, Verdict::AwaitsBootstrap),
            ("a used volume", Volume { empty: Emptiness::Nothing, ..permitted }, running, &safe, Verdict::InUse),
            ("a server that answers", Volume { kafka_answers: true, ..empty }, running, &safe, Verdict::InUse),
            ("an empty volume", empty, running, &safe, Verdict::Join),
            ("an empty volume that had a last replica", empty, running, &last_in_isr, last_copy()),
            ("one that has its permit already", permitted, running, &last_in_isr, Verdict::Join),
            ("no quorum", empty, running, &no_quorum, unobserved),
            ("it had a partition's only replica", empty, running, &only_replica, data_lost),
            ("the user accepts that loss", recovering, running, &only_replica, Verdict::Join),
            ("but cannot let it overwrite another replica", recovering, running, &last_in_isr, last_copy()),
            ("an added volume", with(Emptiness::New), running, &last_in_isr, Verdict::Join),
            ("an added volume of the only controller", with(Emptiness::New), running, &no_quorum, Verdict::Join),
            ("a lost further volume", with(Emptiness::Further), running, &safe, Verdict::Join),
            ("one that had a last replica", with(Emptiness::Further), running, &last_in_isr, last_copy()),
            ("the launcher has yet to answer", with(Emptiness::Unknown), running, &safe, Verdict::AwaitsLauncher),
        ] {
            assert_eq!(decide(volume, &Cluster { is_bootstrapped, ..cluster(kafka) }), expected, "{case}");
        }
    }

    fn cluster(kafka: &Kafka) -> Cluster<'_> {
        let (nodes_with_data, awaited_voters) = ([0, 2].into(), Nodes::new());
        Cluster { kafka, is_bootstrapped: true, nodes_with_data, may_have_topics: true, awaited_voters }
    }

    #[test]
    fn the_user_can_start_a_voter_that_the_quorum_needs_only_if_it_has_its_metadata_log() {
        let kafka = Kafka { quorum: Err("no leader".into()), ..kafka(&[1, 2], 2) };
        let stuck = Cluster { awaited_voters: [1, 2].into(), ..cluster(&kafka) };
        let decided = |empty, accepts_data_loss| {
            decide(Volume { node: 1, empty, accepts_data_loss, ..Volume::default() }, &stuck)
        };
        assert_eq!(decided(Emptiness::Further, false), Verdict::AwaitsUser);
        assert_eq!(decided(Emptiness::Further, true), Verdict::Join);
        assert!(matches!(decided(Emptiness::First, true), Verdict::Withheld(_)));
    }

    #[test]
    fn a_voter_of_a_static_quorum_is_formatted_only_if_the_user_asks() {
        let empty = Volume { node: 0, ..Volume::default() };
        for (case, directory, volume, expected) in [
            ("static", 0, empty, Verdict::Withheld(Blocker::StaticQuorum { node: 0 })),
            ("the user asks", 0, Volume { accepts_data_loss: true, ..empty }, Verdict::Join),
            ("a broker", 0, Volume { node: 1, ..empty }, Verdict::Join),
            ("dynamic", 7, empty, Verdict::Join),
        ] {
            let voters = [0, 3, 4].map(|id| Replica { id, directory, caught_up: id != 0 }).into();
            let quorum = Ok(Quorum { leader: 3, voters, observers: Vec::new() });
            let kafka = &Kafka { quorum, controllers: [0, 3, 4].into(), ..kafka(&[1, 2], 2) };
            let cluster = Cluster { nodes_with_data: [2].into(), ..cluster(kafka) };
            assert_eq!(decide(volume, &cluster), expected, "{case}");
        }
    }

    #[test]
    fn the_launcher_is_believed_before_the_marks_on_the_pvcs() {
        let (more, unused) = ("quorate: these volumes are empty: more", "\nthey have never been used");
        for (answer, marks, expected) in [
            (String::new(), &[true][..], Emptiness::Nothing),
            (String::new(), &[false], Emptiness::First),
            (String::new(), &[false, false], Emptiness::First),
            (String::new(), &[true, false], Emptiness::Nothing),
            (String::new(), &[false, true], Emptiness::Unknown),
            ("quorate: the disk is empty".to_owned(), &[true, true], Emptiness::First),
            (more.to_owned(), &[true, false], Emptiness::Further),
            (format!("{more}{unused}"), &[true, true], Emptiness::New),
        ] {
            assert_eq!(
                emptiness(EmptyReport::from_text(&answer).as_ref(), "data", marks),
                expected,
                "{answer} {marks:?}"
            );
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
