//! Planned restarts: a scout, then a zone at a time, and the leader last.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::node::Node;
use crate::view::ClusterView;
use crate::{Blocker, Nodes, Pool, Reason, Restart, RestartKind, Warning};

pub(crate) type Choice = (Vec<Restart>, Vec<Blocker>);

/// Checks again the members of the recorded wave whose pods are still there.
pub(crate) fn resume(view: &ClusterView<'_>, repairs: &[Restart]) -> Choice {
    let mut wave = Wave::new(view, RestartKind::Planned);
    wave.gone.extend(repairs.iter().map(|restart| restart.node));
    for (id, member) in &view.record.wave {
        let Some(node) = view.nodes.get(id).filter(|node| view.is_undeleted(node) && !member.is_drained()) else {
            continue;
        };
        // The node was chosen for one revision. If the spec has changed since, the wave must be chosen anew.
        let same_change = !node.is_outdated() || member.reasons.contains(&node.target().to_string());
        let repaired = repairs.iter().any(|restart| restart.node == *id);
        let may_lead = !wave.leads(node) || node.lags || view.record.wave.len() == 1 && others_are_done(view, node);
        if same_change && may_lead && !repaired && is_candidate(view, node) {
            match halt(view) {
                Some(halt) => wave.blockers.push(halt),
                None => _ = wave.try_add(node),
            }
        }
    }
    (wave.restarts, wave.blockers)
}

pub(crate) fn next(view: &ClusterView<'_>) -> Choice {
    // A broker that came back and lags may never complete its wave, so its own next restart does not wait for that.
    let is_stuck = |node: &Node<'_>| node.lags && !view.is_undeleted(node);
    let is_on_its_way = view.record.wave.keys().filter_map(|id| view.nodes.get(id)).any(|node| !is_stuck(node));
    if is_on_its_way || view.nodes.values().flat_map(|node| &node.reasons).all(Reason::is_drain) {
        return Choice::default();
    }
    let window = view.desired.policy.window.clone().filter(|_| !view.nodes.values().any(|node| is_due(view, node)));
    if let Some(pause) = halt(view).or(window).or_else(|| is_soaking(view).then_some(Blocker::Soaking)) {
        return (Vec::new(), vec![pause]);
    }
    let mut wave = Wave::new(view, RestartKind::Planned);
    // A restart often cures a lagging broker, and its peers cannot be spared until it is cured. So it goes first, alone.
    let (lagging, candidates): (Vec<_>, Vec<_>) =
        view.nodes.values().filter(|node| is_candidate(view, node)).partition(|node| node.lags);
    if lagging.into_iter().any(|node| wave.try_add(node)) || !view.record.wave.is_empty() {
        return wave.into_choice();
    }
    let (leader, rest): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|node| wave.leads(node));
    wave.fill(rest, !has_a_scout_returned(view, &wave));
    if let Some(leader) = leader.first().filter(|leader| others_are_done(view, leader)) {
        wave.try_add(leader);
    }
    wave.into_choice()
}

fn halt(view: &ClusterView<'_>) -> Option<Blocker> {
    // A node can look healthy after its restart and fail a minute later. The change must not spread while any pod
    // fails.
    let failing = || {
        let mut blockers = view.nodes.values().filter_map(|node| node.serving.as_ref().err());
        blockers.find(|blocker| matches!(blocker, Blocker::PodFailing { .. })).cloned()
    };
    view.hold().filter(|_| !overrules_hold(view)).or_else(failing)
}

/// A node whose certificate has expired is cut off from the cluster, so it restarts even while a hold stops the others.
fn overrules_hold(view: &ClusterView<'_>) -> bool {
    view.hold().as_ref().is_some_and(Blocker::yields_to_expiry) && view.nodes.values().any(Node::is_expiring)
}

fn is_due(view: &ClusterView<'_>, node: &Node<'_>) -> bool {
    let is_timely = |reason: &Reason| !reason.awaits_window() || view.desired.policy.window.is_none();
    node.is_expiring()
        || node.reasons.iter().any(|reason| !reason.is_drain() && is_timely(reason)) && !overrules_hold(view)
}

fn is_soaking(view: &ClusterView<'_>) -> bool {
    let soak = view.desired.policy.soak;
    let ended = view.record.last_wave_ended.filter(|_| !soak.is_zero());
    ended.is_some_and(|ended| ended.checked_add(soak).is_none_or(|over| view.observed.now < over))
}

fn is_candidate(view: &ClusterView<'_>, node: &Node<'_>) -> bool {
    is_due(view, node) && node.is_in_service() && !view.awaits_probation(node)
}

fn others_are_done(view: &ClusterView<'_>, leader: &Node<'_>) -> bool {
    let can_follow_leader = |node: &Node<'_>| {
        leader.pvc_is_being_deleted() && node.awaits_erasure() || !leader.is_outdated() && view.awaits_probation(node)
    };
    let is_done = |node: &Node<'_>| (!is_due(view, node) || can_follow_leader(node)) && node.live_pod().is_some();
    view.nodes.values().all(|node| node.id == leader.id || is_done(node))
}

/// Whether a pool is part-way through a change, even if the rest of it cannot go now.
fn has_a_scout_returned(view: &ClusterView<'_>, wave: &Wave<'_>) -> bool {
    view.nodes.values().any(|node| !node.reasons.is_empty() && wave.is_scouted(node.pool))
}

/// The zone with the fewest left comes first, so that one which was begun is finished.
fn by_zone<'a>(brokers: Vec<&'a Node<'a>>) -> Vec<Vec<&'a Node<'a>>> {
    let mut zones: BTreeMap<Option<&String>, Vec<&Node<'_>>> = BTreeMap::new();
    for broker in brokers {
        zones.entry(broker.pod.and_then(|pod| pod.zone.as_ref())).or_default().push(broker);
    }
    let mut zones: Vec<_> = zones.into_iter().collect();
    zones.sort_by_key(|(zone, brokers)| (Reverse(zone.is_some()), brokers.len()));
    zones.into_iter().map(|(_, brokers)| brokers).collect()
}

pub(crate) struct Wave<'a> {
    view: &'a ClusterView<'a>,
    kind: RestartKind,
    scouted: BTreeSet<&'a str>,
    gone: Nodes,
    restarts: Vec<Restart>,
    blockers: Vec<Blocker>,
}

impl<'a> Wave<'a> {
    pub fn new(view: &'a ClusterView<'a>, kind: RestartKind) -> Self {
        let has_the_change = |node: &&Node<'_>| {
            let current = node.pod.is_some_and(|pod| pod.revision == node.pool.revision);
            node.is_up() && current && node.reasons.iter().all(Reason::concerns_one_node)
        };
        let scouted = view.nodes.values().filter(has_the_change).map(|node| node.pool.name.as_str()).collect();
        Self { view, kind, scouted, gone: view.gone(), restarts: Vec::new(), blockers: Vec::new() }
    }

    fn is_scouted(&self, pool: &Pool) -> bool {
        self.scouted.contains(pool.name.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.restarts.is_empty()
    }

    /// Adds one zone's brokers and at most one follower controller. A change's first scout is a broker if possible, so
    /// that its pool can go zone by zone from the next wave on.
    pub fn fill(&mut self, candidates: Vec<&'a Node<'a>>, scouting: bool) {
        let (followers, brokers): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|node| node.pool.votes);
        let limit = if scouting { 1 } else { self.view.desired.policy.max_parallel };
        for zone in by_zone(brokers) {
            for broker in zone {
                if self.restarts.len() < limit {
                    self.try_add(broker);
                }
            }
            if !self.is_empty() {
                break;
            }
        }
        if !scouting || self.is_empty() {
            followers.into_iter().find(|follower| self.try_add(follower));
        }
    }

    /// Blockers are reported only if no node could be added. Otherwise the rolling restart is making progress.
    pub fn into_choice(self) -> Choice {
        let blockers = if self.is_empty() { self.blockers } else { Vec::new() };
        (self.restarts, blockers)
    }

    pub fn leads(&self, node: &Node<'_>) -> bool {
        self.view.observed.safety.leader() == Some(node.id)
    }

    pub fn try_add(&mut self, node: &Node<'_>) -> bool {
        if node.loses_disk() && self.restarts.iter().any(Restart::erases) {
            return false;
        }
        let is_scout = match self.kind {
            RestartKind::Planned => !self.is_scouted(node.pool),
            _ => !self.view.keeps_proven(node.pool),
        };
        if is_scout && self.restarts.iter().any(|restart| node.pool.nodes.contains(&restart.node)) {
            return false;
        }
        if is_scout && self.kind == RestartKind::Planned {
            // If the scout's restart was ineffective, the others wait. Otherwise each would be restarted in vain in
            // turn.
            let target = node.target().to_string();
            let ineffective = self
                .view
                .nodes_of(node.pool)
                .find(|other| other.id != node.id && self.view.ineffective_reasons(other).contains(&target));
            // This includes a pod that could be resized in place, since a restart would give it the new revision too.
            let would_try =
                !self.view.is_proven(node.pool, &node.pool.revision) && node.live_pod().is_some_and(|pod| pod.resizes);
            if let Some(rival) =
                self.view.rival_scouts(node).next().or(ineffective).filter(|_| node.is_outdated() || would_try)
            {
                self.blockers.push(Blocker::AwaitingScout { pod: rival.pod_name() });
                return false;
            }
        }
        let stops_the_quorum = |warning: &Warning| matches!(warning, Warning::SmallQuorum { .. });
        match node.can_go(self.view.observed, &self.gone) {
            // This restart takes the quorum down, and the others in the wave need it for their controlled shutdown.
            Ok(warnings) if warnings.iter().any(stops_the_quorum) && !self.restarts.is_empty() => false,
            Ok(warnings) => {
                self.gone.insert(node.id);
                self.restarts.extend(node.restart(self.kind, warnings));
                true
            }
            Err(blocker) => {
                self.blockers.push(blocker);
                false
            }
        }
    }
}
