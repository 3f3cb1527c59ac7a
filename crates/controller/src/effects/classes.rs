//! What a reconcile is to write, by class. The executor owns the order of the classes, and what a failure skips.

use serde_json::Value;

use crate::effects::action::Action;

/// Actions of which each depends on the one before: the first failure drops the rest. Chains do not depend on each other.
pub type Chain = Vec<Action>;

/// One chain for each action, so that a failure drops no other.
pub fn independent<A: Into<Action>>(actions: impl IntoIterator<Item = A>) -> impl Iterator<Item = Chain> {
    actions.into_iter().map(|action| vec![action.into()])
}

pub fn chain<A: Into<Action>>(actions: impl IntoIterator<Item = A>) -> Chain {
    actions.into_iter().map(Into::into).collect()
}

/// The classes, in the order in which they run.
#[derive(Default)]
pub struct Effects {
    /// Writes that only prevent harm, such as closing the PDB. They depend on no other write, and run even while
    /// paused.
    pub protect: Vec<Chain>,
    /// Takes or releases a slot in the rollout of an override, even while paused. If that fails, nothing below runs.
    pub reserve: Option<Action>,
    /// The objects that pods need, and the records that must be stored before Kafka is changed.
    pub prepare: Vec<Chain>,
    /// The status, with what the next reconcile must know. Nothing below runs unless it is stored.
    pub commit: Option<Value>,
    /// Takes running nodes down. Skipped if anything in `protect` or `prepare` failed.
    pub disrupt: Vec<Chain>,
    /// Repairs and forced restarts. They run even if `protect` or `prepare` failed.
    pub recover: Vec<Chain>,
    /// Everything else. Skipped if anything in `protect` or `prepare` failed.
    pub converge: Vec<Chain>,
}

impl Effects {
    pub fn merge(&mut self, more: Self) {
        self.protect.extend(more.protect);
        self.reserve = more.reserve.or(self.reserve.take());
        self.prepare.extend(more.prepare);
        self.commit = more.commit.or(self.commit.take());
        self.disrupt.extend(more.disrupt);
        self.recover.extend(more.recover);
        self.converge.extend(more.converge);
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.protect.iter().flatten().chain(self.held_by_a_pause())
    }

    pub fn held_by_a_pause(&self) -> impl Iterator<Item = &Action> {
        [&self.prepare, &self.disrupt, &self.recover, &self.converge].into_iter().flatten().flatten()
    }
}
