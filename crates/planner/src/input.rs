//! What the planner is told.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use crate::{Blocker, Safety};

pub type NodeId = i32;
pub type Nodes = BTreeSet<NodeId>;

#[derive(Debug, Clone)]
pub struct Desired {
    pub pools: Vec<Pool>,
    /// The nodes that run only until they have handed everything over. No change is rolled out to them.
    pub leaving: Nodes,
    pub policy: Policy,
}

#[derive(Debug, Clone)]
pub struct Pool {
    /// Its pods are named `<name>-<node id>`.
    pub name: String,
    pub nodes: Range<NodeId>,
    /// Whether its nodes vote in a quorum, whatever else they do.
    pub votes: bool,
    pub revision: String,
}

#[derive(Debug, Clone)]
pub struct Policy {
    /// The most nodes without a vote in one wave.
    pub max_parallel: usize,
    pub soak: Duration,
    /// Why planned restarts must wait. Repairs do not.
    pub hold: Option<Blocker>,
    /// Why restarts for a change must wait. Those that someone asked for do not.
    pub window: Option<Blocker>,
}

pub struct Observed<'a> {
    pub now: SystemTime,
    /// By pool name.
    pub sets: BTreeMap<String, Set>,
    pub pods: BTreeMap<NodeId, Pod>,
    /// The nodes whose disks have been used.
    pub used: Nodes,
    /// Whether no pod could be evicted, and none was being, before the pods were observed.
    pub evictions_closed: bool,
    pub record: Record,
    /// Must have been observed after the pods were.
    pub safety: &'a dyn Safety,
}

#[derive(Debug, Clone, Default)]
pub struct Set {
    /// The revision that a pod created now is sure to get.
    pub template: Option<String>,
    /// The revision that its template returns to after a trial. One from before any node was up may not be proven.
    pub kept: Option<String>,
    /// The revisions that a node of this pool has come back on.
    pub proven: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct Pod {
    pub uid: String,
    pub revision: String,
    /// Whether it reaches its pool's revision in place.
    pub resizes: bool,
    /// Whether its claim is being deleted already, so that its disk goes with it.
    pub claim_is_going: bool,
    pub state: PodState,
    pub zone: Option<String>,
    /// Its reasons to restart, apart from its revision.
    pub requests: Vec<Reason>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PodState {
    /// The scheduler has found no place for it.
    Unschedulable,
    /// With Kubernetes' word for it, such as `CrashLoopBackOff`.
    FailingToStart(String),
    /// The server is not ready, and Kubernetes sees nothing wrong.
    Starting,
    /// The server is ready, but something else in the pod is not.
    SidecarUnready,
    Ready,
    Terminating,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// To reach this revision.
    Revision(String),
    /// A token on the cluster.
    ClusterToken(String),
    /// A token on the pod.
    PodToken(String),
    /// To forget a setting that was removed, and that the running process cannot.
    Setting(String),
    /// To advertise these addresses.
    Address(String),
    /// To load a certificate, or drop a CA, that the running process cannot. The text says which.
    Certificate(String),
    /// The certificate that it started with nears its end, which is the text. No hold delays this.
    Expiry(String),
    /// To grow the file system of its volume to this size.
    Volume(String),
    /// To start on a new, empty volume.
    Replace,
    /// To leave this Kubernetes node. Neither hold nor window delays this.
    Drain(String),
    /// Now, unchecked.
    Forced,
}

impl Reason {
    pub(crate) fn is_drain(&self) -> bool {
        matches!(self, Self::Drain(_))
    }

    /// Whether it is one node's own affair, and no change that a scout should try first.
    pub(crate) fn is_personal(&self) -> bool {
        matches!(self, Self::PodToken(_) | Self::Replace | Self::Drain(_) | Self::Forced)
    }

    pub(crate) fn awaits_window(&self) -> bool {
        !self.is_personal() && !matches!(self, Self::ClusterToken(_) | Self::Expiry(_))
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
            Self::Replace => f.write_str("replace"),
            Self::Drain(host) => write!(f, "drain:{host}"),
            Self::Forced => f.write_str("forced"),
        }
    }
}

/// All that one pass must remember for the next.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Record {
    /// These count as down until they are seen back.
    pub wave: BTreeMap<NodeId, Member>,
    /// The nodes whose pods went outside a wave. They are repaired before a roll goes on.
    pub away: Nodes,
    pub last_wave_ended: Option<SystemTime>,
    pub futile: BTreeMap<NodeId, Futile>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// The pod to be replaced. `None` if it went by itself, or is gone and not meant for the desired revision.
    pub pod_uid: Option<String>,
    pub reasons: Vec<String>,
    /// When its deletion was last ordered, or its pod found missing.
    pub since: Option<SystemTime>,
}

impl Member {
    pub(crate) fn is_drained(&self) -> bool {
        matches!(&self.reasons[..], [only] if only.starts_with(&Reason::Drain(String::new()).to_string()))
    }

    pub(crate) fn was_ordered(&self) -> bool {
        self.pod_uid.is_some() && self.since.is_some()
    }
}

/// A pod that came back from a restart with these reasons still standing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Futile {
    pub pod_uid: String,
    pub reasons: Vec<String>,
}
