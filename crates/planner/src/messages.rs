//! Blockers and warnings as users read them: what is awaited, and what they can do about it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::blocker::Degradation;
use crate::{Blocker, HUNG_AFTER, NodeId, Warning};

const ALLOW_UNPROTECTED: &str = "add a replica, or set spec.restarts.unprotected to Allow";

/// What messages call each node. One whose pod is not known goes by its id.
struct Names<'a>(&'a BTreeMap<NodeId, String>);

impl Names<'_> {
    fn of(&self, noun: &str, node: NodeId) -> String {
        self.0.get(&node).map_or_else(|| format!("{noun} {node}"), |pod| format!("pod {pod}"))
    }

    fn node(&self, node: NodeId) -> String {
        self.of("node", node)
    }

    fn broker(&self, node: NodeId) -> String {
        self.of("broker", node)
    }

    fn list(&self, nodes: &[NodeId]) -> String {
        Vec::from_iter(nodes.iter().map(|node| self.node(*node))).join(", ")
    }

    fn waiting_for(&self, absent: &[NodeId]) -> String {
        if absent.is_empty() { String::new() } else { format!("; waiting for {}", self.list(absent)) }
    }
}

impl Blocker {
    /// `pods` has each node's pod name.
    pub fn message(&self, pods: &BTreeMap<NodeId, String>) -> String {
        let names = Names(pods);
        match self {
            // Holds on planned restarts.
            Self::Held => "restarts wait because spec.restarts.hold is set".into(),
            Self::NotInCharge => "restarts and repairs wait until Quorate alone is in charge of the pods".into(),
            Self::SpecRefused => "restarts wait until the spec is accepted".into(),
            Self::WriteRefused => "restarts wait until Kubernetes accepts the objects that the new pods need".into(),
            Self::NodeLabelsMissing => "restarts wait until every pod has its node labels".into(),
            Self::ReferenceMissing { what } => format!("restarts wait because {what}"),
            Self::MembershipChanging => {
                "restarts wait while nodes, voters or replicas are being added or removed".into()
            }
            Self::ListenerUnready { listener } => {
                format!("a broker restarts only once it has its address on the listener {listener}")
            }
            Self::AwaitingAuthorizer => {
                "brokers restart once the controllers have stored the ACLs that they will enforce".into()
            }
            Self::AwaitingCanary => "the next wave waits for a new round of the canary's test records".into(),
            Self::CanaryFailing { brokers } => {
                format!("the canary's records do not come back from {}", names.list(brokers))
            }
            Self::Soaking => "the next wave waits for spec.restarts.soak to pass".into(),
            Self::OutsideWindow { until } => {
                format!("restarts wait for spec.restarts.windows; the next opens at {until}")
            }
            Self::HandlersResizing => "restarts wait a few seconds for the change of num.io.threads to settle".into(),
            Self::ReplicasMoving => "restarts wait until the batch of partition reassignments has finished".into(),
            Self::EvictionsOpen => {
                "waiting until the PodDisruptionBudget allows no eviction, and any eviction under way has finished"
                    .into()
            }
            Self::Repairing { pod } => {
                format!("restarts wait until pod {pod}, which was evicted or deleted by someone else, has caught up")
            }
            Self::ElectingLeaders { node } => {
                format!("the next wave waits until {} leads its preferred partitions again", names.broker(*node))
            }
            Self::CoordinatorsLoading { node } => format!(
                "the next wave waits until {} has loaded its group and transaction coordinators",
                names.broker(*node)
            ),
            Self::UsersMissing { node, users, managed: true } => format!(
                "{} has lost the SCRAM users {users}; their passwords are being set again, unchanged",
                names.broker(*node)
            ),
            Self::UsersMissing { node, users, managed: false } => format!(
                "{} has lost the SCRAM users {users}, whose passwords Quorate does not hold, so no other node restarts: fix the KafkaUser if there is one, set each password again with kafka-configs.sh, or delete the user",
                names.broker(*node)
            ),

            // Pods.
            Self::PodMissing { pod } => {
                format!("pod {pod} does not exist; if that lasts, see its StatefulSet's events")
            }
            Self::PodTerminating { pod } => format!("pod {pod} is shutting down"),
            Self::PodUnschedulable { pod } => format!("pod {pod} cannot be scheduled; see its events"),
            Self::NoFreeHost { pod } => format!(
                "pod {pod} waits for a Kubernetes node that runs none of its peers: add one, or set spec.sharedHosts: true and accept that one machine's failure can stop several of them"
            ),
            Self::PodFailing { pod, cause } => {
                format!(
                    "pod {pod} fails to start ({cause}), and its log or events say why; fix or revert the spec, and it is replaced"
                )
            }
            Self::PodNotReady { pod } => {
                format!("pod {pod} is not ready; it may be starting or recovering its log, and is left alone")
            }
            Self::AwaitingScout { pod } => format!("the change goes to no other node until pod {pod} is back"),
            Self::OnProbation { pod, left, restarts } => probation(pod, *left, *restarts),
            Self::Unresponsive { pod } => format!(
                "pod {pod} has stopped answering and has dropped out of the cluster; it is restarted once that has lasted {} s",
                HUNG_AFTER.as_secs()
            ),
            Self::VerifyingRestart { pod } => format!("waiting to see that the restart of pod {pod} took effect"),
            Self::RestartIneffective { pod } => format!(
                "pod {pod} was restarted but still needs a restart for the same reason, so it is left alone; look for a webhook that changes it, then annotate it with quorate.dev/restart"
            ),
            Self::RepairHeld { pod } => format!(
                "pod {pod} is not repaired, as its volume would go too; if quorate.dev/replace asks for that, remove it to have the pod repaired on that volume"
            ),
            Self::StillNeeded { pod } => format!(
                "pod {pod} is not ready, but is not replaced while the quorum, or a partition's min.insync.replicas, depends on it. Bring back the other node that is down, or put quorate.dev/force-restart on the pod, which stops writes until it is back"
            ),

            // The quorum and the data.
            Self::NotObserved { what, cause } => format!("cannot observe {what}: {cause}"),
            Self::VoterBehind { node } => format!("{} has not caught up with the quorum", names.node(*node)),
            Self::BrokerFenced { node } => format!("{} is fenced", names.broker(*node)),
            Self::ReplicaBehind { node, partition } => {
                format!("{} is not in the ISR of partition {partition}", names.broker(*node))
            }
            Self::QuorumAtRisk { node, left, majority, absent } => format!(
                "without {} the quorum would keep {left} of the {majority} voters it needs{}",
                names.node(*node),
                names.waiting_for(absent)
            ),
            Self::PartitionAtRisk { node, partition, left, minimum, absent } => format!(
                "without {}, the ISR of partition {partition} would shrink to {left}, and min.insync.replicas is {minimum}{}",
                names.broker(*node),
                names.waiting_for(absent)
            ),
            Self::PartitionUnprotected { node, partition, replicas } => format!(
                "partition {partition} needs all {replicas} of its replicas for its min.insync.replicas, so {} cannot restart safely; {ALLOW_UNPROTECTED}",
                names.broker(*node)
            ),
            Self::ShardUnprotected { node, shard } => format!(
                "{} has the only replica of {shard} that can be its leader, so it cannot restart safely; {ALLOW_UNPROTECTED}",
                names.node(*node)
            ),
            Self::Degraded { cause } => degradation(cause, &names),
            Self::HoldsData { node, what } => format!("{} still holds {what}", names.node(*node)),

            // Connect's workers.
            Self::WorkerJoining { node } => {
                format!("waiting for {} to join the group and take its tasks", names.of("worker", *node))
            }
            Self::TasksMoving { connector } => {
                format!("waiting for the connector {connector} and its tasks to start on a worker")
            }
            Self::TasksFailed { node, connector } => format!(
                "the connector {connector} fails for a class or a setting on {}, which has the change, so no other worker gets that: fix or revert the spec. If the connector is to blame, fix or stop it",
                names.of("worker", *node)
            ),
            Self::PasswordChanged { node } => {
                format!("{} has a password that Kafka no longer takes, and is to restart", names.of("worker", *node))
            }

            // Volumes.
            Self::Irreplaceable { node, what } => format!("{} keeps its volume, which holds {what}", names.node(*node)),
            Self::StaticQuorum { node } => format!(
                "{} votes in a static quorum, which would let it vote on an empty disk, so it gets no new one. Run `kubectl quorate takeover --finish` first, on Kafka 4.1 or later. If the disk is lost already, wait until the other controllers have caught up, and annotate the pod with quorate.dev/recover=true",
                names.node(*node)
            ),
            Self::LastCopy { node, partition } => format!(
                "{} may not format an empty disk until partition {partition} has another leader, and has dropped it from its ISR",
                names.broker(*node)
            ),
            Self::LeaderLost { node, partition } => format!(
                "partition {partition} has no leader: {} has lost its disk, and no other replica is in the ISR. Give that volume back, or have Kafka hold an unclean election, which may lose the latest records",
                names.broker(*node)
            ),
            Self::DataLost { node, partition } => {
                let lost = partition.as_ref().map_or("any topic".to_owned(), |name| format!("partition {name}"));
                format!(
                    "{} has lost its disk, and no other has a replica of {lost}. Give that volume back, or annotate the pod with quorate.dev/recover=true to start without those records",
                    names.broker(*node)
                )
            }

            // Partition reassignments.
            Self::MoveUnprotected { partition, replicas } => format!(
                "partition {partition} would take no acks=all writes while it is reassigned; set its topic's min.insync.replicas to {replicas}, or spec.restarts.unprotected to Allow"
            ),
            Self::DiskFull { node, partition, percent } => format!(
                "partition {partition} would take the volume of {} to {percent}%: raise storage.size, add a broker in its zone, or revert the change",
                names.broker(*node)
            ),
            Self::Unmovable { partition } => format!(
                "partition {partition} is reassigned once it has a leader, and the replicas that stay are in the ISR"
            ),
        }
    }
}

fn degradation(cause: &Degradation, names: &Names<'_>) -> String {
    match cause {
        Degradation::NotConnected(node) => format!(
            "{} is not connected to its cluster. If that lasts, find the cause in its log, fix it, and annotate the pod with quorate.dev/restart",
            names.node(*node)
        ),
        Degradation::Recovering(node) => format!("{} is still loading or recovering its replicas", names.node(*node)),
        Degradation::Down(node) => format!("{} is down, and no other node stops until it is back", names.node(*node)),
        Degradation::InactiveReplica(shard) => format!("a replica of {shard} is not active"),
        Degradation::NoReplica(shard) => format!(
            "{shard} has no replica, and any volume may hold the last of its data, so none is given up: add a replica, or delete the shard"
        ),
        Degradation::Reported(what) => what.clone(),
    }
}

fn probation(pod: &str, left: Duration, restarts: i32) -> String {
    // Rounded to ten seconds, since every new message is a write of the status.
    let seconds = left.as_secs().saturating_add(u64::from(left.subsec_nanos() > 0)).div_ceil(10) * 10;
    let detail = match restarts {
        0 => " (spec.restarts.probation)".to_owned(),
        _ => format!(
            ", if no container restarts. The pod's restart count is {restarts}: read its previous log, and fix or revert the spec"
        ),
    };
    format!("the new revision is on probation on pod {pod}: it spreads in about {seconds} s{detail}")
}

/// With nodes by their ids.
impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(&BTreeMap::new()))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SmallQuorum { voters } => {
                write!(f, "a quorum of {voters} has no leader while a voter restarts, unlike one of three")
            }
            Self::UnprotectedShard { shard } => {
                write!(f, "{shard}, and any other shard with no replica that can take over, has no leader meanwhile")
            }
            Self::UnprotectedPartition { partition } => write!(
                f,
                "partition {partition}, and any other with no replica to spare, takes no acks=all writes meanwhile"
            ),
        }
    }
}

#[test]
fn a_message_names_the_pods_that_are_known() {
    let pods = BTreeMap::from([(1, "orders-controller-1".to_owned()), (2, "orders-controller-2".to_owned())]);
    let at_risk = |absent| Blocker::QuorumAtRisk { node: 1, left: 1, majority: 2, absent }.message(&pods);
    let risk = "without pod orders-controller-1 the quorum would keep 1 of the 2 voters it needs";
    assert_eq!(at_risk(vec![2, 3]), format!("{risk}; waiting for pod orders-controller-2, node 3"));
    assert_eq!(at_risk(Vec::new()), risk);
}
