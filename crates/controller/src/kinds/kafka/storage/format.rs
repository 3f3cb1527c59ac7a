//! When an empty volume may be formatted.
//!
//! The launcher formats nothing by itself. It waits for a permit, which is an annotation on its pod, and [`decide`] says who
//! gets one. An empty node that joined too early could win an election, and make the others erase what they hold.

use kube::ResourceExt;
use quorate_api::{KafkaFacts, Notice, StatusReason, keys};
use quorate_node_spec::{Permit, Purpose, annotation};
use quorate_planner::Blocker;
use quorate_planner::kafka::Kafka;

use crate::conditions::{notice, notice_of};
use crate::kinds::kafka::quorum::cluster_id::initial_voters;
use crate::nodes::bootstrap::Permits;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::ports::kubernetes::Write;
use crate::state::METADATA_VERSION;

/// What is known of one node whose pod and PVC exist.
#[derive(Clone, Copy, Default)]
struct Volume {
    /// A server has run on the PVC, and the launcher does not report it empty.
    holds_data: bool,
    /// The cluster has had a leader.
    is_bootstrapped: bool,
    is_initial_controller: bool,
    /// Kafka runs on it and answers, so it has been formatted.
    answers: bool,
    has_join_permit: bool,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    /// It has data. It gets no permit, and its PVC is marked as used.
    InUse,
    /// It is an initial controller of a new cluster.
    Bootstrap,
    AwaitsBootstrap,
    /// It may be formatted, and fetches its data from the others.
    Join,
    Withheld(Blocker),
}

/// `check_join` fails if the node could take the place of data that exists only elsewhere, or nowhere any more.
fn decide(volume: Volume, check_join: impl FnOnce() -> Result<(), Blocker>) -> Verdict {
    match volume {
        Volume { holds_data: true, .. } => Verdict::InUse,
        Volume { is_bootstrapped: false, is_initial_controller: true, .. } => Verdict::Bootstrap,
        Volume { is_bootstrapped: false, .. } => Verdict::AwaitsBootstrap,
        Volume { answers: true, .. } => Verdict::InUse,
        // An empty node cannot become the last replica of anything, so a permit that was safe stays safe.
        Volume { has_join_permit: true, .. } => Verdict::Join,
        _ => check_join().map_or_else(Verdict::Withheld, |()| Verdict::Join),
    }
}

pub fn permits(facts: &KafkaFacts, sets: &NodeSets<'_>, kafka: &Kafka) -> Permits {
    let mut permits = Permits::default();
    let holders = &sets.used() - &kafka.empty;
    let is_bootstrapped = facts.cluster_id.is_some() && facts.founders.is_empty();
    permits.blockers.extend(lost_majority(facts, sets, kafka).filter(|_| is_bootstrapped));

    for node in sets.nodes.values() {
        let Some(pod) = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else { continue };
        let Some(pvc) = node.pvc() else {
            // If the pod does not run, its StatefulSet has merely yet to create the PVC again.
            permits.blockers.extend(node.process().map(|_| unknown_pvc(node)));
            continue;
        };
        let given: Option<Permit> = pods::json_annotation(pod, annotation::PERMIT);
        let volume = Volume {
            holds_data: holders.contains(&node.id),
            is_bootstrapped,
            is_initial_controller: node.is_among(&facts.founders),
            answers: kafka.answers.get(&node.id).is_some_and(Result::is_ok),
            has_join_permit: given.is_some_and(|permit| permit.to == Purpose::Join),
        };
        let check_join = || {
            kafka.may_join(node.id, &holders)?;
            let accepts_loss = pods::asks_for(pod, keys::RECOVER);
            if accepts_loss {
                Ok(())
            } else {
                kafka.has_other_replicas(node.id, &holders, facts.has_topics != Some(false))
            }
        };
        let purpose = match decide(volume, check_join) {
            Verdict::InUse => {
                let is_marked =
                    volume.holds_data && pvc.annotations().get(METADATA_VERSION) == facts.metadata_version.as_ref();
                permits.writes.extend(mark_as_used(node, facts).filter(|_| !is_marked));
                None
            }
            Verdict::Bootstrap => Some(Purpose::Found(initial_voters(facts, sets))),
            Verdict::AwaitsBootstrap => None,
            Verdict::Join => Some(Purpose::Join),
            Verdict::Withheld(blocker) => {
                permits.blockers.push(withheld(node, &blocker));
                None
            }
        };
        let permit = |(cluster_id, to)| Permit { cluster_id, release: facts.metadata_version.clone(), to };
        permits.writes.extend(node.permit(facts.cluster_id.clone().zip(purpose).map(permit)));
    }
    permits
}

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

fn withheld(node: &Node<'_>, blocker: &Blocker) -> Notice {
    match blocker {
        Blocker::LeaderLost { .. } | Blocker::DataLost { .. } => notice_of(blocker),
        _ => notice(
            StatusReason::PermitWithheld,
            format!("pod {} has a new disk, and may not format it: {blocker}", node.pod_name()),
        ),
    }
}

/// Formatting these would let them elect a leader that lacks what was committed.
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

#[test]
fn only_a_volume_that_is_known_to_be_empty_is_formatted_and_only_when_that_is_safe() {
    let last_copy = || Blocker::LastCopy { node: 1, partition: "t-0".into() };
    let (new, running) = (Volume::default(), Volume { is_bootstrapped: true, ..Volume::default() });
    for (case, volume, is_safe, expected) in [
        ("an initial controller", Volume { is_initial_controller: true, ..new }, false, Verdict::Bootstrap),
        ("one with data", Volume { is_initial_controller: true, holds_data: true, ..new }, true, Verdict::InUse),
        ("any other node of a new cluster", new, true, Verdict::AwaitsBootstrap),
        ("a used volume", Volume { holds_data: true, has_join_permit: true, ..running }, true, Verdict::InUse),
        ("a server that answers", Volume { answers: true, ..running }, true, Verdict::InUse),
        ("an empty volume", running, true, Verdict::Join),
        ("an empty volume that had a last replica", running, false, Verdict::Withheld(last_copy())),
        ("one that has its permit already", Volume { has_join_permit: true, ..running }, false, Verdict::Join),
    ] {
        assert_eq!(decide(volume, || if is_safe { Ok(()) } else { Err(last_copy()) }), expected, "{case}");
    }
}
