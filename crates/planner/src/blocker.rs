//! Why the plan waits, and what it risks, in the words that users read.

use std::fmt;
use std::time::Duration;

use crate::{HUNG_AFTER, NodeId};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    Held,
    SpecRefused,
    WriteRefused,
    NodeLabelsMissing,
    Soaking,
    /// With the time at which the next one opens.
    OutsideWindow {
        until: String,
    },
    MembershipChanging,
    ReplicasMoving,
    EvictionsOpen,
    /// A broker that is stopped while its request handlers shrink can hang in shutdown.
    HandlersResizing,
    Repairing {
        pod: String,
    },
    Irreplaceable {
        node: NodeId,
        what: String,
    },
    MoveUnprotected {
        partition: String,
        replicas: usize,
    },
    /// A partition cannot be moved as it is now.
    Unmovable {
        partition: String,
    },
    /// A replica has no other place, and would take this broker's volume to that many percent.
    DiskFull {
        node: NodeId,
        partition: String,
        percent: u64,
    },
    /// A broker has started without these SCRAM users. If they are `managed`, Quorate holds their passwords.
    UsersMissing {
        node: NodeId,
        users: String,
        managed: bool,
    },
    /// A listener has no address to start with.
    ListenerUnready {
        listener: String,
    },
    AwaitingAuthorizer,
    /// A pod would not start again without it.
    ReferenceMissing {
        what: String,
    },
    AwaitingCanary,
    CanaryFailing {
        brokers: Vec<NodeId>,
    },
    /// Something that a decision needs could not be read.
    NotObserved {
        what: String,
        cause: String,
    },
    PodMissing {
        pod: String,
    },
    PodTerminating {
        pod: String,
    },
    PodUnschedulable {
        pod: String,
    },
    /// A new pod waits for a Kubernetes node of its own.
    NoFreeHost {
        pod: String,
    },
    PodFailing {
        pod: String,
        cause: String,
    },
    PodNotReady {
        pod: String,
    },
    /// A pool's first node on a new revision is not back, or cannot go yet.
    AwaitingScout {
        pod: String,
    },
    /// A new revision has yet to run for `restarts.probation` on this pod.
    OnProbation {
        pod: String,
        left: Duration,
        restarts: i32,
    },
    /// A server that once served does not answer, and has dropped out of its cluster.
    Unresponsive {
        pod: String,
    },
    /// A restarted pod still shows the reason for its restart, but that may be stale.
    VerifyingRestart {
        pod: String,
    },
    /// A broker that is back has yet to lead its preferred partitions.
    ElectingLeaders {
        node: NodeId,
    },
    /// A broker that leads again is still loading its group or transaction coordinators.
    CoordinatorsLoading {
        node: NodeId,
    },
    RestartIneffective {
        pod: String,
    },
    VoterBehind {
        node: NodeId,
    },
    BrokerFenced {
        node: NodeId,
    },
    ReplicaBehind {
        node: NodeId,
        partition: String,
    },
    QuorumAtRisk {
        node: NodeId,
        left: usize,
        majority: usize,
        absent: Vec<NodeId>,
    },
    PartitionAtRisk {
        node: NodeId,
        partition: String,
        left: usize,
        minimum: usize,
        absent: Vec<NodeId>,
    },
    PartitionUnprotected {
        node: NodeId,
        partition: String,
        replicas: usize,
    },
    /// An app's cluster is not whole.
    Degraded {
        what: String,
    },
    HoldsData {
        node: NodeId,
        what: String,
    },
    ShardUnprotected {
        node: NodeId,
        shard: String,
    },
    /// An empty broker could become leader of a partition, and the other copies would follow it.
    LastCopy {
        node: NodeId,
        partition: String,
    },
    /// The same, where waiting cannot help: the other copies run, and Kafka elects none of them.
    LeaderLost {
        node: NodeId,
        partition: String,
    },
    /// A broker is on an empty disk, and no other has a replica of this partition. `None` if no broker is left to name one.
    DataLost {
        node: NodeId,
        partition: Option<String>,
    },
    /// A pod that a restart would mend cannot lose its disk, and was asked to.
    RepairHeld {
        pod: String,
    },
    /// An unready pod that is to be replaced holds a vote or a copy that cannot be spared.
    StillNeeded {
        pod: String,
    },
}

impl Blocker {
    /// Whether it is only a wish or a matter of order, which an expiring certificate overrules.
    pub fn yields_to_expiry(&self) -> bool {
        matches!(
            self,
            Self::Held
                | Self::SpecRefused
                | Self::WriteRefused
                | Self::ReplicasMoving
                | Self::Repairing { .. }
                | Self::NoFreeHost { .. }
        )
    }

    /// A drain spreads no change, so what the canary makes of one does not matter to it.
    pub(crate) fn stops_drains(&self) -> bool {
        !self.yields_to_expiry()
            && !matches!(self, Self::AwaitingCanary | Self::CanaryFailing { .. } | Self::HandlersResizing)
            && !matches!(self, Self::ElectingLeaders { .. } | Self::CoordinatorsLoading { .. })
    }

    /// The first of some holds, but never one that yields in place of one that does not.
    pub fn firmest(holds: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        holds.into_iter().flatten().min_by_key(Self::yields_to_expiry)
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held => write!(f, "restarts wait because spec.restarts.hold is set"),
            Self::SpecRefused => write!(f, "restarts wait until the spec is accepted"),
            Self::WriteRefused => {
                write!(f, "restarts wait until Kubernetes accepts the objects that the new pods need")
            }
            Self::NodeLabelsMissing => {
                write!(f, "restarts wait until every pod has its node labels")
            }
            Self::ReferenceMissing { what } => write!(f, "restarts wait because {what}"),
            Self::MembershipChanging => write!(f, "restarts wait until the membership has changed"),
            Self::ListenerUnready { listener } => {
                write!(f, "a broker restarts only once it has its address on the listener {listener}")
            }
            Self::AwaitingAuthorizer => {
                write!(f, "brokers restart once the controllers have stored the ACLs that they will enforce")
            }
            Self::AwaitingCanary => write!(f, "the next wave waits for the canary to try the last one"),
            Self::CanaryFailing { brokers } => {
                write!(f, "the canary's records do not come back from the brokers {brokers:?}")
            }
            Self::Soaking => write!(f, "the next wave waits for spec.restarts.soak to pass"),
            Self::OutsideWindow { until } => {
                write!(f, "restarts wait for spec.restarts.windows; the next opens at {until}")
            }
            Self::HandlersResizing => {
                write!(f, "restarts wait a few seconds for the change of num.io.threads to settle")
            }
            Self::ReplicasMoving => write!(f, "restarts wait until the replicas that are on the move have arrived"),
            Self::EvictionsOpen => {
                write!(f, "waiting for Kubernetes to close the disruption budget, and for any eviction to finish")
            }
            Self::Repairing { pod } => write!(f, "restarts wait until pod {pod}, which went by itself, has caught up"),
            Self::Irreplaceable { node, what } => write!(f, "node {node} keeps its volume, which holds {what}"),
            Self::MoveUnprotected { partition, replicas } => write!(
                f,
                "partition {partition} would take no acks=all writes while it moves; set its topic's min.insync.replicas to {replicas}, or spec.restarts.unprotected to Allow"
            ),
            Self::DiskFull { node, partition, percent } => write!(
                f,
                "partition {partition} would take the volume of broker {node} to {percent}%: raise storage.size, add a broker in its zone, or take the change back"
            ),
            Self::UsersMissing { node, users, managed: true } => write!(
                f,
                "broker {node} has lost the SCRAM users {users}; their passwords are being set again, unchanged"
            ),
            Self::UsersMissing { node, users, managed: false } => write!(
                f,
                "broker {node} has lost the SCRAM users {users}, whose passwords Quorate does not hold, so no other node restarts: mend the KafkaUser if there is one, set each password again with kafka-configs.sh, or delete the user"
            ),
            Self::Unmovable { partition } => {
                write!(f, "partition {partition} moves once it has a leader, and the replicas that stay are in sync")
            }
            Self::NotObserved { what, cause } => write!(f, "cannot observe {what}: {cause}"),
            Self::PodMissing { pod } => {
                write!(f, "pod {pod} does not exist; if that lasts, see its StatefulSet's events")
            }
            Self::PodTerminating { pod } => write!(f, "pod {pod} is shutting down"),
            Self::PodUnschedulable { pod } => {
                write!(f, "pod {pod} cannot be scheduled; see its events")
            }
            Self::NoFreeHost { pod } => write!(
                f,
                "pod {pod} waits for a Kubernetes node that has none of its peers: add one, or set spec.sharedHosts: true, with which one machine's failure can take several"
            ),
            Self::PodFailing { pod, cause } => {
                write!(f, "pod {pod} fails to start ({cause}); mend or revert the spec, and it is replaced")
            }
            Self::PodNotReady { pod } => {
                write!(f, "pod {pod} is not ready; it may be starting or recovering its log, and is left alone")
            }
            Self::AwaitingScout { pod } => write!(f, "the change goes to no other node until pod {pod} is back"),
            Self::OnProbation { pod, left, restarts } => {
                // In steps, since every new message is a write of the status.
                let seconds = left.as_secs().saturating_add(u64::from(left.subsec_nanos() > 0)).div_ceil(10) * 10;
                write!(f, "the new revision is on probation on pod {pod}: it spreads in about {seconds} s")?;
                match restarts {
                    0 => f.write_str(" (spec.restarts.probation)"),
                    _ => write!(
                        f,
                        ", if no container restarts. The pod's restart count is {restarts}: read its previous log, and fix or revert the spec"
                    ),
                }
            }
            Self::Unresponsive { pod } => write!(
                f,
                "pod {pod} has stopped answering and has dropped out of the cluster; it is restarted once that has lasted {} s",
                HUNG_AFTER.as_secs()
            ),
            Self::VerifyingRestart { pod } => write!(f, "waiting to see that the restart of pod {pod} took effect"),
            Self::ElectingLeaders { node } => {
                write!(f, "the next wave waits until broker {node} leads its preferred partitions again")
            }
            Self::CoordinatorsLoading { node } => {
                write!(f, "the next wave waits until broker {node} has loaded its group and transaction coordinators")
            }
            Self::RestartIneffective { pod } => write!(
                f,
                "pod {pod} was restarted but still has the same reason to, so it is left alone; look for a webhook that changes it, then annotate it with quorate.dev/restart"
            ),
            Self::VoterBehind { node } => {
                write!(f, "node {node} has not caught up with the quorum")
            }
            Self::BrokerFenced { node } => write!(f, "broker {node} is fenced"),
            Self::ReplicaBehind { node, partition } => {
                write!(f, "broker {node} is not in sync for partition {partition}")
            }
            Self::QuorumAtRisk { node, left, majority, absent } => {
                write!(
                    f,
                    "without node {node} the quorum would keep {left} of the {majority} voters it needs; waiting for {absent:?}"
                )
            }
            Self::PartitionAtRisk { node, partition, left, minimum, absent } => write!(
                f,
                "without broker {node} partition {partition} would keep {left} of the {minimum} in-sync replicas it needs; waiting for {absent:?}"
            ),
            Self::PartitionUnprotected { node, partition, replicas } => write!(
                f,
                "partition {partition} needs all {replicas} of its replicas, so broker {node} cannot restart safely; add a replica, or set spec.restarts.unprotected to Allow"
            ),
            Self::Degraded { what } => f.write_str(what),
            Self::HoldsData { node, what } => write!(f, "node {node} still holds {what}"),
            Self::ShardUnprotected { node, shard } => write!(
                f,
                "node {node} has the only copy of {shard}, so it cannot restart safely; add a replica, or set spec.restarts.unprotected to Allow"
            ),
            Self::LastCopy { node, partition } => write!(
                f,
                "broker {node} may not format an empty disk until partition {partition} is led by another broker and no longer counts on it"
            ),
            Self::LeaderLost { node, partition } => write!(
                f,
                "partition {partition} has no leader: broker {node} has lost its disk, and no other copy is in sync. Give that volume back, or have Kafka hold an unclean election, which may lose the latest records"
            ),
            Self::DataLost { node, partition } => write!(
                f,
                "broker {node} has lost its disk, and no other has a replica of {}. Give that volume back, or annotate its pod with quorate.dev/recover=true to start without those records",
                partition.as_ref().map_or("any topic".to_owned(), |name| format!("partition {name}"))
            ),
            Self::RepairHeld { pod } => write!(
                f,
                "pod {pod} is not repaired, as its volume would go too; if quorate.dev/replace asks for that, remove it to have the pod repaired on that volume"
            ),
            Self::StillNeeded { pod } => write!(
                f,
                "pod {pod} is not ready, but is not replaced while its server makes up for a voter or a replica that is out. Bring that back, or put quorate.dev/force-restart on the pod, which stops writes until it is back"
            ),
        }
    }
}

/// A restart that goes ahead although no order can make it harmless.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Warning {
    SmallQuorum { voters: usize },
    UnprotectedPartition { partition: String },
    UnprotectedShard { shard: String },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SmallQuorum { voters } => {
                write!(f, "a quorum of {voters} has no leader while a voter restarts, unlike one of three")
            }
            Self::UnprotectedShard { shard } => {
                write!(f, "{shard}, and any other shard with one copy, is unavailable meanwhile")
            }
            Self::UnprotectedPartition { partition } => {
                write!(
                    f,
                    "partition {partition}, and any other with no replica to spare, takes no acks=all writes meanwhile"
                )
            }
        }
    }
}
