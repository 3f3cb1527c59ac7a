//! Why a plan waits, and what it risks. `messages.rs` puts these into words.

use std::time::Duration;

use crate::NodeId;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    Held,
    /// Another operator runs the pods, may do so, or is about to. Unlike other holds, this one stops repairs too.
    NotInCharge,
    SpecRefused,
    WriteRefused,
    NodeLabelsMissing,
    Soaking,
    /// `until` is when the next window opens.
    OutsideWindow {
        until: String,
    },
    MembershipChanging,
    ReplicasMoving,
    EvictionsOpen,
    /// A broker can hang in shutdown if it is stopped just after `num.io.threads` was lowered.
    HandlersResizing,
    Repairing {
        pod: String,
    },
    Irreplaceable {
        node: NodeId,
        what: String,
    },
    /// A static quorum cannot tell a voter on a new disk from the one that it replaces.
    StaticQuorum {
        node: NodeId,
    },
    MoveUnprotected {
        partition: String,
        replicas: usize,
    },
    /// A partition has no leader, or too few of the replicas that would stay are in its ISR.
    Unmovable {
        partition: String,
    },
    /// A replica can only go to this broker, whose volume would then be `percent` full.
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
    /// An exposed listener has no address for a broker to advertise yet.
    ListenerUnready {
        listener: String,
    },
    AwaitingAuthorizer,
    /// A `valueFrom` names a Secret or ConfigMap that does not exist, so a restarted pod would not start.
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
    /// A pool's scout is not back, or cannot restart yet.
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
    Degraded {
        cause: Degradation,
    },
    HoldsData {
        node: NodeId,
        what: String,
    },
    ShardUnprotected {
        node: NodeId,
        shard: String,
    },
    /// A broker with an empty disk could become a partition's leader, and the other replicas would truncate their logs.
    LastCopy {
        node: NodeId,
        partition: String,
    },
    /// Like `LastCopy`, but waiting cannot help: the other replicas run, and Kafka elects none, as none is in the ISR.
    LeaderLost {
        node: NodeId,
        partition: String,
    },
    /// A broker is on an empty disk, and no other has a replica of this partition. `None` if no broker is left to name one.
    DataLost {
        node: NodeId,
        partition: Option<String>,
    },
    /// A pod needs a repair, but is also to get a new volume, and its old volume cannot be spared.
    RepairHeld {
        pod: String,
    },
    /// An unready pod is due to be replaced, but the quorum or a partition's `min.insync.replicas` still depends on it.
    StillNeeded {
        pod: String,
    },
    /// A Connect worker has yet to join its group, and take its share of the tasks.
    WorkerJoining {
        node: NodeId,
    },
    /// This connector, or one of its tasks, waits for a worker.
    TasksMoving {
        connector: String,
    },
    /// A worker that has a change cannot load a connector that ran before it.
    TasksFailed {
        node: NodeId,
        connector: String,
    },
    /// A worker has started with a password that Kafka no longer takes.
    PasswordChanged {
        node: NodeId,
    },
}

impl Blocker {
    /// Whether a node whose certificate is about to expire restarts despite this hold. These holds are not about
    /// safety.
    pub fn yields_to_expiry(&self) -> bool {
        matches!(
            self,
            Self::Held
                | Self::SpecRefused
                | Self::WriteRefused
                | Self::ReplicasMoving
                | Self::Repairing { .. }
                | Self::NoFreeHost { .. }
                | Self::TasksFailed { .. }
        )
    }

    /// Whether a drain may go on during this hold. It may if the hold only paces a change, since a drain spreads none.
    pub(crate) fn allows_drains(&self) -> bool {
        self.yields_to_expiry()
            || matches!(self, Self::AwaitingCanary | Self::CanaryFailing { .. } | Self::HandlersResizing)
            || matches!(self, Self::ElectingLeaders { .. } | Self::CoordinatorsLoading { .. })
    }

    /// The first of `holds`, preferring one that stops repairs, and then one that an expiring certificate cannot overrule.
    pub fn firmest(holds: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        holds.into_iter().flatten().min_by_key(|hold| (*hold != Self::NotInCharge, hold.yields_to_expiry()))
    }
}

/// Why an app is not healthy enough to do without a node.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degradation {
    NotConnected(NodeId),
    /// The node is connected, and says that it is still loading or recovering its replicas.
    Recovering(NodeId),
    Down(NodeId),
    /// A replica of this shard is not active.
    InactiveReplica(String),
    /// This shard has no replica at all.
    NoReplica(String),
    /// Any other problem, in words.
    Reported(String),
}

impl From<Degradation> for Blocker {
    fn from(cause: Degradation) -> Self {
        Self::Degraded { cause }
    }
}

/// An outage that a restart causes, and that no order of restarts could avoid.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Warning {
    SmallQuorum { voters: usize },
    UnprotectedPartition { partition: String },
    UnprotectedShard { shard: String },
}
