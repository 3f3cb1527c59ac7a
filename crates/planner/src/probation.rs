//! Which revisions are proven. A new one must run on its first node for a while, as a server can fail minutes after it starts.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::node::Node;
use crate::view::ClusterView;
use crate::{Blocker, NO_REVISION, Pod, Timer, Timers};

/// A restart of any container begins the probation again, as does a revision that is reached in place.
fn run_of(pod: &Pod) -> String {
    format!("{}/{}/{}", pod.process(), pod.sidecar_restarts, pod.revision)
}

impl<'a> ClusterView<'a> {
    pub fn prove_revisions(&mut self) {
        let (now, policy) = (self.observed.now, &self.desired.policy);
        let (earlier, mut timers) = (std::mem::take(&mut self.record.probation), Timers::new());
        let can_spread = self.nodes.values().any(|node| self.lacks_target(node));
        for pool in &self.desired.pools {
            let stored = self.observed.sets.get(&pool.name).into_iter().flat_map(|set| &set.proven);
            let mut proven: BTreeSet<&'a str> = stored.map(String::as_str).collect();
            proven.extend(self.nodes_of(pool).any(Node::is_adopted).then_some(NO_REVISION));
            // A pool's first revision needs no probation, as there is no earlier one to fall back on.
            let is_waived = policy.probation.is_zero() || proven.is_empty() || !can_spread;
            // Any recreated pod gets a proven revision, so under a hold it stays unproven, unless a pod cannot be
            // created without it.
            let is_held = policy.hold.is_some() && !self.nodes_of(pool).any(|node| self.cannot_be_created(node));
            let own = || self.nodes_of(pool).filter(|node| !node.is_adopted());
            let running = || own().filter_map(|node| Some((node, node.live_pod()?)));
            for (node, pod) in running() {
                let earlier = earlier.get(&node.id);
                if !node.is_up() {
                    // Kept for the same pod, so that a scout which has crashed still holds the others.
                    let is_same_pod = |timer: &&Timer| timer.process.starts_with(&format!("{}/", pod.uid));
                    timers.extend(earlier.filter(is_same_pod).map(|timer| (node.id, timer.clone())));
                    continue;
                }
                let timer = Timer::resume(earlier, run_of(pod), now);
                if is_waived || timer.left_of(policy.probation, self.observed.pods_read_at).is_zero() && !is_held {
                    proven.insert(&pod.revision);
                }
                timers.insert(node.id, timer);
            }
            // The timer is kept until the revision is read back as proven, in case that write fails.
            let stored = self.observed.sets.get(&pool.name).map(|set| &set.proven);
            for (node, pod) in running() {
                if stored.is_some_and(|stored| stored.contains(&pod.revision))
                    || is_waived && proven.contains(pod.revision.as_str())
                {
                    timers.remove(&node.id);
                }
            }
            self.proven.insert(&pool.name, proven);
        }
        self.record.probation = timers;
    }

    fn lacks_target(&self, node: &Node<'_>) -> bool {
        !self.desired.leaving.contains(&node.id) && node.live_pod().is_none_or(|pod| pod.revision != node.pool.revision)
    }

    /// Whether Kubernetes has failed for a while to create its pod from the last proven template.
    fn cannot_be_created(&self, node: &Node<'_>) -> bool {
        let member = self.record.wave.get(&node.id).filter(|member| member.pod_uid.is_none() && member.since.is_some());
        node.pod.is_none() && member.is_some_and(|member| self.has_settled(member))
    }

    /// The nodes on an unproven revision that have yet to serve their probation, each with the time that is left.
    pub fn on_probation(&self) -> impl Iterator<Item = (&Node<'a>, &'a Pod, Duration)> {
        let total = self.desired.policy.probation;
        self.record.probation.iter().filter_map(move |(id, timer)| {
            let node = self.nodes.get(id)?;
            let pod = node.live_pod().filter(|pod| !self.is_proven(node.pool, &pod.revision))?;
            let left =
                if timer.process == run_of(pod) { timer.left_of(total, self.observed.pods_read_at) } else { total };
            (!total.is_zero() && (!left.is_zero() || !node.is_up())).then_some((node, pod, left))
        })
    }

    pub fn probation_blockers(&self) -> impl Iterator<Item = Blocker> {
        self.on_probation().filter_map(|(scout, pod, left)| {
            let restarts = pod.server_restarts.saturating_add(pod.sidecar_restarts);
            if pod.revision == scout.pool.revision {
                return Some(Blocker::OnProbation { pod: scout.pod_name(), left, restarts });
            }
            // The spec has changed again, and this scout is to take that change first.
            let is_awaited = self.nodes.values().any(|node| self.awaits_probation(node));
            is_awaited.then(|| Blocker::AwaitingScout { pod: scout.pod_name() })
        })
    }

    /// Whether a restart that changes the node's revision must wait. All pools wait, so that the waves stay as they were
    /// forecast. The scout itself is free to take a revert or a fix.
    pub fn awaits_probation(&self, node: &Node<'_>) -> bool {
        let is_scout = self.on_probation().any(|(scout, ..)| scout.id == node.id);
        let tries_its_target =
            |scout: &Node<'_>, pod: &Pod| scout.pool.name == node.pool.name && pod.revision == node.pool.revision;
        // This includes a pod that could be resized in place, since a restart would give it the new revision too.
        let would_change = node.live_pod().is_some_and(|pod| pod.revision != node.pool.revision);
        would_change && self.on_probation().any(|(scout, pod, _)| !is_scout || tries_its_target(scout, pod))
    }
}
