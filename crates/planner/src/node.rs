//! One node's state: its pod, whether it serves, and its reasons to restart.

use std::time::Duration;

use crate::{
    Blocker, Member, NO_REVISION, NodeId, Nodes, Observed, Pod, PodState, Pool, Reason, Restart, RestartKind, Silence,
    Warning,
};

/// A server that its cluster has dropped has no leadership to hand over, and a hung one ignores SIGTERM.
const GRACE_WHEN_OUT: Duration = Duration::from_secs(10);
/// For a forced restart of a server that does not answer. It may be healthy, so it gets time for a clean shutdown.
const GRACE_WHEN_SILENT: Duration = Duration::from_secs(60);

pub(crate) struct Node<'a> {
    pub id: NodeId,
    pub pool: &'a Pool,
    pub pod: Option<&'a Pod>,
    /// Whether its server runs and has caught up.
    pub serving: Result<(), Blocker>,
    /// Whether it has been missing from some ISR for a while, and is otherwise healthy.
    pub lags: bool,
    /// Whether it has been fenced for a while, though it answers and follows the quorum.
    pub stays_fenced: bool,
    pub silence: Option<Silence>,
    /// Its reasons to restart, without those that a restart has already failed to clear.
    pub reasons: Vec<Reason>,
}

impl<'a> Node<'a> {
    pub fn new(id: NodeId, pool: &'a Pool, is_leaving: bool, observed: &'a Observed<'a>) -> Self {
        let pod = observed.pods.get(&id);
        let mut node = Self {
            id,
            pool,
            pod,
            serving: Ok(()),
            lags: false,
            stays_fenced: false,
            silence: None,
            reasons: Vec::new(),
        };
        let name = node.pod_name();
        node.serving = match node.state() {
            None => Err(Blocker::PodMissing { pod: name }),
            Some(PodState::Terminating) => Err(Blocker::PodTerminating { pod: name }),
            Some(PodState::Unschedulable) => Err(Blocker::PodUnschedulable { pod: name }),
            Some(PodState::FailingToStart(cause)) => Err(Blocker::PodFailing { pod: name, cause: cause.clone() }),
            // It is reported as failing, but it may vote or hold replicas, so it is replaced only as a starting pod is.
            Some(PodState::Starting) => match pod.and_then(|pod| pod.crash_loop.clone()) {
                Some(cause) => Err(Blocker::PodFailing { pod: name, cause }),
                None => Err(Blocker::PodNotReady { pod: name }),
            },
            Some(PodState::Ready | PodState::SidecarUnready) => observed.safety.caught_up(id),
        };
        if let Some(pod) = node.live_pod() {
            node.silence = node.serving.is_err().then(|| observed.safety.silence(id)).flatten();
            let is_spared = pod.resizes || is_leaving && node.serving.is_ok();
            node.reasons.extend((pod.revision != pool.revision && !is_spared).then(|| node.target()));
            let applies =
                |reason: &&Reason| !is_leaving || reason.concerns_one_node() || matches!(reason, Reason::Expiry(_));
            node.reasons.extend(pod.requests.iter().filter(applies).cloned());
        }
        node
    }

    pub fn pod_name(&self) -> String {
        format!("{}-{}", self.pool.pods, self.id)
    }

    pub fn state(&self) -> Option<&'a PodState> {
        self.pod.map(|pod| &pod.state)
    }

    /// Its pod, unless that is terminating.
    pub fn live_pod(&self) -> Option<&'a Pod> {
        self.pod.filter(|pod| pod.state != PodState::Terminating)
    }

    /// Whether it still has the pod that another operator made.
    pub fn is_adopted(&self) -> bool {
        self.pod.is_some_and(|pod| pod.revision == NO_REVISION)
    }

    pub fn is_up(&self) -> bool {
        self.serving.is_ok() && self.state() == Some(&PodState::Ready)
    }

    /// Whether it takes part in the cluster, so that only a checked wave may stop it.
    pub fn is_in_service(&self) -> bool {
        self.serving.is_ok() || self.lags
    }

    pub fn target(&self) -> Reason {
        Reason::Revision(self.pool.revision.clone())
    }

    pub fn is_expiring(&self) -> bool {
        self.reasons.iter().any(|reason| matches!(reason, Reason::Expiry(_)))
    }

    pub fn drain(&self) -> Option<&Reason> {
        self.reasons.iter().find(|reason| reason.is_drain())
    }

    pub fn loses_disk(&self) -> bool {
        self.reasons.contains(&Reason::Replace)
    }

    pub fn pvc_is_being_deleted(&self) -> bool {
        self.pod.is_some_and(|pod| pod.pvc_is_being_deleted)
    }

    /// Whether its volume is to be replaced, and its PVC is not being deleted yet.
    pub fn awaits_erasure(&self) -> bool {
        self.loses_disk() && !self.pvc_is_being_deleted()
    }

    /// Always `Ok` for a node that keeps its disk. Before a PVC is deleted, nodes whose PVCs are already being deleted
    /// count as gone.
    pub fn can_lose_disk(&self, observed: &Observed<'_>, gone: &Nodes) -> Result<(), Blocker> {
        if !self.loses_disk() {
            return Ok(());
        }
        let losing_disks = observed.pods.iter().filter(|(_, pod)| pod.pvc_is_being_deleted && self.awaits_erasure());
        observed.safety.can_erase(self.id, &losing_disks.map(|(id, _)| id).chain(gone).copied().collect())
    }

    /// Whether its pod may go while `gone` are down.
    pub fn can_go(&self, observed: &Observed<'_>, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        self.can_lose_disk(observed, gone)?;
        observed.safety.can_spare(self.id, gone)
    }

    pub fn is_outdated(&self) -> bool {
        self.reasons.contains(&self.target())
    }

    pub fn restart(&self, kind: RestartKind, warnings: Vec<Warning>) -> Option<Restart> {
        Some(Restart {
            node: self.id,
            pod_uid: self.live_pod()?.uid.clone(),
            kind,
            reasons: self.reasons.clone(),
            warnings,
            grace: self.grace(kind),
        })
    }

    fn grace(&self, kind: RestartKind) -> Option<Duration> {
        match self.silence? {
            Silence::PartlyOut | Silence::Out => Some(GRACE_WHEN_OUT),
            Silence::Unconfirmed => (kind == RestartKind::Forced).then_some(GRACE_WHEN_SILENT),
        }
    }

    pub fn is_replaced(&self, member: &Member) -> bool {
        self.pod.is_some_and(|pod| Some(&pod.uid) != member.pod_uid.as_ref())
    }
}
