//! The `reason` of a condition, a blocker or a warning.

use serde::{Deserialize, Serialize};

/// Each variant's name is what a status stores and what users' alerts match, so none is ever renamed.
#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum StatusReason {
    // The resource as a whole.
    InForce,
    Refused,
    SpecRefused,
    NotValidated,
    AcceptedSpecLost,
    Paused,
    StatusUnreadable,
    ActionFailed,
    WriteRefused,
    CheckExpired,
    NotObserved,
    ReferenceMissing,
    More,

    // Restarts.
    Restarting,
    Held,
    Soaking,
    OutsideWindow,
    AwaitingScout,
    OnProbation,
    Unresponsive,
    VerifyingRestart,
    ElectingLeaders,
    CoordinatorsLoading,
    AwaitingAuthorizer,
    Repairing,
    RepairHeld,
    StillNeeded,
    RestartIneffective,
    UnprotectedRestart,
    EvictionsOpen,
    BudgetOpening,

    // Pods and their volumes.
    PodMissing,
    PodTerminating,
    PodUnschedulable,
    NoFreeHost,
    SharedHost,
    UnevenZones,
    PodFailing,
    PodNotReady,
    NodeLabelMissing,
    NodeLabelsMissing,
    NodeUnreadable,
    Resizing,
    StatefulSetPending,
    VolumeGrowing,
    ClaimUnknown,
    PermitWithheld,
    VolumeCopied,
    UnknownData,
    Irreplaceable,
    LastCopy,
    DataLost,
    ReplacingVolume,
    RemovingVolume,
    VolumeFailed,
    UnknownVolume,

    // Quorums, partitions and shards.
    VoterBehind,
    QuorumAtRisk,
    QuorumLost,
    FounderLost,
    EvenMembers,
    BrokerFenced,
    ReplicaBehind,
    PartitionAtRisk,
    PartitionUnprotected,
    UnprotectedTopics,
    LeaderLost,
    Degraded,
    ShardUnprotected,
    EnsembleMissing,
    EnsembleForbidden,

    // Scaling and partition reassignments.
    Scaling,
    MembershipChanging,
    HoldsData,
    MovingReplicas,
    ReplicasMoving,
    MoveUnprotected,
    Unmovable,
    DiskFull,
    DiskFilling,
    ReassignmentSlow,

    // Kafka's settings and version.
    LiveChangePending,
    LiveChangeFailed,
    UnknownSetting,
    HostWithoutId,
    StaleDefaults,
    MetadataVersionPending,
    MetadataVersionRefused,

    // Listeners and certificates.
    AddressPending,
    RoutePending,
    RouteRefused,
    UnknownBroker,
    ListenerUnready,
    CertificatePending,
    CertificateRefused,
    CertificateExpired,
    CertificateLacksName,
    ReplacingCa,
    ReplacingClientsCa,
    ClientsCaExpiring,
    CaExpiring,
    ClientsCaNotReplaced,
    CaReplaced,

    // A takeover from Strimzi.
    TakingOver,
    TakeoverBlocked,
    TakeoverUnfinished,
    StrimziActive,
    StaticQuorum,
    QuorumUpgradePending,
    UnmanagedSetting,
    Reverting,
    Released,

    // Connect's workers.
    AwaitingCredentials,
    TasksMoving,
    TasksFailed,
    ConnectorsStuck,
    SingleWorker,

    // The companions.
    CompanionStarting,
    CompanionFailing,
    AwaitingCanary,
    CanaryFailing,
    CanaryUnavailable,
    Delivering,
    NotDelivering,

    // Topics and users.
    ClusterMissing,
    ClusterUnavailable,
    NamespaceNotAllowed,
    TenantLimit,
    ImpossiblePrincipal,
    NamespaceUnreadable,
    PrincipalsUnreadable,
    Conflict,
    AdoptionUnconfirmed,
    KafkaRefused,
    Deleting,
    AclsIgnored,
    RestoringUsers,
    UsersMissing,

    // Connectors.
    WorkersUnavailable,
    AwaitingAcls,
    AwaitingSecrets,
    ConfigRefused,
    ConnectorPending,
    ConnectorFailed,
    NoTopicsListed,

    // Mirrors.
    LagUnknown,
    NothingMirrored,
    GroupsLeftOut,

    // Overrides.
    OverrideRefused,
    Waiting,
    Rolling,
    Failing,
    NothingTargeted,
    ContainerNotFound,
    Shadowed,

    // Previews.
    Answered,
    Failed,
    TooLarge,
    TooManyWaves,

    /// Written by a later release.
    #[serde(other)]
    Unknown,
}

impl StatusReason {
    /// Whether waiting cannot help. A cluster with such a blocker is `Stalled`.
    pub fn needs_a_person(self) -> bool {
        use StatusReason::*;
        self.is_failure()
            || matches!(
                self,
                AcceptedSpecLost
                    | CertificateExpired
                    | CertificateRefused
                    | ClaimUnknown
                    | DataLost
                    | DiskFull
                    | EnsembleForbidden
                    | FounderLost
                    | LeaderLost
                    | LiveChangeFailed
                    | MetadataVersionRefused
                    | MoveUnprotected
                    | NodeLabelMissing
                    | PartitionUnprotected
                    | QuorumLost
                    | ReferenceMissing
                    | Refused
                    | RepairHeld
                    | RestartIneffective
                    | RouteRefused
                    | ShardUnprotected
                    | StaticQuorum
                    | StrimziActive
                    | TakeoverBlocked
                    | UnknownData
                    | VolumeCopied
                    | VolumeFailed
                    | UsersMissing
            )
    }

    /// Whether a pod or its tasks fail to start, which stops an override from spreading to other clusters.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::PodFailing | Self::CompanionFailing | Self::TasksFailed)
    }

    /// Whether a Warning event is published when it first appears among the blockers.
    pub fn is_announced(self) -> bool {
        use StatusReason::*;
        matches!(
            self,
            Refused
                | NodeLabelMissing
                | RouteRefused
                | CertificateRefused
                | QuorumLost
                | LeaderLost
                | DataLost
                | StrimziActive
                | UnknownData
                | VolumeCopied
                | VolumeFailed
        )
    }
}

#[test]
fn a_reason_of_a_later_release_leaves_the_status_readable() {
    let read = |name: &str| serde_json::from_value::<StatusReason>(name.into()).unwrap();
    assert_eq!([read("Held"), read("NotYetInvented")], [StatusReason::Held, StatusReason::Unknown]);
}
