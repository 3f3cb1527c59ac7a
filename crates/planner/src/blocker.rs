//! Why a plan waits, and what it risks. `messages.rs` puts these into words.

use std::time::Duration;

use crate::NodeId;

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

    /// Whether a drain may go on during this hold. It may if the hold only paces a change, since a drain spreads none.
    pub(crate) fn allows_drains(&self) -> bool {
        self.yields_to_expiry()
            || matches!(self, Self::AwaitingCanary | Self::CanaryFailing { .. } | Self::HandlersResizing)
            || matches!(self, Self::ElectingLeaders { .. } | Self::CoordinatorsLoading { .. })
    }

    /// The first of some holds, but never one that yields in place of one that does not.
    pub fn firmest(holds: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        holds.into_iter().flatten().min_by_key(Self::yields_to_expiry)
    }
}

/// A restart that goes ahead although no order can make it harmless.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Warning {
    SmallQuorum { voters: usize },
    UnprotectedPartition { partition: String },
    UnprotectedShard { shard: String },
}
