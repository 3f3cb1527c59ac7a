//! A replicated log with a leader, for Kafka's controllers and for ZooKeeper. It takes a write in every tick that it can.

use std::collections::{BTreeMap, BTreeSet};

use crate::ledger::Blame;
use crate::machine::Machine;
use crate::universe::{NodeId, Universe};

#[derive(Clone, Default)]
pub struct Quorum {
    /// Each with its disk's directory id.
    pub voters: BTreeMap<NodeId, u128>,
    /// Counts the changes of `voters`.
    pub version: i64,
    pub leader: Option<NodeId>,
    pub committed: u64,
    /// The tick at which the leader last saw each replica caught up.
    pub heard: BTreeMap<(NodeId, u128), u32>,
    /// The followers that have been cut off, and have yet to notice.
    pub deceived: BTreeSet<NodeId>,
}

impl Universe {
    /// Whether the node has the disk that it votes with.
    pub fn is_voter(&self, node: NodeId) -> bool {
        self.disk_of(node).is_some_and(|disk| disk.may_vote && self.quorum.voters.get(&node) == Some(&disk.directory))
    }

    pub fn step_quorum(&mut self) {
        let follows = |id: &NodeId| self.machines.get(id).is_some_and(Machine::follows);
        let present: Vec<NodeId> =
            self.quorum.voters.keys().copied().filter(|id| self.is_voter(*id) && follows(id)).collect();
        let followers: Vec<NodeId> = self.machines.keys().copied().filter(follows).collect();
        self.quorum
            .deceived
            .retain(|id| self.machines.get(id).is_some_and(|machine| machine.runs() && machine.behind > 0));
        if present.len() * 2 <= self.quorum.voters.len() {
            self.quorum.leader = None;
            return;
        }
        if self.quorum.leader.is_none_or(|leader| !present.contains(&leader)) {
            let offset = |id: &NodeId| self.disk_of(*id).map_or(0, |disk| disk.offset);
            let longest = present.iter().map(offset).max().unwrap_or_default();
            let candidates: Vec<NodeId> = present.iter().copied().filter(|id| offset(id) == longest).collect();
            self.quorum.leader = self.dice.choice(candidates);
            self.quorum.heard.clear();
            self.note(format_args!("node {} leads", self.quorum.leader.unwrap_or_default()));
            if longest < self.quorum.committed {
                self.fail("the new leader lacks a committed write".into());
            }
        }
        self.quorum.committed += 1;
        let (offset, tick) = (self.quorum.committed, self.tick);
        for id in followers {
            let Some(disk) = self.disk_of_mut(id) else { continue };
            (disk.offset, disk.may_vote) = (offset, true);
            let replica = (id, disk.directory);
            self.quorum.heard.insert(replica, tick);
        }
    }

    /// Whether a majority would be left with one more voter that is down.
    pub fn could_add_an_absent_voter(&self) -> bool {
        let present = self.quorum.voters.keys().filter(|id| self.is_voter(**id) && self.is_up(**id));
        present.count() * 2 > self.quorum.voters.len() + 1
    }

    /// Nothing is refused here, so that the operator's own check is what is tested.
    pub fn change_voter(&mut self, node: NodeId, directory: Option<u128>, began: u64) {
        match directory {
            Some(directory) => self.quorum.voters.insert(node, directory),
            None => self.quorum.voters.remove(&node),
        };
        self.quorum.version += 1;
        self.check_majority(None, Blame::Reconcile(began), &format!("changing the vote of node {node}"));
    }
}
