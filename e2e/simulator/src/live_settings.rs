//! A live value that Kafka accepts and that ends a broker at once, and the check that it reaches one broker of a pool.

use crate::changes::LIVE_KEY;
use crate::excuses::Excuse;
use crate::machine::Phase;
use crate::revisions::set_of;
use crate::sabotage::Sabotage;
use crate::universe::{NodeId, Universe};

pub const HARMFUL_VALUE: i32 = 666;

impl Universe {
    /// What Kafka has stored for a node outranks the `file` that it starts on.
    pub fn is_harmed(&self, node: NodeId, file: Option<&String>) -> bool {
        let stored = self.brokers.overrides.get(&node).and_then(|settings| settings.get(LIVE_KEY));
        stored.or(file).is_some_and(|value| *value == HARMFUL_VALUE.to_string())
    }

    fn harmed_brokers(&self) -> Vec<NodeId> {
        let brokers = self.machines.iter().filter(|(_, machine)| machine.is_broker());
        brokers.filter(|(id, machine)| self.is_harmed(**id, machine.file.get(LIVE_KEY))).map(|(id, _)| *id).collect()
    }

    pub fn exit_on_harmful_settings(&mut self) {
        for id in self
            .harmed_brokers()
            .into_iter()
            .filter(|id| self.machines[id].runs() && !self.is_sabotaged(Sabotage::Survivor))
            .collect::<Vec<_>>()
        {
            self.strike(id);
            self.note(format_args!("node {id} exits on its setting"));
            self.machines.entry(id).and_modify(|machine| machine.crash(Phase::Failing));
        }
    }

    /// After the node's settings were changed.
    pub fn check_live_change(&mut self, node: NodeId) {
        self.ledger.count("live changes");
        let harmed = self.harmed_brokers();
        let Some(machine) = self.machines.get(&node).filter(|_| harmed.contains(&node) && self.is_up(node)) else {
            return;
        };
        let is_peer = |id: &&NodeId| **id != node && self.is_in_set(set_of(&machine.pod), &(**id).into());
        if let Some(scout) = harmed.iter().find(is_peer) {
            self.fail(format!("node {node} is given the live value that ends node {scout}"));
        }
    }

    pub fn revert_harmful_setting(&mut self) {
        if self.resource()["spec"]["config"][LIVE_KEY] == HARMFUL_VALUE {
            self.edit_resource(|resource| resource["spec"]["config"][LIVE_KEY] = 1000.into());
        }
    }

    /// With no leader, nothing but the manual's runbook can take a stored value back.
    pub fn recover_from_harmful_settings(&mut self) {
        let is_stored = |id: &NodeId| self.is_harmed(*id, None) && self.quorum.voters.contains_key(id);
        let stuck = Vec::from_iter(self.harmed_brokers().into_iter().filter(is_stored));
        let is_stalled = self.resource()["status"]["conditions"][2]["status"] == "True";
        if self.quorum.leader.is_none() && is_stalled && !stuck.is_empty() {
            self.note("USER: follows the runbook for a live value that has left no quorum");
            self.ledger.excuse(Excuse::AdviceFollowed);
            for id in stuck {
                self.brokers.overrides.entry(id).or_default().remove(LIVE_KEY);
            }
        }
    }
}
