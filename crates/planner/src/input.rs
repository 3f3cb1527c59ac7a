//! What the planner is told.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use crate::{Blocker, Safety};

pub type NodeId = i32;
pub type Nodes = BTreeSet<NodeId>;

/// The revision of a pod that was adopted from another operator. It counts as proven, but no pod can be made with it.
pub const NO_REVISION: &str = "";

#[derive(Debug, Clone)]
pub struct Desired {
    pub pools: Vec<Pool>,
    /// The nodes that are being scaled away, and run until their replicas and votes have moved. No change is rolled out
    /// to them.
    pub leaving: Nodes,
    pub policy: Policy,
}

#[derive(Debug, Clone)]
pub struct Pool {
    pub name: String,
    /// Its pods are named `<pods>-<node id>`.
    pub pods: String,
    pub nodes: Range<NodeId>,
    /// Whether its nodes vote in a quorum, whatever else they do.
    pub votes: bool,
    pub revision: String,
}

#[derive(Debug, Clone)]
pub struct Policy {
    /// The most non-voters, such as dedicated brokers, in one wave.
    pub max_parallel: usize,
    pub soak: Duration,
    /// How long a new revision must run on its first node before it spreads.
    pub probation: Duration,
    /// Why planned restarts must wait. Repairs wait only for [`Blocker::NotInCharge`].
    pub hold: Option<Blocker>,
    /// Whether `restarts.hold` is set. `hold` may name another cause instead.
    pub is_held_by_user: bool,
    /// Why restarts for a change must wait. Those that someone asked for do not.
    pub window: Option<Blocker>,
}

pub struct Observed<'a> {
    pub now: SystemTime,
    /// Taken before the pods were read. A probation counts only up to then, as a server may have exited since.
    pub pods_read_at: SystemTime,
    /// By pool name.
    pub sets: BTreeMap<String, Set>,
    pub pods: BTreeMap<NodeId, Pod>,
    /// The nodes whose disks have been used.
    pub used: Nodes,
    /// Whether the PDB allowed no eviction, and none was in flight, before the pods were read.
    pub evictions_closed: bool,
    pub record: Record,
    /// Must have been observed after the pods were.
    pub safety: &'a dyn Safety,
}

/// A pool's StatefulSet.
#[derive(Debug, Clone, Default)]
pub struct Set {
    /// The revision that a pod created now is sure to get.
    pub template: Option<String>,
    /// The revision that its pod template returns to once the scout's pod exists. In a pool that was never up, it may
    /// be unproven.
    pub kept: Option<String>,
    /// The revisions that have passed their probation on a node of this pool.
    pub proven: BTreeSet<String>,
    /// Whether the desired revision's config has yet to be written, so that no pod could start on it.
    pub lacks_config: bool,
}

#[derive(Debug, Clone)]
pub struct Pod {
    pub uid: String,
    /// [`NO_REVISION`] if Quorate did not make it.
    pub revision: String,
    /// How often the server's container has restarted.
    pub server_restarts: i32,
    /// The same, summed over its other containers.
    pub sidecar_restarts: i32,
    /// Whether it needs no restart for its pool's revision, as when an in-place resize brings it there.
    pub resizes: bool,
    /// Whether its PVC is being deleted already, so that the volume is lost once the pod goes.
    pub pvc_is_being_deleted: bool,
    pub state: PodState,
    /// The cause of its crashes, while its server runs between two of them.
    pub crash_loop: Option<String>,
    pub zone: Option<String>,
    /// Its reasons to restart, apart from its revision.
    pub requests: Vec<Reason>,
}

impl Pod {
    /// Identifies the server's process. It changes when the pod is replaced or the container restarts.
    pub(crate) fn process(&self) -> String {
        format!("{}/{}", self.uid, self.server_restarts)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PodState {
    /// The scheduler has found no place for it.
    Unschedulable,
    /// Its server does not run, for this cause, such as `ErrImagePull`.
    FailingToStart(String),
    /// The server is not ready, and Kubernetes sees nothing wrong.
    Starting,
    /// The server is ready, but something else in the pod is not.
    SidecarUnready,
    Ready,
    Terminating,
}

/// Why a node is to restart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// To reach this revision.
    Revision(String),
    /// A new value of `quorate.dev/restart` on the cluster.
    ClusterToken(String),
    /// `quorate.dev/restart` on the pod.
    PodToken(String),
    /// To drop a setting that has left the spec, and that the running process cannot unset.
    Setting(String),
    /// To advertise these addresses.
    Address(String),
    /// To load a certificate, or drop a CA, that the running process cannot. The text says which.
    Certificate(String),
    /// The certificate that it started with expires at this time, which is soon. `restarts.hold` does not delay this.
    Expiry(String),
    /// To grow the file system of its volume to this size.
    Volume(String),
    /// To start or stop using a volume that its pod mounts. The text says which.
    LogDirs(String),
    /// To read the defaults of a cluster that has grown, with this replication factor. Kafka reads them only at its
    /// start.
    Defaults(usize),
    /// To be scheduled without a requirement that is only for new nodes, such as a Kubernetes node of its own.
    Placement,
    /// To start on a new, empty volume.
    Replace,
    /// To leave this Kubernetes node. Neither hold nor window delays this.
    Drain(String),
    /// Its server has stopped answering and has dropped out of the cluster. The planner finds this by itself.
    Hung,
    /// `quorate.dev/force-restart`: now, with no safety check.
    Forced,
}

impl Reason {
    pub(crate) fn is_drain(&self) -> bool {
        matches!(self, Self::Drain(_))
    }

    /// Whether it concerns only this node, and so is not a change that a scout should try first.
    pub(crate) fn concerns_one_node(&self) -> bool {
        matches!(self, Self::PodToken(_) | Self::Placement | Self::Replace | Self::Drain(_) | Self::Hung | Self::Forced)
    }

    /// Whether a new pod can have this reason afresh, so that it does not show that the restart was in vain.
    pub(crate) fn can_recur(&self) -> bool {
        matches!(self, Self::Forced | Self::Replace | Self::Hung | Self::Placement | Self::LogDirs(_))
    }

    pub(crate) fn awaits_window(&self) -> bool {
        !self.concerns_one_node() && !matches!(self, Self::ClusterToken(_) | Self::Expiry(_))
    }
}

/// The form that is stored in a [`Record`], so it never changes.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Revision(revision) => write!(f, "revision:{revision}"),
            Self::ClusterToken(token) => write!(f, "cluster-token:{token}"),
            Self::PodToken(token) => write!(f, "pod-token:{token}"),
            Self::Setting(key) => write!(f, "setting:{key}"),
            Self::Address(addresses) => write!(f, "address:{addresses}"),
            Self::Certificate(which) => write!(f, "certificate:{which}"),
            Self::Expiry(end) => write!(f, "expiry:{end}"),
            Self::Volume(size) => write!(f, "volume:{size}"),
            Self::LogDirs(change) => write!(f, "log-dirs:{change}"),
            Self::Defaults(replicas) => write!(f, "defaults:{replicas}"),
            Self::Placement => f.write_str("shared-host"),
            Self::Replace => f.write_str("replace"),
            Self::Drain(host) => write!(f, "drain:{host}"),
            Self::Hung => f.write_str("hung"),
            Self::Forced => f.write_str("forced"),
        }
    }
}

/// All that one reconcile must remember for the next.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Record {
    /// The current wave. Its nodes count as down until they are seen to be back.
    pub wave: BTreeMap<NodeId, Member>,
    /// The nodes whose pods were evicted or deleted outside a wave. A rolling restart waits until they have caught up.
    pub away: Nodes,
    pub last_wave_ended: Option<SystemTime>,
    pub ineffective: BTreeMap<NodeId, IneffectiveRestart>,
    /// The nodes that have come back on a revision which is not proven yet.
    pub probation: Timers,
    /// The brokers that run, but are missing from an ISR.
    pub lagging: Timers,
    /// The nodes that do not answer, and that their cluster reports as out.
    pub unresponsive: Timers,
    /// The running processes that have been seen serving. Only these can count as hung.
    pub served: BTreeSet<String>,
}

pub type Timers = BTreeMap<NodeId, Timer>;

/// Since when something has been true of one process. A new process starts a new timer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timer {
    pub process: String,
    pub since: SystemTime,
}

impl Timer {
    /// The `earlier` timer if it is for this process, or else one that starts now.
    pub(crate) fn resume(earlier: Option<&Self>, process: String, now: SystemTime) -> Self {
        earlier.filter(|timer| timer.process == process).cloned().unwrap_or(Self { process, since: now })
    }

    pub(crate) fn left_of(&self, total: Duration, now: SystemTime) -> Duration {
        total.saturating_sub(now.duration_since(self.since).unwrap_or_default())
    }
}

/// A node's entry in the wave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// The pod to be replaced. `None` if Quorate did not delete it, or if it is gone and is not to get the desired
    /// revision.
    pub pod_uid: Option<String>,
    pub reasons: Vec<String>,
    /// When its deletion was last ordered, or its pod found missing.
    pub since: Option<SystemTime>,
}

impl Member {
    pub(crate) fn is_drained(&self) -> bool {
        matches!(&self.reasons[..], [only] if only.starts_with(&Reason::Drain(String::new()).to_string()))
    }

    pub(crate) fn has_reason(&self, reason: &Reason) -> bool {
        self.reasons.contains(&reason.to_string())
    }

    pub(crate) fn was_ordered(&self) -> bool {
        self.pod_uid.is_some() && self.since.is_some()
    }
}

/// A pod that was restarted for these reasons, and still has them, as when a webhook undoes the change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IneffectiveRestart {
    pub pod_uid: String,
    pub reasons: Vec<String>,
    /// When it was first seen with them after it had finished starting.
    pub since: Option<SystemTime>,
}
