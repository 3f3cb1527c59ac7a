//! The state of all nodes, and the record of the wave that is under way.

use std::collections::{BTreeMap, BTreeSet};

use crate::node::Node;
use crate::{
    Blocker, Desired, IneffectiveRestart, Member, NO_REVISION, NodeId, Nodes, Observed, PodState, Pool, Reason, Record,
    Restart, SETTLING_TIME,
};

pub(crate) struct ClusterView<'a> {
    pub desired: &'a Desired,
    pub observed: &'a Observed<'a>,
    pub nodes: BTreeMap<NodeId, Node<'a>>,
    pub record: Record,
    pub proven: BTreeMap<&'a str, BTreeSet<&'a str>>,
    pub returned: Nodes,
}

impl<'a> ClusterView<'a> {
    pub fn new(desired: &'a Desired, observed: &'a Observed<'a>) -> Self {
        let node = |id, pool| (id, Node::new(id, pool, desired.leaving.contains(&id), observed));
        let nodes = desired.pools.iter().flat_map(|pool| pool.nodes.clone().map(move |id| node(id, pool)));
        let mut view = Self {
            desired,
            observed,
            nodes: nodes.collect(),
            record: observed.record.clone(),
            proven: BTreeMap::new(),
            returned: Nodes::new(),
        };
        view.prove_revisions();
        view.note_lagging_brokers();
        view.note_hung_servers();
        view.forget_revisions_that_were_not_offered();
        view.set_aside_ineffective_reasons();
        view.release_the_returned();
        view.give_up_on_dead_machines();
        view.follow_the_absent();
        view
    }

    pub fn nodes_of(&self, pool: &Pool) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.range(pool.nodes.clone()).map(|(_, node)| node)
    }

    pub fn is_proven(&self, pool: &Pool, revision: &str) -> bool {
        self.proven.get(pool.name.as_str()).is_some_and(|proven| proven.contains(revision))
    }

    pub fn has_proven(&self, pool: &Pool) -> bool {
        self.proven.get(pool.name.as_str()).is_some_and(|proven| !proven.is_empty())
    }

    /// Whether a pod that is recreated outside a trial gets a proven revision.
    pub fn keeps_proven(&self, pool: &Pool) -> bool {
        let kept = self.observed.sets.get(&pool.name).and_then(|set| set.kept.as_ref());
        kept.into_iter().chain([&pool.revision]).any(|revision| self.is_proven(pool, revision))
    }

    /// Whether only adopted pods have proven themselves, so that there is no template to fall back on.
    pub fn has_proven_only_adopted_pods(&self, pool: &Pool) -> bool {
        self.proven.get(pool.name.as_str()).is_some_and(|proven| proven.iter().eq([&NO_REVISION]))
    }

    pub fn lacks_config(&self, pool: &Pool) -> bool {
        self.observed.sets.get(&pool.name).is_some_and(|set| set.lacks_config)
    }

    /// Whether the pool has nothing to lose: no node of it has ever been seen up, and none might be.
    pub fn has_never_run(&self, pool: &Pool) -> bool {
        !self.has_proven(pool) && !self.nodes_of(pool).any(|node| node.state() == Some(&PodState::Ready))
    }

    pub fn down(&self) -> Nodes {
        let not_serving = self.nodes.values().filter(|node| node.serving.is_err()).map(|node| node.id);
        not_serving.chain(self.record.wave.keys().copied()).collect()
    }

    /// The nodes that a safety check counts as gone. A broker that only lags counts wherever it is still in the ISR.
    pub fn gone(&self) -> Nodes {
        let out = self.nodes.values().filter(|node| !node.is_in_service()).map(|node| node.id);
        out.chain(self.record.wave.keys().copied()).collect()
    }

    /// Why planned restarts must wait.
    pub fn hold(&self) -> Option<Blocker> {
        let away = self.record.away.iter().filter_map(|id| self.nodes.get(id)).find(|node| !node.lags);
        Blocker::firmest([
            self.desired.policy.hold.clone(),
            away.map(|node| Blocker::Repairing { pod: node.pod_name() }),
        ])
    }

    /// Whether the node was chosen for a wave, and its pod has yet to be deleted.
    pub fn is_undeleted(&self, node: &Node<'_>) -> bool {
        self.record.wave.get(&node.id).is_some_and(|member| node.live_pod().is_some() && !node.is_replaced(member))
    }

    pub fn has_settled(&self, member: &Member) -> bool {
        member.since.is_none_or(|since| since + SETTLING_TIME <= self.observed.now)
    }

    /// The pool's other nodes that could be trying the desired revision: those that have it and are not up, and those
    /// whose next pods would get it from the template.
    pub fn rival_scouts(&self, scout: &Node<'_>) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_of(scout.pool).filter(|node| node.id != scout.id).filter(|node| match node.live_pod() {
            Some(pod) => pod.revision == node.pool.revision && !node.is_up() || self.is_undeleted(node),
            None => true,
        })
    }

    /// The reasons that a restart of the node has failed to clear.
    pub fn ineffective_reasons(&self, node: &Node<'_>) -> &[String] {
        self.record.ineffective.get(&node.id).map_or(&[], |ineffective| &ineffective.reasons)
    }

    pub fn waiting_for(&self) -> Vec<Blocker> {
        let not_up = self.nodes.values().filter(|node| !node.is_up());
        let not_up = not_up
            .map(|node| node.serving.clone().err().unwrap_or_else(|| Blocker::PodNotReady { pod: node.pod_name() }));
        let ineffective = self.record.ineffective.iter().filter_map(|(id, ineffective)| {
            let node = self.nodes.get(id)?;
            Some(match self.is_surely_ineffective(node, ineffective) {
                true => Blocker::RestartIneffective { pod: node.pod_name() },
                false => Blocker::VerifyingRestart { pod: node.pod_name() },
            })
        });
        self.unresponsive().chain(not_up).chain(ineffective).chain(self.probation_blockers()).collect()
    }

    /// A pod's revision is known at once. Other reasons are read from PVCs, Kubernetes nodes and servers, which can
    /// take a while to show what the restart has changed.
    fn is_surely_ineffective(&self, node: &Node<'_>, ineffective: &IneffectiveRestart) -> bool {
        ineffective.reasons.contains(&node.target().to_string())
            || ineffective.since.is_some_and(|since| since + SETTLING_TIME <= self.observed.now)
    }

    /// An old write of the StatefulSet can land late, and put the old template back just before a pod is recreated. That pod was
    /// never offered the new revision, so its restart did not fail, and it restarts again.
    fn forget_revisions_that_were_not_offered(&mut self) {
        for (id, member) in &mut self.record.wave {
            let Some(node) = self.nodes.get(id).filter(|node| node.is_outdated() && node.is_replaced(member)) else {
                continue;
            };
            let template = self.observed.sets.get(&node.pool.name).and_then(|set| set.template.as_ref());
            if template != Some(&node.pool.revision) && !self.record.ineffective.contains_key(id) {
                member.reasons.retain(|reason| *reason != node.target().to_string());
            }
        }
    }

    fn set_aside_ineffective_reasons(&mut self) {
        let earlier = std::mem::take(&mut self.record.ineffective);
        for node in self.nodes.values_mut() {
            let Some(pod) = node.pod else { continue };
            let restarted = |member: &&Member| member.was_ordered() && node.is_replaced(member);
            let just_tried = self.record.wave.get(&node.id).filter(restarted).map(|member| &member.reasons);
            let earlier = earlier.get(&node.id).filter(|ineffective| ineffective.pod_uid == pod.uid);
            let tried_earlier = earlier.map(|ineffective| &ineffective.reasons);
            let tried: Vec<&String> = just_tried.into_iter().chain(tried_earlier).flatten().collect();
            let (ineffective, open): (Vec<_>, Vec<_>) =
                node.reasons.drain(..).partition(|reason| !reason.can_recur() && tried.contains(&&reason.to_string()));
            node.reasons = open;
            // A node's settings can be read only while it answers, so while it is down its earlier reasons are kept.
            let is_confirmed = earlier.is_some_and(|ineffective| ineffective.since.is_some());
            let unknown =
                tried_earlier.filter(|_| is_confirmed && node.serving.is_err()).into_iter().flatten().cloned();
            let reasons: BTreeSet<String> = ineffective.iter().map(Reason::to_string).chain(unknown).collect();
            if !reasons.is_empty() {
                let has_started = node.serving.is_ok() || matches!(pod.state, PodState::FailingToStart(_));
                let since =
                    earlier.and_then(|ineffective| ineffective.since).or(has_started.then_some(self.observed.now));
                let reasons = reasons.into_iter().collect();
                self.record
                    .ineffective
                    .insert(node.id, IneffectiveRestart { pod_uid: pod.uid.clone(), reasons, since });
            }
        }
    }

    fn release_the_returned(&mut self) {
        self.record.wave.retain(|id, member| {
            let Some(node) = self.nodes.get(id) else {
                return false;
            };
            let back = node.is_replaced(member) && node.is_up();
            self.returned.extend(back.then_some(*id));
            !back
        });
        if !self.returned.is_empty() {
            self.record.last_wave_ended = Some(self.observed.now);
        }
    }

    /// Notes who was evicted or deleted by someone else, and who of those is back.
    fn follow_the_absent(&mut self) {
        let earlier = std::mem::take(&mut self.record.away);
        let staying = self.nodes.values().filter(|node| !self.desired.leaving.contains(&node.id));
        for node in staying.filter(|node| !self.record.wave.contains_key(&node.id)) {
            let has_gone = node.live_pod().is_none() && self.observed.used.contains(&node.id);
            if has_gone || earlier.contains(&node.id) {
                let list = if node.serving.is_ok() { &mut self.returned } else { &mut self.record.away };
                list.insert(node.id);
            }
        }
    }

    /// Takes nodes that were not chosen again out of the wave, once no earlier deletion of their pods can still land.
    pub fn withdraw_all_but(&mut self, restarts: &[Restart]) {
        let unwanted = self
            .nodes
            .values()
            .filter(|node| self.is_undeleted(node) && !restarts.iter().any(|restart| restart.node == node.id));
        let settled: Nodes = unwanted
            .map(|node| node.id)
            .filter(|id| self.record.wave.get(id).is_some_and(|member| self.has_settled(member)))
            .collect();
        self.record.wave.retain(|id, _| !settled.contains(id));
    }
}
