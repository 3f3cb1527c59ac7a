//! From the chosen restarts to a plan: what is recorded, what templates hold, and what is deleted now.

use std::collections::{BTreeMap, BTreeSet};

use crate::node::Node;
use crate::view::ClusterView;
use crate::{
    Blocker, Member, Nodes, Plan, PodState, Pool, Reason, Restart, RestartKind, SetPlan, Silence, Template, drain,
};

impl ClusterView<'_> {
    pub fn into_plan(mut self, chosen: Vec<Restart>, mut all_blockers: Vec<Blocker>) -> Plan {
        let mut on_trial: Nodes =
            chosen.iter().filter(|restart| self.takes_target(restart)).map(|restart| restart.node).collect();
        let mut restarts = Vec::new();
        for restart in chosen {
            let Some(node) = self.nodes.get(&restart.node) else {
                continue;
            };
            let set = self.observed.sets.get(&node.pool.name);
            let (template, kept) = (set.and_then(|set| set.template.as_ref()), set.and_then(|set| set.kept.as_ref()));
            // The pod is deleted only once the StatefulSet has the right template. Otherwise it would come back
            // unchanged, or on an unproven revision that it was not chosen to try.
            let has_template = match template {
                Some(template) if !self.takes_target(&restart) => {
                    self.is_proven(node.pool, template) || kept == Some(template)
                }
                _ => template == Some(&node.pool.revision),
            };
            // An eviction could invalidate the safety check of this restart, so the PDB must allow none first.
            let runs = matches!(node.state(), Some(PodState::Ready | PodState::SidecarUnready));
            let takes_part = runs && node.silence != Some(Silence::Out);
            let was_checked = restart.kind != RestartKind::Forced && (takes_part || restart.erases());
            let may_meet_eviction = was_checked && !self.observed.evictions_closed;
            all_blockers.extend(may_meet_eviction.then_some(Blocker::EvictionsOpen));
            let due = has_template && !may_meet_eviction;
            let earlier = self
                .record
                .wave
                .get(&node.id)
                .filter(|member| !node.is_replaced(member))
                .and_then(|member| member.since);
            let member = Member {
                pod_uid: Some(restart.pod_uid.clone()),
                reasons: match restart.kind {
                    RestartKind::Drain => node.drain().iter().map(ToString::to_string).collect(),
                    _ if !self.takes_target(&restart) => {
                        let cleared = node.reasons.iter().filter(|reason| **reason != node.target());
                        cleared.map(Reason::to_string).collect()
                    }
                    _ => self.reasons_to_record(node),
                },
                since: if due { Some(self.observed.now) } else { earlier },
            };
            self.record.wave.insert(node.id, member);
            self.record.away.remove(&node.id);
            restarts.extend(due.then_some(restart));
        }
        on_trial.extend(self.nodes.values().filter(|node| self.awaits_its_target(node)).map(|node| node.id));
        let sets = self.desired.pools.iter().map(|pool| (pool.name.clone(), self.plan_set(pool, &on_trial))).collect();
        self.forget_revisions_not_on_offer(&sets);

        let (mut blockers, mut seen) = (all_blockers, BTreeSet::new());
        blockers.retain(|blocker| seen.insert(blocker.clone()));
        Plan {
            sets,
            pending: self
                .nodes
                .values()
                .filter(|node| !node.reasons.is_empty())
                .map(|node| (node.id, node.reasons.clone()))
                .collect(),
            down: self.down(),
            lagging: self
                .nodes
                .values()
                .filter(|node| node.lags && !self.is_undeleted(node))
                .map(|node| node.id)
                .collect(),
            evictable: drain::evictable(&self),
            record: self.record,
            returned: self.returned,
            restarts,
            blockers,
        }
    }

    /// Whether the new pod gets the desired revision, proven or not.
    fn takes_target(&self, restart: &Restart) -> bool {
        match restart.kind {
            RestartKind::Planned | RestartKind::Repair => true,
            RestartKind::Drain | RestartKind::Recovery => false,
            RestartKind::Forced => self.nodes.get(&restart.node).is_some_and(|node| !self.lacks_config(node.pool)),
        }
    }

    /// Includes the reasons that an earlier restart failed to clear, since this one tries them again. An unproven
    /// revision is included even if the pod has it, so that the template offers it to the new pod.
    fn reasons_to_record(&self, node: &Node<'_>) -> Vec<String> {
        let open = node.reasons.iter().map(Reason::to_string);
        let mut reasons: Vec<String> = open.chain(self.ineffective_reasons(node).iter().cloned()).collect();
        let target = node.target().to_string();
        if !self.is_proven(node.pool, &node.pool.revision) && !reasons.contains(&target) {
            reasons.push(target);
        }
        reasons
    }

    /// Drops a revision from the wave's reasons when the template no longer has it. The new pod cannot get that
    /// revision, and must not be reported as `RestartIneffective` for lacking it.
    fn forget_revisions_not_on_offer(&mut self, sets: &BTreeMap<String, SetPlan>) {
        let any_revision = Reason::Revision(String::new()).to_string();
        for (id, member) in &mut self.record.wave {
            let Some(node) = self.nodes.get(id) else {
                continue;
            };
            let offers_target = sets.get(&node.pool.name).is_some_and(|set| set.template != Template::Keep);
            let on_offer = offers_target.then(|| node.target().to_string());
            member.reasons.retain(|reason| !reason.starts_with(&any_revision) || Some(reason) == on_offer.as_ref());
        }
    }

    /// Whether the node's next pod is to get the desired revision: the old one is gone, or its deletion may still land.
    fn awaits_its_target(&self, node: &Node<'_>) -> bool {
        self.record.wave.get(&node.id).is_some_and(|member| {
            (node.live_pod().is_none() || !self.has_settled(member))
                && !node.is_replaced(member)
                && member.reasons.contains(&node.target().to_string())
        })
    }

    fn plan_set(&self, pool: &Pool, on_trial: &Nodes) -> SetPlan {
        let has_none_to_keep = self.has_never_run(pool) || self.has_proven_only_adopted_pods(pool);
        let template = if self.is_proven(pool, &pool.revision) || has_none_to_keep {
            Template::Adopt
        } else if on_trial.range(pool.nodes.clone()).next().is_some() {
            Template::Trial
        } else {
            Template::Keep
        };
        let in_use = |revision: &&str| {
            template != Template::Adopt
                || *revision == pool.revision
                || self.nodes_of(pool).any(|node| node.pod.is_some_and(|pod| pod.revision == *revision))
        };
        let proven = self.proven.get(pool.name.as_str()).into_iter().flatten().copied().filter(in_use);
        SetPlan { template, proven: proven.map(str::to_owned).collect() }
    }
}
