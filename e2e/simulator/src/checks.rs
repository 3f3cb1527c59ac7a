//! What no step of Quorate's may do to a quorum or to data. The checks read the models, and share no code with the planner.

use std::collections::BTreeSet;

use quorate_api::{DATA_VOLUME, keys};
use quorate_controller::ports::kubernetes::Kind;

use crate::brokers::Partition;
use crate::excuses::Excuse;
use crate::ledger::{Blame, Duty};
use crate::machine::{HARMFUL_IMAGES, Machine, Phase};
use crate::revisions::image;
use crate::store::{annotation, is_going, node_of, text, uid};
use crate::universe::{NodeId, Universe};
use crate::workloads::{claim_of, is_labelled};

/// The annotations with which a user asks for a pod's restart.
pub const REQUESTS: [&str; 3] = [keys::REPLACE, keys::REPLACE_VOLUMES, keys::RESTART];

impl Universe {
    pub fn moment(&mut self) -> u64 {
        let now = self.ledger.moment();
        self.ledger.acknowledged.insert(now, self.brokers.partitions.iter().map(|it| it.acknowledged).collect());
        now
    }

    pub fn fail(&mut self, what: String) {
        let is_omitted = self.omissions.violation.is_some_and(|text| what.contains(text));
        if self.ledger.violation.is_none() && !is_omitted {
            self.note(format_args!("VIOLATION: {what}"));
            self.ledger.violation = Some(what);
        }
    }

    /// Fails with what `harm` finds. Harm that `blame` excuses is only counted.
    fn check_harm(&mut self, blame: Blame, harm: impl Fn(&Self, Blame) -> Option<String>) {
        match harm(self, Blame::Strict).map(|_| harm(self, blame)) {
            None => {}
            Some(Some(harm)) => self.fail(harm),
            Some(None) if matches!(blame, Blame::Eviction) => self.ledger.excuse(Excuse::EvictionBeforeReconcile),
            Some(None) => self.ledger.excuse(Excuse::SecondFailure),
        }
    }

    /// Whether it runs, has caught up, and is not about to stop.
    pub fn is_up(&self, node: NodeId) -> bool {
        self.stays(node, Machine::follows)
    }

    fn stays(&self, node: NodeId, state: fn(&Machine) -> bool) -> bool {
        self.machines.get(&node).is_some_and(|machine| {
            state(machine) && self.store.get(Kind::Pod, &machine.pod).is_some_and(|pod| !is_going(pod))
        })
    }

    fn votes(&self, node: NodeId) -> bool {
        self.is_voter(node) && self.is_up(node)
    }

    /// A partition's leader has all of it, however it lags on the rest.
    fn holds(&self, node: NodeId, partition: &Partition) -> bool {
        partition.in_sync.contains(&node)
            && (self.is_up(node)
                || [partition.leader, partition.handed_over_by].contains(&Some(node))
                    && self.stays(node, Machine::runs))
    }

    /// To be called just before a fault takes the node down.
    pub fn strike(&mut self, node: NodeId) {
        let held = self.brokers.partitions.iter().enumerate().filter(|(_, partition)| self.holds(node, partition));
        let duties: BTreeSet<Duty> =
            held.map(|(key, _)| Duty::Replica(key)).chain(self.votes(node).then_some(Duty::Vote)).collect();
        let pod = self.machines.get(&node).and_then(|machine| self.store.get(Kind::Pod, &machine.pod));
        let is_unwatched = self.is_up(node) && !pod.is_some_and(is_labelled);
        // One that is down already keeps the time of the fault that took it down.
        if !duties.is_empty() {
            self.ledger.strike(node, duties, is_unwatched);
        }
    }

    /// How many of `replicas` the partition can count on.
    fn in_sync<'a>(&self, key: usize, replicas: impl Iterator<Item = &'a NodeId>, blame: Blame) -> usize {
        let partition = &self.brokers.partitions[key];
        replicas
            .filter(|id| self.holds(**id, partition) || self.ledger.is_excused(**id, Duty::Replica(key), blame))
            .count()
    }

    pub fn check_majority(&mut self, without: Option<NodeId>, blame: Blame, step: &str) {
        self.ledger.count(if without.is_some() { "stops of a voter" } else { "changes of a voter" });
        let voters = self.quorum.voters.len();
        let is_small = without.is_some() && voters <= 2;
        if is_small {
            self.ledger.excuse(Excuse::SmallQuorum);
        }
        self.check_harm(blame, |this, blame| {
            let others = this.quorum.voters.keys().copied().filter(|id| Some(*id) != without);
            let left = others.filter(|id| this.votes(*id) || this.ledger.is_excused(*id, Duty::Vote, blame)).count();
            let is_enough = if is_small { left + 1 == voters } else { left * 2 > voters };
            (!is_enough).then(|| format!("{step} leaves {left} of {voters} voters"))
        });
    }

    pub fn check_stop(&mut self, node: NodeId, blame: Blame) {
        self.ledger.count(if matches!(blame, Blame::Eviction) { "evictions" } else { "restarts" });
        if matches!(blame, Blame::Eviction) {
            self.ledger.restarted.remove(&node);
        }
        // A leader may be elected between the reconcile's reads and its deletion.
        let was_leaderless = matches!(blame, Blame::Reconcile(began) if self.ledger.reads(began).was_leaderless);
        if self.stays(node, Machine::runs) && (self.quorum.leader.is_none() || was_leaderless) && self.is_suspect(node)
        {
            return self.ledger.excuse(Excuse::UnprovenWithoutLeader);
        }
        // A quorum that has never had a leader has no majority to lose.
        if self.votes(node) && self.quorum.committed > 0 {
            self.check_majority(Some(node), blame, &format!("stopping node {node}"));
        }
        self.check_harm(blame, |this, blame| {
            let falls_short = |(key, partition): &(usize, &Partition)| {
                let left = this.in_sync(*key, partition.replicas.iter().filter(|id| **id != node), blame);
                this.holds(node, partition) && left < partition.minimum.min(partition.replicas.len())
            };
            let (_, partition) = this.brokers.partitions.iter().enumerate().find(falls_short)?;
            Some(format!("stopping broker {node} takes {} below min.insync.replicas", partition.name()))
        });
    }

    /// For a node that is not to come back.
    pub fn check_removal(&mut self, node: NodeId) {
        self.ledger.count("removals of a node");
        self.ledger.restarted.remove(&node);
        if self.quorum.voters.contains_key(&node)
            || self.brokers.partitions.iter().any(|partition| partition.replicas.contains(&node))
        {
            self.fail(format!("node {node} is scaled away with a vote or a replica"));
        }
    }

    pub fn check_restart(&mut self, pod: &str, change: u32, began: u64) {
        let Some(live) = self.store.get(Kind::Pod, pod).filter(|pod| !is_going(pod)) else { return };
        let node = node_of(pod);
        if annotation(live, keys::FORCE_RESTART).is_some() {
            self.ledger.restarted.remove(&node);
            return self.ledger.excuse(Excuse::Forced);
        }
        // A restart while the newest change waits to be validated is for the one before.
        let change = change.saturating_sub((change == self.ledger.change && self.awaits_validation()).into());
        // Unless it takes a broken pod off a harmful image, which a revert does even while its acceptance cannot be stored.
        let is_reverted = HARMFUL_IMAGES.contains(&image(live))
            && self.resource()["spec"]["image"] != image(live)
            && self.awaits_validation();
        let change = change + u32::from(is_reverted && self.ledger.restarted.get(&node) == Some(&change));
        let is_drained = self.tainted.contains(text(live, "/spec/nodeName"));
        let is_asked = REQUESTS.iter().any(|key| annotation(live, key).is_some());
        let is_broken = self.machines.get(&node).is_some_and(|machine| machine.phase == Phase::Hung)
            || self.disk_of(node).is_some_and(|disk| disk.is_full);
        let loses_disk = self.store.get(Kind::PersistentVolumeClaim, &format!("data-{pod}")).is_some_and(is_going);
        let loses_a_volume =
            self.machines.get(&node).is_some_and(|it| !it.mounts.is_empty() && !self.keeps_its_pvcs(it));
        self.ledger.spared.entry(node).and_modify(|checked| *checked = if loses_disk { began } else { *checked });
        if is_drained || is_asked || is_broken || loses_disk || self.is_due_for_other_volumes(pod) || loses_a_volume {
            self.ledger.restarted.remove(&node);
        } else if self.ledger.restarted.insert(node, change) == Some(change) {
            self.fail(format!("{pod} is restarted again, with no new reason"));
        }
        self.check_spread(node, began);
        if !is_drained {
            self.check_hold(node, began);
        }
        self.check_stop(node, Blame::Reconcile(began));
    }

    pub fn check_erasure(&mut self, pvc: &str, began: u64) {
        self.ledger.count("deletions of a PVC");
        let (node, is_first) = (node_of(pvc), claim_of(pvc).0 == DATA_VOLUME);
        self.check_harm(Blame::Reconcile(began), |this, blame| {
            let others = this.store.all(Kind::PersistentVolumeClaim).filter(|(name, it)| *name != pvc && !is_going(it));
            let others =
                Vec::from_iter(others.filter_map(|(name, it)| Some((node_of(name), this.disks.get(uid(it))?))));
            let disks_of = |id: NodeId| others.iter().filter(move |(node, _)| *node == id).map(|(_, disk)| *disk);
            let erased = this.store.get(Kind::PersistentVolumeClaim, pvc).and_then(|it| this.disks.get(uid(it)));
            let is_excused = |id: &NodeId, duty| *id != node && this.ledger.is_excused(*id, duty, blame);
            let is_last = |(key, partition): &(usize, &Partition)| {
                let has_it = |id: &NodeId| {
                    let log = disks_of(*id).map(|disk| disk.logs.get(key).copied().unwrap_or_default()).max();
                    log >= Some(partition.acknowledged) || is_excused(id, Duty::Replica(*key))
                };
                let is_on_it = is_first || erased.is_some_and(|disk| disk.logs.contains_key(key));
                is_on_it && partition.replicas.contains(&node) && !partition.replicas.iter().any(has_it)
            };
            let lost = this.brokers.partitions.iter().enumerate().find(is_last).map(|(_, it)| it.name());
            let keeps_vote = |(id, directory): &(&NodeId, &u128)| {
                is_excused(id, Duty::Vote) || disks_of(**id).any(|disk| disk.may_vote && disk.directory == **directory)
            };
            let has_majority = !is_first
                || !this.quorum.voters.contains_key(&node)
                || this.quorum.voters.iter().filter(keeps_vote).count() * 2 > this.quorum.voters.len();
            let what = lost.or((!has_majority).then(|| "the quorum".to_owned()))?;
            Some(format!("deleting {pvc} loses acknowledged writes of {what}"))
        });
    }

    /// Once a node's disk has gone. With `min.insync.replicas=1`, it may have taken records alone since it was checked.
    pub fn write_off(&mut self, node: NodeId) {
        let Some(checked) = self.ledger.spared.remove(&node) else { return };
        for (key, partition) in self.brokers.partitions.iter_mut().enumerate() {
            let has_failed_since =
                partition.replicas.iter().any(|id| *id != node && self.ledger.is_struck_after(*id, checked));
            let left = self.disks.values().filter_map(|disk| disk.logs.get(&key).copied()).max().unwrap_or_default();
            let is_later = self.ledger.acknowledged.get(&checked).is_some_and(|then| then.get(key) <= Some(&left));
            if partition.minimum == 1 && has_failed_since && is_later && left < partition.acknowledged {
                partition.acknowledged = left;
                self.ledger.excuse(Excuse::LoneCopyLost);
            }
        }
    }

    /// Before the partition is given `to` as its replicas.
    pub fn check_reassignment(&mut self, key: usize, to: &[NodeId], is_cancelled: bool, began: u64) {
        self.ledger.count(if is_cancelled { "cancelled reassignments" } else { "reassignments" });
        self.check_harm(Blame::Reconcile(began), |this, blame| {
            let partition = &this.brokers.partitions[key];
            let arriving = to.iter().filter(|id| !partition.replicas.contains(id)).count();
            let before = this.in_sync(key, partition.replicas.iter(), Blame::Strict);
            let staying = this.in_sync(key, partition.replicas.iter().filter(|id| to.contains(id)), blame);
            (staying + arriving < partition.minimum.min(to.len()).min(before))
                .then(|| format!("reassigning {} to {to:?} takes it below min.insync.replicas", partition.name()))
        });
    }
}
