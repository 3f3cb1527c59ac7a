//! Ways to break a safety rule from outside the operator, which show that the checks can fail.

use clap::ValueEnum;

use crate::machine::Disk;
use crate::universe::{NodeId, Universe};

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Sabotage {
    /// Every topic's minimum reads 1.
    Minimum,
    /// Every replica reads as in sync.
    InSync,
    /// Every voter reads as caught up.
    CaughtUp,
    /// Kafka reports no partitions.
    Placement,
    /// Evictions ignore the budgets.
    Budget,
    /// An empty disk takes its node's old vote, with no permit.
    Permit,
    /// New pods lose their revision, and status its record of the roll.
    Record,
    /// Throttles are never lifted.
    Throttle,
}

impl Sabotage {
    /// Whether the check that it is meant for has failed, and not just any.
    pub fn is_shown_by(self, violation: &str) -> bool {
        violation.contains(match self {
            Self::Minimum | Self::InSync | Self::Budget => "under its minimum",
            Self::CaughtUp => "voters",
            Self::Placement => "scaled away with",
            Self::Permit => "lacks a committed write",
            Self::Record => "restarted again",
            Self::Throttle => "the throttles",
        })
    }
}

impl Universe {
    pub fn is_sabotaged(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    pub fn ignores_budgets(&self) -> bool {
        self.is_sabotaged(Sabotage::Budget)
    }

    pub fn format_unasked(&self, node: NodeId) -> Option<Disk> {
        let directory = self.quorum.voters.get(&node).copied().unwrap_or(1);
        self.is_sabotaged(Sabotage::Permit).then(|| Disk {
            is_formatted: true,
            may_vote: true,
            directory,
            ..Default::default()
        })
    }
}
