//! What no step of Quorate's may do. These judge by what is true, and share no code with the planner.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::keys;
use quorate_controller::world::Kind;

use crate::brokers::Partition;
use crate::machine::Machine;
use crate::store::{annotation, is_going, node_of, text, uid};
use crate::universe::{NodeId, Universe};
use crate::workloads::is_ready;

#[derive(Clone, Default)]
pub struct Ledger {
    /// Counts passes and faults, to tell which came first.
    moment: u64,
    /// When a fault last struck each node. No pass that began earlier can know of it.
    struck: BTreeMap<NodeId, u64>,
    /// When the last pass began that ran to its end.
    pub last_whole_pass: u64,
    /// The nodes whose pods were ready when Kubernetes last counted for the budgets.
    pub counted_in: BTreeSet<NodeId>,
    /// The nodes that were up and not evictable when they were last struck. The open budget does not count them.
    unwatched: BTreeSet<NodeId>,
    /// For each node whose claim is going, when it was last known to hold no last copy.
    pub spared: BTreeMap<NodeId, u64>,
    /// What each partition had acknowledged, at each such moment and the start of each pass.
    acknowledged: BTreeMap<u64, Vec<u64>>,
    /// The uids of the pods that a token has asked to restart.
    pub owing: BTreeSet<String>,
    /// Counts the changes that may restart a node.
    pub change: u32,
    /// The change that each node was last restarted for. One without an entry has not been restarted for any.
    pub restarted: BTreeMap<NodeId, u32>,
    pub violation: Option<String>,
    pub writes: u64,
    pub passes: u64,
    /// How often each kind of step was checked.
    pub checked: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Copy)]
pub enum Blame {
    /// The pass that began then.
    Pass(u64),
    Eviction,
}

impl Ledger {
    fn moment(&mut self) -> u64 {
        self.moment += 1;
        self.moment
    }

    pub fn strike(&mut self, node: NodeId, is_unwatched: bool) {
        let now = self.moment();
        self.struck.insert(node, now);
        _ = if is_unwatched { self.unwatched.insert(node) } else { self.unwatched.remove(&node) };
    }

    /// The pass that opens the budget answers for all that it could see.
    pub fn open_budget(&mut self, began: u64) {
        self.unwatched.retain(|node| self.struck.get(node) > Some(&began));
    }

    /// Whether it failed too late for the step to know.
    fn is_excused(&self, node: NodeId, blame: Blame) -> bool {
        let is_struck_after = |began: u64| self.struck.get(&node).is_some_and(|struck| *struck > began);
        match blame {
            Blame::Pass(began) => is_struck_after(began),
            Blame::Eviction => {
                is_struck_after(self.last_whole_pass)
                    && (self.counted_in.contains(&node) || self.unwatched.contains(&node))
            }
        }
    }

    pub fn count(&mut self, step: &'static str) {
        *self.checked.entry(step).or_default() += 1;
    }
}

impl Universe {
    pub fn moment(&mut self) -> u64 {
        let now = self.ledger.moment();
        self.ledger.acknowledged.insert(now, self.brokers.partitions.iter().map(|it| it.acknowledged).collect());
        now
    }

    pub fn fail(&mut self, what: String) {
        if self.ledger.violation.is_none() {
            self.note(format_args!("VIOLATION: {what}"));
            self.ledger.violation = Some(what);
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

    /// A partition's leader has all of it, however it lags on the rest.
    fn in_sync(&self, partition: &Partition, without: Option<NodeId>, blame: Blame) -> usize {
        let serves = |id: NodeId| self.is_up(id) || partition.leader == Some(id) && self.stays(id, Machine::runs);
        let counts =
            |id: &&NodeId| self.ledger.is_excused(**id, blame) || partition.in_sync.contains(id) && serves(**id);
        partition.replicas.iter().filter(|id| Some(**id) != without).filter(counts).count()
    }

    pub fn check_majority(&mut self, without: Option<NodeId>, blame: Blame, step: &str) {
        self.ledger.count(if without.is_some() { "stops of a voter" } else { "changes of a voter" });
        let others = self.quorum.voters.keys().copied().filter(|id| Some(*id) != without);
        let left =
            others.filter(|id| self.ledger.is_excused(*id, blame) || self.is_seated(*id) && self.is_up(*id)).count();
        let voters = self.quorum.voters.len();
        let is_small = without.is_some() && voters <= 2 && left + 1 == voters;
        if left * 2 <= voters && !is_small {
            self.fail(format!("{step} leaves {left} of {voters} voters"));
        }
    }

    /// Whether it is unready on a revision that no node has come back on. Its revision may be why there is no leader.
    fn is_suspect(&self, node: NodeId) -> bool {
        let Some(name) = self.machines.get(&node).map(|machine| &machine.pod) else { return false };
        let set = self.store.get(Kind::StatefulSet, name.trim_end_matches(&format!("-{node}")));
        let proven = set.and_then(|set| annotation(set, "quorate.dev/proven-revisions")).unwrap_or_default();
        self.store.get(Kind::Pod, name).is_some_and(|pod| {
            !is_ready(pod) && annotation(pod, keys::REVISION).is_some_and(|revision| !proven.contains(revision))
        })
    }

    pub fn check_stop(&mut self, node: NodeId, blame: Blame) {
        self.ledger.count(if matches!(blame, Blame::Eviction) { "evictions" } else { "restarts" });
        if matches!(blame, Blame::Eviction) {
            self.ledger.restarted.remove(&node);
        }
        if !self.is_up(node) || self.quorum.leader.is_none() && self.is_suspect(node) {
            return;
        }
        // One that has never had a leader has no majority to lose.
        if self.is_seated(node) && self.quorum.committed > 0 {
            self.check_majority(Some(node), blame, &format!("stopping node {node}"));
        }
        let falls_short = |partition: &&Partition| {
            partition.in_sync.contains(&node)
                && self.in_sync(partition, Some(node), blame) < partition.minimum.min(partition.replicas.len())
        };
        if let Some(partition) = self.brokers.partitions.iter().find(falls_short) {
            self.fail(format!("stopping broker {node} takes {} under its minimum", partition.name()));
        }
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
        let is_asked = self.tainted.contains(text(live, "/spec/nodeName")) || annotation(live, keys::REPLACE).is_some();
        let node = node_of(pod);
        let loses_disk = self.store.get(Kind::PersistentVolumeClaim, &format!("data-{pod}")).is_some_and(is_going);
        self.ledger.spared.extend(loses_disk.then_some((node, began)));
        if is_asked || loses_disk {
            self.ledger.restarted.remove(&node);
        } else if self.ledger.restarted.insert(node, change) == Some(change) {
            self.fail(format!("{pod} is restarted again, with no new reason"));
        }
        self.check_stop(node, Blame::Pass(began));
    }

    pub fn check_erasure(&mut self, claim: &str, began: u64) {
        self.ledger.count("deletions of a claim");
        let (node, others) = (
            node_of(claim),
            self.store.all(Kind::PersistentVolumeClaim).filter(|(name, it)| *name != claim && !is_going(it)),
        );
        self.ledger.spared.insert(node, began);
        let others: BTreeMap<NodeId, _> =
            others.filter_map(|(name, it)| Some((node_of(name), self.disks.get(uid(it))?))).collect();
        let is_excused = |id: &NodeId| *id != node && self.ledger.is_excused(*id, Blame::Pass(began));
        let is_last = |(key, partition): &(usize, &Partition)| {
            let has_it = |id: &NodeId| {
                others
                    .get(id)
                    .is_some_and(|disk| disk.logs.get(key).copied().unwrap_or_default() >= partition.acknowledged)
            };
            !partition.replicas.iter().any(|id| has_it(id) || is_excused(id))
        };
        let lost = self
            .brokers
            .partitions
            .iter()
            .enumerate()
            .filter(|(_, it)| it.replicas.contains(&node))
            .find(is_last)
            .map(|(_, it)| it.name());
        let keeps_vote = |(id, directory): &(&NodeId, &u128)| {
            is_excused(id) || others.get(id).is_some_and(|disk| disk.may_vote && disk.directory == **directory)
        };
        let has_majority = !self.quorum.voters.contains_key(&node)
            || self.quorum.voters.iter().filter(keeps_vote).count() * 2 > self.quorum.voters.len();
        if let Some(what) = lost.or((!has_majority).then(|| "a majority's log".to_owned())) {
            self.fail(format!("deleting {claim} loses the last copy of {what}"));
        }
    }

    /// Once a node's disk has gone. With a minimum of one, it may have taken records alone since it was checked.
    pub fn write_off(&mut self, node: NodeId) {
        let Some(checked) = self.ledger.spared.remove(&node) else { return };
        for (key, partition) in self.brokers.partitions.iter_mut().enumerate() {
            let others = || partition.replicas.iter().filter(|id| **id != node);
            let has_failed_since = others().any(|id| self.ledger.is_excused(*id, Blame::Pass(checked)));
            let left = self.disks.values().filter_map(|disk| disk.logs.get(&key).copied()).max().unwrap_or_default();
            let is_later = self.ledger.acknowledged.get(&checked).is_some_and(|then| then.get(key) <= Some(&left));
            if partition.minimum == 1 && has_failed_since && is_later && left < partition.acknowledged {
                partition.acknowledged = left;
                self.ledger.count("lone copies lost to a second failure");
            }
        }
    }

    /// For a cluster at rest.
    pub fn check_requests_are_met(&mut self) {
        let is_unmet = |(_, pod): &(&String, &serde_json::Value)| {
            self.ledger.owing.contains(uid(pod))
                || self.tainted.contains(text(pod, "/spec/nodeName"))
                || annotation(pod, keys::REPLACE).is_some()
        };
        let unmet = self.store.all(Kind::Pod).find(is_unmet).map(|(name, _)| name.clone());
        if let Some(pod) = unmet {
            self.fail(format!("{pod} was to restart, and has not"));
        }
    }

    /// Before the partition is given `to` as its replicas.
    pub fn check_move(&mut self, partition: &Partition, to: &[NodeId], is_cancelled: bool, began: u64) {
        self.ledger.count(if is_cancelled { "cancelled moves" } else { "moves" });
        let arriving = to.iter().filter(|id| !partition.replicas.contains(id)).count();
        let staying = Partition {
            replicas: partition.replicas.iter().copied().filter(|id| to.contains(id)).collect(),
            ..partition.clone()
        };
        let before = self.in_sync(partition, None, Blame::Pass(u64::MAX));
        if self.in_sync(&staying, None, Blame::Pass(began)) + arriving < partition.minimum.min(to.len()).min(before) {
            self.fail(format!("moving {} to {to:?} takes it under its minimum", partition.name()));
        }
    }
}
