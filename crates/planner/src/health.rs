//! Servers that run but are unhealthy: a broker that stays out of an ISR or stays fenced, and a server that hangs.

use std::time::Duration;

use crate::node::Node;
use crate::view::ClusterView;
use crate::{Blocker, Member, NodeId, Nodes, PodState, Reason, Silence, Timer};

/// Twice the default `replica.lag.time.max.ms`. By then Kafka has dropped a broker from every ISR that it cannot follow,
/// so the ISRs that still list it can be believed.
pub const LAGGING_AFTER: Duration = Duration::from_secs(60);

/// Counted from when the cluster has dropped the node. It outlasts a garbage collection, and is short enough to restart
/// a node within two minutes of its hanging.
pub const HUNG_AFTER: Duration = Duration::from_secs(30);

/// Far beyond the grace period of a hung pod, and the time that a working kubelet needs to remove it.
const DEAD_AFTER: Duration = Duration::from_secs(120);

impl ClusterView<'_> {
    pub fn note_lagging_brokers(&mut self) {
        let (earlier, now) = (std::mem::take(&mut self.record.lagging), self.observed.now);
        for node in self.nodes.values_mut().filter(|node| node.serving.is_err()) {
            let Some(process) = node.live_pod().map(|pod| pod.process()) else { continue };
            let (is_fenced, since_fenced) =
                (matches!(node.serving, Err(Blocker::BrokerFenced { .. })), format!("{process}/fenced"));
            // One failed observation does not restart the timer. Being fenced for the first time does.
            let earlier = earlier.get(&node.id).filter(|timer| [&process, &since_fenced].contains(&&timer.process));
            let process = if is_fenced { since_fenced } else { earlier.map_or(process, |timer| timer.process.clone()) };
            if node.is_only_behind() || is_fenced || earlier.is_some() {
                let timer = Timer::resume(earlier, process, now);
                let has_lasted = timer.left_of(LAGGING_AFTER, now).is_zero();
                (node.lags, node.stays_fenced) = (node.is_only_behind() && has_lasted, is_fenced && has_lasted);
                self.record.lagging.insert(node.id, timer);
            }
        }
    }

    pub fn note_hung_servers(&mut self) {
        let (served, now) = (std::mem::take(&mut self.record.served), self.observed.now);
        let earlier = std::mem::take(&mut self.record.unresponsive);
        for node in self.nodes.values_mut() {
            let Some(process) = node.live_pod().map(|pod| pod.process()) else { continue };
            // A process that has never served may be recovering its log, however long that takes.
            if node.serving.is_err() && !node.is_only_behind() && !served.contains(&process) {
                continue;
            }
            self.record.served.insert(process.clone());
            let is_crashing = matches!(node.state(), Some(PodState::FailingToStart(_)));
            if node.has_dropped_out() && !is_crashing && self.observed.safety.is_unresponsive(node.id) {
                let timer = Timer::resume(earlier.get(&node.id), process, now);
                // A request for a restart skips the wait. A cluster-wide one does not for an outdated pod, which may
                // only have been silent for a moment: it would come back on its old revision, and need a second
                // restart.
                let is_asked = node.reasons.iter().any(|it| {
                    matches!(it, Reason::PodToken(_)) || matches!(it, Reason::ClusterToken(_)) && !node.is_outdated()
                });
                node.reasons.extend((is_asked || timer.left_of(HUNG_AFTER, now).is_zero()).then_some(Reason::Hung));
                self.record.unresponsive.insert(node.id, timer);
            }
        }
    }

    /// A hung pod that stays terminating is on a dead machine. It still counts as down, but the wave stops waiting for
    /// it.
    pub fn give_up_on_dead_machines(&mut self) {
        let is_dead = |(id, member): &(&NodeId, &Member)| {
            let stays = |node: &Node<'_>| node.state() == Some(&PodState::Terminating) && !node.is_replaced(member);
            member.has_reason(&Reason::Hung)
                && member.since.is_some_and(|since| since + DEAD_AFTER <= self.observed.now)
                && self.nodes.get(id).is_some_and(stays)
        };
        let dead: Nodes = self.record.wave.iter().filter(is_dead).map(|(id, _)| *id).collect();
        self.record.wave.retain(|id, _| !dead.contains(id));
        self.record.away.extend(dead);
    }

    /// A blocker for each node that will count as hung unless it answers soon.
    pub fn unresponsive(&self) -> impl Iterator<Item = Blocker> {
        let nodes = self.record.unresponsive.keys().filter_map(|id| self.nodes.get(id));
        nodes.map(|node| Blocker::Unresponsive { pod: node.pod_name() })
    }
}

impl Node<'_> {
    /// Whether it answers, is unfenced and follows the quorum, and only an ISR lacks it.
    fn is_only_behind(&self) -> bool {
        matches!(self.serving, Err(Blocker::ReplicaBehind { .. }))
    }

    pub fn has_dropped_out(&self) -> bool {
        matches!(self.silence, Some(Silence::PartlyOut | Silence::Out))
    }
}
