//! The waves that a change would take, found by planning each one as if those before it were back.

use std::time::Duration;

use crate::{
    Blocker, Desired, NodeId, Nodes, Observed, Pod, PodState, Policy, Pool, Record, Restart, Safety, Set, Silence,
    Warning, plan,
};

/// The limit on waves times nodes, since planning each wave looks at every node.
const MOST_WORK: usize = 200_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Forecast {
    pub waves: Vec<Vec<Restart>>,
    /// What the first wave waits for, and what would keep the last nodes from restarting.
    pub blockers: Vec<Blocker>,
    /// How long the waves would wait, in all, for new revisions to pass their probation.
    pub probation: Duration,
    /// Whether more waves follow than were worked out.
    pub is_cut: bool,
}

pub fn forecast(desired: &Desired, observed: &Observed<'_>) -> Forecast {
    let policy =
        Policy { hold: None, is_held_by_user: false, window: None, probation: Duration::ZERO, ..desired.policy };
    let unhindered = Desired { policy, ..desired.clone() };
    let (mut pods, mut back, mut forecast) = (observed.pods.clone(), Nodes::new(), Forecast::default());
    for pool in &desired.pools {
        for id in pool.nodes.clone().filter(|id| !observed.pods.contains_key(id) && !observed.used.contains(id)) {
            pods.insert(id, newcomer(pool, observed));
            back.insert(id);
        }
        // A drain would bring the pod back on its old revision. The forecast is about its restart for the new one.
        for (_, pod) in pods.range_mut(pool.nodes.clone()).filter(|(_, pod)| pod.revision != pool.revision) {
            pod.requests.retain(|reason| !reason.is_drain());
        }
    }
    let set = |pool: &Pool| {
        let proven = observed.sets.get(&pool.name).map(|set| set.proven.clone()).unwrap_or_default();
        (
            pool.name.clone(),
            Set {
                template: Some(pool.revision.clone()),
                kept: Some(pool.revision.clone()),
                proven,
                lacks_config: false,
            },
        )
    };
    let now = plan(desired, observed);
    let left = now.blockers.iter().filter_map(|blocker| match blocker {
        Blocker::OnProbation { left, .. } => Some(*left),
        _ => None,
    });
    forecast.probation = left.max().unwrap_or_default();
    // A probation that has begun is counted above, and a pool's first revision has none.
    let needs_scout = |pool: &&Pool| {
        let has_begun =
            |(id, pod): (&NodeId, &Pod)| pod.revision == pool.revision && now.record.probation.contains_key(id);
        now.sets.get(&pool.name).is_some_and(|set| !set.proven.is_empty() && !set.proven.contains(&pool.revision))
            && !observed.pods.range(pool.nodes.clone()).any(has_begun)
    };
    let mut unscouted: Vec<&Pool> = desired.pools.iter().filter(needs_scout).collect();
    loop {
        let later = observed.safety.once_restarted(&back);
        let plan = plan(
            &unhindered,
            &Observed {
                sets: desired.pools.iter().map(set).collect(),
                pods: pods.clone(),
                used: observed.used.clone(),
                evictions_closed: true,
                record: Record {
                    wave: Default::default(),
                    away: Nodes::new(),
                    last_wave_ended: None,
                    ..observed.record.clone()
                },
                safety: &Returned { safety: later.as_deref().unwrap_or(observed.safety), back: &back },
                ..*observed
            },
        );
        forecast.is_cut = !plan.restarts.is_empty() && forecast.waves.len() * pods.len() >= MOST_WORK;
        if plan.restarts.is_empty() || forecast.is_cut {
            let reasons = || forecast.waves.iter().flatten().flat_map(|restart| &restart.reasons);
            let reasons: Vec<_> = reasons().chain(plan.pending.values().flatten()).collect();
            let hold = desired.policy.hold.clone().filter(|_| reasons.iter().any(|reason| !reason.is_drain()));
            let window = desired.policy.window.clone().filter(|_| reasons.iter().any(|reason| reason.awaits_window()));
            let obstacles = plan.blockers.into_iter().filter(|_| !plan.pending.is_empty() && !forecast.is_cut);
            forecast.blockers = hold.into_iter().chain(window).chain(obstacles).collect();
            return forecast;
        }
        for Restart { node, .. } in &plan.restarts {
            let pool = desired.pools.iter().find(|pool| pool.nodes.contains(node));
            if let Some((pod, pool)) = pods.get_mut(node).zip(pool) {
                pod.requests.clear();
                (pod.uid, pod.state, pod.pvc_is_being_deleted) = (format!("after {}", pod.uid), PodState::Ready, false);
                pod.revision.clone_from(&pool.revision);
            }
            back.insert(*node);
        }
        let is_scouted = |pool: &mut &Pool| plan.restarts.iter().any(|restart| pool.nodes.contains(&restart.node));
        let can_spread = |pool: &Pool| {
            let mut staying = pods.range(pool.nodes.clone()).filter(|(id, _)| !desired.leaving.contains(id));
            staying.any(|(_, pod)| pod.revision != pool.revision)
        };
        if unscouted.extract_if(.., is_scouted).count() > 0 && desired.pools.iter().any(can_spread) {
            forecast.probation = forecast.probation.saturating_add(desired.policy.probation);
        }
        forecast.waves.push(plan.restarts);
    }
}

/// The pod of a node that the change adds. It starts on the proven revision, even if that is about to be replaced.
fn newcomer(pool: &Pool, observed: &Observed<'_>) -> Pod {
    let is_proven = observed.pods.range(pool.nodes.clone()).any(|(_, pod)| pod.revision == pool.revision);
    let kept = observed.sets.get(&pool.name).and_then(|set| set.template.clone()).filter(|_| !is_proven);
    Pod {
        uid: String::new(),
        revision: kept.unwrap_or_else(|| pool.revision.clone()),
        server_restarts: 0,
        sidecar_restarts: 0,
        crash_loop: None,
        resizes: observed.pods.range(pool.nodes.clone()).any(|(_, pod)| pod.resizes),
        pvc_is_being_deleted: false,
        state: PodState::Ready,
        zone: None,
        requests: Vec::new(),
    }
}

/// The cluster as it was observed, except that the nodes in `back` have caught up.
struct Returned<'a> {
    safety: &'a dyn Safety,
    back: &'a Nodes,
}

impl Safety for Returned<'_> {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        if self.back.contains(&node) { Ok(()) } else { self.safety.caught_up(node) }
    }

    fn leader(&self) -> Option<NodeId> {
        self.safety.leader()
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        self.safety.can_spare(node, gone)
    }

    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        self.safety.can_erase(node, gone)
    }

    fn depends_on(&self, node: NodeId, gone: &Nodes) -> bool {
        self.safety.depends_on(node, gone)
    }

    fn silence(&self, node: NodeId) -> Option<Silence> {
        self.safety.silence(node).filter(|_| !self.back.contains(&node))
    }
}
